"""`passctl opt`: the engine behind `mlir-opt`'s flags."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import Annotated

from typer import Argument, Exit, Option

from passctl.bulk import bulk_work
from passctl.cli.console import milliseconds, note, unwinding_on_sigterm, write_output
from passctl.cli.flags import ToolFlags
from passctl.cli.processing import (
    Processing,
    apply_flags,
    conclude,
    print_statistics,
    protect_inputs,
    require_no_written_files,
)
from passctl.cli.switches import Switches
from passctl.errors import Error, Source
from passctl.files import write_atomically
from passctl.ir.builtin import Module
from passctl.pipeline.reading import Contents, named_steps
from passctl.pipeline.running import Pipeline
from passctl.plugins.modules import encode_text, parse_source, read_source, save
from passctl.plugins.registry import registry
from passctl.tables import table

_SEPARATOR = "// -----"
_MEANINGLESS = ("mlir-disable-threading", "mlir-print-local-scope", "verify-each")
"""Flags of `mlir-opt` that ask for what passctl does anyway."""


@bulk_work()
def opt(
    arguments: Annotated[
        list[str] | None, Argument(metavar="[FILE] [--PASS[=OPTIONS]]...", show_default=False)
    ] = None,
    output: Annotated[Path | None, Option("-o", "--output", help="Write to this file.")] = None,
    pass_pipeline: Annotated[
        str, Option(help="Passes as text, such as 'builtin.module(inline,func.func(cse))'.")
    ] = "",
    split: Annotated[
        bool, Option("--split-input-file", help=f"Treat each part between '{_SEPARATOR}' alone.")
    ] = False,
    verify_diagnostics: Annotated[
        bool, Option("--verify-diagnostics", help="Hold errors to the expected-error comments.")
    ] = False,
    *,
    switches: Switches,
    flags: ToolFlags,
) -> None:
    """Run passes and pipelines, given as flags in order, on FILE or standard input."""
    file, pipeline = _read_arguments(arguments or [], pass_pipeline)
    apply_flags(pipeline, switches, flags)
    output = None if str(output) == "-" else output
    protect_inputs(pipeline, [(Path("/dev/stdin" if file == "-" else file), output)])
    if split:
        require_no_written_files(pipeline)

    modules: list[Module] = []
    parts: list[Processing] = []
    for source in _sources(file, split):
        parts.append(part := Processing(source.name, pipeline, switches))
        with part.reporting_errors():
            if verify_diagnostics:
                modules += _held_to_comments(source, part, switches)
            else:
                modules.append(_transformed(source, part, switches))
    outcomes = [part.outcome for part in parts]
    failed = any(outcome.error for outcome in outcomes)

    start = perf_counter()
    if output is None:
        write_output(_joined(modules, switches))
    elif not failed:
        with pipeline.plugins(), unwinding_on_sigterm():
            _save(modules, output, switches)
    printing = ("print", perf_counter() - start)
    for outcome in outcomes:
        for summary in outcome.summaries.values():
            note(summary)
    if switches.statistics:
        print_statistics([run for part in parts for run in part.runs])
    if switches.timing:
        steps = [*[step for outcome in outcomes for step in outcome.timings], printing]
        steps.append(("total", sum(taken for _, taken in steps)))
        note(table([(name, milliseconds(taken)) for name, taken in steps], "<>"))
    conclude(pipeline, outcomes)
    if failed:
        raise Exit(1)


def _read_arguments(arguments: list[str], text: str) -> tuple[str, Pipeline]:
    flags = [_name_and_options(argument[2:]) for argument in arguments if argument.startswith("--")]
    files = [argument for argument in arguments if not argument.startswith("--")]
    flags = [flag for flag in flags if flag[0] not in _MEANINGLESS]
    plugins = registry()
    for name, _ in flags:
        is_step = name in plugins.passes or name in plugins.pipelines or name.endswith(".toml")
        if not is_step and name.startswith(("mlir-", "allow-", "split-", "verify-")):
            raise Error(
                f"opt has no flag '--{name}'; see passctl opt --help{plugins.broken_hint()}"
            )

    def read_flags() -> Contents:
        found = Contents()
        for name, options in flags:
            found.steps += named_steps(name, options, found.files)
        return found

    pipeline = Pipeline.reading(read_flags)
    if len(files) > 1:
        raise Error(f"opt takes one file, but got {' and '.join(files)}; 'passctl run' takes many")
    if flags and text:
        raise Error("give passes either as flags or in --pass-pipeline, since their order matters")
    return files[0] if files else "-", Pipeline.parse(text) if text else pipeline


def _name_and_options(flag: str) -> tuple[str, str]:
    """Of `name=options`, or of `name{options}` as in a pipeline's text."""
    if braced := re.fullmatch(r"([^={]+)\{(.*)\}", flag, re.DOTALL):
        return braced[1], braced[2]
    name, _, options = flag.partition("=")
    return name, options


def _sources(file: str, split: bool) -> Iterator[Source]:
    source = read_source(file)
    if not split:
        yield source
        return
    name, text = source.name, source.spelled_out().text
    line = 1
    for part in re.split(rf"(?m)^[ \t]*{_SEPARATOR}(?=[ \t\r]*$)", text):
        yield Source(name, part, line)
        line += part.count("\n")


def _transformed(source: Source, part: Processing, switches: Switches) -> Module:
    with part.timing("read"):
        module = parse_source(source, switches.allow_unregistered)
    part.transform(module)
    return module


def _held_to_comments(source: Source, part: Processing, switches: Switches) -> list[Module]:
    from passctl.cli.expectations import Diagnostic, check_expectations, diagnostics_of

    part.wants_remarks |= "expected-remark" in source.text
    try:
        module = _transformed(source, part, switches)
    except Error as error:
        check_expectations(source, diagnostics_of(error))
        return []
    remarks = [remark for run in part.runs for remark in run.trace.remarks or ()]
    check_expectations(source, [Diagnostic("remark", *remark) for remark in remarks])
    return [module]


def _save(modules: list[Module], path: Path, switches: Switches) -> None:
    if len(modules) == 1:
        save(modules[0], path, generic=switches.generic, locations=switches.locations)
    else:
        write_atomically(path, _joined(modules, switches))


def _joined(modules: list[Module], switches: Switches) -> Iterator[bytes]:
    for position, module in enumerate(modules):
        if position:
            yield f"\n{_SEPARATOR}\n".encode()
        yield from encode_text(
            module.chunks(generic=switches.generic, locations=switches.locations)
        )
