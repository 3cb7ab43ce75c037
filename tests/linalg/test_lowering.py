"""Another plugin's ops lower in the same pass as HLO's."""

import numpy as np

import passctl
from passctl import PURE, Converter, Dialect, Op, Shaped, Shapes, Value, hookimpl, operand
from passctl_linalg import (
    combiners,
    constant,
    elementwise,
    factors,
    generic,
    loop_indices,
    sizes_of,
    to_linalg,
)
from passctl_mhlo.ops.elementwise import Multiply
from passctl_std.ops import math

toy = Dialect("toy")


class Toy(Op, dialect=toy, traits=[PURE]):
    x: Value = operand()

    def shape(self, s: Shapes) -> Shaped:
        return s.of(self.x)


class Softplus(Toy, name="softplus"):
    pass


class Square(Toy, name="square"):
    pass


class RowMaximum(Toy, name="row_maximum"):
    def shape(self, s: Shapes) -> Shaped:
        return Shaped(s.of(self.x).dims[:1], self.x.type.element)


@to_linalg
def softplus(op: Softplus, b: Converter):
    return elementwise(b, op, lambda x: (1 + x.apply(math.Exp)).apply(math.Log))


@to_linalg
def square(op: Square, b: Converter):
    return Multiply(op.x, op.x)


@to_linalg
def row_maximum(op: RowMaximum, b: Converter):
    rows, columns = sizes_of(b, op.x)
    inputs, zero = [(op.x, loop_indices(2))], constant(b, 0, op.type.element)
    return generic(b, [rows], lambda at, x, best: best.max(x), inputs, over=[columns], inits=[zero])


class Plugin:
    @hookimpl
    def passctl_dialects(self):
        return {"toy": f"{__name__}:toy"}

    @hookimpl
    def passctl_rules(self):
        return {"to-linalg": {"toy": __name__}}


def test_rules_of_another_plugin():
    text = """func.func @main(%x: tensor<?xf32>, %y: tensor<?x2xui8>) -> (tensor<?xf32>, tensor<?xui8>) {
      %0 = "toy.square"(%x) : (tensor<?xf32>) -> tensor<?xf32>
      %1 = "toy.softplus"(%0) : (tensor<?xf32>) -> tensor<?xf32>
      %2 = "toy.row_maximum"(%y) : (tensor<?x2xui8>) -> tensor<?xui8>
      return %1, %2 : tensor<?xf32>, tensor<?xui8>
    }"""
    with passctl.using_plugins(toy=Plugin()):
        module = passctl.parse(text)
        passctl.Pipeline.parse("to-linalg").run(module)
    x, y = np.float32([-1, 0, 2]), np.uint8([[200, 3], [1, 2]])
    smooth, largest = passctl.evaluate(passctl.parse(str(module)), x, y)
    np.testing.assert_allclose(smooth, np.logaddexp(0, x * x), rtol=1e-6)
    np.testing.assert_array_equal(largest, y.max(1), strict=True)


def test_a_branch_on_one_input_is_no_factor_of_a_product():
    module = passctl.parse("""#each = affine_map<(i) -> (i)>
    func.func @main(%p: tensor<4xi1>, %x: tensor<4xf32>, %sum: tensor<f32>) -> tensor<f32> {
      %r = linalg.generic {indexing_maps = [#each, #each, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
          ins(%p, %x : tensor<4xi1>, tensor<4xf32>) outs(%sum : tensor<f32>) {
      ^bb0(%takes: i1, %a: f32, %old: f32):
        %b = scf.if %takes -> f32 { scf.yield %a : f32 } else { %n = arith.negf %a : f32 scf.yield %n : f32 }
        %product = arith.mulf %a, %b : f32
        %new = arith.addf %old, %product : f32
        linalg.yield %new : f32
      } -> tensor<f32>
      return %r : tensor<f32>
    }""")
    (op,) = module.walk(passctl.op_class("linalg.generic"))
    assert combiners(op)
    assert factors(op) is None
