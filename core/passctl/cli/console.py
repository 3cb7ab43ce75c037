"""What the commands write to the terminal."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence

from passctl.errors import Error

OUT_OF_MEMORY = Error("there is not enough memory")


def note(text: str) -> None:
    print(text, file=sys.stderr)


def report_error(error: Error) -> None:
    """An error that a plugin's own exception caused comes with that traceback."""
    if error.__cause__ is not None:
        import traceback

        traceback.print_exception(error.__cause__)
    note(error.render())


def write_output(chunks: Iterable[bytes]) -> None:
    try:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise Error(f"cannot write the output: {error.strerror}") from None


def table(rows: Sequence[Sequence[str]], *, right: bool = False) -> str:
    """Aligned columns. With `right`, all but the first are flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligns = ["<", *[">" if right else "<"] * (len(widths) - 1)]
    lines = [zip(row, aligns, widths, strict=True) for row in rows]
    return "\n".join(["  ".join([f"{c:{a}{w}}" for c, a, w in line]).rstrip() for line in lines])
