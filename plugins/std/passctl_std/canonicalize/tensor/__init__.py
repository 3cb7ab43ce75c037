"""Canonical rules for `tensor`."""

from passctl_std.canonicalize.tensor import elements, reshapes, slices

__all__ = ["elements", "reshapes", "slices"]
