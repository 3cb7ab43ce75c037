"""Text in aligned columns, as the commands print it."""

from collections.abc import Sequence


def table(rows: Sequence[Sequence[str]], aligns: str = "") -> str:
    """`aligns` has `<` or `>` for each column. By default all are flush left."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [zip(row, aligns or "<" * len(widths), widths, strict=True) for row in rows]
    return "\n".join(["  ".join([f"{c:{a}{w}}" for c, a, w in line]).rstrip() for line in lines])
