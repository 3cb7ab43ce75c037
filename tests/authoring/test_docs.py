"""The documentation's code and commands, as written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pages import ROOT, follow, page, python_of

HERE = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def test_the_tutorial_works_from_a_wheel(installed, tmp_path):
    follow(page("writing-a-plugin.md"), tmp_path, installed)
    assert (
        len(
            next(tmp_path.glob("*/src/*/ops.py"))
            .read_text()
            .partition("\n\n\nclass Silu")[0]
            .splitlines()
        )
        < 40
    )


def test_the_python_api(tmp_path):
    script = python_of(page("python-api.md"))
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_the_reference_is_a_sound_plugin(passctl_in):
    ops = page("defining-a-dialect.md", "Ops", "Types and attributes")
    rules = page("rules.md", "Rules", "Passes and conversions")
    Path("grid.py").write_text(python_of(ops + rules))
    Path("tiles.mlir").write_text("""
      func.func @main(%x: tensor<?x2xf32>) -> tensor<?x12xf32>
          attributes {grid.of = !grid.mesh<[2, 4], f32>, grid.with = #grid.halo<1, "wrap">} {
        %0 = grid.tile %x along 1 : (tensor<?x2xf32>) -> tensor<?x4xf32>
        %1 = grid.tile %0 along 1 times 3 : (tensor<?x4xf32>) -> tensor<?x12xf32>
        return %1 : tensor<?x12xf32>
      }
      func.func @ones() -> tensor<4xf32> {
        %0 = stablehlo.constant dense<1.0> : tensor<2xf32>
        %1 = grid.tile %0 along 0 : (tensor<2xf32>) -> tensor<4xf32>
        return %1 : tensor<4xf32>
      }""")
    assert passctl_in("plugin", "check", "grid.py", "tiles.mlir").stdout.endswith(
        " 0 failed, 0 warnings\n"
    )
    assert "Repeats `x`" in passctl_in("show", "grid.tile", "--load-plugin", "grid.py").stdout


OPS_OF_THE_RULES = """
from collections.abc import Sequence
from passctl import *

dialect = Dialect("my")

class Base(Op, dialect=dialect, traits=[PURE]):
    x: Value = operand(TENSOR)

class Gelu(Base, name="gelu"): ...
class Silu(Base, name="silu"): ...
class RowSum(Base, name="row_sum"): ...
class SizesOf(Base, name="sizes_of"): ...

class Softplus(Base, name="softplus"):
    def shape(self, s):
        return s.of(self.x)

class Crop(Base, name="crop"):
    sizes: Value = operand(TENSOR)
"""


def test_the_rules_for_extents_fusion_and_linalg(passctl_in):
    extents = page("rules.md", "Symbolic extents").partition("###")[0]
    rules = python_of(extents + page("rules.md", "Fusion rules", "Lowering to linalg"))
    Path("my.py").write_text(OPS_OF_THE_RULES + rules)
    Path("my.mlir").write_text("""
      !t = tensor<?x4xf32>
      func.func @main(%x: !t) -> !t {
        %0 = "my.sizes_of"(%x) : (!t) -> tensor<2xi64>
        %1 = "my.crop"(%x, %0) : (!t, tensor<2xi64>) -> !t
        %2 = "my.softplus"(%1) : (!t) -> !t
        return %2 : !t
      }""")
    done = passctl_in("opt", "my.mlir", "--load-plugin", "my.py", "--to-linalg")
    assert "math.log" in done.stdout and "my." not in done.stdout, done.stderr


def test_several_devices(tmp_path):
    follow(page("evaluation.md", "Several devices"), tmp_path, HERE)


def test_jax(tmp_path):
    pytest.importorskip("jax")
    follow(page("frameworks.md", "Inside JAX", "Files from JAX"), tmp_path, HERE)


def test_weights(tmp_path):
    pytest.importorskip("jax")
    follow(page("passes.md", "Weights"), tmp_path, HERE)


def test_every_link_leads_somewhere():
    def anchors(path):
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    broken = []
    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")]:
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", path.read_text()):
            target = path.parent / file if file else path
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{path.name}: {file}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", (ROOT / "README.md").read_text()))
    assert listed == {path.name for path in ROOT.glob("docs/*.md")}
