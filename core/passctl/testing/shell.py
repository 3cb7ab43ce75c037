"""Runs `passctl` and `filecheck` in this process, as a shell would run them."""

from __future__ import annotations

import io
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

_RUN = re.compile(r"(?m)^[ \t]*// *RUN:((?:.*\\\r?\n[ \t]*// *RUN:)*.*)")
_CONTINUATION = re.compile(r"\\\r?\n[ \t]*// *RUN:")
_MERGE_ERRORS = "2>&1"


class CommandFailed(Exception):
    pass


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str


def run_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each `RUN` command with its line number. One that ends in a backslash goes on in the next."""
    for found in _RUN.finditer(text):
        yield text.count("\n", 0, found.start()) + 1, _CONTINUATION.sub("", found[1]).strip()


def run_line(line: str, path: Path) -> None:
    """Runs commands joined by `|`. `%s` is the file, `%S` its folder, and `not` wants a failure."""
    places = {"%s": str(path), "%S": str(path.parent)}
    piped = ""
    for is_pipe, words in groupby(shlex.split(line), "|".__eq__):
        if is_pipe:
            continue
        given = [re.sub("%[sS]", lambda found: places[found[0]], word) for word in words]
        must_fail = given[0] == "not"
        outcome = run_command([word for word in given[must_fail:] if word != _MERGE_ERRORS], piped)
        if bool(outcome.status) != must_fail:
            raise CommandFailed(
                f"{given[must_fail]} exited with {outcome.status}\n{outcome.stderr}"
            )
        piped = outcome.stderr + outcome.stdout if _MERGE_ERRORS in given else outcome.stdout


def run_command(words: Sequence[str | Path], stdin: str = "") -> Outcome:
    """Runs one command, such as `["passctl", "opt", "--cse"]`, and captures what it writes."""
    program, *arguments = map(str, words)
    streams = [io.BytesIO(content) for content in (stdin.encode(), b"", b"")]
    source, out, errors = [io.TextIOWrapper(s, "utf-8", write_through=True) for s in streams]
    status: object = 0
    with patch.multiple(sys, stdin=source, stdout=out, stderr=errors):
        try:
            _start(program, arguments)
        except SystemExit as stop:
            status = stop.code or 0
    written = [stream.getvalue().decode(errors="replace") for stream in streams[1:]]
    return Outcome(status if isinstance(status, int) else 1, *written)


def _start(program: str, arguments: list[str]) -> None:
    if program == "passctl":
        from passctl.cli.main import main

        main(arguments)
    elif program.lower() == "filecheck":
        from filecheck.main import main as filecheck

        filecheck([program, *arguments])
    else:
        raise CommandFailed(f"a RUN line can run passctl and filecheck, but not '{program}'")
