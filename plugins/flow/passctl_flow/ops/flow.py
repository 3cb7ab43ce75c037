"""The `flow` dialect: dispatch regions, and the executables that they are outlined to."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from passctl import (
    DYNAMIC,
    FUNCTION,
    GROUPING,
    INDEX,
    ISOLATED,
    PURE,
    SEALED,
    STRING,
    SYMBOL,
    SYMBOL_NAME,
    SYMBOL_TABLE,
    SYMBOL_USE,
    TERMINATOR,
    TYPE_AGNOSTIC,
    UNFOLDABLE,
    VARIADIC,
    ArrayOf,
    Block,
    Dialect,
    Draft,
    HasParent,
    Module,
    Name,
    Op,
    Parser,
    Plain,
    Printer,
    Region,
    Shapes,
    SymbolRef,
    Type,
    Value,
    attribute,
    counted,
    function_type,
    index,
    lookup,
    operands,
    region,
    set_types,
    types_text,
)
from passctl_flow.ops.ties import TIES, UNTIED, check_ties, parse_result, result_text
from passctl_std.ops.func import VISIBILITIES

dialect = Dialect("flow")


def open_axes(type: Type) -> list[int]:
    """The axes whose extent the type leaves open. Flow ops take an index operand for each."""
    return [axis for axis, n in enumerate(type.shape) if n == DYNAMIC] if type.ranked else []


def extents_by_type(types: Iterable[Type], extents: Iterable[Value]) -> list[list[Value]]:
    """Shares a flat list of extent operands among the types that they complete."""
    remaining = iter(extents)
    return [[next(remaining) for _ in open_axes(type)] for type in types]


def require_extents(s: Shapes, types: Iterable[Type], given: Sequence[Value], what: str) -> None:
    needed = sum([len(open_axes(type)) for type in types])
    message = f"its {what} need {counted(needed, 'extent')}, as in tensor<?xf32>{{%n}}"
    s.require(len(given) == needed, f"{message}, but have {len(given)}")


def parse_extents(p: Parser, type: Type) -> list[Name]:
    """The `{%n}` that follows a type with open axes."""
    return p.delimited("{", p.operand, "}") if open_axes(type) and p.peek("{") else []


def _parse_sized_types(
    p: Parser, extents: list[Name], operands: Sequence[Name] = ()
) -> tuple[list[Type], list[int]]:
    """`(tensor<?xf32>{%n}, ...)`, or one such type without the parentheses. Also gives the ties."""

    def sized() -> tuple[Type, int]:
        type, tie = parse_result(p, operands)
        extents.extend(parse_extents(p, type))
        return type, tie

    found = p.delimited("(", sized, ")") if p.peek("(") else [sized()]
    return [type for type, _ in found], [tie for _, tie in found]


def sized_type_text(out: Printer, type: Type | str, extents: Sequence[Value]) -> str:
    return f"{type}{{{out.names(extents)}}}" if extents else str(type)


def _sized_types_text(out: Printer, types: Sequence[Type], extents: Sequence[Value]) -> str:
    pairs = zip(types, extents_by_type(types, extents), strict=True)
    return ", ".join([sized_type_text(out, type, own) for type, own in pairs])


def _parse_count(p: Parser) -> Region:
    arguments = p.delimited("(", p.argument, ")")
    p.expect("->")
    p.result_types()
    return p.region(arguments)


def _count_text(out: Printer, keyword: str, count: Region) -> str:
    if not count.blocks:
        return ""
    arguments = ", ".join(map(out.argument, count.arguments))
    results = types_text(count.block.terminator.operand_types)
    return f"{keyword}({arguments}) -> ({results}) {out.region(count, arguments=False)}"


class Return(
    Op,
    dialect=dialect,
    name="return",
    results=0,
    traits=[
        HasParent("flow.dispatch.region", "flow.dispatch.workgroups", "flow.executable.export"),
        TERMINATOR,
    ],
):
    """Ends a dispatch region with its results."""

    values: Sequence[Value] = operands(default=())
    syntax = "attr-dict ($values^ `:` type($values))?"


class DispatchRegion(
    Op,
    dialect=dialect,
    name="dispatch.region",
    results=VARIADIC,
    traits=[GROUPING, TYPE_AGNOSTIC, PURE, SEALED, UNFOLDABLE],
    sized_segments=True,
):
    """A group of ops that becomes one kernel. They use values from outside directly.

    `result_dims` holds an extent for each `?` in the result types. The optional `workload` says
    how much work there is, and `count` turns that into numbers of workgroups.
    """

    result_dims: Sequence[Value] = operands(INDEX)
    workload: Sequence[Value] = operands(INDEX)
    body: Region = region()
    count: Region = region()
    syntax = "`` custom<region>"

    @classmethod
    def of(
        cls, body: Block, result_dims: Sequence[Value] = (), workload: Sequence[Value] = ()
    ) -> DispatchRegion:
        """A region with the results that `body` returns."""
        types = body.terminator.operand_types
        return cls(result_dims, workload, Region(body), Region(), types=types)

    @property
    def result_extents(self) -> list[list[Value]]:
        """`result_dims`, result by result."""
        return extents_by_type(self.types, self.result_dims)

    def __iter__(self) -> Iterator[Op]:
        """The ops of the body, without its terminator."""
        return iter(list(self.body.block)[:-1])

    def shape(self, s: Shapes) -> None:
        s.require(len(self.body.blocks) == 1, "its body must have one block")
        s.require(not self.body.arguments, "its body takes no arguments")
        end = self.body.block.terminator
        s.require(isinstance(end, Return), "its body must end with 'flow.return'")
        if end.operand_types != self.types:
            given, declared = types_text(end.operand_types), types_text(self.types)
            s.require(False, f"its body gives ({given}), but its results are ({declared})")
        require_extents(s, self.types, self.result_dims, "results")
        if self.count.blocks:
            takes_workload = self.count.block.argument_types == (index,) * len(self.workload)
            s.require(takes_workload, "its count region must take the workload")

    @classmethod
    def parse_region(cls, p: Parser, draft: Draft) -> None:
        def amount() -> Name:
            name = p.operand()
            name.type = p.type() if p.accept(":") else None
            return name

        def capture() -> Name:
            # The older form names each captured value again: `%inner = %outer : type`.
            inner = p.operand()
            p.expect("=")
            outer = amount()
            inner.alias = p.scope.resolve(outer)
            return inner

        draft["workload"] = p.delimited("[", amount, "]") if p.peek("[") else []
        captures = p.delimited("(", capture, ")") if p.peek("(") else []
        extents: list[Name] = []
        draft.types = _parse_sized_types(p, extents)[0] if p.accept("->") else []
        draft["result_dims"] = extents
        if p.accept("attributes"):
            draft.attributes |= p.dictionary()
        draft["body"] = p.region(captures)
        if p.accept("count"):
            draft["count"] = _parse_count(p)

    def print_region(self, out: Printer) -> str:
        workload = f"[{out.names(self.workload)}]" if self.workload else ""
        attributes = out.attributes(self, DispatchRegion.keys)
        parts = [
            f"{workload} -> ({_sized_types_text(out, self.types, self.result_dims)})",
            attributes and f"attributes {attributes}",
            out.region(self.body),
            _count_text(out, "count", self.count),
        ]
        return " ".join(filter(None, parts))


class _Named(Op, dialect=dialect, results=0, traits=[SYMBOL, ISOLATED]):
    sym_name: str = attribute(SYMBOL_NAME)

    @classmethod
    def parse_name(cls, p: Parser, draft: Draft) -> None:
        if not p.peek("@"):
            draft["sym_visibility"] = p.choice(VISIBILITIES)
        draft["sym_name"] = p.symbol()

    def print_name(self, out: Printer) -> str:
        visibility = getattr(self, "sym_visibility", None)
        return f"{visibility or ''} {SYMBOL_NAME.text(self.sym_name, '')}".lstrip()


class ExecutableEnd(
    Op,
    dialect=dialect,
    name="executable_end",
    results=0,
    traits=[HasParent("flow.executable"), TERMINATOR],
):
    """Ends an executable. The custom form leaves it out."""

    syntax = "attr-dict"


class Executable(_Named, name="executable", traits=[SYMBOL_TABLE]):
    """Kernels apart from the program that dispatches them: a module, and exports of it."""

    body: Region = region()
    sym_visibility: str | None = attribute(STRING, default=None)
    syntax = "custom<name>($sym_name, $sym_visibility) attr-dict-with-keyword custom<body>"

    @property
    def module(self) -> Module:
        for op in self.body.block:
            if isinstance(op, Module):
                return op
        raise self.error("holds no module")

    def shape(self, s: Shapes) -> None:
        s.require(len(self.body.blocks) == 1, "must hold one block")
        s.require(not self.body.arguments, "takes no arguments")

    @classmethod
    def parse_body(cls, p: Parser, draft: Draft) -> None:
        draft["body"] = body = p.region()
        block = body.block if body.blocks else body.append(Block())
        if not isinstance(block.last, ExecutableEnd):
            block.insert(ExecutableEnd())

    def print_body(self, out: Printer) -> str:
        return out.region(self.body, terminator=False)


class Export(_Named, name="executable.export", traits=[HasParent("flow.executable")]):
    """Makes a function of an executable's module an entry point for dispatches."""

    function_ref: str = attribute(SYMBOL_USE)
    count: Region = region()
    sym_visibility: str | None = attribute(STRING, default=None)
    syntax = "custom<entry>($sym_name, $sym_visibility, $function_ref) attr-dict-with-keyword"

    @property
    def function(self) -> Op:
        executable = self.parent
        assert isinstance(executable, Executable)
        found = lookup(executable.module, self.function_ref)
        if found is None or not found.has_trait(FUNCTION):
            raise self.error(f"the executable has no function @{self.function_ref}")
        return found

    def verify(self) -> None:
        _ = self.function

    @classmethod
    def parse_entry(cls, p: Parser, draft: Draft) -> None:
        if not p.peek("@"):
            draft["sym_visibility"] = p.choice(VISIBILITIES)
        draft["function_ref"] = draft["sym_name"] = p.symbol()
        if p.accept("as"):
            p.expect("(")
            draft["sym_name"] = p.string()
            p.expect(")")
        if p.accept("workgroups"):
            draft["count"] = _parse_count(p)

    def print_entry(self, out: Printer) -> str:
        parts = [
            self.sym_visibility,
            SYMBOL_NAME.text(self.function_ref, ""),
            self.sym_name != self.function_ref and f"as({STRING.text(self.sym_name, '')})",
            _count_text(out, "workgroups", self.count),
        ]
        return " ".join([part for part in parts if part])


class Dispatch(
    Op,
    dialect=dialect,
    name="dispatch",
    results=VARIADIC,
    traits=[PURE, UNFOLDABLE],
    sized_segments=True,
):
    """Runs an export of an executable, `@executable::@export`, on its arguments."""

    entry_points: tuple[SymbolRef, ...] = attribute(ArrayOf(Plain(SymbolRef, "a symbol")))
    workload: Sequence[Value] = operands(INDEX)
    arguments: Sequence[Value] = operands()
    argument_dims: Sequence[Value] = operands(INDEX)
    result_dims: Sequence[Value] = operands(INDEX)
    tied_operands: tuple[int, ...] = attribute(TIES, default=())
    syntax = (
        "custom<entry>($entry_points) (`` `[` $workload^ `]`)? `` `(` $arguments `)` attr-dict"
        " `:` custom<types>($tied_operands)"
    )

    @property
    def export(self) -> Export:
        entry = self.entry_points[0]
        found = lookup(self, entry.name, *entry.nested)
        if not isinstance(found, Export):
            raise self.error(f"there is no export {entry}")
        return found

    @property
    def function(self) -> Op:
        """The function that the dispatch runs."""
        return self.export.function

    def shape(self, s: Shapes) -> None:
        s.require(self.entry_points, "must name an export")
        check_ties(s, self.tied_operands, len(self.arguments), len(self.types))
        require_extents(s, [x.type for x in self.arguments], self.argument_dims, "arguments")
        require_extents(s, self.types, self.result_dims, "results")

    @property
    def uses_bindings(self) -> bool:
        """Whether the function is as IREE outlines it: it stores results through its arguments."""
        return bool(self.types) and not function_type(self.function).outputs

    def has_custom_form(self) -> bool:
        return len(self.entry_points) == 1

    def verify(self) -> None:
        if self.uses_bindings:
            return
        defined = function_type(self.function)
        if defined.parameters != (tuple([x.type for x in self.arguments]), self.types):
            raise self.error(f"does not match the type of {self.entry_points[0]}, {defined}")

    @classmethod
    def parse_entry(cls, p: Parser, draft: Draft) -> None:
        draft["entry_points"] = (p.attribute(),)

    def print_entry(self, out: Printer) -> str:
        return str(self.entry_points[0])

    @classmethod
    def parse_types(cls, p: Parser, draft: Draft) -> None:
        argument_dims: list[Name] = []
        result_dims: list[Name] = []
        set_types(draft["arguments"], _parse_sized_types(p, argument_dims)[0])
        p.expect("->")
        draft.types, draft["tied_operands"] = _parse_sized_types(p, result_dims, draft["arguments"])
        draft["argument_dims"], draft["result_dims"] = argument_dims, result_dims

    def print_types(self, out: Printer) -> str:
        inputs = _sized_types_text(out, [x.type for x in self.arguments], self.argument_dims)
        ties = self.tied_operands or [UNTIED] * len(self.types)
        results = zip(self.types, ties, extents_by_type(self.types, self.result_dims), strict=True)
        outputs = ", ".join(
            [
                sized_type_text(out, result_text(out, t, tie, self.arguments), n)
                for t, tie, n in results
            ]
        )
        return f"({inputs}) -> {outputs if len(self.types) == 1 else f'({outputs})'}"
