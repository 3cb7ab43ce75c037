"""What becomes of a function's attributes when its tuples are expanded.

Most are copied to each leaf. Those that list the leaves are split, and those that name an argument
or a result by its position are renumbered.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import accumulate

from passctl import (
    ArrayAttr,
    Attribute,
    Dense,
    DictAttr,
    Error,
    Op,
    OpaqueAttr,
    StringAttr,
    TupleType,
    Type,
    counted,
    dense,
    dictionary,
)
from passctl_mhlo.ops.common import leaves, part_of
from passctl_std.ops.func import Func

_ALIAS = "#mhlo.result_alias<"
_PREFETCHES = "mhlo.cross_program_prefetches"
_PARAMETER_SHARDINGS = ("mhlo.spmd_parameters_sharding", "mhlo.spmd_parameters_shardings")


def spread_attributes(module: Op, function: Func) -> None:
    """Call it while the function still has its old type."""
    inputs, outputs = map(_Leaves, function.function_type.parameters)
    try:
        arguments = _spread_all(function.arg_attrs, inputs, outputs)
        results = _spread_all(function.res_attrs, outputs, outputs)
        if function.sym_name == "main":
            _renumber_parameters(module, inputs)
    except Error as error:
        raise function.error(error.message) from None
    function.arg_attrs, function.res_attrs = arguments, results


class _Leaves:
    """Numbers the leaves of a list of types."""

    def __init__(self, types: tuple[Type, ...]) -> None:
        self.types = types
        self._whole = TupleType(types)
        self._starts = list(accumulate([len(leaves(type)) for type in types], initial=0))

    def under(self, path: Sequence[int]) -> range:
        """The leaves below a position in the list, and then in its tuples."""
        count = len(leaves(part_of(self._whole, path)))
        start = self._starts[path[0]]
        for depth in range(1, len(path)):
            earlier = [part_of(self._whole, [*path[:depth], i]) for i in range(path[depth])]
            start += len(leaves(TupleType(tuple(earlier))))
        return range(start, start + count)


def _spread_all(
    dictionaries: Sequence[DictAttr], own: _Leaves, outputs: _Leaves
) -> tuple[DictAttr, ...]:
    spread: list[DictAttr] = []
    for position, each in enumerate(dictionaries):
        columns = {key: _spread(key, value, position, own, outputs) for key, value in each.entries}
        for leaf in range(len(own.under([position]))):
            spread.append(
                dictionary({k: v for k, column in columns.items() if (v := column[leaf])})
            )
    return tuple(spread) if any(each.entries for each in spread) else ()


def _spread(
    key: str, value: Attribute, position: int, own: _Leaves, outputs: _Leaves
) -> Sequence[Attribute | None]:
    """The attribute of each leaf of one argument or result."""
    mine = own.under([position])
    match key, value:
        case "mhlo.sharding", StringAttr():
            return _shardings(value, len(mine))
        case "mhlo.parameter_replication", ArrayAttr(flags) if len(flags) == len(mine):
            return [ArrayAttr((flag,)) for flag in flags]
        case "tf.aliasing_output", Dense(type) if isinstance(value.splat, int):
            targets = _paired(mine, outputs.under([value.splat]))
            return [dense(targets[leaf], type) for leaf in mine]
        case _, OpaqueAttr(source) if source.startswith(_ALIAS):
            aliased = own.under([position, *_numbers(source, "tuple_indices")])
            targets = _paired(aliased, outputs.under(_numbers(source, "result_index")))
            end = ", must_alias>" if "must_alias" in source else ">"
            aliases = {
                leaf: OpaqueAttr(f"{_ALIAS}result_index = [{n}]{end}")
                for leaf, n in targets.items()
            }
            return [aliases.get(leaf) for leaf in mine]
    return [value] * len(mine)


def _paired(arguments: range, results: range) -> dict[int, int]:
    if len(arguments) != len(results):
        raise Error("an argument aliases a result that has other leaves")
    return dict(zip(arguments, results, strict=True))


def _numbers(source: str, key: str) -> list[int]:
    """The integer, or list of them, that follows `key =`."""
    found = re.search(rf"\b{key}\s*=\s*(\[[^\]]*|\d+)", source)
    return list(map(int, re.findall(r"\d+", found[1]))) if found else []


def _shardings(sharding: Attribute, count: int) -> Sequence[Attribute]:
    """XLA writes a tuple's sharding as `{{...}, {...}}`, with an item for each leaf."""
    text = sharding.value if isinstance(sharding, StringAttr) else ""
    if not (count and re.match(r"\s*\{\s*\{", text)):
        return [sharding] * count
    items, depth, start = [], 0, 0
    for token in re.finditer(r'"(?:[^"\\]|\\.)*"|[{}]', text):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if (token[0], depth) == ("{", 2):
            start = token.start()
        elif (token[0], depth) == ("}", 1):
            items.append(StringAttr(text[start : token.end()]))
    if len(items) != count:
        raise Error(f"the sharding {sharding} has {counted(len(items), 'item')}, not {count}")
    return items


def _renumber_parameters(module: Op, inputs: _Leaves) -> None:
    """The module's own attributes speak of the arguments of `@main`."""
    for key, value in module.attributes.items():
        if key in _PARAMETER_SHARDINGS and isinstance(value, ArrayAttr):
            pairs = zip(value.items, inputs.types, strict=False)
            items = [each for item, type in pairs for each in _shardings(item, len(leaves(type)))]
        elif key == _PREFETCHES and isinstance(value, ArrayAttr):
            items = [each for item in value.items for each in _prefetches(item.text, inputs)]
        else:
            continue
        module.set_attribute(key, ArrayAttr(tuple(items)))


def _prefetches(source: str, inputs: _Leaves) -> list[Attribute]:
    path = (_numbers(source, "parameter") or [0]) + _numbers(source, "indices")
    offset = "".join([f", offset = {n}" for n in _numbers(source, "offset")])
    form = "#mhlo.cross_program_prefetch<parameter = {}, indices = []{}>"
    return [OpaqueAttr(form.format(leaf, offset)) for leaf in inputs.under(path)]
