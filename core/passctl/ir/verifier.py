"""Checks that IR is well formed. What follows from a signature is checked once for it."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cache

from passctl.bulk import bulk_work
from passctl.errors import Error, counted
from passctl.ir.blocks import Block
from passctl.ir.builtin import Unregistered
from passctl.ir.definition import VARIADIC
from passctl.ir.dialect import GRAPH, SYMBOL_TABLE, TERMINATOR
from passctl.ir.dominance import Dominance
from passctl.ir.ops import Op
from passctl.ir.relations import check_relations
from passctl.ir.shapes import MOST_EXTENTS, Shapes, check_shapes
from passctl.ir.signature import NOT_A_VALUE
from passctl.ir.symbols import symbol_name
from passctl.ir.values import Value, types_of


def verify(root: Op, *, uses: bool = True) -> None:
    """Raises an `Error` for the first fault in `root` or the ops that it holds.

    `uses=False` is for a caller who knows that each definition dominates its uses.
    """
    dominance = Dominance() if uses else None
    with bulk_work():
        _verify_op(root)
        _verify_regions(root, dominance)


def _verify_regions(parent: Op, dominance: Dominance | None) -> None:
    for region in parent.regions:
        for block in region.blocks:
            op = block.first
            defined: set[Value] = set(block.arguments)
            while op is not None:
                if dominance is not None:
                    for value in op.operands:
                        if value not in defined:
                            _verify_use(op, value, dominance)
                            defined.add(value)
                    defined.add(op)
                if not op.sig.verified:
                    _verify_op_and_regions(op, dominance)
                    defined.update(op._results)
                op = op.next


def _verify_op_and_regions(op: Op, dominance: Dominance | None) -> None:
    sig = op.sig
    if not op.regions:
        if not (sig.verified_constants and _small_constants(op) in sig.verified_constants):
            _verify_op(op)
        return
    shared = op.regions[0].shared
    if shared and (shared in sig.verified_bodies or _is_sound_copy(op.clone())):
        sig.verified_bodies.add(shared)
        if _depends_on_place(sig.cls):
            _verify_op(op, alone=False)
        return
    _verify_op(op)
    _verify_regions(op, dominance)


def _is_sound_copy(copy: Op) -> bool:
    """Checking a copy leaves the op's body shared. A fault is then found again in the op itself."""
    try:
        _verify_alone(copy)
        _verify_regions(copy, Dominance())
    except Exception:
        return False
    return _outline(copy) in copy.sig.verified_bodies


def _verify_use(op: Op, value: Value, dominance: Dominance) -> None:
    if not dominance.dominates(value, op):
        fault = "is in no block" if value.block is None else "is not defined before this use"
        raise op.error(f"operand {op.operands.index(value)} {fault}")


def _verify_op(op: Op, *, alone: bool = True) -> None:
    try:
        if alone:
            _verify_alone(op)
        if _depends_on_place(type(op)):
            _verify_in_place(op)
    except Error as error:
        raise op.blamed(error) from None
    except MemoryError:
        raise
    except Exception as error:
        cls, cause = type(op), f"{type(error).__name__}: {error}"
        raise op.error(f"the checks of {cls.__module__}.{cls.__name__} raised {cause}") from error


def _verify_alone(op: Op) -> None:
    """What follows from the signature, and from the types at the edges of the regions."""
    sig = op.sig
    outline = _outline(op) if sig.cls.region_fields else None
    if not sig.verified_bodies:
        _verify_types(op)
    elif outline in sig.verified_bodies:
        return
    s = Shapes(op, verifying=True)
    check_shapes(s)
    stands_alone = outline is None and not _depends_on_place(sig.cls)
    if not s.read_values:
        sig.verified_bodies.add(outline)
        sig.verified = stands_alone
    elif stands_alone:
        sig.verified_constants = sig.verified_constants or set()
        sig.verified_constants.add(_small_constants(op))


def _small_constants(op: Op) -> Hashable:
    """All that a shape rule may read of the operands' values."""
    return tuple([x.literal if 0 <= x.type.size <= MOST_EXTENTS else None for x in op.operands])


@cache
def _depends_on_place(cls: type[Op]) -> bool:
    """Whether `_verify_in_place` has anything to check."""
    has_checks = cls.verify is not Op.verify or cls.parent_traits or cls.successor_fields
    return bool(has_checks or cls.traits & {TERMINATOR, SYMBOL_TABLE})


def _verify_in_place(op: Op) -> None:
    sig, cls = op.sig, op.sig.cls
    if op.next is not None and (sig.terminates or op.successors):
        raise Error("must be the last op of its block")
    for trait in cls.parent_traits:
        if (parent := op.parent) is None or not trait.accepts(parent):
            raise Error(trait.meaning)
    if op.successors:
        _verify_successors(op)
    if SYMBOL_TABLE in cls.traits:
        _verify_symbols(op.regions[0].block)
    op.verify()


def _outline(op: Op) -> Hashable:
    """All that a shape rule may read of the regions. Also checks that blocks are terminated."""
    parts: list[object] = []
    for region in op.regions:
        parts.append(None)
        for block in region.blocks:
            last = block.last
            if not (last and last.sig.terminates):
                if not (op.has_trait(GRAPH) or isinstance(last, Unregistered)):
                    raise (last or op).error("a block must end with a terminator")
                last = None
            parts += (*types_of(block.arguments), last.sig if last else 0)
    return tuple(parts)


def _verify_types(op: Op) -> None:
    sig, cls = op.sig, op.sig.cls
    if cls.result_count not in (VARIADIC, len(sig.result_types)):
        raise Error(f"must have {counted(cls.result_count, 'result')}")
    if NOT_A_VALUE in sig.operand_types:
        raise Error("an operand is an op that has no single result; use one of its .results")
    for field in cls.operand_fields:
        if (where := sig.values[field.name]) is not None:
            found, constraint = sig.operand_types[where], field.constraint
            for type in found if field.count == "many" else (found,):
                if not constraint.accepts(type):
                    raise Error(f"'{field.name}' must be {constraint.description}, not {type}")
    for type in sig.result_types:
        if not cls.returns.accepts(type):
            raise Error(f"a result must be {cls.returns.description}, not {type}")
    if cls.result_fields or cls.type_relations:
        check_relations(op)
    cls.dialect.check_types(op)


def _verify_successors(op: Op) -> None:
    region = op.block and op.block.region
    for target in op.successors:
        if region is None or target.region is not region:
            raise Error("branches to a block of another region")
        if target is region.block:
            raise Error("branches to the entry block")


def _verify_symbols(block: Block) -> None:
    seen: dict[str, Op] = {}
    for op in block:
        name = symbol_name(op)
        if name is not None and (first := seen.setdefault(name, op)) is not op:
            error = op.error(f"@{name} is defined twice")
            raise error.with_note("it is first defined here", first.position)
