"""Works out, once per signature, what an op's role means for its operands."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from passctl import (
    CONSTANT,
    ELEMENTWISE,
    Block,
    Error,
    Extent,
    Formula,
    Op,
    Shaped,
    Shapes,
    TensorType,
    Type,
    Unknown,
    UnknownRank,
    Value,
    is_tensor,
    parse_type,
)
from passctl_flow.planning.spaces import Space, keeps_order, only_splits, size
from passctl_flow.roles import Fusion, Role, fusion

MAX_OPS = 256
"""The default limit on the ops of a region, clones aside."""


class Need(Enum):
    """The form in which an op can take an operand."""

    ELEMENTS = auto()
    """One by one, however they are computed."""
    STRIDED = auto()
    """In memory, with any strides."""
    STORED = auto()
    """In memory, as a tensor of its own."""


class Use(NamedTuple):
    """How an op reads one operand."""

    need: Need
    ordered: bool = False
    """In row-major order, at most staying on each element for a while."""
    repeats: bool = False
    """Some element is read more than once."""


_STORED = Use(Need.STORED)


@dataclass(slots=True)
class Facts:
    """All that the planner knows of the ops with one signature."""

    role: Role
    cheap: bool = False
    opaque: bool = False
    barrier: bool = False
    constant: bool = False
    uses: tuple[Use, ...] = ()
    extent_operands: tuple[int, ...] = ()
    """The positions of the operands whose values give the result's shape."""
    space: Space | None = None
    """`None` for an anchor, which has loops of its own."""
    clonable: bool = False
    strided_from: Need | None = None
    """What the op needs of its operand to be a strided view of it; `None` if it cannot be."""


@dataclass(kw_only=True)
class FusionOptions:
    """What a pipeline may set, apart from roles."""

    consumer_fusion: bool = True
    operand_fusion: bool = False
    sibling_fusion: bool = True
    inlining: bool = True
    row_fusion: bool = True
    multi_output: bool = True
    single_root: bool = False
    exclude_types: tuple[str, ...] = ()
    max_ops: int = MAX_OPS


@dataclass
class Policy(FusionOptions):
    """The dialects' roles, and a pipeline's changes to them."""

    roles: Mapping[type[Op], Role] = field(default_factory=dict)
    _facts: dict[Hashable, Facts] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self._excluded = set(map(parse_type, self.exclude_types))

    def facts(self, op: Op) -> Facts:
        found = self._facts.get(op.signature)
        if found is None:
            found = self._facts[op.signature] = _derive(op, self._fusion(op), self.operand_fusion)
        return found

    def is_splat(self, value: Value) -> bool:
        """Whether the value is a constant tensor that a kernel can hold as one number."""
        literal = value.literal
        return literal is not None and literal.splat is not None and is_tensor(value.type)

    def is_copied(self, op: Op) -> bool:
        """Whether the op stays out of the plan, and each region that uses it gets a copy."""
        facts = self.facts(op)
        if facts.constant:
            return not any(map(is_tensor, op.types))
        return facts.cheap and facts.role is Role.NOT_DISPATCHABLE and op.is_pure()

    def _is_excluded(self, op: Op) -> bool:
        types = (*op.operand_types, *op.types)
        has_one = any([type.element in self._excluded for type in types])
        return has_one and _contributed(op).role is not Role.NOT_DISPATCHABLE

    def _fusion(self, op: Op) -> Fusion:
        if self.exclude_types and self._is_excluded(op):
            return Fusion(Role.NOT_DISPATCHABLE, opaque=True)
        given, role = _contributed(op), self.roles.get(type(op))
        if role is None or role is given.role:
            return given
        opaque = given.opaque or given.role is not Role.NOT_DISPATCHABLE
        return Fusion(role, cheap=given.cheap and role is not Role.NOT_DISPATCHABLE, opaque=opaque)


def _contributed(op: Op) -> Fusion:
    rule = fusion.rule_for(op)
    if rule is None:
        return Fusion(Role.ELEMENTWISE if op.has_trait(ELEMENTWISE) else Role.NOT_DISPATCHABLE)
    try:
        found = rule.function(op)
    except UnknownRank:
        return Fusion(Role.NOT_DISPATCHABLE, opaque=True)
    except Exception as error:
        raise rule.crashed(op, error) from error
    if not isinstance(found, Role | Fusion):
        raise op.error(f"the {rule} must return a Role or a Fusion, not {found!r}")
    return Fusion(found) if isinstance(found, Role) else found


def _derive(op: Op, given: Fusion, operand_fusion: bool) -> Facts:
    role = given.role
    if op.has_trait(CONSTANT) and not op.operands:
        return Facts(Role.NOT_DISPATCHABLE, constant=True)
    if role is Role.NOT_DISPATCHABLE:
        return Facts(role, cheap=given.cheap, opaque=given.opaque, barrier=given.barrier)
    on_tensors = bool(op.types) and all(isinstance(type, TensorType) for type in op.types)
    extents = _extent_operands(op) if on_tensors and op.is_pure() else None
    if extents is None or not all(type.ranked for type in op.operand_types):
        return Facts(Role.NOT_DISPATCHABLE, opaque=True)

    data, result = [t for i, t in enumerate(op.operand_types) if i not in extents], op.types[0]
    if given.reads is None:
        uses = [
            _STORED if position in extents else _use(given, type, data[0], result)
            for position, type in enumerate(op.operand_types)
        ]
    else:
        reads = list(zip(op.operand_types, given.reads, strict=True))
        data = [_domain(reads) if role is Role.REDUCTION else result]
        uses = [_mapped_use(role, type, axes, data[0]) for type, axes in reads]
    if operand_fusion and role is Role.ANCHOR:
        # An operand that outweighs the result is taken to be read once, as weights are by a vector.
        uses = [
            Use(Need.ELEMENTS, repeats=size(type) <= size(result))
            if use.need is Need.STRIDED
            else use
            for use, type in zip(uses, op.operand_types, strict=True)
        ]
    facts = Facts(role, given.cheap or role is Role.VIEW, uses=tuple(uses), extent_operands=extents)
    if role is Role.REDUCTION and given.axes is not None and data:
        facts.space = Space.of(data[0], given.axes)
    elif role is not Role.ANCHOR:
        facts.space = Space.of(result)
    moves_one = len(data) <= 1 and role in (Role.VIEW, Role.INDEX, Role.LEAF_ONLY)
    facts.clonable = (
        facts.cheap
        and type(op).result_count == 1
        and not op.regions
        and (moves_one or role is Role.ELEMENTWISE)
    )
    if facts.clonable and moves_one and data:
        facts.strided_from = _strided_from(given, data[0], result)
    return facts


def _use(given: Fusion, operand: Type, first: Type, result: Type) -> Use:
    grows = size(result) > size(operand)
    match given.role:
        case Role.LEAF_ONLY:
            return _STORED
        case Role.ANCHOR:
            return Use(Need.ELEMENTS if given.reads_once else Need.STRIDED)
        case Role.ELEMENTWISE | Role.VIEW:
            return Use(Need.ELEMENTS, size(operand) in (1, size(result)), grows)
        case Role.REDUCTION if given.axes is not None:
            is_input = size(operand) == size(first)
            return Use(Need.ELEMENTS, is_input, not is_input)
        case Role.INDEX if given.axes is not None and len(given.axes) == operand.rank:
            return Use(Need.ELEMENTS, keeps_order(operand, result, given.axes), grows)
    repeats = grows or given.role is Role.REDUCTION
    return Use(Need.ELEMENTS, False, repeats and not given.reads_once)


def _domain(reads: Sequence[tuple[Type, tuple[int, ...] | None]]) -> Type:
    in_order = [type for type, axes in reads if axes == tuple(range(type.rank))]
    return max(in_order, key=lambda type: type.rank)


def _mapped_use(role: Role, operand: Type, axes: tuple[int, ...] | None, domain: Type) -> Use:
    if axes is None or not is_tensor(operand):
        return _STORED
    if role is Role.ANCHOR:
        return Use(Need.STRIDED)
    return Use(Need.ELEMENTS, keeps_order(operand, domain, axes), size(domain) > size(operand))


def _strided_from(given: Fusion, operand: Type, result: Type) -> Need | None:
    if given.role is Role.VIEW:
        return Need.STRIDED if only_splits(operand, result) else Need.STORED
    if given.role is Role.LEAF_ONLY:
        return Need.STORED
    return Need.STRIDED if given.axes is not None and size(operand) == size(result) else None


class _Probe(Shapes):
    """Notes the operands whose values a shape rule asks for."""

    def __init__(self, op: Op) -> None:
        super().__init__(op)
        self.asked: set[Value] = set()

    def values(self, value: Value) -> list[Extent]:
        self.asked.add(value)
        return super().values(value)


def _extent_operands(op: Op) -> tuple[int, ...] | None:
    """`None` if the host cannot know the results' extents before it runs the op."""
    static = all(type.static for type in op.types)
    if static and not any(type.is_integer for type in op.operand_types):
        return ()
    # Stand-ins for the operands make the answer hold for every op of this signature.
    stand_ins = Block(op.operand_types).arguments
    probe = _Probe(op.rebuild(stand_ins, regions=[region.clone() for region in op.regions]))
    try:
        shapes = probe.results()
    except Error:
        shapes = None
    finally:
        probe.op.erase()
    if not static and (shapes is None or not all(map(_is_determined, shapes, op.types))):
        return None
    return tuple([value.index for value in stand_ins if value in probe.asked])


def _is_determined(shape: Shaped | Type, declared: Type) -> bool:
    if not isinstance(shape, Shaped):
        return declared.static or shape.static
    pending = [extent for extent, n in zip(shape.dims, declared.shape, strict=True) if n < 0]
    while pending:
        extent = pending.pop()
        if isinstance(extent, Unknown):
            return False
        if isinstance(extent, Formula):
            pending += (extent.left, extent.right)
    return True
