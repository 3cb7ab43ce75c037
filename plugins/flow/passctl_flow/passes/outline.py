"""The passes that turn dispatch regions into executables."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from itertools import count

from passctl import (
    Block,
    Builder,
    Dim,
    FunctionType,
    Module,
    Op,
    Pass,
    Region,
    SymbolRef,
    Value,
    fingerprint,
    is_private,
    symbol_name,
    symbols,
)
from passctl_flow.ops.flow import (
    Dispatch,
    DispatchRegion,
    Executable,
    ExecutableEnd,
    Export,
    extents_by_type,
    open_axes,
)
from passctl_std.ops.func import Func, Return

_ENTRY = "kernel"
_NAMING = ("sym_name", "sym_visibility", "function_ref")


class OutlineRegions(Pass, name="flow-outline-dispatch-regions"):
    """Makes each dispatch region a function in a `flow.executable`, and a `flow.dispatch` of it."""

    def run(self, module: Module) -> None:
        tables = [module]
        for table in tables:
            taken = set(symbols(table))
            for holder in table:
                if isinstance(holder, Module):
                    tables.append(holder)
                elif not isinstance(holder, Executable):
                    names = _fresh_names(f"{symbol_name(holder) or 'module'}_dispatch", taken)
                    for region in [op for op in (*holder.walk(), holder) if _is_outermost(op)]:
                        assert isinstance(region, DispatchRegion)
                        _outline(region, next(names), holder)
                        self.count("executables")


def _is_outermost(op: Op) -> bool:
    return type(op) is DispatchRegion and DispatchRegion not in map(type, op.ancestors())


def _fresh_names(stem: str, taken: set[str]) -> Iterator[str]:
    for name in map(f"{stem}_{{}}".format, count()):
        if name not in taken:
            taken.add(name)
            yield name


def _outline(region: DispatchRegion, name: str, holder: Op) -> None:
    inner, inputs = region.walk(), region.captures()
    for op in inner:
        if op.sig.symbols:
            raise op.error(
                f"cannot move into an executable, since it refers to @{op.sig.symbols[0]}"
            )
        if not op.sig.pure and not op.is_pure() and op.next is not None:
            raise op.error("cannot move into an executable, since it has an effect")
    body = region.body.take()
    arguments = body.block.add_arguments([value.type for value in inputs], region.origin)
    mapping: dict[Value, Value] = dict(zip(inputs, arguments, strict=True))
    for op in inner:
        if not mapping.keys().isdisjoint(op.operands):
            op.set_operands([mapping.get(value, value) for value in op.operands])
    end = body.block.terminator
    Builder.before(end).emit(Return(end.operands))
    end.erase()

    b = Builder(holder.block or body.block, holder, like=region)
    library, contents = Block(), Block()
    b.at(library).emit(
        Func(_ENTRY, FunctionType(body.block.argument_types, tuple(region.types)), body)
    )
    for op in (
        Export(_ENTRY, _ENTRY, region.count.take()),
        Module(Region(library)),
        ExecutableEnd(),
    ):
        b.at(contents).emit(op)
    b.emit(Executable(name, Region(contents), "private"))

    b = Builder.before(region)
    attributes = {k: v for k, v in region.attributes.items() if k not in DispatchRegion.keys}
    dispatch = Dispatch(
        (SymbolRef(name, (_ENTRY,)),),
        region.workload,
        inputs,
        [extent for value in inputs for extent in _extents(value, b)],
        region.result_dims,
        types=region.types,
        attributes=attributes,
    )
    region.replace_with(b.emit(dispatch).results)


def _extents(value: Value, b: Builder) -> list[Value]:
    """The open extents of a value: as the dispatch that wrote it has them, or else measured."""
    axes, owner = open_axes(value.type), value.owner
    if not axes:
        return []
    if isinstance(owner, Dispatch):
        return extents_by_type(owner.types, owner.result_dims)[owner.results.index(value)]
    from passctl_std.reify import Reifier  # Static modules need no `arith` or `tensor`.

    reifier = Reifier(b)
    return [reifier.value(Dim(value, axis)) for axis in axes]


class DeduplicateExecutables(Pass, name="flow-deduplicate-executables"):
    """Keeps one of each set of private executables that differ only in their names."""

    def run(self, module: Module) -> None:
        tables = [module]
        for table in tables:
            tables += [op for op in table if isinstance(op, Module)]
            self._deduplicate(table)

    def _deduplicate(self, table: Module) -> None:
        executables = [op for op in table if isinstance(op, Executable)]
        users = [
            op
            for holder in table
            if not isinstance(holder, Executable)
            for op in (holder, *holder.walk())
            if op.sig.symbols
        ]
        pinned = {name for op in users if not isinstance(op, Dispatch) for name in op.sig.symbols}
        first: dict[Hashable, Executable] = {}
        renamed: dict[SymbolRef, SymbolRef] = {}
        for executable in executables:
            twin = first.setdefault(_contents(executable), executable)
            if (
                twin is not executable
                and is_private(executable)
                and executable.sym_name not in pinned
            ):
                renamed.update(zip(_entry_points(executable), _entry_points(twin), strict=True))
                executable.erase()
                self.count("merged")
        for op in users:
            if (
                isinstance(op, Dispatch)
                and op.entry_points[0] in renamed
                and _table_of(op) is table
            ):
                op.entry_points = (renamed[op.entry_points[0]],)
        self.count("distinct executables", len(first))


def _table_of(op: Op) -> Op:
    return next(above for above in op.ancestors() if isinstance(above, Module))


def _entry_points(executable: Executable) -> list[SymbolRef]:
    exports = [op for op in executable.body.block if isinstance(op, Export)]
    return [SymbolRef(executable.sym_name, (export.sym_name,)) for export in exports]


def _contents(executable: Executable) -> Hashable:
    """Names are left out where nothing depends on them: in one export of one function."""
    match list(executable.body.block):
        case [Export() as export, Module() as module, ExecutableEnd()] if len(list(module)) == 1:
            function = export.function
            parts = [(_unnamed(op), fingerprint(op)) for op in (export, function)]
            return (_unnamed(executable), module.sig, *parts)
    return _unnamed(executable), fingerprint(executable)


def _unnamed(op: Op) -> Hashable:
    return tuple([item for item in op.attributes.items() if item[0] not in _NAMING])
