"""Which dialects have put attributes on a module or function, or on its arguments and results."""

from __future__ import annotations

from passctl.errors import Error
from passctl.ir.attributes import ArrayAttr, DictAttr
from passctl.ir.dialect import FUNCTION, SYMBOL_TABLE, Dialect
from passctl.ir.ops import Op
from passctl.plugins.registry import registry


def attribute_keys(op: Op) -> set[str]:
    lists = [op.attributes.get(key) for key in ("arg_attrs", "res_attrs")]
    entries = [each for found in lists if isinstance(found, ArrayAttr) for each in found.items]
    inner = {key for each in entries if isinstance(each, DictAttr) for key, _ in each.entries}
    return inner | op.attributes.keys()


def dialects_of(keys: set[str]) -> list[Dialect]:
    prefixes = sorted({key.partition(".")[0] for key in keys if "." in key})
    return [dialect for prefix in prefixes if (dialect := registry().dialect(prefix))]


def check_annotations(op: Op) -> None:
    """Lets those dialects check them, on `op` and on the modules and functions that it holds."""
    for dialect in dialects_of(attribute_keys(op)):
        try:
            dialect.check_annotations(op)
        except Error as error:
            raise op.blamed(error) from None
    if op.has_trait(SYMBOL_TABLE):
        for inner in [each for block in op.regions[0].blocks for each in block]:
            if inner.has_trait(FUNCTION) or inner.has_trait(SYMBOL_TABLE):
                check_annotations(inner)
