"""The passes that make a module static, given the types of its arguments."""

from __future__ import annotations

from typing import ClassVar

from passctl import (
    TAKES_SHAPE,
    Error,
    FunctionInterface,
    Module,
    Op,
    Pass,
    Rule,
    RuleTable,
    Type,
    apply_rules,
    bulk_work,
    canonical,
    compatible,
    counted,
    find_function,
    function_type,
    parse_type,
)
from passctl_shape import ops
from passctl_shape.refinement.builder import Refiner
from passctl_shape.refinement.functions import Specializer
from passctl_shape.refinement.types import narrowed
from passctl_std.ops import tensor


class RefineArguments(Pass, name="refine-arguments"):
    """Gives the arguments of the entry function more precise types, one of `types` for each.

    The body still sees the old types, through casts. Run `refine-shapes` next.
    """

    refiner: ClassVar[type[Refiner]] = Refiner
    types: tuple[str, ...] = ()
    entry_function: str = "main"

    def run(self, module: Module) -> None:
        function, name = find_function(module, self.entry_function), f"@{self.entry_function}"
        assert isinstance(function, FunctionInterface)
        entry = function.callable_region().block
        arguments = entry.arguments
        if len(self.types) != len(arguments):
            wanted, given = counted(len(arguments), "argument"), counted(len(self.types), "type")
            raise function.error(f"{name} takes {wanted}, but the pass was given {given}")
        for op in module.walk_built():
            if self.entry_function in op.symbol_uses:
                raise op.error(f"refers to {name}, whose arguments therefore cannot change")
        parsed = {text: _parsed(text) for text in dict.fromkeys(self.types)}
        types = [_refinement(function, i, parsed[text]) for i, text in enumerate(self.types)]
        b = self.refiner(entry, entry.first, function)
        for argument, type in zip(arguments, types, strict=True):
            if type is argument.type:
                continue
            old, users = argument.type, list(argument.users)
            argument.set_type(type)
            b.like = next(iter(users), function)
            argument.replace_uses(b.cast(argument, old), users)
        function.update_type()


def _parsed(text: str) -> Type:
    try:
        return parse_type(text)
    except Error as error:
        raise Error(f"types: '{text}' is not a type: {error.message}") from None


def _refinement(function: Op, position: int, type: Type) -> Type:
    old = function_type(function).inputs[position]
    if not compatible(old, type) or narrowed(type, old) is not type:
        raise function.error(f"argument {position} is {old}, which {type} does not refine")
    return type


class RefineShapes(Pass, name="refine-shapes"):
    """Works what is known of shapes through the module: its ops, calls, branches and loops.

    With static arguments, dynamic ops become static ones, and shape computations and satisfied
    assertions go. An assertion or constraint that cannot hold is an error.
    """

    refiner: ClassVar[type[Refiner]] = Refiner

    def run(self, module: Module) -> None:
        with bulk_work():
            Specializer(module, self.refiner).run()
        apply_rules(module, _ShapeRules("canonical"))


class _ShapeRules(RuleTable):
    """The canonical rules of the ops that deal in shapes."""

    def rules(self, cls: type[Op]) -> tuple[Rule, ...]:
        deals_in_shapes = TAKES_SHAPE in cls.traits or cls.dialect in (ops.dialect, tensor.dialect)
        return canonical.rules(cls) if deals_in_shapes else ()
