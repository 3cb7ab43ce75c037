"""The rules of the `native` table."""

from passctl_cpu.codegen.rules import control_flow, scalars, structured, tensors

__all__ = ["control_flow", "scalars", "structured", "tensors"]
