"""Writes MLIR text. Each signature is printed once, into a template with holes for names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import partial
from itertools import chain, count
from operator import itemgetter
from typing import NamedTuple, cast

from passctl.bulk import bulk_work
from passctl.ir.attributes import dictionary_text, quoted
from passctl.ir.blocks import Block, Region
from passctl.ir.builtin import PROPERTIES, Module, Unregistered
from passctl.ir.cloning import fingerprint
from passctl.ir.dense import Data, Dense, DenseResource
from passctl.ir.dialect import ISOLATED
from passctl.ir.locations import UNKNOWN, Location, Origin
from passctl.ir.ops import Op
from passctl.ir.types import function_text
from passctl.ir.values import Argument, Value
from passctl.text.elements import NeedsGenericForm
from passctl.text.resources import section_text
from passctl.text.syntax import syntax_of

# Marks a place in an op's text. It cannot come from a module, where strings escape it.
_HOLE = "\0"
_MARK = "\1"
_BLOB_STEP = 1 << 16
_BELOW_100 = [*map(str, range(100))]
_TWO_DIGITS = [digits.zfill(2) for digits in _BELOW_100]


class _Form(NamedTuple):
    """The text of like ops, with `%s` for each name."""

    text: str
    arrange: Callable[[tuple[str, ...]], object]
    """Picks those from the names of the results, the operands, and the values of the body."""
    is_argument: list[bool]


def print_op(
    op: Op, *, generic: bool = False, locations: bool = False, cache: bool = True
) -> Iterator[str]:
    """The text of `op`, with its aliases and blobs, in pieces. Weights are spelled as they go."""
    printer = Printer(generic=generic, locations=locations, cache=cache)
    with bulk_work():
        pieces = printer.run(op)
    start = 0
    for end, data in enumerate(pieces if printer.has_blobs else ()):
        if isinstance(data, str):
            continue
        yield "".join(cast("list[str]", pieces[start:end]))
        for i in range(0, len(data), _BLOB_STEP):
            yield memoryview(data)[i : i + _BLOB_STEP].hex().upper()
        start = end + 1
    del pieces[:start]
    yield "".join(cast("list[str]", pieces))


def _numbered(prefix: str) -> Callable[[], str]:
    """Gives `prefix` with 0, 1, 2 and so on. Joining is much quicker than spelling a number."""
    hundreds = (map(f"{prefix}{hundred}".__add__, _TWO_DIGITS) for hundred in count(1))
    return chain(map(prefix.__add__, _BELOW_100), chain.from_iterable(hundreds)).__next__


class _Withheld(Dense):
    """Stands for a large constant in an op's text, so that the digits are never copied."""

    def body(self) -> str:
        return f'dense<"0x{_HOLE}">'


class Printer:
    """Custom syntax calls the public methods, each of which returns text."""

    def __init__(self, *, generic: bool, locations: bool, cache: bool) -> None:
        self._generic = generic
        self._cache = cache
        self.locations = locations
        self._out: list[str | Data] = []
        self._restart_names()
        self._labels: dict[Block, str] = {}
        self._aliases: dict[Location, str] = {}
        self._alias_lines: list[str] = []
        self._resources: dict[DenseResource, None] = {}
        self._templates: dict[str, dict[Hashable, list[str]]] = defaultdict(dict)
        self._forms: dict[Hashable, _Form] = {}
        self._requested: list[tuple[Region, bool, bool]] = []
        self._within = ""
        """The default dialect in the regions of the op that was spelled last."""
        self.last_dictionary_of: Op | None = None
        self.has_blobs = False
        """Whether any piece is bytes that are still to be spelled."""

    def run(self, op: Op) -> list[str | Data]:
        self._op(op, "", Module.default_dialect)
        others = op.resources if isinstance(op, Module) else {}
        self.has_blobs |= bool(self._resources)
        self._out += (*self._alias_lines, *section_text(self._resources, others))
        return self._out

    def _restart_names(self) -> None:
        self._fresh, self._fresh_argument = _numbered("%"), _numbered("%arg")
        self._names: dict[Value, str] = defaultdict(self._fresh)

    # For custom syntax.

    def name(self, value: Value) -> str:
        if isinstance(value, Argument) and value not in self._names:
            self._names[value] = self._fresh_argument()
        return self._names[value]

    def names(self, values: Iterable[Value]) -> str:
        return ", ".join([self._names.get(value) or self.name(value) for value in values])

    def share_name(self, argument: Value, named: Value) -> None:
        """Gives an argument the name of another, for regions that share one argument list."""
        self._names[argument] = self.name(named)

    def argument(self, argument: Argument, attributes: str = "") -> str:
        """`%name: type`, with its location if those are printed."""
        text = f"{self.name(argument)}: {argument.type.text} {attributes}".rstrip()
        return text + self._location(argument.origin) if self.locations else text

    def attributes(self, op: Op, skip: Collection[str] = ()) -> str:
        """The dictionary of attributes whose keys are not in `skip`; nothing if there are none."""
        self.last_dictionary_of = op
        entries = [entry for entry in op.attributes.items() if entry[0] not in skip]
        return dictionary_text(entries) if entries else ""

    def successor(self, block: Block) -> str:
        return self._labels.setdefault(block, f"^bb{len(self._labels)}")

    def region(self, region: Region, *, arguments: bool = True, terminator: bool = True) -> str:
        """A mark where the region goes, with or without its entry block's arguments."""
        self._requested.append((region, arguments, terminator))
        return _HOLE

    # Ops.

    def _ops(self, op: Op | None, stop: Op | None, indent: str, inside: str) -> None:
        out, names = self._out, self._names
        templates, located = self._templates[inside], self.locations
        while True:  # Python 3.11 optimizes a loop sooner if it jumps back without a condition.
            if op is stop or op is None:
                return
            sig = op.sig
            pieces = templates.get(sig) or self._template(op, inside)
            if not pieces:
                if op.regions and op.regions[0].shared and self._cache and not located:
                    out.append(self._with_shared_body(op, indent, inside))
                else:
                    self._op(op, indent, inside)
                op = op.next
                continue
            name = names[op if sig.simple else op.results[0]]
            # The common arities are written out: this loop is most of the time spent printing.
            if len(pieces) == 3:
                (a, b), (head, middle, tail) = op.operands, pieces
                out += (indent, name, head, names[a], middle, names[b], tail)
            elif len(pieces) == 2:
                out += (indent, name, pieces[0], names[op.operands[0]], pieces[1])
            else:
                out += (indent, name, pieces[0])
                for value, piece in zip(op.operands, pieces[1:], strict=True):
                    out += (names[value], piece)
            if located:
                out[-1] = f"{pieces[-1][:-1]}{self._location(op.origin)}\n"
            op = op.next

    def _template(self, op: Op, inside: str) -> list[str]:
        """The text around the operands of a one-line op with one result; empty for other ops."""
        if not self._cache or len(op.sig.result_types) != 1 or type(op).successor_fields:
            return []
        if op.regions and (
            self.locations or not (op.shared_body or all(map(_is_short, op.regions)))
        ):
            return []
        if not op.operands and _weights(op):
            return []
        key = (op.sig, op.shared_body or fingerprint(op)) if type(op).region_fields else op.sig
        templates = self._templates[inside]
        if key not in templates:
            like = op.clone() if op.shared_body else op  # Printing it may build its body.
            templates[key] = self._with_other_types(op, inside) or self._make_template(like, inside)
        return templates[key]

    def _with_other_types(self, op: Op, inside: str) -> list[str]:
        """Ops that differ only in their types share all that comes before those."""
        sig = op.sig
        syntax = None if self._generic or not sig.simple else syntax_of(sig.cls, sig.spelling)
        if not (syntax and syntax.ends_in_types and op.operands and op.has_custom_form()):
            return []
        key, heads = (sig.name, len(op.operands), *sig.attributes.items()), self._templates[inside]
        if key not in heads:
            pieces = self._make_template(op, inside)
            ending = f"{syntax.types(self, op)}\n"
            heads[key] = pieces and [*pieces[:-1], pieces[-1].removesuffix(ending)]
            return pieces
        head = heads[key]
        return head and [*head[:-1], f"{head[-1]}{syntax.types(self, op)}\n"]

    def _make_template(self, op: Op, inside: str) -> list[str]:
        operands, names, numbers = op.operands, self._names, self._fresh_argument
        # Stand-ins tell the operands apart where the op uses one value twice.
        op.operands = Block(op.sig.operand_types).arguments
        marks = [*map(str, range(len(operands)))]
        self._names = {v: f"{_HOLE}{marks[i]}{_HOLE}" for i, v in enumerate(op.operands)}
        self._fresh_argument = lambda: "%unnumbered"  # For a region, which spoils the template.
        try:
            text = self._text(op, inside)
        finally:
            op.operands, self._names, self._fresh_argument = operands, names, numbers
        has_regions, self._requested = bool(self._requested), []
        parts = f" = {text}\n".split(_HOLE)
        return parts[::2] if parts[1::2] == marks and not has_regions and "\n" not in text else []

    def _with_shared_body(self, op: Op, indent: str, inside: str) -> str:
        """The lines of an op and its body, which differ from those of its like only in names."""
        key = (op.sig, op.shared_body, indent, inside)
        if (form := self._forms.get(key)) is None:
            form = self._forms[key] = self._make_form(op, indent, inside)
        results, names = self._result_names(op), self._names
        operands = [names.get(value) or self.name(value) for value in op.operands]
        fresh = [self._fresh_argument() if each else self._fresh() for each in form.is_argument]
        return form.text % form.arrange((results, *operands, *fresh))

    def _make_form(self, op: Op, indent: str, inside: str) -> _Form:
        """Prints a copy with a numbered mark for each name."""
        operands, is_argument = Block(op.sig.operand_types).arguments, list[bool]()

        def mark(of_argument: bool) -> str:
            is_argument.append(of_argument)
            return f"{_MARK}{len(operands) + len(is_argument)}{_MARK}"

        outer = self._out, self._names, self._fresh, self._fresh_argument
        self._fresh, self._fresh_argument = partial(mark, False), partial(mark, True)
        self._out, self._names = [], defaultdict(self._fresh)
        self._names |= {value: f"{_MARK}{value.index + 1}{_MARK}" for value in operands}
        try:
            copy = op.rebuild(operands, regions=[region.clone() for region in op.regions])
            self._op(copy, indent, inside, f"{_MARK}0{_MARK}")
            parts = "".join(cast("list[str]", self._out)).replace("%", "%%").split(_MARK)
        finally:
            self._out, self._names, self._fresh, self._fresh_argument = outer
        return _Form("%s".join(parts[::2]), itemgetter(*map(int, parts[1::2])), is_argument)

    def _op(self, op: Op, indent: str, inside: str, results: str | None = None) -> None:
        write = self._out.append
        results = self._result_names(op) if results is None else results
        isolated = op.has_trait(ISOLATED) and not self._names
        outer = (self._fresh, self._fresh_argument, self._names)
        if isolated:
            self._restart_names()
        sig, weights = op.sig, _weights(op)
        if weights:
            op.sig = sig.replace(
                attributes={**sig.attributes, "value": _Withheld(weights.type, b"")}
            )
        try:
            first, *rest = self._text(op, inside).split(_HOLE)
        finally:
            op.sig = sig
        requested, self._requested, within = self._requested, [], self._within
        write(f"{indent}{results}{first}".replace("\n", "\n" + indent))
        if weights:
            self._out += [weights.data, rest.pop()]
            self.has_blobs = True
        for (region, arguments, terminator), text in zip(requested, rest, strict=True):
            self._region(region, indent, within, arguments, terminator)
            write(text.replace("\n", "\n" + indent))
        write(f"{self._location(op.origin)}\n" if self.locations else "\n")
        if isolated:
            self._fresh, self._fresh_argument, self._names = outer

    def _result_names(self, op: Op) -> str:
        results = op.results
        if len(results) > 1 and not any(result in self._names for result in results):
            group = self._fresh()
            self._names.update({result: f"{group}#{i}" for i, result in enumerate(results)})
            return f"{group}:{len(results)} = "
        return f"{self.names(results)} = " if results else ""

    def _text(self, op: Op, inside: str) -> str:
        """All after the results, with a mark for each region."""
        text = self._custom_text(op, inside)
        self._within = "" if text is None else type(op).default_dialect
        text = text or self._generic_text(op)
        if "dense_resource<" in text:
            for attribute in op.attributes.values():
                parts = [part for part in attribute.walk() if isinstance(part, DenseResource)]
                self._resources.update(dict.fromkeys(parts))
        return text

    def _custom_text(self, op: Op, inside: str) -> str | None:
        syntax = None if self._generic else syntax_of(type(op), op.spelling)
        if not (syntax and op.has_custom_form()):
            return None
        prefix, _, short = op.name.partition(".")
        try:
            return (short if prefix == inside and "." not in short else op.name) + syntax.print(
                self, op
            )
        except NeedsGenericForm:
            self._requested = []
            return None

    def _generic_text(self, op: Op) -> str:
        text = f"{quoted(op.name)}({self.names(op.operands)})"
        if op.successors:
            text += f"[{', '.join(map(self.successor, op.successors))}]"
        if isinstance(op, Unregistered):
            own: Collection[str] = (PROPERTIES,)
            properties = str(op.attributes.get(PROPERTIES, ""))
        else:
            own = type(op).keys
            properties = self.attributes(op, op.attributes.keys() - own)
        if properties:
            text += f" <{properties}>"
        if op.regions:
            text += f" ({', '.join(map(self.region, op.regions))})"
        if others := self.attributes(op, own):
            text += f" {others}"
        return f"{text} : {function_text(op.sig.operand_types, op.sig.result_types)}"

    def _region(
        self, region: Region, indent: str, inside: str, arguments: bool, terminator: bool
    ) -> None:
        write = self._out.append
        write("{\n")
        self._labels.update({block: f"^bb{i}" for i, block in enumerate(region.blocks)})
        for position, block in enumerate(region.blocks):
            needs_label = not block.first and (
                self._generic or not isinstance(region.parent, Module)
            )
            if position or (arguments and (block.arguments or needs_label)):
                listed = ", ".join(map(self.argument, block.arguments))
                write(f"{indent}{self._labels[block]}{f'({listed})' if listed else ''}:\n")
            self._ops(block.first, None if terminator else block.last, indent + "  ", inside)
        write(indent + "}")

    def _location(self, origin: Origin) -> str:
        location = origin[1] if isinstance(origin, tuple) else UNKNOWN
        return f" loc({self._aliases.get(location) or self._define_alias(location)})"

    def _define_alias(self, location: Location) -> str:
        aliases, pending = self._aliases, [location]
        while pending:
            parts = pending[-1].parts
            missing = [p for p in parts if isinstance(p, Location) and p not in aliases]
            if missing:
                pending += missing
            elif (ready := pending.pop()) not in aliases:
                aliases[ready] = alias = f"#loc{len(aliases)}"
                content = "".join([p if isinstance(p, str) else aliases[p] for p in parts])
                self._alias_lines.append(f"{alias} = loc({content})\n")
        return aliases[location]


def _weights(op: Op) -> Dense | None:
    """The literal of a large constant that is printed in hexadecimal."""
    literal = op.literal
    is_large = type(literal) is Dense and len(literal.data) > _BLOB_STEP
    return literal if literal and is_large and literal.is_blob else None


def _is_short(region: Region) -> bool:
    """Whether a syntax might imply the region: one op and a terminator."""
    if len(region.blocks) != 1 or (first := region.block.first) is None:
        return False
    return not first.regions and (first.next is None or first.next.next is None)


class SteadyPrinter(Printer):
    """Prints a module again and again, each value under the name that it had the first time."""

    def __init__(self) -> None:
        super().__init__(generic=False, locations=False, cache=True)
        self._names[Value()] = ""  # With a name taken, no function starts its numbering anew.

    def lines(self, module: Op, longest: int) -> list[str]:
        self._out = []
        self._op(module, "", Module.default_dialect)
        lines = "".join([piece for piece in self._out if isinstance(piece, str)]).split("\n")[:-1]
        return [line if len(line) <= longest else f"{line[:longest]}..." for line in lines]

    def _result_names(self, op: Op) -> str:
        return f"{self.names(op.results)} = " if op.results else ""
