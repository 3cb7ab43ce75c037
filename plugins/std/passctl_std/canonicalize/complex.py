"""Canonical rules for `complex`."""

from __future__ import annotations

from passctl import Builder, Value, canonical
from passctl_std.ops import complex


@canonical
def part_of_created(op: complex.Re | complex.Im, b: Builder) -> Value | None:
    return op.x.operands[isinstance(op, complex.Im)] if isinstance(op.x, complex.Create) else None


@canonical
def create_from_parts(op: complex.Create, b: Builder) -> Value | None:
    match op:
        case complex.Create(complex.Re(z), complex.Im(other)) if z is other:
            return z
    return None


@canonical
def cancel_sign_flips(op: complex.Neg | complex.Conj, b: Builder) -> Value | None:
    return op.x.x if isinstance(op.x, type(op)) else None
