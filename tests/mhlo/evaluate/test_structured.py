"""Products, reductions, windows, indexing, sorting and linear algebra, against XLA."""

import numpy as np
import pytest

from evaluating import assert_like_jax, assert_like_xla, assert_same, program, run, sample

jax = pytest.importorskip("jax")
lax, jnp = jax.lax, jax.numpy


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "bfloat16", "float32", "complex64"])
def test_products(dtype):
    def products(x, y):
        batched = lax.dot_general(x, y, (([2], [0]), ([0], [2])))
        return (
            batched,
            lax.dot_general(x, y, (([], []), ([], []))),
            lax.dot(x[0, :, :0], y[:0, :, 0]),
        )

    assert_like_jax(
        products, sample((3, 4, 20), dtype), sample((20, 5, 3), dtype, 1), tolerance=1e-2
    )


def test_integer_products_wrap():
    x = np.int64([[2**62 + 1, 3] * 10])
    assert_like_jax(lambda x: (x @ x.T, x.astype("int32") * 2**20 @ x.T.astype("int32")), x)


@pytest.mark.parametrize(
    ("image", "kernel", "options"),
    [
        ((2, 3, 9, 8), (4, 3, 3, 2), {"window_strides": (2, 1), "padding": [(1, 2), (-1, 0)]}),
        ((2, 6, 7, 7), (4, 3, 2, 2), {"feature_group_count": 2, "rhs_dilation": (2, 3)}),
        ((4, 3, 5, 5), (6, 3, 2, 2), {"batch_group_count": 2, "lhs_dilation": (2, 1)}),
        (
            (2, 5, 6, 3),
            (2, 2, 1, 3),
            {"feature_group_count": 3, "dimension_numbers": ("NHWC", "HWIO", "CWHN")},
        ),
        ((1, 2, 2, 2), (3, 2, 3, 3), {}),
        ((0, 2, 4, 4), (3, 2, 3, 3), {}),
    ],
)
def test_convolutions(image, kernel, options):
    options = {"window_strides": (1, 1), "padding": [(0, 0), (0, 0)]} | options
    assert_like_jax(
        lambda x, w: lax.conv_general_dilated(x, w, **options), sample(image), sample(kernel)
    )


@pytest.mark.parametrize("shape", [(3, 5), (2, 301), (70, 3), (4, 0)])
def test_reductions(shape):
    def reductions(x):
        custom = lax.reduce(x, np.float32(0), lambda a, b: jnp.where(abs(a) > abs(b), a, b), [0, 1])
        best = [x.argmax(1), x.argmin(0)] if x.size else []
        return (
            x.sum(1),
            x.prod(0),
            x.max(1, initial=-1),
            (x > 0).any(1),
            (x > -2).all(),
            custom,
            best,
        )

    assert_like_jax(reductions, sample(shape), tolerance=1e-4)


def test_long_extremes_keep_the_sign_of_zero():
    x = np.float32([[-0.0] * 40 + [0.0] + [-0.0] * 40])
    with jax.enable_x64():
        text = jax.jit(lambda x: (x.max(1), (-x).min(1), x[:, :40].max(1))).lower(x).as_text()
    assert np.signbit(np.concatenate(run(text, x))).tolist() == [False, True, True]


def test_scattered_extremes_keep_the_sign_of_zero():
    x, i, u = (
        np.float32([-0.0, 0.0, -1, -1]),
        np.int32([0, 0, 1, 2, 2, 3]),
        np.float32([0.0, -0.0, -0.0, 0.0, -0.0, -0.0]),
    )
    (found,) = run(jax.jit(lambda x, i, u: x.at[i].max(u)).lower(x, i, u).as_text(), x, i, u)
    assert found.tobytes() == np.float32([0.0, 0.0, 0.0, -0.0]).tobytes()


def test_windows():
    def windows(x):
        pool = lambda x: lax.reduce_window(x, -np.inf, lax.max, (2, 3), (2, 2), [(1, 0), (1, 2)])  # noqa: E731
        dilated = lax.reduce_window(
            x, 0.0, lax.add, (2, 2), (1, 3), [(0, 0), (0, 1)], (2, 1), (1, 2)
        )
        running = [lax.cumsum(x, 1), lax.cummax(x, 1, reverse=True), lax.cumlogsumexp(x, 1)]
        return pool(x), jax.grad(lambda x: (pool(x) ** 2).sum())(x), dilated, running

    assert_like_jax(windows, sample((5, 70)))


def test_movement():
    def movement(x, i):
        cut = lax.pad(x, np.float32(7), [(-2, 1, 2), (1, -3, 1)])
        update = lax.dynamic_update_slice(x, x[:2, :2], (i, -i))
        return cut, update, lax.dynamic_slice(x, (i, i), (2, 3)), x[::-1, 1::2].T.reshape(-1), x

    assert_like_jax(movement, sample((4, 5)), np.int32(9))


@pytest.mark.parametrize("width", [3, 2500])
def test_gathers_and_scatters(width):
    def indexing(x, i, u):
        picked = [x.at[i].get(mode="clip"), jnp.take_along_axis(x, abs(i[:4, None]) % 3, 1)]
        at = x.at[i]
        combined = [at.add(u), at.multiply(u), at.max(u), at.min(u), at.apply(jnp.sin)]
        return picked, combined, jax.vmap(lambda row, j: row.at[j].set(5))(x, i[:4]), x

    assert_like_jax(
        indexing, sample((4, width)), np.int32([1, 9, 1, 0, -9, 1]), sample((6, width), seed=1)
    )


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float32", "bfloat16", "complex64"])
def test_sorts(dtype):
    x = sample((3, 37), dtype)
    if "float" in dtype:
        x[0, :5] = [np.nan, 0.0, -0.0, -np.inf, 0.0]
    second = sample((3, 37), "int8", 1)
    assert_like_jax(
        lambda x, y: (jnp.argsort(x), jnp.sort(x, 0), lax.sort((y, x), num_keys=2)), x, second
    )


def test_a_sort_by_any_comparator_is_stable():
    x = sample((2, 45), "int32")
    comparator = """({ ^bb0(%a: tensor<i32>, %b: tensor<i32>):
      %c = stablehlo.abs %a : tensor<i32>
      %d = stablehlo.abs %b : tensor<i32>
      %less = stablehlo.compare LT, %c, %d : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %less : tensor<i1> })"""
    assert_same(
        run(program("stablehlo.sort", [x], [x], comparator), x),
        [np.int32([sorted(row, key=abs) for row in x])],
    )


def test_a_body_with_control_flow_runs_on_each_element():
    x = np.int32([[1, -2], [-3, 4]])
    body = """({ ^bb0(%a: tensor<i32>):
      %b = "stablehlo.case"(%a) ({ stablehlo.return %a : tensor<i32> }, { stablehlo.return %a : tensor<i32> }, {
        %square = stablehlo.multiply %a, %a : tensor<i32>
        stablehlo.return %square : tensor<i32> }) : (tensor<i32>) -> tensor<i32>
      stablehlo.return %b : tensor<i32> }) {dimensions = array<i64: 0, 1>}"""
    assert_same(run(program("stablehlo.map", [x], [x], body), x), [x * x])


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("lower", [False, True])
def test_cholesky(dtype, lower):
    root = sample((2, 5, 5), dtype)
    a = root @ root.conj().mT + np.eye(5, dtype=dtype)
    triangle = np.tril if lower else np.triu
    text = program("stablehlo.cholesky", [a], [a], f"{{lower = {str(lower).lower()}}}")
    with jax.enable_x64():
        expected = jnp.linalg.cholesky(a, upper=not lower)
    assert_same(run(text, triangle(a)), [expected])
    assert np.isnan(run(text, -a)[0][:, 0, 0]).all()


@pytest.mark.parametrize("transpose", ["NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"])
@pytest.mark.parametrize(
    ("left", "lower", "unit"),
    [("true", "true", "false"), ("false", "true", "true"), ("false", "false", "false")],
)
def test_triangular_solve(transpose, left, lower, unit):
    a, b = sample((2, 4, 4), "complex128"), sample((2, 4, 4), "complex128", 1)
    how = f"{{left_side = {left}, lower = {lower}, unit_diagonal = {unit}, transpose_a = #stablehlo<transpose {transpose}>}}"
    assert_like_xla(program("stablehlo.triangular_solve", [a, b], [b], how), a, b)


def test_fourier_transforms():
    def transforms(x):
        half = jnp.fft.rfftn(x, axes=(1, 2))
        return half, jnp.fft.irfftn(half * 1j, (4, 7)), jnp.fft.fftn(half), jnp.fft.ifft(half)

    assert_like_jax(transforms, sample((2, 4, 7)), tolerance=1e-4)


def test_loops_and_branches():
    def control(x):
        scanned = lax.scan(lambda total, row: (total + row, total * row), x[0], x)
        return (
            scanned,
            lax.switch(x.argmax(), [jnp.sin, jnp.cos], x),
            lax.cond(x[0, 0] > 0, jnp.exp, abs, x),
        )

    assert_like_jax(control, sample((6, 3)))


def test_a_sharded_program_runs_on_one_device():
    mesh, spec = jax.sharding.Mesh(np.array(jax.devices()[:1]), ["d"]), jax.P("d")

    def local(x):
        return (
            lax.psum(x, "d")
            + lax.all_gather(x, "d")[0]
            + lax.ppermute(x, "d", [(0, 0)])
            + lax.axis_index("d")
        )

    def sharded(x):
        x = lax.with_sharding_constraint(x, jax.NamedSharding(mesh, spec))
        return jax.shard_map(local, mesh=mesh, in_specs=spec, out_specs=spec)(x)

    x = sample((4, 3))
    assert_same(run(jax.jit(sharded).lower(x).as_text(), x), [3 * x])


@pytest.mark.parametrize(
    "dtype", ["int4", "uint4", "float8_e4m3fn", "float8_e5m2", "float8_e5m2fnuz", "bfloat16"]
)
def test_narrow_types_give_what_wide_ones_do(dtype):
    def structured(x, i):
        zero = np.zeros((), x.dtype)
        sums = [lax.reduce(x, zero, f, [1]) for f in (lax.add, lax.max)]
        sums += [lax.reduce_window(x, zero, lax.add, (1, 2), (1, 2)), lax.dot(x, x.T)]
        moved = [lax.pad(x, zero, [(1, 0, 1), (0, 0, 0)]), x[i], lax.sort(x), lax.top_k(x, 3)[0]]
        return *sums, *moved, x.at[i].add(x), x.at[i].max(x), lax.iota(x.dtype, 4)

    def results(x, i):
        return run(jax.jit(structured).lower(x, i).as_text(), x, i)

    x, i = np.int32(np.arange(60).reshape(3, 20) % 7 == 0), np.int32([2, 0, 2])
    assert_same(results(x.astype(dtype), i), [y.astype(dtype) for y in results(x, i)], 0)
