"""How elements of each type lie in registers and in memory.

`f16` and `bf16` are their 16 bits. Each op widens them to `f32` and rounds its result.
"""

from __future__ import annotations

from functools import cache

from passctl import Dense, Type, bf16, f16, f32, f64
from passctl_cpu.codegen.indices import Index, Lane, TileRow
from passctl_cpu.codegen.stages import Unsupported
from passctl_cpu.llvm.code import BITS, Code, Reg, transposed
from passctl_cpu.llvm.jit import processor
from passctl_cpu.llvm.memory import LINE_BITS, advance, allocate, load, prefetch, store

_AHEAD_BITS = 8 * 4096
"""How much should be on its way from memory at once."""


@cache
def register_type(element: Type) -> str:
    if element in (f32, f64):
        return "float" if element is f32 else "double"
    is_half = element is bf16 or (element is f16 and processor().has_half)
    if (is_half or element.is_integer or element.is_bool) and f"i{element.width}" in BITS:
        return f"i{element.width}"
    raise Unsupported(f"the type {element}")


def _memory_type(type: Type) -> str:
    return "i8" if type.is_bool else register_type(type.element)


def splat(code: Code, literal: Dense) -> Reg:
    bits = int.from_bytes(literal.data, "little")
    return code.constant_bits(bits, register_type(literal.type.element))


def widen(x: Reg, type: Type) -> Reg:
    """The number to compute with."""
    if type.element is bf16:
        return (x.cast("zext", "i32") << 16).cast("bitcast", "float")
    return x.cast("bitcast", "half").cast("fpext", "float") if type.element is f16 else x


def narrow(x: Reg, type: Type) -> Reg:
    """Rounds a computed number to `type`."""
    if type.element not in (f16, bf16):
        return x
    if x.element == "double":
        x = _rounded_to_odd(x)
    if type.element is f16:
        return x.cast("fptrunc", "half").cast("bitcast", "i16")
    bits = x.cast("bitcast", "i32")
    nearest = bits + 0x7FFF + (bits >> 16 & 1)
    return (x.equals(x).choose(nearest, bits | 0x400000) >> 16).cast("trunc", "i16")


def _rounded_to_odd(x: Reg) -> Reg:
    """An `f32` that a second rounding takes to where one rounding would have taken `x`."""
    code, single = x.code, x.cast("fptrunc", "float")
    back = single.cast("fpext", "double")
    too_far = code.intrinsic("fabs", back) > code.intrinsic("fabs", x)
    toward_zero = single.cast("bitcast", "i32") - too_far.cast("zext", "i32")
    inexact = code.compare("one", back, x).cast("zext", "i32")
    return (toward_zero | inexact).cast("bitcast", "float")


def within(code: Code, index: Index, extent: int) -> Reg | None:
    """Whether an index is from 0 to below `extent`; `None` if it always is."""
    if index.within(extent):
        return None
    return code.compare("ult", index.emit(code, "i64" if extent >= 1 << 30 else None), extent)


def both(a: Reg | None, b: Reg | None) -> Reg | None:
    return a & b if a and b else a or b


def _address(pointer: Reg, type: Type, offset: Index) -> Reg:
    """One address if the lanes lie side by side, else one for each."""
    code, element = pointer.code, _memory_type(type)
    varying = {atom: k for atom, k in offset.terms.items() if Index.of(atom).varies}
    shared = Index(offset.constant, {a: k for a, k in offset.terms.items() if a not in varying})
    first = advance(pointer, shared.emit(code), element)
    if not varying or [(isinstance(atom, Lane), k) for atom, k in varying.items()] == [(True, 1)]:
        return first
    rest = Index(0, varying)
    return advance(first, rest.emit(code), element)


def read(pointer: Reg, type: Type, offset: Index) -> Reg:
    """An element of a buffer. No offset reads outside it: the result is then of no meaning."""
    code, element = pointer.code, _memory_type(type)
    if not type.size:
        return code.constant(0, register_type(type.element))
    if not type.is_bool and (turned := _read_transposed(pointer, type, offset)):
        return turned
    inside = within(code, offset, type.size)
    if offset.varies:
        loaded = load(_address(pointer, type, offset), element, vector=True, mask=inside)
    else:
        place = offset.emit(code)
        loaded = load(
            advance(pointer, inside.choose(place, 0) if inside else place, element), element
        )
    return code.compare("ne", loaded, 0) if type.is_bool else loaded


def read_ahead(pointer: Reg, type: Type, offset: Index, stride: int) -> None:
    """Prefetches for a loop that moves a vector by `stride`. Processors stop at each page's end."""
    if offset.varies and not (address := _address(pointer, type, offset)).vector:
        element, lanes = _memory_type(type), pointer.code.lanes
        ahead = stride * (_AHEAD_BITS // (lanes * BITS[element]))
        line = LINE_BITS // BITS[element]
        # Rows that are no whole number of lines make a vector reach into one more.
        for lane in range(0, lanes + (stride > lanes and stride % line > 0), line):
            prefetch(advance(address, ahead + lane, element))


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
    columns = [read(pointer, type, corner + step * i + lane) for i in range(code.lanes)]
    element, tile = columns[0].element, allocate(code, columns[0].type, code.lanes)
    with code.resumed(row.around):
        for i, vector in enumerate(transposed(columns)):
            store(vector, advance(tile, i * code.lanes, element))
    return load(advance(tile, row.reg * code.lanes, element), element, vector=True)


def write(x: Reg, pointer: Reg, type: Type, offset: Index, mask: Reg | None) -> None:
    """Stores an element, unless the offset lies outside the buffer."""
    x = x.cast("zext", _memory_type(type))
    mask = both(mask, within(x.code, offset, type.size))
    store(x.spread() if offset.varies else x, _address(pointer, type, offset), mask)
