"""CHLO: what front ends emit before it is decomposed into HLO."""

from __future__ import annotations

from passctl import Dialect
from passctl_mhlo.ops.common import hlo
from passctl_mhlo.ops.elementwise import Unary

chlo = Dialect("chlo")
chlo.constants(hlo.make_constant)
chlo.casts(hlo.make_cast)


class ChloUnary(Unary, dialect=chlo):
    syntax = "$x attr-dict `:` type($x) `->` type(results)"


class Square(ChloUnary, name="square"):
    """`x * x`."""


class Erfc(ChloUnary, name="erfc"):
    """`1 - erf(x)`, accurate for large `x`."""
