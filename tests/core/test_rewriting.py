import pytest

import passctl
from passctl import Builder, RuleTable, apply_rules, hookimpl
from passctl_mhlo.ops.elementwise import Abs, Add, Negate, Sine
from passctl_mhlo.ops.movement import Transpose

restless, faulty, sound = map(RuleTable, ("restless", "faulty", "sound"))


@restless
def swap_operands(op: Add, b: Builder):
    return Add(op.rhs, op.lhs)


@faulty
def divide_by_zero(op: Add, b: Builder):
    return 1 / 0


@sound
def sine_is_odd(op: Sine, b: Builder):
    match op:
        case Sine(Negate(x) as inner) if inner.only_user:
            return Negate(Sine(x))
    return None


@sound
def abs_ignores_sign(op: Abs, b: Builder):
    return Abs(op.x.x) if isinstance(op.x, Negate) else None


@sound
def merge_transposes(op: Transpose, b: Builder):
    match op:
        case Transpose(Transpose(x, inner), outer):
            return Transpose(x, tuple(inner[i] for i in outer))
    return None


class Plugin:
    @hookimpl
    def passctl_rules(self):
        return {table.name: {"stablehlo": __name__} for table in (restless, faulty, sound)}


@pytest.fixture(autouse=True)
def plugin():
    with passctl.using_plugins(demo=Plugin()):
        yield


def function(*lines, returned="%r"):
    body = "\n".join(f"{line} : tensor<f32>" for line in lines)
    types = ", ".join("tensor<f32>" for _ in returned.split(","))
    return passctl.parse(
        f"func.func @main(%x: tensor<f32>, %y: tensor<f32>) -> ({types}) {{\n{body}\nreturn {returned} : {types} }}"
    )


def names(module):
    return [op.name.removeprefix("stablehlo.") for op in module.walk()][:-2]


def test_a_rule_that_never_settles_is_named():
    with pytest.raises(
        passctl.Error, match=r"2:1: .*never settles.*'swap_operands' of the plugin 'demo'"
    ):
        apply_rules(function("%r = stablehlo.add %x, %y"), restless)


def test_a_crash_names_the_rule_and_keeps_its_traceback():
    with pytest.raises(
        passctl.Error, match=r"stablehlo.add.*'divide_by_zero' of the plugin 'demo' raised"
    ) as caught:
        apply_rules(function("%r = stablehlo.add %x, %y"), faulty)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_an_op_is_tried_again_when_its_operand_loses_a_user():
    module = function(
        "%n = stablehlo.negate %x",
        "%s = stablehlo.sine %n",
        "%a = stablehlo.abs %n",
        returned="%s, %a",
    )
    assert apply_rules(module, sound)
    assert names(module) == ["sine", "negate", "abs"]
    assert not apply_rules(module, sound)


def test_a_replacement_takes_over_annotations():
    module = function(
        "%n = stablehlo.negate %x", '%r = stablehlo.abs %n {mhlo.sharding = "{replicated}"}'
    )
    apply_rules(module, sound)
    assert names(module) == ["abs"]
    assert "mhlo.sharding" in module.walk(Abs)[0].attributes


def test_a_rule_does_not_fire_if_an_annotation_would_be_lost():
    module = function(
        '%n = stablehlo.negate %x {mhlo.sharding = "{replicated}"}', "%r = stablehlo.abs %n"
    )
    assert not apply_rules(module, sound)
    assert names(module) == ["negate", "abs"]


def test_a_refined_replacement_is_cast_back():
    module = passctl.parse("""func.func @main(%x: tensor<2x3x4xf32>) -> tensor<?x?x?xf32> {
      %0 = stablehlo.transpose %x, dims = [1, 2, 0] : (tensor<2x3x4xf32>) -> tensor<?x4x2xf32>
      %1 = stablehlo.transpose %0, dims = [1, 2, 0] : (tensor<?x4x2xf32>) -> tensor<?x?x?xf32>
      return %1 : tensor<?x?x?xf32>
    }""")
    apply_rules(module, sound)
    assert names(module) == ["transpose", "convert"]
    assert module.walk(Transpose)[0].type.shape == (4, 2, 3)


def test_rules_reach_the_bodies_that_syntax_implies():
    line = "stablehlo.reduce(%x init: %x) applies stablehlo.add across dimensions = [] : (tensor<f32>, tensor<f32>) -> tensor<f32>"
    lines = "\n".join(f"%r{i} = {line.replace('(%x', f'(%r{i - 1}')}" for i in range(1, 6))
    module = passctl.parse(
        f"func.func @f(%r0: tensor<f32>, %x: tensor<f32>) -> tensor<f32> {{\n{lines}\nreturn %r5 : tensor<f32> }}"
    )
    own = RuleTable("own")
    own.on(Add)(lambda op, b: Negate(op.lhs))
    assert apply_rules(module, own)
    assert (len(module.walk(Negate)), module.walk(Add)) == (5, [])


def test_a_pass_that_breaks_the_module_is_named():
    class Reverse(passctl.Pass, name="reverse"):
        def run(self, module):
            first, second = module.walk()[:2]
            second.move_before(first)

    with pytest.raises(
        passctl.Error, match=r"(?s)not defined before.*the pass 'reverse' left it so"
    ):
        passctl.Pipeline([Reverse()]).run(
            function("%n = stablehlo.negate %x", "%r = stablehlo.abs %n")
        )


def test_inlining_refuses_to_explode():
    calls = (
        "func.func private @f{0}() {{\ncall @f{1}() : () -> ()\ncall @f{1}() : () -> ()\nreturn }}"
    )
    module = passctl.parse(
        "\n".join([*[calls.format(i, i + 1) for i in range(60)], "func.func private @f60()"])
    )
    with pytest.raises(passctl.Error, match="inlining would add over"):
        passctl.Pipeline.parse("inline").run(module)
