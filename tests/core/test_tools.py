"""What a third party can add through hooks: commands, tools, back ends and ops."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import passctl
from pages import page, python_of
from passctl.testing import run_command

MODEL = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.constant dense<3.0> : tensor<2xf32>
  %1 = stablehlo.maximum %x, %0 : tensor<2xf32>
  return %1 : tensor<2xf32>
}
"""
NUDGE = """import passctl
class Nudge(passctl.Pass, name="nudge"):
    def run(self, module):
        op = module.walk()[0]
        op.value = passctl.dense(op.value.splat * 1.001, op.type)
"""
ADDED_OP = """import passctl
from passctl_std.ops.func import dialect
class Mark(passctl.Op, dialect=dialect, name="mark", results=0):
    syntax = "attr-dict"
"""
MARKED = "func.func @f() {\n func.mark\n return }"


def cli(*words, stdin=""):
    return run_command(["passctl", *words], stdin)


@pytest.fixture
def install(write, tmp_path, monkeypatch, request):
    """Installs a one-file plugin. The installed plugins are found anew for each PASSCTL_DISABLE."""

    def install(name, source):
        write(f"{name}.py", source)
        write(f"{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1")
        write(f"{name}-1.dist-info/entry_points.txt", f"[passctl]\n{name} = {name}")
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setenv("PASSCTL_DISABLE", f"{tmp_path.name}-{name}")
        request.addfinalizer(lambda: sys.modules.pop(name, None))

    write("m.mlir", MODEL)
    return install


@pytest.fixture
def acme(install):
    tools = page("plugin-reference.md", "Commands and tools")
    install("acme", python_of(tools + page("rules.md", "What an op costs")))


def test_a_command(acme):
    assert cli("count", "m.mlir").stdout == "4\n"
    assert "Print the number of ops" in cli("--help").stdout
    assert "did you mean 'count'" in cli("cuont").stderr
    assert cli("plugin", "check", "acme").status == 0


def test_a_tools_flags(acme):
    assert cli("opt", "m.mlir", "--cse", "--budget").stderr == "within budget, at 4 ops\n"
    failed = cli("opt", "m.mlir", "--to-linalg", "--budget", "-o", "out.mlir")
    assert (failed.status, "added" in failed.stderr, Path("out.mlir").exists()) == (1, True, False)
    assert cli("opt", "m.mlir", "--to-linalg", "--budget", "--growth=99").status == 0
    assert "--growth goes with --budget" in cli("opt", "m.mlir", "--growth=1").stderr
    assert "at least 0" in cli("opt", "m.mlir", "--budget", "--growth=-1").stderr
    assert "would overwrite" in cli("opt", "m.mlir", "--budget", "--log", "m.mlir").stderr
    assert "The ops that a pass may add" in cli("run", "--help").stdout
    assert "budget" in json.loads(cli("schema").stdout)["properties"]
    assert "growth" in cli("show", "budget").stdout


def test_a_tools_keys_and_records_across_workers(acme, write):
    text = 'budget.log = "sizes.txt"\npasses = [{ name = "to-linalg", growth = 99 }]'
    inputs = ["m.mlir", write("bad.mlir", "?").name]
    done = cli("run", write("job/p.toml", text), *inputs, "-o", "out", "-j", "2")
    assert (done.status, done.stderr.count("within budget")) == (1, 1)
    size = len(passctl.load("out/m.mlir").walk())
    assert Path("job/sizes.txt").read_text() == f"m.mlir {size}\nbad.mlir None\n"


def test_a_tool_of_eval(acme):
    assert cli("eval", "m.mlir", "--peak").stdout == "3.0\n"
    assert cli("opt", "m.mlir", "--peak").status == 1


def test_tools_load_only_for_their_flags(write):
    script = "import sys, atexit\natexit.register(lambda: print(*sys.modules))\nimport passctl.cli.main as m\nm.main()"
    command = [
        sys.executable,
        "-c",
        script,
        "opt",
        write("m.mlir", MODEL),
        "--cse",
        "--mlir-timing",
    ]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "passctl_check.plugin" in loaded
    assert not {"passctl_check.tool", "passctl_inspect.report", "passctl_kit.commands"} & {*loaded}


def test_a_flag_of_two_tools_is_an_error_only_if_used(write):
    write("t.py", "import passctl\nclass Dice(passctl.Tool, name='dice'):\n seed: int = 0")
    assert cli("opt", "--load-plugin=t.py", "--dice", stdin=MODEL).status == 0
    clash = cli("opt", "--load-plugin", "t.py", "--dice", "--seed=1", stdin=MODEL).stderr
    assert "plugin 'check' and the tool 'dice' of the plugin 't.py' both" in clash


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ('"nudge"', 1),
        ('{ name = "nudge", tolerance = 0.01 }, "canonicalize"', 0),
        ('{ name = "nudge", tolerance = 0.01 }, "nudge"', 1),
        ('{ name = "inner.toml", tolerance = 0.01 }', 0),
        ('{ repeat = ["nudge"], max = 2, tolerance = 0.01 }', 0),
        ('{ repeat = [{ name = "nudge", tolerance = 1e-6 }], tolerance = 0.01 }', 1),
    ],
)
def test_a_steps_own_tolerance(write, steps, status):
    write("nudge.py", NUDGE)
    write("inner.toml", 'passes = ["nudge", "nudge"]')
    text = f'plugins = ["nudge.py"]\ncheck.reproducer = "a b"\npasses = [{steps}]'
    done = cli("run", write("p.toml", text), write("m.mlir", MODEL))
    assert (done.status, "changed the results" in done.stderr) == (status, bool(status))
    if status:
        assert (
            cli(*shlex.split(done.stderr.rpartition(": passctl ")[2])).stderr.count("changed") == 1
        )


def test_check_runs_on_any_back_end(install):
    hook = "@passctl.hookimpl\ndef passctl_backends(): return {'size': 'sized:size'}"
    install(
        "sized",
        f"import passctl\n{hook}\ndef size(module, entry): return lambda *x: [x[0] * 0 + len(module.walk())]",
    )
    flags = ["--to-linalg", "--check", "--reproducer=."]
    assert "changed the results" in cli("opt", "m.mlir", *flags, "--backend", "size").stderr
    assert "[4. 4.]" in cli("eval", "m.mlir", "--backend", "size").stdout
    assert "did you mean 'size'" in cli("eval", "m.mlir", "--backend", "sise").stderr


def test_the_report_shows_what_check_found(write):
    assert cli("opt", "--cse", "--check", "--report", "r.html", stdin=MODEL).status == 0
    assert "checked" in Path("r.html").read_text()


def test_disabling_settles_a_clash(install, write, monkeypatch):
    install(
        "rival", "import passctl\n@passctl.hookimpl\ndef passctl_passes(): return {'cse': 'x:Y'}"
    )
    assert "both define" in cli("opt", "m.mlir", "--cse").stderr
    pipeline = write("p.toml", 'disable = ["rival", "check"]\npasses = ["cse"]')
    assert cli("run", pipeline, "m.mlir").status == 0
    assert "disabled: check, rival" in cli("run", pipeline, "m.mlir", "--check").stderr
    monkeypatch.setenv("PASSCTL_DISABLE", f"{pipeline},rival, check")
    assert cli("opt", "m.mlir", "--cse").status == 0
    with pytest.raises(passctl.Error, match="disabled: check, rival"):
        passctl.Pipeline([]).run(passctl.parse(MODEL), check=True)


def test_an_installed_plugin_adds_an_op(install):
    hook = "import passctl\n@passctl.hookimpl\ndef passctl_ops(): return {{{!r}: 'marks:Mark'}}"
    Path("marks.py").write_text(ADDED_OP)
    install("adder", hook.format("func.mark"))
    passctl.parse(MODEL)
    assert "marks" not in sys.modules
    module = passctl.parse(MARKED)
    assert str(passctl.parse(str(module))) == str(module)
    assert "func.mark" in cli("list", "ops").stdout
    install("copier", hook.format("func.mark"))
    assert "'adder' and 'copier' both define the op" in cli("opt", stdin=MARKED).stderr
    install("usurper", hook.format("func.return"))
    assert "'std' and 'usurper' both define the op" in cli("opt", "m.mlir").stderr


def test_a_files_op_is_known_only_where_the_file_is_used(write):
    for _ in range(2):
        assert cli("opt", "--load-plugin", write("marks.py", ADDED_OP), stdin=MARKED).status == 0
    assert "has no op 'func.mark'" in cli("opt", stdin=MARKED).stderr


def test_a_file_may_name_a_dialect_that_is_installed(write):
    source = "import passctl as pc\nclass Mark(pc.Op, dialect=pc.Dialect('func'), name='mark', results=0): pass"
    done = cli("opt", "--load-plugin", write("own.py", source), stdin='"func.mark"() : () -> ()')
    assert (done.status, done.stderr) == (0, "")


def test_a_pass_states_what_must_run_first(write):
    write(
        "p.py",
        "import passctl\nclass K(passctl.Pass, name='split-k', requires=['cse']):\n def run(self, module): pass",
    )

    def opt(*flags):
        return cli("opt", "--load-plugin", "p.py", *flags, stdin=MODEL)

    assert "'split-k' needs 'cse' to run before it" in opt("--split-k", "--cse").stderr
    assert opt("--optimize", "--split-k").status == 0
    assert opt("--already-run", "optimize", "--split-k").status == 0
    assert cli("plugin", "check", "p.py", write("m.mlir", MODEL)).status == 0


@pytest.mark.parametrize(
    "slip",
    [
        "\n\n1 / 0",
        "\n\ndef (",
        "\n\nimport json; json.loads('?')",
        "\n@passctl.hookimpl\ndef passctl_passes(): return {}['x']",
        "\n@passctl.hookimpl\ndef passctl_decode(data, name): return data.nothing",
        "\nclass P(passctl.Pass, name='p'):\n def run(self, module): module.nothing",
        "\nclass P(passctl.Tool, name='p'):\n def observer(self): self.nothing",
    ],
)
def test_a_slip_is_one_line_with_its_place(write, monkeypatch, slip):
    write("slip.py", f"import passctl{slip}")
    words = ["opt", "--load-plugin", "slip.py", *["--p"] * ("name='p'" in slip)]
    done = cli(*words, stdin=MODEL)
    assert (done.status, done.stderr.count("\n")) == (1, 1)
    assert done.stderr.endswith("slip.py:3)\n")
    monkeypatch.setenv("PASSCTL_TRACEBACK", "1")
    assert "Traceback" in cli(*words, stdin=MODEL).stderr


def test_show_names_the_python_class_of_attributes():
    assert "in Python, tuple[int, ...]" in cli("show", "stablehlo.transpose").stdout
    assert "in Python, passctl_mhlo." in cli("show", "stablehlo.dot_general").stdout


def test_pytest_leaves_other_tools_tests_alone(write):
    write("theirs.mlir", "// RUN: my-opt %s --like-passctl | FileCheck %s")
    write("ours.mlir", "// RUN: not passctl opt %s --nothing\nmodule {}")
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert (done.returncode, "1 passed" in done.stdout) == (0, True)
