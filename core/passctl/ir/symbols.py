"""Finding functions and other symbols by name."""

from __future__ import annotations

from passctl.errors import Error, suggestion
from passctl.ir.attributes import StringAttr
from passctl.ir.dialect import FUNCTION, SYMBOL_TABLE
from passctl.ir.ops import Op
from passctl.ir.types import FunctionType


def symbol_name(op: Op) -> str | None:
    name = op.attributes.get("sym_name")
    return name.value if isinstance(name, StringAttr) else None


def is_private(op: Op) -> bool:
    return op.attributes.get("sym_visibility") is StringAttr("private")


def symbols(table: Op) -> dict[str, Op]:
    """The symbols that `table` holds directly."""
    named = [(symbol_name(op), op) for op in table.regions[0].block]
    return {name: op for name, op in named if name is not None}


def lookup(start: Op, name: str, *nested: str) -> Op | None:
    """The symbol `name` in the nearest table that is or holds `start`."""
    table: Op | None = start
    while table is not None and not table.has_trait(SYMBOL_TABLE):
        table = table.parent
    if table is None:
        return None
    block = table.regions[0].block
    found = block.symbols and block.symbols.get(name)
    # Edits do not update the index, so it is checked here and rebuilt when it is wrong.
    if not found or found.block is not block or symbol_name(found) != name:
        block.symbols = symbols(table)
        found = block.symbols.get(name)
    if found and nested:
        return lookup(found, *nested) if found.has_trait(SYMBOL_TABLE) else None
    return found


def find_function(module: Op, name: str) -> Op:
    """The function `name`, which must have a body."""
    found = lookup(module, name)
    if found is None or not found.has_trait(FUNCTION):
        known = [key for key, op in symbols(module).items() if op.has_trait(FUNCTION)]
        hint = suggestion(name, known) or (f"; it has @{', @'.join(known[:5])}" if known else "")
        raise Error(f"the module has no function @{name}{hint}")
    if not found.regions[0].blocks:
        raise found.error(f"@{name} is declared, but has no body")
    return found


def function_type(function: Op) -> FunctionType:
    type = function.attributes["function_type"]
    assert isinstance(type, FunctionType)
    return type
