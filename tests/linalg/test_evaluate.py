"""`linalg.generic` on whole arrays, against NumPy."""

import tracemalloc

import numpy as np
import pytest

import passctl

RNG = np.random.default_rng(0)
PRODUCT = "%p = arith.mulf %a, %b : f64\n%y = arith.addf %c, %p : f64"


def run(loops, maps, body, *arrays):
    """The last array is the output. A loop in upper case is a reduction. `body` defines `%y`."""
    types = [f"tensor<{'?x' * array.ndim}f64>" for array in arrays]
    names = [f"%t{i}" for i in range(len(arrays))]
    listed = ", ".join(f"affine_map<({', '.join(loops)}) -> ({each})>" for each in maps)
    kinds = ", ".join('"reduction"' if loop.isupper() else '"parallel"' for loop in loops)
    text = f"""func.func @main({", ".join(map("{}: {}".format, names, types))}) -> {types[-1]} {{
      %r = linalg.generic {{indexing_maps = [{listed}], iterator_types = [{kinds}]}}
          ins({", ".join(names[:-1])} : {", ".join(types[:-1])}) outs({names[-1]} : {types[-1]}) {{
      ^bb0({", ".join(f"%{name}: f64" for name in "abc"[: len(arrays)])}):
        {body}
        linalg.yield %y : f64
      }} -> {types[-1]}
      return %r : {types[-1]}
    }}"""
    before = [array.copy() for array in arrays if array.flags.owndata]
    (result,) = passctl.evaluate(passctl.parse(text), *arrays)
    assert all(map(np.array_equal, before, [array for array in arrays if array.flags.owndata]))
    return result


@pytest.mark.parametrize("size", [0, 2, 40])
def test_contraction(size):
    x, y, out = RNG.random((size, 3, 7)), RNG.random((5, size, 3)), RNG.random((5, 3, 7))
    found = run("bKij", ["K, b, i", "j, K, b", "j, b, i"], PRODUCT, x, y, out)
    np.testing.assert_allclose(found, out + np.einsum("kbi,jkb->jbi", x, y))


def test_a_convolution_reaches_blas(monkeypatch):
    shapes, matmul = [], np.matmul
    monkeypatch.setattr(np, "matmul", lambda x, y: shapes.append(x.shape) or matmul(x, y))
    x, kernel = RNG.random(12_099), RNG.random(51)
    found = run("iK", ["i * 2 + K * 2", "K", "i"], PRODUCT, x, kernel, np.zeros(6000))
    np.testing.assert_allclose(found, np.correlate(x[::2], kernel))
    assert shapes == [(1, 6000, 51)]


def test_a_product_shows_what_a_running_total_loses():
    x = np.full((20, 2000), 0.1)
    found = run("ijK", ["i, K", "j, K", "i, j"], PRODUCT, x, x, np.zeros((20, 20)))
    in_order = np.add.accumulate(x[0] * x[0])[-1]
    assert (found == in_order).all() and abs(in_order - 20) > 30 * 20 * np.finfo(float).eps


def test_a_large_reduction_takes_little_memory():
    x, y = RNG.random(3000), RNG.random(3001)
    body = "%d = arith.subf %a, %b : f64\n%y = arith.maximumf %d, %c : f64"
    tracemalloc.start()
    found = run("iJ", ["i", "J", "i"], body, x, y, np.full(3000, -np.inf))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found, x - y.min())
    assert peak < x.size * y.size * 8 / 4


def test_an_unknown_reduction_keeps_its_order():
    x = RNG.random((2, 50))
    found = run("iJ", ["i, J", "i"], "%y = arith.subf %a, %b : f64", x, np.zeros(2))
    np.testing.assert_allclose(found, x[:, 1::2].sum(1) - x[:, ::2].sum(1))


def test_maps_that_divide_or_run_backward():
    x, body = RNG.random((3, 4)), "%y = arith.negf %a : f64"
    found = run("i", ["i floordiv 4, i mod 4", "i"], body, x, np.zeros(12))
    np.testing.assert_array_equal(found, -x.ravel())
    found = run("ij", ["2 - i, j", "j, i"], body, x, np.zeros((4, 3)))
    np.testing.assert_array_equal(found, -x[::-1].T)


def test_outputs_that_overlap_or_are_written_in_part():
    x, y = RNG.random(5), RNG.random(3)
    found = run("IJ", ["I", "J", "I + J"], PRODUCT, x, y, np.zeros(7))
    np.testing.assert_allclose(found, np.convolve(x, y))
    found = run("i", ["i", "i, i"], "%y = arith.negf %a : f64", y, np.ones((3, 3)))
    np.testing.assert_array_equal(found, np.where(np.eye(3), -y, 1))


def test_a_body_with_control_flow_runs_point_by_point():
    body = """%i = linalg.index 0 : index
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %y = scf.for %k = %zero to %i step %one iter_args(%s = %b) -> f64 {
        %t = arith.addf %s, %a : f64
        scf.yield %t : f64
      }"""
    x = RNG.random(4)
    np.testing.assert_allclose(run("i", ["i", "i"], body, x, np.ones(4)), 1 + x * range(4))


def test_dynamic_extents_are_checked():
    body = "%y = arith.negf %a : f64"
    with pytest.raises(passctl.Error, match="extents of d0 must be equal"):
        run("i", ["i", "i"], body, np.zeros(3), np.zeros(4))
    with pytest.raises(passctl.Error, match="runs outside"):
        run("i", ["i + 1", "i"], body, np.zeros(4), np.zeros(4))


def test_a_vector_operand_is_refused():
    text = """func.func @main(%x: tensor<f32>) -> tensor<f32> {
      %pair = arith.constant dense<1.0> : vector<2xf32>
      %r = linalg.generic {indexing_maps = [affine_map<() -> ()>, affine_map<() -> ()>], iterator_types = []}
          ins(%pair : vector<2xf32>) outs(%x : tensor<f32>) {
      ^bb0(%a: vector<2xf32>, %b: f32):
        linalg.yield %b : f32
      } -> tensor<f32>
      return %r : tensor<f32>
    }"""
    with pytest.raises(passctl.Error, match="takes a vector"):
        passctl.evaluate(passctl.parse(text), np.float32(0))
