"""The options of `canonicalize`, and the limits of folding."""

from pathlib import Path

import pytest

import passctl
from passctl.passes.canonicalize import Canonicalize
from passctl.passes.fast_math import FastMath
from passctl.rewrite.trace import Trace
from passctl_mhlo.ops import hlo

NEGATIONS = """func.func @main(%x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %0 = stablehlo.negate %x : tensor<f32>
  %1 = stablehlo.negate %0 : tensor<f32>
  %c = stablehlo.constant dense<4.0> : tensor<f32>
  %2 = stablehlo.sqrt %c : tensor<f32>
  return %1, %2 : tensor<f32>, tensor<f32>
}"""


def names_after(passes, text):
    module = passctl.parse(text)
    passctl.Pipeline.parse(passes).run(module)
    return [op.name.removeprefix("stablehlo.") for op in module.walk() if op.types]


@pytest.mark.parametrize(
    ("disabled", "left"),
    [("cancel_inverses", ["negate", "negate", "constant"]), ("fold", ["constant", "sqrt"])],
)
def test_disable_patterns(disabled, left):
    assert names_after(f"canonicalize{{disable-patterns={disabled}}}", NEGATIONS) == left


def test_an_unknown_rule_is_refused_with_the_nearest_name():
    with pytest.raises(passctl.Error, match="did you mean 'cancel_inverses'"):
        names_after("canonicalize{disable-patterns=cancel-inverse}", NEGATIONS)


def test_only_fast_math_knows_its_rules():
    assert names_after("fast-math{disable-patterns=add_zero}", NEGATIONS) == ["constant"]
    with pytest.raises(passctl.Error, match="no rule 'add_zero'"):
        names_after("canonicalize{disable-patterns=add_zero}", NEGATIONS)


def test_the_statistics_count_hits_and_every_rule_has_a_case():
    with Trace().active() as trace:
        for path in Path(__file__).parent.glob("*.mlir"):
            (FastMath if path.stem == "fast_math" else Canonicalize)().run(passctl.load(path))
    rules = [rule for cls in hlo.ops.values() for rule in FastMath().rules_for(cls)]
    homes = ("passctl_mhlo.canonicalize", "passctl_mhlo.fast_math")
    ours = {rule.name for rule in rules if rule.function.__module__.startswith(homes)}
    assert ours - trace.statistics.keys() == set()


def on_weights(op, result, count=1000, also_returned=False):
    type = f"tensor<{count}xi16>"
    weights = passctl.dense(range(count), passctl.parse_type(type))
    values, types = ("%0, %w", f"{result}, {type}") if also_returned else ("%0", result)
    return f"""func.func @main() -> ({types}) {{
      %w = stablehlo.constant {weights}
      %0 = stablehlo.{op} %w : ({type}) -> {result}
      return {values} : {types}
    }}"""


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (on_weights("negate", "tensor<1000xi16>"), []),
        (on_weights("negate", "tensor<1000xi16>", also_returned=True), ["negate"]),
        (on_weights("convert", "tensor<1000xi8>"), []),
        (on_weights("convert", "tensor<1000xf32>"), ["convert"]),
        (on_weights("negate", "tensor<70000xi16>", 70000), ["negate"]),
        (on_weights("reshape", "tensor<7x10000xi16>", 70000), []),
        (on_weights("reshape", "tensor<10x100xi16>", also_returned=True), ["reshape"]),
    ],
    ids=["alone", "shared", "narrower", "wider", "large", "reshaped", "reshaped and shared"],
)
def test_folding_never_stores_more_than_it_frees(text, left):
    assert names_after("canonicalize", text) == ["constant", *left]


def test_a_loop_inside_a_constant_op_is_not_run():
    text = """func.func @main() -> tensor<2xi1> {
      %c = stablehlo.constant dense<[true, false]> : tensor<2xi1>
      %0 = "stablehlo.map"(%c) ({
      ^bb0(%a: tensor<i1>):
        %1 = stablehlo.while(%p = %a) : tensor<i1>
        cond { stablehlo.return %p : tensor<i1> } do {
          %2 = stablehlo.or %p, %a : tensor<i1>
          stablehlo.return %2 : tensor<i1>
        }
        stablehlo.return %1 : tensor<i1>
      }) {dimensions = array<i64: 0>} : (tensor<2xi1>) -> tensor<2xi1>
      return %0 : tensor<2xi1>
    }"""
    assert "while" in names_after("canonicalize", text)


def test_an_empty_splat_takes_no_part_in_a_maximum():
    text = """func.func @main(%init: tensor<f32>) -> tensor<f32> {
      %x = stablehlo.constant dense<5.0> : tensor<0xf32>
      %0 = stablehlo.reduce(%x init: %init) applies stablehlo.maximum across dimensions = [0]
        : (tensor<0xf32>, tensor<f32>) -> tensor<f32>
      return %0 : tensor<f32>
    }"""
    assert "reduce" in names_after("canonicalize{enable-patterns=reduce_splat}", text)
