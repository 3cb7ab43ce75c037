"""The `inline` pass."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from passctl.ir.builder import Builder
from passctl.ir.builtin import Module
from passctl.ir.dialect import CALL, FUNCTION
from passctl.ir.locations import Location
from passctl.ir.ops import Op
from passctl.ir.symbols import is_private, lookup
from passctl.passes.base import Pass
from passctl.passes.symbol_dce import drop_dead_symbols
from passctl.plugins.annotating import attribute_keys, dialects_of


class Inline(Pass, name="inline"):
    """Replaces the calls in functions by their callees, and drops private ones left unused.

    A call stays if it is recursive, if its function has branches, or if either is `no_inline` or
    has annotations such as shardings.
    The pass refuses to add more than `max-growth` ops.
    """

    max_growth: int = 2_000_000

    def run(self, module: Module) -> None:
        calls: dict[Op, list[tuple[Op, Op]]] = {}
        sizes: dict[Op, int] = {}
        pinned: set[Op] = set()
        for function in _functions(module):
            inner = function.walk_built()
            sizes[function] = len(inner)
            if not _allows_inlining(function, inner):
                pinned.add(function)
            sites = [(op, _callee(op)) for op in inner if CALL in op.sig.cls.traits]
            calls[function] = [(op, callee) for op, callee in sites if callee is not None]
        order, recursive = _callees_first({f: [g for _, g in sites] for f, sites in calls.items()})
        chosen = [
            (function, call, callee)
            for function in order
            for call, callee in calls[function]
            if not (callee in recursive or callee in pinned)
            and not (call.sig.annotations or "no_inline" in call.attributes)
        ]
        movable = _called_once(module, [callee for _, _, callee in chosen])
        growth = 0
        for function, call, callee in chosen:
            sizes[function] += sizes[callee]
            growth += 0 if callee in movable else sizes[callee]
            if growth > self.max_growth:
                raise call.error(f"inlining would add over {self.max_growth:,} ops; see max-growth")
        # A body is complete before it is copied. Bodies that move go callers first, or a chain of
        # calls would move its ops again and again.
        copied = {callee for _, _, callee in chosen} - movable
        for function, _, callee in reversed(chosen):
            if function in copied:
                copied.add(callee)
        early = [site for site in chosen if site[0] in copied]
        for _, call, callee in early + [site for site in reversed(chosen) if site[0] not in copied]:
            _inline(call, callee, move=callee in movable)
        drop_dead_symbols(module, among={callee for _, _, callee in chosen})
        self.count("inlined calls", len(chosen))


def _inline(call: Op, callee: Op, *, move: bool) -> None:
    b, body, site = Builder.before(call), callee.regions[0], call.location
    call.replace_with((b.splice if move else b.inline)(body, call.operands))
    if move:
        callee.erase()
    if site is None:
        return
    through: dict[Location, Location] = {}
    for op in [each for new in b.created for each in (new, *new.walk_built())]:
        if isinstance(op.origin, tuple):
            offset, own = op.origin
            op.origin = (offset, through.setdefault(own, own.called_from(site)))


def _functions(table: Op) -> list[Op]:
    held = [op for block in table.regions[0].blocks for op in block]
    nested = [function for op in held if isinstance(op, Module) for function in _functions(op)]
    return [op for op in held if op.has_trait(FUNCTION)] + nested


def _callee(call: Op) -> Op | None:
    callee = lookup(call, call.sig.values["callee"])
    return callee if callee is not None and callee.has_trait(FUNCTION) else None


def _allows_inlining(function: Op, inner: list[Op]) -> bool:
    """Whether it is one block that returns, and has no attribute that inlining would lose."""
    blocks, keys = function.regions[0].blocks, attribute_keys(function)
    dialects = {op.sig.cls.dialect for op in inner}.union(dialects_of(keys))
    pins = {"no_inline"}.union(*[dialect.pinning_keys for dialect in dialects])
    return len(blocks) == 1 and blocks[0].terminator.sig.terminates and pins.isdisjoint(keys)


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
