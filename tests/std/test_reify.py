"""Extent expressions become IR that computes them."""

import numpy as np
import pytest

import passctl
from passctl import Dim, Element, combine
from passctl_std.ops import func, tensor
from passctl_std.reify import Reifier, result_extents

ARRAYS = [np.zeros((5, 1), np.float32), np.uint8([[1, 2], [200, 4]]), np.int32(-7)]


@pytest.fixture
def main():
    text = "func.func @main(%x: tensor<?x?xf32>, %t: tensor<2x2xui8>, %n: i32) { return }"
    return passctl.parse(text).walk(func.Func)[0]


def computed(main, values):
    main.body.block.terminator.set_operands(values)
    main.update_type()
    passctl.verify(main.parent)
    return [result.tolist() for result in passctl.evaluate(main.parent, *ARRAYS)]


def test_every_operator(main):
    x, table, n = main.body.arguments
    rows, one, unsigned, negative = Dim(x, 0), Dim(x, 1), Element(table, 2), Element(n, 0)
    extents = [3, rows * 2 + unsigned, rows - one, negative // 2]
    extents += [combine(name, one, rows) for name in ("max", "min", "broadcast")]
    reifier = Reifier(passctl.Builder.before(main.body.block.terminator))
    assert computed(main, list(map(reifier.value, extents))) == [3, 210, 4, -4, 5, 1, 5]


def test_equal_expressions_share_their_ops(main):
    x = main.body.arguments[0]
    reifier = Reifier(passctl.Builder.before(main.body.block.terminator))
    assert reifier.value(Dim(x, 0) + 1) is reifier.value(Dim(x, 0) + 1)


def test_result_sizes_come_from_the_operands(main):
    b = passctl.Builder.before(main.body.block.terminator)
    flat = tensor.CollapseShape.of(main.body.arguments[0], [[0, 1]])
    assert computed(main, Reifier(b).result_sizes(flat)) == [5]
    assert flat.block is None


def test_an_extent_that_does_not_follow_is_an_error(main):
    x = main.body.arguments[0]
    opaque = passctl.UnrealizedCast([x], types=[x.type])
    assert all(isinstance(extent, passctl.Unknown) for extent in result_extents(opaque))
    with pytest.raises(passctl.Error, match="does not follow"):
        Reifier(passctl.Builder.before(main.body.block.terminator)).result_sizes(opaque)
