"""The std plugin."""
