"""Statistics for a terminal."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import table
from passctl_inspect.costs.figures import Figures, Statistics
from passctl_inspect.costs.tree import scope_rows
from passctl_inspect.wording import quantity, share, size

_NO_LOCATIONS = (
    "note: the module has no locations, so only its functions are told apart;"
    " JAX adds them with as_text(debug_info=True)"
)


def describe(found: Statistics, by: str, most: int | None) -> str:
    parts = [_totals(found), _table(found, by, most)]
    notes = [f"{'unknown' if x.is_missing else 'note'}: {x}" for x in found.caveats]
    if by != "op" and not any(found.by_line()):
        notes.append(_NO_LOCATIONS)
    return "\n\n".join([*parts, "\n".join(notes)] if notes else parts)


def _totals(found: Statistics) -> str:
    total = found.total
    bound = "at least " if any(caveat.is_missing for caveat in found.caveats) else ""
    stored = f"{size(found.argument_bytes)} of arguments, {size(found.constant_bytes)} of constants"
    results = size(found.result_bytes)
    rows = [
        ("FLOPs", quantity(total.flops), f"and {quantity(total.transcendentals)} transcendentals"),
        ("bytes moved", size(total.bytes_moved), "with no fusion but what the module states"),
        ("weights", size(total.weight_bytes), stored),
        ("peak memory", size(total.peak_bytes), f"with those, and {results} of results"),
    ]
    return table([(name, bound + figure, remark) for name, figure, remark in rows], "<><")


def _table(found: Statistics, by: str, most: int | None) -> str:
    if by == "scope":
        rows = [("  " * row.depth + row.label, row.figures[0]) for row in scope_rows([found], most)]
    else:
        groups = found.by_op() if by == "op" else found.by_line()
        rows = _largest([(key or "(no line)", x) for key, x in groups.items()], found.total, most)
    head = (by, "FLOPs", "", "moved", "", "weights", "peak", "ops run")
    return table([head, *[(label, *_cells(x, found.total)) for label, x in rows]], "<>>>>>>>")


def _largest(
    rows: list[tuple[str, Figures]], total: Figures, most: int | None
) -> list[tuple[str, Figures]]:
    """Those with the most arithmetic or traffic, in their order, and one row for the rest."""

    def weight(row: tuple[str, Figures]) -> float:
        return max(row[1].flops / (total.flops or 1), row[1].bytes_moved / (total.bytes_moved or 1))

    left_out = dict(sorted(rows, key=weight, reverse=True)[most or len(rows) :])
    rest = Figures()
    for figures in left_out.values():
        rest.add(figures)
    kept = [row for row in rows if row[0] not in left_out]
    return [*kept, (f"({len(left_out):,} more)", rest)] if left_out else kept


def _cells(part: Figures, total: Figures) -> Sequence[str]:
    return (
        quantity(part.flops) if part.flops else "-",
        share(part.flops, total.flops),
        size(part.bytes_moved) if part.bytes_moved else "-",
        share(part.bytes_moved, total.bytes_moved),
        size(part.weight_bytes) if part.weight_bytes else "-",
        size(part.peak_bytes),
        f"{part.ops:,.0f}",
    )
