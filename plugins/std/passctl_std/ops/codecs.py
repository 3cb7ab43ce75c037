"""How the attributes of `arith` and its neighbours are stored and spelled."""

from __future__ import annotations

import re
from collections.abc import Sequence

from passctl import (
    Attribute,
    AttributeParser,
    Codec,
    OpaqueAttr,
    Scalar,
    Type,
    dense,
    i32,
)

NO_FLAGS: frozenset[str] = frozenset()


class Flags(Codec[frozenset[str]]):
    """A set of words, `#arith.name<a, b>`. `every` is a word that stands for all of them."""

    def __init__(self, name: str, words: Sequence[str], separator: str, every: str = "") -> None:
        self.name = name
        self.words = words
        self.separator = separator
        self.every = every
        self.description = f"#arith.{name}<...> with any of {', '.join(words)}"
        self._meanings = {"none": NO_FLAGS} | {word: frozenset([word]) for word in words}
        if every:
            self._meanings[every] = frozenset(words)

    def _union(self, words: Sequence[str]) -> frozenset[str]:
        if not all(word in self._meanings for word in words):
            raise self.mismatch()
        return NO_FLAGS.union(*[self._meanings[word] for word in words])

    def decode(self, attribute: Attribute, spelling: str) -> frozenset[str]:
        pattern = rf"#arith\.{self.name}<([\w\s,]+)>"
        found = isinstance(attribute, OpaqueAttr) and re.fullmatch(pattern, attribute.source)
        if not found:
            raise self.mismatch()
        return self._union([word.strip() for word in found[1].split(",")])

    def encode(self, value: frozenset[str], spelling: str) -> Attribute:
        return OpaqueAttr(f"#arith.{self.name}{self.text(value, spelling)}")

    def parse(self, p: AttributeParser, spelling: str) -> frozenset[str]:
        return self._union(p.delimited("<", lambda: p.choice(self._meanings), ">"))

    def text(self, value: frozenset[str], spelling: str) -> str:
        if self.every and value == self._meanings[self.every]:
            return f"<{self.every}>"
        return f"<{self.separator.join([word for word in self.words if word in value]) or 'none'}>"

    def upgrade(self, attribute: Attribute, spelling: str) -> Attribute | None:
        flags = self.decode(attribute, spelling)
        return self.encode(flags, spelling) if flags else None


class Numbered(Codec[str]):
    """One of some words, stored as its position among them."""

    def __init__(self, words: Sequence[str], type: Type) -> None:
        self.words = words
        self.type = type
        self.description = f"an {type} from 0 to {len(words) - 1}"

    def decode(self, attribute: Attribute, spelling: str) -> str:
        position: int = Scalar(self.type).decode(attribute, spelling)
        if not 0 <= position < len(self.words):
            raise self.mismatch()
        return self.words[position]

    def encode(self, value: str, spelling: str) -> Attribute:
        return dense(self.words.index(value), self.type)

    def parse(self, p: AttributeParser, spelling: str) -> str:
        return p.choice(self.words)

    def text(self, value: str, spelling: str) -> str:
        return value


FASTMATH = Flags(
    "fastmath", ("reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"), ",", "fast"
)
OVERFLOW = Flags("overflow", ("nsw", "nuw"), ", ")
ROUNDING = Numbered(
    ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"), i32
)
