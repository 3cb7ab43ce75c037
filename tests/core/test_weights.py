"""Weights go into a module, are folded there, and come out, without copies to spare."""

import gc
import itertools
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

import passctl
from passctl.passes.minimum_cut import minimum_cut
from passctl.testing import run_command
from passctl.text import hex_runs

RNG = np.random.default_rng(0)
W, ROW = "tensor<300x300xf32>", "tensor<300xf32>"
X, A, B = [RNG.standard_normal((300, 300), np.float32) for _ in range(3)]
CODES = RNG.integers(-127, 127, (300, 300), np.int8)


def function(body, **types):
    """`@main` of `%x` and further arguments, which returns the last value of its body."""
    arguments = ", ".join(f"%{name}: {type}" for name, type in {"x": W, **types}.items())
    lines = body.strip().splitlines()
    last, result = lines[-1].split()[0], lines[-1].split()[-1]
    return f"func.func @main({arguments}) -> {result} {{\n{body}\nreturn {last} : {result}\n}}"


def folded(text, *weights):
    """The names of the ops that are left, and the bytes of the constants."""
    module = passctl.parse(text)
    wanted = passctl.evaluate(module, X, *weights)
    passctl.bind_arguments(module, dict(enumerate(weights, 1)))
    passctl.Pipeline.parse("fold-constants").run(module)
    np.testing.assert_allclose(passctl.evaluate(module, X)[0], wanted[0], atol=1e-4)
    ops = list(passctl.find_function(module, "main").regions[0].block)[:-1]
    names = [op.name.partition(".")[2] for op in ops if op.literal is None]
    return names, sum(len(op.literal.data) for op in ops if op.literal)


FUSED = function(
    f"""
    %t = stablehlo.transpose %a, dims = [1, 0] : ({W}) -> {W}
    %wide = stablehlo.broadcast_in_dim %s, dims = [1] : ({ROW}) -> {W}
    %scaled = stablehlo.multiply %t, %wide : {W}
    %both = stablehlo.concatenate %scaled, %b, dim = 1 : ({W}, {W}) -> tensor<300x600xf32>
    %y = stablehlo.dot %x, %both : ({W}, tensor<300x600xf32>) -> tensor<300x600xf32>""",
    a=W,
    b=W,
    s=ROW,
)


def test_a_chain_folds_through_a_broadcast():
    assert folded(FUSED, A, B, A[0]) == (["dot"], 2 * A.nbytes)


def test_a_weight_is_not_widened():
    body = f"""
    %t = stablehlo.transpose %q, dims = [1, 0] : (tensor<300x300xi8>) -> tensor<300x300xi8>
    %w = stablehlo.convert %t : (tensor<300x300xi8>) -> {W}
    %y = stablehlo.add %x, %w : {W}"""
    assert folded(function(body, q="tensor<300x300xi8>"), CODES) == (["convert", "add"], 90_000)


def test_a_weight_is_not_duplicated():
    body = f"""
    %t = stablehlo.transpose %a, dims = [1, 0] : ({W}) -> {W}
    %h = stablehlo.add %x, %a : {W}
    %y = stablehlo.add %h, %t : {W}"""
    assert folded(function(body, a=W), A) == (["transpose", "add", "add"], A.nbytes)


def test_uses_that_together_displace_a_weight_fold():
    half = "tensor<150x300xf32>"
    body = f"""
    %top = stablehlo.slice %a [0:150, 0:300] : ({W}) -> {half}
    %rest = stablehlo.slice %a [150:300, 0:300] : ({W}) -> {half}
    %y = stablehlo.concatenate %rest, %x, %top, dim = 0 : ({half}, {W}, {half}) -> tensor<600x300xf32>"""
    assert folded(function(body, a=W), A) == (["concatenate"], A.nbytes)


def test_what_is_over_the_memory_limit_stays(monkeypatch):
    big, weight = "tensor<1000x1000xf32>", RNG.standard_normal((1000, 1000), np.float32)
    module = passctl.parse(function(f"%y = stablehlo.negate %a : {big}", a=big))
    passctl.bind_arguments(module, {1: weight})
    monkeypatch.setenv("PASSCTL_MEMORY_LIMIT", "0.002")
    passctl.Pipeline.parse("fold-constants").run(module)
    assert "stablehlo.negate" in [op.name for op in module.walk()]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 5), min_size=7, max_size=7), st.randoms(use_true_random=False))
def test_the_cut_is_the_cheapest(costs, random):
    edges = {i: [j for j in range(i + 1, 7) if random.random() < 0.4] for i in range(7)}

    def separates(cut):
        reached = {0, 1} - set(cut)
        for node in range(7):
            reached |= set(edges[node] if node in reached else ()) - set(cut)
        return not reached & {5, 6}

    cuts = [cut for size in range(8) for cut in itertools.combinations(range(7), size)]
    cheapest = min(sum(costs[node] for node in cut) for cut in cuts if separates(cut))
    found = minimum_cut(dict(enumerate(costs)), edges.get, [0, 1], [5, 6])
    assert separates(found) and sum(costs[node] for node in found) == cheapest


@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
def test_in_and_out_again(write, suffix):
    write("model.mlir", FUSED)
    passctl.save_arrays(f"given{suffix}", {"in1": A, "in2": B, "in3": A[0], "out0": X})
    steps = (
        f"--bind-arguments=file=given{suffix} --fold-constants --extract-constants=file=w{suffix}"
    )
    done = run_command(f"passctl opt model.mlir {steps}".split())
    assert "dense" not in done.stdout and not done.status
    reader = np.load if suffix == ".npz" else safetensors.numpy.load_file
    (found,) = passctl.evaluate(passctl.parse(done.stdout), X, reader(f"w{suffix}")["in1"])
    np.testing.assert_allclose(found, X @ np.concatenate([A.T * A[0], B], 1), atol=1e-3)


NAMED = """
func.func @main(
    %x: tensor<2xf32> {test.note} loc("x"),
    %a: tensor<?xf32> loc("params['a']['scale']"),
    %b: tensor<2xf32> {test.other} loc("params['b']['scale']")) -> tensor<2xf32> {
  %0 = stablehlo.add %x, %a : (tensor<2xf32>, tensor<?xf32>) -> tensor<2xf32>
  %1 = stablehlo.multiply %0, %b : tensor<2xf32>
  return %1 : tensor<2xf32>
}"""


def test_binding_by_name_keeps_the_attributes_of_the_rest(write):
    np.savez("w.npz", **{"a.scale": A[0, :2]})
    module = passctl.parse(NAMED)
    passctl.Pipeline.parse("bind-arguments{file=w.npz}").run(module)
    assert "(%arg0: tensor<2xf32> {test.note}, %arg1: tensor<2xf32> {test.other})" in str(module)
    (found,) = passctl.evaluate(module, X[0, :2], B[0, :2])
    np.testing.assert_array_equal(found, (X[0, :2] + A[0, :2]) * B[0, :2])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"scale": A[0, :2]}, "fits the names of 2 arguments"),
        ({"b.scales": A[0, :2]}, "did you mean 'b.scale'"),
        ({"in3": A[0, :2]}, "it takes 3 arguments"),
        ({"in0": A[0, :2], "x": A[0, :2]}, "are the same argument"),
        ({"in0": np.zeros(2)}, "is float64[2], but argument 0 is tensor<2xf32>"),
        ({"out0": A}, "holds no arguments"),
    ],
)
def test_arrays_that_do_not_fit(write, arrays, message):
    np.savez("w.npz", **arrays)
    done = run_command(["passctl", "opt", "--bind-arguments=file=w.npz"], NAMED)
    assert done.status == 1 and message in done.stderr


def test_extraction_does_not_overwrite_the_weights_that_came_in(write):
    np.savez("w.npz", in0=A[0, :2])
    steps = ["--bind-arguments=file=w.npz", "--extract-constants=file=w.npz"]
    assert "would overwrite" in run_command(["passctl", "opt", *steps], NAMED).stderr


def test_several_modules_do_not_share_a_file_of_weights(write):
    for name in "ab":
        write(f"{name}.mlir", NAMED)
    write(
        "p.toml",
        'input = "*.mlir"\noutput = "out/"\npasses = [{ name = "extract-constants", file = "w.npz" }]',
    )
    for command in ("run p.toml", "opt a.mlir --split-input-file --extract-constants=file=w.npz"):
        assert "one at a time" in run_command(["passctl", *command.split()]).stderr


def test_extraction_reaches_into_callees_and_leaves_shapes(write):
    module = passctl.parse("""
    func.func @main(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xi32>) {
      %shape = stablehlo.constant dense<[1, 2]> : tensor<2xi32>
      %0 = call @layer(%x) : (tensor<2xf32>) -> tensor<2xf32>
      %1 = call @layer(%0) : (tensor<2xf32>) -> tensor<2xf32>
      return %1, %shape : tensor<2xf32>, tensor<2xi32>
    }
    func.func private @layer(%x: tensor<2xf32>) -> tensor<2xf32> {
      %w = stablehlo.constant dense<[2.0, 3.0]> : tensor<2xf32>
      %0 = stablehlo.multiply %x, %w : tensor<2xf32>
      return %0 : tensor<2xf32>
    }""")
    passctl.Pipeline.parse("extract-constants{file=w.npz}").run(module)
    (weight,) = passctl.read_arrays(["w.npz"])
    assert str(module).count("dense<") == 1
    assert passctl.evaluate(module, np.ones(2, np.float32), weight)[0].tolist() == [4, 9]


def test_a_mapped_weight_is_the_same_constant_as_its_bytes(write):
    weight = A + 17  # An equal constant that another test has left would be taken in its place.
    passctl.save_arrays("w.safetensors", {"in1": weight})
    module = passctl.parse(function(f"%y = stablehlo.add %x, %a : {W}", a=W))
    passctl.Pipeline.parse("bind-arguments{file=w.safetensors}").run(module)
    (literal,) = [op.literal for op in module.walk() if op.literal]
    assert isinstance(literal.data, memoryview)
    assert literal is passctl.to_dense(weight, literal.type)
    assert weight.tobytes().hex().upper() in str(module)


def blob(array):
    return array.tobytes().hex()


def with_blobs(extra=""):
    return f"""\ufeff// é\r
func.func @main() -> ({W}, {W}, {W}) {{
  %0 = stablehlo.constant dense<"0x{blob(A)}"> : {W}
  %1 = stablehlo.constant dense<"0x{blob(B)}"> : {W} {extra}
  %2 = stablehlo.constant dense_resource<w> : {W}
  return %0, %1, %2 : {W}, {W}, {W}
}}
{{-# dialect_resources: {{ builtin: {{ w: "0x04000000{blob(X)}" }} }} #-}}"""


@pytest.fixture
def streamed(monkeypatch):
    """Reads small texts as large ones are read, in steps that end in odd places."""
    monkeypatch.setattr("passctl.plugins.modules._LARGE", 101)
    monkeypatch.setattr(hex_runs, "_STEP", 10_007)


def test_digits_become_bytes_as_they_are_read(streamed):
    module = passctl.parse(with_blobs().encode())
    assert len(module.read_from.text) < 1000
    np.testing.assert_array_equal(passctl.evaluate(module), [A, B, X])


@pytest.mark.parametrize(
    "text",
    [
        with_blobs(f'"x.y"() {{a = #x.z<dense<"0x{blob(X).upper()}">>}} : () -> ()'),
        with_blobs().replace('" } }', f'", unused: "0x04000000{blob(A).upper()}" }} }}'),
        with_blobs("oops"),
        with_blobs().replace(blob(B), blob(B)[:-2] + "zz"),
        with_blobs().replace(blob(X), blob(X)[:-1]),
        with_blobs()[:-1000],
    ],
    ids=["opaque", "unused", "error after", "no digit", "odd", "cut short"],
)
def test_streaming_changes_no_result_and_no_error(streamed, text):
    def outcome(given):
        try:
            return str(passctl.parse(given, allow_unregistered=True))
        except passctl.Error as error:
            return str(error)

    assert outcome(text.encode()) == outcome(text)


def test_weights_are_held_once(write):
    count, big = 16, "tensor<512x512xf32>"
    weights = [RNG.random((512, 512), np.float32) for _ in range(count)]
    lines = [
        f'%w{i} = stablehlo.constant dense<"0x{blob(w)}"> : {big}\n'
        f"%n{i} = stablehlo.negate %w{i} : {big}\n"
        f"%x{i + 1} = stablehlo.dot %x{i}, %n{i} : ({big}, {big}) -> {big}"
        for i, w in enumerate(weights)
    ]
    write("m.mlir", function("\n".join(lines), x0=big))
    command = ["passctl", "opt", "m.mlir", "--optimize", "--fold-constants", "-o", "out.mlir"]
    run_command(command)  # So that the imports are not counted.
    gc.collect()
    tracemalloc.start()
    assert not run_command(command).status
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * count * weights[0].nbytes
    assert b"negate" not in Path("out.mlir").read_bytes()
