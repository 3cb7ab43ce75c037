"""What a rule declares about the ops that it is for. No other test stands in front of a rule."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from types import UnionType
from typing import Any, TypedDict

from passctl.errors import Error, UsageError, suggestion
from passctl.ir.constraints import Constraint
from passctl.ir.dialect import Trait
from passctl.ir.interning import kept
from passctl.ir.ops import Op
from passctl.ir.types import Type, UnrankedType, f32, tensor
from passctl.ir.values import Value

Kind = type[Op] | UnionType | Trait
"""Ops of a class, of one of several, or with a trait."""
_is_special = attrgetter("is_special")


class Declared(TypedDict, total=False):
    """The keywords that a table takes. `Pattern` says what each means."""

    benefit: int
    where: Mapping[str, object]
    producer: Kind | tuple[Kind, ...]
    when: Callable[[Any], object]
    understands: Constraint


@dataclass(frozen=True, eq=False)
class Pattern:
    root: tuple[type[Op], ...]
    benefit: int = 0
    """Rules are tried from the highest benefit down."""
    where: Mapping[str, object] = field(default_factory=dict)
    """For some attribute fields, the value that each must have, or a set of such values."""
    producer: Kind | tuple[Kind, ...] = ()
    """At least one operand must come from such an op."""
    when: Callable[[Any], object] | None = None
    """A test of the op that is run once for like ops. So it may read only the types and attributes
    of the op and of its operands' producers, and whether two operands are the same."""
    understands: Constraint | None = None
    """The `special_types` for which the rule holds."""

    def __post_init__(self) -> None:
        for cls in self.root:
            if not (isinstance(cls, type) and issubclass(cls, Op)):
                raise Error(f"it is for {cls!r}, which is no op class")
        for cls in self.root if self.where else ():
            known = [each.name for each in cls.attribute_fields]
            for name in self.where.keys() - known:
                raise Error(f"{cls.__name__} has no attribute '{name}'{suggestion(name, known)}")

    @kept
    def producers(self) -> frozenset[object]:
        """The classes and traits that `producer` lists."""
        kinds = self.producer if isinstance(self.producer, tuple) else (self.producer,)
        return frozenset(_members(kinds))

    def has_producer(self, kinds: set[object]) -> bool:
        """Whether `producer` holds of an op with these `producer_kinds`."""
        return not (self.producer and kinds.isdisjoint(self.producers))

    def has_fields(self, op: Op) -> bool:
        """Whether `where` holds."""
        return all(
            getattr(op, name) in (wanted if isinstance(wanted, set | frozenset) else [wanted])
            for name, wanted in self.where.items()
        )

    def not_understood(self, types: Iterable[Type]) -> Type | None:
        """The first of some special types for which the rule is not known to hold."""
        known = self.understands
        return next((type for type in types if not (known and known.accepts(type))), None)


def producer_kinds(op: Op) -> set[object]:
    """Every class and trait of the ops that the operands come from."""
    kinds: set[object] = set()
    for value in op.operands:
        if (owner := value.owner) is not None:
            kinds.update(type(owner).__mro__, type(owner).traits)
    return kinds


def special_types(op: Op) -> list[Type]:
    """The op's tensor types on which identities of plain numbers may fail.

    Those have an encoding, or elements such as quantized ones. A type is not special to the ops of
    the dialect that defines it, nor to an op that would take no plain tensor in its place.
    """
    sig = op.sig
    if not any(map(_is_special, sig.operand_types + sig.result_types)):
        return []
    slots = [(type, sig.cls.returns) for type in sig.result_types]
    for each in sig.cls.operand_fields:
        given = getattr(op, each.name)
        values = [given] if isinstance(given, Value) else given or ()
        slots += [(value.type, each.constraint) for value in values]
    own = tuple(sig.cls.dialect.attributes.values())
    return [
        type
        for type, constraint in slots
        if type.is_special
        and not isinstance(getattr(type, "encoding", None) or type.element, own)
        and constraint.accepts(_plain(type))
    ]


def _plain(type: Type) -> Type:
    element = type.element if type.width else f32
    return tensor(type.shape, element) if type.ranked else UnrankedType(element)


def pattern_of(function: Callable[..., Any], root: tuple[Any, ...], declared: Declared) -> Pattern:
    """Without `root` classes, the annotation of the function's first parameter gives them."""
    try:
        for name in declared.keys() - Declared.__annotations__:
            raise Error(f"there is no keyword '{name}'{suggestion(name, Declared.__annotations__)}")
        kinds = root or [_first_annotation(function)]
        return Pattern(tuple(_members(kinds)), **declared)
    except Error as error:
        name = getattr(function, "__name__", "rule")
        raise UsageError(f"the rule '{name}': {error.message}") from None


def _members(kinds: Iterable[Any]) -> list[Any]:
    """With the members of each union in its place."""
    return [member for kind in kinds for member in getattr(kind, "__args__", [kind])]


def _first_annotation(function: Callable[..., Any]) -> Any:
    """The others are left unevaluated, since they may name what only a type checker imports."""
    if sys.version_info >= (3, 14):
        import annotationlib

        annotations = annotationlib.get_annotations(
            function, format=annotationlib.Format.FORWARDREF
        )
    else:
        annotations = function.__annotations__
    kind = annotations.get(next(iter(function.__code__.co_varnames), ""))
    if kind is None:
        raise Error("its first parameter needs an op class as its annotation, as in 'op: Add'")
    if not isinstance(kind, str):
        return kind
    try:
        return function.__globals__.get(kind) or eval(kind, function.__globals__)
    except (NameError, AttributeError) as error:
        raise Error(f"the annotation '{kind}' must be known at run time: {error}") from None
