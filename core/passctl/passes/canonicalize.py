"""The `canonicalize` pass."""

from __future__ import annotations

from typing import ClassVar

from passctl.ir.nodes import Op
from passctl.passes.base import Pass
from passctl.rewrite.driver import Driver
from passctl.rewrite.fold import FOLD
from passctl.rewrite.rules import Rule, canonical


class Canonicalize(Pass, name="canonicalize"):
    """Folds constants and applies every plugin's canonical rules until none fires.

    Dead ops go, and so do ops that repeat an earlier one in their block. No value changes.
    """

    nestable: ClassVar[bool] = True
    disable_patterns: tuple[str, ...] = ()

    def run(self, module: Op) -> None:
        Driver(self.rules_for).run(module)

    def rules_for(self, cls: type[Op]) -> tuple[Rule, ...]:
        rules = (*canonical.rules(cls), FOLD)
        return tuple([rule for rule in rules if rule.name not in self.disable_patterns])
