"""Reads and writes the elements of buffers. No offset reaches outside one."""

from __future__ import annotations

import numpy as np

from passctl import Type
from passctl_cpu.codegen.indices import Index, Lane, TileRow, is_vector
from passctl_cpu.codegen.numbers import register_type
from passctl_cpu.llvm.code import Code
from passctl_cpu.llvm.memory import LINE_BITS, advance, allocate, load, prefetch, store
from passctl_cpu.llvm.registers import BITS, Reg, transposed

ELEMENTS_AHEAD = 1024
"""How many elements should be on their way from memory at once."""
_MOST_SHUFFLED = 8
"""From how many whole vectors the lanes of one are picked, rather than gathered."""


def _memory_type(type: Type) -> str:
    """What has fewer bits than a byte takes one, as in NumPy."""
    return "i8" if type.width < 8 else register_type(type.element)


def within(code: Code, index: Index, extent: int) -> Reg | None:
    """Whether an index is from 0 to below `extent`; `None` if it always is."""
    if index.within(extent):
        return None
    return code.compare("ult", index.emit(code, "i64" if extent >= 1 << 30 else None), extent)


def both(a: Reg | None, b: Reg | None) -> Reg | None:
    return a & b if a and b else a or b


def _by_lanes(offset: Index) -> tuple[Index, Index]:
    """The part of an offset that all lanes share, and the rest."""
    rest = {atom: k for atom, k in offset.terms.items() if any(map(is_vector, atom.symbols))}
    shared = {atom: k for atom, k in offset.terms.items() if atom not in rest}
    return Index(offset.constant, shared), Index(0, rest)


def _is_contiguous(rest: Index) -> bool:
    return [(isinstance(atom, Lane), k) for atom, k in rest.terms.items()] in ([], [(True, 1)])


def _address(pointer: Reg, type: Type, offset: Index) -> Reg:
    """One address if the lanes lie side by side, else one for each."""
    code, element, (shared, rest) = pointer.code, _memory_type(type), _by_lanes(offset)
    first = advance(pointer, shared.emit(code), element)
    return first if _is_contiguous(rest) else advance(first, rest.emit(code), element)


def read(pointer: Reg, type: Type, offset: Index) -> Reg:
    """An element of a buffer. One from outside it is of no meaning."""
    code, element = pointer.code, _memory_type(type)
    if not type.size:
        return code.constant(0, register_type(type.element))
    if not offset.varies:
        place, inside = offset.emit(code), within(code, offset, type.size)
        x = load(advance(pointer, inside.choose(place, 0) if inside else place, element), element)
    else:
        x = (
            _read_transposed(pointer, type, offset)
            or _read_shuffled(pointer, type, offset)
            or _read_vector(pointer, type, offset)
        )
    return (
        code.compare("ne", x, 0) if type.is_bool else x.cast("trunc", register_type(type.element))
    )


def _read_vector(pointer: Reg, type: Type, offset: Index) -> Reg:
    inside = within(pointer.code, offset, type.size)
    return load(_address(pointer, type, offset), _memory_type(type), vector=True, mask=inside)


def _read_shuffled(pointer: Reg, type: Type, offset: Index) -> Reg | None:
    """Lanes that lie near each other in a fixed pattern, as in a reversal or with a stride."""
    (shared, rest), lanes = _by_lanes(offset), pointer.code.lanes
    lane, *others = rest.symbols
    if others or not isinstance(lane, Lane) or _is_contiguous(rest):
        return None
    places = rest.evaluate({lane: np.arange(lanes)})
    first = int(places.min())
    vectors, picks = np.divmod(places - first, lanes)
    if vectors.max() >= _MOST_SHUFFLED:
        return None
    found, order = None, picks
    for number in map(int, np.unique(vectors)):
        more = _read_vector(pointer, type, shared + (first + number * lanes) + Index.of(lane))
        if found is None:
            found = more
        else:
            found = found.shuffle(more, np.where(vectors == number, picks + lanes, order).tolist())
            order = np.arange(lanes)
    assert found is not None
    return found.shuffle(found, order.tolist()) if order is picks else found


def _read_transposed(pointer: Reg, type: Type, offset: Index) -> Reg | None:
    """Reads a whole tile ahead of the loop over its rows, if it lies along them."""
    rows = [atom for atom, step in offset.terms.items() if isinstance(atom, TileRow) and step == 1]
    lanes = [atom for atom, step in offset.terms.items() if isinstance(atom, Lane) and step != 1]
    if len(rows) != 1 or len(lanes) != 1:
        return None
    code, row, lane, step = pointer.code, rows[0], Index.of(lanes[0]), offset.terms[lanes[0]]
    corner = offset - Index.of(row) - lane * step
    assert row.reg is not None and row.around is not None
    if corner.varies or corner.emit(code).scope.depth > row.around.depth:
        return None
    columns = [_read_vector(pointer, type, corner + step * i + lane) for i in range(code.lanes)]
    element, tile = columns[0].element, allocate(code, columns[0].type, code.lanes)
    with code.resumed(row.around):
        for i, vector in enumerate(transposed(columns)):
            store(vector, advance(tile, i * code.lanes, element))
    return load(advance(tile, row.reg * code.lanes, element), element, vector=True)


def read_ahead(pointer: Reg, type: Type, offset: Index, distance: int) -> None:
    """Prefetches the vector at a `distance` from this one. Processors stop at each page's end."""
    (shared, rest), element = _by_lanes(offset), _memory_type(type)
    line = LINE_BITS // BITS[element]
    if rest.terms and rest.within(2 * pointer.code.lanes):
        first = advance(pointer, shared.emit(pointer.code), element)
        for lane in range(0, rest.high + 1, line):
            prefetch(advance(first, distance + lane, element))


def write(x: Reg, pointer: Reg, type: Type, offset: Index, mask: Reg | None) -> None:
    """Stores an element, unless the offset lies outside the buffer."""
    x = x.cast("zext", _memory_type(type))
    mask = both(mask, within(x.code, offset, type.size))
    store(x.spread() if offset.varies else x, _address(pointer, type, offset), mask)
