"""Canonical rules. Those for ops of `tensor` are apart, so that they load only with that dialect."""
