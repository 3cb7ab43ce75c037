"""Decides which ops share a kernel, in a side table. Nothing here changes the module."""
