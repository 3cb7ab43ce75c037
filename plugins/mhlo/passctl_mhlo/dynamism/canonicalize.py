"""Simplifications that need symbolic extents."""
