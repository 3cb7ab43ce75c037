"""Passes over HLO."""
