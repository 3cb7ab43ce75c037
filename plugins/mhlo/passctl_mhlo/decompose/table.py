"""The table of rules that spell an op in simpler ones."""

from passctl import RuleTable

decomposition = RuleTable("decompose")
"""`(op, b)`: returns the op's results in terms of simpler ops, or `None` if it cannot.

The rules cover CHLO, and the HLO ops that stand for a formula, such as `batch_norm_training`.
They may emit other ops that have a rule here, and they take dynamic shapes.
"""
