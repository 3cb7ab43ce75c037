"""Ops, and the edits that keep their links right."""

from __future__ import annotations

import builtins
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, overload

from passctl.errors import Error, Position, Source, counted
from passctl.ir.blocks import ERASED, Block, Region
from passctl.ir.constraints import ANY_TYPE
from passctl.ir.definition import OpClass
from passctl.ir.dense import Dense, DenseResource
from passctl.ir.dialect import CONSTANT, PURE, Trait
from passctl.ir.effects import ANY_EFFECT, Effect
from passctl.ir.fields import keyword
from passctl.ir.interning import Attribute
from passctl.ir.locations import Location, Origin
from passctl.ir.signature import Signature
from passctl.ir.types import Type
from passctl.ir.values import Result, Value, types_of

if TYPE_CHECKING:
    from passctl.ir.shapes import Inferred, Shapes
    from passctl.ir.templates import SharedBody

O = TypeVar("O", bound="Op")  # noqa: E741
_new = object.__new__


class Linked(Value):
    """What an op stores. It is apart from `Op`, whose annotations are constructor arguments."""

    __slots__ = ("next", "operands", "origin", "prev", "sig")

    sig: Signature
    operands: tuple[Value, ...]
    origin: Origin
    prev: Op | None
    next: Op | None
    # Classes that need these have slots for them.
    regions: tuple[Region, ...] = ()
    successors: tuple[Block, ...] = ()
    _results: tuple[Value, ...] = ()
    read_from: Source | None = None
    """On a module, the text that the origins of its ops point into."""


class Op(Linked, metaclass=OpClass, results=1, returns=ANY_TYPE, sized_segments=False):
    """An operation. Subclass it with `dialect=` and `name=`, and declare its fields.

    The constructor takes the fields, and `type=` or `types=` where the shape rule cannot infer
    them. It links no uses: inserting the op into a block does.
    """

    __slots__ = ()

    syntax: ClassVar[str | Mapping[str, str | None] | None] = None
    """The assembly format, or one per spelling. Without one the op has only the generic form."""

    if TYPE_CHECKING:
        type: Type = keyword(default=None, kw_only=True)
        types: Sequence[Type] = keyword(default=None, kw_only=True)
        attributes: Mapping[str, Attribute] = keyword(default=None, kw_only=True)
    else:

        def __init__(self, *given, type=None, types=None, attributes=None, **named):
            types = (type,) if type is not None else None if types is None else tuple(types)
            try:
                construction.construct(self, given, named, types, attributes)
            except (AttributeError, TypeError):
                construction.explain(self.__class__, given, named)
                raise

        types = property(attrgetter("sig.result_types"), doc="The result types.")
        attributes = property(attrgetter("sig.attributes"), doc="All attributes, by key.")

    # What a subclass may override.

    def shape(self, s: Shapes) -> Inferred:
        """Checks the op and gives its results' shapes, or `None` to take them as declared.

        It may read types, attributes, and the types that regions take and return.
        """
        return None

    def verify(self) -> None:
        """Checks what lies beyond the signature, such as a symbol or the parent op."""

    @classmethod
    def has_effects(cls, fields: Mapping[str, Any]) -> bool:
        """Whether an op with these attribute values has an effect of its own."""
        return PURE not in cls.traits

    def effects(self) -> Sequence[Effect]:
        """What the op reads and writes, its regions aside. By default anything, unless `PURE`."""
        return () if self.sig.pure or self.sig.terminates else ANY_EFFECT

    def has_custom_form(self) -> bool:
        """Whether `syntax` can spell this op without loss."""
        return True

    # Reading.

    @property
    def signature(self) -> Hashable:
        """A key that is equal for ops of one name, operand types, result types and attributes."""
        return self.sig

    @property
    def name(self) -> str:
        return self.sig.name

    @property
    def operand_types(self) -> tuple[Type, ...]:
        return self.sig.operand_types

    @property
    def annotations(self) -> Mapping[str, Attribute]:
        """The attributes that another tool has put here, such as a sharding."""
        return self.sig.annotations

    @property
    def symbol_uses(self) -> tuple[str, ...]:
        """The names of the symbols that the op's attributes refer to."""
        return self.sig.symbols

    @property
    def spelling(self) -> str:
        return self.sig.spelling

    @property
    def results(self) -> tuple[Value, ...]:
        return (self,) if type(self).result_count == 1 else self._results

    @property
    def owner(self) -> Op:
        return self

    @property
    def literal(self) -> Dense | None:
        value = self.sig.values.get("value") if CONSTANT in type(self).traits else None
        left_out = isinstance(value, DenseResource) and not value.alignment
        return value if isinstance(value, Dense) and not left_out else None

    @property
    def parent(self) -> Op | None:
        block = self.block
        return block.parent if block else None

    @property
    def shared_body(self) -> SharedBody | None:
        """What stands for the op's body, as long as nobody has looked inside that."""
        return self.regions[0].shared if self.regions else None

    @property
    def location(self) -> Location | None:
        """The `loc(...)` that the op was read with."""
        return self.origin[1] if isinstance(self.origin, tuple) else None

    @property
    def position(self) -> Position | None:
        """Where the op, or the one that it came from, stands in the module's text."""
        lineage = [self, *self.ancestors()]
        source = lineage[-1].read_from
        origin = next((op.origin for op in lineage if op.origin is not None), None)
        if source is None or origin is None:
            return None
        return source.position(origin[0] if isinstance(origin, tuple) else origin)

    def error(self, message: str) -> Error:
        """An error that names this op and points at it."""
        made_at = self.location and self.location.file_and_line()
        suffix = f" (from {made_at})" if made_at else ""
        return Error(f"'{self.name}': {message}{suffix}", self.position)

    def blamed(self, error: Error) -> Error:
        """`error` if it has a position, and otherwise the same error about this op."""
        return error if error.position else self.error(error.message)

    def has_trait(self, trait: Trait) -> bool:
        return trait in type(self).traits

    def is_pure(self) -> bool:
        """Whether neither this op nor any op inside it has an effect."""
        if not (self.sig.pure and self.regions) or self.regions[0].shared:
            return self.sig.pure
        return all([op.sig.pure or op.sig.terminates for op in self.walk_built()])

    def all_effects(self) -> list[Effect]:
        """The effects of this op and of those inside it."""
        return [effect for op in (self, *self.walk_built()) for effect in op.effects()]

    def only_reads(self) -> bool:
        """Whether neither this op nor any op inside it changes anything."""
        if self.effects() is ANY_EFFECT:
            return False
        return all([effect.kind == "read" for effect in self.all_effects()])

    def is_dead(self) -> bool:
        """Whether nothing would notice if the op were erased."""
        if self.is_used() or self.sig.terminates or self.effects() is ANY_EFFECT:
            return False
        if self.sig.pure and (not self.regions or self.regions[0].shared):
            return True
        return all([effect.kind in ("read", "allocate") for effect in self.all_effects()])

    def is_used(self) -> bool:
        for result in self._results or (self,):  # noqa: SIM110
            if result.users:
                return True
        return False

    def ancestors(self) -> Iterator[Op]:
        op = self.parent
        while op is not None:
            yield op
            op = op.parent

    def is_before(self, other: Op) -> bool:
        """Whether this op comes before `other` in the block that holds both."""
        if self.block is None or self.block is not other.block:
            raise Error(f"'{self.name}' and '{other.name}' are not in one block")
        if self.order == other.order and self is not other:
            self.block._break_ties(self)
        return self.order < other.order

    @overload
    def walk(self) -> list[Op]: ...
    @overload
    def walk(self, kind: builtins.type[O]) -> list[O]: ...
    def walk(self, kind: builtins.type[Op] | None = None) -> Sequence[Op]:
        """The ops inside, each after those that it holds. Later edits leave the list alone."""
        found = self._walk(kind or Op)
        return found if kind is None else [op for op in found if isinstance(op, kind)]

    def walk_built(self) -> list[Op]:
        """As `walk`, without the bodies that are still shared: pure, and self-contained."""
        return self._walk(())

    def samples(self) -> list[Op]:
        """One op for each signature inside, for reading. It tells a pass if it has work to do."""
        ops = self.walk_built()
        bodies = {op.shared_body for op in ops if op.regions} | {self.shared_body}
        ops += [op for body in bodies if body for op in body.view.block]
        return list({op.sig: op for op in ops}.values())

    def _walk(self, wanted: Any) -> list[Op]:
        """Builds and enters the shared bodies that hold an op of a wanted class."""
        found: list[Op] = []
        if (shared := self.shared_body) and not (wanted and shared.holds(wanted)):
            return found
        pending = [block.last for region in self.regions for block in region.blocks]
        while pending:
            op = pending.pop()
            while op is not None:
                found.append(op)
                if op.regions and (
                    (shared := op.regions[0].shared) is None or (wanted and shared.holds(wanted))
                ):
                    pending.append(op.prev)
                    pending += [block.last for region in op.regions for block in region.blocks]
                    break
                op = op.prev
        found.reverse()
        return found

    def captures(self) -> list[Value]:
        """The values from outside that the op's regions use."""
        inner = self.walk_built()
        blocks = {op.block for op in inner}
        return list({v: None for op in inner for v in op.operands if v.block not in blocks})

    def used_values(self) -> tuple[Value, ...]:
        """The operands, and then the captures."""
        has_body = self.regions and not self.regions[0].shared
        return (*self.operands, *self.captures()) if has_body else self.operands

    def clone(self, mapping: dict[Value, Value] | None = None) -> Self:
        """A copy in no block. It uses values through `mapping`, and adds its own to it."""
        return cloning.clone_op(self, {} if mapping is None else mapping)

    def rebuild(
        self,
        operands: Iterable[Value],
        types: Iterable[Type] | None = None,
        regions: Sequence[Region] = (),
    ) -> Self:
        """A new op of this name and these attributes, with other operands, types and regions."""
        operands, sig = tuple(operands), self.sig
        taken = types_of(operands)
        if types is not None or taken != sig.operand_types:
            given = None if types is None else tuple(types)
            sig = sig.replace(operand_types=taken, result_types=given)
        new: Any = create(sig, operands, regions, self.successors)
        new.origin = self.origin
        return new  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return f"<{self.name}: {', '.join(map(str, self.sig.result_types)) or 'no results'}>"

    def __str__(self) -> str:
        from passctl.text.printer import print_op

        return "".join(print_op(self)).rstrip("\n")

    # Editing.

    def set_operands(
        self, values: Iterable[Value], attributes: Mapping[str, Attribute] | None = None
    ) -> None:
        values = tuple(values)
        types = types_of(values)
        if attributes is not None or types != self.sig.operand_types:
            self.sig = self.sig.replace(operand_types=types, attributes=attributes)
        if self.block is not None:
            for old in self.operands:
                old.users.pop(self, None)
            for new in values:
                new.users[self] = None
        self.operands = values

    def set_attribute(self, key: str, value: Attribute | None) -> None:
        """Sets any attribute by its key in MLIR; `None` removes it."""
        attributes = {**self.sig.attributes, key: value}
        self.sig = self.sig.replace(
            attributes={k: v for k, v in attributes.items() if v is not None}
        )

    def respell(self, spelling: str) -> None:
        """Puts the op under another of its dialect's prefixes."""
        self.sig = self.sig.respelled(spelling)

    def set_types(self, types: Iterable[Type]) -> None:
        """Changes the types of the results, but not their number."""
        types = tuple(types)
        if len(types) != len(self.results):
            raise self.error(f"has {counted(len(self.results), 'result')}, not {len(types)}")
        self.sig = self.sig.replace(result_types=types)
        for result, type in zip(self.results, types, strict=True):
            result._retype(type)

    def _follow_operand_types(self) -> None:
        self.sig = self.sig.replace(operand_types=types_of(self.operands))

    def replace_with(self, values: Value | Sequence[Value]) -> None:
        """Hands each result's users to one of `values`, and erases the op."""
        if isinstance(values, Value):
            values = values.results if isinstance(values, Op) else (values,)
        if len(values) != len(self.results):
            raise self.error(f"has {counted(len(self.results), 'result')}, not {len(values)}")
        if any(value.block is None or value.owner is self for value in values):
            raise self.error("must be replaced by values of other ops that are in a block")
        for result, value in zip(self.results, values, strict=True):
            result.replace_uses(value)
        self.erase()

    def erase(self) -> None:
        """Removes the op, and all that it holds, for good."""
        if self.users or (self._results and self.is_used()):
            user = next(user for result in self.results for user in result.users)
            raise self.error(f"cannot be erased while '{user.name}' uses it")
        if self.regions and not self.regions[0].shared:
            for inner in self.walk_built():
                for value in inner.operands:
                    value.users.pop(inner, None)
                inner.block = None
        if self.block is not None:
            self.detach()
        self.order = ERASED

    def detach(self) -> None:
        """Takes the op out of its block and its operands' users, to be inserted elsewhere."""
        block, before, after = self.block, self.prev, self.next
        if block is None:
            raise self.error("is in no block")
        if before is None:
            block.first = after
        else:
            before.next = after
        if after is None:
            block.last = before
        else:
            after.prev = before
        self.block = None
        for value in self.operands:
            value.users.pop(self, None)

    def move_before(self, other: Op) -> None:
        if other.block is None or other is self or self in other.ancestors():
            raise self.error(f"cannot move before '{other.name}'")
        self.detach()
        other.block.insert(self, other)


def initialize(
    op: Any,
    sig: Signature,
    operands: tuple[Value, ...],
    regions: Sequence[Region] = (),
    successors: Sequence[Block] = (),
) -> None:
    op.sig = sig
    op.type = sig.type
    op.operands = operands
    op.users = {}
    op.order = 0
    op.block = op.prev = op.next = op.origin = None
    if sig.simple:
        return
    cls = sig.cls
    if cls.result_count != 1:
        types = sig.result_types
        if len(types) == 1:
            op._results = (Result(op, 0, types[0]),)
        else:
            op._results = tuple([Result(op, i, type) for i, type in enumerate(types)])
    if cls.successor_fields:
        op.successors = tuple(successors)
    if cls.region_fields:
        for region in regions:
            if region.parent is not None and region.parent is not op:
                raise Error(f"the region belongs to '{region.parent.name}'; take() or clone() it")
            region.parent = op
        op.regions = tuple(regions)


def create(
    sig: Signature,
    operands: Iterable[Value],
    regions: Sequence[Region] = (),
    successors: Sequence[Block] = (),
) -> Op:
    """An op from a signature whose operand types are those of `operands`."""
    op: Op = _new(sig.cls)
    initialize(op, sig, tuple(operands), regions, successors)
    return op


# These build on the classes above, and the methods above call them.
from passctl.ir import cloning, construction  # noqa: E402
