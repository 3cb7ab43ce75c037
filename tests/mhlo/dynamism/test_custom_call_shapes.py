"""What custom calls say of their shapes is used if it fits, and refused in plain words if not."""

import pytest

import passctl

V, ONE, STATE = "tensor<?xf32>", "tensor<1xi32>", "tensor<2xui64>"
VALUES = {
    "%x": ("dense<1.0>", "tensor<3xf32>"),
    "%k": ("dense<5>", "tensor<i32>"),
    "%three": ("dense<3>", ONE),
    "%minus": ("dense<-5>", ONE),
    "%pair": ("dense<2>", "tensor<2xi32>"),
    "%state": ("dense<1>", STATE),
}
FIRST_IS_SHAPE = "indices_of_shape_operands = dense<0> : tensor<1xi64>"
RANDOM = (
    "stablehlo.dynamic_rng_bit_generator",
    "%state, %minus",
    f"{STATE}, tensor<?xui32>",
    "rng_algorithm = #stablehlo<rng_algorithm DEFAULT>",
)


def calling(target, operands, results, attributes=""):
    """The call stands on line 2."""
    constants = [f"{name} = stablehlo.constant {x} : {type}" for name, (x, type) in VALUES.items()]
    types = ", ".join([VALUES[name][1] for name in operands.split(", ") if name])
    call = (
        f"stablehlo.custom_call @{target}({operands}) {{{attributes}}} : ({types}) -> ({results})"
    )
    return passctl.parse(f"func.func @main() {{ {' '.join(constants)}\n{call}\nreturn }}")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (("f", "%minus", V, FIRST_IS_SHAPE), r"cannot have the shape \[-5\]"),
        (("f", "%three", "tensor<4xf32>", FIRST_IS_SHAPE), r"cannot have the shape \[3\]"),
        (("f", "", V, FIRST_IS_SHAPE), r"must name operands, not \[0\]"),
        (RANDOM, r"cannot have the shape \[-5\]"),
        (("stablehlo.dynamic_top_k", "%x, %three", V), r"turns out to give \(tensor<3xf32>, "),
        (("stablehlo.shape_refinement_operand_wrapper", "%k", V), r"give \(tensor<i32>\), not"),
    ],
)
def test_refinement_refuses(call, message):
    with pytest.raises(passctl.Error, match=rf":2:\d+: .*{message}"):
        passctl.Pipeline.parse("stablehlo-refine-shapes").run(calling(*call))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (RANDOM, r"cannot have the shape \[-5\]"),
        (("shape_assertion", "", ""), "needs a condition"),
        (("mhlo.erf", "", V), "must have 1 operand and 1 result"),
        (("check.expect_eq", "%x", ""), "must have 2 operands and 0 results"),
        (("stablehlo.dynamic_reduce_window", "%x", V), "must have 7 operands and 1 result"),
        (("stablehlo.dynamic_top_k", "%x, %pair", f"{V}, tensor<?xi32>"), "k must be one number"),
        (("stablehlo.dynamic_top_k", "%x, %k", f"{V}, tensor<?xi32>"), "k exceeds"),
    ],
)
def test_evaluation_refuses(call, message):
    with pytest.raises(passctl.Error, match=rf":2:\d+: .*{message}"):
        passctl.evaluate(calling(*call))


def alias(result, operand, part=""):
    paths = f"output_tuple_indices = [{result}], operand_index = {operand}, operand_tuple_indices = [{part}]"
    return f"output_operand_aliases = [#stablehlo.output_operand_alias<{paths}>]"


def refined_call(body, result, type):
    module = passctl.parse(
        f"func.func @main(%x: {V}) -> {result} {{ {body} return %0 : {result} }}"
    )
    passes = f"stablehlo-refine-arguments{{types={type}}},stablehlo-refine-shapes"
    passctl.Pipeline.parse(passes).run(module)
    return next(op for op in module.walk() if op.name == "stablehlo.custom_call")


def test_an_alias_follows_its_operand_when_a_shape_operand_goes():
    body = f"""%s = stablehlo.constant dense<3> : {ONE}
      %0 = stablehlo.custom_call @f(%s, %x) {{{FIRST_IS_SHAPE}, {alias("", 1)}}} : ({ONE}, {V}) -> {V}"""
    call = refined_call(body, V, V)
    assert call.output_operand_aliases[0].operand_index == 0
    assert [str(type) for type in (*call.operand_types, *call.types)] == ["tensor<3xf32>"] * 2


def test_an_alias_within_tuples_is_refined():
    pair = f"tuple<{V}, {V}>"
    body = f"""%t = stablehlo.tuple %x, %x : {pair}
      %0 = stablehlo.custom_call @f(%t) {{{alias(1, 0, 0)}}} : ({pair}) -> {pair}"""
    assert str(refined_call(body, pair, "tensor<3xf32>").types[0]) == f"tuple<{V}, tensor<3xf32>>"
