"""`passctl diff`: how two modules differ, names aside.

The ops of two functions are lined up, and each value on the new side is given the name of its
partner. The texts then differ only where the functions do.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from operator import attrgetter

from passctl import (
    Argument,
    Attribute,
    Dense,
    Module,
    Op,
    SteadyPrinter,
    Type,
    Value,
    bulk_work,
    dictionary_text,
    identifier,
    is_private,
    symbol_name,
)
from passctl_inspect.alignment import common, gaps, hunks, marked
from passctl_inspect.wording import module_line, printable

_NAME_OR_STRING = re.compile(r'@"(?:[^"\\]|\\.)*"|"(?:[^"\\]|\\.)*"|[%@][\w$.]+(?:-[\w$.]+)*')
_WRITTEN_NAME = re.compile(r"%[\w$.-]+(?::\d+)?")
_RESULT_GROUP = re.compile(r"(%[\w$.-]+)#0'?(?:, %[^ ,]+)+ =")
_STRING_OR_LAYOUT = re.compile(r'("(?:[^"\\]|\\.)*+")|\s*+([<>=,\[\]])\s*+')
_WHOLE = 1 << 62
_WIDTH = 200


def diff(old: Module, new: Module, *, context: int = 2) -> list[str]:
    """The lines of a unified diff, or none if the modules are the same.

    The names of values, blocks, private symbols and the module do not count, nor do locations and
    the order of symbols.
    """
    with bulk_work():
        symbols = _SymbolPairs(old, new)
        printer = SteadyPrinter()
        for pair in symbols.pairs:
            pair.name_values(printer)
        lines = [x for pair in symbols.pairs for x in pair.lines(printer, symbols.names, context)]
    own = [x for x in marked(_own_lines(old), _own_lines(new)) if x[0] != " "]
    lines[:0] = ["@@ the module", *_shortened(own)] if own else []
    files = [m.read_from.name if m.read_from else "<module>" for m in (old, new)]
    return [f"--- {files[0]}", f"+++ {files[1]}", *map(printable, lines)] if lines else []


def _own_lines(module: Module) -> list[str]:
    """What a module holds beside its ops."""
    attributes = dictionary_text([x for x in module.attributes.items() if x[0] != "sym_name"])
    resources = [f"{'.'.join(path)}: {text}" for path, text in sorted(module.resources.items())]
    return [f"attributes {attributes}", *resources]


class _SymbolPairs:
    """Exporters number private functions, so those are paired by the calls that line up."""

    def __init__(self, old: Module, new: Module) -> None:
        self.pairs: list[_Pair] = []
        self.names: dict[str, str] = {}
        """For each symbol of the new module, what to call it."""
        self._left, self._right = _named(old), _named(new)
        taken = set(self._left)
        for name, op in list(self._right.items()):
            if name in self._left and name in self._right and not is_private(op):
                self._pair(name, name)
        for name in list(self._right):
            if name in self._left and name in self._right:
                self._pair(name, name)
        for name, op in list(self._right.items()):
            stem = _stem(name) if is_private(op) and name in self._right else None
            if twin := stem and next((x for x in self._left if _stem(x) == stem), None):
                self._pair(twin, name)
        self.pairs += [_Pair(op, None) for op in self._left.values()]
        self.pairs += [_Pair(None, op) for op in self._right.values()]
        self.names |= {_spelled(x): f"{_spelled(x)}'" for x in self._right if x in taken}

    def _pair(self, old: str, new: str) -> None:
        pending = [(old, new)]
        while pending:
            old, new = pending.pop()
            if old in self._left and new in self._right:
                self.names[_spelled(new)] = _spelled(old)
                self.pairs.append(pair := _Pair(self._left.pop(old), self._right.pop(new)))
                pending += reversed([x for x in pair.symbol_uses() if self._may_pair(*x)])

    def _may_pair(self, old: str, new: str) -> bool:
        ours, theirs = self._left.get(old), self._right.get(new)
        return bool(ours and theirs and (old == new or (is_private(ours) and is_private(theirs))))


def _named(module: Module) -> dict[str, Op]:
    """An op that is no symbol goes by its kind and count."""
    found: dict[str, Op] = {}
    counts: Counter[str] = Counter()
    for op in module:
        counts[op.name] += (name := symbol_name(op)) is None
        found[name or f"\0{op.name} {counts[op.name]}"] = op
    return found


def _stem(name: str) -> str:
    return name.rstrip("0123456789_")


def _spelled(name: str) -> str:
    return f"@{identifier(name)}"


class _Pair:
    """A symbol of each module, or of only one, with their ops lined up."""

    def __init__(self, old: Op | None, new: Op | None) -> None:
        self._old, self._new = old, new
        self._partners: dict[Value, Value] = {}
        """For a value of the new side, that of the old."""
        self._ops: list[tuple[Op, Op]] = []
        if old and new:
            self._pair_arguments(old, new)
            self._line_up([*old.walk(), old], [*new.walk(), new])

    def symbol_uses(self) -> Iterator[tuple[str, str]]:
        for old, new in self._ops:
            yield from zip(old.symbol_uses, new.symbol_uses, strict=False)

    def _line_up(self, old: Sequence[Op], new: Sequence[Op]) -> None:
        """First the ops in equal surroundings, and in the gaps those that are ever less alike."""
        spans = [(range(len(old)), range(len(new)))]
        for key in (self._surroundings, _kind, attrgetter("name"), attrgetter("types")):
            left_over: list[tuple[range, range]] = []
            for left, right in [(left, right) for left, right in spans if left and right]:
                found = common([key(old[i]) for i in left], [key(new[j]) for j in right])
                pairs = [(left[i], right[j]) for i, j in found]
                self._ops += [(old[i], new[j]) for i, j in pairs]
                left_over += gaps(pairs, left, right)
            spans = left_over
        for ours, theirs in self._ops:
            self._partners.update(zip(theirs.results, ours.results, strict=False))
            if ours.regions:
                self._pair_arguments(ours, theirs)

    def _surroundings(self, op: Op) -> Hashable:
        """A function's arguments are what tells one layer of a model from the next."""
        seen: list[Hashable] = [_kind(op)]
        for value in op.operands:
            if value.owner:
                seen.append(_kind(value.owner))
            elif value.block and value.block.parent in (self._old, self._new):
                seen.append(self._partners.get(value, value))
        return tuple(seen)

    def _pair_arguments(self, old: Op, new: Op) -> None:
        blocks = [[block for region in op.regions for block in region.blocks] for op in (old, new)]
        for ours, theirs in zip(*blocks, strict=False):
            pairs = [(i, i) for i in range(len(ours.arguments))]
            if len(ours.arguments) != len(theirs.arguments):
                pairs = common(*[[_outline(x.type) for x in b.arguments] for b in (ours, theirs)])
            self._partners.update({theirs.arguments[j]: ours.arguments[i] for i, j in pairs})

    def name_values(self, printer: SteadyPrinter) -> None:
        self._before = printer.lines(self._old, _WHOLE) if self._old else []
        for value, partner in self._partners.items():
            printer.share_name(value, partner)

    def lines(self, printer: SteadyPrinter, symbols: dict[str, str], context: int) -> Iterator[str]:
        before = self._before
        after = printer.lines(self._new, _WHOLE) if self._new else []
        after = [
            _renamed(x, lambda name: symbols.get(name, name)) if "@" in x else x for x in after
        ]
        self._note_constants(printer, after)
        if before == after or _without_layout(before) == _without_layout(after):
            return
        olds, news = [_values(side, printer) for side in (self._old, self._new)]
        names = {name: _written_name(value) or name for name, value in olds.items()}
        taken = set(names.values())
        for name in news.keys() - names.keys():
            written = _written_name(news[name]) or name
            names[name] = f"{written}'" if written in taken else written
        for hunk in hunks(before, after, context):
            changed = next(line for line in hunk if line[0] != " ")
            places = [
                _line_of(side, values, [x for x in hunk[hunk.index(changed) :] if x[0] != other])
                for side, values, other in ((self._old, olds, "+"), (self._new, news, "-"))
                if side
            ]
            owner = self._old or self._new
            where = f" in {_spelled(name)}" if owner and (name := symbol_name(owner) or "") else ""
            yield f"@@ {', '.join(places)}{where}"
            yield from _shortened([_as_written(line, names) for line in hunk])

    def _note_constants(self, printer: SteadyPrinter, lines: list[str]) -> None:
        """The text leaves out the numbers of weights, and is no place to compare them."""
        changed = [(old, new) for old, new in self._ops if old.signature is not new.signature]
        defining = {line.split()[0]: i for i, line in enumerate(lines) if changed and line.strip()}
        for old, new in changed:
            for key, theirs in new.attributes.items():
                if note := _how_far(old.attributes.get(key), theirs):
                    name = printer.name(new.results[0]) if new.results else ""
                    lines[defining.get(name, 0)] += f"  // {note}"


def _without_layout(lines: Sequence[str]) -> str:
    """An attribute that is kept as text keeps the spaces around its punctuation too."""
    return _STRING_OR_LAYOUT.sub(r"\1\2", " ".join(lines))


def _kind(op: Op) -> Hashable:
    if op.symbol_uses:
        return op.name, op.operand_types, op.types, *map(_stem, op.symbol_uses)
    return op.signature


def _outline(type: Type) -> Hashable:
    return type.shape if type.ranked else type


def _how_far(old: Attribute | None, new: Attribute) -> str:
    if not (isinstance(old, Dense) and isinstance(new, Dense) and old.type is new.type):
        return ""
    if old is new or old.type.size < 2 or old.data == new.data:
        return ""
    import numpy as np

    from passctl import compact, to_array
    from passctl_check.distances import distance

    apart = distance(*compact(to_array(old), to_array(new)))
    count = f"{np.count_nonzero(apart) * old.type.size // apart.size:,} of {old.type.size:,}"
    return f"{count} elements differ, by at most {apart.max(initial=0):.3g}"


def _values(symbol: Op | None, printer: SteadyPrinter) -> dict[str, Value]:
    ops = [symbol, *symbol.walk()] if symbol else []
    blocks = [b for op in ops for region in op.regions for b in region.blocks]
    values = [*[x for op in ops for x in op.results], *[x for b in blocks for x in b.arguments]]
    return {printer.name(value): value for value in values}


def _written_name(value: Value) -> str | None:
    """What the module's own text calls the value."""
    op = value.owner or (value.block.parent if value.block else None)
    source = op and [op, *op.ancestors()][-1].read_from
    origin = value.origin if isinstance(value, Argument) else op.origin if op else None
    if not (op and source) or origin is None:
        return None
    found = _WRITTEN_NAME.match(source.text, origin[0] if isinstance(origin, tuple) else origin)
    if found is None or value.owner is None or len(op.results) == 1:
        return found and found[0]
    return f"{found[0].partition(':')[0]}#{op.results.index(value)}"


def _renamed(line: str, rename: Callable[[str], str]) -> str:
    return _NAME_OR_STRING.sub(lambda found: rename(found[0]), line)


def _as_written(line: str, names: dict[str, str]) -> str:
    line = _renamed(line, lambda name: names.get(name, name))
    return _RESULT_GROUP.sub(lambda found: f"{found[1]}:{found[0].count('#')} =", line, count=1)


def _line_of(symbol: Op, values: dict[str, Value], lines: Sequence[str]) -> str:
    """That of the first op which these lines define."""
    defined = [
        values.get(line[1:].replace(",", " ").split()[0]) for line in lines if line[1:].strip()
    ]
    op = next((value.owner for value in defined if value and value.owner), None)
    is_heading = bool(lines) and not lines[0][1:].startswith(" ")
    last = next(reversed(symbol.walk()), symbol) if op is None else op
    return module_line(symbol if is_heading else last)


def _shortened(hunk: list[str]) -> Iterator[str]:
    """Of a long line, the start and the part where it leaves its counterpart."""
    sides = {mark: iter([x for x in hunk if x[0] == other]) for mark, other in ("-+", "+-")}
    for line in hunk:
        other = next(sides[line[0]], "") if line[0] in sides else ""
        text, mark, note = line.partition("  // ")
        if len(text) > _WIDTH:
            apart = (
                i for i, pair in enumerate(zip(text, other, strict=False)) if i and len({*pair}) > 1
            )
            start = next(apart, min(len(text), len(other))) - _WIDTH // 4
            head = _WIDTH // 3
            tail = (
                f" ... {text[start : start + _WIDTH - head]}" if start > head else text[head:_WIDTH]
            )
            is_cut = max(start, head) + _WIDTH - head < len(text)
            text = text[:head] + tail + " ..." * is_cut
        yield text + mark + note
