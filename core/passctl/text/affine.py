"""Reads `affine_map<...>`."""

from __future__ import annotations

import re

from passctl.ir.affine import Affine, AffineBinary, AffineDim, AffineMap, AffineSymbol
from passctl.text.scanner import Scanner

_PRODUCT = re.compile(r"\*|(?:floordiv|ceildiv|mod)\b")
_SUM = re.compile(r"[-+]")
_DIGIT = re.compile(r"[0-9]")


def affine_map(p: Scanner) -> AffineMap:
    """What follows the word `affine_map`."""
    p.expect("<")
    dims = p.delimited("(", p.word, ")")
    symbols = p.delimited("[", p.word, "]") if p.peek("[") else []
    names: dict[str, Affine] = {name: AffineDim(i) for i, name in enumerate(dims)}
    names |= {name: AffineSymbol(i) for i, name in enumerate(symbols)}
    if len(names) < len(dims) + len(symbols):
        raise p.error("the map gives one name to two of its inputs")

    def factor() -> Affine:
        p.descend()
        if p.accept("-"):
            found = -factor()
        elif p.accept("("):
            found = total()
            p.expect(")")
        else:
            found = p.integer() if _DIGIT.match(p.text, p.pos) else names[p.choice(names)]
        p.ascend()
        return found

    def product() -> Affine:
        left, levels = factor(), 0
        while operator := p.match(_PRODUCT):
            p.descend()  # Each operator puts what came before one level deeper.
            right, levels = factor(), levels + 1
            left = left * right if operator[0] == "*" else AffineBinary(operator[0], left, right)
        p.ascend(levels)
        return left

    def total() -> Affine:
        left, levels = product(), 0
        while operator := p.match(_SUM):
            p.descend()
            left, levels = left + product() if operator[0] == "+" else left - product(), levels + 1
        p.ascend(levels)
        return left

    p.expect("->")
    results = p.delimited("(", total, ")")
    p.expect(">")
    return AffineMap(len(dims), tuple(results), len(symbols))
