"""Evaluator rules, by op family."""

from passctl_mhlo.evaluate import elementwise

__all__ = ["elementwise"]
