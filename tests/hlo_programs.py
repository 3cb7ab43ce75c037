"""Random well-typed HLO programs, with inputs full of awkward values.

    @given(programs())
    def test_my_pass(program):
        assert_same(passctl.evaluate(changed(program.text), *program.inputs), program.expected())

Every op is exactly rounded, and sums are taken only of small whole numbers, so that a right
implementation agrees bit for bit. `skip` leaves out recipes by name; `UNPORTABLE` lists those whose
result the StableHLO specification leaves open for some inputs.
"""

import math
import random
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

import passctl
from passctl import Block, Builder, FunctionType, Region, dense, i1, i32, tensor
from passctl_mhlo.ops import contraction, indexing, reduction
from passctl_mhlo.ops import control_flow as c
from passctl_mhlo.ops import elementwise as e
from passctl_mhlo.ops import movement as m
from passctl_mhlo.ops.codecs import DotDimensions, GatherDimensions, ScatterDimensions
from passctl_mhlo.ops.sources import Constant, DynamicIota, Iota
from passctl_std.ops import func

ELEMENTS = ("f32", "i32", "i1", "ui8", "f16", "f64", "i8", "ui32", "i64")
UNPORTABLE = ("divide_integers", "shift", "float_to_integer")
_MOST_ELEMENTS = 400
_FLOATS = (0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 0.1, -2.5, 300.7, 3e9, math.inf, -math.inf, math.nan)
_RECIPES = {}


class Program(NamedTuple):
    text: str
    inputs: list[np.ndarray]

    def expected(self):
        return passctl.evaluate(passctl.parse(self.text), *self.inputs)

    def __repr__(self):
        return f"\n{self.text}\n{self.inputs}"


def programs(most_steps=25, **options):
    """A Hypothesis strategy. A failing program shrinks to fewer steps."""
    seeds, steps = st.integers(0, 2**32), st.integers(1, most_steps)
    return st.builds(lambda count, seed: generate(seed, count, **options), steps, seeds)


def generate(seed, steps=20, elements=ELEMENTS, skip=(), empty=True):
    """A `@main` of about `steps` recipes. With `empty`, some tensors have no elements."""
    g = _Generator(random.Random(seed), elements, skip, empty)
    for _ in range(steps):
        g.step()
    results = [v for v in g.values if v.owner and (not v.users or g.chance(0.05))]
    g.b.emit(func.Return(results))
    block = g.arguments
    type = FunctionType(block.argument_types, tuple(value.type for value in results))
    inputs = [np.array(passctl.to_array(g.numbers(type))) for type in block.argument_types]
    return Program(str(func.Func("main", type, Region(block))), inputs)


def assert_same(actual, expected):
    """Bit for bit, except that all NaNs are alike."""
    assert len(actual) == len(expected)
    for position, (got, want) in enumerate(zip(actual, expected, strict=True)):
        np.testing.assert_array_equal(got, want, err_msg=f"result {position}", strict=True)
        if want.dtype.kind == "f":
            zeros = want == 0
            assert (np.signbit(got) == np.signbit(want))[zeros].all(), f"result {position}: -0.0"


class _Generator:
    def __init__(self, rng, elements, skip, empty):
        self.rng, self.pick = rng, rng.choice
        self.elements = [passctl.parse_type(name) for name in rng.sample(elements, len(elements))]
        self.extents = [1, 1, 2, 2, 3, 4] + [0] * (empty and self.chance(0.15))
        # A program that keeps to a few recipes has longer chains of related ops.
        recipes = [recipe for name, recipe in _RECIPES.items() if name not in skip]
        self.recipes = rng.sample(recipes, min(len(recipes), self.pick([3, 5, 8, 40])))
        self.arguments = Block()
        self.b = Builder(self.arguments)
        self.values = []
        self.depth = 0

    def chance(self, probability):
        return self.rng.random() < probability

    def step(self):
        if not self.values or self.chance(0.08):
            shape = [self.pick(self.extents) for _ in range(self.rng.randint(0, 3))]
            self.values.append(self.source(tensor(shape, self.pick(self.elements))))
        x = self.values[-1] if self.chance(0.75) else self.pick(self.values)
        made = self.pick(self.recipes)(self, x)
        for value in [made] if isinstance(made, passctl.Value) else made or []:
            if self.emit(value).type.size <= _MOST_ELEMENTS:
                self.values.append(value)

    def emit(self, value):
        if value.block is None:
            self.b.emit(value.owner)
        return value

    def number(self, type):
        if type.is_float:
            return self.pick(_FLOATS)
        top = 1 << (type.width - 1)
        return self.pick([0, 0, 1, 1, -1, 2, 3, 100, top, top - 1])

    def numbers(self, type):
        return dense([self.number(type) for _ in range(type.size)], type)

    def constant(self, value, type):
        return self.emit(Constant(dense(value, type)))

    def source(self, type):
        roll = self.rng.random()
        if roll < 0.1 and type.rank and not type.is_bool:
            return self.emit(Iota(self.rng.randrange(type.rank), type=type))
        if roll < 0.25:
            return self.emit(Constant(self.numbers(type)))
        return self.arguments.add_arguments([type])[0]

    def like(self, type):
        """A value of this type: an earlier one, a splat or a new one."""
        earlier = [value for value in self.values if value.type is type]
        if earlier and self.chance(0.45):
            return self.pick(earlier[-3:])
        return self.constant(self.number(type), type) if self.chance(0.6) else self.source(type)

    def scalar(self, type):
        return self.like(type.with_shape(()))

    def position(self):
        if self.chance(0.7):
            return self.constant(self.rng.randint(-1, 4), tensor((), i32))
        return self.like(tensor((), i32))

    def some_axes(self, x):
        return tuple(axis for axis in range(x.type.rank) if self.chance(0.5))

    def tame(self, x):
        """Whole numbers from -3 to 3, whose sums do not depend on their order."""
        if not x.type.is_float:
            return x
        low, high = (self.constant(bound, x.type) for bound in (-3, 3))
        return self.emit(e.Floor(e.Clamp(low, x, high)))

    def region(self, types, returned):
        """`returned(*arguments)` may use the generator, and the values from outside."""
        outer = self.b, self.values, self.depth
        block = Block(types)
        self.b, self.depth = Builder(block), self.depth + 1
        self.values = [*self.values, *block.arguments]
        self.b.emit(c.Return([self.emit(value) for value in returned(*block.arguments)]))
        self.b, self.values, self.depth = outer
        return Region(block)

    def changed(self, x):
        """`x` itself, or something of its type after a few more steps."""
        if self.chance(0.3):
            return x
        self.values.append(x)
        for _ in range(self.rng.randint(0, 2)):
            self.step()
        return self.emit(self.pick([e.Add, e.Maximum])(x, self.like(x.type)))

    def combiner(self, x):
        """An associative op for a reduction of `x`, and its neutral element."""
        top = 1 << (x.type.width - 1)
        signed = x.type.is_integer and not x.type.is_unsigned
        least = -math.inf if x.type.is_float else top if signed else 0
        choices = [(e.Add, 0), (e.Maximum, least)] + [(e.And, -1)] * (not x.type.is_float)
        kind, neutral = self.pick(choices)
        return kind, self.constant(neutral, x.type.with_shape(()))


def recipe(function):
    """`function(generator, x)` gives new values made from `x`, or `None` if it cannot."""
    _RECIPES[function.__name__] = function
    return function


# Elementwise ops.


def _binary(g, kinds, x):
    operands = [x, g.like(x.type)]
    g.rng.shuffle(operands)
    return g.pick(kinds)(*operands)


@recipe
def arithmetic(g, x):
    kinds = [e.Add, e.Multiply, e.Maximum, e.Minimum] + [e.Subtract] * (not x.type.is_bool)
    return _binary(g, kinds + [e.Divide] * x.type.is_float, x)


@recipe
def bitwise(g, x):
    return arithmetic(g, x) if x.type.is_float else _binary(g, [e.And, e.Or, e.Xor], x)


@recipe
def divide_integers(g, x):
    return _binary(g, [e.Divide, e.Remainder], x) if x.type.is_integer else None


@recipe
def shift(g, x):
    kinds = [e.ShiftLeft, e.ShiftRightLogical, e.ShiftRightArithmetic]
    return _binary(g, kinds, x) if x.type.is_integer else None


@recipe
def unary(g, x):
    if x.type.is_float:
        return g.pick([e.Negate, e.Negate, e.Abs, e.Floor, e.RoundNearestEven, e.Sqrt, e.Sign])(x)
    signed = x.type.is_integer and not x.type.is_unsigned
    return g.pick([e.Not] + [e.Negate] * x.type.is_integer + [e.Abs] * signed)(x)


@recipe
def convert(g, x):
    element = g.pick(g.elements)
    is_portable = not (x.type.is_float and element.is_integer)
    return e.Convert(x, type=x.type.with_element(element)) if is_portable else None


@recipe
def float_to_integer(g, x):
    return e.Convert(x, type=x.type.with_element(g.pick(g.elements)))


@recipe
def compare(g, x):
    direction = g.pick(["EQ", "NE", "LT", "LE", "GT", "GE"])
    return _binary(g, [lambda lhs, rhs: e.Compare(lhs, rhs, direction)], x)


@recipe
def select(g, x):
    if g.chance(0.4):
        test = g.emit(compare(g, x))
        return e.Select(test, *g.rng.sample(test.operands, 2))
    pred = g.like(tensor(x.type.shape if g.chance(0.8) else (), i1))
    return _binary(g, [lambda *choices: e.Select(pred, *choices)], x)


@recipe
def clamp(g, x):
    return e.Clamp(g.scalar(x.type), x, g.like(x.type))


# Data movement.


@recipe
def broadcast(g, x):
    rank = min(x.type.rank + g.rng.randint(0, 2), max(x.type.rank, 4))
    axes = g.rng.sample(range(rank), x.type.rank)
    axes = sorted(axes) if g.chance(0.7) else axes
    shape = [g.pick(g.extents) if g.chance(0.6) else 1 for _ in range(rank)]
    for axis, extent in zip(axes, x.type.shape, strict=True):
        shape[axis] = shape[axis] if extent == 1 else extent
    return m.BroadcastInDim(x, tuple(axes), type=x.type.with_shape(shape))


@recipe
def reshape(g, x):
    shape = [extent for extent in x.type.shape if extent != 1 or g.chance(0.4)]
    axis, roll = g.rng.randint(0, len(shape)), g.rng.random()
    if roll < 0.4 and len(shape) < 4:
        shape.insert(axis, 1)
    elif roll < 0.6:
        shape[axis : axis + 2] = [math.prod(shape[axis : axis + 2])]
    elif roll < 0.7:
        shape.reverse()
    elif shape and shape[-1] % 2 == 0:
        shape[-1:] = [shape[-1] // 2, 2]
    return m.Reshape(x, type=x.type.with_shape(shape))


@recipe
def transpose(g, x):
    return m.Transpose(x, tuple(g.rng.sample(range(x.type.rank), x.type.rank)))


@recipe
def reverse(g, x):
    return m.Reverse(x, g.some_axes(x))


@recipe
def slices(g, x):
    starts = [g.rng.randrange(n) if n and g.chance(0.4) else 0 for n in x.type.shape]
    axes = zip(starts, x.type.shape, strict=True)
    limits = [g.rng.randint(a + 1, n) if n and g.chance(0.4) else n for a, n in axes]
    return m.Slice(x, starts, limits, [g.pick([1, 1, 1, 2]) for _ in starts])


@recipe
def pad(g, x):
    edges = [[0, 0, 0, 1, 2] + [-1] * (n > 1) for n in x.type.shape]
    low, high = ([g.pick(amounts) for amounts in edges] for _ in range(2))
    return m.Pad(x, g.scalar(x.type), low, high, [int(g.chance(0.15)) for _ in edges])


@recipe
def concatenate(g, x):
    if not x.type.rank:
        return None
    axis, shape, ones = g.rng.randrange(x.type.rank), list(x.type.shape), [1] * x.type.rank
    inputs = [x]
    if shape[axis] > 1 and g.chance(0.3):
        starts, limits = [0] * x.type.rank, list(shape)
        head = m.Slice(x, starts, [*shape[:axis], 1, *shape[axis + 1 :]], ones)
        starts[axis] = 1
        inputs = [head, m.Slice(x, starts, limits, ones)]
    for _ in range(g.rng.randint(0, 2)):
        shape[axis] = g.pick([*g.extents, x.type.shape[axis]])
        inputs.insert(g.pick([0, len(inputs)]), g.like(x.type.with_shape(shape)))
    return m.Concatenate(inputs, axis)


def _block_sizes(g, x):
    return [g.rng.randint(1, n) if n and g.chance(0.5) else n for n in x.type.shape]


@recipe
def dynamic_slice(g, x):
    is_update = isinstance(x, m.DynamicUpdateSlice) and g.chance(0.5)
    starts = x.starts if is_update else [g.position() for _ in x.type.shape]
    return m.DynamicSlice(x, starts, _block_sizes(g, x))


@recipe
def dynamic_update(g, x):
    if isinstance(x, m.DynamicSlice) and g.chance(0.5):
        return m.DynamicUpdateSlice(g.like(x.x.type), x, x.starts)
    update = g.like(x.type.with_shape(_block_sizes(g, x)))
    return m.DynamicUpdateSlice(x, update, [g.position() for _ in x.type.shape])


@recipe
def gather(g, x):
    if x.type.size == 0 or not x.type.rank:
        return None
    axis, sizes = g.rng.randrange(x.type.rank), _block_sizes(g, x)
    collapsed = (axis,) if g.chance(0.7) else ()
    sizes[axis] = 1 if collapsed else sizes[axis]
    batch = [g.pick([1, 2, 3]) for _ in range(g.rng.randint(0, 2))]
    type = tensor([*batch, 1], i32)
    is_iota = batch and g.chance(0.4)
    indices = Iota(g.rng.randrange(len(batch)), type=type) if is_iota else g.like(type)
    kept = x.type.rank - len(collapsed)
    offsets = tuple(sorted(g.rng.sample(range(len(batch) + kept), kept)))
    numbers = GatherDimensions(offsets, collapsed, (), (), (axis,), len(batch))
    return indexing.Gather(x, indices, numbers, sizes)


@recipe
def scatter(g, x):
    if x.type.size == 0 or not x.type.rank:
        return None
    update = g.like(x.type.with_shape([g.pick([1, x.type.shape[0]]), *x.type.shape[1:]]))
    indices = g.constant(g.rng.randint(0, x.type.shape[0] - update.type.shape[0]), tensor([1], i32))
    combine = g.pick([e.Add, e.Maximum, lambda old, new: new])
    body = g.region([x.type.with_shape(())] * 2, lambda old, new: [combine(old, new)])
    numbers = ScatterDimensions(tuple(range(x.type.rank)), (), (), (), (0,), 0)
    return indexing.Scatter([x], indices, [update], body, numbers).results


@recipe
def dynamic_extents(g, x):
    """Leaves the static types behind for a few ops."""
    if not x.type.rank:
        return None
    shape = g.constant(x.type.shape, tensor([x.type.rank], i32))
    if g.chance(0.5):
        shape = g.emit(c.OptimizationBarrier([shape]).results[0])
    loose, axes = x.type.with_shape([-1] * x.type.rank), tuple(range(x.type.rank))
    steps = [
        lambda y: m.DynamicReshape(y, shape, type=loose),
        lambda y: m.DynamicBroadcastInDim(y, shape, axes, type=loose),
        lambda y: e.Convert(y, type=loose),
        lambda y: e.Maximum(y, y if y.type.is_bool else DynamicIota(shape, 0, type=loose)),
    ]
    y = x
    for step in g.rng.choices(steps, k=3):
        y = g.emit(step(y))
    return m.DynamicReshape(y, shape, type=x.type)


# Sums and regions.


@recipe
def dot(g, x):
    if x.type.is_bool:
        return None
    x = g.tame(x)
    x = g.emit(g.pick([transpose, reshape])(g, x)) if g.chance(0.6) else x
    axes = g.rng.sample(range(x.type.rank), g.rng.randint(0, x.type.rank))
    count = g.rng.randint(0, len(axes))
    shape = [x.type.shape[axis] for axis in axes] + [g.pick(g.extents)] * g.rng.randint(0, 1)
    y = g.emit(transpose(g, g.tame(g.like(x.type.with_shape(shape)))))
    theirs = [y.permutation.index(position) for position in range(len(axes))]
    parts = (axes[:count], theirs[:count], axes[count:], theirs[count:])
    product = contraction.DotGeneral(x, y, DotDimensions(*map(tuple, parts)))
    return transpose(g, g.emit(product)) if g.chance(0.5) else product


def _reduction(g, x):
    """The inputs, initial values and body of one reduction, or of two side by side."""
    inputs = [x] + [g.like(x.type)] * g.chance(0.25)
    kinds, inits = zip(*map(g.combiner, inputs), strict=True)
    inputs = [g.tame(y) if kind is e.Add else y for y, kind in zip(inputs, kinds, strict=True)]
    body = g.region(
        [inits[0].type] * (2 * len(inputs)),
        lambda *pairs: [kind(*pairs[i :: len(inputs)]) for i, kind in enumerate(kinds)],
    )
    return inputs, inits, body


@recipe
def reduce(g, x):
    return [g.pick(reduction.Reduce(*_reduction(g, x), g.some_axes(x)).results)]


@recipe
def reduce_window(g, x):
    if x.type.size == 0 or not x.type.rank:
        return None
    window = [g.pick([1, 1, min(2, n)]) for n in x.type.shape]
    return [g.pick(reduction.ReduceWindow(*_reduction(g, x), window).results)]


@recipe
def sort(g, x):
    if not x.type.rank:
        return None
    inputs = [g.like(x.type.with_element(i32)), x, g.like(x.type)]
    types = [y.type.with_shape(()) for y in inputs for _ in range(2)]
    less = g.region(types, lambda left, right, *_: [e.Compare(left, right, "LT")])
    return [g.pick(reduction.Sort(inputs, less, g.rng.randrange(x.type.rank), True).results)]


@recipe
def branch(g, x):
    if g.depth > 1:
        return None
    other = g.like(x.type)
    arms = [g.region([], lambda: [g.changed(x), g.changed(other)]) for _ in range(2)]
    op = c.If(g.like(tensor((), i1)), *arms) if g.chance(0.5) else c.Case(g.position(), arms)
    return op.results[: g.rng.randint(1, 2)]


@recipe
def loop(g, x):
    if g.depth:
        return None
    zero, one, trips = (g.constant(n, tensor((), i32)) for n in (0, 1, g.rng.randint(0, 3)))
    inits = [zero, x, g.like(x.type)]
    types = [value.type for value in inits]

    def body(i, *carried):
        carried = carried[::-1] if g.chance(0.2) else carried
        return [e.Add(i, one), *map(g.changed, carried)]

    cond = g.region(types, lambda i, *_: [e.Compare(i, trips, "LT")])
    return [g.pick(c.While(inits, cond, g.region(types, body)).results[1:])]


@recipe
def tuples(g, x):
    return c.GetTupleElement(c.Tuple([x, g.like(x.type)]), g.rng.randint(0, 1))


@recipe
def barrier(g, x):
    return c.OptimizationBarrier([x]).results
