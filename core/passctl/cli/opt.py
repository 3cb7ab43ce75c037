"""`passctl opt`: the engine behind `mlir-opt`'s flags."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter
from typing import Annotated

from typer import Argument, Exit, Option

from passctl.bulk import bulk_work
from passctl.cli import switches
from passctl.cli.console import note, report_error, table, write_output
from passctl.errors import Error, Source
from passctl.ir.builtin import Module
from passctl.pipeline.reading import named_steps, read_options
from passctl.pipeline.records import PassRun
from passctl.pipeline.running import Pipeline
from passctl.text.files import (
    encode_text,
    parse_source,
    read_source,
    save,
    write_atomically,
)

_SEPARATOR = "// -----"
_MEANINGLESS = ("mlir-disable-threading", "mlir-print-local-scope", "verify-each")
"""Flags of `mlir-opt` that ask for what passctl does anyway."""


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
    plugin_files: switches.PluginFiles = None,
    check: switches.CheckPasses = False,
    check_inputs: switches.Inputs = None,
    entry: switches.Entry = None,
    seed: switches.Seed = None,
    tolerance: switches.Tolerance = None,
    reproducer: switches.Reproducer = None,
    allow_unregistered: switches.AllowUnregistered = False,
    generic: switches.Generic = False,
    locations: switches.DebugInfo = False,
    print_after_all: switches.PrintAfterAll = False,
    timing: switches.Timing = False,
    statistics: switches.Statistics = False,
    remarks: switches.Remarks = False,
) -> None:
    """Run passes and pipelines, given as flags in order, on FILE or standard input."""
    switches.use_files(plugin_files)
    file, pipeline = _read_arguments(arguments or [], pass_pipeline)
    pipeline.check = switches.check_settings(
        None, check, check_inputs, entry, seed, tolerance, reproducer
    )
    diagnostics = switches.Diagnostics(print_after_all, statistics, remarks)
    runs: list[PassRun] = []
    seconds = {"read": 0.0}

    @bulk_work()
    def transform(source: Source) -> Module:
        start = perf_counter()
        module = parse_source(source, allow_unregistered)
        seconds["read"] += perf_counter() - start
        runs.extend(pipeline.run(module, [diagnostics]))
        return module

    modules: list[Module] = []
    failed = False
    for source in _sources(file, split):
        try:
            if verify_diagnostics:
                diagnostics.remarks = remarks or "expected-remark" in source.text
                modules += _held_to_comments(source, transform, runs)
            else:
                modules.append(transform(source))
        except Error as error:
            report_error(error)
            failed = True

    start = perf_counter()
    if output is None or str(output) == "-":
        write_output(_joined(modules, generic, locations))
    elif not failed and len(modules) == 1:
        save(modules[0], output, generic=generic, locations=locations)
    elif not failed:
        write_atomically(output, _joined(modules, generic, locations))
    diagnostics.finish(runs)
    if timing:
        steps = [*seconds.items(), *[(run.instance.name, run.seconds) for run in runs]]
        steps.append(("print", perf_counter() - start))
        steps.append(("total", sum(taken for _, taken in steps)))
        note(table([(name, switches.milliseconds(taken)) for name, taken in steps], right=True))
    if failed:
        raise Exit(1)


def _read_arguments(arguments: list[str], text: str) -> tuple[str, Pipeline]:
    flags = [argument[2:].partition("=") for argument in arguments if argument.startswith("--")]
    files = [argument for argument in arguments if not argument.startswith("--")]
    flags = [flag for flag in flags if flag[0] not in _MEANINGLESS]
    for name, _, _ in flags:
        if name.startswith(("mlir-", "allow-", "split-", "verify-")):
            raise Error(f"opt has no flag '--{name}'; see passctl opt --help")
    steps = [s for name, _, options in flags for s in named_steps(name, read_options(options))]
    if len(files) > 1:
        raise Error(f"opt takes one file, but got {' and '.join(files)}; 'passctl run' takes many")
    if flags and text:
        raise Error("give passes either as flags or in --pass-pipeline, since their order matters")
    return files[0] if files else "-", Pipeline.parse(text) if text else Pipeline(steps)


def _sources(file: str, split: bool) -> Iterator[Source]:
    source = read_source(file)
    name, text = source.name, source.text
    line = 1
    for part in re.split(rf"(?m)^[ \t]*{_SEPARATOR}(?=[ \t\r]*$)", text) if split else [text]:
        yield Source(name, part, line)
        line += part.count("\n") if split else 0


def _held_to_comments(
    source: Source, transform: Callable[[Source], Module], runs: list[PassRun]
) -> list[Module]:
    from passctl.cli.expectations import Diagnostic, check_expectations

    earlier = len(runs)
    try:
        module = transform(source)
    except Error as error:
        check_expectations(source, [Diagnostic("error", error.position, error.message)])
        return []
    remarks = [remark for run in runs[earlier:] for remark in run.trace.remarks or ()]
    check_expectations(source, [Diagnostic("remark", *remark) for remark in remarks])
    return [module]


def _joined(modules: list[Module], generic: bool, locations: bool) -> Iterator[bytes]:
    for position, module in enumerate(modules):
        if position:
            yield f"\n{_SEPARATOR}\n".encode()
        yield from encode_text(module.chunks(generic=generic, locations=locations))
