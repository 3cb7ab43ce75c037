"""The switches that `run` and `opt` share, and what they do to a run."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Annotated

from typer import Option

from passctl.cli.console import note, table
from passctl.ir.builtin import Module
from passctl.pipeline.running import Observer, PassRun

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
