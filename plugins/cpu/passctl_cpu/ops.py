"""The `cpu` dialect, which exists only inside a compiled module."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import I64, VARIADIC, Dialect, Op, Value, attribute, operands

dialect = Dialect("cpu")


class Launch(Op, dialect=dialect, name="launch", results=VARIADIC):
    """Runs a batch of native kernels, by its number in the compiled module that holds both."""

    batch: int = attribute(I64)
    arguments: Sequence[Value] = operands()
    syntax = "$batch `(` $arguments `)` attr-dict `:` functional-type(operands, results)"
