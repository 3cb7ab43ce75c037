"""The switches that `run` and `opt` share, and what they do to a run."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from passctl.checking.settings import Check
from passctl.cli.console import note, table
from passctl.errors import Error
from passctl.ir.builtin import Module
from passctl.pipeline.records import Observer, PassRun

AllowUnregistered = Annotated[
    bool, Option("--allow-unregistered-dialect", help="Accept generic ops of unknown dialects.")
]
Generic = Annotated[bool, Option("--mlir-print-op-generic", help="Print ops in the generic form.")]
DebugInfo = Annotated[bool, Option("--mlir-print-debuginfo", help="Print locations.")]
PrintAfterAll = Annotated[
    bool, Option("--mlir-print-ir-after-all", help="Print the module after each pass.")
]
Timing = Annotated[bool, Option("--mlir-timing", help="Report the time of each step.")]
Statistics = Annotated[
    bool, Option("--mlir-pass-statistics", help="Report how often each rule fired.")
]
Remarks = Annotated[bool, Option("--remarks", help="Let passes explain their decisions.")]
PluginFiles = Annotated[
    list[Path] | None, Option("--load-plugin", help="Run this Python file, and use it as a plugin.")
]
CheckPasses = Annotated[
    bool, Option("--check", help="Execute the module after each pass, and compare the results.")
]
Inputs = Annotated[
    list[Path] | None, Option("--input", help="Arguments to execute on: .npy or .npz files.")
]
Entry = Annotated[str | None, Option(help="The function that --check runs.")]
Seed = Annotated[int | None, Option(min=0, help="For the inputs that --check generates.")]
Tolerance = Annotated[float | None, Option(min=0, help="The relative error that --check allows.")]
Reproducer = Annotated[Path | None, Option(help="Where --check puts a reproducer.")]


def use_files(paths: list[Path] | None) -> None:
    for path in paths or ():
        from passctl.plugins.local import use_file

        use_file(path)


def check_settings(from_file: Check | None, wanted: bool, *options: object) -> Check | None:
    """The file's settings, overridden by `options`, which are in the order of `Check`'s fields."""
    pairs = zip(Check.__match_args__, options, strict=True)
    given: dict[str, Any] = {name: value for name, value in pairs if value not in (None, [])}
    if wanted or from_file:
        return replace(from_file or Check(), **given)
    if given:
        raise Error(f"--{next(iter(given)).removesuffix('s')} goes with --check")
    return None


@dataclass
class Diagnostics(Observer):
    """Writes to standard error what the switches ask for."""

    print_after_all: bool = False
    statistics: bool = False
    remarks: bool = False

    def before(self, run: PassRun, module: Module) -> None:
        if self.remarks:
            run.trace.remarks = []

    def after(self, run: PassRun, module: Module) -> None:
        if self.remarks:
            for remark in run.trace.remarks or ():
                note(str(remark))
        if self.print_after_all:
            note(f"// ----- after {run.instance.name} -----\n{module}")

    def finish(self, runs: list[PassRun]) -> None:
        totals: dict[str, Counter[str]] = {}
        for run in runs if self.statistics else ():
            totals.setdefault(run.instance.name, Counter()).update(run.trace.statistics)
        for name, figures in totals.items():
            rows = [(f"  {key}", f"{number:,}") for key, number in figures.most_common()]
            note(table([(name, ""), *rows], right=True))


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1e3:,.1f} ms"
