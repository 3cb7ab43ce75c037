"""The mhlo plugin."""
