import importlib.metadata
import subprocess
import sys

import pytest

import passctl
from passctl.plugins.discovery import entry_points
from passctl.plugins.registry import Registry, using_registry

PASS = "import passctl\n@passctl.hookimpl\ndef passctl_passes(): return {{{!r}: 'passctl.passes.inline:Inline'}}"


@pytest.fixture
def install(write, tmp_path, monkeypatch):
    """Installs one-file plugins, and discovers all plugins anew."""

    def install(*plugins):
        for number, (name, source) in enumerate(plugins):
            module = f"plugin_{tmp_path.name}_{number}"
            write(f"{module}.py", source)
            write(f"{module}-1.dist-info/METADATA", f"Name: {module}\nVersion: 1")
            write(f"{module}-1.dist-info/entry_points.txt", f"[passctl]\n{name} = {module}")
        monkeypatch.syspath_prepend(tmp_path)
        return Registry.discover()

    return install


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("import nothing_of_the_kind", "ModuleNotFoundError"),
        (
            "import passctl\n@passctl.hookimpl\ndef passctl_pases(): return {}",
            "did you mean 'passctl_passes'",
        ),
        (
            "import passctl\n@passctl.hookimpl\ndef passctl_passes(): return [1]",
            "must return a dict",
        ),
        ("PASSCTL_API = 99", "written for hook API 99"),
    ],
)
def test_a_broken_plugin_is_named_and_harms_no_other(install, source, why):
    found = install(("a-broken", source), ("b-sound", PASS.format("sound")))
    assert why in found.broken["a-broken"]
    with using_registry(found):
        assert passctl.Pipeline.parse("sound,cse").steps
        with pytest.raises(passctl.Error, match="the plugin 'a-broken' is broken"):
            passctl.Pipeline.parse("missing")


def test_a_clash_names_both_owners(install):
    with using_registry(install(("rival", PASS.format("cse")))):
        assert passctl.Pipeline.parse("inline").steps
        with pytest.raises(passctl.Error, match="'core' and 'rival' both define the pass 'cse'"):
            passctl.Pipeline.parse("cse")


@pytest.mark.parametrize("name", ["a-early", "z-late"])
def test_a_fallback_dialect_yields(install, name):
    source = """import passctl as pc
dialect = pc.Dialect("ml_program")
class Global(pc.Op, dialect=dialect, name="global"): pass
@pc.hookimpl
def passctl_dialects(): return {"ml_program": f"{__name__}:dialect"}"""
    assert passctl.op_class("ml_program.global").__module__.startswith("passctl_flow.")
    with using_registry(install((name, source))):
        assert passctl.op_class("ml_program.global").__module__.startswith("plugin_")


def test_two_plugins_cannot_share_a_name(install):
    found = install(("twin", ""), ("twin", ""))
    assert "is taken by the plugin" in found.broken["twin"]


def test_plugins_come_in_the_order_of_their_names(install):
    core, *others = install(("zz", ""), ("aa", "")).plugins
    assert (core, others) == ("core", sorted(others))


def test_only_what_a_module_needs_is_imported(write):
    write(
        "m.mlir",
        "func.func @f(%x: tensor<f32>) -> tensor<f32> {\n%0 = stablehlo.add %x, %x : tensor<f32>\nreturn %0 : tensor<f32>\n}",
    )
    command = [sys.executable, "-X", "importtime", "-m", "passctl", "opt", "--optimize", "m.mlir"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.split()[-1] for line in lines}
    assert "passctl_mhlo.ops.elementwise" in imported
    assert not imported & {
        "numpy",
        "ml_dtypes",
        "rich",
        "llvmlite",
        "passctl_linalg.ops",
        "passctl_flow.ops",
    }


def test_lowering_a_plain_model_imports_no_rare_dialect(write):
    write(
        "m.mlir",
        "func.func @f(%x: tensor<f32>) -> tensor<f32> {\n%0 = stablehlo.tanh %x : tensor<f32>\nreturn %0 : tensor<f32>\n}",
    )
    command = [sys.executable, "-v", "-m", "passctl", "opt", "--to-linalg", "m.mlir"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "import 'passctl_linalg.fusion'" in log
    rare = "mhlo.ops.chlo mhlo.decompose mhlo.to_linalg.sort linalg.ops.contractions flow.ops shape.ops"
    assert not [name for name in rare.split() if f"import 'passctl_{name}'" in log]


def test_entry_points_are_those_that_importlib_finds(tmp_path, monkeypatch):
    listed = "[console_scripts]\nx = y:z\n\n[passctl]\r\n# a = b\r\nacme-x = acme.x:hooks [cpu]\n[z]\nq = r\n"
    for folder, text in (
        ("first/Acme_X-2.dist-info", listed),
        ("second/acme.x-1.egg-info", "[passctl]\nold = old"),
    ):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "entry_points.txt").write_text(text)
        (tmp_path / folder / "METADATA").write_text("Name: acme-x\n")
    for folder in ("second", "first"):
        monkeypatch.syspath_prepend(tmp_path / folder)
    expected = importlib.metadata.entry_points(group="passctl")
    assert entry_points("passctl") == sorted((p.name, p.value.partition(" ")[0]) for p in expected)
    assert ("acme-x", "acme.x:hooks") in entry_points("passctl")
