"""Python source, laid out as ruff lays it out."""

from __future__ import annotations

import json
import keyword
import re
import textwrap
from collections.abc import Container, Iterable
from typing import NamedTuple

WIDTH = 100
INDENT = "    "
_QUOTES = dict.fromkeys(map(ord, '"\u2018\u2019'), "'")
_WORD = re.compile(
    r"[0-9]+D(?![a-z])|(?:[A-Z]+(?![a-z])|[A-Z]?[a-z]+)(?:[0-9]++(?!D(?![a-z]))[a-z]*)*|[0-9]+"
)


class Call(NamedTuple):
    """A call, or with other brackets a list or a dictionary."""

    head: str
    items: tuple[Code, ...]
    brackets: str = "()"


class Text(NamedTuple):
    """A string that may be split over lines."""

    value: str


Code = str | Call | Text


def call(head: str, *items: Code | None, **keywords: Code | None) -> Call:
    """Arguments that are `None` are left out."""
    named = [_prefixed(f"{key}=", item) for key, item in keywords.items() if item is not None]
    return Call(head, (*[item for item in items if item is not None], *named))


def listed(items: Iterable[Code], brackets: str = "[]") -> Call:
    return Call("", tuple(items), brackets)


def _prefixed(prefix: str, code: Code) -> Code:
    return code._replace(head=prefix + code.head) if isinstance(code, Call) else prefix + flat(code)


def string(text: str) -> str:
    if text.count('"') > text.count("'"):
        return repr(text)
    return json.dumps(text, ensure_ascii=False)


def flat(code: Code) -> str:
    if isinstance(code, Call):
        return f"{code.head}{code.brackets[0]}{', '.join(map(flat, code.items))}{code.brackets[1]}"
    return string(code.value) if isinstance(code, Text) else code


def statement(start: str, code: Code, end: str = "", indent: str = "") -> str:
    """On one line if it fits, and otherwise with a line for each item."""
    line = f"{indent}{start}{flat(code)}{end}"
    if len(line) <= WIDTH or isinstance(code, str):
        return line
    if isinstance(code, Text):
        inner = indent + INDENT * bool(start)
        room = WIDTH - len(inner + end) - (len(string(code.value)) - len(code.value))
        pieces = textwrap.wrap(
            code.value, max(room, 40), drop_whitespace=False, break_on_hyphens=False
        )
        lines = "\n".join([inner + string(piece) for piece in pieces])
        return f"{indent}{start}(\n{lines}\n{indent}){end}" if start else lines + end
    items = [statement("", item, ",", indent + INDENT) for item in code.items]
    opener, closer = code.brackets[0], code.brackets[1]
    return "\n".join([f"{indent}{start}{code.head}{opener}", *items, f"{indent}{closer}{end}"])


def comment(text: str, indent: str = "") -> str:
    start = f"{indent}# "
    return textwrap.fill(one_line(text), WIDTH, initial_indent=start, subsequent_indent=start)


def docstring(text: str, indent: str = INDENT) -> str:
    text = one_line(text).replace("\\", "\\\\").translate(_QUOTES).rstrip(".")
    text = f'"""{text[:1].upper()}{text[1:]}."""'
    if len(indent + text) <= WIDTH:
        return indent + text
    lines = textwrap.fill(text[:-3], WIDTH, initial_indent=indent, subsequent_indent=indent)
    return f'{lines}\n{indent}"""' if "\n" in lines else f'{lines}"""  # noqa: E501'


def one_line(text: str) -> str:
    return " ".join("".join([c if c.isprintable() else " " for c in text]).split())


def snake_case(name: str) -> str:
    return "_".join(_WORD.findall(name.replace("MemRef", "Memref"))).lower()


def unused(name: str, taken: Container[str], suffix: str = "_") -> str:
    """A name that Python allows, and that is not taken."""
    name = name if name.isidentifier() else f"n{name}"
    while keyword.iskeyword(name) or name in taken:
        name += suffix
    return name
