"""The builtin attributes that are not numbers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from passctl.ir.interning import Attribute

_NEEDS_ESCAPE = re.compile(r"[^ !#-\[\]-~]")
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)")
_ESCAPED = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
WORD = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)


def _escape(found: re.Match[str]) -> str:
    if found[0] == "\\":
        return "\\\\"
    return "".join([f"\\{byte:02X}" for byte in found[0].encode(errors="surrogateescape")])


def quoted(text: str) -> str:
    """A string literal. Bytes that are not UTF-8 are held as lone surrogates."""
    return f'"{_NEEDS_ESCAPE.sub(_escape, text)}"'


def unescaped(content: str) -> str:
    """What stands between the quotes of a literal. Raises `ValueError` for an unknown escape."""
    raw = content.encode(errors="surrogateescape")
    raw = _ESCAPE.sub(lambda m: _ESCAPED.get(m[1]) or bytes.fromhex(m[1].decode()), raw)
    return raw.decode(errors="surrogateescape")


def identifier(name: str) -> str:
    """`name`, in quotes if it needs them."""
    return name if WORD.fullmatch(name) else quoted(name)


class StringAttr(Attribute):
    """`"text"`."""

    _mixes_numbers = False
    value: str

    def __str__(self) -> str:
        return quoted(self.value)


class UnitAttr(Attribute):
    """An attribute that says all by being there."""

    def __str__(self) -> str:
        return "unit"


class SymbolRef(Attribute):
    """`@name`, or `@name::@nested`."""

    _mixes_numbers = False
    name: str
    nested: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "::".join([f"@{identifier(part)}" for part in (self.name, *self.nested)])


class ArrayAttr(Attribute):
    """`[a, b]`."""

    _mixes_numbers = False
    items: tuple[Attribute, ...]

    def __str__(self) -> str:
        texts = [
            text.removesuffix(" : i64") if text[-7:-6].isdigit() else text
            for text in map(str, self.items)
        ]
        return f"[{', '.join(texts)}]"


class DictAttr(Attribute):
    """`{key = value}`, sorted by key. Make these with `dictionary`."""

    _mixes_numbers = False
    entries: tuple[tuple[str, Attribute], ...]

    def __str__(self) -> str:
        return dictionary_text(self.entries)


class OpaqueAttr(Attribute):
    """An attribute that no class stands for, kept as it was written. Codecs can read it."""

    _mixes_numbers = False
    source: str

    def __str__(self) -> str:
        return self.source


def dictionary(entries: Mapping[str, Attribute]) -> DictAttr:
    return DictAttr(tuple(sorted(entries.items())))


def dictionary_text(entries: Iterable[tuple[str, Attribute]]) -> str:
    items = [identifier(k) if v is UNIT else f"{identifier(k)} = {v!s}" for k, v in entries]
    return f"{{{', '.join(items)}}}"


UNIT = UnitAttr()
