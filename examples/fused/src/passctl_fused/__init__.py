"""Softmax and layer norm as single ops: found in exported models, and lowered back."""
