"""The syntax of functions. It goes by MLIR's keys, whether or not they are an op's fields."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

from passctl.ir.attributes import (
    WORD,
    ArrayAttr,
    DictAttr,
    StringAttr,
    SymbolRef,
    dictionary,
)
from passctl.ir.interning import Attribute
from passctl.ir.ops import Op
from passctl.ir.types import FunctionType, Type, results_text
from passctl.text.draft import Draft, Name
from passctl.text.elements import NeedsGenericForm
from passctl.text.plain_types import PLAIN_TENSOR

if TYPE_CHECKING:
    from passctl.text.parser import Parser
    from passctl.text.printer import Printer

KEYS = ("sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs")
_VISIBILITIES = ("public", "private", "nested")
# As exporters write each of a thousand results. The empty alternative ends a run.
_NAMED_RESULTS = re.compile(
    rf'({PLAIN_TENSOR}) \{{({WORD.pattern}) = "([^"\\\n]*+)"\}}, (?=t)|', re.ASCII
)
_Entry = tuple[Type, Mapping[str, Attribute]]


def parse_function(p: Parser, draft: Draft) -> None:
    given = draft.attributes
    if not p.peek("@"):
        given["sym_visibility"] = StringAttr(p.choice(_VISIBILITIES))
    given["sym_name"] = StringAttr(p.symbol())
    named: list[Name] = []
    inputs: list[_Entry] = []
    p.expect("(")
    if p.peek("%"):
        named = p.arguments()
        inputs = [(cast("Type", name.type), name.attributes) for name in named]
    elif not p.peek(")"):
        inputs = p.separated(lambda: (p.type(), p.optional_dictionary()))
    p.expect(")")
    own = getattr(draft.cls, "parse_result_type", None)
    result_type = partial(own, p, draft, named) if own else p.type
    outputs: list[_Entry] = []
    if p.accept("->"):
        outputs = _results(p, result_type) if p.peek("(") else [(result_type(), {})]
    for key, entries in (("arg_attrs", inputs), ("res_attrs", outputs)):
        if any(dictionaries := [attributes for _, attributes in entries]):
            given[key] = ArrayAttr(tuple(map(dictionary, dictionaries)))
    sides = [tuple([type for type, _ in entries]) for entries in (inputs, outputs)]
    given["function_type"] = FunctionType(*sides)
    if p.accept("attributes"):
        given |= p.dictionary()
    if p.peek("{") and not p.peek("{-#"):
        draft[draft.cls.region_fields[0].name] = p.region(named)


def _results(p: Parser, result_type: Callable[[], Type]) -> list[_Entry]:
    entries: list[_Entry] = []

    def read_on() -> None:
        for plain in _NAMED_RESULTS.finditer(p.text, p.pos) if result_type == p.type else ():
            spelled, key, name = plain.groups()
            if not (spelled and (type := p.plain_types[spelled])):
                p.pos = plain.start()
                break
            entries.append((type, {key: StringAttr(name)}))
        entries.append((result_type(), p.optional_dictionary()))

    p.delimited("(", read_on, ")")
    return entries


def print_function(out: Printer, op: Op, spelled: set[str]) -> str:
    """`spelled` has the keys that are left out of the dictionary."""
    name, visibility, type, arg_attrs, res_attrs = map(op.attributes.get, KEYS)
    word = visibility.value if isinstance(visibility, StringAttr) else ""
    body = op.regions[0]
    if not (isinstance(name, StringAttr) and isinstance(type, FunctionType)):
        raise NeedsGenericForm
    if visibility is not None and word not in _VISIBILITIES:
        raise NeedsGenericForm
    notes = _notes(arg_attrs, len(type.inputs))
    if not body.blocks:
        listed = _annotated(type.inputs, notes)
    elif body.block.argument_types == type.inputs:
        listed = ", ".join(map(out.argument, body.arguments, notes))
    else:
        raise NeedsGenericForm
    parts = [word, f"{SymbolRef(name.value)}({listed})"]
    if any(notes := _notes(res_attrs, len(type.outputs))):
        parts.append(f"-> ({_annotated(type.outputs, notes)})")
    elif type.outputs:
        parts.append(f"-> {results_text(type.outputs)}")
    if others := out.attributes(op, spelled):
        parts.append(f"attributes {others}")
    if body.blocks:
        parts.append(out.region(body, arguments=False))
    return " ".join(filter(None, parts))


def _notes(dictionaries: Attribute | None, count: int) -> list[str]:
    """The text of each argument's or result's attributes."""
    if dictionaries is None or dictionaries is ArrayAttr(()):
        return [""] * count
    items = dictionaries.items if isinstance(dictionaries, ArrayAttr) else ()
    notes = [item.text if item.entries else "" for item in items if isinstance(item, DictAttr)]
    if not len(items) == len(notes) == count:
        raise NeedsGenericForm
    return notes


def _annotated(types: Sequence[Type], notes: list[str]) -> str:
    return ", ".join(
        [f"{type.text} {note}".rstrip() for type, note in zip(types, notes, strict=True)]
    )
