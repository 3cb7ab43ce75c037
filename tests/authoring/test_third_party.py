"""An installed plugin that knows only the manual can do all that a bundled one does."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pages import ROOT, page, python_of

HOOKS = """
import passctl

@passctl.hookimpl
def passctl_dialects():
    return {"loom": "loom_ops:dialect"}

@passctl.hookimpl
def passctl_ops():
    return {"linalg.negate": "loom_more:Negate"}

@passctl.hookimpl
def passctl_passes():
    return {"loom-find-clocks": "loom_ops:FindClocks"}

@passctl.hookimpl
def passctl_rules():
    return {
        "reference": {"loom": "loom_ops", "linalg": "loom_more", "stablehlo": "loom_more"},
        "to-linalg": {"linalg": "loom_more", "stablehlo": "loom_more"},
        "fusion": {"stablehlo": "loom_more"},
    }

@passctl.hookimpl
def passctl_commands():
    return {"loops": "loom_more:loops"}

@passctl.hookimpl
def passctl_tools():
    return {"tally": "loom_more:Tally"}
"""

MORE = '''
from pathlib import Path

import passctl as pc
from passctl_flow import Role, fusion
from passctl_linalg import to_linalg
from passctl_mhlo.ops import elementwise

CustomCall = pc.op_class("stablehlo.custom_call")
TWICE = {"target": "loom.twice"}


class Negate(
    pc.Op,
    dialect=pc.registry().dialect("linalg"),
    name="negate",
    traits=[pc.PURE, pc.ELEMENTWISE],
):
    x: pc.Value = pc.operand(pc.TENSOR)
    syntax = "$x attr-dict `:` same-type"

    def shape(self, s):
        return s.of(self.x)


pc.reference.on(Negate)(lambda op, x: -x)
to_linalg.on(Negate)(lambda op, b: elementwise.Negate(op.x))
pc.reference.on(CustomCall, where=TWICE)(lambda op, x: [x + x])
to_linalg.on(CustomCall, where=TWICE)(lambda op, b: elementwise.Add(*op.inputs, *op.inputs))
fusion.on(CustomCall, where=TWICE)(lambda op: Role.ELEMENTWISE)


def loops(file: Path):
    """Count the loops."""
    print(len(pc.load(file).walk(pc.ControlFlowInterface)), "loops")


class Tally(pc.Tool, name="tally"):
    """Count the passes."""

    def observer(self):
        return Counter()


class Counter(pc.Observer):
    passes = 0

    def after(self, run, module):
        self.passes += 1
        self.summary = f"tallied {self.passes} passes"
'''

MODULE = """
!open = tensor<?xf32>
loom.func private @step(%x: !open) -> !open {
  %0 = linalg.negate %x : !open
  %1 = stablehlo.tanh %0 : !open
  loom.yield %1 : !open
}
loom.func @main(%x: !open, %w: tensor<3xf32>) -> (!open, tensor<3xf32>) {
  %r:3 = loom.repeat 3 (%x, %x, %x) {
  ^round(%a: !open, %same: !open, %idle: !open):
    %0 = loom.call @step(%a) : (!open) -> !open
    %1 = stablehlo.add %0, %same : !open
    %2 = stablehlo.cosine %idle : !open
    loom.yield %1, %same, %2 : !open, !open, !open
  } : (!open, !open, !open) -> (!open, !open, !open)
  %t = stablehlo.custom_call @loom.twice(%w) : (tensor<3xf32>) -> tensor<3xf32>
  loom.yield %r#0, %t : !open, tensor<3xf32>
}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    home = tmp_path_factory.mktemp("loom")
    interfaces = page("defining-a-dialect.md", "Interfaces")
    files = {
        "loom-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: loom\nVersion: 1.0\n",
        "loom-1.0.dist-info/entry_points.txt": "[passctl]\nloom = loom_hooks\n",
        "loom_hooks.py": HOOKS,
        "loom_ops.py": python_of(interfaces + page("rules.md", "Dataflow analyses")),
        "loom_more.py": MORE,
        "model.mlir": MODULE,
    }
    for name, text in files.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)

    def run(*words, program="passctl"):
        command = [Path(sys.executable).with_name(program), *words]
        variables = os.environ | {"PYTHONPATH": str(home)}
        done = subprocess.run(command, cwd=home, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    return run


def test_it_uses_documented_names_alone():
    manual = " ".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    used = set(re.findall(r"\b(?:pc|passctl)\.(\w+)", HOOKS + MORE))
    assert {name for name in used if not re.search(rf"[`.]{name}\b", manual)} == set()


def test_it_is_inlined_simplified_refined_fused_and_checked(run):
    refine = "--refine-arguments=types=tensor<5xf32>,tensor<3xf32>", "--refine-shapes"
    text = run("opt", "model.mlir", "--optimize", *refine, "--to-flow", "--check", "--tally")
    assert not re.search(r"loom\.call|@step|cosine|\?", text)
    assert "loom.repeat 3(%arg0)" in text.replace("3 (", "3(")
    assert text.count("flow.dispatch.region") == 2
    assert "tallied" in text and "could not" not in text


def test_it_is_compiled_with_open_extents(run):
    script = """if True:
        import numpy as np, passctl, passctl_cpu
        function = passctl_cpu.compile(passctl.load("model.mlir"))
        print(*np.concatenate(function(np.linspace(0, 1, 5, dtype="f4"), np.ones(3, "f4"))))
        print(function.statistics.kernels, function.statistics.reasons)"""
    numbers, statistics = run("-c", script, program="python").splitlines()
    a = x = np.linspace(0, 1, 5)
    for _ in range(3):
        a = np.tanh(-a) + x
    np.testing.assert_allclose(np.array(numbers.split(), float), [*a, 2, 2, 2], atol=1e-6)
    assert int(statistics.split()[0]) == 2 and not re.search("negate|tanh|twice", statistics)


def test_its_command_and_its_analysis_run(run):
    assert run("loops", "model.mlir") == "1 loops\n"
    clocked = """func.func @main(%x: i32) -> (i32, i32) {
      %now = loom.clock : i32
      %later:2 = loom.repeat 2 (%x, %x) {
      ^round(%a: i32, %b: i32):
        %sum = arith.addi %a, %now : i32
        loom.yield %sum, %b : i32, i32
      } : (i32, i32) -> (i32, i32)
      return %later#0, %later#1 : i32, i32 }"""
    script = f"""import passctl
(done,) = passctl.Pipeline.parse("loom-find-clocks").run(passctl.parse({clocked!r}))
print(done.trace.statistics["clocked"])"""
    assert run("-c", script, program="python") == "3\n"
