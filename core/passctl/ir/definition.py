"""Turns the body of an op class into slots, field accessors and an entry in its dialect."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, dataclass_transform

from passctl.ir import fields as declare
from passctl.ir.constraints import Constraint
from passctl.ir.dialect import Dialect, Trait
from passctl.ir.fields import Field

if TYPE_CHECKING:
    from passctl.ir.ops import Op

VARIADIC = -1
"""`results=VARIADIC`: an op class with any number of results."""


@dataclass_transform(
    eq_default=False,
    field_specifiers=(
        declare.operand,
        declare.operands,
        declare.attribute,
        declare.region,
        declare.regions,
        declare.successor,
        declare.successors,
        declare.keyword,
    ),
)
class OpClass(type):
    """The class of op classes. Subclasses inherit fields, traits and every keyword but `name`."""

    dialect: Dialect
    mnemonic: str
    spellings: tuple[str, ...]
    traits: frozenset[Trait]
    result_count: int
    returns: Constraint
    fields: tuple[Field, ...]
    named_fields: dict[str, Field]
    operand_fields: tuple[Field, ...]
    attribute_fields: tuple[Field, ...]
    region_fields: tuple[Field, ...]
    successor_fields: tuple[Field, ...]
    keys: frozenset[str]
    operand_positions: dict[str, Any]
    leading_operands: int | None
    """Their number, if the fields are single operands and then attributes."""
    has_plain_layout: bool
    """Whether its ops store nothing beyond what every op does."""
    flexible_operands: int
    sized_segments: bool

    def __new__(
        meta,
        title: str,
        bases: tuple[type, ...],
        body: dict[str, Any],
        *,
        dialect: Dialect | None = None,
        name: str = "",
        traits: Iterable[Trait] = (),
        results: int | None = None,
        returns: Constraint | None = None,
        spellings: Sequence[str] | None = None,
        sized_segments: bool | None = None,
    ) -> OpClass:
        parents = [base for base in bases if isinstance(base, OpClass)]
        own = {key: body.pop(key) for key in list(body) if isinstance(body[key], Field)}
        for key, field in own.items():
            if hasattr(parents[0].__mro__[-4], key):
                raise TypeError(f"{title}.{key} shadows Op.{key}; rename the field")
            field.name, field.key = key, field.key or key
        inherited = {field.name: field for parent in parents for field in parent.fields}
        fields = tuple((inherited | own).values())
        if results is None:
            results = parents[0].result_count
        body.setdefault("__slots__", _slots(parents, fields, results))
        body["__match_args__"] = tuple([field.name for field in fields])
        cls = super().__new__(meta, title, bases, body)

        given = {"dialect": dialect, "returns": returns, "sized_segments": sized_segments}
        given["spellings"] = spellings or (dialect and dialect.spellings)  # type: ignore[assignment]
        for key, value in given.items():
            if value is not None:
                setattr(cls, key, value)
        cls.mnemonic, cls.result_count = name, results
        cls.traits = frozenset(traits).union(*[parent.traits for parent in parents])
        cls._install(fields)
        if name:
            cls._register()
        return cls

    def _install(cls, fields: tuple[Field, ...]) -> None:
        cls.fields = fields
        cls.named_fields = {field.name: field for field in fields}
        for kind in ("operand", "attribute", "region", "successor"):
            group = tuple([field for field in fields if field.kind == kind])
            setattr(cls, f"{kind}_fields", group)
            for position, field in enumerate(group):
                fixed = all(other.count == "one" for other in group[: position + 1])
                setattr(cls, field.name, _accessor(field, position, fixed))
        cls.keys = frozenset(
            [field.key for field in cls.attribute_fields] + [declare.SEGMENT_SIZES]
        )
        cls.operand_positions = {field.name: i for i, field in enumerate(cls.operand_fields)}
        singles = fields[: len(cls.operand_fields)]
        is_flat = len(fields) == len(singles) + len(cls.attribute_fields) and all(
            (field.kind, field.count) == ("operand", "one") for field in singles
        )
        cls.leading_operands = len(singles) if is_flat else None
        cls.has_plain_layout = not any(
            vars(base).get("__slots__", "__dict__") for base in cls.__mro__[:-3]
        )
        cls.flexible_operands = sum(field.count != "one" for field in cls.operand_fields)

    def _register(cls: Any) -> None:
        for spelling in cls.spellings:
            name = f"{spelling}.{cls.mnemonic}"
            other = cls.dialect.ops.setdefault(name, cls)
            if other is not cls:
                owners = [f"{owner.__module__}.{owner.__name__}" for owner in (other, cls)]
                raise TypeError(f"'{name}' is defined by both {owners[0]} and {owners[1]}")


def _slots(parents: list[OpClass], fields: tuple[Field, ...], results: int) -> tuple[str, ...]:
    """Most ops have one result and no regions, so only the others get room for more."""
    kinds = {field.kind for field in fields}
    needed = {"regions": "region" in kinds, "successors": "successor" in kinds}
    needed["_results"] = results != 1
    taken = {
        s for parent in parents for base in parent.__mro__[:-1] for s in vars(base)["__slots__"]
    }
    return tuple([slot for slot, wanted in needed.items() if wanted and slot not in taken])


def _accessor(field: Field, position: int, fixed: bool) -> property:
    name = field.name

    def assign(op: Op, value: Any) -> None:
        from passctl.ir.construction import assign_field

        assign_field(op, field, value)

    def operand(op: Op) -> Any:
        where = op.sig.values[name]
        return None if where is None else op.operands[where]

    if field.kind == "attribute":
        return property(lambda op: op.sig.values[name], assign)
    if field.kind == "operand":
        return property((lambda op: op.operands[position]) if fixed else operand, assign)
    group = attrgetter(f"{field.kind}s")
    where = position if fixed else slice(position, None)
    return property(lambda op: group(op)[where])
