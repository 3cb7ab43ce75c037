"""Evaluator rules, against MLIR's own folder where it has one and against NumPy elsewhere."""

import itertools
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import passctl
import peers
from passctl_std.ops import arith, complex, math, tensor


def run(signature, body, *arrays):
    return passctl.evaluate(passctl.parse(f"func.func @main{signature} {{\n{body}\n}}"), *arrays)


def constants_function(name, statement, type, rows):
    """Applies the statement to each row of literals. `%a` and `%b` stand for its items."""
    lines, results = [], []
    for n, row in enumerate(rows):
        lines += [f"%{v}{n} = arith.constant {x} : {type}" for v, x in zip("ab", row, strict=False)]
        text, *types = re.sub(r"%([ab])\b", rf"%\g<1>{n}", statement).split(" => ")
        lines.append(f"%r{n}:{len(types)} = {text}")
        results += [(f"%r{n}#{i}", result) for i, result in enumerate(types)]
    names, types = (", ".join(side) for side in zip(*results, strict=True))
    return (
        f"func.func @{name}() -> ({types}) {{\n{chr(10).join(lines)}\nreturn {names} : {types}\n}}"
    )


def assert_folds_as_mlir_does(cases):
    text = "\n".join(constants_function(f"f{n}", *case) for n, case in enumerate(cases))
    ours, theirs = passctl.parse(text), passctl.parse(peers.mlir_opt(text, "--canonicalize"))
    for n, (statement, _, rows) in enumerate(cases):
        found, wanted = (passctl.evaluate(module, entry=f"f{n}") for module in (ours, theirs))
        assert list(map(repr, found)) == list(map(repr, wanted)), (statement, rows)
    return theirs


@pytest.mark.parametrize("size", [1, 4, 8, 64])
def test_integer_ops(size):
    t, low = f"i{size}", -(1 << size - 1)
    numbers = sorted({n for n in (low, -3, -1, 0, 1, 3, ~low) if low <= n <= ~low})
    pairs = list(itertools.product(numbers, repeat=2))
    divisible = [(a, b) for a, b in pairs if b and (a, b) != (low, -1)]
    shifts = [(a, b) for a, b in pairs if 0 <= b < size]
    families = {
        "addi subi muli andi ori xori maxsi maxui minsi minui": pairs,
        "divsi divui ceildivsi ceildivui floordivsi remsi remui": divisible,
        "shli shrsi shrui": shifts,
    }
    cases = [
        (f"arith.{name} %a, %b : {t} => {t}", t, rows)
        for names, rows in families.items()
        for name in names.split()
        if rows
    ]
    cases += [
        (f"arith.cmpi {p}, %a, %b : {t} => i1", t, pairs) for p in arith.NEGATED_INTEGER_PREDICATES
    ]
    cases += [(f"arith.mul{s}i_extended %a, %b : {t} => {t} => {t}", t, pairs) for s in "su"]
    cases.append((f"arith.addui_extended %a, %b : {t}, i1 => {t} => i1", t, pairs))
    singles = [(n,) for n in numbers]
    cases += [
        (f"math.{name} %a : {t} => {t}", t, singles) for name in ("absi", "ctlz", "cttz", "ctpop")
    ]
    casts = {"sitofp": "bf16", "uitofp": "f32", "index_cast": "index", "index_castui": "index"}
    casts |= {"extsi": "i16", "extui": "i16"} if size < 16 else {"trunci": "i1"}
    cases += [(f"arith.{name} %a : {t} to {to} => {to}", t, singles) for name, to in casts.items()]
    assert "arith.addi" not in str(assert_folds_as_mlir_does(cases))


@pytest.mark.parametrize("t", ["f8E5M2", "bf16", "f16", "f32", "f64"])
def test_float_ops(t):
    type = passctl.parse_type(t)
    numbers = [passctl.dense(x, type).body() for x in (np.nan, -np.inf, -0.0, 0.0, 0.3, -7.0)]
    pairs = list(itertools.product(numbers, repeat=2))
    names = "addf subf mulf divf remf maximumf minimumf maxnumf minnumf"
    cases = [(f"arith.{name} %a, %b : {t} => {t}", t, pairs) for name in names.split()]
    cases += [
        (f"arith.cmpf {p}, %a, %b : {t} => i1", t, pairs) for p in arith.NEGATED_FLOAT_PREDICATES
    ]
    cases.append((f"math.copysign %a, %b : {t} => {t}", t, pairs[:6] + pairs[12:]))
    singles = [(n,) for n in numbers]
    for name in ("arith.negf", "math.absf", "math.ceil", "math.floor", "math.round", "math.trunc"):
        cases.append((f"{name} %a : {t} => {t}", t, singles))
    cases += [
        (f"math.is{name} %a : {t} => i1", t, singles) for name in ("nan", "inf", "finite", "normal")
    ]
    assert "arith.addf" not in str(assert_folds_as_mlir_does(cases))


@pytest.mark.parametrize(
    ("mode", "wanted"),
    [
        ("to_nearest_even", [2048, -2048, 2052, np.inf, 0]),
        ("to_nearest_away", [2050, -2050, 2052, np.inf, 0]),
        ("toward_zero", [2048, -2048, 2050, 65504, 0]),
        ("upward", [2050, -2048, 2052, np.inf, 2**-24]),
        ("downward", [2048, -2050, 2050, 65504, 0]),
    ],
)
def test_rounding_modes(mode, wanted):
    body = (
        f"%r = arith.truncf %x {mode} : tensor<5xf32> to tensor<5xf16>\nreturn %r : tensor<5xf16>"
    )
    x = np.float32([2049, -2049, 2051, 1e6, 1e-20])
    assert run("(%x: tensor<5xf32>) -> tensor<5xf16>", body, x)[0].tolist() == wanted


@pytest.mark.parametrize(
    ("t", "dtype"), [("bf16", ml_dtypes.bfloat16), ("f32", np.float32), ("f64", np.float64)]
)
def test_fma_rounds_once(t, dtype):
    step = float(ml_dtypes.finfo(dtype).eps)
    arrays = [np.array(x, dtype) for x in (1 + step, 1 - step, -1)]
    body = f"%r = math.fma %a, %b, %c : {t}\nreturn %r : {t}"
    assert float(run(f"(%a: {t}, %b: {t}, %c: {t}) -> {t}", body, *arrays)[0]) == -step * step


def test_scalar_rules_take_arrays_that_broadcast():
    text = "".join(
        (Path(__file__).parent / f"{n}.mlir").read_text() for n in ("every_op", "newer_ops")
    )
    dialects = (arith.dialect, math.dialect, complex.dialect)
    ops = [op for op in passctl.parse(text).walk() if type(op).dialect in dialects]
    assert {op.name for op in ops} == {name for dialect in dialects for name in dialect.ops}
    random = np.random.default_rng(0)
    for op in ops:
        if not op.operands or any(map(passctl.is_tensor, op.sig.operand_types)):
            continue
        shapes = zip(op.operands, [(3, 1), (1, 2), (3, 2)], strict=False)
        arrays = [random.uniform(1, 4, s).astype(passctl.dtype_of(v.type)) for v, s in shapes]
        whole = passctl.Evaluator().op(op, *arrays)
        spread = np.broadcast_arrays(*arrays)
        for at in np.ndindex(spread[0].shape):
            single = passctl.Evaluator().op(op, *[np.asarray(array[at]) for array in spread])
            for many, one in zip(whole, single, strict=True):
                np.testing.assert_allclose(
                    many[at].astype("D"), one.astype("D"), 1e-6, 0, True, op.name
                )


def test_extract_takes_arrays_of_indices():
    source, row, column = passctl.Block(
        [passctl.tensor([2, 3], passctl.i64), *[passctl.index] * 2]
    ).arguments
    op, x = tensor.Extract(source, [row, column]), np.arange(6).reshape(2, 3)
    found = passctl.Evaluator().op(op, x, np.array([[1], [0]]), np.array([2, 0]))
    assert found[0].tolist() == [[5, 3], [2, 0]]
    for bad in (-1, 3):
        with pytest.raises(passctl.Error, match=f"the index {bad} is out of range"):
            passctl.Evaluator().op(op, x, np.array(0), np.array([0, bad]))


X = np.arange(12, dtype=np.int64).reshape(3, 4)
PRELUDE = """
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c2 = arith.constant 2 : index
%minus = arith.constant -1 : index
%rows = arith.constant dense<[[2], [0]]> : tensor<2x1xindex>
%shape = arith.constant dense<[2, 6]> : tensor<2xi32>
%top = tensor.extract_slice %x[0, 0] [2, 4] [1, 1] : !x to tensor<2x4xindex>
"""
GRID = "^bb0(%i: index, %j: index):"


def on_matrix(statement, type):
    text = f"""!x = tensor<?x4xindex>
    func.func @main(%x: !x) -> {type} {{ {PRELUDE} %r = {statement}\nreturn %r : {type} }}"""
    return passctl.evaluate(passctl.parse(text), X)[0]


@pytest.mark.parametrize(
    ("statement", "type", "wanted"),
    [
        ("tensor.dim %x, %c0 : !x", "index", 3),
        (
            "scf.parallel (%i, %j) = (%c0, %c1) to (%c2, %c2) step (%c1, %c1) init (%minus) -> index { %e = tensor.extract %x[%i, %j] : !x scf.reduce(%e : index) { ^bb0(%a: index, %b: index): %s = arith.addi %a, %b : index scf.reduce.return %s : index } }",
            "index",
            5,
        ),
        (
            "scf.forall (%i) = (1) to (3) step (1) shared_outs(%o = %x) -> (!x) { %row = tensor.splat %i : tensor<4xindex> scf.forall.in_parallel { tensor.parallel_insert_slice %row into %o[%i, 0] [1, 4] [1, 1] : tensor<4xindex> into !x } }",
            "!x",
            [X[0], [1] * 4, [2] * 4],
        ),
        ("tensor.rank %x : !x", "index", 2),
        ("tensor.extract %x[%c2, %c1] : !x", "index", 9),
        ("tensor.insert %minus into %x[%c0, %c1] : !x", "!x", np.where(X == 1, -1, X)),
        ("tensor.splat %c1[%c2] : !x", "!x", np.ones((2, 4))),
        ("tensor.from_elements %c1, %c2 : tensor<2x1xindex>", "tensor<2x1xindex>", [[1], [2]]),
        (
            "tensor.extract_slice %x[%c1, 3] [1, %c2] [1, -3] : !x to tensor<?xindex>",
            "tensor<?xindex>",
            [7, 4],
        ),
        ("tensor.extract_slice %x[1, 0] [%c2, 4] [0, 1] : !x to !x", "!x", X[[1, 1]]),
        (
            "tensor.insert_slice %top into %x[0, 0] [2, 4] [%c2, 1] : tensor<2x4xindex> into !x",
            "!x",
            X[[0, 1, 1]],
        ),
        (
            "tensor.collapse_shape %x [[0, 1]] : !x into tensor<?xindex>",
            "tensor<?xindex>",
            X.ravel(),
        ),
        (
            "tensor.reshape %x(%shape) : (!x, tensor<2xi32>) -> tensor<?x?xindex>",
            "tensor<?x?xindex>",
            X.reshape(2, 6),
        ),
        ("tensor.concat dim(0) %x, %top : (!x, tensor<2x4xindex>) -> !x", "!x", X[[0, 1, 2, 0, 1]]),
        (
            "tensor.gather %x[%rows] gather_dims([0]) : (!x, tensor<2x1xindex>) -> tensor<2x1x4xindex>",
            "tensor<2x1x4xindex>",
            X[[2, 0], None],
        ),
        (
            "tensor.scatter %top into %x[%rows] scatter_dims([0]) unique : (tensor<2x4xindex>, !x, tensor<2x1xindex>) -> !x",
            "!x",
            X[[1, 1, 0]],
        ),
        (
            f"tensor.pad %x low[%c1, 0] high[0, 0] {{ {GRID} tensor.yield %c0 : index }} : !x to !x",
            "!x",
            np.pad(X, [(1, 0), (0, 0)]),
        ),
        (
            f"tensor.pad %x low[0, 0] high[1, 0] {{ {GRID} tensor.yield %j : index }} : !x to !x",
            "!x",
            X[[0, 1, 2, 0]],
        ),
        (
            f"tensor.generate %c2 {{ {GRID} %e = tensor.extract %x[%i, %j] : !x tensor.yield %e : index }} : !x",
            "!x",
            X[:2],
        ),
        (
            f"tensor.generate %c1 {{ {GRID} %e = scf.index_switch %j -> index case 2 {{ scf.yield %minus : index }} default {{ scf.yield %j : index }} tensor.yield %e : index }} : !x",
            "!x",
            [[0, 1, -1, 3]],
        ),
        (
            "scf.for %i = %minus to %c2 step %c2 iter_args(%s = %c2) -> index { %n = arith.muli %s, %i : index scf.yield %n : index }",
            "index",
            -2,
        ),
        (
            "scf.for unsigned %i = %minus to %c2 step %c1 iter_args(%s = %c2) -> index { scf.yield %i : index }",
            "index",
            2,
        ),
        (
            "scf.while (%n = %minus) : (index) -> index { %go = arith.cmpi slt, %n, %c2 : index scf.condition(%go) %n : index } do { ^bb0(%m: index): %k = arith.addi %m, %c2 : index scf.yield %k : index }",
            "index",
            3,
        ),
        (
            "scf.execute_region -> index { %k = arith.constant -2 : i4 cf.switch %k : i4, [default: ^a(%c0 : index), 14: ^a(%c2 : index)] ^a(%v: index): scf.yield %v : index }",
            "index",
            2,
        ),
    ],
)
def test_tensors_and_control_flow(statement, type, wanted):
    assert on_matrix(statement, type).tolist() == np.asarray(wanted).tolist()


@pytest.mark.parametrize(
    ("statement", "type", "message"),
    [
        ("arith.remsi %c1, %c0 : index", "index", "divides by zero"),
        ("tensor.dim %x, %c2 : !x", "index", "the axis 2 is out of range"),
        ("tensor.insert %c0 into %x[%minus, %c0] : !x", "!x", "the index -1 is out of range"),
        ("tensor.empty(%minus) : !x", "!x", "the shape .-1, 4. has a negative extent"),
        ("tensor.splat %c0[%minus] : !x", "!x", "has a negative extent"),
        ("tensor.cast %x : !x to tensor<5x4xindex>", "tensor<5x4xindex>", "must be equal"),
        ("tensor.extract_slice %x[2, 0] [%c2, 4] [1, 1] : !x to !x", "!x", "leaves the shape"),
        (
            "tensor.insert_slice %x into %x[0, 0] [%c1, 4] [1, 1] : !x into !x",
            "!x",
            "does not fill",
        ),
        (
            "scf.for %i = %c0 to %c2 step %c0 iter_args(%s = %c2) -> index { scf.yield %i : index }",
            "index",
            "must be positive",
        ),
        (
            'scf.execute_region -> index { %no = arith.constant false cf.assert %no, "too small" scf.yield %c0 : index }',
            "index",
            "'cf.assert': too small",
        ),
    ],
)
def test_faults_name_the_op(statement, type, message):
    with pytest.raises(passctl.Error, match=message):
        on_matrix(statement, type)


def test_indirect_call():
    module = passctl.parse("""
    func.func @negate(%x: f32) -> f32 { %0 = arith.negf %x : f32  return %0 : f32 }
    func.func @main(%x: f32) -> f32 {
      %f = constant @negate : (f32) -> f32
      %0 = call_indirect %f(%x) : (f32) -> f32
      return %0 : f32
    }""")
    assert passctl.evaluate(module, np.float32(2)) == [-2]


def test_power_of_one_half_is_no_square_root():
    body = "%r = math.powf %x, %y : f32\nreturn %r : f32"
    for x, wanted in ((-0.0, "0.0"), (-np.inf, "inf")):
        assert (
            str(run("(%x: f32, %y: f32) -> f32", body, np.float32(x), np.float32(0.5))[0]) == wanted
        )


def test_one_condition_chooses_between_tensors_of_different_extents():
    t = "tensor<?xf32>"
    body = f"%r = arith.select %p, %a, %b : {t}\nreturn %r : {t}"
    arrays = np.True_, np.ones(1, np.float32), np.ones(5000, np.float32)
    assert run(f"(%p: i1, %a: {t}, %b: {t}) -> {t}", body, *arrays)[0].shape == (1,)


@pytest.mark.parametrize("mode", ["downward", "upward", "toward_zero", "to_nearest_away"])
@pytest.mark.parametrize("name", ["addf", "subf", "mulf", "divf"])
def test_directed_arithmetic_is_the_exact_result_rounded_once(name, mode):
    """In f64 these are exact for f16 operands, or for a quotient near enough."""
    random = np.random.default_rng(0)
    a, b = random.integers(0, 1 << 16, (2, 300)).astype(np.uint16).view(np.float16)
    a[:4], b[:4] = [2048, 65504, -65504, 2**-24], [1, 65504, 65504, 0.5]
    t, wide = "tensor<300xf16>", "tensor<300xf64>"
    found, expected = run(
        f"(%a: {t}, %b: {t}) -> ({t}, {t})",
        f"""%0 = arith.{name} %a, %b {mode} : {t}
        %x = arith.extf %a : {t} to {wide}
        %y = arith.extf %b : {t} to {wide}
        %1 = arith.{name} %x, %y : {wide}
        %2 = arith.truncf %1 {mode} : {wide} to {t}
        return %0, %2 : {t}, {t}""",
        a,
        b,
    )
    np.testing.assert_array_equal(found, expected)


def test_signs_of_zeros_in_newer_ops():
    body = """%0 = arith.subf %a, %a downward : f32
        %1 = arith.flush_denormals %a : f32
        return %0, %1 : f32, f32"""
    zeros = run("(%a: f32) -> (f32, f32)", body, np.float32(-1e-40))
    assert [str(zero) for zero in zeros] == ["-0.0", "-0.0"]


def test_one_condition_chooses_between_arrays_that_broadcast():
    module = passctl.parse("""func.func @main(%is_row: i1) -> tensor<200x100xindex> {
      %0 = tensor.generate {
      ^bb0(%i: index, %j: index):
        %both = arith.addi %i, %j : index
        %chosen = arith.select %is_row, %j, %both : index
        tensor.yield %chosen : index
      } : tensor<200x100xindex>
      return %0 : tensor<200x100xindex>
    }""")
    (found,) = passctl.evaluate(module, np.True_)
    np.testing.assert_array_equal(found, np.indices((200, 100))[1])
