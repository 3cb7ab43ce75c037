"""`passctl list`, `show` and `schema`: the reference, from docstrings."""

from __future__ import annotations

import dataclasses
import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from typing import Annotated

from typer import Argument

from passctl.cli.console import note
from passctl.cli.switches import PluginFiles
from passctl.errors import Error, suggestion
from passctl.ir.fields import REQUIRED, Field
from passctl.ir.ops import Op
from passctl.pipeline.options import describe_options, option_fields
from passctl.pipeline.running import Pipeline
from passctl.pipeline.tools import tool_class
from passctl.plugins.registry import registry
from passctl.plugins.rules import canonical
from passctl.tables import table


class Kind(StrEnum):
    plugins = "plugins"
    dialects = "dialects"
    ops = "ops"
    passes = "passes"
    pipelines = "pipelines"
    backends = "backends"
    tools = "tools"


def schema(files: PluginFiles = None) -> None:
    """Print a JSON Schema of pipeline files, for completion in editors."""
    import json

    from passctl.pipeline.schema import pipeline_schema

    print(json.dumps(pipeline_schema(lambda error: note(f"warning: {error}")), indent=2))


def list_names(
    kind: Annotated[Kind, Argument(show_default=False)], files: PluginFiles = None
) -> None:
    """List what the installed plugins provide."""
    print(table(sorted(_rows(kind))))
    if disabled := registry().disabled:
        note(f"disabled: {', '.join(disabled)}")


def _rows(kind: Kind) -> Iterator[tuple[str, str]]:
    plugins = registry()
    if kind is Kind.plugins:
        yield from plugins.plugins.items()
        yield from [(name, f"broken: {why}") for name, why in plugins.broken.items()]
        return
    catalog = plugins.dialects if kind is Kind.ops else getattr(plugins, kind)
    for name in catalog:
        try:
            if kind is Kind.passes:
                yield name, _summary(plugins.pass_class(name))
            elif kind is Kind.pipelines:
                yield (
                    name,
                    Pipeline.load(plugins.pipeline_path(name)).settings.get("description", ""),
                )
            elif kind is Kind.tools:
                yield name, _summary(tool_class(name))
            elif kind is Kind.ops:
                yield from [(op, _summary(plugins.op_class(op))) for op in plugins.op_names(name)]
            else:
                yield name, f"from the plugin {catalog.owner(name).plugin}"
        except Error as error:
            note(f"warning: {error}")


def _summary(cls: type) -> str:
    return " ".join((inspect.getdoc(cls) or "").partition("\n\n")[0].split())


def show(name: Annotated[str, Argument(show_default=False)], files: PluginFiles = None) -> None:
    """Show the reference for an op, a pass, a pipeline or a tool."""
    plugins = registry()
    if name in plugins.passes:
        owner = plugins.passes.owner(name).plugin
        print("\n".join(_page(f"{name}: a pass from the plugin {owner}", plugins.pass_class(name))))
    elif name in plugins.tools:
        owner = plugins.tools.owner(name).plugin
        print("\n".join(_page(f"{name}: a tool from the plugin {owner}", tool_class(name))))
    elif name in plugins.pipelines:
        print(f"# The pipeline {name}, from the plugin {plugins.pipelines.owner(name).plugin}")
        print(plugins.pipeline_path(name).read_text(encoding="utf-8").rstrip())
    elif name.partition(".")[0] in plugins.dialects and "." in name:
        print("\n".join(_op_page(name, plugins.op_class(name))))
    else:
        ops = [op for prefix in plugins.dialects for op in plugins.op_names(prefix)]
        hint = suggestion(name, [*plugins.passes, *plugins.pipelines, *ops])
        raise Error(f"there is no op, pass or pipeline '{name}'{hint}")


def _page(title: str, cls: type) -> Iterator[str]:
    """Of a pass or a tool."""
    yield f"{title}\n"
    yield inspect.getdoc(cls) or ""
    if requires := getattr(cls, "requires", ()):
        yield f"\nRuns after: {', '.join(requires)}"
    kinds, rows = describe_options(cls), []
    for key, field in option_fields(cls).items():
        rows.append(
            (f"  {key}", kinds[key], _default(field.default), field.metadata.get("help", ""))
        )
    if rows:
        yield f"\nOptions:\n{table(rows)}"


def _default(value: object) -> str:
    """As users would write it in TOML, which spells these values as JSON does."""
    if value is dataclasses.MISSING or value is None:
        return ""
    import json

    return f"default {json.dumps(value, default=str)}"


def _op_page(name: str, cls: type[Op]) -> Iterator[str]:
    yield f"{name}: the op {cls.__module__}.{cls.__name__}\n"
    yield inspect.getdoc(cls) or ""
    if cls.fields:
        rows = [(f"  {field.name}", field.kind, _accepted(cls, field)) for field in cls.fields]
        yield f"\nFields:\n{table(rows)}"
    syntax = cls.syntax
    if not isinstance(syntax, str | None):
        syntax = syntax.get(name.partition(".")[0])
    yield f"\nSyntax: {'only the generic form' if syntax is None else syntax}"
    if traits := sorted(cls.traits, key=lambda trait: trait.name):
        yield f"\nTraits:\n{table([(f'  {t.name}', t.meaning) for t in traits])}"
    if rules := canonical.rules(cls):
        yield f"\nCanonical rules: {', '.join(rule.name for rule in rules)}"


def _accepted(cls: type[Op], field: Field) -> str:
    what = {"operand": field.constraint.description, "attribute": field.codec.description}
    count = (
        "any number" if field.count == "many" else "" if field.default is REQUIRED else "optional"
    )
    python = f"in Python, {_python_class(cls, field)}" if field.kind == "attribute" else ""
    return "; ".join(filter(None, [what.get(field.kind), count, python]))


def _python_class(cls: type[Op], field: Field) -> str:
    """What reading an attribute gives: by the field's annotation, or else by its codec."""
    kind = getattr(field.codec, "kind", None)
    kind = kind or inspect.get_annotations(field.codec.decode).get("return", object)
    for base in reversed(cls.__mro__):
        if declared := inspect.get_annotations(base).get(field.name):
            kind, module = declared, sys.modules.get(base.__module__)
            with suppress(NameError):  # It may be imported only for type checkers.
                kind = eval(declared, vars(module)) if isinstance(declared, str) else declared
    text = kind if isinstance(kind, str) else inspect.formatannotation(kind)
    return re.sub(r"\bpassctl\.(?:\w+\.)+", "passctl.", text).replace("collections.abc.", "")
