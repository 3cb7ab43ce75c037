import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from passctl.testing import run_command

MODEL = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.add %x, %x : tensor<2xf32> loc("model.py":7:1)
  %1 = stablehlo.add %x, %x : tensor<2xf32>
  %2 = stablehlo.multiply %0, %1 : tensor<2xf32>
  return %2 : tensor<2xf32>
}
"""
BROKEN = MODEL.replace("%0, %1", "%0, %9")
PIPELINE = 'input = "m.mlir"\noutput = "out/m.mlir"\npasses = ["cse"]'


def passctl(*arguments, stdin=""):
    return run_command(["passctl", *arguments], stdin)


def process(*arguments, first="", **options):
    """The command in a process of its own, which runs the statements `first` before it."""
    script = f"{first}\nfrom passctl.cli.main import console\nconsole()"
    command = [sys.executable, "-B", "-c", script, *arguments]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def test_run_writes_the_output_with_its_locations_and_a_summary(write):
    write("job/m.mlir", MODEL)
    done = passctl("run", write("job/p.toml", PIPELINE))
    output = Path("job/out/m.mlir").read_text()
    assert (done.status, done.stdout, output.count("stablehlo.add")) == (0, "", 1)
    assert '"model.py":7:1' in output
    assert ["cse", "5", "4"] in [line.split()[:3] for line in done.stderr.splitlines()]


def test_an_error_shows_the_line_and_leaves_the_old_output(write):
    write("m.mlir", BROKEN)
    old = write("out/m.mlir", "old")
    done = passctl("run", write("p.toml", PIPELINE).name)
    assert (done.status, old.read_text(), os.listdir("out")) == (1, "old", ["m.mlir"])
    assert done.stderr.splitlines() == [
        "m.mlir:4:31: error: %9 is not defined here",
        "    %2 = stablehlo.multiply %0, %9 : tensor<2xf32>",
        "                                ^",
    ]


def test_a_long_line_is_clipped():
    done = passctl("opt", stdin=f"module attributes {{a.b = [{'1, ' * 5000}?]}} {{}}")
    _, line, caret = done.stderr.splitlines()
    assert len(line) < 140
    assert line[caret.index("^")] == "?"


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_one_bad_input_does_not_stop_the_others(write, jobs):
    for name, text in (("a", MODEL), ("b", BROKEN), ("ç [1]", MODEL)):
        write(f"in/{name}.mlir", text)
    done = passctl(
        "run",
        write("p.toml", 'input = "in/*.mlir"\noutput = "out"\npasses = ["cse"]'),
        "--jobs",
        jobs,
    )
    assert (done.status, sorted(os.listdir("out"))) == (1, ["a.mlir", "ç [1].mlir"])
    assert "b.mlir:4:31: error" in done.stderr
    assert done.stderr.endswith("1 of 3 inputs failed\n")
    assert (
        Path("out/a.mlir").read_text()
        == passctl("opt", "--cse", "--mlir-print-debuginfo", "in/a.mlir").stdout
    )


def test_two_inputs_never_share_an_output(write):
    done = passctl(
        "run",
        write("p.toml", PIPELINE),
        write("a/m.mlir", MODEL),
        write("b/m.mlir", MODEL),
        "-o",
        "out",
    )
    assert "would both be written" in done.stderr
    assert not Path("out").exists()


@pytest.mark.parametrize("option", [("--report", "m.mlir"), ("-o", "p.toml")])
def test_other_inputs_are_not_overwritten(write, option):
    write("m.mlir", MODEL)
    assert "would overwrite" in passctl("run", write("p.toml", PIPELINE), *option).stderr


def test_the_output_may_be_the_input(write):
    path = write("m.mlir", MODEL)
    path.chmod(0o600)
    assert passctl("opt", path, "--cse", "-o", path).status == 0
    assert (path.read_text().count("stablehlo.add"), path.stat().st_mode & 0o777) == (1, 0o600)


def test_a_full_disk_leaves_the_old_file(write):
    pytest.importorskip("resource")
    path = write("m.mlir", MODEL)
    running = process(
        "opt",
        path,
        "-o",
        path,
        first="import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))",
    )
    assert "cannot write" in running.communicate()[1]
    assert (running.returncode, path.read_text(), os.listdir()) == (1, MODEL, ["m.mlir"])


def test_ctrl_c_leaves_the_old_file(write):
    write(
        "wait.py",
        "import passctl, sys, time\nclass Wait(passctl.Pass, name='wait'):\n def run(self, module): print('waiting', file=sys.stderr); time.sleep(60)",
    )
    path = write("m.mlir", MODEL)
    running = process(
        "opt",
        path,
        "--load-plugin",
        "wait.py",
        "--cse",
        "--wait",
        "-o",
        path,
        first="import signal; signal.signal(signal.SIGINT, signal.default_int_handler)",
    )
    assert running.stderr.readline() == "waiting\n"
    running.send_signal(signal.SIGINT)
    assert "Traceback" not in running.communicate()[1]
    assert (running.returncode, path.read_text()) == (130, MODEL)


@pytest.mark.parametrize("command", ["opt", "stats", "opt -o /dev/stdout"])
def test_a_closed_pipe_ends_quietly_as_for_any_unix_tool(write, command):
    running = process(*command.split(), write("m.mlir", MODEL), stdout=subprocess.PIPE)
    running.stdout.close()
    assert running.stderr.read() == ""
    assert running.wait() == 141


@pytest.mark.parametrize(
    "passes",
    [["--cse"], ["-cse"], ["--pass-pipeline=builtin.module(func.func(cse))"], ["--optimize"]],
)
def test_opt_takes_passes_as_mlir_opt_does(passes):
    assert passctl("opt", *passes, stdin=MODEL).stdout.count("stablehlo.add") == 1


@pytest.mark.parametrize("flag", ["--to-linalg{fuse=false}", "--to-linalg=fuse=false"])
def test_a_flag_takes_options_in_either_form(flag):
    done = passctl("opt", flag, "--mlir-timing", stdin=MODEL)
    assert "linalg.generic" in done.stdout and "linalg-fuse-elementwise-ops" not in done.stderr


def test_opt_reports_what_it_is_asked_to():
    done = passctl(
        "opt",
        "--cse",
        "--mlir-print-op-generic",
        "--mlir-timing",
        "--mlir-print-ir-after-all",
        "--mlir-pass-statistics",
        stdin=MODEL,
    )
    assert '"stablehlo.add"(%arg0, %arg0)' in done.stdout
    assert all(word in done.stderr for word in ("after cse", "total", "merged"))


def test_split_parts_fail_alone_and_keep_their_line_numbers():
    done = passctl("opt", "--split-input-file", stdin=f"{MODEL}// -----\n{BROKEN}// -----\n{MODEL}")
    assert (done.status, done.stdout.count("func.func")) == (1, 2)
    assert done.stderr.startswith("<stdin>:11:31: error")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("// expected-error @+4 {{is not defined}}\n" + BROKEN, ""),
        (BROKEN.replace("  %2 =", "// expected-error-re @below {{%{{[0-9]}} is not}}\n  %2 ="), ""),
        ("// expected-error @+3 {{is not defined}}\n" + BROKEN, "unexpected error"),
        ("// expected-error {{anything}}\n" + MODEL, "did not come"),
        ("// expected-note {{anything}}\n" + MODEL, "the note announced here did not come"),
        (
            "// expected-note @below {{first defined here}}\nmodule @a {}\n"
            "// expected-error @below {{defined twice}}\nmodule @a {}",
            "",
        ),
        (
            "// expected-error @below {{has type i32}}\n// expected-note @below {{%x is defined}}\n"
            "func.func @f(%x: i32) { return %x : f32 }",
            "",
        ),
    ],
)
def test_verify_diagnostics(text, complaint):
    done = passctl("opt", "--verify-diagnostics", stdin=text)
    assert done.status == bool(complaint)
    assert complaint in done.stderr


def test_eval_reads_and_writes_arrays(write):
    write("m.mlir", MODEL)
    np.save("x.npy", np.float32([1, 2]))
    assert (
        passctl("eval", "m.mlir", "--input", "x.npy").stdout == "result 0: float32[2]\n[ 4. 16.]\n"
    )
    passctl("eval", "m.mlir", "--input", "x.npy", "-o", "y.npz")
    assert np.load("y.npz")["out0"].tolist() == [4, 16]


def test_eval_generates_inputs_from_a_seed(write):
    outputs = [passctl("eval", write("m.mlir", MODEL), "--seed", seed).stdout for seed in "112"]
    assert outputs[0] == outputs[1] != outputs[2]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ([np.float64([1, 2])], "argument 0 of @main is float64[2]"),
        ([np.float32([1])], "float32[1]"),
        ([1, 2], "takes 1 argument, not 2"),
    ],
)
def test_eval_names_a_wrong_argument(write, arrays, message):
    write("m.mlir", MODEL)
    np.savez("x.npz", *arrays)
    assert message in passctl("eval", "m.mlir", "--input", "x.npz").stderr


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("--version", "passctl 0."),
        ("list plugins", "passctl_mhlo.plugin"),
        ("list dialects", "stablehlo"),
        ("list ops", "mhlo.transpose"),
        ("list passes", "symbol-dce"),
        ("list pipelines", "to-flow"),
        ("show stablehlo.transpose", "Permutes the axes"),
        ("show inline", "max-growth"),
        ("show convert-to-linalg", "default false"),
        ("show canonicalize", "default []"),
        ("show optimize", "canonicalize"),
    ],
)
def test_the_reference(command, text):
    done = passctl(*command.split())
    assert text in done.stdout
    assert (done.status, done.stderr) == (0, "")


def test_running_out_of_memory_is_a_short_error(write):
    write(
        "greedy.py",
        "import passctl\nclass Greedy(passctl.Pass, name='greedy'):\n def run(self, module): bytes(1 << 60)",
    )
    done = passctl("opt", "--load-plugin", "greedy.py", "--greedy", stdin=MODEL)
    assert (done.status, done.stderr) == (1, "error: there is not enough memory\n")


def test_output_is_the_same_under_any_hash_seed():
    model = Path(__file__).parents[2] / "examples/mlp.mlir"
    runs = [
        process(
            "opt",
            model,
            "--to-flow",
            "--to-linalg",
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        for seed in "12"
    ]
    first, second = [running.communicate()[0] for running in runs]
    assert first == second != ""


def test_a_plain_command_imports_little(tmp_path):
    (tmp_path / "m.mlir").write_text("func.func @main(%x: f32) -> f32 { return %x : f32 }")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "passctl",
        "opt",
        "m.mlir",
        "--optimize",
        "-o",
        "n.mlir",
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("| ")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and not imported & {
        "numpy",
        "pydantic",
        "importlib.metadata",
        "rich",
    }
