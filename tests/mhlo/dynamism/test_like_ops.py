"""Like ops are refined and verified once, and still each gets the answer that is its own."""

import pytest

import passctl
from passctl_mhlo.ops.elementwise import Abs, Negate
from passctl_shape.refinement import refine

V, M, S = "tensor<?xf32>", "tensor<?x?xf32>", "tensor<2xi32>"
PASSES = "stablehlo-refine-arguments{types=tensor<6xf32>},stablehlo-refine-shapes"


def main(body, results):
    types = ", ".join(results.values())
    end = f"return {', '.join(results)} : {types}"
    return f"func.func @main(%x: {V}) -> ({types}) {{\n{body}\n{end}\n}}"


def refined(text):
    module = passctl.parse(text)
    passctl.Pipeline.parse(PASSES).run(module)
    return passctl.find_function(module, "main").callable_region().returned


def reshapes(type, *shapes):
    lines = [
        f"%s{i} = stablehlo.constant dense<{shape}> : {S}\n"
        f"%r{i} = stablehlo.dynamic_reshape %x, %s{i} : ({type}, {S}) -> {M}"
        for i, shape in enumerate(shapes)
    ]
    return main("\n".join(lines), {f"%r{i}": M for i in range(len(shapes))}).replace(V, type)


def test_like_ops_with_other_constants_get_other_shapes():
    found = refined(reshapes(V, [2, 3], [3, 2], [2, 3]))
    assert [x.name for x in found] == ["stablehlo.reshape"] * 3
    assert [x.type.shape for x in found] == [(2, 3), (3, 2), (2, 3)]


def test_a_constant_that_does_not_fit_is_found_after_one_that_does():
    with pytest.raises(passctl.Error, match=r":5:\d+: .*numbers of elements.* 6 and 8"):
        refined(reshapes(V, [2, 3], [2, 4]))
    with pytest.raises(passctl.Error, match=r":5:\d+: .*numbers of elements.* 6 and 8"):
        passctl.parse(reshapes("tensor<6xf32>", [2, 3], [2, 4]))


def test_like_ops_keep_their_own_operands_and_lines():
    body = f"""%zero = stablehlo.constant dense<0.0> : tensor<f32>
      %y = stablehlo.abs %x : {V}
      %0 = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : ({V}, tensor<f32>) -> tensor<f32>
      %1 = stablehlo.reduce(%y init: %zero) applies stablehlo.add across dimensions = [0] : ({V}, tensor<f32>) -> tensor<f32>"""
    first, second = [
        x.owner for x in refined(main(body, dict.fromkeys(("%0", "%1"), "tensor<f32>")))
    ]
    assert first.operands[0].owner is None
    assert isinstance(second.operands[0], Abs)
    assert (first.position.line, second.position.line) == (4, 5)


@refine(producer=Negate)
def abs_of_negation(op: Abs, b):
    return Abs(op.x.x, type=op.x.type)


class Plugin:
    @passctl.hookimpl
    def passctl_rules(self):
        return {"refine": {"stablehlo": __name__}}


def test_a_rule_that_declined_one_op_is_asked_about_a_like_one():
    body = f"""%e = stablehlo.exponential %x : {V}
      %n = stablehlo.negate %x : {V}
      %0 = stablehlo.abs %e : {V}
      %1 = stablehlo.abs %n : {V}"""
    with passctl.using_plugins(mine=Plugin()):
        first, second = refined(main(body, {"%0": V, "%1": V}))
    assert first.x.name == "stablehlo.exponential"
    assert second.x.owner is None


@pytest.mark.parametrize(("order", "holds"), [("SIGNED", False), ("UNSIGNED", True)])
def test_extents_are_compared_in_the_order_that_the_op_names(order, holds):
    element = "i32" if order == "SIGNED" else "ui32"
    number, scalar = -1 if order == "SIGNED" else 2**32 - 1, f"tensor<{element}>"
    body = f"""%n = stablehlo.get_dimension_size %x, dim = 0 : ({V}) -> tensor<i32>
      %m = stablehlo.convert %n : (tensor<i32>) -> {scalar}
      %c = stablehlo.constant dense<{number}> : {scalar}
      %0 = stablehlo.compare LT, %m, %c, {order} : ({scalar}, {scalar}) -> tensor<i1>"""
    assert refined(main(body, {"%0": "tensor<i1>"}))[0].literal.splat == holds
