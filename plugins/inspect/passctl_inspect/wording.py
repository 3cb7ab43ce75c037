"""Numbers, places and tables as the commands print them."""

from __future__ import annotations

import os
from collections.abc import Sequence

from passctl import Op


def quantity(number: float) -> str:
    """`812`, `33.6 M`."""
    return _scaled(number, 1000, ["", " k", " M", " G", " T", " P", " E"])


def size(count: float) -> str:
    """`812 B`, `1.50 MiB`."""
    return _scaled(count, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"])


def _scaled(number: float, base: int, units: Sequence[str]) -> str:
    power = 0
    while number >= 999.5 and power < len(units) - 1:
        number, power = number / base, power + 1
    return (f"{number:#.3g}".rstrip(".") if power else f"{number:.0f}") + units[power]


def share(part: float, whole: float) -> str:
    if not part:
        return ""
    return f"{part / whole:.1%}" if part >= whole / 2000 else "<0.1%"


def printable(text: str) -> str:
    """Text from a module, without the characters that a terminal would act on."""
    return text if text.isprintable() else "".join([c if c.isprintable() else "?" for c in text])


def module_line(op: Op) -> str:
    """`model.mlir:12`."""
    position = op.position
    return f"{position.file}:{position.line}" if position else ""


def source_line(op: Op) -> str:
    """`model.py:7`, if the op has such a location."""
    found = op.location and op.location.file_and_line()
    if not found:
        return ""
    found = found.removeprefix(os.getcwd() + os.sep)
    head, _, _ = found.rpartition(":")
    return printable(head if head.rpartition(":")[2].isdigit() else found)


def place(op: Op) -> str:
    """`model.py:7 (model.mlir:12)`, or as much of that as is known."""
    source, line = source_line(op), module_line(op)
    return f"{source} ({line})" if source and line else source or line or "an unknown line"
