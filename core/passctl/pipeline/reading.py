"""Reads pipelines, from TOML or `mlir-opt`'s notation, and checks them before any work."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import tomli

from passctl.bulk import MAX_NESTING
from passctl.errors import Error, Source, suggestion
from passctl.files import read_bytes, real_path
from passctl.pipeline.options import (
    OptionError,
    Text,
    construct,
    option_fields,
    split_outside_brackets,
    typed,
    typed_options,
)
from passctl.pipeline.steps import Configured, Nested, Repeat, Step
from passctl.pipeline.tools import Tool, step_keys, tool_class, tool_options
from passctl.plugins.registry import disable_plugins, registry

KEYS: dict[str, Any] = {
    "description": str,
    "input": str | tuple[str, ...],
    "output": str,
    "plugins": tuple[str, ...],
    "disable": tuple[str, ...],
    "allow-unregistered-dialect": bool,
    "already-run": tuple[str, ...],
    "options": Mapping[str, bool | int | float | str],
}
"""The keys of a pipeline file beside `passes` and those of tools, and their types."""

_ITEM = re.compile(r"([^(){}\s]+)\s*(?:\{(.*)\}|\((.*)\))?", re.DOTALL)
_TOKEN = re.compile(r"""#.*|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\w-]+""")
_DEFAULT_REPEATS = 10
_MOST_STEPS = 10_000


@dataclass(eq=False)
class Contents:
    """What a pipeline is read into."""

    steps: tuple[Step, ...] = ()
    settings: dict[str, Any] = field(default_factory=dict)
    tools: dict[str, Tool] = field(default_factory=dict)
    files: list[Path] = field(default_factory=list)
    """Every pipeline file that was read for it."""


class _Place(NamedTuple):
    """Where a step stands. All places of one pipeline share its list of `files`."""

    files: list[Path]
    folder: Path = Path()
    including: tuple[Path, ...] = ()
    options: Mapping[str, Any] = {}
    """Those of the file that holds the step."""


def read_file(
    path: Path, including: tuple[Path, ...] = (), options: Mapping[str, Any] | None = None
) -> Contents:
    """`options` replace the defaults of those that the file declares."""
    source = Source(str(path), read_bytes(path).decode("utf-8-sig", "surrogateescape"))
    if stray := re.search("[\0\udc80-\udcff]", source.text):
        raise Error("a pipeline file must be UTF-8 text", source.position(stray.start()))
    try:
        table = tomli.loads(source.text)
    except tomli.TOMLDecodeError as error:
        position = Source(source.name, error.doc).position(error.pos)
        raise Error(error.msg[0].lower() + error.msg[1:], position) from None
    except (RecursionError, ValueError):
        raise Error("a value is too large or nests too deeply", source.position(0)) from None
    contents = Contents(files=[path])
    with _pointing_into(source):
        contents.settings = {k: typed(table[k], kind, k) for k, kind in KEYS.items() if k in table}
    chosen = _option_values(path.stem, table.get("options", {}), options or {})
    with _pointing_into(source):
        if disabled := contents.settings.get("disable"):
            with _blaming("disable"):
                disable_plugins(disabled)
        for name in contents.settings.get("plugins", ()):
            _require_plugin(name, path.parent)
        tools = registry().tools
        _check_keys(table, [*KEYS, "passes", *tools], "a pipeline file", registry().broken_hint())
        for name in [key for key in table if key in tools]:
            with _blaming(name):
                if (values := tool_options(name, table[name], path.parent)) is not None:
                    contents.tools[name] = construct(tool_class(name), values, f"'{name}'", name)
        if "passes" not in table:
            raise OptionError("the file has no 'passes'")
        place = _Place(contents.files, path.parent, (*including, real_path(path)), chosen)
        contents.steps = _steps(table["passes"], "passes", place)
    return contents


def _option_values(name: str, defaults: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    for key in [key for key in given if key not in defaults]:
        message = f"'{name}' is a pipeline, and takes no option such as '{key}'"
        raise OptionError(message + suggestion(key, defaults), key)
    return defaults | {key: typed(value, type(defaults[key]), key) for key, value in given.items()}


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        if isinstance(error, OptionError) or error.position:
            raise
        raise OptionError(error.message, key) from error.__cause__


@contextmanager
def _pointing_into(source: Source) -> Iterator[None]:
    """TOML tables keep no positions, so an error's key is looked for among the file's tokens."""
    try:
        yield
    except Error as error:
        if error.position:
            raise
        key, earlier = (
            (error.key, error.earlier) if isinstance(error, OptionError) else ("passes", 0)
        )
        tokens = [found for found in _TOKEN.finditer(source.text) if found[0].strip("\"'") == key]
        offsets = [found.start() + found[0].index(key) for found in tokens] or [0]
        position = source.position(offsets[min(earlier, len(offsets) - 1)])
        raise Error(error.message, position) from error.__cause__


def _mentions(value: object, key: str) -> int:
    items = [*value, *value.values()] if isinstance(value, dict) else value
    return (
        sum([_mentions(item, key) for item in items]) if isinstance(items, list) else items == key
    )


def _check_keys(table: dict[str, Any], known: list[str], where: str, note: str = "") -> None:
    for key in table:
        if key not in known:
            hint = suggestion(key, known) or f"; the keys are {', '.join(known)}"
            raise OptionError(f"{where} has no key '{key}'{hint}{note}", key)


def _require_plugin(name: str, folder: Path) -> None:
    plugins = registry()
    if name.endswith(".py"):
        from passctl.pipeline.plugin_files import use_plugin_file

        with _blaming(name):
            use_plugin_file(folder / name)
    elif name not in plugins.plugins:
        hint = suggestion(name, plugins.plugins) + plugins.broken_hint()
        raise OptionError(f"the plugin '{name}' is not installed{hint}", name)


def _steps(items: object, key: str, place: _Place) -> tuple[Step, ...]:
    if not isinstance(items, list):
        raise OptionError(f"'{key}' must be a list", key)
    steps: list[Step] = []
    for position, item in enumerate(items):
        try:
            steps += _step(item, key, place)
        except OptionError as error:
            error.earlier += _mentions(items[:position], error.key)
            raise
        if len(steps) > _MOST_STEPS:
            raise OptionError(f"the pipeline has more than {_MOST_STEPS:,} steps", key)
    return tuple(steps)


def _step(item: object, key: str, place: _Place) -> tuple[Step, ...]:
    table = {"name": item} if isinstance(item, str) else item
    if not isinstance(table, dict):
        raise OptionError(f"an item of '{key}' must be a name or a table, not {item!r}", key)
    table = {option: _filled_in(value, place) for option, value in table.items()}
    if not typed(table.pop("if", True), bool, "if"):
        return ()
    if "repeat" in table:
        table, settings = _split_settings(table, ["repeat", "max"], place)
        _check_keys(table, ["repeat", "max"], "a repeat")
        limit = typed(table.get("max", _DEFAULT_REPEATS), int, "max")
        if limit < 1:
            raise OptionError("'max' must be at least 1", "max")
        return _configured((Repeat(_steps(table["repeat"], "repeat", place), limit),), settings)
    if "name" not in table:
        first = next(iter(table), key)
        hint = suggestion(first, ["name", "repeat"])
        raise OptionError(f"a table in '{key}' needs 'name' or 'repeat'{hint}", first)
    options = {option: value for option, value in table.items() if option != "name"}
    return _named(typed(table["name"], str, "name"), options, place)


def _filled_in(value: object, place: _Place) -> object:
    """`"$name"` stands for the value of one of the file's options."""
    if isinstance(value, str) and value.startswith("$") and place.options:
        if value[1:] not in place.options:
            hint = suggestion(value[1:], place.options)
            raise OptionError(f"the file has no option '{value[1:]}'{hint}", value)
        return place.options[value[1:]]
    return value


def named_steps(name: str, options: str, files: list[Path]) -> tuple[Step, ...]:
    """The step of a command line's flag. The pipeline files that it reads are added to `files`."""
    return _named(name, _read_options(options), _Place(files))


def _named(name: str, options: dict[str, Any], place: _Place) -> tuple[Step, ...]:
    """A pass, a pipeline that a plugin ships, or a pipeline file."""
    plugins = registry()
    if name in plugins.passes:
        with _blaming(name):
            cls, what = plugins.pass_class(name), f"the pass '{name}'"
            options, settings = _split_settings(options, option_fields(cls), place)
            values = typed_options(cls, options, what, place.folder)
            return _configured((construct(cls, values, what, name),), settings)
    if name not in plugins.pipelines and not name.endswith(".toml"):
        hint = suggestion(name, [*plugins.passes, *plugins.pipelines]) + plugins.broken_hint()
        raise OptionError(f"there is no pass or pipeline '{name}'{hint}", name)
    options, settings = _split_settings(options, (), place)
    path = plugins.pipeline_path(name) if name in plugins.pipelines else place.folder / name
    if not os.path.isfile(path):
        raise OptionError(f"there is no pipeline file {path}", name)
    if real_path(path) in (including := place.including):
        cycle = [p.name for p in (*including[including.index(real_path(path)) :], path)]
        raise OptionError(f"pipelines include each other: {' -> '.join(cycle)}", name)
    included = read_file(path, including, options)
    place.files.extend(included.files)
    return _configured(included.steps, settings)


def _split_settings(
    table: dict[str, Any], own: Collection[str], place: _Place
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A step's keys but those for tools, and the typed values of those. Its `own` come first."""
    others = [key for key in table if key not in own]
    tools = step_keys() if others else {}
    rest = dict(table)
    settings: dict[str, Any] = {}
    for key in others:
        if key in tools:
            settings |= typed_options(tools[key], {key: rest.pop(key)}, "a step", place.folder)
    return rest, settings


def _configured(steps: tuple[Step, ...], settings: dict[str, Any]) -> tuple[Step, ...]:
    return tuple([Configured((step,), settings) for step in steps]) if settings else steps


def read_text(text: str, files: list[Path], depth: int = 0) -> tuple[Step, ...]:
    """`a,b{key=value other=1,2},func.func(c)`."""
    steps: list[Step] = []
    for item in split_outside_brackets(text, ","):
        found = _ITEM.fullmatch(item)
        if not found or depth > MAX_NESTING:
            raise Error(f"expected a pass such as name{{option=value}}, found {item[:80]!r}")
        name, options, nested = found.groups()
        if nested is None:
            steps += named_steps(name, options or "", files)
        elif name == "builtin.module" and not depth:
            steps += read_text(nested, files, depth + 1)
        else:
            if name != "any":
                registry().op_class(name)
            steps.append(Nested(name, read_text(nested, files, depth + 1)))
    return tuple(steps)


def completed(steps: Iterable[Step | str], files: list[Path]) -> tuple[Step, ...]:
    """With text read, and each pass followed by the steps that it asks for."""
    found: list[Step] = []
    for step in steps:
        if isinstance(step, str):
            found += completed(read_text(step, files), files)
        elif isinstance(step, Repeat | Nested | Configured):
            found.append(replace(step, steps=completed(step.steps, files)))
        else:
            found += [step, *completed(step.followed_by(), files)]
    return tuple(found)


def _read_options(text: str) -> dict[str, Any]:
    """`key=value other=1,2`. A value may stand in quotes or braces."""
    options = {}
    for item in split_outside_brackets(text, " \t\n"):
        key, _, value = item.partition("=")
        is_wrapped = value[:1] + value[-1:] in ("{}", "''", '""')
        options[key] = Text(value[1:-1] if is_wrapped else value)
    return options
