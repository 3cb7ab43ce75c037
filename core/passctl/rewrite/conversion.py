"""The conversion driver: rewrites every illegal op once, and may change types on the way."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from passctl.bulk import bulk_work
from passctl.errors import Error, UnknownRank, counted
from passctl.ir.builder import Builder
from passctl.ir.builtin import UnrealizedCast
from passctl.ir.dialect import CALL, FUNCTION, TERMINATOR
from passctl.ir.nodes import Block, Op, Value
from passctl.ir.symbols import function_type
from passctl.ir.types import FunctionType, Type
from passctl.rewrite.rules import Rule, RuleTable
from passctl.rewrite.trace import current_trace

_MOST_LISTED = 10
_MOST_STEPS = 100


class Converter(Builder):
    """The builder that a conversion rule gets. The op still has its old types and operands."""

    conversion: Conversion

    def converted(self, value: Value) -> Value:
        """`value` in its new type."""
        return self.conversion.cast(value, self.conversion.convert_type(value.type), self)

    def converted_type(self, type: Type) -> Type:
        return self.conversion.convert_type(type)


class Conversion:
    """A lowering: a table of rules, which ops must go, and what types become.

    A rule is `(op, b: Converter)` and returns values of the old or the new types, or `None`.
    Illegal ops that it makes are converted in turn. Where old and new types meet, there is an
    `unrealized_conversion_cast`, unless `make_cast` is overridden.
    """

    def __init__(
        self,
        table: RuleTable,
        is_illegal: Callable[[Op], bool],
        convert_type: Callable[[Type], Type] | None = None,
    ) -> None:
        self.table = table
        self.is_illegal = is_illegal
        self.convert_type = convert_type or (lambda type: type)
        self._changes_types = convert_type is not None
        self._casts: dict[Value, Value] = {}
        self._trace = current_trace()

    def run(self, root: Op, *, partial: bool = False) -> None:
        """Converts the ops inside `root`. Unless `partial`, those that are left are an error."""
        with bulk_work():
            left = self._convert_inside(root, 0)
            for cast in reversed(self._casts):
                if (op := cast.owner) and op.block is not None and not op.is_used():
                    op.erase()
        left = [op for op in left if op.block is not None]
        if left and not partial:
            raise _report(left, self.table.name)

    # Types.

    def make_cast(self, value: Value, type: Type) -> Op:
        return UnrealizedCast([value], types=[type])

    def follows_types(self, op: Op) -> bool:
        """Whether a legal op takes on the new types, where others keep the old behind casts."""
        return any(map(op.has_trait, (FUNCTION, CALL, TERMINATOR)))

    def cast(self, value: Value, type: Type, b: Builder) -> Value:
        if value.type is type:
            return value
        source = self._casts.get(value)
        if source is not None and source.type is type:
            return source
        cast = b.block.insert(self.make_cast(value, type), b.anchor)
        cast.origin = b.like.origin if b.like else None
        self._casts[cast.results[0]] = value
        return cast.results[0]

    def convert_arguments(self, block: Block) -> None:
        """Gives a block's arguments the new types. Their users see the old ones, through casts."""
        for argument in block.arguments:
            self._retype(argument, Builder(block, block.first))

    def _retype(self, value: Value, b: Builder) -> None:
        old, users = value.type, list(value.users)
        value.type = self.convert_type(old)
        if value.type is not old:
            restored = self.cast(value, old, b)
            for user in users:
                user.set_operands([restored if used is value else used for used in user.operands])

    def _follow_types(self, op: Op) -> None:
        if op.has_trait(TERMINATOR) and op.parent and not self._takes_new_types(op.parent):
            return
        b = Builder.before(op)
        op.set_operands([self.cast(v, self.convert_type(v.type), b) for v in op.operands])
        op.sig = op.sig.replace(result_types=tuple(map(self.convert_type, op.types)))
        for result in op.results:
            self._retype(result, Builder.after(op))
        if op.has_trait(FUNCTION):
            sides = [tuple(map(self.convert_type, side)) for side in function_type(op).parameters]
            op.set_attribute("function_type", FunctionType(*sides))
        for region in op.regions:
            for block in region.blocks:
                self.convert_arguments(block)

    def _takes_new_types(self, op: Op) -> bool:
        return not self.is_illegal(op) and self.follows_types(op)

    # Ops.

    def _convert_inside(self, parent: Op, step: int) -> list[Op]:
        ops = [op for region in parent.regions for block in region.blocks for op in block]
        return self._convert_all(ops, step)

    def _convert_all(self, ops: Iterable[Op], step: int) -> list[Op]:
        """Outer ops go first, so a rule sees the regions of its op as they were written."""
        left: list[Op] = []
        for op in ops:
            if op.block is None:
                continue
            if not self.is_illegal(op):
                if self._changes_types and self.follows_types(op):
                    self._follow_types(op)
            elif (created := self.convert_op(op)) is None:
                left.append(op)
            elif step > _MOST_STEPS:
                raise op.error(f"the rules of '{self.table.name}' never settle")
            else:
                left += self._convert_all(created, step + 1)
            if op.regions and op.block is not None:
                left += self._convert_inside(op, step)
        return left

    def convert_op(self, op: Op) -> list[Op] | None:
        """Replaces `op` by the first rule that applies, and gives the ops put in its place."""
        b, block, previous = Converter.before(op), op.block, op.prev
        assert block is not None
        b.conversion = self
        for rule in self.table.rules(type(op)):
            if self._trace.permit and not self._trace.permit(rule, op):
                continue
            values = self._apply(rule, op, b)
            created, cursor = [], previous.next if previous else block.first
            while cursor is not op and cursor is not None:
                created.append(cursor)
                cursor = cursor.next
            if values is not None:
                self._trace.statistics[rule.name] += 1
                if self._trace.applied:
                    self._trace.applied(rule, op)
                self.replace(op, values)
                return created
            for unused in reversed(created):
                unused.erase()
        return None

    def replace(self, op: Op, values: Sequence[Value]) -> None:
        """Replaces `op` by values of the old or the new types."""
        if len(values) != len(op.results):
            raise op.error(f"cannot be replaced by {counted(len(values), 'value')}")
        b = Builder.before(op)
        op.replace_with([self.cast(v, old, b) for v, old in zip(values, op.types, strict=True)])

    def _apply(self, rule: Rule, op: Op, b: Converter) -> Sequence[Value] | None:
        try:
            found: Any = rule.function(op, b)
            if found is None:
                return None
            for item in [found] if isinstance(found, Value) else found:
                if item.block is None and item.owner:
                    b.emit(item.owner)
        except UnknownRank:
            return None
        except Error as error:
            raise (error if error.position else op.error(error.message)) from None
        except Exception as error:
            raise rule.crashed(op, error) from error
        return (
            found.results
            if isinstance(found, Op)
            else [found]
            if isinstance(found, Value)
            else found
        )


def _report(left: list[Op], table: str) -> Error:
    kinds = Counter(op.name for op in left)
    firsts = {op.name: op for op in reversed(left)}
    lines = [
        f"\n  {name} ({counted(count, 'op')}), first at {firsts[name].position or '?'}"
        for name, count in kinds.most_common(_MOST_LISTED)
    ]
    error = left[0].error(f"no rule of '{table}' converts it")
    return Error(f"{error.message}; these are left:{''.join(lines)}", error.position)
