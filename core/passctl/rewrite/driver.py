"""The worklist driver: applies a table of rules until none fires."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from passctl.bulk import bulk_work
from passctl.errors import Error, UnknownRank
from passctl.ir.blocks import Block
from passctl.ir.builder import Builder
from passctl.ir.ops import Op
from passctl.ir.templates import SharedBody
from passctl.ir.values import Value
from passctl.plugins.rules import Rule, RuleTable
from passctl.rewrite.annotations import keeps_annotations, touches_annotations
from passctl.rewrite.cse import CSE, Known, equal_compound, expression, may_repeat_outer_op
from passctl.rewrite.dispatch import Dispatch, RulesFor, surroundings
from passctl.rewrite.replacements import Refused, fitted, require_understood, require_valid_users
from passctl.rewrite.trace import current_trace

_UNCHANGED = object()
"""Marks an op in the worklist that has not changed since it was compared with the others."""
_REWRITES_PER_OP = 50
_LAST_REWRITES = 100
"""When the budget runs out, the rules of this many rewrites take the blame."""


def apply_rules(root: Op, *tables: RuleTable) -> bool:
    """Rewrites the ops inside `root` to a fixed point, and tells whether any changed.

    On the way, dead ops go, and so do ops that repeat an earlier one in their block.
    """
    return Driver(lambda cls: [rule for table in tables for rule in table.rules(cls)]).run(root)


class Driver:
    def __init__(self, rules_for: RulesFor) -> None:
        self._dispatch = Dispatch(rules_for)
        self._trace = current_trace()
        self._builder = Builder(Block())
        self._worklist: dict[Op, object] = {}
        self._known: dict[Block | None, Known] = defaultdict(dict)
        self._replaced: dict[Value, Value] = {}
        self._declined: dict[Op, int] = {}
        """The ops on which rules were tried in vain, and the number of changes by then."""
        self._busy_bodies: dict[SharedBody, bool] = {}
        self._unused_constants: dict[Op, None] = {}
        self._last_rules: Counter[Rule] = Counter()
        self._has_annotations = False
        self._changes = 0
        self._budget = 0

    def run(self, root: Op) -> bool:
        with bulk_work():
            cse = CSE(across_blocks=False)
            cse.run(root)
            self._changes = cse.merged
            self._known.update(cse.known)
            self._budget = _REWRITES_PER_OP * len(cse.kept) + 1000
            self._worklist = dict.fromkeys(reversed(cse.kept), _UNCHANGED)
            del cse  # An op that is erased is then freed while it is in the processor's cache.
            while self._worklist:
                self._drain()
                self._retry_declined()
        return self._changes > 0

    def has_merged_all(self) -> bool:
        """After `run`: whether merging within blocks has left nothing to merge across them."""
        return not any(map(may_repeat_outer_op, filter(None, self._known)))

    def _drain(self) -> None:
        worklist, known, rules_by_key = self._worklist, self._known, self._dispatch.known
        key: Hashable
        while worklist:
            op, mark = worklist.popitem()
            if op.block is None:
                continue
            sig, operands = op.sig, op.operands
            if not sig.simple:
                if self._settle_compound(op, is_unchanged=mark is _UNCHANGED):
                    continue
            elif not op.users:
                self._erase(op)
                continue
            elif mark is not _UNCHANGED:
                existing = known[op.block].setdefault(expression(sig, operands), op)
                if existing is not op and self._merge(op, existing):
                    continue
            # Every op comes by here, so the common cases of `surroundings` are written out.
            if len(operands) == 2:
                lhs, rhs = operands
                key = (sig, lhs.sig, rhs.sig, lhs is rhs)
            elif len(operands) == 1:
                key = (sig, operands[0].sig)
            else:
                key = surroundings(op) if operands else sig
            if (rules := rules_by_key.get(key)) is None:
                # Each signature passes here before any op that uses its results.
                self._has_annotations = self._has_annotations or bool(sig.annotations)
                rules = self._dispatch.add(op, key)
            if rules:
                self._try_rules(op, rules)
        while self._unused_constants:
            if (op := self._unused_constants.popitem()[0]).block is not None and not op.users:
                op.erase()

    def _retry_declined(self) -> None:
        """A rule may look anywhere, so it has the last word only on IR that no longer changes."""
        declined, changes = self._declined, self._changes
        stale = [op for op in reversed(declined) if declined[op] < changes and op.block]
        self._worklist.update(dict.fromkeys(stale, _UNCHANGED))
        # An op that no rule admits any more is not tried, and must not stay stale for ever.
        declined.update(dict.fromkeys(stale, changes))

    # Dead and repeated ops.

    def _merge(self, op: Op, existing: Op) -> bool:
        """Replaces `op` by an earlier op that computes the same, or by what that became."""
        value: Value = existing
        while value.block is None and value in self._replaced:
            value = self._replaced[value]
        if value is op:
            return False
        if value.block is op.block and value.type is op.type:
            if value.order < op.order or (value.owner and value.owner.is_before(op)):
                self._replace(op, (value,))
                return True
            if value is existing and existing.operands == op.operands:
                self._replace(existing, (op,))
        self._known[op.block][expression(op.sig, op.operands)] = op
        return False

    def _settle_compound(self, op: Op, *, is_unchanged: bool) -> bool:
        """The same, and dead code removal, for an op with regions, effects or other results."""
        if (shared := op.shared_body) and self._has_work_in(shared):
            self._worklist.update(dict.fromkeys([op, *reversed(op.walk())]))
            return True
        if op.is_dead():
            self._erase(op)
            return True
        if not op.sig.mergeable or (is_unchanged and (shared or not op.regions)):
            return False
        existing = equal_compound(op, self._known[op.block])
        if existing is op or existing.block is not op.block:
            return False
        if existing.is_before(op):
            self._replace(op, existing.results)
            return True
        self._replace(existing, op.results)
        return False

    def _has_work_in(self, body: SharedBody) -> bool:
        """Whether a rule admits an op of a shared body, or one of them is dead or repeated."""
        if body not in self._busy_bodies:
            ops = list(body.view.block)
            distinct = {expression(op.sig, op.operands) for op in ops if not op.is_dead()}
            rules = [rule for op in ops for rule in self._dispatch.add(op, surroundings(op))]
            self._busy_bodies[body] = bool(rules) or len(distinct) < len(ops)
        return self._busy_bodies[body]

    def _erase(self, op: Op) -> None:
        self._changes += 1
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
                if len(users) == 1:
                    self._retry((*users, value.owner))
            elif (owner := value.owner) is None or owner.block is None:
                continue
            elif not owner.sig.simple:
                self._worklist[owner] = None
            elif owner.operands:
                owner.detach()
                pending += owner.operands
            else:  # It is kept for now, since a later copy can merge with it.
                self._unused_constants[owner] = None

    def _retry(self, ops: Iterable[Op | None]) -> None:
        """Tries again near a change, or a chain would take one round for each of its links."""
        for op in ops:
            if op is not None and op in self._declined:
                self._worklist[op] = None

    # Rules.

    def _try_rules(self, op: Op, rules: list[Rule]) -> None:
        if self._has_annotations and op.regions and touches_annotations(op):
            return  # Such a rule moves regions as it goes, so it cannot be refused afterwards.
        listeners, operands, b = self._trace.listeners, op.operands, self._builder
        assert op.block is not None
        b.block, b.anchor, b.like = op.block, op, op
        for rule in rules:
            for listener in listeners:
                listener.trying(rule, op)
            try:
                found = rule.function(op, b)
                if found is None and not b.created:
                    continue
                values = None if found is None else self._accept(op, rule, found, b)
            except (Refused, UnknownRank) as refusal:
                values = None
                self._trace.refuse(rule, op, refusal.message)
            except Error as error:
                raise (error if error.position else op.error(f"the {rule}: {error}")) from None
            except MemoryError:
                raise
            except Exception as error:
                raise rule.crashed(op, error) from error
            if values is not None:
                self._commit(op, operands, rule, None if found is op else values, b.created)
                b.created.clear()
                return
            while b.created:
                if (unused := b.created.pop()).block is not None and not unused.is_used():
                    unused.erase()
        self._declined[op] = self._changes

    def _accept(self, op: Op, rule: Rule, found: object, b: Builder) -> Sequence[Value | None]:
        """A rule's answer as one value in a block for each result, unless it is `Refused`."""
        if found is op:
            return op.results
        values = fitted(op, found, b)
        if not op.regions:
            if not op.type.is_float:
                require_valid_users(op, values)
            if self._dispatch.has_special_types:
                require_understood(rule, b.created)
            if self._has_annotations and not keeps_annotations(op, values, b.created):
                raise Refused("its answer would lose an annotation, such as a sharding")
        return values

    def _commit(
        self,
        op: Op,
        operands: Sequence[Value],
        rule: Rule,
        values: Sequence[Value | None] | None,
        created: list[Op],
    ) -> None:
        """`values` is `None` for an op that was changed in place."""
        trace, worklist = self._trace, self._worklist
        trace.statistics[rule.name] += 1
        for listener in trace.listeners:
            listener.rewriting(rule, op, op.results if values is None else values)
        self._budget -= 1
        if self._budget < _LAST_REWRITES:
            self._near_limit(op, rule)
        if op in self._declined:  # Its users, and theirs, have had their turn.
            self._retry([far for x in op.results for near in x.users for far in near.users])
            self._retry(op.ancestors())
        if values is None:
            self._changes += 1
            for result in op.results:
                worklist.update(result.users)
            created = [*[v.owner for v in operands if v.owner], *created, op]
        else:
            self._replace(op, values)
        for new in reversed(created):
            worklist[new] = None
            if new.regions:
                worklist.update(dict.fromkeys(reversed(new.walk_built())))

    def _near_limit(self, op: Op, rule: Rule) -> None:
        self._last_rules[rule] += 1
        if self._budget < 0:
            culprits = " and the ".join([str(rule) for rule, _ in self._last_rules.most_common(2)])
            raise op.error(f"rewriting never settles; the {culprits} kept firing")

    def _replace(self, op: Op, values: Sequence[Value | None]) -> None:
        if op.sig.simple and (value := values[0]) is not None:
            self._changes += 1
            self._worklist.update(op.users)
            self._replaced[op] = value
            op.replace_uses(value)
            op.detach()
            self._release(op.operands)
            return
        for result, value in zip(op.results, values, strict=True):
            if value is not None:
                self._worklist.update(result.users)
                result.replace_uses(value)
        self._erase(op)
