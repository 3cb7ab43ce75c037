"""The `inline` pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from passctl.ir.builder import Builder
from passctl.ir.builtin import Module
from passctl.ir.dialect import CALL, FUNCTION
from passctl.ir.nodes import Op
from passctl.ir.symbols import is_private, lookup
from passctl.passes.base import Pass
from passctl.passes.symbol_dce import drop_dead_symbols


class Inline(Pass, name="inline"):
    """Replaces calls by the bodies of their functions, and drops private functions left unused.

    A call stays if it is recursive or annotated, or its function is `no_inline` or has branches.
    The pass refuses to add more than `max-growth` ops.
    """

    max_growth: int = 2_000_000

    def run(self, module: Module) -> None:
        calls: dict[Op, list[tuple[Op, Op]]] = {}
        sizes: dict[Op, int] = {}
        for function in _functions(module):
            inner = function.walk_built()
            sizes[function] = len(inner)
            sites = [(op, _callee(op)) for op in inner if CALL in op.sig.cls.traits]
            calls[function] = [(op, callee) for op, callee in sites if callee is not None]
        order, recursive = _callees_first({f: [g for _, g in sites] for f, sites in calls.items()})
        chosen = [
            (function, call, callee)
            for function in order
            for call, callee in calls[function]
            if callee not in recursive and not call.sig.annotations and _can_inline(callee)
        ]
        movable = _called_once(module, [callee for _, _, callee in chosen])
        growth = 0
        for function, call, callee in chosen:
            sizes[function] += sizes[callee]
            growth += 0 if callee in movable else sizes[callee]
            if growth > self.max_growth:
                raise call.error(f"inlining would add over {self.max_growth:,} ops; see max-growth")
        # Callers first where a body moves, or a chain of calls would move its ops again and again.
        copied = [site for site in chosen if site[2] not in movable]
        self._inline_all(chosen if copied else chosen[::-1], movable)
        drop_dead_symbols(module, among={callee for _, _, callee in chosen})
        self.count("inlined calls", len(chosen))

    def _inline_all(self, sites: list[tuple[Op, Op, Op]], movable: set[Op]) -> None:
        for _, call, callee in sites:
            b, body = Builder.before(call), callee.regions[0]
            call.replace_with((b.splice if callee in movable else b.inline)(body, call.operands))
            if callee in movable:
                callee.erase()


def _functions(table: Op) -> list[Op]:
    held = [op for block in table.regions[0].blocks for op in block]
    nested = [function for op in held if isinstance(op, Module) for function in _functions(op)]
    return [op for op in held if op.has_trait(FUNCTION)] + nested


def _callee(call: Op) -> Op | None:
    callee = lookup(call, call.sig.values["callee"])
    return callee if callee is not None and callee.has_trait(FUNCTION) else None


def _can_inline(function: Op) -> bool:
    return len(function.regions[0].blocks) == 1 and "no_inline" not in function.attributes


def _called_once(module: Module, callees: list[Op]) -> set[Op]:
    """The private functions that only one call refers to, whose bodies can move."""
    uses = Counter(name for op in (module, *module.walk_built()) for name in op.sig.symbols)
    return {f for f in callees if is_private(f) and uses[f.sig.values["sym_name"]] == 1}


def _callees_first(graph: dict[Op, list[Op]]) -> tuple[list[Op], set[Op]]:
    """The functions, each after those that it calls, and those on a cycle (Tarjan's method)."""
    order: list[Op] = []
    recursive: set[Op] = set()
    low: dict[Op, float] = {}
    unfinished: list[Op] = []
    path: list[tuple[Op | None, int, Iterator[Op]]] = [(None, 0, iter(graph))]
    while path:
        function, depth, callees = path[-1]
        callee = next(callees, None)
        if callee is None:
            path.pop()
            if function is None:
                continue
            if low[function] == depth:
                members, unfinished[depth:] = unfinished[depth:], []
                order += members
                if len(members) > 1 or function in graph[function]:
                    recursive.update(members)
                low.update(dict.fromkeys(members, float("inf")))
            if (caller := path[-1][0]) is not None:
                low[caller] = min(low[caller], low[function])
        elif callee not in low:
            low[callee] = len(unfinished)
            path.append((callee, len(unfinished), iter(graph[callee])))
            unfinished.append(callee)
        elif function is not None:
            low[function] = min(low[function], low[callee])
    return order, recursive
