import pytest

import passctl
from passctl import Conversion, Converter, Error, RuleTable, f32, f64, hookimpl
from passctl_std.ops import arith, math

TABLES = list(map(RuleTable, ("widening", "counting", "restless", "refusing")))
widening, counting, restless, refusing = TABLES
calls = []


@widening
def negate_by_subtraction(op: arith.NegF, b: Converter):
    """Gives a value of the old type, from an op that is converted in turn."""
    return arith.SubF(b.constant(0, op.type), op.x)


@widening
def subtract(op: arith.SubF, b: Converter):
    return arith.SubF(b.converted(op.lhs), b.converted(op.rhs))


@counting
def add_the_opposite(op: arith.SubF, b: Converter):
    calls.append(op.lhs.literal and op.lhs.literal.splat)
    return arith.AddF(op.lhs, arith.NegF(op.rhs))


@restless
def again(op: arith.NegF, b: Converter):
    return arith.NegF(op.x)


@refusing
def give_up(op: arith.NegF, b: Converter):
    b.emit(math.Exp(b.converted(op.x)))


@refusing
def explain(op: arith.SubF, b: Converter):
    b.emit(math.Exp(op.lhs))
    raise Error("not today")


@refusing
def crash(op: arith.MulF, b: Converter):
    return 1 / 0


class Plugin:
    @hookimpl
    def passctl_rules(self):
        return {table.name: {"arith": __name__} for table in TABLES}


@pytest.fixture(autouse=True)
def plugin():
    calls.clear()
    with passctl.using_plugins(demo=Plugin()):
        yield


@pytest.fixture(params=[False, True], ids=["each op", "reuse"])
def reuse(request):
    return request.param


def function(*lines):
    body = "".join(f"{line} : f32\n" for line in lines)
    return passctl.parse(f"func.func @main(%x: f32) -> f32 {{\n{body}return %r : f32 }}")


def convert(module, table, reuse, partial=False):
    def is_illegal(op):
        return isinstance(op, arith.NegF | arith.SubF | arith.MulF) and op.type is f32

    conversion = Conversion(table, is_illegal, lambda t: f64 if t is f32 else t, reuse=reuse)
    conversion.run(module, partial=partial)
    passctl.verify(module)
    return [op.name.partition(".")[2] for op in module.walk()][:-2]


def test_casts_stay_only_around_ops_that_keep_their_types(reuse):
    module = function("%0 = arith.subf %x, %x", "%1 = math.exp %0", "%r = arith.subf %1, %0")
    cast = "unrealized_conversion_cast"
    assert convert(module, widening, reuse) == ["subf", cast, "exp", cast, "subf"]
    assert "(%arg0: f64) -> f64" in str(module)


def test_new_ops_are_converted_in_turn(reuse):
    module = function("%r = arith.negf %x")
    assert convert(module, widening, reuse) == ["constant", "unrealized_conversion_cast", "subf"]


def test_calls_and_branches_follow_the_types(reuse):
    module = passctl.parse("""
      func.func @f(%x: f32) -> f32 {
        cf.br ^first
      ^second(%y: f32):
        %r = arith.subf %late, %y : f32
        return %r : f32
      ^first:
        %z = call @f(%x) : (f32) -> f32
        %late = arith.subf %z, %z : f32
        cf.br ^second(%z : f32)
      }""")
    convert(module, widening, reuse)
    assert "f32" not in str(module)


def test_reuse_runs_a_rule_once_for_each_signature_and_constant():
    lines = ["%c = arith.constant 1.0", "%0 = arith.subf %x, %x", "%1 = arith.subf %0, %x"]
    lines += ["%2 = arith.subf %c, %1", "%r = arith.subf %c, %2"]
    modules = function(*lines), function(*lines)

    def is_illegal(op):
        return isinstance(op, arith.SubF)

    Conversion(counting, is_illegal, reuse=True).run(modules[0])
    assert calls == [None, 1.0]
    Conversion(counting, is_illegal).run(modules[1])
    assert modules[0].text(locations=True) == modules[1].text(locations=True)
    assert [op.position.line for op in modules[0].walk(arith.AddF)] == [3, 4, 5, 6]


def test_ops_that_are_left_are_listed(reuse):
    module = function("%0 = arith.negf %x", "%r = arith.negf %0")
    with pytest.raises(Error, match=r"(?s):2:1: 'arith.negf': no rule.*arith.negf \(2 ops\)"):
        convert(module, refusing, reuse)


def test_a_rule_may_say_why_it_refuses(reuse):
    with pytest.raises(Error, match=r":2:1: 'arith.subf': not today"):
        convert(function("%r = arith.subf %x, %x"), refusing, reuse)


def test_a_partial_conversion_drops_what_refusing_rules_emitted(reuse):
    module = function("%0 = arith.negf %x", "%r = arith.subf %0, %0")
    cast = "unrealized_conversion_cast"
    assert convert(module, refusing, reuse, partial=True) == [cast, "negf", "subf", cast]


def test_a_crash_names_the_rule_even_in_a_partial_conversion(reuse):
    with pytest.raises(Error, match=r":2:1: .*'crash' of the plugin 'demo' raised ZeroDivision"):
        convert(function("%r = arith.mulf %x, %x"), refusing, reuse, partial=True)


def test_rules_that_never_settle_are_an_error(reuse):
    with pytest.raises(Error, match=r":2:1: .*never settle"):
        convert(function("%r = arith.negf %x"), restless, reuse)
