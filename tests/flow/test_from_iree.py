"""What IREE's tests, front ends and own passes write."""

from pathlib import Path

import numpy as np
import pytest

import passctl
import peers

OPS = (Path(__file__).parent / "iree_ops.mlir").read_text()
TENSORS = OPS[OPS.rindex("util.func public @tensors") :].replace("@tensors", "@main")
EXPECTED = [[4, 5], [5, 9], [5, 5]]


def after(text, passes, **options):
    module = passctl.parse(text, **options)
    passctl.Pipeline.parse(passes).run(module)
    return module


def test_printing_keeps_what_iree_reads():
    expected = peers.iree_opt(OPS)
    for text in OPS, expected, peers.iree_opt(OPS, "--mlir-print-op-generic"):
        assert peers.iree_opt(str(passctl.parse(text))) == expected


@pytest.mark.parametrize("passes", ["cse", "optimize", "to-flow", "to-linalg"])
def test_runs(passes):
    import passctl_cpu

    module = after(OPS, passes)
    for run in passctl.evaluate, lambda module, entry: passctl_cpu.compile(module, entry=entry)():
        assert not run(module, entry="globals")
        rows, five = run(module, entry="tensors")
        assert (rows.tolist(), five) == (EXPECTED, 5)


@pytest.mark.parametrize(
    ("old", "new", "entry", "message"),
    [
        ("rtol 0.1", "rtol 0.01", "globals", "expected 2.1"),
        ("expect_true", "expect_false", "globals", "expected False"),
        ("load @doubled", "load @far", "globals", "does not hold the value of @far"),
        ("%tied[%c2,", "%tied[%n,", "tensors", "do not lie inside"),
        ("unfoldable_constant 3", "unfoldable_constant 4", "tensors", "do not have the shape"),
        ("-> %d", "-> %none", "globals", "no operand"),
        ("private mutable @calls", "private @step", "globals", "defined twice"),
        ("%copy, %five : tensor<?x2xi32>, i32", "%five : i32", "tensors", "its function returns"),
    ],
)
def test_errors(old, new, entry, message):
    with pytest.raises(passctl.Error, match=message):
        passctl.evaluate(passctl.parse(OPS.replace(old, new)), entry=entry)


def test_constants_for_tests_are_not_folded():
    text = """util.func @main() -> tensor<f32> {
      %x = util.unfoldable_constant dense<1.0> : tensor<f32>
      %y = stablehlo.add %x, %x : tensor<f32>
      util.return %y : tensor<f32>
    }"""
    assert "stablehlo.add" in str(after(text, "optimize"))


def test_upstream_ops_compute_the_same():
    module = after(TENSORS, "flow-convert-to-upstream")
    again = passctl.parse(peers.mlir_opt(str(module)))
    assert passctl.evaluate(again)[0].tolist() == EXPECTED
    with pytest.raises(passctl.Error, match=r"util\.initializer"):
        after(OPS, "flow-convert-to-upstream")


def test_to_linalg_for_plain_mlir():
    text = """func.func @main(%x: tensor<ui32>, %low: tensor<f32>) -> (tensor<ui32>, tensor<2xf32>) {
      %y = stablehlo.optimization_barrier %x : tensor<ui32>
      %z = stablehlo.add %y, %y : tensor<ui32>
      %shape = stablehlo.constant dense<2> : tensor<1xi64>
      %r = stablehlo.rng %low, %low, %shape, distribution = UNIFORM
        : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<2xf32>
      return %z, %r : tensor<ui32>, tensor<2xf32>
    }"""
    assert "util." in str(after(text, "to-linalg"))
    plain = passctl.parse(peers.mlir_opt(str(after(text, "to-linalg{upstream-only=true}"))))
    doubled, drawn = passctl.evaluate(plain, np.uint32(3), np.float32(2))
    assert (doubled, drawn.tolist()) == (6, [2, 2])


def test_irees_dispatches_pass_through():
    compiler, runtime = pytest.importorskip("iree.compiler"), pytest.importorskip("iree.runtime")
    text = """func.func @main(%x: tensor<?x4xf32>, %w: tensor<4x4xf32>) -> (tensor<?x4xf32>, tensor<4x4xf32>) {
      %y = stablehlo.dot %x, %w : (tensor<?x4xf32>, tensor<4x4xf32>) -> tensor<?x4xf32>
      %sorted = "stablehlo.sort"(%w) ({
      ^bb0(%a: tensor<f32>, %b: tensor<f32>):
        %less = stablehlo.compare LT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
        stablehlo.return %less : tensor<i1>
      }) {dimension = 1 : i64} : (tensor<4x4xf32>) -> tensor<4x4xf32>
      return %y, %sorted : tensor<?x4xf32>, tensor<4x4xf32>
    }"""

    def compile(text, *flags):
        return compiler.compile_str(text, target_backends=["llvm-cpu"], extra_args=list(flags))

    flow = compile(text, "--compile-to=flow", "--mlir-print-op-generic").decode()
    back = str(after(flow, "canonicalize,cse,symbol-dce", allow_unregistered=True))
    main = runtime.load_vm_flatbuffer(
        compile(back, "--compile-from=flow"), driver="local-sync"
    ).main
    w = np.random.default_rng(0).integers(0, 9, (4, 4)).astype(np.float32)
    product, ordered = main(w[:3], w.copy())
    np.testing.assert_array_equal(product, w[:3] @ w)
    np.testing.assert_array_equal(ordered, np.sort(w))


@pytest.mark.parametrize(
    ("check", "type", "actual", "right", "wrong"),
    [
        ("check.expect_eq %a, %b : T", "f32", "0x7FC00000", "0x7FC00000", "1.0"),
        ("check.expect_eq %a, %b : T", "ui8", "200", "200", "100"),
        ("check.expect_almost_eq(%a, %b, atol 0.0, rtol 0.1) : T", "bf16", "10.0", "11.0", "12.0"),
        ("check.expect_almost_eq %a, %b : T", "f32", "0x7F800000", "0x7F800000", "0xFF800000"),
        ("stablehlo.custom_call @check.expect_almost_eq(%a, %b) : (T, T) -> ()", "complex<f32>",
         "(1.0, 2.0)", "(1.0, 2.0005)", "(1.0, 2.01)"),
        ("stablehlo.custom_call @check.expect_close(%a, %b) : (T, T) -> ()", "f16",
         "0x8001", "0x0002", "0x0003"),
        ("check.expect_close %a, %b, max_ulp_difference = 2 : T, T", "f64",
         "0x7FEFFFFFFFFFFFFF", "0x7FEFFFFFFFFFFFFD", "0x7FF0000000000000"),
    ],
)  # fmt: skip
def test_checks_become_assertions(check, type, actual, right, wrong):
    def run(expected):
        text = f"""func.func @main() {{
          %a = util.unfoldable_constant dense<{actual}> : T
          %b = util.unfoldable_constant dense<{expected}> : T
          {check}
          return
        }}""".replace("T", f"tensor<2x{type}>")
        plain = peers.mlir_opt(str(after(text, "to-linalg{upstream-only=true}")))
        return passctl.evaluate(passctl.parse(plain))

    assert not run(right)
    with pytest.raises(passctl.Error, match=r"check\.expect_\w+ failed"):
        run(wrong)


def test_a_bitcast_of_too_few_bytes():
    module = passctl.parse("""func.func @main(%x: tensor<?xi8>, %n: index) -> tensor<1xf32> {
      %0 = flow.tensor.bitcast %x : tensor<?xi8>{%n} -> tensor<1xf32>
      return %0 : tensor<1xf32>
    }""")
    with pytest.raises(passctl.Error, match="3 bytes are no whole number of f32"):
        passctl.evaluate(module, np.zeros(3, np.int8), np.array(3))
