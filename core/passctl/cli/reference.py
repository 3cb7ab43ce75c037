"""`passctl list`, `show` and `schema`: the reference, from docstrings."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from passctl.cli.console import note, table
from passctl.cli.switches import use_files
from passctl.errors import Error, suggestion
from passctl.ir.fields import REQUIRED, Field
from passctl.ir.ops import Op
from passctl.pipeline.options import describe, option_types
from passctl.pipeline.running import Pipeline
from passctl.plugins.registry import registry
from passctl.rewrite.rules import canonical


class Kind(StrEnum):
    plugins = "plugins"
    dialects = "dialects"
    ops = "ops"
    passes = "passes"
    pipelines = "pipelines"


Files = Annotated[
    list[Path] | None, Option("--load-plugin", help="Run a Python file, and include its plugin.")
]


def schema(files: Files = None) -> None:
    """Print a JSON Schema of pipeline files, for completion in editors."""
    import json

    from passctl.pipeline.schema import pipeline_schema

    use_files(files)
    print(json.dumps(pipeline_schema(lambda error: note(f"warning: {error}")), indent=2))


def list_names(kind: Annotated[Kind, Argument(show_default=False)], files: Files = None) -> None:
    """List what the installed plugins provide."""
    use_files(files)
    print(table(sorted(_rows(kind))))


def _rows(kind: Kind) -> Iterator[tuple[str, str]]:
    plugins = registry()
    if kind is Kind.plugins:
        yield from plugins.plugins.items()
        yield from [(name, f"broken: {why}") for name, why in plugins.broken.items()]
        return
    for name in {"passes": plugins.passes, "pipelines": plugins.pipelines}.get(
        kind, plugins.dialects
    ):
        try:
            if kind is Kind.passes:
                yield name, _summary(plugins.pass_class(name))
            elif kind is Kind.pipelines:
                yield (
                    name,
                    Pipeline.load(plugins.pipeline_path(name)).settings.get("description", ""),
                )
            elif kind is Kind.dialects:
                yield name, f"from the plugin {plugins.dialects.owner(name).plugin}"
            else:
                yield from [(op, _summary(cls)) for op, cls in _ops(name).items()]
        except Error as error:
            note(f"warning: {error}")


def _ops(prefix: str) -> dict[str, type[Op]]:
    dialect = registry().dialect(prefix)
    ops = dialect.ops if dialect else {}
    return {name: cls for name, cls in ops.items() if name.startswith(f"{prefix}.")}


def _summary(cls: type) -> str:
    return " ".join((inspect.getdoc(cls) or "").partition("\n\n")[0].split())


def show(name: Annotated[str, Argument(show_default=False)], files: Files = None) -> None:
    """Show the reference for an op, a pass or a pipeline."""
    use_files(files)
    plugins = registry()
    if name in plugins.passes:
        print("\n".join(_pass_page(name)))
    elif name in plugins.pipelines:
        print(f"# The pipeline {name}, from the plugin {plugins.pipelines.owner(name).plugin}")
        print(plugins.pipeline_path(name).read_text(encoding="utf-8").rstrip())
    elif name.partition(".")[0] in plugins.dialects and "." in name:
        print("\n".join(_op_page(name, plugins.op_class(name))))
    else:
        ops = [op for prefix in plugins.dialects for op in _ops(prefix)]
        hint = suggestion(name, [*plugins.passes, *plugins.pipelines, *ops])
        raise Error(f"there is no op, pass or pipeline '{name}'{hint}")


def _pass_page(name: str) -> Iterator[str]:
    cls = registry().pass_class(name)
    yield f"{name}: a pass from the plugin {registry().passes.owner(name).plugin}\n"
    yield inspect.getdoc(cls) or ""
    fields = dataclasses.fields(cls)  # type: ignore[arg-type]
    rows = [
        (
            f"  {key}",
            describe(kind),
            "" if f.default is dataclasses.MISSING else f"default {f.default!r}",
        )
        for (key, kind), f in zip(option_types(cls).items(), fields, strict=True)
    ]
    if rows:
        yield f"\nOptions:\n{table(rows)}"


def _op_page(name: str, cls: type[Op]) -> Iterator[str]:
    yield f"{name}: the op {cls.__module__}.{cls.__name__}\n"
    yield inspect.getdoc(cls) or ""
    if cls.fields:
        yield f"\nFields:\n{table([(f'  {f.name}', f.kind, _accepted(f)) for f in cls.fields])}"
    syntax = cls.syntax
    if not isinstance(syntax, str | None):
        syntax = syntax.get(name.partition(".")[0])
    yield f"\nSyntax: {'only the generic form' if syntax is None else syntax}"
    if traits := sorted(cls.traits, key=lambda trait: trait.name):
        yield f"\nTraits:\n{table([(f'  {t.name}', t.meaning) for t in traits])}"
    if rules := canonical.rules(cls):
        yield f"\nCanonical rules: {', '.join(rule.name for rule in rules)}"


def _accepted(field: Field) -> str:
    what = {"operand": field.constraint.description, "attribute": field.codec.description}
    count = (
        "any number" if field.count == "many" else "" if field.default is REQUIRED else "optional"
    )
    return "; ".join(filter(None, [what.get(field.kind), count]))
