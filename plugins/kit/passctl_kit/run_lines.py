"""The `// RUN:` lines of a test file, run in this process."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from passctl.testing import run_command

_RUN = re.compile(r"(?m)^[ \t]*// *RUN:((?:.*\\\r?\n[ \t]*// *RUN:)*.*)")
_CONTINUATION = re.compile(r"\\\r?\n[ \t]*// *RUN:")
_CALLS_PASSCTL = re.compile(r"(?:^|[|;&])\s*(?:not\s+)?passctl(?:\s|$)")
_MERGE_ERRORS = "2>&1"
_NOT_FOUND = 127


class CommandFailed(Exception):
    pass


def calls_passctl(command: str) -> bool:
    return bool(_CALLS_PASSCTL.search(command))


def run_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each `RUN` command with its line number. One that ends in a backslash goes on in the next."""
    for found in _RUN.finditer(text):
        yield text.count("\n", 0, found.start()) + 1, _CONTINUATION.sub("", found[1]).strip()


def run_line(line: str, path: Path) -> None:
    """Runs commands joined by `|`. `%s` is the file, `%S` its folder, and `not` wants a failure."""
    places = {"%s": str(path), "%S": str(path.parent)}
    piped = ""
    try:
        pieces = shlex.split(line)
    except ValueError as error:
        raise CommandFailed(str(error)) from None
    for is_pipe, words in groupby(pieces, "|".__eq__):
        if is_pipe:
            continue
        given = [re.sub("%[sS]", lambda found: places[found[0]], word) for word in words]
        must_fail = given[0] == "not" and len(given) > 1
        outcome = run_command([word for word in given[must_fail:] if word != _MERGE_ERRORS], piped)
        if bool(outcome.status) != must_fail or outcome.status == _NOT_FOUND:
            raise CommandFailed(
                f"{given[must_fail]} exited with {outcome.status}\n{outcome.stderr}"
            )
        piped = outcome.stderr + outcome.stdout if _MERGE_ERRORS in given else outcome.stdout
