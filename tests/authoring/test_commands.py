"""`passctl plugin new` and `check`, on plugins with one fault each."""

import itertools
import sys
from pathlib import Path

import pytest

from passctl.plugins.registry import Registry, using_registry
from passctl_kit.run_lines import CommandFailed, run_line

_numbers = itertools.count()


@pytest.fixture
def check_with(passctl_in, monkeypatch):
    """Checks a new plugin, after one edit to it."""
    name = f"trial{next(_numbers)}"

    def check(file, old, new):
        assert passctl_in("plugin", "new", name, "-o", ".").status == 0
        path = Path(f"src/passctl_{name}", file)
        text = path.read_text().replace(name, "NAME")
        assert old in text
        path.write_text(text.replace(old, new).replace("NAME", name))
        record = Path(f"src/{name}-0.dist-info")
        record.mkdir()
        (record / "METADATA").write_text(f"Name: {name}\n")
        (record / "entry_points.txt").write_text(f"[passctl]\n{name} = passctl_{name}.plugin\n")
        monkeypatch.syspath_prepend(Path("src").resolve())
        monkeypatch.setattr("tempfile.tempdir", str(Path.cwd()))
        with using_registry(Registry.discover()):
            outcome = passctl_in("plugin", "check", name)
        return outcome.status, (outcome.stdout + outcome.stderr).replace(name, "NAME")

    yield check
    for module in [key for key in sys.modules if key.startswith(f"passctl_{name}")]:
        del sys.modules[module]


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        (
            "plugin.py",
            "PASSCTL_API = 1",
            "PASSCTL_API = 2",
            "written for hook API 2, but this is API 1",
        ),
        ("plugin.py", "def passctl_passes", "def passctl_pases", "did you mean 'passctl_passes'"),
        (
            "plugin.py",
            "passes:Recognize",
            "passes:Missing",
            "cannot load passctl_NAME.passes:Missing",
        ),
        ("plugin.py", '"fusion":', '"fusoin":', "did you mean 'fusion'"),
        ("plugin.py", '{"stablehlo": ops}', '{"mhlo": ops}', "first name, 'stablehlo'"),
        ("plugin.py", '"to-linalg": {"NAME": ops},', "", "add 'NAME' under 'to-linalg'"),
        (
            "plugin.py",
            '"reference": {"NAME": ops}',
            '"reference": {"NAME": "passctl_NAME.passes"}',
            "those of passctl_NAME.ops are defined, but never run",
        ),
        ("plugin.py", "to-NAME.toml", "gone.toml", "there is no pipeline file"),
        ("passes.py", 'name="NAME-recognize"', 'name="other"', "calls itself 'other'"),
        (
            "passes.py",
            "    def run",
            "    size: bytes = b''\n\n    def run",
            "cannot give the option 'size'",
        ),
        ("ops.py", 'Dialect("NAME")', 'Dialect("other")', "calls itself 'other'"),
        (
            "ops.py",
            "Multiply(op.x, op.x)",
            "op.x",
            "the rule 'lower_square' of the plugin 'NAME' did it",
        ),
        ("ops.py", "x * x", "x + x", "the rule 'find_square' of the plugin 'NAME' did it"),
        ("ops.py", "Square(op.lhs) if", "op if", "never settles"),
        ("ops.py", "return Role.ELEMENTWISE", "return 1 // 0", "ZeroDivisionError"),
        (
            "examples/square.mlir",
            "NAME.square %y",
            "NAME.square %z",
            "FAILED   square.mlir: verifies",
        ),
    ],
)
def test_a_fault_is_named(check_with, file, old, new, message):
    status, output = check_with(file, old, new)
    assert status == 1 and message in output, output


def test_a_format_that_loses_something_fails(passctl_in):
    Path("lossy.py").write_text(
        "import passctl as pc\n"
        "dialect = pc.Dialect('lossy')\n"
        "class Mark(pc.Op, dialect=dialect, name='mark', results=0):\n"
        "    level: int = pc.attribute(pc.I64)\n"
        "    syntax = 'custom<level>($level) attr-dict'\n"
        "    @classmethod\n"
        "    def parse_level(cls, p, draft): draft['level'] = p.integer()\n"
        "    def print_level(self, out): return str(abs(self.level))\n"
    )
    Path("a.mlir").write_text("lossy.mark -1")
    outcome = passctl_in("plugin", "check", "lossy.py", "a.mlir")
    assert outcome.status == 1 and "the custom form turns" in outcome.stdout


def test_values_that_go_unchecked_are_a_warning(check_with):
    status, output = check_with("ops.py", "@pc.reference\n", "")
    assert (
        status == 0 and "warning  square.mlir: runs" in output and "no plugin has a rule" in output
    )


@pytest.mark.parametrize("name", ["core", "cpu", "flow", "linalg", "mhlo", "shape", "std"])
def test_the_bundled_hooks_resolve(passctl_in, name):
    assert " 0 failed" in passctl_in("plugin", "check", name).stdout


def test_a_missing_plugin_gets_a_suggestion(passctl_in):
    assert "did you mean 'mhlo'" in passctl_in("plugin", "check", "mlho").stderr


@pytest.mark.parametrize("name", ["My", "a-b", "a/b", "1a", "a_", "", "mhlo", "arith"])
def test_new_refuses_a_name_that_cannot_work(passctl_in, name):
    outcome = passctl_in("plugin", "new", name)
    assert outcome.status == 1 and f"'{name}'" in outcome.stderr and not any(Path().iterdir())


def test_new_overwrites_nothing(passctl_in):
    Path("passctl-mine").mkdir()
    Path("passctl-mine/README.md").write_text("mine")
    assert "is in the way" in passctl_in("plugin", "new", "mine").stderr
    assert Path("passctl-mine/README.md").read_text() == "mine"


@pytest.mark.parametrize("line", ["passctl opt 'open", "passctl --version | not"])
def test_a_malformed_run_line_fails_as_a_command(line, tmp_path):
    with pytest.raises(CommandFailed):
        run_line(line, tmp_path / "m.mlir")
