"""Makes a pass from its name and options, which come typed from TOML or as text."""

from __future__ import annotations

import dataclasses
import re
import types
import typing
from collections.abc import Mapping
from typing import Any

from passctl.errors import Error, suggestion
from passctl.passes.base import Pass

_NOUNS = {bool: "true or false", int: "an integer", float: "a number", str: "a string"}
_BOOLEANS = {"true": True, "1": True, "": True, "false": False, "0": False}
_PIECES = re.compile(r""""[^"]*"|'[^']*'|->|.""", re.DOTALL)


class Text(str):
    """An option's value from the command line, still to be read as the option's type."""


class OptionError(Error):
    """An error about one key, which a caller may find in its file."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key
        self.earlier = 0
        """How often the file has the key before the place that is meant."""


def option_fields(cls: type[Pass]) -> dict[str, dataclasses.Field[Any]]:
    """A pass's fields, by the names that users write. `except_` is written `except`."""
    fields = dataclasses.fields(cls)  # type: ignore[arg-type]
    return {field.name.removesuffix("_").replace("_", "-"): field for field in fields}


def is_required(field: dataclasses.Field[Any]) -> bool:
    return field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING


def option_types(cls: type[Pass]) -> dict[str, Any]:
    hints = typing.get_type_hints(cls)
    return {key: hints[field.name] for key, field in option_fields(cls).items()}


def make_pass(cls: type[Pass], options: Mapping[str, object]) -> Pass:
    fields, values = option_fields(cls), {}
    kinds = option_types(cls) if options else {}
    for key, given in options.items():
        if key not in fields:
            hint = suggestion(key, fields) or f"; it has {', '.join(fields) or 'none'}"
            raise OptionError(f"the pass '{cls.name}' has no option '{key}'{hint}", key)
        values[fields[key].name] = typed(given, kinds[key], key)
    for key, field in fields.items():
        if key not in options and is_required(field):
            raise OptionError(f"the pass '{cls.name}' needs '{key}'", cls.name)
    try:
        return cls(**values)
    except Error as error:
        raise OptionError(error.message, cls.name) from None


def option_values(instance: Pass) -> dict[str, Any]:
    """The options that are not at their defaults, by the names that users write."""
    fields = option_fields(type(instance))
    values = {key: getattr(instance, field.name) for key, field in fields.items()}
    return {key: value for key, value in values.items() if value not in (fields[key].default, {})}


def typed(given: Any, kind: Any, key: str) -> Any:
    """`given` as a value of the annotated type `kind`."""
    try:
        return _convert(given, kind)
    except (ValueError, KeyError):
        raise OptionError(f"'{key}' must be {describe(kind)}, not {given!r}", key) from None


def describe(kind: Any) -> str:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return f"one of {', '.join(map(str, arguments))}"
    if origin in (types.UnionType, typing.Union):
        return " or ".join([describe(option) for option in arguments if option is not type(None)])
    if origin is tuple:
        return f"a list, each item {describe(arguments[0])}"
    return f"a table, each value {describe(arguments[1])}" if origin else _NOUNS[kind]


def _convert(given: Any, kind: Any) -> Any:
    origin, arguments, is_text = typing.get_origin(kind), typing.get_args(kind), type(given) is Text
    if origin in (types.UnionType, typing.Union):
        for option in arguments:
            try:
                return _convert(given, option)
            except (ValueError, KeyError):
                continue
    elif origin is typing.Literal:
        if given in arguments:
            return str(given)
    elif origin is tuple:
        items = map(Text, split_outside_brackets(given, ",")) if is_text else given
        if is_text or isinstance(given, list):
            return tuple([_convert(item, arguments[0]) for item in items])
    elif origin is not None:
        if is_text:
            pairs = [item.split("=", 1) for item in split_outside_brackets(given, ",")]
            given = {key: Text(value) for key, value in pairs}
        if isinstance(given, dict):
            return {key: _convert(value, arguments[1]) for key, value in given.items()}
    elif is_text and kind in _NOUNS:
        return _BOOLEANS[given.lower()] if kind is bool else kind(str(given))
    elif kind is str and "\0" in str(given):
        pass  # No path may hold it.
    elif type(given) is kind or (kind is float and type(given) is int):
        return kind(given)
    raise ValueError


def split_outside_brackets(text: str, separators: str) -> list[str]:
    """The pieces between separators that stand in no brackets or quotes."""
    pieces: list[list[str]] = [[]]
    depth = 0
    for piece in _PIECES.findall(text):
        depth += (piece in "([{<") - (piece in ")]}>")
        if depth < 0:
            break
        if depth == 0 and piece in separators:
            pieces.append([])
        else:
            pieces[-1].append(piece)
    if depth:
        raise Error(f"the brackets in {text!r} do not match")
    return [joined for piece in pieces if (joined := "".join(piece).strip())]
