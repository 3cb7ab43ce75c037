"""Which rules are tried on an op, in which order, and what becomes of their answers."""

import logging
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import passctl as pc
from passctl_mhlo.ops.control_flow import CustomCall
from passctl_mhlo.ops.elementwise import Abs, Add, Convert, Negate, Tanh, Unary, UniformDequantize

F32 = "tensor<4xf32>"
QUANTIZED = "tensor<4x!quant.uniform<i8:f32, 0.5:-128>>"
ENCODED = 'tensor<4xf32, "tiled">'


def chains(*names, type=F32, copies=1):
    lines = [f"%{i + 1} = stablehlo.{name} %{i} : {type}" for i, name in enumerate(names)]
    body = "\n".join([*lines, f"return %{len(names)} : {type}"])
    return pc.parse(
        "".join(f"func.func @f{n}(%0: {type}) -> {type} {{{body}}}" for n in range(copies))
    )


def cancel(op: Negate, b):
    return op.x.x if isinstance(op.x, Negate) else None


def table_of(*rules, **declared):
    table = pc.RuleTable("under-test")
    for rule in rules:
        table(**declared)(rule)
    return table


def test_a_rule_may_test_identity_and_membership():
    module = chains("negate", "negate", copies=10)
    chosen = set(module.walk(Negate)[-1:])

    def neighbours(op: Negate, b):
        return cancel(op, b) if op.prev is op.x and op in chosen else None

    pc.apply_rules(module, table_of(neighbours))
    assert len(module.walk(Negate)) == 18


def test_a_rule_is_tried_again_after_a_change_far_away():
    module = chains("tanh", *["sine"] * 6, "negate", "negate")

    def once_nothing_negates(op: Tanh, b):
        return None if op.parent.walk(Negate) else op.x

    pc.apply_rules(module, table_of(once_nothing_negates, cancel))
    assert not module.walk(Tanh)


def test_rewriting_ends_when_a_rule_that_declined_no_longer_admits_the_op():
    module = chains("abs", "tanh", "negate")

    def decline(op: Tanh, b):
        tried.append(op)

    def drop_later(op: Negate | Abs, b):
        return op.x if tried else None

    tried = []
    pc.apply_rules(module, table_of(decline, producer=Abs), table_of(drop_later))
    assert not module.walk(Abs)


def test_declared_patterns_filter_and_when_runs_once_for_like_ops():
    tried, asked = [], []

    def spy(op: Negate, b):
        tried.append(type(op.x))

    table = table_of(spy, producer=Abs | Tanh, when=lambda op: not asked.append(op))
    pc.apply_rules(chains("negate", "abs", "negate", "sine", "negate", copies=5), table)
    assert tried == [Abs] * 5 and len(asked) == 1


def test_benefit_orders_rules_across_tables():
    def to_abs(op: Tanh, b):
        return Abs(op.x)

    def to_negate(op: Tanh, b):
        return Negate(op.x)

    module = chains("tanh")
    pc.apply_rules(module, table_of(to_abs), table_of(to_negate, benefit=1))
    assert module.walk(Negate)


@pytest.mark.parametrize("type", [QUANTIZED, ENCODED])
def test_a_rule_keeps_off_special_types_unless_it_understands_them(type):
    module = chains("negate", "negate", type=type)
    assert not pc.apply_rules(module, table_of(cancel))
    assert pc.apply_rules(module, table_of(cancel, understands=pc.ANY_TYPE))


def test_a_rule_does_not_reach_special_types_through_a_producer():
    def skip_convert(op: Tanh, b):
        return Tanh(op.x.x, type=op.type) if isinstance(op.x, Convert) else None

    module = pc.parse(f"""func.func @main(%x: {ENCODED}) -> {F32} {{
      %0 = stablehlo.convert %x : ({ENCODED}) -> {F32}
      %1 = stablehlo.tanh %0 : {F32}
      return %1 : {F32} }}""")
    with pc.Trace(remarks=[]).active() as trace:
        assert not pc.apply_rules(module, table_of(skip_convert))
    assert "does not declare that it understands" in trace.remarks[0].message


def test_a_type_that_an_op_demands_is_not_special_to_it():
    def spy(op: UniformDequantize, b):
        tried.append(op)

    tried = []
    module = pc.parse(f"""func.func @main(%x: {QUANTIZED}) -> {F32} {{
      %0 = stablehlo.uniform_dequantize %x : ({QUANTIZED}) -> {F32}
      return %0 : {F32} }}""")
    pc.apply_rules(module, table_of(spy))
    assert tried


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda op, b: b.constant(0, pc.tensor([7], pc.f32)), "a value of type tensor<7xf32> for"),
        (lambda op, b: [op.x, op.x], "2 values for 1 result"),
        (lambda op, b: True, "gave True"),
    ],
)
def test_a_wrong_answer_is_an_error_that_names_the_rule(answer, message):
    def careless(op: Tanh, b):
        return answer(op, b)

    with pytest.raises(pc.Error, match=f"rule 'careless'.*{message}"):
        pc.apply_rules(chains("tanh"), table_of(careless))


def test_slips_in_a_declaration_point_at_it():
    table = pc.RuleTable("under-test")
    for declare, message in [
        (lambda: table(lambda op, b: None), "needs an op class as its annotation"),
        (lambda: table(benfit=1)(cancel), "did you mean 'benefit'"),
        (lambda: table.on(CustomCall, where={"targt": "x"})(cancel), "did you mean 'target'"),
        (lambda: table.on(int)(cancel), "no op class"),
    ]:
        with pytest.raises(pc.Error, match=message) as caught:
            declare()
        assert caught.value.position.file == __file__


def test_the_most_specific_rule_wins_and_a_tie_is_an_error():
    (op,) = chains("negate").walk(Negate)
    table = pc.RuleTable("under-test")
    specific = table.on(Negate)(lambda op: 1)
    table.on(Unary, benefit=5)(lambda op: 2)
    assert table.rule_for(op).function is specific
    table.on(Negate, Add)(lambda op: 3)
    with pytest.raises(pc.Error, match="both claim it"):
        table.rule_for(op)
    favoured = table.on(Negate, benefit=1)(lambda op: 4)
    assert table.rule_for(op).function is favoured


@pc.reference(where={"target": "acme.twice"})
def twice(op: CustomCall, x):
    return [2 * x]


def rules_in(**tables):
    return SimpleNamespace(passctl_rules=pc.hookimpl(lambda: tables))


def test_a_custom_call_rule_leaves_the_other_targets_alone():
    module = pc.parse(f"""func.func @main(%x: {F32}) -> {F32} {{
      %0 = stablehlo.custom_call @acme.twice(%x) : ({F32}) -> {F32}
      %1 = stablehlo.custom_call @Sharding(%0) : ({F32}) -> {F32}
      return %1 : {F32} }}""")
    with pc.using_plugins(acme=rules_in(reference={"stablehlo": __name__})):
        assert pc.evaluate(module, np.ones(4, "f4"))[0].tolist() == [2] * 4
    with pytest.raises(pc.Error, match=r"@acme\.twice: no plugin has a rule"):
        pc.evaluate(module, np.ones(4, "f4"))


def test_a_plugin_whose_rules_fail_to_import_is_named_and_left_out(tmp_path, monkeypatch, caplog):
    (tmp_path / "stale_rules.py").write_text("from passctl import Renamed\n")
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    module = chains("negate", "negate", "tanh")
    with pc.using_plugins(stale=rules_in(canonical={"stablehlo": "stale_rules"})):
        pc.Pipeline.parse("optimize").run(module)
    assert not module.walk(Negate)
    ((_, level, message),) = caplog.record_tuples
    assert level == logging.WARNING and "'stale'" in message and "Renamed" in message


def test_a_rule_reads_the_options_of_its_pass():
    def drop_if_asked(op: Tanh, b):
        return op.x if Drop.running().tanh else None

    class Drop(pc.Pass, name="drop"):
        tanh: bool = False

        def run(self, module):
            pc.apply_rules(module, table_of(drop_if_asked))

    for wanted in (False, True):
        pc.Pipeline([Drop(tanh=wanted)]).run(module := chains("tanh"))
        assert bool(module.walk(Tanh)) != wanted
    assert Drop.running() is None
