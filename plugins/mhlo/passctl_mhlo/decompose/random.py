"""The decomposition of `rng_bit_generator`: the generators of Salmon et al., laid out as in XLA."""

from __future__ import annotations

from itertools import cycle

from passctl import Builder, IntType, Value, tensor, ui32, ui64
from passctl_mhlo.decompose.shapes import Extents
from passctl_mhlo.decompose.table import decomposition
from passctl_mhlo.decompose.terms import Term, terms
from passctl_mhlo.ops.movement import Concatenate, Slice
from passctl_mhlo.ops.random import RngBitGenerator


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


def _advanced(counter: list[Term], steps: Term | int) -> list[Term]:
    """The sum of a counter of one or two words, the low one first, and a number."""
    low = counter[0] + steps
    return [low, *[high + (low < counter[0]).to(ui64) for high in counter[1:]]]


def _halved_axis(shape: tuple[int, ...]) -> int:
    """The axis along which Threefry's two words alternate: the first even one, or the longest."""
    return next((i for i, extent in enumerate(shape) if extent % 2 == 0), shape.index(max(shape)))


@decomposition
def rng_bit_generator(op: RngBitGenerator, b: Builder) -> list[Value] | None:
    type, is_threefry = op.types[1], op.algorithm == "THREE_FRY"
    if op.state.type not in (tensor([2], ui64), tensor([3], ui64)) or type.is_complex:
        return None
    length = op.state.type.size
    state = terms(b, *[b.emit(Slice(op.state, (i,), (i + 1,), (1,))) for i in range(length)])
    # A Philox state of two words lends its key to the counter, as the high word.
    counter = state[1:2] if is_threefry else [state[1], state[2 % length]]

    # Each counter gives `lanes` numbers, which become neighbours along `axis` of `shape`.
    lanes = (2 if is_threefry else 4) // (2 if type.width == 64 else 1)
    shape = type.shape if is_threefry and type.rank else (type.size,)
    axis = _halved_axis(shape)
    before, blocks, after = shape[:axis], -(-shape[axis] // lanes), shape[axis + 1 :]
    grid = Extents(b, [*before, blocks, 1, *after])
    line = Extents(b, [count := grid.type(ui64).size])

    key, *start = [Term(line.broadcast(x.value, [0]), line) for x in (state[0], *counter)]
    counters = _advanced(start, Term(line.iota(0, ui64), line))
    generate = _threefry if is_threefry else _philox
    words = generate(_split(key), [word for x in counters for word in _split(x)])
    columns = [grid.reshape(x.value) for x in (_joined(words) if type.width == 64 else words)]
    whole = Extents(b, [*before, blocks * lanes, *after]).reshape(Concatenate(columns, axis + 1))
    (bits,) = terms(b, Extents(b, type.shape).reshape(Extents(b, shape).corner(whole)))
    bits = bits.to(IntType(type.width, "ui")).bits_as(type.element)

    words = [state[0], *_advanced(counter, count), *state[2:]][:length]
    return [Concatenate([x.value for x in words], 0), bits.value]
