"""The `cse` pass."""

from __future__ import annotations

from typing import ClassVar

from passctl.ir.ops import Op
from passctl.passes.base import Pass
from passctl.rewrite.merging import Merger
from passctl.rewrite.trace import current_trace


class EliminateCommonSubexpressions(Pass, name="cse"):
    """Replaces each op by an equal one that dominates it, and drops ops that nothing uses."""

    nestable: ClassVar[bool] = True

    def run(self, module: Op) -> None:
        merger, dead = Merger(across_blocks=True), 0
        if not current_trace().finds_merged:
            merger.run(module)
        unused = [op for op in merger.kept if not op.users]
        while unused:
            op = unused.pop()
            if op.block is not None and not op.is_used() and op.is_pure():
                unused += [owner for value in op.used_values() if (owner := value.owner)]
                op.erase()
                dead += 1
        self.count("merged", merger.merged)
        self.count("dead", dead)
        self.note_changes(merger.merged + dead > 0)
