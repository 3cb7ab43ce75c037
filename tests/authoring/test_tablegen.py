"""`plugin new --tablegen`, on MLIR's own dialects and on one of ours."""

import ast
import contextlib
import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import passctl
import peers
import sample_ops
from pages import page
from passctl.testing import run_command
from passctl_kit.tablegen.code import string

_PDL_TYPES = ["!pdl.value", "!pdl.type", "!pdl.operation", "!pdl.attribute", "!pdl.range<value>", "!pdl.range<type>"]  # fmt: skip
UPSTREAM = {
    "amx": ("AMX/AMX", ["!amx.tile<16x16xf32>", "!amx.tile<16x32xbf16>"]),
    "async": ("Async/IR/AsyncOps", ["!async.token", "!async.value<f32>", "!async.group", "!async.coro.id", "!async.coro.handle", "!async.coro.state"]),
    "bufferization": ("Bufferization/IR/BufferizationOps", []),
    "emitc": ("EmitC/IR/EmitC", ["!emitc.ptr<i32>", "!emitc.lvalue<i32>", "!emitc.array<2xi32>"]),
    "gpu": ("GPU/IR/GPUOps", ["!gpu.async.token", '!gpu.mma_matrix<16x16xf16, "AOp">']),
    "index": ("Index/IR/IndexOps", []),
    "memref": ("MemRef/IR/MemRefOps", []),
    "ml_program": ("MLProgram/IR/MLProgramOps", []),
    "mpi": ("MPI/IR/MPIOps", ["!mpi.comm", "!mpi.retval", "!mpi.request"]),
    "pdl": ("PDL/IR/PDLOps", _PDL_TYPES),
    "pdl_interp": ("PDLInterp/IR/PDLInterpOps", _PDL_TYPES),
    "tosa": ("Tosa/IR/TosaOps", ["!tosa.shape<2>"]),
    "vector": ("Vector/IR/VectorOps", []),
}  # fmt: skip
GADGET = Path(__file__).parent / "gadget.td"


def new(name, file, *flags):
    return run_command(["passctl", "plugin", "new", name, "--tablegen", file, *flags])


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """The folder with all the plugins, and what the command said of each."""
    includes, home, said = peers.mlir_includes(), tmp_path_factory.mktemp("tablegen"), {}
    files = {name: includes / f"mlir/Dialect/{file}.td" for name, (file, _) in UPSTREAM.items()}
    with pytest.MonkeyPatch.context() as patch:
        for name, file in {**files, "gadget": GADGET}.items():
            outcome = new(name, file, "-I", includes, "-o", home / name)
            assert outcome.status == 0, outcome.stderr
            said[name] = " ".join(outcome.stdout.split())
            patch.syspath_prepend(home / name / "src")
        yield home, said


@contextlib.contextmanager
def using(*names):
    hooks = {name: importlib.import_module(f"passctl_{name}.plugin") for name in names}
    with passctl.using_plugins(**hooks):
        yield


def figures(said):
    """The ops with a custom syntax, and those that got it."""
    return [int(n) for n in re.search(r"the (\d+) with a custom syntax, (\d+)", said).groups()]


@pytest.mark.parametrize("name", UPSTREAM)
def test_ops_are_printed_and_read_as_mlir_does(written, name):
    with using(name):
        cases = sample_ops.samples(passctl.registry().dialect(name), UPSTREAM[name][1])
        compared, faults = sample_ops.differences("mlir-opt-22", cases)
        assert not faults, faults[0]
        assert len(compared) >= 0.8 * figures(written[1][name])[1]
        assert run_command(["passctl", "plugin", "check", name]).status == 0


def test_the_page_gives_the_share_with_a_custom_syntax(written):
    total, found = map(sum, zip(*[figures(written[1][name]) for name in UPSTREAM], strict=True))
    assert re.search(rf"Of the {total} ops[^.]+, {found} get all", page("defining-a-dialect.md"))


def test_the_code_is_tidy_and_typed(written):
    home, _ = written
    roots = [
        Path(importlib.import_module(n).__file__).parents[1] for n in ("passctl", "passctl_kit")
    ]
    roots = [root for root in roots if root.name != "site-packages"]
    for command in (
        ["ruff", "check", "--no-cache", "--select", "E,W,F,I,B,UP,C4,SIM", "."],
        ["ruff", "format", "--no-cache", "--diff", "."],
        ["mypy", "--strict", "gadget/src", "memref/src", "async/src"],
    ):
        variables = {**os.environ, "MYPYPATH": os.pathsep.join(map(str, roots))}
        done = subprocess.run(
            [sys.executable, "-m", *command],
            cwd=home,
            env=variables,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr


def test_what_mlir_lowers_a_program_to_passes_through(written):
    program = """
    func.func @f(%a: tensor<4x8xf32>, %i: index) -> (tensor<2x8xf32>, vector<8xf32>) {
      %zero = arith.constant 0.0 : f32
      %j = index.add %i, %i
      %0 = tensor.insert %zero into %a[%i, %j] : tensor<4x8xf32>
      %1 = tensor.extract_slice %0[%i, 0] [2, 8] [1, 1] : tensor<4x8xf32> to tensor<2x8xf32>
      %2 = vector.transfer_read %1[%i, %j], %zero : tensor<2x8xf32>, vector<8xf32>
      %3 = vector.reduction <add>, %2 : vector<8xf32> into f32
      %4 = vector.broadcast %3 : f32 to vector<8xf32>
      return %1, %4 : tensor<2x8xf32>, vector<8xf32>
    }"""
    generic = "--mlir-print-op-generic"
    lowered = peers.mlir_opt(program, "--one-shot-bufferize", generic)
    with using("memref", "vector", "bufferization", "index"):
        ours = str(passctl.parse(lowered))
        assert "memref.subview %" in ours and "vector.reduction <add>" in ours
        assert str(passctl.parse(ours)) == ours
    assert peers.mlir_opt(ours, generic) == lowered


GADGETS = """\
module {
  func.func @f() -> index {
    %0 = gadget.new <level = 2, eager = true> of <i32, [2, 3]> <{copies = 2 : i64}>
    %1 = gadget.peek %0 from right : !gadget.box<i32, [2, 3]>
    %2 = gadget.new <level = 0> of <f32>
    %3 = gadget.peek %2 : !gadget.box<f32>
    gadget.put %0 : <i32, [2, 3]>
    "gadget.put"(%0) <{delay = 5 : i64}> : (!gadget.box<i32, [2, 3]>) -> ()
    %4 = "gadget.count"(%1) : (i32) -> index
    return %4 : index
  }
}
"""


def test_a_dialect_of_ones_own(written):
    assert (
        "custom<Time>: gadget.put - syntax: gadget.count - verifier: gadget.put"
        in written[1]["gadget"]
    )
    with using("gadget"):
        module = passctl.parse(GADGETS)
        assert str(module) == str(passctl.parse(module.text(generic=True))) == GADGETS
        first, peek = module.walk()[:2]
        assert (first.tuning.level, first.copies, first.box.type.sizes) == (2, 2, (2, 3))
        assert (peek.from_, peek.type_.type) == ("right", passctl.i32)
        passctl.Pipeline.parse("canonicalize").run(module)
        assert "<f32>" not in str(module) and str(module).count("gadget.put") == 2
        for old, wrong, message in [
            ("put %0 :", "put %0 after 5s :", "cannot read custom<Time> yet"),
            ('count"(%1) : (i32)', 'count"(%3) : (f32)', "'items' must be integer"),
            ("<level = 0>", "<eager = true>", "needs 'level'"),
        ]:
            with pytest.raises(passctl.Error, match=message):
                passctl.parse(GADGETS.replace(old, wrong))


def test_any_character_survives_in_a_string():
    assert ast.literal_eval(string("größe \U0001d465")) == "größe \U0001d465"


def test_what_is_missing_is_named(write, monkeypatch):
    includes = peers.mlir_includes()

    def fails(message, *arguments):
        outcome = new(*arguments)
        assert outcome.status == 1 and outcome.stderr.count("\n") == 1
        assert re.search(message, outcome.stderr), outcome.stderr
        assert not list(Path().glob("passctl-*"))

    fails("no TableGen file absent.td", "x", "absent.td")
    fails(r"gadget\.td:2:.*EnumAttr\.td.*give its folder with -I", "x", GADGET)
    fails(r"bad\.td:1:", "x", write("bad.td", "def {"))
    fails("define no ops", "x", write("empty.td", ""))
    fails("define no ops", "x", write("other.td", "class Op; def x : Op;"))
    fails("without a byte-order mark", "x", write("marked.td", "\ufeff"))
    fails(
        "has a dialect 'arith'", "x", includes / "mlir/Dialect/Arith/IR/ArithOps.td", "-I", includes
    )
    fails("no program absent", "x", GADGET, "--tblgen", "absent")
    monkeypatch.setenv("PATH", ".")
    fails("llvm-tblgen is not on the PATH", "x", GADGET)
