"""Contractions and convolutions, as matrix products."""
