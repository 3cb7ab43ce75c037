"""The caches are no second implementation: with them off, every result is the same."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hlo_programs
import passctl
from passctl.errors import Source
from passctl.passes.canonicalize import Canonicalize
from passctl.plugins.modules import parse_source
from passctl.rewrite.driver import Driver
from passctl.text.printer import print_op
from passctl_mhlo.ops.movement import Transpose

T = "tensor<2x2xf32>"
SOUND = [
    f"stablehlo.add {{0}}, {{1}} : {T}",
    "stablehlo.multiply {0}, {1} : !alias",
    f"stablehlo.negate {{0}} : {T}",
    f"stablehlo.subtract {{0}},\n    {{1}} : {T}",
    f"stablehlo.clamp {{0}}, {{1}}, {{0}} : {T}",
    f"stablehlo.constant dense<1.0> : {T}",
    f"stablehlo.transpose {{0}}, dims = [1, 0] : ({T}) -> {T}",
    f"stablehlo.reduce({{0}} init: %zero) applies stablehlo.add across dimensions = [] : ({T}, tensor<f32>) -> {T}",
    f'stablehlo.abs {{0}} {{{{note = "{{1}} // not a comment"}}}} : {T}',
    f'stablehlo.abs {{0}} {{{{note = "a loc(b)", n = #attr}}}} : {T}',
    f'"test.op"({{0}}) : ({T}) -> {T}',
    f'"test.op"({{0}}) ({{{{ "test.use"({{1}}) : ({T}) -> () }}}}) : ({T}) -> {T}',
    f"stablehlo.optimization_barrier {{0}} : {T}",
    f"stablehlo.add {{0}}, %pair#1 : {T}",
    f"stablehlo.add %pair#0, {{0}} : {T}",
    f"stablehlo.abs {{0}} : {T}\n  %{{2}}:2 = stablehlo.optimization_barrier {{0}}, {{1}} : {T}, {T}\n  %{{2}}c = stablehlo.add %{{2}}#1, %{{2}}#0 : {T}",
    f"stablehlo.negate {{0}} : {T}\n  check.expect_eq {{0}}, {{1}} : {T}",
    f"stablehlo.negate {{0}} : ({T}) -> {T}\n  %{{2}}a = stablehlo.negate {{0}} : ({T}) -> tensor<?x2xf32>\n  %{{2}}b = stablehlo.negate %zero : tensor<f32>",
]
FAULTY = [
    f"stablehlo.add {{0}}, %zero : {T}",
    "stablehlo.negate {0} : tensor<3xf32>",
    f"stablehlo.transpose {{0}}, dims = [1, 0] : {T}",
    f"stablehlo.add {{0}}, %late : {T}",
    f"stablehlo.negate %nowhere : {T}",
    f"stablehlo.negate %pair#2 : {T}",
]
ENDINGS = ["\n  "] * 6 + [
    " ",
    "\r\n\t",
    " // %x, loc(\n  ",
    " loc(#l)\n  ",
    ' loc("%x")\n  ',
    "\n   loc(#l)\n  ",
]


@st.composite
def modules(draw):
    names, body = ["%x", "%y"], []
    forms = draw(st.lists(st.sampled_from(SOUND), min_size=1, max_size=4))
    for number in range(draw(st.integers(1, 25))):
        is_faulty = draw(st.integers(0, 60)) == 33
        form = draw(st.sampled_from(FAULTY if is_faulty else forms))
        used = [draw(st.sampled_from(names[-4:])) for _ in range(2)]
        names.append(names[-1] if is_faulty and number % 2 else f"%v{number}")
        body.append(
            f"{names[-1]} = {form.format(*used, f'w{number}')}{draw(st.sampled_from(ENDINGS))}"
        )
    return f"""!alias = {T}
#attr = 1 : i8
func.func @main(%x: {T}, %y: {T}, %zero: tensor<f32>) -> {T} {{
  %pair:2 = "test.pair"() : () -> ({T}, {T})
  {"".join(body)}%late = stablehlo.add {names[-1]}, {names[-2]} : {T}
  return %late : {T}
}}
#l = loc("model.py":1:2)
"""


def without_producers(cls):
    rules = Canonicalize().rules_for(cls)
    return [replace(rule, pattern=replace(rule.pattern, producer=())) for rule in rules]


def everything(text, cache):
    try:
        module = parse_source(Source("test", text), allow_unregistered=True, cache=cache)
    except passctl.Error as error:
        return str(error)
    seen = [[op.position for op in module.walk()]]

    def look():
        for generic, locations in ((False, False), (False, True), (True, False)):
            seen.append(
                "".join(print_op(module, generic=generic, locations=locations, cache=cache))
            )

    look()
    for op in module.walk(Transpose)[::2]:
        op.permutation = (0, 1)
    look()
    Driver(Canonicalize().rules_for if cache else without_producers).run(module)
    look()
    return seen


@settings(derandomize=True, max_examples=250, deadline=None)
@given(modules())
def test_results_are_the_same_without_caches(text):
    assert everything(text, cache=True) == everything(text, cache=False)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(hlo_programs.programs())
def test_cse_is_skipped_only_when_it_would_do_nothing(program):
    together, apart = passctl.parse(program.text), passctl.parse(program.text)
    passctl.Pipeline.parse("canonicalize,cse").run(together)
    for name in ("canonicalize", "cse"):
        passctl.Pipeline.parse(name).run(apart)
    assert str(together) == str(apart)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(hlo_programs.programs())
def test_canonicalize_leaves_itself_nothing_to_do(program):
    module = passctl.parse(program.text)
    passctl.Pipeline.parse("canonicalize").run(module)
    (again,) = passctl.Pipeline.parse("canonicalize").run(module)
    assert again.trace.changed is False


class BuildBodies(passctl.Observer):
    def after(self, run, module):
        module.walk()


@settings(derandomize=True, max_examples=25, deadline=None)
@given(hlo_programs.programs())
def test_shared_bodies_are_lowered_and_printed_as_built_ones_are(program):
    shared, built = passctl.parse(program.text), passctl.parse(program.text)
    passctl.Pipeline.parse("to-linalg").run(shared)
    passctl.Pipeline.parse("to-linalg").run(built, [BuildBodies()])
    assert str(shared) == "".join(print_op(built, cache=False))


def test_a_rule_sees_each_copy_of_a_shared_body():
    reduce = f"stablehlo.reduce(%x{{0}} init: %zero) applies stablehlo.add across dimensions = [] : ({T}, tensor<f32>) -> {T}"
    lines = "\n".join(f"%x{i + 1} = {reduce.format(i)}" for i in range(6))
    module = passctl.parse(
        f"func.func @main(%x0: {T}, %zero: tensor<f32>) -> {T} {{\n{lines}\nreturn %x6 : {T}\n}}"
    )
    last = module.walk(passctl.op_class("stablehlo.reduce"))[-2]
    assert last.shared_body
    rules = passctl.RuleTable("only-the-last")
    add, maximum = map(passctl.op_class, ("stablehlo.add", "stablehlo.maximum"))
    rules.on(add)(lambda op, b: maximum(*op.operands) if op.parent is last else None)
    passctl.apply_rules(module, rules)
    assert (len(module.walk(add)), len(module.walk(maximum))) == (5, 1)


def test_a_repeated_dictionary_counts_toward_the_nesting_limit():
    lines = ["#a0 = 1"]
    for n in range(500):
        lines += [f"#unused{n} = {{x = #a{n}}}", f"#a{n + 1} = {{x = #a{n}}}"]
    with pytest.raises(passctl.Error, match="nesting goes past"):
        passctl.parse("\n".join([*lines, "module {}"]))


def test_each_op_has_its_own_copy_of_a_repeated_dictionary():
    ops = '"test.op"() <{a = 1}> {b = 2} : () -> ()\n"func.func"() <{function_type = () -> (), sym_name = "f", sym_visibility = "private"}> ({}) {b = 2} : () -> ()\n'
    module = passctl.parse(ops + '"test.op"() {a = 1} : () -> ()', allow_unregistered=True)
    assert list(module.walk()[-1].attributes) == ["a"]
