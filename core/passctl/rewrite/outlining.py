"""Outlining: some ops become a function, or a module of their own."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cmp_to_key
from itertools import count

from passctl.errors import Error
from passctl.ir.attributes import ArrayAttr, DictAttr, StringAttr
from passctl.ir.blocks import Block, Region
from passctl.ir.builder import Builder
from passctl.ir.builtin import Module
from passctl.ir.cloning import fingerprint
from passctl.ir.dialect import CONSTANT, FUNCTION
from passctl.ir.dominance import Dominance
from passctl.ir.fields import REQUIRED
from passctl.ir.ops import Op, create
from passctl.ir.symbols import lookup
from passctl.ir.types import FunctionType
from passctl.ir.values import Value, types_of
from passctl.ir.verifier import verify
from passctl.rewrite.replacements import Refused


class Subgraph:
    """Some ops of one function, in any order. They stay where they are until `replace_with`.

    By default, `inputs` are the values that they use but do not compute, and `outputs` are their
    results that other ops use.
    """

    def __init__(
        self,
        ops: Iterable[Op],
        inputs: Iterable[Value] | None = None,
        outputs: Iterable[Value] | None = None,
    ) -> None:
        self.ops = _in_order(ops)
        members = set(self.ops)
        used = [value for op in self.ops for value in op.used_values()]
        free = dict.fromkeys(value for value in used if value.owner not in members)
        if outputs is None:
            inside = members.union(*[op.walk_built() for op in self.ops])
            results = [result for op in self.ops for result in op.results]
            outputs = [result for result in results if not inside.issuperset(result.users)]
        self.outputs = list(outputs)
        free.update(dict.fromkeys(value for value in self.outputs if value.owner not in members))
        self.inputs = list(free if inputs is None else inputs)
        if missing := free.keys() - self.inputs:
            raise Error(f"the ops need {missing.pop()!r}, which is not among the inputs")

    @classmethod
    def between(cls, inputs: Sequence[Value], outputs: Sequence[Value]) -> Subgraph:
        """All ops that it takes to compute `outputs` from `inputs`, constants included."""
        ops: dict[Op, None] = {}
        given, pending = set(inputs), list(outputs)
        while pending:
            value = pending.pop()
            if value not in given and (op := value.owner) is not None and op not in ops:
                ops[op] = None
                pending += op.used_values()
        return cls(ops, inputs, outputs)

    @classmethod
    def producing(cls, op: Op, depth: int | None = None) -> Subgraph:
        """`op`, so many layers of its producers or else all, and the constants that these use."""
        ops, layer, level = {op: None}, [op], 0
        while layer:
            owners = dict.fromkeys(value.owner for user in layer for value in user.used_values())
            layer = [owner for owner in owners if owner is not None and owner not in ops]
            if depth is not None and level >= depth:
                layer = [owner for owner in layer if owner.has_trait(CONSTANT)]
            ops.update(dict.fromkeys(layer))
            level += 1
        return cls(ops, outputs=op.results)

    def function(self, name: str) -> Op:
        """A public function with copies of the ops. It is in no module yet.

        The core knows no function op, so this one is modelled on the one that holds the ops.
        """
        model = self._enclosing_function()
        ends = [block.terminator for block in model.regions[0].blocks]
        end = next((end for end in ends if not end.successors), None)
        if end is None:
            raise model.error("never returns, so no function can be modelled on it")
        block = Block(types_of(self.inputs))
        copies: dict[Value, Value] = dict(zip(self.inputs, block.arguments, strict=True))
        for op in self.ops:
            block.insert(op.clone(copies))
        returned = block.insert(end.rebuild([copies[value] for value in self.outputs]))
        required = [
            field.key for field in type(model).attribute_fields if field.default is REQUIRED
        ]
        attributes = {
            **{key: model.attributes[key] for key in required},
            "sym_name": StringAttr(name),
            "function_type": FunctionType(block.argument_types, returned.operand_types),
        }
        regions = [Region(block), *[Region() for _ in model.regions[1:]]]
        return create(model.sig.replace(attributes=attributes), (), regions)

    def module(self, name: str = "main") -> Module:
        """A verified module: the function, and then copies of all symbols that it needs.

        If one of those has the name already, the function's gets a number.
        """
        model = self._enclosing_function()
        home = next(op for op in model.ancestors() if isinstance(op, Module))
        # Lists and dictionaries on a module speak of its entry's arguments and results.
        notes = home.annotations.items()
        kept = {key: note for key, note in notes if not isinstance(note, ArrayAttr | DictAttr)}
        module = Module(Region(Block()), attributes=kept)
        module.read_from = [model, *model.ancestors()][-1].read_from
        needed = _symbols_needed([module, *self.ops], model)
        free_name = next(each for each in _numbered(name) if each not in needed)
        module.body.block.insert(self.function(free_name))
        for symbol in needed.values():
            module.body.block.insert(symbol.clone())
        verify(module)
        return module

    def outline(self, name: str) -> str:
        """Adds the function to the ops' module as a private one, and gives its name there.

        That is `name`, with a number if it is taken. An equal function is added only once.
        """
        model, function = self._enclosing_function(), self.function(name)
        function.set_attribute("sym_visibility", StringAttr("private"))
        body = fingerprint(function)
        for candidate in _numbered(name):
            function.set_attribute("sym_name", StringAttr(candidate))
            existing = lookup(model, candidate)
            if existing is None:
                assert model.block is not None
                model.block.insert(function)
                break
            if existing.sig is function.sig and fingerprint(existing) == body:
                if existing is model:
                    raise Refused(f"these ops are all of @{candidate} already")
                break
        return candidate

    def replace_with(self, op: Op) -> None:
        """Emits a new op whose results take the place of `outputs`, and erases the old ones."""
        members = set(self.ops).union(*[each.walk_built() for each in self.ops])
        users = [[user for user in value.users if user not in members] for value in self.outputs]
        dominance = Dominance()
        for anchor in reversed(self.ops):
            if all(dominance.dominates(value, anchor) for value in self.inputs):
                Builder.before(anchor).emit(op)
                pairs = zip(op.results, users, strict=True)
                if all(dominance.dominates(new, user) for new, some in pairs for user in some):
                    break
                op.detach()
        else:
            raise self.ops[-1].error("an output of the subgraph is used before an input is ready")
        for old, new, some in zip(self.outputs, op.results, users, strict=True):
            old.replace_uses(new, some)
        for member in reversed(self.ops):
            if not member.is_used():
                member.erase()

    def _enclosing_function(self) -> Op:
        for value in (*self.ops, *self.outputs):
            holder = value.block.parent if value.block else None
            for op in (holder, *holder.ancestors()) if holder else ():
                if op.has_trait(FUNCTION):
                    return op
        raise Error("only ops in a function can be outlined")


def _in_order(ops: Iterable[Op]) -> list[Op]:
    """As their blocks have them, each after its producers, without those that another holds."""
    members = dict.fromkeys(ops)
    by_block: dict[Block | None, list[Op]] = {}
    for op in members:
        by_block.setdefault(op.block, []).append(op)
    pending: list[Op] = []
    for group in sorted(by_block.values(), key=lambda group: len(list(group[0].ancestors()))):
        if members.keys().isdisjoint(group[0].ancestors()):
            pending += sorted(group, key=cmp_to_key(_by_place))
    pending.reverse()
    ordered: dict[Op, None] = {}
    waiting = set(pending)
    while pending:
        if (op := pending[-1]) in waiting:
            waiting.remove(op)
            pending += [v.owner for v in op.used_values() if v.owner and v.owner in waiting]
        else:
            ordered[pending.pop()] = None
    return list(ordered)


def _symbols_needed(ops: Sequence[Op], scope: Op) -> dict[str, Op]:
    """The symbols that the ops refer to, directly or through others."""
    found: dict[str, Op] = {}
    pending = list(ops)
    while pending:
        op = pending.pop()
        for name in [name for inner in (op, *op.walk_built()) for name in inner.symbol_uses]:
            if name not in found and (symbol := lookup(scope, name)) is not None:
                found[name] = symbol
                pending.append(symbol)
    return found


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}_{number}" for number in count(1))


def _by_place(a: Op, b: Op) -> int:
    return -1 if a.is_before(b) else 1
