"""The `symbol-dce` pass."""

from __future__ import annotations

from collections.abc import Container

from passctl.ir.builtin import Module
from passctl.ir.dialect import SYMBOL
from passctl.ir.ops import Op
from passctl.ir.symbols import is_private, symbol_name
from passctl.passes.base import Pass


class DropDeadSymbols(Pass, name="symbol-dce"):
    """Drops the private symbols that no public one refers to, directly or through others."""

    def run(self, module: Module) -> None:
        dropped = drop_dead_symbols(module)
        self.count("dropped symbols", dropped)
        self.note_changes(dropped > 0)


def drop_dead_symbols(module: Module, among: Container[Op] | None = None) -> int:
    """Counts the symbols that it drops. With `among`, all others are taken to be live."""
    unreached: dict[str | None, list[Op]] = {}
    live = list(module.sig.symbols)
    tables = [module]
    while tables:
        for op in tables.pop():
            if op.has_trait(SYMBOL) and is_private(op) and (among is None or op in among):
                unreached.setdefault(symbol_name(op), []).append(op)
            elif isinstance(op, Module):
                live += op.sig.symbols
                tables.append(op)
            else:
                live += _referred_to(op)
    while live:
        for op in unreached.pop(live.pop(), ()):
            live += _referred_to(op)
    dead = [op for group in unreached.values() for op in group]
    for op in dead:
        op.erase()
    return len(dead)


def _referred_to(op: Op) -> list[str]:
    return [name for sig in {inner.sig for inner in (op, *op.walk_built())} for name in sig.symbols]
