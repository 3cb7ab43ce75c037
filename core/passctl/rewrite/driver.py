"""The worklist driver: applies a table of rules until none fires."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from passctl.bulk import bulk_work
from passctl.errors import Error, UnknownRank, counted
from passctl.ir.blocks import Block
from passctl.ir.builder import Builder
from passctl.ir.ops import Op
from passctl.ir.signature import NOT_A_VALUE
from passctl.ir.templates import Template
from passctl.ir.values import Value
from passctl.rewrite.annotations import keeps_annotations, touches_annotations
from passctl.rewrite.merging import Known, Merger, compound_twin, computation, may_repeat_outer_op
from passctl.rewrite.rules import Rule, RuleTable
from passctl.rewrite.screen import Screen, surroundings
from passctl.rewrite.trace import Trace, current_trace

Replacement = Value | Sequence[Value | None] | None
"""What a rule returns: values for the results (`None` for an unused one), the op itself after
changing it in place, or `None` if the rule does not apply. New ops need not be emitted first."""

_FILED = object()
"""Marks an op in the queue that has not changed since it was compared with the others."""
_IN_PLACE: list[Value] = []
_REWRITES_PER_OP = 50


def apply_rules(root: Op, *tables: RuleTable) -> bool:
    """Rewrites the ops inside `root` to a fixed point, and tells whether any changed.

    On the way, dead ops go, and so do ops that repeat an earlier one in their block.
    """
    driver = Driver(lambda cls: tuple([rule for table in tables for rule in table.rules(cls)]))
    return driver.run(root)


class Driver:
    """With `cache` off, every rule is tried on every op of its class."""

    def __init__(
        self, rules_for: Callable[[type[Op]], tuple[Rule, ...]], *, cache: bool = True
    ) -> None:
        self._screen = Screen(rules_for, cache=cache)
        self._trace = current_trace()
        self._builder = Builder(Block())
        self._queue: dict[Op, object] = {}
        self._computed: dict[Block | None, Known] = defaultdict(dict)
        self._replaced: dict[Value, Value] = {}
        self._waiting: set[Op] = set()
        """Ops with a rule that looked past their operands, and so may fire after a change there."""
        self._busy_templates: dict[Template, bool] = {}
        self._spare: dict[Op, None] = {}
        self._recent: deque[Rule] = deque(maxlen=100)
        self._annotated = False
        self._changed = False
        self._budget = 0

    def run(self, root: Op) -> bool:
        with bulk_work():
            merger = Merger(across_blocks=False)
            merger.run(root)
            self._changed = merger.merged > 0
            self._computed.update(merger.known)
            self._budget = _REWRITES_PER_OP * len(merger.kept) + 1000
            self._queue = dict.fromkeys(reversed(merger.kept), _FILED)
            del merger  # An op that is erased is then freed while it is in the processor's cache.
            self._drain()
            for op in self._spare:
                if op.block is not None and not op.users:
                    op.erase()
        return self._changed

    def has_merged_all(self) -> bool:
        """After `run`: whether merging within blocks has left nothing to merge across them."""
        return not any(map(may_repeat_outer_op, filter(None, self._computed)))

    def _drain(self) -> None:
        queue, computed, screened = self._queue, self._computed, self._screen.known.get
        key: Hashable
        while queue:
            op, mark = queue.popitem()
            if op.block is None:
                continue
            sig, operands = op.sig, op.operands
            if not sig.simple:
                if self._settle_compound(op, is_filed=mark is _FILED):
                    continue
            elif not op.users:
                self._erase(op)
                continue
            elif mark is not _FILED:
                twin = computed[op.block].setdefault(computation(sig, operands), op)
                if twin is not op and self._merge(op, twin):
                    continue
            # The common cases of `surroundings` are written out, since every op comes by here.
            if len(operands) == 2:
                a, b = operands
                key = (sig, a.sig, b.sig, a is b)
            elif len(operands) == 1:
                key = (sig, operands[0].sig)
            else:
                key = surroundings(op)
            rules = screened(key)
            if rules is None:
                # Each signature passes here before any op that uses its results.
                self._annotated = self._annotated or bool(sig.annotations)
                rules = self._screen.rules_for(op, key)
            if rules:
                self._try_rules(op, rules)

    # Dead and repeated ops.

    def _merge(self, op: Op, twin: Op) -> bool:
        """Replaces `op` by an earlier op that computes the same, or by what that became."""
        value: Value = twin
        while value.block is None and value in self._replaced:
            value = self._replaced[value]
        if value is op:
            return False
        if value.block is op.block and value.type is op.type:
            if value.order < op.order or (value.owner and value.owner.is_before(op)):
                self._replace(op, (value,))
                return True
            if value is twin and twin.operands == op.operands:
                self._replace(twin, (op,))
        self._computed[op.block][computation(op.sig, op.operands)] = op
        return False

    def _settle_compound(self, op: Op, *, is_filed: bool) -> bool:
        """The same, and dead code removal, for an op with regions, effects or other results."""
        if (template := op.template) and self._has_work_in(template, op):
            self._queue.update(dict.fromkeys([op, *reversed(op.walk())]))
            return True
        if not op.sig.mergeable:
            return False
        if not op.is_used() and op.is_pure():
            self._erase(op)
            return True
        if is_filed and (template or not op.regions):
            return False
        twin = compound_twin(op, self._computed[op.block])
        if twin is op or twin.block is not op.block:
            return False
        if twin.is_before(op):
            self._replace(op, twin.results)
            return True
        self._replace(twin, op.results)
        return False

    def _has_work_in(self, template: Template, op: Op) -> bool:
        """Whether a rule fires in a body that is not built yet. One copy of each kind tells."""
        if template not in self._busy_templates:
            (copy := op.clone()).walk()
            with Trace().active():
                self._busy_templates[template] = Driver(self._screen.for_class).run(copy)
        return self._busy_templates[template]

    def _erase(self, op: Op) -> None:
        self._changed = True
        used = op.used_values()
        op.erase()
        self._release(used)

    def _release(self, values: Sequence[Value]) -> None:
        """Follows up on values that have lost a user, and drops the ops that nothing needs now."""
        pending = list(values)
        while pending:
            value = pending.pop()
            users = value.users
            if users:
                if len(users) == 1 and self._waiting:
                    self._wake((*users, value.owner))
            elif (owner := value.owner) is None or owner.block is None:
                continue
            elif not owner.sig.simple:
                self._queue[owner] = None
            elif owner.operands:
                owner.detach()
                pending += owner.operands
            else:  # An unused constant is kept to the end, since a later copy can merge with it.
                self._spare[owner] = None

    def _wake(self, ops: Iterable[Op | None]) -> None:
        for op in ops:
            if op is not None and op in self._waiting:
                self._queue[op] = None

    # Rules.

    def _try_rules(self, op: Op, rules: tuple[Rule, ...]) -> None:
        if self._annotated and op.regions and touches_annotations(op):
            return  # Such a rule moves regions as it goes, so it cannot be refused afterwards.
        permit, operands, b = self._trace.permit, op.operands, self._builder
        assert op.block is not None
        b.block, b.anchor, b.like = op.block, op, op
        for rule in rules:
            if permit and not permit(rule, op):
                continue
            try:
                found = rule.function(op, b)
                if found is None and not b.created:
                    continue
                values = None if found is None else self._accept(op, found, b)
            except UnknownRank:
                values = None
            except Error as error:
                raise (error if error.position else op.error(f"{rule}: {error.message}")) from None
            except MemoryError:
                raise
            except Exception as error:
                raise rule.crashed(op, error) from error
            if values is not None:
                self._commit(op, operands, rule, values, b.created)
                b.created.clear()
                return
            while b.created:
                if (unused := b.created.pop()).block is not None and not unused.is_used():
                    unused.erase()
        self._waiting.add(op)

    def _accept(self, op: Op, found: Any, b: Builder) -> Sequence[Any] | None:
        """A rule's answer as one value in a block for each result; `None` if it is refused."""
        if found is op:
            return _IN_PLACE
        if (
            isinstance(found, Value)
            and found.type is op.type is not NOT_A_VALUE
            and not self._annotated
        ):
            return (b.emit(found) if found.block is None and isinstance(found, Op) else found,)
        values, types = b.values(found), op.sig.result_types
        if len(values) != len(types):
            raise Error(f"gave {counted(len(values), 'value')} for {counted(len(types), 'result')}")
        for position, value in enumerate(values):
            if value is not None and value.type is not types[position]:
                cast = type(op).dialect.make_cast(value, types[position])
                if cast is None or (type(cast) is type(op) and cast.operands == op.operands):
                    return None
                values[position] = b.emit(cast)
        if self._annotated and not op.regions and not keeps_annotations(op, values, b.created):
            return None
        return values

    def _commit(
        self,
        op: Op,
        operands: Sequence[Value],
        rule: Rule,
        values: Sequence[Any],
        created: list[Op],
    ) -> None:
        trace, queue = self._trace, self._queue
        trace.statistics[rule.name] += 1
        if trace.applied:
            trace.applied(rule, op)
        self._recent.append(rule)
        self._budget -= 1
        if self._budget < 0:
            culprits = " and the ".join([str(r) for r, _ in Counter(self._recent).most_common(2)])
            raise op.error(f"rewriting never settles; the {culprits} kept firing")
        if op in self._waiting:  # Its users, and theirs, have had their turn.
            self._wake(
                [far for result in op.results for near in result.users for far in near.users]
            )
            self._wake(op.ancestors())
        if values is _IN_PLACE:
            self._changed = True
            for result in op.results:
                queue.update(result.users)
            created = [*[v.owner for v in operands if v.owner], *created, op]
        else:
            self._replace(op, values)
        for new in reversed(created):
            queue[new] = None
            if new.regions:
                queue.update(dict.fromkeys(reversed(new.walk())))

    def _replace(self, op: Op, values: Sequence[Value | None]) -> None:
        if op.sig.simple and (value := values[0]) is not None:
            self._changed = True
            self._queue.update(op.users)
            self._replaced[op] = value
            op.give_way(value)
            self._release(op.operands)
            return
        for result, value in zip(op.results, values, strict=True):
            if value is not None:
                self._queue.update(result.users)
                result.replace_uses(value)
        self._erase(op)
