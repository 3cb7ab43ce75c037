"""A JSON Schema of pipeline files, for the passes that are installed."""

from __future__ import annotations

import inspect
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from passctl.errors import Error
from passctl.passes.base import Pass
from passctl.pipeline.options import is_required, option_fields, option_types
from passctl.pipeline.reading import CHECK_KEYS, KEYS
from passctl.pipeline.running import Pipeline
from passctl.plugins.registry import registry

Schema = dict[str, Any]

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}
_STEPS = {"type": "array", "items": {"$ref": "#/definitions/step"}}
_MEANINGS = {
    "description": "What the pipeline does.",
    "input": "Files or globs, relative to this file.",
    "output": "A file, or a folder for several inputs. Standard output if absent.",
    "plugins": "Plugins that must be installed, and Python files to run as plugins.",
    "allow-unregistered-dialect": "Accept generic ops of dialects that no plugin defines.",
    "passes": "Passes, pipelines and repeats, in order.",
    "check": "Run the module after every pass, and stop if its results change.",
    "inputs": ".npy or .npz files of arguments. Without them, arguments are generated.",
    "entry": "The function to run.",
    "seed": "The seed of generated arguments.",
    "tolerance": "The error allowed, relative to each result's magnitude.",
    "reproducer": "Where to write a reproducer.",
    "repeat": "Steps to run until they change nothing.",
    "max": "The most rounds to run.",
}


def pipeline_schema(warn: Callable[[Error], None]) -> Schema:
    """In draft 7, which editors know best. What does not load is passed to `warn` and left out."""
    check = _described({key: _of_type(kind) for key, kind in CHECK_KEYS.items()})
    check["seed"]["minimum"] = check["tolerance"]["minimum"] = 0
    keys = {key: _of_type(kind) for key, kind in KEYS.items()}
    keys |= {"passes": _STEPS, "check": {"anyOf": [_of_type(bool), _table(check)]}}
    repeat = _described({"repeat": _STEPS, "max": {"type": "integer", "minimum": 1}})
    tables = [_named({"type": "string", "pattern": r"\.toml$"}), *_installed(warn)]
    names = [table["properties"]["name"] for table in tables if table["required"] == ["name"]]
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A passctl pipeline",
        **_table(_described(keys), ["passes"]),
        "definitions": {"step": {"anyOf": [*names, *tables, _table(repeat, ["repeat"])]}},
    }


def _installed(warn: Callable[[Error], None]) -> Iterable[Schema]:
    plugins = registry()
    for name in sorted({*plugins.passes, *plugins.pipelines}):
        try:
            if name in plugins.passes:
                yield _pass(name, plugins.pass_class(name))
            else:
                settings = Pipeline.load(plugins.pipeline_path(name)).settings
                yield _named({"const": name, "description": settings.get("description", "")})
        except Error as error:
            warn(error)


def _pass(name: str, cls: type[Pass]) -> Schema:
    table = _named({"const": name, "description": inspect.getdoc(cls) or ""})
    kinds = option_types(cls)
    for key, field in option_fields(cls).items():
        table["properties"][key] = option = _of_type(kinds[key])
        if is_required(field):
            table["required"].append(key)
        elif isinstance(field.default, (*_JSON_TYPES, tuple)):
            option["default"] = field.default
    return table


def _named(name: Schema) -> Schema:
    return _table({"name": name}, ["name"])


def _table(properties: Mapping[str, Schema], required: Iterable[str] = ()) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def _described(properties: Mapping[str, Schema]) -> dict[str, Schema]:
    return {key: {"description": _MEANINGS[key], **value} for key, value in properties.items()}


def _of_type(kind: Any) -> Schema:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is typing.Literal:
        return {"enum": list(arguments)}
    if origin in (types.UnionType, typing.Union):
        return {"anyOf": [_of_type(option) for option in arguments if option is not type(None)]}
    if origin is tuple:
        return {"type": "array", "items": _of_type(arguments[0])}
    if len(arguments) == 2:
        return {"type": "object", "additionalProperties": _of_type(arguments[1])}
    if kind not in _JSON_TYPES:
        raise Error(f"a pipeline cannot give an option as a {kind}")
    return {"type": _JSON_TYPES[kind]}
