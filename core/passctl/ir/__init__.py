"""The IR: types, attributes, ops, and how op classes are declared and verified."""
