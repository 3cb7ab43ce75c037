"""Canonical rules, by topic."""

from passctl_mhlo.canonicalize import movement

__all__ = ["movement"]
