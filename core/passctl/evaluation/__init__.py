"""Executing modules on NumPy arrays."""
