"""Follows a page of the documentation as a reader would."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[1]
_BLOCK = re.compile(r"(?ms)((?:^[^\n`][^\n]*\n|^`[^`][^\n]*\n)*)\n^```(\w+)\n(.*?)^```\n")


def page(name, *sections):
    """The page's text, or that of some of its sections."""
    text = (ROOT / "docs" / name).read_text()
    return "\n".join(_section(text, heading) for heading in sections) or text


def _section(text, heading):
    """Up to the next heading of the same level, or of a higher one."""
    return re.search(rf"(?ms)^(##+) {re.escape(heading)}\n.*?(?=^(?!\1#)##+ |\Z)", text)[0]


def python_of(text):
    return "\n\n".join(code for _, language, code in _BLOCK.findall(text) if language == "python")


def follow(text, folder, environment=None):
    """Runs each console block. Any other is a file, which the paragraph before it names."""
    blocks = _BLOCK.findall(text)
    assert 2 * len(blocks) == text.count("```") > 0
    for paragraph, language, code in blocks:
        if language != "console":
            _edit(" ".join(paragraph.split()), code, folder)
            continue
        for step in re.split(r"(?m)^\$ ", code)[1:]:
            command, *expected = step.splitlines()
            if command.startswith("cd "):
                folder = folder / command[3:]
                continue
            done = subprocess.run(
                command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
            )
            output = done.stdout + done.stderr
            assert bool(done.returncode) == any("error:" in line for line in expected), (
                command + output
            )
            for line in expected:
                assert line in output, f"{command} printed\n{output}"


def _edit(paragraph, code, folder):
    path = folder / re.findall(r"`([\w/]+\.(?:py|mlir|toml))`", paragraph)[-1]
    if replaced := re.search(r"replace the import of `(\w+)`", paragraph):
        code = re.sub(rf"(?m)^from .* import {replaced[1]}\n", code, path.read_text())
    elif "to the end of" in paragraph:
        code = f"{path.read_text()}\n\n{code}"
    path.write_text(code)
