"""Where an op came from: in the program that was exported, and in the MLIR text."""

from __future__ import annotations

import re

from passctl.errors import Error

_MOST_PIECES = 100_000
_FILE_AND_LINE = re.compile(r'"(.*)"(:\d+(?::\d+)?)')


class Location:
    """What stands inside `loc(...)`: pieces of text, with other locations nested between them."""

    __slots__ = ("parts",)

    def __init__(self, *parts: str | Location) -> None:
        self.parts = parts

    def flattened(self) -> list[str]:
        pieces: list[str] = []
        pending: list[str | Location] = [self]
        while pending:
            part = pending.pop()
            if isinstance(part, str):
                pieces.append(part)
            else:
                pending += reversed(part.parts)
            if len(pieces) > _MOST_PIECES:  # Shared parts can make a short file's location huge.
                raise Error("the location is too long to write out")
        return pieces

    def called_from(self, site: Location) -> Location:
        return Location("callsite(", self, " at ", site, ")")

    def file_and_line(self) -> str | None:
        """The innermost `file:line:column`, which is the line of the model that made the op."""
        pending, seen = [self], set()
        while pending:
            location = pending.pop()
            if location not in seen:
                seen.add(location)
                first = location.parts[0]
                if isinstance(first, str) and (found := _FILE_AND_LINE.match(first)):
                    return found[1] + found[2]
                pending += [p for p in reversed(location.parts) if isinstance(p, Location)]
        return None

    def __str__(self) -> str:
        return f"loc({''.join(self.flattened())})"


UNKNOWN = Location("unknown")

Origin = int | tuple[int, Location] | None
"""An offset into the module's source, with the `loc(...)` written there if there was one."""
