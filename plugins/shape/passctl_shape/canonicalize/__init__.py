"""Canonical rules. Those for `tensor` ops are apart, so that they load only with them."""
