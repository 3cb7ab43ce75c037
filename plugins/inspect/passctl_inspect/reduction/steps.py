"""The ways to make a module smaller. Each lists what it could change, and changes some of that."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from passctl import (
    CONSTANT,
    TERMINATOR,
    Builder,
    CallInterface,
    ControlFlowInterface,
    FunctionInterface,
    Module,
    Op,
    Region,
    Value,
    erase_dead_ops,
    to_array,
    to_dense,
)
from passctl_inspect.reduction.editing import Editor
from passctl_inspect.structure import is_element_body


class Step(NamedTuple):
    name: str
    items: Callable[[Editor], Sequence[Any]]
    change: Callable[[Editor, Sequence[Any]], None]


def _inner_ops(editor: Editor) -> list[Op]:
    return [op for symbol in editor.module for op in symbol.walk() if not op.has_trait(TERMINATOR)]


def _entry_ops(editor: Editor) -> list[Op]:
    """What stands directly in a function that nothing calls. Inner ops go with these for free."""
    blocks = [b for symbol in editor.roots for region in symbol.regions for b in region.blocks]
    return [op for block in blocks for op in block if _is_work(op)]


def _ops(editor: Editor) -> list[Op]:
    ops = _inner_ops(editor)
    return [op for op in ops if _is_work(op) or not op.is_used() or editor.open_function(op)]


def _is_work(op: Op) -> bool:
    return not (op.has_trait(CONSTANT) or op.has_trait(TERMINATOR))


def _results(editor: Editor) -> list[tuple[FunctionInterface, int]]:
    functions = [function for op in editor.module if (function := editor.open_function(op))]
    return [(f, i) for f in functions for i in range(len(f.callable_region().returned))]


def _drop_results(editor: Editor, chosen: Sequence[tuple[FunctionInterface, int]]) -> None:
    dropped = set(chosen)
    for function in dict.fromkeys(function for function, _ in chosen):
        end = function.callable_region().block.terminator
        values = end.operands
        end.set_operands([x for i, x in enumerate(values) if (function, i) not in dropped])
        erase_dead_ops([value.owner for value in values if value.owner])
        editor.retype(function)


def _bodies(editor: Editor) -> list[tuple[Op, Region]]:
    """Later regions come first, since a loop's body follows its condition."""
    found = []
    for op in _inner_ops(editor):
        callee = op.resolve_callee() if isinstance(op, CallInterface) else None
        if callee is not None and callee not in op.ancestors():
            found.append((op, callee.callable_region()))
        elif not isinstance(op, FunctionInterface | Module):
            found += [(op, x) for x in op.regions[::-1] if x.blocks and not is_element_body(x)]
    return [(op, region) for op, region in found if len(region.blocks) == 1]


def _hoist(editor: Editor, chosen: Sequence[tuple[Op, Region]]) -> None:
    """Puts one run of a body in the place of its loop, branch or call."""
    for op, region in chosen:
        if op.block is None:
            continue
        given = _matched(region.arguments, op.operands)
        arguments = [
            x or editor.stand_in(y, op) for x, y in zip(given, region.arguments, strict=True)
        ]
        if all(arguments):
            returned = Builder.before(op).inline(region, filter(None, arguments))
            editor.orphan(returned)
            editor.replace(op, _matched(op.results, returned))


def _matched(wanted: Sequence[Value], offered: Sequence[Value]) -> list[Value | None]:
    """Ops hand on the last of their values, so the lists are lined up at their ends."""
    padded = [*[None] * len(wanted), *offered][len(offered) :]
    return [x if x and x.type is y.type else None for x, y in zip(padded, wanted, strict=True)]


def _passing(editor: Editor) -> list[tuple[Op, int]]:
    return [
        (op, position)
        for op in _inner_ops(editor)
        for position, value in enumerate(op.operands[:3])
        if op.types == (value.type,) and value not in op.operands[:position]
    ]


def _bypass(editor: Editor, chosen: Sequence[tuple[Op, int]]) -> None:
    for op, position in chosen:
        if op.block is not None:
            editor.replace(op, [op.operands[position]])


def _carried(editor: Editor) -> list[tuple[ControlFlowInterface, int]]:
    """The values of loops and branches that are last but so many on every edge."""
    found = []
    for op in _inner_ops(editor):
        if isinstance(op, ControlFlowInterface) and op.regions:
            counts = {len(edge.values) for edge in op.edges() if edge.values}
            found += [(op, back) for back in range(1, min(counts, default=0) + 1)]
    return found


def _drop_carried(editor: Editor, chosen: Sequence[tuple[ControlFlowInterface, int]]) -> None:
    by_op: dict[ControlFlowInterface, list[int]] = {}
    for op, back in chosen:
        by_op.setdefault(op, []).append(back)
    for op, backs in by_op.items():
        edges = [edge for edge in op.edges() if edge.values]
        gone = dict.fromkeys(edge.inputs[-back] for edge in edges for back in backs)
        for source in dict.fromkeys(edge.source for edge in edges):
            values = source.operands
            editor.orphan(values)
            source.set_operands([x for i, x in enumerate(values) if len(values) - i not in backs])
        for value in [value for value in gone if value.users]:
            if (stand_in := editor.stand_in(value, op)) is None:
                raise op.error("nothing can stand in for one of its values")
            value.replace_uses(stand_in)
        for block in [block for region in op.regions for block in region.blocks]:
            block.erase_arguments([x for x in block.arguments if x in gone])
        kept = [result for result in op.results if result not in gone]
        regions = [region.take() for region in op.regions]
        new = Builder.before(op).emit(op.rebuild(op.operands, [x.type for x in kept], regions))
        for old, result in zip(kept, new.results, strict=True):
            old.replace_uses(result)
        op.erase()


def _weights(editor: Editor) -> list[Op]:
    return [
        op
        for op in _inner_ops(editor)
        if op.literal and op.literal.splat is None and op.type.size > 1
    ]


def _make_splats(editor: Editor, chosen: Sequence[Op]) -> None:
    for op in chosen:
        assert op.literal is not None
        first = to_array(op.literal).flat[:1].reshape(())
        op.set_attribute("value", to_dense(first, op.literal.type))


def _annotations(editor: Editor) -> list[tuple[Op, str]]:
    ops = [editor.module, *editor.module.walk_built()]
    lists = [(op, key) for op in ops for key in ("arg_attrs", "res_attrs") if key in op.attributes]
    return lists + [(op, key) for op in ops for key in op.annotations]


def _drop_annotations(editor: Editor, chosen: Sequence[tuple[Op, str]]) -> None:
    for op, key in chosen:
        op.set_attribute(key, None)


def _drop_locations(editor: Editor, chosen: Sequence[Module]) -> None:
    for op in (editor.module, *editor.module.walk_built()):
        op.origin = None


def _drop_resources(editor: Editor, chosen: Sequence[object]) -> None:
    held = editor.module.resources
    editor.module.resources = {path: text for path, text in held.items() if path not in chosen}


STEPS = (
    Step("dropped functions", lambda editor: editor.roots, Editor.remove),
    Step("dropped ops", _entry_ops, Editor.remove),
    Step("hoisted bodies", _bodies, _hoist),
    Step("dropped results", _results, _drop_results),
    Step("dropped ops", _ops, Editor.remove),
    Step("bypassed ops", _passing, _bypass),
    Step("dropped carried values", _carried, _drop_carried),
    Step("shrank constants", _weights, _make_splats),
    Step("dropped attributes", _annotations, _drop_annotations),
    Step("dropped resources", lambda editor: list(editor.module.resources), _drop_resources),
    Step("dropped locations", lambda e: [e.module] * e.module.has_locations(), _drop_locations),
)
