"""Reading constants."""

from __future__ import annotations

from passctl import Value


def number(value: Value) -> int | None:
    """The signed integer, or the bool, that every element of a constant is."""
    literal = value.literal
    found: int | None = literal.splat if literal else None
    return found


def pattern(value: Value) -> int | None:
    """As `number`, but the bits read as unsigned."""
    found = number(value)
    return None if found is None else found % (1 << value.type.width)
