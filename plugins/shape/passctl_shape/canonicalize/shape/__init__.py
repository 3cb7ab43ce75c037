"""Canonical rules for the ops of the shape dialect."""

from passctl_shape.canonicalize.shape import computations, constraints

__all__ = ["computations", "constraints"]
