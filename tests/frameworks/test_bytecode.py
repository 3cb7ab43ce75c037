"""Bytecode in and portable artifacts out, against JAX and XLA."""

import io
import sys

import numpy as np
import pytest

import passctl
import passctl_jax
import peers
from evaluating import program

X = np.linspace(-2, 2, 8, dtype=np.float32).reshape(2, 4)


def model(x):
    jax = peers.jax()
    mesh = jax.sharding.Mesh(np.array(jax.devices()[:1]), ("data",))
    rows = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("data"))
    with jax.named_scope("hidden_layer"):
        hidden = jax.lax.with_sharding_constraint(jax.lax.erf(x @ x.T @ x), rows)
    return jax.lax.fori_loop(0, 3, lambda i, h: jax.nn.softmax(h) + x, hidden)


@pytest.fixture(scope="module")
def artifact():
    jax = peers.jax()
    return jax.export.export(jax.jit(model))(X).mlir_module_serialized


@pytest.mark.parametrize("passes", ["optimize", "stablehlo-legalize-to-hlo,optimize"])
def test_an_optimized_export_runs_in_xla(artifact, passes, tmp_path):
    (tmp_path / "in.mlirbc").write_bytes(artifact)
    module = passctl.load(tmp_path / "in.mlirbc")
    passctl.Pipeline.parse(passes).run(module)
    passctl.save(module, tmp_path / "out.mlirbc")
    written = (tmp_path / "out.mlirbc").read_bytes()
    assert b"StableHLO_v" in written[:20]
    np.testing.assert_allclose(peers.xla(written, X)[0], model(X), rtol=1e-5)
    text = passctl.load(tmp_path / "out.mlirbc").text(locations=True)
    assert "sdy.sharding_constraint" in text
    assert "hidden_layer" in text


def test_plain_bytecode_with_chlo(tmp_path):
    stream = io.BytesIO()
    peers.mlir_module(peers.export(model, X)).operation.write_bytecode(stream)
    (tmp_path / "in.bc").write_bytes(stream.getvalue())
    module = passctl.load(tmp_path / "in.bc")
    np.testing.assert_allclose(passctl.evaluate(module, X)[0], model(X), rtol=1e-5)
    passctl.save(module, tmp_path / "out.mlirbc")
    assert 'composite "chlo.erf"' in str(passctl.load(tmp_path / "out.mlirbc"))


def test_resources_become_constants(tmp_path):
    peers.jax()
    module = passctl.parse("""
    func.func @main() -> tensor<2xi8> {
      %0 = stablehlo.constant dense_resource<w> : tensor<2xi8>
      return %0 : tensor<2xi8>
    }
    {-# dialect_resources: {builtin: {w: "0x010000000507"}} #-}""")
    passctl.save(module, tmp_path / "out.mlirbc")
    assert peers.xla((tmp_path / "out.mlirbc").read_bytes())[0].tolist() == [5, 7]
    assert "dense_resource<w>" in str(module)


def test_other_resources_are_never_lost(tmp_path):
    peers.jax()
    text, path = 'module {}\n{-# external_resources: {tool: {a: "x"}} #-}', tmp_path / "m.mlirbc"
    with pytest.raises(passctl.Error, match=r"cannot hold the resources tool\.a"):
        passctl.save(passctl.parse(text), path)
    assert not path.exists()
    peers.mlir_opt(text, "--emit-bytecode", "-o", str(path))
    with pytest.raises(passctl.Error, match=r"would lose data.*'tool'"):
        passctl.load(path)


def test_shape_computations_become_stablehlo(tmp_path):
    peers.jax()
    module = passctl.parse("""func.func @main(%x: tensor<?x4xf32>, %y: tensor<f32>) -> tensor<?x4xf32> {
      %shape = shape.shape_of %x : tensor<?x4xf32> -> tensor<2xindex>
      %0 = stablehlo.dynamic_broadcast_in_dim %y, %shape, dims = [] : (tensor<f32>, tensor<2xindex>) -> tensor<?x4xf32>
      return %0 : tensor<?x4xf32>
    }""")
    passctl.save(module, tmp_path / "out.mlirbc")
    read = passctl.load(tmp_path / "out.mlirbc")
    assert {op.spelling for op in read.walk()} == {"func", "stablehlo"}
    assert passctl.evaluate(read, X, np.float32(3))[0].tolist() == [[3] * 4] * 2


def test_quantized_ops_are_written_and_read(tmp_path):
    peers.jax()
    stored = "tensor<2x!quant.uniform<i8:f32, 2.500000e-01:3>>"
    module = passctl.parse(f"""func.func @main(%x: tensor<2xf32>) -> {stored} {{
      %0 = stablehlo.uniform_quantize %x : (tensor<2xf32>) -> {stored}
      %1 = stablehlo.abs %0 : {stored}
      return %1 : {stored}
    }}""")
    passctl.save(module, tmp_path / "out.mlirbc")
    read = passctl.load(tmp_path / "out.mlirbc")
    assert [(op.name, op.types) for op in read.walk()] == [
        (op.name, op.types) for op in module.walk()
    ]


def test_the_newest_ops_are_written_or_named(tmp_path):
    module = passctl.parse(program("stablehlo.fma", [X, X, X], [X]))
    if "stablehlo.fma" in peers.jaxlib_ops():
        passctl.save(module, tmp_path / "out.mlirbc")
        assert "stablehlo.fma" in str(passctl.load(tmp_path / "out.mlirbc"))
    else:
        with pytest.raises(passctl.Error, match=r":2:.*'stablehlo\.fma': cannot write"):
            passctl.save(module, tmp_path / "out.mlirbc")


def test_truncated_bytecode_is_an_error(artifact, tmp_path, capfd):
    for length in (4, 30, len(artifact) // 2):
        (tmp_path / "cut.mlirbc").write_bytes(artifact[:length])
        with pytest.raises(passctl.Error, match=r"cannot read the bytecode in .*cut\.mlirbc: "):
            passctl.load(tmp_path / "cut.mlirbc")
    assert not capfd.readouterr().err


def test_an_op_that_is_not_portable_is_named(tmp_path):
    peers.jax()
    module = passctl.parse("""func.func @main(%x: tensor<f32>) -> tensor<f32> {
      %0 = math.exp %x : tensor<f32>
      return %0 : tensor<f32>
    }""")
    with pytest.raises(passctl.Error, match=r":2:.*'math\.exp': cannot write a portable artifact"):
        passctl.save(module, tmp_path / "out.mlirbc")
    assert not list(tmp_path.iterdir())


def test_without_jaxlib_the_error_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jaxlib.mlir", None)
    (tmp_path / "in.mlirbc").write_bytes(b"ML\xefR")
    with pytest.raises(passctl.Error, match=r"pip install 'passctl\[jax\]'"):
        passctl.load(tmp_path / "in.mlirbc")


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        ("jaxlib.mlir._mlir_libs._jax_mlir_ext", "register_dialects"),
        ("jaxlib._jax.mlir", "serialize_portable_artifact"),
    ],
)
def test_a_jaxlib_that_has_changed_is_named(tmp_path, monkeypatch, owner, name):
    peers.jax()
    monkeypatch.delattr(f"{owner}.{name}")
    with pytest.raises(passctl.Error, match=rf"this jaxlib lacks .*{name}.*pip install jaxlib=="):
        passctl.save(passctl.parse(""), tmp_path / "out.mlirbc")


def test_bytecode_of_mlir_opt_is_read_or_explained(tmp_path):
    text = """func.func @main(%x: f32, %t: tensor<4xf32>) {
      %0 = linalg.fill ins(%x : f32) outs(%t : tensor<4xf32>) -> tensor<4xf32>
      return }"""
    path = tmp_path / "a.mlirbc"
    peers.jax()
    peers.mlir_opt(text, "--emit-bytecode", "--emit-bytecode-version=4", "-o", str(path))
    assert str(passctl.load(path)) == str(passctl.parse(text))
    peers.mlir_opt(text, "--emit-bytecode", "-o", str(path))
    with pytest.raises(passctl.Error, match=r"'linalg\.fill'.*--emit-bytecode-version=4"):
        passctl.load(path)


TANGENT = """
func.func @main(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %0 = stablehlo.tan %x : tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}"""


def test_a_version_for_an_export_with_shardy_and_chlo(artifact):
    for module in passctl.parse(artifact), passctl.parse(peers.export(model, X)):
        written = passctl_jax.portable_artifact(module, "1.9.0")
        np.testing.assert_allclose(peers.xla(written, X)[0], model(X), rtol=1e-5)


def test_an_artifact_for_an_old_version(tmp_path):
    peers.jax()
    module = passctl.parse(TANGENT)
    written = passctl_jax.portable_artifact(module, "1.0.0")
    assert b"StableHLO_v1.0.0" in written
    np.testing.assert_allclose(passctl.evaluate(passctl.parse(written), X)[0], np.tan(X), rtol=1e-5)
    passctl.Pipeline.parse("stablehlo-target-version{version=1.0.0}").run(module)
    passctl.save(module, tmp_path / "out.mlirbc")
    assert (tmp_path / "out.mlirbc").read_bytes() == written


@pytest.mark.parametrize(
    ("version", "message"),
    [("1.0", "three numbers"), ("99.0.0", "this jaxlib writes"), ("0.9.0", "3:3: .*composite")],
)
def test_a_version_that_cannot_be_written(version, message):
    peers.jax()
    call = 'composite "a.b" %x {decomposition = @main} : (tensor<2x4xf32>) ->'
    with pytest.raises(passctl.Error, match=message):
        passctl_jax.portable_artifact(passctl.parse(TANGENT.replace("tan %x :", call)), version)
