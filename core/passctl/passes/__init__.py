"""The pass interface, and the passes that know no dialect."""
