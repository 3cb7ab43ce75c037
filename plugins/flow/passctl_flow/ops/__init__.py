"""The `flow` and `util` dialects."""
