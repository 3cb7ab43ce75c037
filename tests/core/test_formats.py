"""Each element of the format language reads what it prints."""

from collections.abc import Sequence
from types import SimpleNamespace

import pytest

import passctl as pc
from pages import page, python_of
from passctl.testing import run_command

dialect = pc.Dialect("t")


@pytest.fixture(autouse=True)
def _with_dialect(monkeypatch):
    monkeypatch.setattr(pc, "test_dialect", dialect, raising=False)
    hooks = SimpleNamespace(passctl_dialects=pc.hookimpl(lambda: {"t": "passctl:test_dialect"}))
    with pc.using_plugins(t=hooks):
        yield


class Base(pc.Op, dialect=dialect, results=0):
    pass


class Clauses(Base, name="clauses"):
    x: pc.Value | None = pc.operand(pc.INDEX, default=None)
    wait: bool = pc.attribute(pc.FLAG, default=False)
    level: int = pc.attribute(pc.I64, default=1, elided=True)
    syntax = "oilist(`if` `(` $x `)` | `wait` $wait | `level` $level) attr-dict"


class Either(Base, name="either"):
    up: bool = pc.attribute(pc.FLAG, default=False)
    by: int | None = pc.attribute(pc.I64, default=None)
    syntax = "(`down`):(`up` $up^)? (`by` $by^):(`once`)? attr-dict"


class Properties(Base, name="properties"):
    a: int = pc.attribute(pc.I64)
    b: int = pc.attribute(pc.I64, default=0)
    syntax = "qualified($a) prop-dict attr-dict"


class Split(Base, name="split", sized_results=True):
    xs: Sequence[pc.Value] = pc.operands(group_sizes="sizes")
    sizes: tuple[int, ...] = pc.attribute(pc.I32_ARRAY)
    token: pc.Value | None = pc.result(optional=True)
    count: pc.Value = pc.result(pc.INDEX)
    rest: Sequence[pc.Value] = pc.results()
    syntax = "($xs^)? attr-dict `:` type($xs) (`token` type($token)^)? `->` `(` type($rest) `)`"


class Pick(
    Base,
    name="pick",
    traits=[
        pc.AllTypesMatch("a", "b", "picked"),
        pc.TypesMatchWith("picked", "mask", lambda t: t.with_element(pc.i1)),
    ],
):
    mask: pc.Value = pc.operand()
    a: pc.Value = pc.operand()
    b: pc.Value = pc.operand()
    picked: pc.Value = pc.result()
    syntax = "type($picked) operands attr-dict"


class Early(Base, name="early"):
    xs: Sequence[pc.Value] = pc.operands()
    syntax = "`<` type($xs) `>` `(` $xs `)` attr-dict"


class End(Base, name="end", traits=[pc.TERMINATOR]):
    syntax = "attr-dict"


class Scope(Base, name="scope", default_dialect="t"):
    body: pc.Region = pc.region(terminator="t.end")
    syntax = "$body attr-dict"


class Many(Base, name="many"):
    bodies: Sequence[pc.Region] = pc.regions()
    syntax = "regions attr-dict"


class Jump(Base, name="jump", traits=[pc.TERMINATOR]):
    targets: Sequence[pc.Block] = pc.successors()
    syntax = "`[` successors `]` attr-dict"


class Doubled:
    def parse(self, p, draft, field):
        draft[field] = p.integer() // 2

    def print(self, out, op, field):
        return str(getattr(op, field) * 2)


class Twice(Base, name="twice"):
    a: int = pc.attribute(pc.I64)
    b: int = pc.attribute(pc.I64)
    doubled = Doubled()
    syntax = "custom<doubled>($a) `to` custom<doubled>($b)"


class Same(pc.Op, dialect=dialect, name="same"):
    x: pc.Value = pc.operand()
    syntax = "$x attr-dict `:` type($x)"

    def shape(self, s):
        return s.of(self.x)


class Function(Base, name="function", traits=[pc.FUNCTION, pc.SYMBOL, pc.ISOLATED]):
    sym_name: str = pc.attribute(pc.SYMBOL_NAME)
    function_type: pc.FunctionType = pc.attribute(pc.Plain(pc.FunctionType))
    body: pc.Region = pc.region()
    syntax = pc.FUNCTION_SYNTAX


def module(body):
    return f"func.func @f(%arg0: index, %arg1: i1, %arg2: tensor<?xf32>) {{\n{body}\nreturn\n}}"


def lines(text):
    return [line.strip() for line in str(text).splitlines()]


@pytest.mark.parametrize(
    "text",
    [
        "t.clauses",
        "t.clauses if(%arg0) wait level 2 {note}",
        "t.either down once",
        "t.either up by 3",
        "t.properties 1 : i64 <{b = 2 : i64}> {c}",
        "%0 = t.split : -> ()",
        "%0:4 = t.split (%arg0, %arg1), (), (%arg0) : (index, i1), (), (index) token i8 -> (f32, f16)",
        "%0 = t.pick index %arg1, %arg0, %arg0",
        "t.early<index, i1> (%arg0, %arg1)",
        "t.early<> ()",
        "t.scope {\n}",
        "t.scope {\nclauses wait\nend {kept}\n}",
        "t.many {\nt.jump[^bb1, ^bb1]\n^bb1:\nt.end\n}, {\nt.end\n}",
        "t.twice 2 to 6",
        "t.function private @g(i1 {a.b}) -> (f32 {a.c}) attributes {x}",
        "t.function @g(%arg3: i1 {a.b}) {\nt.end\n}",
        # These would lose an attribute, a type and an argument in their custom forms.
        '"t.twice"() <{a = 1 : i64, b = 1 : i64}> {note} : () -> ()',
        '%0 = "t.same"(%arg2) : (tensor<?xf32>) -> tensor<2xf32>',
        '"t.function"() <{function_type = (i1) -> (), sym_name = "g"}> ({\nt.end\n}) : () -> ()',
    ],
)
def test_text_is_printed_as_it_was_read(text):
    parsed = pc.parse(module(text))
    assert lines(parsed)[2:-3] == lines(text)
    assert str(pc.parse(parsed.text(generic=True))) == str(parsed)


def test_clauses_come_in_any_order_but_once():
    assert "t.clauses if(%arg0) wait\n" in str(pc.parse(module("t.clauses level 1 wait if(%arg0)")))
    with pytest.raises(pc.Error, match="'wait' is given twice"):
        pc.parse(module("t.clauses wait wait"))


def test_results_have_names():
    (op,) = pc.parse(module("%0:3 = t.split : -> (f32, f16)")).walk(Split)
    assert (op.token, op.count, *op.rest) == (None, *op.results)
    assert op.types == (pc.index, pc.f32, pc.f16)


def test_related_types_are_inferred_and_checked():
    i, b = pc.Block([pc.index, pc.i1]).arguments
    assert Pick(b, i, i).type is pc.index
    with pytest.raises(pc.Error, match=r"'mask' has the types \(index\), but should have \(i1\)"):
        pc.parse(module("%0 = t.pick index %arg0, %arg0, %arg0"))
    later = "t.jump[^b]\n^a:\n%0 = t.pick index %arg1, %1, %1\nreturn\n^b:\n%1 = arith.constant 1 : index\nt.jump[^a]\n^c:"
    assert pc.parse(module(later)).walk(Pick)[0].a.type is pc.index


def test_a_function_without_a_default_dialect_reads_bare_names_and_prints_prefixes():
    assert "t.end" in str(pc.parse("t.function @g() { end }"))
    with pytest.raises(pc.Error, match="unknown op 'end'"):
        pc.parse("func.func @g() { end }")


class Grid(pc.Type, dialect=dialect, name="grid"):
    number: pc.Type
    rows: int
    order: str = pc.parameter(pc.IntEnum(["row", "column"]), default="row")
    syntax = "`<` $number `,` struct($rows, $order) `>`"


class Span(pc.Attribute, dialect=dialect, name="span"):
    low: int = pc.parameter(pc.I64)
    high: int | None = pc.parameter(pc.I64, default=None)
    syntax = "$low (`to` $high^):(`onwards`)?"


class Pair(pc.Attribute, dialect=dialect, name="pair"):
    first: str = pc.parameter(pc.SYMBOL_USE)
    second: int = pc.parameter(pc.I32, default=0)


class Make(Base, name="make"):
    grid: pc.Value = pc.result(pc.instance_of(Grid))
    syntax = "type($grid) attr-dict"


def test_types_and_attributes_have_formats():
    text = "%0 = t.make <f32, rows = 2, order = column> {a = #t<span 1 to 2>, b = #t<span 1 onwards>, c = #t.pair<@f>, d = #t.pair<@f, 1>}"
    parsed = pc.parse(module(text))
    assert lines(parsed)[2] == text
    assert [*parsed.walk(Make)[0].attributes.values()] == [
        Span(1, 2),
        Span(1),
        Pair("f"),
        Pair("f", 1),
    ]
    assert pc.parse_type("!t.grid<f32, order = row, rows = 2>") is Grid(pc.f32, 2)
    with pytest.raises(pc.Error, match="needs 'rows'"):
        pc.parse_type("!t.grid<f32, order = row>")
    with pytest.raises(TypeError, match="the syntax of Lossy leaves out 'b'"):

        class Lossy(pc.Attribute):
            a: int
            b: int
            syntax = "`<` $a `>`"


def test_the_page_is_a_plugin(write):
    write("buffer.py", python_of(page("defining-a-dialect.md", "Assembly formats")))
    text = """func.func @f(%arg0: tensor<f32>, %arg1: !buffer.tile<f32, rows = 4>) {
    %0 = buffer.read %arg0[] volatile align 8 : tensor<f32>
    return"""
    outcome = run_command(["passctl", "opt", "--load-plugin", "buffer.py"], text + "}")
    assert text in outcome.stdout, outcome.stderr
