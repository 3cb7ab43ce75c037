"""Reads pipelines, from TOML or `mlir-opt`'s notation, and checks them before any work."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomli

from passctl.bulk import MAX_NESTING
from passctl.checking.settings import Check
from passctl.errors import Error, Source, suggestion
from passctl.pipeline.options import OptionError, Text, make_pass, split_outside_brackets, typed
from passctl.pipeline.steps import Nested, Repeat, Step
from passctl.plugins.registry import registry
from passctl.text.files import read_bytes, real_path

KEYS: dict[str, Any] = {
    "description": str,
    "input": str | tuple[str, ...],
    "output": str,
    "plugins": tuple[str, ...],
    "allow-unregistered-dialect": bool,
}
"""The keys of a pipeline file beside `passes` and `check`, and their types."""

CHECK_KEYS: dict[str, Any] = {
    "inputs": str | tuple[str, ...],
    "entry": str,
    "seed": int,
    "tolerance": float,
    "reproducer": str,
}

_ITEM = re.compile(r"([^(){}\s]+)\s*(?:\{(.*)\}|\((.*)\))?", re.DOTALL)
_TOKEN = re.compile(r"""#.*|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[\w-]+""")
_DEFAULT_REPEATS = 10
_MOST_STEPS = 10_000


def read_file(
    path: Path, settings: dict[str, Any], including: tuple[Path, ...] = ()
) -> tuple[Step, ...]:
    """The file's steps. Its other keys go into `settings`."""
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
    with _pointing_into(source):
        _check_keys(table, [*KEYS, "passes", "check"], "a pipeline file")
        settings |= _typed_keys(table, KEYS)
        if isinstance(check := table.get("check", False), dict):
            _check_keys(check, [*CHECK_KEYS], "'check'")
            settings["check"] = _check(_typed_keys(check, CHECK_KEYS), path.parent)
        elif typed(check, bool, "check"):
            settings["check"] = Check()
        for name in settings.get("plugins", ()):
            _require_plugin(name, path.parent)
        if "passes" not in table:
            raise OptionError("the file has no 'passes'")
        return _steps(table["passes"], "passes", path.parent, (*including, real_path(path)))


def _typed_keys(table: dict[str, Any], kinds: dict[str, Any]) -> dict[str, Any]:
    return {key: typed(table[key], kind, key) for key, kind in kinds.items() if key in table}


def _check(given: dict[str, Any], folder: Path) -> Check:
    inputs = given.pop("inputs", ())
    if "reproducer" in given:
        given["reproducer"] = folder / given["reproducer"]
    return Check(
        [folder / name for name in ([inputs] if isinstance(inputs, str) else inputs)], **given
    )


@contextmanager
def _pointing_into(source: Source) -> Iterator[None]:
    """TOML tables keep no positions, so an error's key is looked for among the file's tokens."""
    try:
        yield
    except Error as error:
        if error.position:
            raise
        key, earlier = (
            (error.key, error.earlier) if isinstance(error, OptionError) else ("check", 0)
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


def _check_keys(table: dict[str, Any], known: list[str], where: str) -> None:
    for key in table:
        if key not in known:
            hint = suggestion(key, known) or f"; the keys are {', '.join(known)}"
            raise OptionError(f"{where} has no key '{key}'{hint}", key)


def _require_plugin(name: str, folder: Path) -> None:
    plugins = registry()
    if name.endswith(".py"):
        from passctl.plugins.local import use_file

        try:
            use_file(folder / name)
        except Error as error:
            raise OptionError(error.message, name) from error.__cause__
    elif name not in plugins.plugins:
        hint = suggestion(name, plugins.plugins) + plugins.broken_hint()
        raise OptionError(f"the plugin '{name}' is not installed{hint}", name)


def _steps(items: object, key: str, folder: Path, including: tuple[Path, ...]) -> tuple[Step, ...]:
    if not isinstance(items, list):
        raise OptionError(f"'{key}' must be a list", key)
    steps: list[Step] = []
    for position, item in enumerate(items):
        try:
            steps += _step(item, key, folder, including)
        except OptionError as error:
            error.earlier += _mentions(items[:position], error.key)
            raise
        if len(steps) > _MOST_STEPS:
            raise OptionError(f"the pipeline has more than {_MOST_STEPS:,} steps", key)
    return tuple(steps)


def _step(item: object, key: str, folder: Path, including: tuple[Path, ...]) -> tuple[Step, ...]:
    table = {"name": item} if isinstance(item, str) else item
    if not isinstance(table, dict):
        raise OptionError(f"an item of '{key}' must be a name or a table, not {item!r}", key)
    if "repeat" in table:
        _check_keys(table, ["repeat", "max"], "a repeat")
        limit = typed(table.get("max", _DEFAULT_REPEATS), int, "max")
        if limit < 1:
            raise OptionError("'max' must be at least 1", "max")
        return (Repeat(_steps(table["repeat"], "repeat", folder, including), limit),)
    if "name" not in table:
        first = next(iter(table), key)
        hint = suggestion(first, ["name", "repeat"])
        raise OptionError(f"a table in '{key}' needs 'name' or 'repeat'{hint}", first)
    options = {option: value for option, value in table.items() if option != "name"}
    return named_steps(typed(table["name"], str, "name"), options, folder, including)


def named_steps(
    name: str, options: dict[str, Any], folder: Path = Path(), including: tuple[Path, ...] = ()
) -> tuple[Step, ...]:
    """A pass, a pipeline that a plugin ships, or a pipeline file."""
    plugins = registry()
    if name in plugins.passes:
        return (make_pass(plugins.pass_class(name), options),)
    if name not in plugins.pipelines and not name.endswith(".toml"):
        hint = suggestion(name, [*plugins.passes, *plugins.pipelines]) + plugins.broken_hint()
        raise OptionError(f"there is no pass or pipeline '{name}'{hint}", name)
    if key := next(iter(options), None):
        raise OptionError(f"'{name}' is a pipeline, and takes no option such as '{key}'", key)
    path = plugins.pipeline_path(name) if name in plugins.pipelines else folder / name
    if not os.path.isfile(path):
        raise OptionError(f"there is no pipeline file {path}", name)
    if real_path(path) in including:
        cycle = [p.name for p in (*including[including.index(real_path(path)) :], path)]
        raise OptionError(f"pipelines include each other: {' -> '.join(cycle)}", name)
    return read_file(path, {}, including)


def read_text(text: str, depth: int = 0) -> tuple[Step, ...]:
    """`a,b{key=value other=1,2},func.func(c)`."""
    steps: list[Step] = []
    for item in split_outside_brackets(text, ","):
        found = _ITEM.fullmatch(item)
        if not found or depth > MAX_NESTING:
            raise Error(f"expected a pass such as name{{option=value}}, found {item[:80]!r}")
        name, options, nested = found.groups()
        if nested is None:
            steps += named_steps(name, read_options(options or ""))
        elif name == "builtin.module" and not depth:
            steps += read_text(nested, depth + 1)
        else:
            if name != "any":
                registry().op_class(name)
            steps.append(Nested(name, read_text(nested, depth + 1)))
    return tuple(steps)


def read_options(text: str) -> dict[str, Any]:
    """`key=value other=1,2`. A value may stand in quotes or braces."""
    options = {}
    for item in split_outside_brackets(text, " \t\n"):
        key, _, value = item.partition("=")
        is_wrapped = value[:1] + value[-1:] in ("{}", "''", '""')
        options[key] = Text(value[1:-1] if is_wrapped else value)
    return options
