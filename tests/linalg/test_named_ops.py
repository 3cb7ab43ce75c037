"""Every named op, against mlir-opt and iree-opt, and through each way to run it."""

import re

import numpy as np
import pytest

import passctl
import peers
from passctl_linalg.ops import contractions, dialect, named, scalars

SIZES = dict(zip("bcdfghijklmnwDHW", [2, 3, 2, 4, 2, 3, 2, 3, 5, 2, 3, 4, 3, 2, 1, 2], strict=True))


def tensor(shape, element="f32"):
    return f"tensor<{'x'.join([*map(str, shape), element])}>"


def function(head, inputs, output, tail=None):
    """`main` is one op, on its arguments."""
    types = [*inputs, output]
    names = ", ".join([f"%x{i}" for i in range(len(inputs))])
    return f"""func.func @main({", ".join([f"%x{i}: {t}" for i, t in enumerate(types)])}) -> {output} {{
      %r = linalg.{head} ins({names} : {", ".join(inputs)}) outs(%x{len(inputs)} : {output})
        {f"-> {output}" if tail is None else tail}
      return %r : {output}
    }}"""


def by_formula(cls, given, result):
    first, second, *zeros, last = re.split(",|->", cls.formula.partition("|")[0])
    sliding = [x for x in first if x.upper() in second]
    strides, dilations, head = {}, {}, cls.mnemonic
    if issubclass(cls, contractions.Window):
        strides, dilations = [dict(zip(sliding, x, strict=False)) for x in ([2, 1, 3], [3, 2, 1])]
        listed = [
            f"dense<{[*x.values()]}> : {tensor([len(x)], 'i64')}" for x in (dilations, strides)
        ]
        head += " {{dilations = {}, strides = {}}}".format(*listed)
    sizes = SIZES | {
        x: (SIZES[x] - 1) * strides.get(x, 1) + (SIZES[x.upper()] - 1) * dilations.get(x, 1) + 1
        for x in sliding
    }
    inputs = [tensor(map(sizes.get, first), given), tensor(map(SIZES.get, second), given)]
    return function(head, inputs + ["i32"] * len(zeros), tensor(map(SIZES.get, last), result))


def family_cases():
    for cls in dialect.ops.values():
        if hasattr(cls, "formula"):
            takes_integers = re.search("_q$|quantized|unsigned", cls.mnemonic)
            yield by_formula(cls, *(("i8", "i32") if takes_integers else ("f32", "f32")))
        elif issubclass(cls, named.Function) and cls.function != "select":
            type = tensor([2, 3], "i32" if "unsigned" in cls.function else "f32")
            yield function(cls.mnemonic, [type] * cls.arity, type)


def maps(loops, *results):
    return f"indexing_maps = [{', '.join([f'affine_map<({loops}) -> ({x})>' for x in results])}]"


SQUARE, ROW, OPEN = tensor([3, 3]), tensor([3]), tensor(["?", "?"])
CASES = [
    *family_cases(),
    *[
        function("matmul", [tensor([3, 3], given)] * 2, tensor([3, 3], result))
        for given, result in [("f16", "f32"), ("i1", "i1"), ("i8", "f32"), ("f64", "f32")]
    ],
    function("matmul", [tensor([3, 3], "complex<f32>")] * 2, tensor([3, 3], "complex<f32>")),
    function("matmul", [OPEN, OPEN], OPEN),
    function(f"matmul {maps('m, n, k', 'k, m', 'k', 'm, n')}", [SQUARE, ROW], SQUARE),
    function(
        f"contract {maps('i, k', 'k, i', 'k', 'i')} {{cast = #linalg.type_fn<cast_unsigned>}}",
        [tensor([3, 3], "i8"), tensor([3], "i8")],
        tensor([3], "i32"),
    ),
    function("conv_1d_nwc_wcf", [tensor([1, 4, 2]), tensor([2, 2, 3])], tensor([1, 3, 3])),
    function("copy {tag = 1 : i32}", [tensor([3], "i8")], ROW),
    function("select", [tensor([3], "i1"), ROW, ROW], ROW),
    function("elementwise kind=#linalg.elementwise_kind<sub>", [ROW, ROW], ROW),
    function(f"elementwise kind=#linalg.elementwise_kind<exp> {maps('i, j', 'j', 'i, j')}", [ROW], SQUARE),
    function("transpose", [tensor([2, 3, 4])], tensor([3, 4, 2]), "permutation = [1, 2, 0]"),
    function("broadcast", [ROW], tensor([2, 3, 4]), "dimensions = [0, 2]"),
    function("map { arith.subf {fastmath = #arith.fastmath<nnan>} }", [ROW, ROW], ROW, ""),
    function("map", [ROW], ROW, "(%a: f32, %b: f32) { %c = arith.mulf %a, %a : f32 linalg.yield %c : f32 }"),
    function("reduce { arith.subf }", [tensor([2, 3, 4])], ROW, "dimensions = [0, 2]"),
    function("reduce", [SQUARE], ROW, "dimensions = [0] (%a: f32, %b: f32) { linalg.yield %a : f32 }"),
]  # fmt: skip
RELAYOUT = """
func.func @main(%x: tensor<5x3xf32>, %d: tensor<1x3x2x3xf32>) -> (tensor<1x3x2x3xf32>, tensor<5x3xf32>) {
  %one = arith.constant 1.0 : f32
  %p = linalg.pack %x padding_value(%one : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1]
    inner_tiles = [2, 3] into %d : tensor<5x3xf32> -> tensor<1x3x2x3xf32>
  %u = linalg.unpack %p outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 3]
    into %x : tensor<1x3x2x3xf32> -> tensor<5x3xf32>
  return %p, %u : tensor<1x3x2x3xf32>, tensor<5x3xf32>
}"""
SOFTMAX = function("softmax dimension(0)", [tensor([4, 3])], tensor([4, 3]))
RANDOM = function("fill_rng_2d", ["f64", "f64", "i32"], SQUARE)


def together(cases):
    return "\n".join([case.replace("@main", f"@f{i}") for i, case in enumerate(cases)])


def on_memrefs(case):
    case = re.sub(r"return %r.*|%r =|-> tensor<[^ ]*>", lambda m: "return" * (m[0][0] == "r"), case)
    return case.replace("tensor<", "memref<")


def as_mlir_reads(text, *flags):
    generic = peers.mlir_opt(text, *flags, "--mlir-print-op-generic", "--mlir-print-local-scope")
    return generic.splitlines()


def after(text, passes):
    module = passctl.parse(text)
    passctl.Pipeline.parse(passes).run(module)
    return module


def inputs_of(module):
    rng, types = np.random.default_rng(0), module.regions[0].block.first.function_type.inputs
    shapes = [[3 if n == passctl.DYNAMIC else n for n in type.shape] for type in types]
    signs = [
        1 - 2 * rng.integers(0, 2, x) * t.is_integer for x, t in zip(shapes, types, strict=True)
    ]
    return [
        np.asarray(rng.uniform(1, 4, shape) * sign).astype(passctl.dtype_of(type))
        for shape, sign, type in zip(shapes, signs, types, strict=True)
    ]


@pytest.mark.parametrize("generic", [False, True])
def test_printing_keeps_what_mlir_reads(generic):
    cases = [*CASES, SOFTMAX]
    text = together([*cases, *map(on_memrefs, cases), RELAYOUT])
    expected = as_mlir_reads(text)
    assert as_mlir_reads(passctl.parse(text).text(generic=generic)) == expected
    from_generic = str(passctl.parse("\n".join(expected)))
    assert '"linalg.' not in from_generic
    assert as_mlir_reads(from_generic) == expected


def test_maps_and_bodies_are_mlirs():
    text = together(
        [case for case in CASES if not re.search("linalg.(map|reduce|broadcast|transpose)", case)]
    ).replace("{tag = 1 : i32}", "")
    ours = str(after(text, "linalg-generalize-named-ops"))
    assert not re.search(r"linalg\.(?!generic|yield)", ours)
    flag = "--linalg-generalize-named-ops"  # It also moves constants.
    assert as_mlir_reads(ours, flag) == as_mlir_reads(text, flag)


def test_every_op_of_mlir_but_winograd_is_defined():
    assert len(dialect.ops) == 96


@pytest.mark.parametrize("kind", scalars.NEWER_UNARY)
def test_newer_elementwise_syntax(kind):
    text = together([function(f"elementwise <{x}>", [ROW], ROW) for x in (kind, "exp")])
    assert f"linalg.elementwise <{kind}>" in str(passctl.parse(text))
    if kind == "sin":
        assert peers.iree_opt(str(passctl.parse(text))) == peers.iree_opt(text)
    x = np.float32([1.5, 2, 3]) ** (1 if kind == "acosh" else -1)
    (found,) = passctl.evaluate(passctl.parse(text), x, x, entry="f0")
    np.testing.assert_allclose(found, getattr(np, re.sub("^a", "arc", kind))(x), 1e-6)


@pytest.mark.parametrize(
    "case",
    [*CASES[::4], *CASES[-17:], SOFTMAX, RELAYOUT, RANDOM],
    ids=lambda case: re.search(r"linalg\.(\w+)", case)[1],
)
def test_generalized_and_native_code_agree(case):
    import passctl_cpu

    module = passctl.parse(case)
    inputs = inputs_of(module)
    expected = passctl.evaluate(module, *inputs)
    generalized = after(case, "linalg-generalize-named-ops,canonicalize")
    for found in passctl.evaluate(generalized, *inputs), passctl_cpu.compile(module)(*inputs):
        for one, other in zip(found, expected, strict=True):
            np.testing.assert_allclose(one, other, rtol=1e-5)


def test_softmax_of_large_numbers():
    x = np.log(np.float32([[1, 2, 5], [1, 2, 1], [1, 2, 1], [1, 2, 1]]))
    (found,) = passctl.evaluate(passctl.parse(SOFTMAX), x + 100, x)
    np.testing.assert_allclose(found, np.exp(x) / [4, 8, 8], rtol=1e-4)


def test_packing_pads_and_unpacking_undoes_it():
    x = np.arange(15, dtype=np.float32).reshape(5, 3)
    packed, back = passctl.evaluate(passctl.parse(RELAYOUT), x, np.zeros((1, 3, 2, 3), np.float32))
    np.testing.assert_array_equal(packed[0], [x[:2], x[2:4], [x[4], [1, 1, 1]]])
    np.testing.assert_array_equal(back, x)


def test_packing_of_unsigned_integers_is_generalized():
    text = RELAYOUT.replace("%one = arith.constant 1.0 : f32", "").replace("%x:", "%one: f32, %x:")
    text = text.replace("f32", "ui8")
    inputs = inputs_of(passctl.parse(text))
    generalized = after(text, "linalg-generalize-named-ops")
    assert "cast" not in str(generalized)
    expected = passctl.evaluate(passctl.parse(text), *inputs)
    assert all(map(np.array_equal, passctl.evaluate(generalized, *inputs), expected))


@pytest.mark.parametrize(
    "types", ["i1 i32", "i1 f32", "i8 i1", "i8 complex<f32>", "complex<f32> complex<f64>"]
)
def test_elements_are_converted_as_in_mlir(types):
    given, result = [tensor([3], element) for element in types.split()]
    text = function("copy", [given], result)
    module = passctl.parse(text)
    spelt = passctl.parse(peers.mlir_opt(text, "--linalg-generalize-named-ops"))
    found, expected = [passctl.evaluate(each, *inputs_of(module)) for each in (module, spelt)]
    np.testing.assert_array_equal(found, expected)


def test_softmax_of_integers_is_read_but_not_computed():
    module = passctl.parse(SOFTMAX.replace("f32", "i32"))
    with pytest.raises(passctl.Error, match="defined for floats"):
        passctl.evaluate(module, *inputs_of(module))
    with pytest.raises(passctl.Error, match="defined for floats"):
        passctl.Pipeline.parse("linalg-generalize-named-ops").run(module)


def test_random_numbers_are_mlirs():
    inputs = [np.float64(-1), np.float64(2), np.int32(7), np.zeros((3, 3), np.float32)]
    spelt = passctl.parse(peers.mlir_opt(RANDOM, "--linalg-generalize-named-ops"))
    found = passctl.evaluate(passctl.parse(RANDOM), *inputs)
    np.testing.assert_array_equal(found, passctl.evaluate(spelt, *inputs))


def test_writes_to_memrefs_stay():
    text = on_memrefs(function("matmul", [SQUARE] * 2, SQUARE))
    twice = re.sub(r"linalg.*", r"\g<0>\n\g<0>", text)
    products = after(twice, "optimize,linalg-generalize-named-ops,linalg-fuse-elementwise-ops")
    first, _ = products.walk(passctl.op_class("linalg.generic"))
    assert [effect.on for effect in first.effects() if effect.kind == "write"] == [*first.outputs]


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (function("matmul", [SQUARE], SQUARE), "needs 2 values in ins"),
        (function("matmul", [SQUARE, tensor([4, 3])], SQUARE), "extents of d2 must be equal"),
        (function("matmul", [SQUARE, ROW], SQUARE), "map 1 must lead"),
        (function("matmul", [SQUARE, "memref<3x3xf32>"], SQUARE), "but not both"),
        (function(f"matmul {maps('m, n, k', 'm, n', 'k, n', 'm, n')}", [SQUARE] * 2, SQUARE), "map 0 may only"),
        (function(f"contract {maps('i', 'i', 'i', 'i')}", [ROW] * 2, ROW), "sums over"),
        (function("contract", [SQUARE] * 2, SQUARE), "needs 'indexing_maps'"),
        (function("conv_1d", [tensor([4]), ROW], ROW), "runs outside"),
        (function("pooling_nwc_sum {strides = dense<1> : tensor<2xi64>}", [tensor([1, 3, 1]), tensor([1])], tensor([1, 3, 1])), "strides must be"),
        (function("sub", [tensor([3], "i1")] * 2, tensor([3], "i1")), "no 'sub' for elements"),
        (function("add", [ROW, ROW], tensor([3], "f64")), "must yield"),
        (function("transpose", [SQUARE], SQUARE, "permutation = [1, 1]"), "no permutation"),
        (function("broadcast", [ROW], SQUARE, "dimensions = [2]"), "distinct axes"),
        (function("reduce { arith.addf }", [SQUARE], ROW, "dimensions = [0, 1]"), "must differ by 2"),
        (function("map { math.exp }", [ROW], tensor(["?"]), ""), "one shape"),
        (function("softmax dimension(1)", [ROW], ROW), "no axis 1"),
        (RELAYOUT.replace("padding_value(%one : f32)", ""), "needs a padding_value"),
        (RELAYOUT.replace("[2, 3]", "[3, 2]"), "the packed type is"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)  # fmt: skip
def test_refuses_what_mlir_does(case, message):
    with pytest.raises(passctl.Error, match=message):
        passctl.parse(case)
    with pytest.raises(AssertionError, match="error"):
        peers.mlir_opt(case)
