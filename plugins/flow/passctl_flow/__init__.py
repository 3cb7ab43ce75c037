"""The flow plugin."""
