"""One module for each dialect."""
