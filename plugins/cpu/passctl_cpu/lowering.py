"""The passes between a module and its kernels."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import FUNCTION, Module, Op, Pipeline, StringAttr, Type, registry, symbol_name, symbols
from passctl_flow.ops.flow import Executable


def private_copy(module: Module, entry: str) -> Module:
    """A copy to change, from which the passes drop all that the entry function does not call."""
    copy = module.clone()
    for name, op in symbols(copy).items():
        if op.has_trait(FUNCTION):
            op.set_attribute("sym_visibility", None if name == entry else StringAttr("private"))
    return copy


def specialize(module: Module, entry: str, types: Sequence[Type]) -> None:
    """Gives the entry function's arguments static types."""
    refine = registry().pass_class("refine-arguments")
    Pipeline([refine(types=tuple(map(str, types)), entry_function=entry)]).run(module)


def lower(module: Module) -> dict[str | None, Op]:
    """Makes executables of linalg. Gives a copy of each as it was before, by its name."""
    if not all([type.static for types in {op.types for op in module.walk()} for type in types]):
        Pipeline.parse("inline,refine-shapes").run(module)
    Pipeline.parse("cpu-dispatch").run(module)
    executables = [op for op in module.regions[0].block if isinstance(op, Executable)]
    originals: dict[str | None, Op] = {symbol_name(op): op.clone() for op in executables}
    Pipeline.parse("cpu-lower").run(module)
    return originals
