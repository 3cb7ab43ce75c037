"""What the commands write to the terminal, and how they end."""

from __future__ import annotations

import io
import os
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from passctl.errors import Error, described, raised_at

TRACEBACK_VARIABLE = "PASSCTL_TRACEBACK"


def note(text: str) -> None:
    print(text, file=sys.stderr)


def as_error(fault: Exception) -> Error:
    """What to tell the user. A fault of the core's own is raised again, for its traceback."""
    if isinstance(fault, Error):
        return fault
    if isinstance(fault, MemoryError):
        return Error("there is not enough memory")
    if isinstance(fault, BrokenPipeError) or raised_at(fault) is None:
        raise fault
    error = Error(f"a plugin raised {described(fault)}")
    error.__cause__ = fault
    return error


def report_error(error: Error) -> None:
    if os.environ.get(TRACEBACK_VARIABLE):
        import traceback

        traceback.print_exception(error.__cause__ or error)
    note(error.render())


class _StandardOutput(io.FileIO):
    """Fails with an `Error`, once. What is flushed after that, as Python exits, is dropped."""

    has_failed = False

    def write(self, data: Any) -> int:
        if self.has_failed:
            return len(data)
        try:
            while (written := super().write(data)) is None:  # A pipe that does not block is full.
                import select

                select.select([], [self], [])
        except OSError as error:
            self.has_failed = True
            if isinstance(error, BrokenPipeError):
                raise
            raise Error(f"cannot write the output: {error.strerror}") from None
        return written


def guard_output() -> None:
    """Makes a short write to standard output an error. Unbuffered, Python would ignore it."""
    old: Any = sys.stdout or open(os.devnull)  # noqa: SIM115  # If it is closed, writes must fail.
    stream = io.BufferedWriter(_StandardOutput(old.fileno(), "w", closefd=False))
    by_line = old.line_buffering or old.write_through
    sys.stdout = io.TextIOWrapper(stream, old.encoding, "backslashreplace", line_buffering=by_line)


def write_output(chunks: Iterable[bytes]) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.writelines(chunks)
    sys.stdout.buffer.flush()


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """For work that must clean up. Elsewhere the signal kills at once, even in native code."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.1f} ms"
