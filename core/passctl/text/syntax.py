"""Assembly formats: one string gives an op both its parser and its printer.

| element | stands for |
| --- | --- |
| `` `word` ``, `` `(` `` | itself; an empty literal drops a space, and a blank one adds it |
| `$field` | operands, an attribute as its codec spells it, regions or successors |
| `operands` | all operands |
| `type($field)`, `type(operands)`, `type(results)` | their types |
| `functional-type(a, b)` | `(types of a) -> types of b` |
| `same-type` | the one type of all operands and results, or else a functional type |
| `attr-dict`, `attr-dict-with-keyword` | the attributes that nothing else spells |
| `( ... $field^ ... )?` | the group, if the marked field is there |
| `custom<name>($field, ...)` | the class's `parse_name(p, draft)` and `print_name(out)` |

Types that a format leaves out come from the operands' definitions and the shape rule.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, overload

from passctl.errors import Error
from passctl.ir.fields import SEGMENT_SIZES, Field
from passctl.ir.ops import Op
from passctl.ir.types import Type, function_text, types_text
from passctl.text.draft import Draft, set_types

if TYPE_CHECKING:
    from passctl.text.parser import Parser
    from passctl.text.printer import Printer

_TOKEN = re.compile(r"`[^`]*`|\)\?|[\w$-]+(?:<\w+>)?(?:\([^()`]*\))?\^?|\S")
_NAME = re.compile(r"[\w-]+")
_ALL_TYPES = ("`:` functional-type(operands, results)", "`:` same-type")
_STARTS = {"operand": "%", "region": "{", "successor": "^"}


@dataclass(slots=True)
class _Element:
    parse: Callable[[Parser, Draft], None]
    print: Callable[[Printer, Op], str]
    literal: str | None = None
    field: Field | None = None


@dataclass(slots=True)
class _Group:
    elements: list[_Element | _Group]
    is_ahead: Callable[[Parser, Draft], bool]
    is_present: Callable[[Op], bool]

    def parse(self, p: Parser, draft: Draft) -> None:
        if self.is_ahead(p, draft):
            for element in self.elements:
                element.parse(p, draft)

    def shown(self, op: Op) -> list[_Element]:
        found: list[_Element] = []
        for element in self.elements:
            if isinstance(element, _Element):
                found.append(element)
            elif element.is_present(op):
                found += element.shown(op)
        return found


class Syntax:
    """A compiled format."""

    def __init__(self, cls: type[Op], format: str) -> None:
        self._cls = cls
        self._fields = cls.named_fields
        self._spelled: set[str] = {SEGMENT_SIZES} if cls.sized_segments else set()
        elements = self._group(iter(_TOKEN.findall(format)))[0]
        self._whole = _Group(elements, lambda p, draft: True, lambda op: True)
        self.parse = self._whole.parse
        self.ends_in_types = format.endswith(_ALL_TYPES)
        """Whether all after the last colon is the types of the operands and results."""

    def types(self, out: Printer, op: Op) -> str:
        """The end of the op's text, if the format `ends_in_types`."""
        last = self._whole.elements[-1]
        assert isinstance(last, _Element)
        return last.print(out, op)

    def print(self, out: Printer, op: Op) -> str:
        """What follows the op's name, spaced as MLIR spaces it."""
        pieces: list[str] = []
        spaced, after_punctuation = True, False
        for element in self._whole.shown(op):
            text = element.print(out, op)
            if element.literal in ("", " "):
                pieces.append(text)
                spaced, after_punctuation = False, True
            elif text:
                tight = ">)}]," if after_punctuation else "<>(){}[],"
                is_bracket = element.literal is not None and len(text) == 1
                pieces.append(" " + text if spaced and not (is_bracket and text in tight) else text)
                spaced = not (is_bracket and text in "<({[")
                after_punctuation = element.literal is not None and not text[0].isalpha()
        return "".join(pieces)

    def _group(self, tokens: Iterator[str]) -> tuple[list[_Element | _Group], Field | None]:
        elements: list[_Element | _Group] = []
        anchor = None
        for token in tokens:
            if token == ")?":
                break
            if token == "(":
                elements.append(self._optional(*self._group(tokens)))
            elif token[0] == "`":
                elements.append(_literal(token[1:-1]))
            else:
                head, *names = _NAME.findall(token)
                if token.endswith("^"):
                    anchor = self._field((head, *names)[-1], or_results=True)
                is_field = token[0] == "$"
                elements.append(self._variable(head) if is_field else self._directive(head, names))
        return elements, anchor

    def _field(self, name: str, *, or_results: bool = False) -> Field:
        if name == "operands" or (or_results and name == "results"):
            return Field("operand", "many", name=name)
        if name not in self._fields:
            raise TypeError(f"the syntax of {self._cls.__name__} names no field '{name}'")
        return self._fields[name]

    def _optional(self, elements: list[_Element | _Group], anchor: Field | None) -> _Group:
        visible = [e for e in elements if isinstance(e, _Element) and e.literal not in ("", " ")]
        if anchor is None or not visible:
            raise TypeError(f"an optional group of {self._cls.__name__} has no field marked with ^")
        first = visible[0]

        def is_ahead(p: Parser, draft: Draft) -> bool:
            if token := first.literal or (first.field and _STARTS.get(first.field.kind)):
                return p.peek(token)
            return _parses(first, p, draft)

        def is_present(op: Op) -> bool:
            if anchor.kind == "attribute":
                return anchor.key in op.attributes
            found = _items(op, anchor)
            return any(r.blocks for r in found) if anchor.kind == "region" else bool(found)

        return _Group(elements, is_ahead, is_present)

    def _variable(self, name: str) -> _Element:
        field = self._field(name)
        if field.kind == "attribute":
            self._spelled.add(field.key)
            codec = field.codec
            return _Element(
                lambda p, draft: draft.__setitem__(name, codec.parse(p, draft.spelling)),
                lambda out, op: codec.text(op.sig.values[name], op.sig.spelling),
            )

        if (field.kind, field.count) == ("operand", "one"):
            return _Element(
                lambda p, draft: draft.__setitem__(name, p.operand()),
                lambda out, op: out.name(getattr(op, name)),
                field=field,
            )

        def parse(p: Parser, draft: Draft) -> None:
            read = getattr(p, field.kind)
            if field.count == "one" or p.peek(_STARTS[field.kind]):
                if field.count != "many":
                    draft[name] = read()
                else:
                    draft[name] = p.operands() if field.kind == "operand" else p.separated(read)

        def print(out: Printer, op: Op) -> str:
            if field.kind == "operand":
                return out.names(_items(op, field))
            return ", ".join(map(getattr(out, field.kind), _items(op, field)))

        return _Element(parse, print, field=field)

    def _directive(self, head: str, names: list[str]) -> _Element:
        if head == "operands":
            return self._variable(head)
        if head in ("attr-dict", "attr-dict-with-keyword"):
            return _dictionary(self._spelled, "attributes" if head.endswith("keyword") else "")
        if head == "custom":
            self._spelled.update([self._field(name).key for name in names[1:]])
            printer = getattr(self._cls, f"print_{names[0]}")
            return _Element(
                getattr(self._cls, f"parse_{names[0]}"), lambda out, op: printer(op, out)
            )
        if head == "same-type":
            return _Element(_parse_same_type, _print_same_type)
        fields = [self._field(name, or_results=True) for name in names]
        if (head, len(fields)) == ("type", 1):
            return _types(*fields)
        if (head, len(fields)) == ("functional-type", 2):
            return _functional_type(*fields)
        raise TypeError(f"the syntax of {self._cls.__name__} has an unknown element '{head}'")


def _parses(element: _Element, p: Parser, draft: Draft) -> bool:
    start = p.pos
    try:
        element.parse(p, Draft(draft.cls, draft.name))
    except Error:
        return False
    finally:
        p.pos = start
    return True


def _items(op: Op, field: Field) -> Any:
    found = getattr(op, field.name)
    return found if field.count == "many" else () if found is None else (found,)


def _literal(text: str) -> _Element:
    tokens = text.split()

    def parse(p: Parser, draft: Draft) -> None:
        for token in tokens:
            if not p.accept(token):
                raise p.expected(f"'{token}'")

    return _Element(parse, lambda out, op: text, text)


def _dictionary(spelled: set[str], keyword: str) -> _Element:
    def parse(p: Parser, draft: Draft) -> None:
        if p.accept(keyword) if keyword else p.peek("{"):
            draft.attributes |= p.dictionary()

    def print(out: Printer, op: Op) -> str:
        text = out.attributes(op, spelled)
        return f"{keyword} {text}" if text and keyword else text

    return _Element(parse, print)


def _store_types(draft: Draft, field: Field, types: list[Type]) -> None:
    if field.name == "results":
        draft.types = types
    else:
        set_types(draft[field.name], types)


def _types_of(op: Op, field: Field) -> tuple[Type, ...]:
    return tuple([value.type for value in _items(op, field)])


def _types(field: Field) -> _Element:
    def parse(p: Parser, draft: Draft) -> None:
        count = draft.cls.result_count if field.name == "results" else len(draft[field.name])
        types = [p.type()] if count == 1 else p.types() if count else []
        _store_types(draft, field, types)

    return _Element(parse, lambda out, op: types_text(_types_of(op, field)))


def _functional_type(inputs: Field, outputs: Field) -> _Element:
    def parse(p: Parser, draft: Draft) -> None:
        found = p.functional_type()
        _store_types(draft, inputs, found[0])
        _store_types(draft, outputs, found[1])

    return _Element(
        parse, lambda out, op: function_text(_types_of(op, inputs), _types_of(op, outputs))
    )


def _parse_same_type(p: Parser, draft: Draft) -> None:
    names = draft.operands
    if p.peek("("):
        inputs, draft.types = p.functional_type()
    else:
        draft.types = [p.type()]
        inputs = draft.types * len(names)
    set_types(names, inputs)


def _print_same_type(out: Printer, op: Op) -> str:
    inputs, outputs = op.sig.operand_types, op.sig.result_types
    return outputs[0].text if len({*inputs, *outputs}) == 1 else function_text(inputs, outputs)


_compiled: dict[tuple[type[Op], str], Syntax | None] = {}


@overload
def syntax_of(cls: type[Op], spelling: str, *, required: Literal[True]) -> Syntax: ...
@overload
def syntax_of(cls: type[Op], spelling: str) -> Syntax | None: ...
def syntax_of(cls: type[Op], spelling: str, *, required: bool = False) -> Syntax | None:
    """The class's format for a spelling, compiled on first use."""
    if (cls, spelling) not in _compiled:
        format = cls.syntax.get(spelling) if isinstance(cls.syntax, Mapping) else cls.syntax
        _compiled[cls, spelling] = None if format is None else Syntax(cls, format)
    syntax = _compiled[cls, spelling]
    if syntax is None and required:
        name = f"{spelling}.{cls.mnemonic}"
        raise Error(f"'{name}' has only the generic form: \"{name}\"(...) : (...) -> ...")
    return syntax
