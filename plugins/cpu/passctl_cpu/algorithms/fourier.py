"""Fourier transforms by Stockham's algorithm: a loop nest for each small factor of the length.

Real and imaginary parts lie in buffers of their own, so that arithmetic needs no shuffles.
A length with a large prime factor becomes a convolution of a power of two, by Bluestein's method.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from passctl import Array, Type, dtype_of, f32, f64
from passctl_cpu.algorithms.chunks import by_chunks
from passctl_cpu.codegen.access import within
from passctl_cpu.codegen.emitter import Element, Emitter
from passctl_cpu.codegen.indices import ZERO, Index, Position, flatten
from passctl_cpu.codegen.nests import Target
from passctl_cpu.codegen.numbers import from_parts, parts
from passctl_cpu.codegen.rules.complexes import Pair, multiplied
from passctl_cpu.codegen.schedule import Schedule, staged
from passctl_cpu.codegen.stages import Buffer
from passctl_cpu.llvm.jit import processor
from passctl_cpu.llvm.registers import Reg, multiply_add
from passctl_linalg import extensions

Signal = Callable[[Emitter, Position], Pair]

_CACHED_BYTES = 1 << 18
"""Beyond which all passes are done on one chunk of the lines before the next."""
_CHUNK_BYTES = 1 << 14


@staged
def fft(op: extensions.Fft, schedule: Schedule) -> None:
    source, lines = schedule.store(op.x), math.prod(op.type.shape[: op.axis])
    fitting = range(max(1, _CHUNK_BYTES * lines // source.bytes), 0, -1)
    chunk = next(n for n in fitting if lines % n == 0)
    if source.bytes <= _CACHED_BYTES or lines < 2 * chunk * processor().threads:
        schedule.derived[op] = _transformed(op, schedule, source, op.x.type, op.axis)
        return
    given, found = [x.type.with_shape([chunk, *x.type.shape[op.axis :]]) for x in (op.x, op)]
    first, inner = Buffer.of(given), Schedule((), {}, (), schedule.schedule_of)
    last = inner.fill(found, _transformed(op, inner, first, given, 1))
    schedule.stored[op] = result = Buffer.of(op.type)
    schedule.steps.append(by_chunks(inner.steps, {first: source, last: result}, lines // chunk))


def _transformed(
    op: extensions.Fft, schedule: Schedule, source: Buffer, type: Type, axis: int
) -> Element:
    part = f32 if max(type.width, op.type.width) == 64 else f64
    lines = _Lines(schedule, type.with_element(part), axis)

    def signal(e: Emitter, at: Position) -> Pair:
        real, imaginary = parts(e.load(source, type, at))
        return real, imaginary

    if op.is_real and op.is_inverse:
        return lines.of_length(lines.length - 1).to_real(signal)
    if op.is_real:
        found = lines.of_length(lines.length // 2).from_real(lambda e, at: e.load(source, type, at))
    else:
        found = lines.inverse(signal) if op.is_inverse else lines.transform(signal)
    return lambda e, at: from_parts(*found(e, at))


class _Lines(NamedTuple):
    """The lines along one axis of a tensor, whose `type` is that of either part."""

    schedule: Schedule
    type: Type
    axis: int

    @property
    def length(self) -> int:
        return self.type.shape[self.axis]

    def of_length(self, *lengths: int) -> _Lines:
        shape = self.type.shape
        sized = [*shape[: self.axis], *lengths, *shape[self.axis + 1 :]]
        return self._replace(type=self.type.with_shape(sized))

    def transform(self, signal: Signal) -> Signal:
        radices, stride = _radices(self.length), self.length
        if math.prod(radices) < self.length:
            return self._by_convolution(signal)
        for radix in radices:
            stride //= radix
            signal = self._joined(signal, radix, stride)
        return signal

    def inverse(self, spectrum: Signal) -> Signal:
        """That is the transform with the parts exchanged, before and after."""
        found = self.transform(lambda e, at: spectrum(e, at)[::-1])
        return lambda e, at: found(e, at)[::-1]

    def from_real(self, signal: Element) -> Signal:
        """Transforms twice as many real numbers, taking each pair of them as a complex one."""
        length, axis = self.length, self.axis
        twiddles = self._table(-0.5j * np.exp(-1j * np.pi * np.arange(length + 1) / length))

        def paired(e: Emitter, at: Position) -> Pair:
            even, odd = [signal(e, self._at(at, at[axis] * 2 + n)) for n in range(2)]
            return even, odd

        def periodic(e: Emitter, at: Position) -> Pair:
            wraps = at[axis].emit(e.code).equals(length)
            real, imaginary = map(wraps.choose, halved(e, self._at(at, ZERO)), halved(e, at))
            return real, imaginary

        def spectrum(e: Emitter, at: Position) -> Pair:
            (a, b), odd = self._unmixed(periodic, e, at)
            return _sum([(a * 0.5, b * 0.5), multiplied(*odd, *twiddles(e, at[axis]))])

        halved = self.transform(paired)
        return spectrum

    def to_real(self, spectrum: Signal) -> Element:
        """The reverse of `from_real`."""
        length, axis = self.length, self.axis
        twiddles = self._table(1j * np.exp(1j * np.pi * np.arange(length) / length))

        def with_real_ends(e: Emitter, at: Position) -> Pair:
            (real, imaginary), place = spectrum(e, at), at[axis].emit(e.code)
            return real, (place.equals(0) | place.equals(length)).choose(0, imaginary)

        def mixed(e: Emitter, at: Position) -> Pair:
            even, odd = self._unmixed(with_real_ends, e, at)
            return _sum([even, multiplied(*odd, *twiddles(e, at[axis]))])

        def signal(e: Emitter, at: Position) -> Reg:
            is_even = (at[axis].emit(e.code) & 1).equals(0)
            return is_even.choose(*pairs(e, self._at(at, at[axis] // 2)))

        pairs = self.inverse(mixed)
        return signal

    def _unmixed(self, spectrum: Signal, e: Emitter, at: Position) -> tuple[Pair, Pair]:
        """The sum and the difference of a number and the conjugate of its mirror image."""
        a, b = spectrum(e, at)
        c, d = spectrum(e, self._at(at, Index(self.length) - at[self.axis]))
        return (a + c, b - d), (a - c, b + d)

    def _at(self, position: Position, index: Index) -> Position:
        return (*position[: self.axis], index, *position[self.axis + 1 :])

    def _table(self, numbers: Array) -> Callable[[Emitter, Index], Pair]:
        type = self.type.with_shape([len(numbers)])
        planes = [Buffer.holding(x.astype(dtype_of(type))) for x in (numbers.real, numbers.imag)]
        return lambda e, at: (e.load(planes[0], type, (at,)), e.load(planes[1], type, (at,)))

    def _stored(
        self, visited: Sequence[int], pieces: Callable[[Emitter, Position], list[Pair]]
    ) -> Signal:
        """One nest, with two `visited` axes for ours. What it gives at a point lies far apart."""
        size, axis, type = math.prod(visited), self.axis, self.of_length(*visited).type
        planes, pieces = [Buffer.of(self.type), Buffer.of(self.type)], cache(pieces)

        def target(start: int, side: int) -> Target:
            def place(e: Emitter, at: Position) -> Index:
                along = flatten(at[axis : axis + 2], visited) + start
                return flatten(self._joining(at, along), self.type.shape)

            return Target(
                planes[side], type, lambda e, at: pieces(e, at)[start // size][side], None, place
            )

        self.schedule.write(
            [target(n, side) for n in range(0, self.length, size) for side in (0, 1)]
        )
        return lambda e, at: (e.load(planes[0], self.type, at), e.load(planes[1], self.type, at))

    def _joining(self, position: Position, index: Index) -> Position:
        return (*position[: self.axis], index, *position[self.axis + 2 :])

    def _joined(self, signal: Signal, radix: int, stride: int) -> Signal:
        """Makes `stride` interleaved transforms of `radix` times as many, each that much longer."""
        count, lanes = self.length // (radix * stride), processor().lanes
        # Where a vector holds several frequencies, the table has a factor for each of its lanes.
        run = stride if stride >= lanes or lanes % stride else 1
        frequencies = np.repeat(np.arange(count), stride // run) / (radix * count)
        twiddles = [self._table(np.exp(-2j * np.pi * n * frequencies)) for n in range(1, radix)]

        def butterfly(e: Emitter, at: Position) -> list[Pair]:
            outer, inner = at[self.axis : self.axis + 2]
            first = outer * run + inner + outer // (stride // run) * (stride * (radix - 1))
            terms = [signal(e, self._joining(at, first + n * stride)) for n in range(radix)]
            if count > 1:
                factors = [table(e, outer) for table in twiddles]
                terms[1:] = [multiplied(*x, *w) for x, w in zip(terms[1:], factors, strict=True)]
            return _small_transform(terms)

        return self._stored([len(frequencies), run], butterfly)

    def _by_convolution(self, signal: Signal) -> Signal:
        length, axis = self.length, self.axis
        longer = self.of_length(1 << (2 * length - 2).bit_length())
        chirp = np.exp(-1j * np.pi * (np.arange(length) ** 2 % (2 * length)) / length)
        wrapped = np.concatenate([chirp, np.zeros(longer.length - 2 * length + 1), chirp[:0:-1]])
        chirps = self._table(chirp)
        response = self._table(np.fft.fft(wrapped.conj()) / longer.length)

        def padded(e: Emitter, at: Position) -> Pair:
            found = multiplied(*signal(e, at), *chirps(e, at[axis]))
            inside = within(e.code, at[axis], length)
            return (inside.choose(found[0], 0), inside.choose(found[1], 0)) if inside else found

        spectrum = longer.transform(padded)
        convolved = longer.inverse(
            lambda e, at: multiplied(*spectrum(e, at), *response(e, at[axis]))
        )
        return lambda e, at: multiplied(*convolved(e, at), *chirps(e, at[axis]))


def _radices(length: int) -> list[int]:
    """The small factors. Twos come last, where strides are shorter than a vector."""
    found: list[int] = []
    for radix, most in ((4, 2), (8, length), (4, 1), (2, 1), (3, length), (5, length), (7, length)):
        for _ in range(most):
            if length % radix:
                break
            found.insert(0, radix)
            length //= radix
    return found


def _small_transform(terms: Sequence[Pair]) -> list[Pair]:
    count = len(terms)
    if count % 2:
        rows = [[_turned(x, k * n / count) for n, x in enumerate(terms)] for k in range(count)]
        return list(map(_sum, rows))
    even, odd = _small_transform(terms[::2]), _small_transform(terms[1::2])
    pairs = [(x, _turned(y, k / count)) for k, (x, y) in enumerate(zip(even, odd, strict=True))]
    return [*map(_sum, pairs), *[(a - c, b - d) for (a, b), (c, d) in pairs]]


def _sum(terms: Sequence[Pair]) -> Pair:
    reals, imaginaries = zip(*terms, strict=True)
    return sum(reals[1:], reals[0]), sum(imaginaries[1:], imaginaries[0])


def _turned(z: Pair, turns: float) -> Pair:
    """Clockwise."""
    (a, b), factor = z, cmath.rect(1, -2 * math.pi * (turns % 1))
    if turns % 1 in (0, 0.25):
        return (b, -a) if turns % 1 else z
    real = multiply_add(a, factor.real, b * -factor.imag)
    return real, multiply_add(a, factor.imag, b * factor.real)
