"""On random programs the passes keep the values, and every region keeps to the policy."""

import random

import numpy as np
import pytest
from hypothesis import given, settings

import passctl
import peers
from hlo_programs import assert_same, programs
from passctl import DYNAMIC, Builder, Region, f32, i1, tensor
from passctl_flow.ops.flow import DispatchRegion
from passctl_mhlo.ops import control_flow as flow
from passctl_mhlo.ops import elementwise as ew
from passctl_mhlo.ops.contraction import Dot
from passctl_mhlo.ops.movement import (
    BroadcastInDim,
    Concatenate,
    Reshape,
    Reverse,
    Slice,
    Transpose,
)
from passctl_mhlo.ops.reduction import Reduce
from passctl_mhlo.ops.sources import Constant
from passctl_std.ops.func import Func, Return

IDENTIFY = "flow-identify-dispatch-regions"
FOLD = "flow-fold-compatible-dispatch-regions"
OUTLINE = "flow-outline-dispatch-regions,flow-deduplicate-executables"
ROWS = 4


class Generator:
    """Appends random ops. Each maker gives `None` if its operand does not suit it."""

    def __init__(self, rng, b, values):
        self.rng, self.b, self.values = rng, b, list(values)

    def fill(self, count):
        makers = [self.unary, self.binary, self.move, self.reduce, self.broadcast] * 4
        for maker in self.rng.choices([*makers, self.dot, self.dot, self.control], k=count):
            if (op := maker(self.pick(lambda value: True))) is not None:
                self.values += self.b.emit(op).results
        return self

    def pick(self, suits):
        found = [value for value in self.values if suits(value)]
        return self.rng.choice(found[-3:] if self.rng.random() < 0.6 else found) if found else None

    def like(self, x):
        return self.pick(lambda value: value.type is x.type)

    def unary(self, x):
        return self.rng.choice([ew.Negate, ew.Abs, ew.Tanh, ew.Sine])(x)

    def binary(self, x):
        other = self.like(x)
        if x.type.static and self.rng.random() < 0.2:
            other = self.b.emit(Constant(passctl.dense(0.5, x.type)))
        return self.rng.choice([ew.Add, ew.Subtract, ew.Maximum])(x, other)

    def move(self, x):
        shape, rank = x.type.shape, x.type.rank
        choices = [Transpose(x, tuple(reversed(range(rank)))), Reverse(x, tuple(range(rank)))]
        if rank and x.type.static:
            choices += [
                Reshape(x, type=x.type.with_shape(self.rng.choice([shape[::-1], [x.type.size]]))),
                Slice(x, (0,) * rank, tuple(min(n, ROWS) for n in shape), (1,) * rank),
            ]
        if rank == 2 and 0 < shape[1] < 8:
            choices.append(Concatenate([x, self.like(x)], 1))
        return self.rng.choice(choices)

    def reduce(self, x):
        if not x.type.rank:
            return None
        zero = self.b.emit(Constant(passctl.dense(0.0, tensor([], f32))))
        body = self.b.region([zero.type] * 2, lambda b, p, q: flow.Return([ew.Add(p, q)]))
        return Reduce([x], [zero], body, (self.rng.randrange(x.type.rank),))

    def broadcast(self, x):
        axis = self.rng.randrange(2)
        wide = self.pick(lambda v: v.type.static and v.type.rank == 2)
        if wide is None or x.type.shape not in ((), (wide.type.shape[axis],)):
            return None
        return ew.Add(wide, BroadcastInDim(x, (axis,)[: x.type.rank], type=wide.type))

    def dot(self, x):
        other = self.pick(lambda v: v.type.rank == 2 and v.type.shape[:1] == x.type.shape[1:])
        return other and ew.Tanh(Dot(x, other))

    def control(self, x):
        if self.rng.random() < 0.4:
            return flow.OptimizationBarrier([x])

        def branch(b):
            return flow.Return([Generator(self.rng, b, self.values).fill(4).like(x)])

        taken = self.b.emit(Constant(passctl.dense(self.rng.random() < 0.5, tensor([], i1))))
        return flow.If(taken, self.b.region([], branch), self.b.region([], branch))


def random_program(seed):
    rng = random.Random(seed)
    rows = DYNAMIC if seed % 4 == 0 else ROWS
    types = tuple(tensor(shape, f32) for shape in [(rows, 6), (6, 6), (6,), (ROWS, 6)])

    def body(b, *arguments):
        values = Generator(rng, b, arguments).fill(rng.randrange(5, 70)).values
        return Return([v for v in values if rng.random() < (0.05 if v.users else 0.9)])

    module = passctl.parse("")
    b = Builder(module.body.block)
    region: Region = b.region(types, body)
    results = tuple(value.type for value in region.returned)
    b.emit(Func("main", passctl.FunctionType(types, results), region))
    passctl.verify(module)
    normal = np.random.default_rng(seed).standard_normal
    return module, [normal([abs(n) if n > 0 else ROWS for n in t.shape], "f") for t in types]


def check_policy(module):
    for region in module.walk(DispatchRegion):
        assert sum(isinstance(op, Dot) for op in region) <= 1
        assert all(op.x.block is not op.block for op in region if isinstance(op, Slice))
    for op in module.walk():
        if not any(isinstance(above, DispatchRegion) for above in op.ancestors()):
            assert not isinstance(op, ew.Elementwise | Dot | Transpose | Slice | Reduce)


def observed(module, arrays):
    """The results, having checked each extent that a region declares against what it gives."""
    run = passctl.Evaluator()

    def check_extents(op, inputs, outputs):
        if isinstance(op, DispatchRegion):
            pairs = zip(op.types, outputs, strict=True)
            axes = [pair for t, x in pairs for pair in zip(t.shape, x.shape, strict=True)]
            assert [n for declared, n in axes if declared == DYNAMIC] == inputs

    run.observe = check_extents
    return run.call(passctl.find_function(module, "main"), *arrays)


def run_checked(module, pipeline, arrays, expected):
    passctl.Pipeline.parse(pipeline).run(module)
    for actual, wanted in zip(observed(module, arrays), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, rtol=1e-4, atol=1e-4)
    return len(module.walk(DispatchRegion))


@pytest.mark.parametrize("seed", range(60))
def test_forming_and_merging_regions(seed):
    module, arrays = random_program(seed)
    expected = observed(module, arrays)
    for options in ("", "max-ops=1", "consumer-fusion=false"):
        copy = module.clone()
        formed = run_checked(copy, f"cse,{IDENTIFY}{{{options}}}", arrays, expected)
        check_policy(copy)
        assert run_checked(copy, IDENTIFY, arrays, expected) == formed
        assert run_checked(copy, FOLD, arrays, expected) <= formed
        check_policy(copy)


@pytest.mark.parametrize("seed", range(60))
def test_later_passes_leave_regions_whole(seed):
    module, arrays = random_program(seed)
    expected = observed(module, arrays)
    formed = run_checked(module, "to-flow", arrays, expected)
    assert run_checked(module, "canonicalize,cse", arrays, expected) == formed
    check_policy(module)
    assert run_checked(module, OUTLINE, arrays, expected) == 0
    run_checked(passctl.parse(str(module)), "optimize", arrays, expected)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(programs(most_steps=30))
def test_every_kind_of_op_keeps_its_bits(program):
    module, expected = passctl.parse(program.text), program.expected()
    for pipeline in (f"{IDENTIFY}{{max-ops=3}}", FOLD, "canonicalize", OUTLINE):
        passctl.Pipeline.parse(pipeline).run(module)
        assert_same(passctl.evaluate(module, *program.inputs), expected)


@pytest.mark.parametrize("pipeline", ["to-flow", f"to-flow,{OUTLINE}"])
def test_iree_reads_the_result(pipeline):
    modules = [random_program(seed)[0] for seed in range(8)]
    for module in modules:
        passctl.Pipeline.parse(pipeline).run(module)
    text = "// -----\n".join(map(str, modules))
    printed = peers.iree_opt(text, "--split-input-file")
    assert printed.count("flow.dispatch") == text.count("flow.dispatch") > 0
    for piece in printed.split("// -----"):
        passctl.parse(piece)
