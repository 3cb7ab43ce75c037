"""The shape plugin."""
