"""Canonical rules, one module for each dialect. None of them changes a result."""
