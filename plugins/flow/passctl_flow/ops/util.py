"""The `util` dialect."""

from __future__ import annotations

from passctl import Dialect, Op, Shaped, Shapes, Type, Value, operand

dialect = Dialect("util")


class OptimizationBarrier(Op, dialect=dialect, name="optimization_barrier"):
    """Gives its operand unchanged. No pass folds, merges, drops or fuses across it."""

    x: Value = operand()
    syntax = "attr-dict $x `:` type($x)"

    def shape(self, s: Shapes) -> Shaped | Type:
        type = self.x.type
        s.require(s.inferring or s.declared() is type, "its result must have its operand's type")
        return s.of(self.x) if type.ranked and not type.static else type
