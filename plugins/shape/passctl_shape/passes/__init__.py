"""Passes that lower the shape dialect."""
