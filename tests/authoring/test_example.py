"""examples/fused, installed as a third party's plugin is."""

import ast
import subprocess

import pytest

import peers
from pages import ROOT

EXAMPLE = ROOT / "examples" / "fused"


@pytest.fixture(scope="module")
def run(installed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")

    def run(*words, stdin=""):
        done = subprocess.run(
            words, input=stdin, env=installed, cwd=folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("pip", "install", EXAMPLE)
    yield run
    run("pip", "uninstall", "-y", "passctl-fused")


def test_it_passes_the_plugin_check(run):
    assert run("passctl", "plugin", "check", "fused").endswith(" 0 failed, 0 warnings\n")


def test_it_passes_its_own_tests(run):
    assert " passed" in run("pytest", "-q", "-p", "no:cacheprovider", EXAMPLE / "tests")


def test_each_matcher_is_under_25_lines():
    tree = ast.parse((EXAMPLE / "src/passctl_fused/recognize.py").read_text())
    lengths = [f.end_lineno - f.lineno + 2 for f in tree.body if isinstance(f, ast.FunctionDef)]
    assert len(lengths) == 2 and max(lengths) < 25


@pytest.mark.parametrize("batch", ["2", "batch"])
def test_it_finds_what_jax_exports(run, batch):
    jax = peers.jax()

    def model(x, scale, bias):
        x = scale * jax.nn.standardize(x) + bias
        x = jax.nn.softmax(x @ x.mT) @ x
        centred = x - x.mean(-1, keepdims=True)
        x = bias + centred * (jax.lax.rsqrt(1e-6 + (centred**2).mean(-1, keepdims=True)) * scale)
        return jax.nn.softmax(x, axis=1)

    shapes = [jax.export.symbolic_shape(f"{batch}, 8, 8"), (8,), (8,)]
    text = jax.export.export(jax.jit(model))(
        *[jax.ShapeDtypeStruct(s, "float32") for s in shapes]
    ).mlir_module()
    fused = run("passctl", "opt", "--to-fused", "--check", stdin=text)
    assert (fused.count("fused.softmax"), fused.count("fused.layer_norm")) == (2, 2)
    assert "fused" not in run(
        "passctl", "opt", "--fused-lower", "--optimize", "--check", stdin=fused
    )
