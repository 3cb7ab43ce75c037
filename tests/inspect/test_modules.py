"""`passctl diff`, `extract` and `reduce`."""

import os
import random
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import passctl
import peers
from passctl.testing import run_command
from passctl_inspect import diff, extract, reduce

T = "tensor<2xf32>"
LOOP = f"""module @one {{
func.func @main(%x: {T}) -> {T} {{
  %w = stablehlo.constant dense<[2.0, 3.0]> : {T}
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %y = %x) : tensor<i32>, {T} cond {{
    %n = stablehlo.constant dense<3> : tensor<i32>
    %go = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  }} do {{
    %scaled = stablehlo.multiply %y, %w : {T} loc("dir/model.py":7:1)
    %next = func.call @flip_1(%scaled) : ({T}) -> {T}
    %one = stablehlo.constant dense<1> : tensor<i32>
    %j = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %j, %next : tensor<i32>, {T}
  }}
  %t = stablehlo.tanh %r#1 : {T}
  return %t : {T}
}}
func.func private @flip_1(%x: {T}) -> {T} {{
  %0 = stablehlo.negate %x : {T}
  return %0 : {T}
}}
}}"""
X = np.float32([1, 2])


def chain(kinds):
    lines = [f"%v{i + 1} = stablehlo.{kind} %v{i} : {T}\n" for i, kind in enumerate(kinds)]
    body = f"{''.join(lines)}return %v{len(kinds)} : {T}"
    return passctl.parse(f"func.func @main(%v0: {T}) -> {T} {{\n{body}\n}}")


def changes(old, new):
    return [line for line in diff(old, new)[2:] if line[0] in "+-"]


@pytest.mark.parametrize("passes", ["cse", "to-linalg", "to-flow,flow-outline-dispatch-regions"])
def test_names_and_forms_do_not_count(passes):
    module = passctl.parse(LOOP)
    other = passctl.parse(LOOP.replace("flip_1", "turn").replace("@one", "@two"))
    for each in (module, other):
        passctl.Pipeline.parse(passes).run(each)
    assert diff(passctl.parse(str(module)), passctl.parse(other.text(generic=True))) == []


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ("%y, %w", "%w, %y", "+    %scaled = stablehlo.multiply %w, %y"),
        ("negate", "abs", "+  %0 = stablehlo.abs %x"),
        ("3.0]", "3.5]", "1 of 2 elements differ, by at most 0.5"),
        ("@main", "@other", "+func.func @other"),
        ("@one", "attributes {a.b}", "+attributes {a.b}"),
    ],
)
def test_each_kind_of_change_shows(old, new, shown):
    assert shown in "\n".join(changes(passctl.parse(LOOP), passctl.parse(LOOP.replace(old, new))))


def test_the_layout_of_an_opaque_attribute_does_not_count():
    texts = ['#a.b<x = 1,\n  y = "p q">', '#a.b<x=1, y="p q">', '#a.b<x=1, y="pq">']
    a, b, c = [passctl.parse(LOOP.replace("%r#1", f"%r#1 {{a.b = {x}}}")) for x in texts]
    assert (bool(diff(a, b)), bool(diff(b, c))) == (False, True)


@pytest.mark.parametrize("spelling", ['dense<"0x{}">', "dense_resource<w>"])
def test_weights_count_though_they_are_not_shown(spelling):
    def weights(last):
        digits = ("01" * 70_000 + last).upper()
        return passctl.parse(
            f"%0 = arith.constant {spelling.format(digits)} : tensor<70001xi8>\n"
            f'{{-# dialect_resources: {{builtin: {{w: "0x01000000{digits}"}}}} #-}}'
        )

    assert "1 of 70,001 elements differ" in changes(weights("02"), weights("03"))[-1]


@pytest.mark.parametrize("seed", range(6))
def test_a_few_edits_in_a_repetitive_model_are_a_few_lines(seed):
    rng = random.Random(seed)
    kinds = ["tanh", "sine", "abs", "tanh", "negate"] * 200
    edited = list(kinds)
    for _ in range(4):
        at = rng.randrange(len(edited))
        edited[at : at + rng.randrange(2)] = rng.choices(["cosine", "tanh"], k=rng.randrange(3))
    assert 0 < len(changes(chain(kinds), chain(edited))) <= 4 * 6


def test_the_statuses_of_diff(write):
    a, b = write("a.mlir", LOOP), write("b.mlir", LOOP.replace("tanh", "sine"))
    assert [run_command(["passctl", "diff", a, x]).status for x in (a, b, "no.mlir")] == [0, 1, 2]
    assert f"@@ {a}:16, {b}:16 in @main" in run_command(["passctl", "diff", a, b]).stdout


@pytest.mark.parametrize("depth", [0, 1, None])
def test_any_op_is_extracted_with_its_values(depth):
    module = passctl.parse(LOOP)
    for op in [op for op in module.walk() if op.parent is not module]:
        part = extract(module, op, depth=depth, inputs=[X])
        inputs, outputs = [[x for k, x in part.arrays.items() if k[0] == c] for c in "io"]
        np.testing.assert_equal(passctl.evaluate(passctl.parse(str(part.module)), *inputs), outputs)


def test_extract(write):
    passctl.save_arrays("x.npz", {"in0": X})
    command = ["passctl", "extract", write("m.mlir", LOOP), "--input", "x.npz", "--line"]
    assert run_command([*command, "model.py:7", "--run", "2", "-o", "p.mlir"]).status == 0
    assert passctl.load_arrays("p.npz")["out0"].tolist() == [8, 54]
    for words, message in [
        (["10", "--run", "3", "-o", "q.mlir"], "runs 3 times"),
        (["15", "-o", "q.mlir"], "no op starts on line 15"),
        (["el.py:7", "-o", "q.mlir"], "no op has the location"),
        (["2", "-o", "q.mlir"], "only an op in a function"),
        (["10", "-o", "x.mlir"], "x.npz"),
    ]:
        done = run_command([*command, *words])
        assert (done.status, message in done.stderr) == (1, True), done.stderr
    assert not Path("q.mlir").exists()


def holding(*names, log=None):
    def test(module):
        if log is not None:
            log.append(passctl.parse(str(module)))
        return {f"stablehlo.{name}" for name in names} <= {op.name for op in module.walk()}

    return test


def test_bodies_are_hoisted_and_every_candidate_is_valid_and_ends():
    tried = []
    small = reduce(passctl.parse(LOOP), holding("negate", "multiply", log=tried))
    assert len(small.walk()) == 4
    small = reduce(passctl.parse(LOOP), holding("while", log=tried))
    assert "multiply" not in str(small)
    for module in [each for each in tried if "main" in passctl.symbols(each)]:
        passctl.Invocation(module).results  # noqa: B018


def test_a_test_with_fixed_inputs_keeps_the_arguments():
    def test(module):
        try:
            return passctl.evaluate(module, X)[0][0] < 0
        except (passctl.Error, IndexError):
            return False

    small = reduce(passctl.parse(LOOP), test)
    assert "while" not in str(small)
    assert test(small)


def test_constants_shrink():
    small = reduce(passctl.parse(LOOP), lambda module: "2.000000e+00" in str(module))
    assert "dense<2.000000e+00>" in str(small)


def test_trials_grow_with_the_logarithm_of_the_size():
    kinds = ["abs"] * 2000
    kinds[123], kinds[1500] = "sine", "tanh"
    trials, test = [], holding("sine", "tanh")
    small = reduce(chain(kinds), lambda module: trials.append(0) or test(module))
    assert len(small.walk()) == 4
    assert len(trials) < 80


def test_no_name_is_read_as_shell_syntax(write, monkeypatch):
    hostile = "a b;$(touch mark)'\""
    Path(hostile).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", os.path.abspath(hostile))
    test = "grep -q tanh {} && grep -q tanh '{}' && grep -q tanh \"{}\""
    file, output = write(f"{hostile}.mlir", LOOP), f"{hostile}/out.mlir"
    assert run_command(["passctl", "reduce", file, "--test", test, "-o", output]).status == 0
    assert len(passctl.load(output).walk()) == 3
    assert not Path("mark").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--test", "true", "-o", "o.mlir"], "needs {}"),
        (["--test", "echo why; false {}", "-o", "o.mlir"], "exits with 1\nwhy"),
        (["--test", "sleep 60 # {}", "--timeout", "0.05", "-o", "o.mlir"], "takes too long"),
        (["--test", "true {}", "-o", "m.mlir"], "m.mlir"),
    ],
)
def test_reduce_refuses(write, words, message):
    done = run_command(["passctl", "reduce", write("m.mlir", LOOP), *words])
    assert (done.status, message in done.stderr) == (1, True), done.stderr
    assert (Path("m.mlir").read_text(), Path("o.mlir").exists()) == (LOOP, False)


def test_an_interrupt_keeps_the_best_so_far(write):
    test = "grep -q tanh {} && { ! test -e o.mlir || grep -q while o.mlir || sleep 60; }"
    # A shell's background job ignores the signal, and would hand that on.
    start = "import runpy, signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
    start += "runpy.run_module('passctl', run_name='__main__')"
    words = ["reduce", write("m.mlir", LOOP), "--test", test, "-o", "o.mlir"]
    command = [sys.executable, "-c", start, *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "dropped ops" in line)
        process.send_signal(signal.SIGINT)
        assert "the best so far is in o.mlir" in process.stderr.read()
    assert process.returncode == 130
    assert 3 <= len(passctl.load("o.mlir").walk()) < len(passctl.parse(LOOP).walk())


RESOURCE = '\n{-# external_resources: {tool: {a: "x"}} #-}'


def test_resources_are_compared_and_reduced():
    old, new = [passctl.parse(LOOP + RESOURCE.replace('"x"', x)) for x in ('"x"', '"y"')]
    assert changes(old, new) == ['-external_resources.tool.a: "x"', '+external_resources.tool.a: "y"']  # fmt: skip
    assert not reduce(old, lambda candidate: "tanh" in str(candidate)).resources


@pytest.mark.parametrize("around", ["{}", "module {{ module @inner {{ {} }} }}"])
def test_a_recursive_function_is_reduced(around):
    module = passctl.parse(
        around.format(f"""func.func @main(%x: {T}) -> {T} {{
          %0 = stablehlo.tanh %x : {T}
          %1 = stablehlo.negate %0 : {T}
          %2 = func.call @main(%1) : ({T}) -> {T}
          return %2 : {T}
        }}""")
    )
    small = str(reduce(module, lambda candidate: "tanh" in str(candidate)))
    assert "negate" not in small and "call" not in small


def test_standard_input_is_read_as_a_file_is(write):
    assert "<stdin> is empty" in run_command(["passctl", "stats", "-"]).stderr
    peers.jax()
    passctl.save(passctl.parse(LOOP), path := Path("m.mlirbc"))
    command = [sys.executable, "-m", "passctl", "stats", "-"]
    assert b"FLOPs" in subprocess.check_output(command, input=path.read_bytes())


def test_text_that_the_terminal_cannot_show_is_no_failure(write):
    file = write("模型.mlir", LOOP.replace("dir/model", "模型"))

    def output(*words):
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        return subprocess.check_output([sys.executable, "-m", "passctl", *words], env=environment)

    assert rb"\u6a21\u578b.py:7" in output("stats", file, "--by", "line")
    assert "模型.py".encode() in output("extract", file, "--line", "10", "-o", "-")


@pytest.mark.parametrize("output", [".", "-"])
def test_extracted_values_need_a_file_to_lie_beside(write, output):
    np.save("x.npy", X)
    words = ["extract", write("m.mlir", LOOP), "--line", "10", "--input", "x.npy", "-o", output]
    assert "--input needs -o with a file" in run_command(["passctl", *words]).stderr
