"""Hook specs, and the registry of what plugins contribute."""
