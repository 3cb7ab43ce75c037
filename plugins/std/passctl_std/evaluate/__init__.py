"""Evaluator rules, one module for each dialect. Those of scalar ops also take whole arrays."""
