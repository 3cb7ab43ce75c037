"""What the results of ops hold, as symbolic extents: the rules of the `extents` table."""
