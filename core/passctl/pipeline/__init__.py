"""Pipelines: read from TOML or text, checked whole, then run."""
