"""What `Hlo` sees through, and what it must not."""

import pytest

import passctl
from passctl import Block, Builder, bf16, either_order, f32, f64, i32, tensor
from passctl_mhlo.decompose.shapes import summed
from passctl_mhlo.matching import Hlo
from passctl_mhlo.ops import movement as m
from passctl_mhlo.ops.elementwise import Add, Convert, Multiply, Subtract

SQUARE = tensor([4, 4], f32)


def arguments(*types):
    return Block([passctl.parse_type(f"tensor<{t}>") for t in types]).arguments


def same(a, b):
    left, right = Hlo.of(Add(a, b)).operands
    return left == right


def test_only_commutative_operands_swap():
    a, b = arguments("4xf32", "4xf32")
    assert either_order(Add(a, b)) == [(a, b), (b, a)]
    assert either_order(Subtract(a, b)) == [(a, b)]


def test_spellings_of_one_broadcast_are_equal_and_others_are_not():
    (v,) = arguments("4xf32")
    rows, columns = [m.BroadcastInDim(v, (axis,), type=SQUARE) for axis in (1, 0)]
    assert same(rows, m.Broadcast(v, (4,)))
    assert same(rows, m.Transpose(columns, (1, 0)))
    assert same(rows, m.BroadcastInDim(m.Reshape(v, type=tensor([1, 4], f32)), (0, 1), type=SQUARE))
    assert not same(rows, columns)


def test_transposes_compose():
    (x,) = arguments("2x2x2xf32")
    once = m.Transpose(x, (1, 2, 0))
    assert same(x, m.Transpose(once, (2, 0, 1)))
    assert same(once, m.BroadcastInDim(x, (2, 0, 1), type=x.type))
    assert not same(x, m.Transpose(once, (1, 2, 0)))


def test_a_reshape_that_moves_elements_hides_its_operand():
    (x,) = arguments("2x8xf32")
    moved = m.Reshape(x, type=tensor([8, 2], f32))
    assert Hlo.of(moved).value is moved


@pytest.mark.parametrize("element", [f64, bf16, i32])
def test_only_conversions_that_lose_nothing_are_seen_through(element):
    (x,) = arguments("4x4xf32")
    back = Convert(Convert(x, type=SQUARE.with_element(element)), type=SQUARE)
    assert same(x, back) == (element is f64)


@pytest.mark.parametrize("kept", [(), (0,)])
def test_an_extent_that_may_expand_is_not_seen_through(kept):
    x, shape = arguments("?xf32", "1xi32")
    assert same(x, m.DynamicBroadcastInDim(x, shape, (0,), (), kept, type=x.type)) == bool(kept)


def test_terms_come_in_every_order():
    a, b, c = arguments("4xf32", "4xf32", "4xf32")
    product = Hlo.of(Multiply(a, Multiply(b, c)))
    assert len({tuple(term.value for term in terms) for terms in product.terms(Multiply, 3)}) == 6
    assert product.terms(Multiply, 4) == product.terms(Add, 2) == []


@pytest.mark.parametrize(("summed_axis", "placed"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_a_reduction_is_of_x_only_if_it_goes_back_where_it_came_from(summed_axis, placed):
    (x,) = arguments("4x4xf32")
    spread = m.BroadcastInDim(summed(Builder(x.block), x, [summed_axis]), (placed,), type=SQUARE)
    whole, total = Hlo.of(Subtract(x, spread)).operands
    assert total.reduction(Multiply) is None
    assert (total.reduction(Add) == (whole, summed_axis)) == (placed != summed_axis)
