"""The parts of the syntax that the ops share."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import Name, Op, Parser, Printer, Type, Value, results_text, set_types, types_text


def parse_operands(p: Parser) -> tuple[list[Name], list[Name]]:
    """`ins(%a, %b : A, B) outs(%c : C)`. Either group may be missing."""
    return _parse_group(p, "ins"), _parse_group(p, "outs")


def _parse_group(p: Parser, word: str) -> list[Name]:
    if not p.accept(word):
        return []
    p.expect("(")
    if names := p.operands():
        p.expect(":")
        set_types(names, p.types())
    p.expect(")")
    return names


def types_of(names: Sequence[Name]) -> list[Type]:
    return [name.type for name in names if name.type]


def operands_text(out: Printer, inputs: Sequence[Value], outputs: Sequence[Value]) -> str:
    groups = [(word, values) for word, values in (("ins", inputs), ("outs", outputs)) if values]
    return " ".join(
        [f"{word}({out.names(xs)} : {types_text([x.type for x in xs])})" for word, xs in groups]
    )


def parse_results(p: Parser) -> list[Type]:
    return p.result_types() if p.accept("->") else []


def results_suffix(op: Op) -> str:
    return f" -> {results_text(op.types)}" if op.types else ""
