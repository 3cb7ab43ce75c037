"""Turns the body of an op class into slots, field accessors and an entry in its dialect."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import partial
from itertools import takewhile
from operator import attrgetter
from typing import TYPE_CHECKING, Any, dataclass_transform

from passctl.errors import UsageError
from passctl.ir import fields as declare
from passctl.ir.class_checks import check_class, check_keywords, own_fields
from passctl.ir.constraints import Constraint
from passctl.ir.dialect import Dialect, HasParent, Trait
from passctl.ir.fields import Field
from passctl.ir.relations import TypeRelation

if TYPE_CHECKING:
    from passctl.ir.ops import Op

VARIADIC = -1
"""`results=VARIADIC`: an op class with any number of results."""


_layout = attrgetter("__basicsize__", "__dictoffset__", "__weakrefoffset__")

IMPLIED_INTERFACES: dict[object, type] = {}
"""A class with one of these traits gets that interface, with the methods that it has by default."""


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
        declare.result,
        declare.results,
        declare.keyword,
    ),
)
class OpClass(type):
    """The class of op classes. Subclasses inherit fields, traits and every keyword but `name`."""

    dialect: Dialect
    mnemonic: str
    spellings: tuple[str, ...]
    traits: frozenset[Trait]
    parent_traits: list[HasParent]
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
    leading_operands: int
    """How many single operands the fields start with."""
    flat_fields: int
    """The number of those, and of the attributes that follow them."""
    has_plain_layout: bool
    """Whether its ops store nothing beyond what every op does."""
    flexible_operands: int
    sized_segments: bool
    sized_results: bool = False
    default_dialect: str = ""
    result_fields: tuple[Field, ...]
    type_relations: tuple[TypeRelation, ...]

    def __new__(
        meta,
        title: str,
        bases: tuple[type, ...],
        body: dict[str, Any],
        *,
        dialect: Dialect | None = None,
        name: str = "",
        traits: Collection[Trait] = (),
        results: int | None = None,
        returns: Constraint | None = None,
        spellings: Sequence[str] | None = None,
        sized_segments: bool | None = None,
        sized_results: bool | None = None,
        default_dialect: str | None = None,
        **unknown: object,
    ) -> OpClass:
        bases = _with_interfaces(bases, traits)
        parents = [base for base in bases if isinstance(base, OpClass)]
        given: dict[str, Any] = {
            "dialect": dialect,
            "returns": returns,
            "spellings": spellings,
            "default_dialect": default_dialect,
            "sized_segments": sized_segments,
            "sized_results": sized_results,
        }
        check_keywords(
            title, {**given, "name": name, "traits": traits, "results": results}, unknown
        )
        own = own_fields(title, body, parents[0].__mro__[-4] if parents else object)
        declared: dict[str, Field] = {}
        for parent in parents:
            declared |= parent.named_fields
        # Most members of a family declare nothing, and so inherit what follows from the fields.
        is_like_parent = len(parents) == 1 and not own and declared.keys().isdisjoint(body)
        if is_like_parent:
            fields, result_fields = parents[0].fields, parents[0].result_fields
        else:
            fields = tuple([f for f in (declared | own).values() if f.kind != "result"])
            result_fields = tuple([f for f in (declared | own).values() if f.kind == "result"])
            body["__match_args__"] = tuple([field.name for field in fields])
        if result_fields:
            is_fixed = all([field.count == "one" for field in result_fields])
            results = len(result_fields) if is_fixed else VARIADIC
        elif results is None:
            results = parents[0].result_count
        # A base has no slots, so that any number of bases can be combined.
        body.setdefault("__slots__", _slots(parents, fields, results) if name else ())
        body |= {"mnemonic": name, "result_count": results}
        cls = super().__new__(meta, title, bases, body)

        if dialect is not None:
            given["spellings"] = spellings or dialect.spellings
            if dialect is not getattr(cls, "dialect", dialect):
                cls.default_dialect = ""  # That is part of one dialect's text, so it ends here.
        for key, value in given.items():
            if value is not None:
                setattr(cls, key, value)
        if traits or len(parents) != 1:
            cls._install_traits(traits, parents)
        if not is_like_parent:
            cls._install(fields)
            cls._install_results(result_fields)
        if cls.sized_results:
            cls.keys |= {declare.RESULT_SEGMENT_SIZES}
        cls.has_plain_layout = _layout(cls) == _layout(cls.__mro__[-3])
        if name:
            check_class(cls)
            # A class that is made by a call names no module, and counts as the dialect's own.
            package = body.get("__module__", cls.dialect.package).partition(".")[0]
            if package == cls.dialect.package:
                cls._register()
        return cls

    def _install_traits(cls, own: Collection[Trait], parents: list[OpClass]) -> None:
        cls.traits = frozenset(own).union(*[parent.traits for parent in parents])
        cls.parent_traits = _parent_traits(own) or _parent_traits(cls.traits)
        relations = [trait for trait in cls.traits if isinstance(trait, TypeRelation)]
        cls.type_relations = tuple(sorted(relations, key=attrgetter("meaning")))

    def _install(cls, fields: tuple[Field, ...]) -> None:
        cls.fields = fields
        cls.named_fields = {field.name: field for field in fields}
        for kind in ("operand", "attribute", "region", "successor"):
            group: list[Field] = []
            fixed = True
            for field in fields:
                if field.kind == kind:
                    fixed = fixed and field.count == "one"
                    setattr(cls, field.name, _accessor(field, len(group), fixed))
                    group.append(field)
            setattr(cls, f"{kind}_fields", tuple(group))
        cls.keys = frozenset(
            [field.key for field in cls.attribute_fields] + [declare.SEGMENT_SIZES]
        )
        cls.operand_positions = {field.name: i for i, field in enumerate(cls.operand_fields)}
        operands = [*takewhile(lambda f: f.kind == "operand" and f.count == "one", fields)]
        attributes = [*takewhile(lambda f: f.kind == "attribute", fields[len(operands) :])]
        cls.leading_operands, cls.flat_fields = len(operands), len(operands) + len(attributes)
        cls.flexible_operands = sum(field.count != "one" for field in cls.operand_fields)

    def _install_results(cls, fields: tuple[Field, ...]) -> None:
        cls.result_fields = fields
        for position, field in enumerate(fields):
            cls.named_fields[field.name] = field
            setattr(cls, field.name, property(partial(_results_in, position)))

    def infers_types(cls: Any) -> bool:
        """Whether the class has any way to tell its result types from the other fields."""
        has_rule = cls.shape is not cls.__mro__[-4].shape
        constraints = [field.constraint for field in cls.result_fields] or [cls.returns]
        has_relation = any([relation.infers for relation in cls.type_relations])
        return bool(has_rule or has_relation or all([each.only for each in constraints]))

    def _register(cls: Any) -> None:
        for spelling in cls.spellings:
            name = f"{spelling}.{cls.mnemonic}"
            other = cls.dialect.ops.setdefault(name, cls)
            if other is not cls:
                owners = [f"{owner.__module__}.{owner.__name__}" for owner in (other, cls)]
                raise UsageError(f"'{name}' is defined by both {owners[0]} and {owners[1]}")


def _with_interfaces(bases: tuple[type, ...], traits: object) -> tuple[type, ...]:
    for trait in traits if isinstance(traits, Collection) else ():
        interface = IMPLIED_INTERFACES.get(trait)
        if interface and not any([issubclass(base, interface) for base in bases]):
            bases = (*[base for base in bases if not issubclass(interface, base)], interface)
    return bases


def _parent_traits(traits: Collection[Trait]) -> list[HasParent]:
    return [trait for trait in traits if isinstance(trait, HasParent)]


def _slots(parents: list[OpClass], fields: tuple[Field, ...], results: int) -> tuple[str, ...]:
    """Most ops have one result and no regions, so only the others get room for more."""
    needed = {f"{field.kind}s" for field in fields if field.kind in ("region", "successor")}
    if results != 1:
        needed.add("_results")
    for parent in parents if needed else ():
        needed -= {slot for base in parent.__mro__[:-1] for slot in vars(base)["__slots__"]}
    return tuple(sorted(needed))


def _results_in(position: int, op: Op) -> Any:
    fields, results = type(op).result_fields, op.results
    sizes = op.sig.result_sizes()
    start = sum(sizes[:position])
    found = results[start : start + sizes[position]]
    return found if fields[position].count == "many" else found[0] if found else None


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

    def refuse(op: Op, value: Any) -> None:
        raise UsageError(
            f"{type(op).__name__}.{name} is a {field.kind}; make a new op to change it"
        )

    return property(lambda op: group(op)[where], refuse)
