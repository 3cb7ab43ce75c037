"""The `passctl` command."""
