"""Dynamic shapes in HLO programs."""
