"""Shape rules infer result types, and give extents that follow from the operands' extents."""

from pathlib import Path

import pytest

import passctl
from passctl import DYNAMIC, OPERATORS, Block, Dim, Formula, Shaped, Shapes, f32, tensor
from passctl_mhlo.ops import chlo, collectives, control_flow, elementwise, random, tokens

SAMPLES = Path(__file__).parent / "samples"
MODULES = [passctl.load(SAMPLES / f"{name}.mlir") for name in ("common", "chlo")]
OPS = [op for module in MODULES for f in module.regions[0].block for op in f.walk() if op.results]

# Their result shapes are only declared, or depend on values or on the number of processes.
DECLARED = {"all_gather", "broadcast_in_dim", "reduce_scatter", "reshape", "rng_bit_generator"}


def values(*types):
    return Block(map(passctl.parse_type, types)).arguments


def computed(extent, actual):
    match extent:
        case Dim(value, axis):
            return actual[value].shape[axis]
        case Formula(name, left, right):
            return OPERATORS[name](computed(left, actual), computed(right, actual))
    return extent


def follows_from_operands(op):
    is_static = all(type.static and passctl.is_tensor(type) for type in op.types)
    shapes = Shapes(op).results() or ()
    is_shaped = shapes and all(isinstance(shape, Shaped) for shape in shapes)
    return is_static and is_shaped and type(op).mnemonic not in DECLARED


@pytest.mark.parametrize("op", [*filter(follows_from_operands, OPS)], ids=lambda op: op.name)
def test_symbolic_extents_come_to_the_static_ones(op):
    opened = Block([x.type.with_shape([DYNAMIC] * x.type.rank) for x in op.operands]).arguments
    copy = op.clone()
    copy.set_operands(opened)
    actual = dict(zip(opened, op.sig.operand_types, strict=True))
    shapes = [tuple(computed(n, actual) for n in shape.dims) for shape in Shapes(copy).results()]
    assert shapes == [type.shape for type in op.types]


def test_select_takes_its_extents_from_the_branches_of_a_scalar_predicate():
    pred, a, b = values("tensor<i1>", "tensor<?x?xf32>", "tensor<?x3xf32>")
    assert Shapes(elementwise.Select(pred, a, b)).results() == [Shaped([Dim(a, 0), 3], f32)]


def test_an_unranked_operand_has_no_say():
    a, b = values("tensor<*xf32>", "tensor<2x?xf32>")
    assert elementwise.Add(a, b).type is b.type
    assert elementwise.Add(a, a).type is a.type


def test_broadcasting_pairs_the_last_axes_unless_told_otherwise():
    a, b = values("tensor<?x1xf32>", "tensor<5xf32>")
    assert chlo.BroadcastAdd(a, b).type is tensor([DYNAMIC, 5], f32)
    assert chlo.BroadcastAdd(a, b, (0,)).type is tensor([5, 1], f32)
    with pytest.raises(passctl.Error, match="broadcast_dimensions"):
        chlo.BroadcastAdd(a, b, (2,)).result_axes(b)


def test_a_branch_result_keeps_only_what_all_branches_share():
    def returning(value):
        block = Block()
        block.insert(control_flow.Return([value]))
        return passctl.Region(block)

    pred, a, b = values("tensor<i1>", "tensor<2x3xf32>", "tensor<?x3xf32>")
    assert control_flow.If(pred, returning(a), returning(b)).types == (b.type,)


def test_ops_that_others_can_observe_have_effects():
    observable = (random.Rng, collectives.Collective, tokens.Receiver, tokens.Send, tokens.Outfeed)
    ops = [op for op in OPS if isinstance(op, observable)]
    assert len(ops) == 12
    assert not any(op.is_pure() for op in ops)
