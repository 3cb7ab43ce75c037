"""The `func` dialect: functions, calls and returns."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import (
    CALL,
    FLAG,
    FUNCTION_SYNTAX,
    ISOLATED,
    STRING,
    SYMBOL_NAME,
    SYMBOL_USE,
    TERMINATOR,
    VARIADIC,
    ArrayOf,
    CallInterface,
    Dialect,
    DictAttr,
    FunctionInterface,
    FunctionType,
    HasParent,
    Op,
    Plain,
    Region,
    Shapes,
    Value,
    attribute,
    operands,
    region,
    types_text,
)

dialect = Dialect("func")

_DICTIONARIES = ArrayOf(Plain(DictAttr, "a dictionary"))
VISIBILITIES = ("public", "private", "nested")


class Function(FunctionInterface, traits=[ISOLATED]):
    """What the functions of `func` and of other dialects have in common."""

    sym_name: str = attribute(SYMBOL_NAME)
    function_type: FunctionType = attribute(Plain(FunctionType, "a function type"))
    body: Region = region()
    sym_visibility: str | None = attribute(STRING, default=None)
    arg_attrs: tuple[DictAttr, ...] = attribute(_DICTIONARIES, default=())
    res_attrs: tuple[DictAttr, ...] = attribute(_DICTIONARIES, default=())
    syntax = FUNCTION_SYNTAX

    def shape(self, s: Shapes) -> None:
        inputs, outputs = self.function_type.inputs, self.function_type.outputs
        s.require(self.sym_visibility in (None, *VISIBILITIES), "has an unknown visibility")
        s.require(len(self.arg_attrs) in (0, len(inputs)), "needs a dictionary for each argument")
        s.require(len(self.res_attrs) in (0, len(outputs)), "needs a dictionary for each result")
        if self.body.blocks:
            s.require(self.body.block.argument_types == inputs, "its body takes other arguments")


class Func(Function, dialect=dialect, name="func", default_dialect="func"):
    """A function. Without a body, it is the declaration of one defined elsewhere."""

    no_inline: bool = attribute(FLAG, default=False)

    def shape(self, s: Shapes) -> None:
        super().shape(s)
        if not self.body.blocks:
            s.require(self.sym_visibility in VISIBILITIES[1:], "a declaration must be private")


class Return(Op, dialect=dialect, name="return", results=0, traits=[HasParent(Func), TERMINATOR]):
    """Ends a function with its results."""

    values: Sequence[Value] = operands(default=())
    syntax = "attr-dict ($values^ `:` type($values))?"

    def verify(self) -> None:
        function = self.parent
        assert isinstance(function, Func)
        given, promised = self.operand_types, function.function_type.outputs
        if given != promised:
            name = f"@{function.sym_name}"
            raise self.error(
                f"gives ({types_text(given)}), but {name} returns ({types_text(promised)})"
            )


class Call(CallInterface, dialect=dialect, name="call", results=VARIADIC, traits=[CALL]):
    """Calls a function of the module."""

    callee: str = attribute(SYMBOL_USE)
    arguments: Sequence[Value] = operands()
    syntax = "$callee `(` $arguments `)` attr-dict `:` functional-type(operands, results)"

    @property
    def function(self) -> Func:
        found = self.resolve_callee()
        if not isinstance(found, Func):
            raise self.error(f"there is no function @{self.callee}")
        return found

    def verify(self) -> None:
        defined = self.function.function_type
        if defined.parameters != (self.operand_types, self.types):
            raise self.error(f"does not match the type of @{self.callee}, {defined}")
