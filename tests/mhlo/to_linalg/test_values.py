"""The lowering computes what the HLO evaluator does."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings

import passctl
import peers
from hlo_programs import assert_same, programs
from lowering import LOWER, lowered, sample


def check(body, inputs, results, arrays=None, tolerance=1e-5):
    """`body` defines `%r` from `%a`, `%b`, ... A `?` is 5 long. `TYPE` stands for the op's type."""
    inputs, results = [[f"tensor<{t}>" for t in side.split()] for side in (inputs, results)]
    arguments = ", ".join(f"%{name}: {type}" for name, type in zip("abcdefg", inputs, strict=False))
    outputs = ", ".join(results)
    body = body.replace("TYPE", f"({', '.join(inputs)}) -> ({outputs})")
    returned = ", ".join(f"%r#{i}" for i in range(len(results)))
    text = (
        f"func.func @main({arguments}) -> ({outputs}) {{\n{body}\nreturn {returned} : {outputs}}}"
    )
    rng, given = np.random.default_rng(0), arrays or {}
    arrays = []
    for position, type in enumerate(map(passctl.parse_type, inputs)):
        array = sample(rng, [5 if n < 0 else n for n in type.shape], str(type.element))
        arrays.append(np.asarray(given.get(position, array), array.dtype))
    expected = passctl.evaluate(passctl.parse(text), *arrays)
    for passes in (LOWER, "to-linalg"):
        actual = passctl.evaluate(lowered(text, passes), *arrays)
        for got, want in zip(actual, expected, strict=True):
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            if want.dtype.kind in "biu":
                np.testing.assert_array_equal(got, want)
            else:
                got, want = got.astype(complex), want.astype(complex)
                np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance)
    return text


@settings(max_examples=120, derandomize=True, deadline=None)
@given(programs())
def test_random_programs(program):
    expected = program.expected()
    for passes in (f"mhlo-flatten-tuple,canonicalize,{LOWER}", "to-linalg", "to-flow,to-linalg"):
        assert_same(passctl.evaluate(lowered(program.text, passes), *program.inputs), expected)


def awkward(element):
    type = passctl.parse_type(element)
    if type.is_bool:
        return [False, True]
    if type.is_complex:
        return [1 + 2j, 1 - 2j, -0.5 + 0j, 3j, 2.5 + 1j]
    if type.is_float:
        return [0.0, -0.0, 0.5, -1.0, 1.5, 2.5, -2.5, 300.0, 1e-3, math.inf, -math.inf, math.nan]
    most = (1 << (type.width - (not type.is_unsigned))) - 1
    signed = [] if type.is_unsigned else [-1, -2, -most - 1]
    return [0, 1, 2, 3, type.width, type.width - 1, most, *signed]


FLOATS, INTEGERS, COMPLEX = "f32 f64 f16 bf16 ", "i8 ui8 i32 ui32 i64 ui64 ", "complex<f64> "
SCALARS = [
    (2, "add multiply maximum minimum", FLOATS + INTEGERS + COMPLEX + "i1"),
    (2, "subtract divide power", FLOATS + INTEGERS + COMPLEX),
    (2, "remainder", FLOATS + INTEGERS),
    (2, "atan2", FLOATS + COMPLEX),
    (2, "and or xor", INTEGERS + "i1"),
    (2, "shift_left shift_right_logical shift_right_arithmetic", INTEGERS),
    (1, "not popcnt count_leading_zeros negate", INTEGERS),
    (1, "sign negate", FLOATS + COMPLEX + "i8 i64"),
    (1, "abs", FLOATS + "i8 i64"),
    (1, "ceil floor round_nearest_afz round_nearest_even", FLOATS),
    (1, "sqrt rsqrt cbrt exponential exponential_minus_one log log_plus_one", FLOATS + COMPLEX),
    (1, "logistic sine cosine tan tanh", FLOATS + COMPLEX),
]


def on_all_pairs(body, element, arity, result=None):
    columns = list(zip(*itertools.product(awkward(element), repeat=arity), strict=True))
    count = len(columns[0])
    tolerance = {"f16": 2e-3, "bf16": 2e-2}.get(result or element, 1e-6)
    inputs, arrays = f"{count}x{element} " * arity, dict(enumerate(columns))
    check(body, inputs, f"{count}x{result or element}", arrays, tolerance)


@pytest.mark.parametrize(("arity", "names", "elements"), SCALARS, ids=[s[1] for s in SCALARS])
def test_scalars(arity, names, elements):
    operands = "%a, %b" if arity == 2 else "%a"
    for name, element in itertools.product(names.split(), elements.split()):
        on_all_pairs(f'%r = "stablehlo.{name}"({operands}) : TYPE', element, arity)


@pytest.mark.parametrize("old", (FLOATS + COMPLEX + "i1 i8 ui8 i64 ui64").split())
def test_convert(old):
    for new in (FLOATS + "complex<f32> i1 i8 ui8 i32 ui64").split():
        on_all_pairs("%r = stablehlo.convert %a : TYPE", old, 1, new)


@pytest.mark.parametrize("direction", ["EQ", "NE", "LT", "LE", "GT", "GE"])
def test_compare(direction):
    kinds = {"f32": "", "f16": ", TOTALORDER", "ui8": "", "i8": "", "i1": "", "complex<f64>": ""}
    for element, kind in kinds.items():
        on_all_pairs(f"%r = stablehlo.compare {direction}, %a, %b{kind} : TYPE", element, 2, "i1")


@pytest.mark.parametrize("format", ["e5m2", "e8m7", "e2m0", "e11m52", "e4m30"])
def test_reduce_precision(format):
    for element in FLOATS.split():
        on_all_pairs(f"%r = stablehlo.reduce_precision %a, format = {format} : TYPE", element, 1)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("3xf32", "3xui32"),
        ("3xi64", "3x4xui16"),
        ("3x4xi8", "3xi32"),
        ("?xf64", "?x2xi32"),
        ("3xcomplex<f64>", "3x2xcomplex<f32>"),
        ("?x2xcomplex<f32>", "?xcomplex<f64>"),
    ],
)
def test_bitcast(old, new):
    check("%r = stablehlo.bitcast_convert %a : TYPE", old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2x3x4", "6x4"),
        ("6", "1x2x1x3"),
        ("4x6", "3x8"),
        ("1x1", ""),
        ("", "1x1"),
        ("1x6x4", "2x3x4x1"),
    ],
)
def test_reshape(old, new):
    check("%r = stablehlo.reshape %a : TYPE", f"{old}xui8".lstrip("x"), f"{new}xui8".lstrip("x"))


@pytest.mark.parametrize(
    ("old", "new", "shape"),
    [
        ("?", "1x?x1", [1, 5, 1]),
        ("2x3x?x4", "6x?x2x2", [6, 5, 2, 2]),
        ("?x4", "?x2", [10, 2]),
        ("?x?", "25", [25]),
    ],
)
def test_dynamic_reshape(old, new, shape):
    types = f"{old}xf32 {len(shape)}xi32"
    check("%r = stablehlo.dynamic_reshape %a, %b : TYPE", types, f"{new}xf32", {1: shape})


@pytest.mark.parametrize("extent", ["5", "?"])
def test_pad(extent):
    for low, high, gap in itertools.product((-7, -2, 0, 3), (-3, 0, 9), (0, 2)):
        if (size := 5 + low + high + 4 * gap) >= 0:
            amounts = f"low = [{low}], high = [{high}], interior = [{gap}]"
            result = f"{size if extent == '5' else '?'}xf32"
            check(f"%r = stablehlo.pad %a, %b, {amounts} : TYPE", f"{extent}xf32 f32", result)
            arrays = {2: [low], 3: [high], 4: [gap]}
            types = f"{extent}xf32 f32 1xi64 1xi64 1xi64"
            check("%r = stablehlo.dynamic_pad %a, %b, %c, %d, %e : TYPE", types, "?xf32", arrays)


@pytest.mark.parametrize("rows", [1, 4])
def test_a_dynamic_extent_may_be_broadcast(rows):
    body = "%r = stablehlo.dynamic_broadcast_in_dim %a, %b, dims = [1, 0] : TYPE"
    check(body, "?x1xi32 2xui32", "?x?xi32", {0: np.arange(rows)[:, None], 1: [3, 4]})


def test_unsigned_starts_are_clamped_from_above():
    body = "%r = stablehlo.dynamic_slice %a, %b, sizes = [2] : TYPE"
    check(body, "?xf32 ui64", "2xf32", {1: 2**64 - 1})
    check(body, "5xf32 ui8", "2xf32", {1: 200})


LAYOUT = "dim_numbers = [f, 0, b]x[o, 0, i]->[0, f, b]"


@pytest.mark.parametrize(
    ("window", "groups", "types", "result"),
    [
        (
            "stride = [2], pad = [[-1, 3]], reverse = [true]",
            (1, 1),
            "4x9x2xf32 6x3x4xf32",
            "5x6x2xf32",
        ),
        ("lhs_dilate = [2], rhs_dilate = [3]", (2, 1), "4x9x?xf32 6x3x2xf32", "11x6x?xf32"),
        ("pad = [[1, 1]]", (1, 2), "3x?x4xui8 6x2x3xui8", "?x6x2xi32"),
        ("", (4, 1), "4x5x1xcomplex<f32> 4x2x1xcomplex<f32>", "4x4x1xcomplex<f32>"),
    ],
)
def test_convolution(window, groups, types, result):
    counts = "feature_group_count = {} : i64, batch_group_count = {} : i64".format(*groups)
    body = f"%r = stablehlo.convolution(%a, %b) {LAYOUT}, window = {{{window}}} {{{counts}}} : TYPE"
    check(body, types, result)


def test_narrow_floats_are_summed_in_f32():
    ones = dict.fromkeys([0, 1], np.ones(4096))
    check("%r = stablehlo.dot %a, %b : TYPE", "4096xbf16 4096xbf16", "bf16", ones)


def region(element, *lines):
    scalar = f"tensor<{element}>"
    text = "\n".join(lines).replace("$", scalar)
    return f"{{ ^bb0(%x: {scalar}, %y: {scalar}):\n{text} }}"


ADD = region("f32", "%s = stablehlo.add %x, %y : $", "stablehlo.return %s : $")
GREATER = region(
    "f32",
    "%s = stablehlo.compare GE, %x, %y : ($, $) -> tensor<i1>",
    "stablehlo.return %s : tensor<i1>",
)


@pytest.mark.parametrize(("strides", "source"), [("1, 2", "4x4"), ("3, 1", "2x7"), ("2, 4", "2x2")])
def test_select_and_scatter(strides, source):
    window = (
        f"window_dimensions = array<i64: 2, 3>, window_strides = array<i64: {strides}>,"
        "padding = dense<[[1, -1], [2, 1]]> : tensor<2x2xi64>"
    )
    body = f'%r = "stablehlo.select_and_scatter"(%a, %b, %c) ({GREATER}, {ADD}) {{{window}}} : TYPE'
    check(body, f"5x6xf32 {source}xf32 f32", "5x6xf32")


@pytest.mark.parametrize("element", ["f8E4M3FN", "f8E4M3FNUZ", "f4E2M1FN"])
@pytest.mark.parametrize("format", ["e4m3", "e8m1", "e2m1"])
def test_precision_of_a_format_without_infinities_is_reduced_as_in_xla(element, format):
    type = passctl.parse_type(element)
    x = np.arange(1 << type.width, dtype=np.uint8).view(passctl.dtype_of(type))
    body = f"%r = stablehlo.reduce_precision %a, format = {format} : TYPE"
    text = check(body, f"{len(x)}x{element}", f"{len(x)}x{element}", {0: x})
    (found,) = passctl.evaluate(passctl.parse(text), x)
    # The type's own widths change nothing. XLA 0.10 flushes and overflows there; 0.12 does not.
    (expected,) = [x] if format.upper() in element else peers.xla(text, x)
    np.testing.assert_array_equal(found.astype(float), expected.astype(float))


@pytest.mark.parametrize("storage", ["i32", "u16"])
def test_quantizing_to_a_range_that_f16_cannot_hold(storage):
    stored = f"tensor<4x!quant.uniform<{storage}:f16, 0.001>>"
    body = f"""%q = stablehlo.uniform_quantize %a : (tensor<4xf16>) -> {stored}
      %r = stablehlo.uniform_dequantize %q : ({stored}) -> tensor<4xf16>"""
    check(body, "4xf16", "4xf16", {0: [0.5, -1, 300, 60]})


def test_branches_may_give_different_extents():
    arms = [f"{{stablehlo.return %{name} : tensor<?xf32>}}" for name in "bc"]
    body = f'%r = "stablehlo.if"(%a) ({", ".join(arms)}) : (tensor<i1>) -> tensor<?xf32>'
    check(body, "i1 ?xf32 ?xf32", "?xf32", {0: False, 1: [1, 2], 2: [3, 4, 5]})


@pytest.mark.parametrize(
    ("types", "result"), [("200xf32 ?xf32", "f32"), ("?x2000xf32 ?x?xf32", "?x?xf32")]
)
def test_a_long_sum_whose_length_only_one_side_knows(types, result):
    shapes = [(200,), (200,)] if result == "f32" else [(2, 2000), (2000, 3)]
    check("%r = stablehlo.dot %a, %b : TYPE", types, result, dict(enumerate(map(np.ones, shapes))))


@pytest.mark.parametrize(
    ("given", "result", "shape"), [("0x?", "0x?", [0, 7]), ("?x0", "?x0x2", [3, 0, 2])]
)
def test_reshape_of_nothing_with_open_extents(given, result, shape):
    body = "%r = stablehlo.dynamic_reshape %a, %b : TYPE"
    check(body, f"{given}xf32 {len(shape)}xi32", f"{result}xf32", {1: shape})


@pytest.mark.parametrize("rows", [0, 4])
def test_gather_of_empty_slices_gives_zeros_as_in_xla(rows):
    numbers = (
        "offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1"
    )
    settings = f"dimension_numbers = #stablehlo.gather<{numbers}>, slice_sizes = array<i64: 0, 3>"
    arrays = np.ones((rows, 3), np.float32), np.int32([[9], [1]])
    body = f'%r = "stablehlo.gather"(%a, %b) {{{settings}}} : TYPE'
    text = check(body, f"{rows}x3xf32 2x1xi32", "2x3xf32", dict(enumerate(arrays)))
    assert_same(passctl.evaluate(passctl.parse(text), *arrays), peers.xla(text, *arrays))


@pytest.mark.parametrize("direction", ["LT", "GT"])
@pytest.mark.parametrize(
    ("element", "order"),
    [("f32", "WEAKORDER"), ("bf16", "TOTALORDER"), ("i32", "UNSIGNED"), ("ui8", "SIGNED"), ("i1", "UNSIGNED")],
)  # fmt: skip
def test_a_sort_by_keys_follows_the_compare_type(direction, element, order):
    test = f"%s = stablehlo.compare {direction}, %x, %y, {order} : ($, $) -> tensor<i1>"
    comparator = region(element, test, "stablehlo.return %s : tensor<i1>")
    numbers = awkward(element) + [-math.nan] * ("f" in element)
    x = np.array(numbers, passctl.dtype_of(passctl.parse_type(element)))
    type = f"{len(x)}x{element}"
    text = check(f'%r = "stablehlo.sort"(%a) ({comparator}) : TYPE', type, type, {0: x})
    module = lowered(text, LOWER + "{extensions=true}")
    assert "linalg_ext.sort" in str(module)
    (found,), (expected,) = [passctl.evaluate(each, x) for each in (module, passctl.parse(text))]
    assert found.tobytes() == expected.tobytes()


@pytest.mark.parametrize("operands", ["", "a", "ab", "aaa"])
def test_a_check_call_needs_two_like_operands(operands):
    types = {"a": "tensor<3xf32>", "b": "tensor<4xf32>"}
    text = f"""func.func @main(%a: {types["a"]}, %b: {types["b"]}) {{
      stablehlo.custom_call @check.expect_eq({", ".join(f"%{x}" for x in operands)})
        {{has_side_effect = true}} : ({", ".join(map(types.get, operands))}) -> ()
      return
    }}"""
    with pytest.raises(passctl.Error, match="must have 2 operands of one type"):
        lowered(text, "to-linalg{upstream-only=true}")


def test_reduce_window_with_dilations():
    window = (
        "window_dimensions = array<i64: 1, 3>, window_strides = array<i64: 2, 2>,"
        "base_dilations = array<i64: 1, 2>, window_dilations = array<i64: 1, 2>,"
        "padding = dense<[[0, 1], [-1, 2]]> : tensor<2x2xi64>"
    )
    body = f'%r = "stablehlo.reduce_window"(%a, %b) ({ADD}) {{{window}}} : TYPE'
    check(body, "?x6xf32 f32", "?x4xf32", {1: 0})


def test_a_body_may_hold_any_op_and_use_outer_values():
    body = region(
        "f32",
        "%p = stablehlo.compare LT, %x, %y : ($, $) -> tensor<i1>",
        '%s = "stablehlo.if"(%p) ({ %t = chlo.sinh %x : $ -> $ \n stablehlo.return %t : $ },',
        "  { stablehlo.return %b : $ }) : (tensor<i1>) -> $",
        "stablehlo.return %s : $",
    )
    op = f'%r = "stablehlo.map"(%a, %c) ({body}) {{dimensions = array<i64: 0>}}'
    check(f"{op} : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xf32>", "6xf32 f32 6xf32", "6xf32")


@pytest.mark.parametrize("length", [1, 2, 3, 8, 13, 100])
@pytest.mark.parametrize("is_static", [True, False])
def test_sort_is_stable(length, is_static):
    comparator = """{ ^bb0(%x: tensor<ui8>, %y: tensor<ui8>, %p: tensor<f32>, %q: tensor<f32>):
        %s = stablehlo.compare GT, %x, %y : (tensor<ui8>, tensor<ui8>) -> tensor<i1>
        stablehlo.return %s : tensor<i1> }"""
    options = "dimension = 0 : i64, is_stable = true"
    extent, rng = length if is_static else "?", np.random.default_rng(1)
    arrays = {0: rng.integers(0, 5, (length, 2)) * 60, 1: rng.random((length, 2))}
    types = f"{extent}x2xui8 {extent}x2xf32"
    check(
        f'%r:2 = "stablehlo.sort"(%a, %b) ({comparator}) {{{options}}} : TYPE', types, types, arrays
    )


@pytest.mark.parametrize("k", [1, 7, 60])
def test_top_k_of_long_rows(k):
    row = (awkward("f32") * 1003)[:1003]
    types = "?x1003xf32", f"?x{k}xf32", f"?x{k}xi32"
    body = "%r:2 = chlo.top_k(%a, k = {}) : tensor<{}> -> (tensor<{}>, tensor<{}>)"
    rows = [row, list(range(1003)), [0] * 1003]
    check(body.format(k, *types), types[0], " ".join(types[1:]), {0: rows})


@pytest.mark.parametrize("element", ["f32", "bf16", "i32", "ui8", "f64"])
def test_top_k(element):
    row = awkward(element)
    count, body = (
        2 * len(row),
        "%r:2 = chlo.top_k(%a, k = {}) : tensor<{}> -> (tensor<{}>, tensor<{}>)",
    )
    for k in (1, count):
        types = f"?x{count}x{element}", f"?x{k}x{element}", f"?x{k}xi32"
        check(body.format(k, *types), types[0], " ".join(types[1:]), {0: [row + row[::-1]]})


@pytest.mark.parametrize("padding", ["[69, 0]", "[0, 69]"])
@pytest.mark.parametrize(("name", "init"), [("add", 0), ("add", 1), ("maximum", 2)])
def test_running_totals(padding, name, init):
    body = region("i32", f"%s = stablehlo.{name} %x, %y : $", "stablehlo.return %s : $")
    window = "window_dimensions = array<i64: 70, 1>"
    window += f", padding = dense<[{padding}, [0, 0]]> : tensor<2x2xi64>"
    op = f"""%i = stablehlo.constant dense<{init}> : tensor<i32>
        %r = "stablehlo.reduce_window"(%a, %i) ({body}) {{{window}}}"""
    check(f"{op} : (tensor<70x?xi32>, tensor<i32>) -> tensor<70x?xi32>", "70x?xi32", "70x?xi32")


@pytest.mark.parametrize(("start", "stop"), [(0, 3), (-2, 1), (4, 4), (5, -1)])
@pytest.mark.parametrize(("step", "loop"), [(1, "scf.for"), (2, "scf.while")])
def test_counted_loops(start, stop, step, loop):
    body = f"""%r:3 = stablehlo.while(%x = %a, %i = %b, %n = %c) : tensor<ui8>, $, $
      cond {{
        %more = stablehlo.compare LT, %i, %n : ($, $) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      }} do {{
        %step = stablehlo.constant dense<{step}> : $
        %j = stablehlo.add %step, %i : $
        %term = stablehlo.convert %j : ($) -> tensor<ui8>
        %y = stablehlo.add %x, %term : tensor<ui8>
        stablehlo.return %y, %j, %n : tensor<ui8>, $, $
      }}""".replace("$", "tensor<i32>")
    assert loop in str(lowered(check(body, "ui8 i32 i32", "ui8 i32 i32", {1: start, 2: stop})))


def test_scatter_skips_only_what_lies_outside():
    numbers = "update_window_dims = [1], scatter_dims_to_operand_dims = [0], index_vector_dim = 1"
    options = f"scatter_dimension_numbers = #stablehlo.scatter<{numbers}>"
    starts = [-(2**63), -3, -1, 1, 1, 4, 5, 2**63 - 1]
    body = f'%r = "stablehlo.scatter"(%a, %b, %c) ({ADD}) {{{options}}} : TYPE'
    check(body, "?xf32 8xi64 8x3xf32", "?xf32", {1: starts})


@pytest.mark.parametrize(
    ("kind", "lengths", "old", "new"),
    [
        ("FFT", "7, 12", "?x7x12xcomplex<f32>", "?x7x12xcomplex<f32>"),
        ("IFFT", "1, 32", "1x32xcomplex<f64>", "1x32xcomplex<f64>"),
        ("RFFT", "3, 9", "3x9xf32", "3x5xcomplex<f32>"),
        ("IRFFT", "3, 8", "3x5xcomplex<f64>", "3x8xf64"),
        ("IRFFT", "7", "4xcomplex<f32>", "7xf32"),
    ],
)
def test_fft(kind, lengths, old, new):
    check(f"%r = stablehlo.fft %a, type = {kind}, length = [{lengths}] : TYPE", old, new)


@pytest.mark.parametrize("transpose", ["NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"])
def test_triangular_solve(transpose):
    for left, lower, unit in itertools.product(["true", "false"], repeat=3):
        options = f"left_side = {left}, lower = {lower}, unit_diagonal = {unit}"
        options += f", transpose_a = #stablehlo<transpose {transpose}>"
        b = f"2x{'?x3' if left == 'true' else '3x?'}xcomplex<f64>"
        body = f'%r = "stablehlo.triangular_solve"(%a, %b) {{{options}}} : TYPE'
        check(body, f"2x5x5xcomplex<f64> {b}", b)


@pytest.mark.parametrize("lower", ["true", "false"])
@pytest.mark.parametrize("element", ["f32", "complex<f64>"])
def test_cholesky(lower, element):
    root = sample(np.random.default_rng(2), (2, 4, 4), element)
    matrix = root @ root.conj().swapaxes(1, 2) + np.eye(4)
    type = f"2x4x4x{element}"
    check(f"%r = stablehlo.cholesky %a, lower = {lower} : TYPE", type, type, {0: matrix})


@pytest.mark.parametrize("selector", [-1, 0, 1, 2, 3, 4, 99])
def test_case(selector):
    names = ["negate", "abs", "floor", "sine", "ceil"]
    branch = "{{ %s = stablehlo.{} %b : tensor<3xf32>\n stablehlo.return %s : tensor<3xf32> }}"
    op = f'%r = "stablehlo.case"(%a) ({", ".join(map(branch.format, names))})'
    check(f"{op} : (tensor<i32>) -> tensor<3xf32>", "i32 3xf32", "3xf32", {0: selector})


def test_a_shape_assertion_still_fails():
    text = """func.func @main(%ok: tensor<i1>) {
      stablehlo.custom_call @shape_assertion(%ok) {error_message = "b must be even", has_side_effect = true} : (tensor<i1>) -> ()
      return
    }"""
    module = lowered(text, "to-linalg")
    assert passctl.evaluate(module, np.True_) == []
    with pytest.raises(passctl.Error, match=r"cf\.assert.*b must be even"):
        passctl.evaluate(module, np.False_)
