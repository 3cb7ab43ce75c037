"""Decompositions of random numbers: the generators of Salmon et al., laid out as in XLA."""

from __future__ import annotations

import math
from itertools import cycle

from passctl import Builder, Error, IntType, Type, Value, ceil_div, f32, f64, ui32, ui64
from passctl_mhlo.decompose.shapes import TargetShape
from passctl_mhlo.decompose.table import decomposition
from passctl_mhlo.decompose.terms import Term, apply, maximum, terms, where
from passctl_mhlo.ops.chlo import ErfInv
from passctl_mhlo.ops.mhlo_only import RngGetAndUpdateState
from passctl_mhlo.ops.movement import Concatenate, Slice
from passctl_mhlo.ops.random import Rng, RngBitGenerator
from passctl_mhlo.ops.sources import DynamicIota


def _split(x: Term) -> list[Term]:
    """The low and the high half of 64 bits."""
    return [x.to(ui32), (x >> 32).to(ui32)]


def _joined(words: list[Term]) -> list[Term]:
    return [a.to(ui64) | b.to(ui64) << 32 for a, b in zip(words[::2], words[1::2], strict=True)]


def _threefry(key: list[Term], counter: list[Term]) -> list[Term]:
    keys = [*key, key[0] ^ key[1] ^ 0x1BD11BDA]
    x, y = counter[0] + keys[0], counter[1] + keys[1]
    for turn, rotations in zip(range(1, 6), cycle([(13, 15, 26, 6), (17, 29, 16, 24)])):
        for rotation in rotations:
            x += y
            y = x ^ (y << rotation | y >> (32 - rotation))
        x, y = x + keys[turn % 3], y + keys[(turn + 1) % 3] + turn
    return [x, y]


def _philox(key: list[Term], x: list[Term]) -> list[Term]:
    for turn in range(10):
        key = [key[0] + 0x9E3779B9, key[1] + 0xBB67AE85] if turn else key
        first, second = _split(x[0].to(ui64) * 0xD2511F53), _split(x[2].to(ui64) * 0xCD9E8D57)
        x = [second[1] ^ x[1] ^ key[0], second[0], first[1] ^ x[3] ^ key[1], first[0]]
    return x


def advanced(counter: list[Term], steps: Term | int) -> list[Term]:
    """The sum of a counter of one or two words, the low one first, and a number."""
    low = counter[0] + steps
    return [low, *[high + (low < counter[0]).to(ui64) for high in counter[1:]]]


def unpacked(b: Builder, state: Value) -> list[Term]:
    """Each element of a vector, as a vector of one."""
    slices = [Slice(state, (i,), (i + 1,), (1,)) for i in range(state.type.size)]
    return terms(b, *map(b.emit, slices))


def _halved_axis(shape: tuple[int, ...]) -> int:
    """The axis along which Threefry's two words alternate: the first even one, or the longest."""
    return next((i for i, extent in enumerate(shape) if extent % 2 == 0), shape.index(max(shape)))


@decomposition
def rng_bit_generator(op: RngBitGenerator, b: Builder) -> list[Value]:
    type, is_threefry = op.types[1], op.algorithm == "THREE_FRY"
    held = op.state.type
    if not (held.static and held.width in (32, 64) and held.size * held.width in (128, 192)):
        raise Error("the state must be 128 or 192 bits, in words of 32 or 64")
    # Narrow words pair up with the low one first, as JAX's keys do on their way to XLA.
    flat, word = TargetShape(b, [held.size]).reshape(op.state), IntType(held.width, "ui")
    state = [x.bits_as(word) for x in unpacked(b, flat)]
    state = state if word is ui64 else _joined(state)
    length = len(state)
    # A Philox state of two words lends its key to the counter, as the high word.
    counter = state[1:2] if is_threefry else [state[1], state[2 % length]]

    # Each counter gives `lanes` numbers, which become neighbours along `axis` of `shape`.
    lanes = (2 if is_threefry else 4) // (2 if type.width == 64 else 1)
    shape = type.shape if is_threefry and type.rank else (type.size,)
    axis = _halved_axis(shape)
    before, blocks, after = shape[:axis], ceil_div(shape[axis], lanes), shape[axis + 1 :]
    grid = TargetShape(b, [*before, blocks, 1, *after])
    line = TargetShape(b, [count := grid.type(ui64).size])

    key, *start = [Term(line.broadcast(x.value, [0]), line) for x in (state[0], *counter)]
    counters = advanced(start, Term(line.iota(0, ui64), line))
    generate = _threefry if is_threefry else _philox
    words = generate(_split(key), [word for x in counters for word in _split(x)])
    columns = [grid.reshape(x.value) for x in (_joined(words) if type.width == 64 else words)]
    whole = TargetShape(b, [*before, blocks * lanes, *after]).reshape(
        Concatenate(columns, axis + 1)
    )
    (bits,) = terms(b, TargetShape(b, type.shape).reshape(TargetShape(b, shape).corner(whole)))
    bits = bits.to(IntType(type.width, "ui")).bits_as(type.element)

    words = [state[0], *advanced(counter, count), *state[2:]][:length]
    words = words if word is ui64 else [half for x in words for half in _split(x)]
    following = Concatenate([x.bits_as(held.element).value for x in words], 0)
    return [TargetShape(b, held.shape).reshape(following), bits.value]


@decomposition
def rng(op: Rng, b: Builder) -> Value:
    """Each run of the op takes the hidden counter as its key, so no two share their bits."""
    element = op.type.element
    if op.type.static or not op.type.rank:
        extents = TargetShape(b, op.type.shape)
    else:
        type = op.type.with_element(ui64)
        extents = TargetShape.of(b, b.emit(DynamicIota(op.output_shape, 0, type=type)))

    def spread(scalar: Value) -> Term:
        return Term(extents.broadcast(TargetShape(b, ()).reshape(scalar), ()), extents)

    position = Term(extents.filled(0, ui64), extents)
    for axis in range(op.type.rank):
        size = spread(extents.scalar(axis)).to(ui64)
        position = position * size + Term(extents.iota(axis, ui64), extents)
    key = spread(unpacked(b, b.emit(RngGetAndUpdateState(1)))[0].value)
    (bits,) = _joined(_threefry(_split(key), _split(position)))

    first, second = spread(op.a), spread(op.b)
    if not element.is_float:
        span = where(first < second, second.to(ui64) - first.to(ui64), 1)
        return (first.to(ui64) + bits % span).to(element).value
    wide = f64 if element is f64 else f32
    fraction, x, y = _open_fraction(bits, wide), first.to(wide), second.to(wide)
    if op.distribution == "NORMAL":
        return (x + y * math.sqrt(2) * apply(ErfInv, 2 * fraction - 1)).to(element).value
    drawn = maximum(x * (1 - fraction) + y * fraction, x).to(element)  # `y - x` could overflow.
    return where(drawn < second, drawn, first).value


def _open_fraction(bits: Term, element: Type) -> Term:
    """Evenly spaced floats between 0 and 1, neither included."""
    digits = 53 if element is f64 else 24
    return (bits >> (64 - digits) | 1).to(element) * 2.0**-digits
