"""The linalg plugin."""
