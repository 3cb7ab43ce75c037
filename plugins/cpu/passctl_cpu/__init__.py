"""The cpu plugin."""
