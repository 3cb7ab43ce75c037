"""The rules of `prepare`: forms of HLO that make better kernels."""

from passctl_mhlo.prepare import calls, in_place, products

__all__ = ["calls", "in_place", "products"]
