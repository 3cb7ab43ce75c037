"""The conversion driver: rewrites every illegal op once, and may change types on the way."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from passctl.bulk import MAX_NESTING, bulk_work
from passctl.errors import Error, UnknownRank, counted
from passctl.ir.blocks import Block
from passctl.ir.builder import Builder
from passctl.ir.builtin import UnrealizedCast
from passctl.ir.dialect import CALL, FUNCTION, TERMINATOR
from passctl.ir.ops import Op
from passctl.ir.symbols import function_type
from passctl.ir.templates import SharedBody, Sources, Template
from passctl.ir.types import FunctionType, Type
from passctl.ir.values import Value
from passctl.plugins.rules import Rule, RuleTable
from passctl.rewrite.trace import current_trace

_MOST_LISTED = 10
_MOST_STEPS = MAX_NESTING + 100


class Converter(Builder):
    """The builder that a conversion rule gets. The op still has its old types and operands."""

    conversion: Conversion

    def converted(self, value: Value) -> Value:
        """`value` in its new type."""
        return self.conversion.cast(value, self.conversion.convert_type(value.type), self)

    def converted_type(self, type: Type) -> Type:
        return self.conversion.convert_type(type)


class _Lowered(NamedTuple):
    """What an op became, for the ops that are like it."""

    template: Template
    rules: tuple[str, ...]
    keeps_types: bool


class Conversion:
    """A lowering: a table of rules, which ops must go, and what types become.

    A rule is `(op, b: Converter)` and returns values of the old or the new types, or `None`.
    It may also raise an `Error` to say why it cannot; a partial conversion then leaves the op.
    Illegal ops that it makes are converted in turn. Where old and new types meet, there is an
    `unrealized_conversion_cast`, unless `make_cast` is overridden.

    With `reuse`, the rules run once for each signature, and like ops get a copy of the outcome.
    A rule then sees a stand-in for its op, whose operands have only a type and a `literal`.
    """

    def __init__(
        self,
        table: RuleTable,
        is_illegal: Callable[[Op], bool],
        convert_type: Callable[[Type], Type] | None = None,
        *,
        reuse: bool = False,
    ) -> None:
        self.table = table
        self.is_illegal = is_illegal
        self.convert_type = convert_type or (lambda type: type)
        self._changes_types = convert_type is not None
        self._is_partial = False
        self._casts: dict[Op, None] = {}
        self._trace = current_trace()
        self._reuses = reuse and not any(each.sees_attempts for each in self._trace.listeners)
        self._lowered: dict[Hashable, _Lowered | None] = {}
        self._sources: dict[Block | None, Sources] = defaultdict(dict)
        self._signatures: set[Hashable] = set()
        """Keeps those of short-lived ops interned, since the next rule makes such ops again."""

    def run(self, root: Op, *, partial: bool = False) -> None:
        """Converts the ops inside `root`. Unless `partial`, those that are left are an error."""
        self._is_partial = partial
        with bulk_work():
            left = self._convert_inside(root, 0)
            self._cancel_casts()
        self._sources.clear()
        self._signatures.clear()
        left = [op for op in left if op.block is not None]
        if left and not partial:
            raise _report(left, self.table.name)

    # What a subclass may override.

    def make_cast(self, value: Value, type: Type) -> Op:
        return UnrealizedCast([value], types=[type])

    def follows_types(self, op: Op) -> bool:
        """Whether a legal op takes on the new types, where others keep the old behind casts."""
        return any(map(op.has_trait, (FUNCTION, CALL, TERMINATOR)))

    def enters(self, op: Op) -> bool:
        """Whether to convert what stands in the regions of an op that stays."""
        return True

    def fit(self, value: Value, op: Op, type: Type, b: Builder) -> Value:
        """`value` as a result of `op`, whose `type` is neither its own nor converts to that."""
        cast = op.sig.cls.dialect.make_cast(value, type)
        return value if cast is None else b.emit(cast).results[0]

    # Types.

    def cast(self, value: Value, type: Type, b: Builder) -> Value:
        """`value` in its old or new `type`. Casts that undo each other are dropped."""
        if value.type is type:
            return value
        if (source := self._uncast(value)).type is type:
            return source
        cast = b.block.insert(self.make_cast(value, type), b.anchor)
        cast.origin = b.like.origin if b.like else None
        self._casts[cast] = None
        b.created.append(cast)
        return cast.results[0]

    def _uncast(self, value: Value) -> Value:
        owner = value.owner
        return owner.operands[0] if owner is not None and owner in self._casts else value

    def _cancel_casts(self) -> None:
        """A cast that was made before its operand was converted may now follow its inverse."""
        for cast in self._casts:
            source = self._uncast(cast.operands[0])
            if cast.block is not None and source.type is cast.types[0]:
                cast.replace_with([source])
        pending = list(self._casts)
        while pending:
            cast = pending.pop()
            if cast.block is not None and not cast.is_used():
                cast.erase()
                if (earlier := cast.operands[0].owner) and earlier in self._casts:
                    pending.append(earlier)
        self._casts.clear()

    def convert_arguments(self, block: Block) -> None:
        """Gives a block's arguments the new types. Their users see the old ones, through casts."""
        b = Builder(block, block.first)
        for argument in block.arguments:
            self._retype(argument, b)

    def _retype(self, value: Value, b: Builder) -> None:
        old, new = value.type, self.convert_type(value.type)
        if new is not old:
            # The users move by way of a stand-in, so that they never see the new type.
            (stand_in,) = Block([old]).arguments
            value.replace_uses(stand_in)
            value.type = new
            stand_in.replace_uses(self.cast(value, old, b))

    def _follow_types(self, op: Op) -> None:
        if op.has_trait(TERMINATOR) and op.parent and not self._takes_new_types(op.parent):
            return
        b = Builder.before(op)
        op.set_operands([self.cast(v, self.convert_type(v.type), b) for v in op.operands])
        if (types := tuple(map(self.convert_type, op.types))) != op.types:
            op.sig = op.sig.replace(result_types=types)
            b = Builder.after(op)
            for result in op.results:
                self._retype(result, b)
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
            elif step > _MOST_STEPS:
                raise op.error(f"the rules of '{self.table.name}' never settle")
            elif self._reuses and self._copy_outcome(op):
                continue
            elif (created := self.convert_op(op)) is None:
                left.append(op)
            else:
                left += self._convert_all(created, step + 1)
            if op.regions and op.block is not None and self._has_work_in(op):
                left += self._convert_inside(op, step)
        return left

    def _has_work_in(self, op: Op) -> bool:
        shared = op.shared_body
        if shared and not any([self.is_illegal(inner) for inner in shared.view.block]):
            return self._changes_types and self._takes_new_types(op) and self.enters(op)
        return self.enters(op)

    def convert_op(self, op: Op) -> list[Op] | None:
        """Replaces `op` by the first rule that applies, and gives the ops put in its place."""
        block, before, after = op.block, op.prev, op.next
        assert block is not None
        for rule in self.table.rules_for(op):
            for listener in self._trace.listeners:
                listener.trying(rule, op)
            b = Converter.before(op)
            b.conversion = self
            values = self._apply(rule, op, b)
            self._signatures.update([new.sig for new in b.created])
            if values is not None:
                self._trace.statistics[rule.name] += 1
                for listener in self._trace.listeners:
                    listener.rewriting(rule, op, values)
                self.replace(op, values)
                return _between(block, before, after)
            for unused in reversed(dict.fromkeys(b.created + _between(block, before, op))):
                if unused.block is not None:
                    unused.erase()
        return None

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
            if self._is_partial:
                return None
            raise op.blamed(error) from None
        except Exception as error:
            raise rule.crashed(op, error) from error
        if isinstance(found, Value):
            return found.results if isinstance(found, Op) else [found]
        return list(found)

    def replace(self, op: Op, values: Sequence[Value]) -> None:
        """Replaces `op` by values of the old or the new types."""
        if len(values) != len(op.results):
            raise op.error(f"cannot be replaced by {counted(len(values), 'value')}")
        b, fitted = Builder.before(op), []
        for value, old in zip(values, op.types, strict=True):
            if value.type is not old and value.type is not self.convert_type(old):
                value = self.fit(value, op, old, b)
            fitted.append(self.cast(value, old, b))
        op.replace_with(fitted)

    # Once for each signature.

    def _copy_outcome(self, op: Op) -> bool:
        """Replaces `op` as was done for others of its kind, if there is such a way."""
        key: tuple[Hashable, ...] = (op.sig, *[value.literal for value in op.operands])
        if op.regions:
            key += (bodies := tuple(map(SharedBody.of, op.regions)))
            if not all(bodies):
                return False
        if key not in self._lowered:
            self._lowered[key] = self._try_on_stand_in(op)
        if (lowered := self._lowered[key]) is None:
            return False
        for name in lowered.rules:
            self._trace.statistics[name] += 1
        inputs: Sequence[Value] = op.operands
        if not lowered.keeps_types:
            b = Builder.before(op)
            inputs = [self.cast(v, self.convert_type(v.type), b) for v in inputs]
        block = op.block
        assert block is not None
        values = lowered.template.instantiate(inputs, block, op, op.origin, self._sources[block])
        for listener in self._trace.listeners:
            rule = next(r for r in self.table.rules(type(op)) if r.name == lowered.rules[0])
            listener.rewriting(rule, op, values)
        if lowered.keeps_types:
            for old, new in zip(op.results, values, strict=True):
                old.replace_uses(new)
            op.erase()
        else:
            self.replace(op, values)
        return True

    def _try_on_stand_in(self, op: Op) -> _Lowered | None:
        """`None` leaves it to the rules to fail on the op itself, where errors have a position."""
        outer = self._casts, self._trace
        self._casts, self._trace = {}, replace(self._trace, statistics=Counter(), listeners=[])
        self._reuses = False
        try:
            return self._lower_stand_in(op)
        except Error:
            return None
        finally:
            (self._casts, self._trace), self._reuses = outer, True

    def _lower_stand_in(self, op: Op) -> _Lowered | None:
        block = Block(map(self.convert_type, op.sig.operand_types))
        b = Builder(block, like=op)
        inputs: list[Value] = list(block.arguments)
        for position, value in enumerate(op.operands):
            if isinstance(value, Op) and value.literal and value.type is inputs[position].type:
                inputs[position] = block.insert(value.clone())
        last_input = block.last
        operands = [self.cast(v, t, b) for v, t in zip(inputs, op.sig.operand_types, strict=True)]
        stand_in = op.clone()
        stand_in.set_operands(operands)
        block.insert(stand_in)
        outputs = [self.cast(v, self.convert_type(v.type), b) for v in stand_in.results]
        end = block.insert(UnrealizedCast(outputs, types=[]))
        if self._convert_all([stand_in], 0):
            return None
        self._cancel_casts()
        template = Template(inputs, _between(block, last_input, end), end.operands)
        keeps_types = all(self.convert_type(t) is t for t in (*op.sig.operand_types, *op.types))
        return _Lowered(template, tuple(self._trace.statistics.elements()), keeps_types)


def _between(block: Block, before: Op | None, after: Op | None) -> list[Op]:
    ops, op = [], before.next if before else block.first
    while op is not after and op is not None:
        ops.append(op)
        op = op.next
    return ops


def _report(left: list[Op], table: str) -> Error:
    kinds = Counter(op.name for op in left)
    firsts = {op.name: op for op in reversed(left)}
    lines = [
        f"\n  {name} ({counted(count, 'op')}), first at {firsts[name].position or '?'}"
        for name, count in kinds.most_common(_MOST_LISTED)
    ]
    error = left[0].error(f"no rule of '{table}' converts it")
    return Error(f"{error.message}; these are left:{''.join(lines)}", error.position)
