"""Gathers plain data on each step of a run, for the summary and the report."""

from __future__ import annotations

from dataclasses import dataclass, field

from passctl.ir.builtin import Module
from passctl.pipeline.records import Observer, PassRun
from passctl.plugins.registry import registry
from passctl.report.graph import Graph
from passctl.text.printer import SteadyPrinter

_LONGEST_LINE = 240


@dataclass
class StepRecord:
    name: str
    seconds: float
    ops: tuple[int, int] | None = None
    """Before and after a pass."""
    rules: dict[str, int] = field(default_factory=dict)
    figures: dict[str, int] = field(default_factory=dict)
    diff: list[str] = field(default_factory=list)
    graphs: list[Graph] = field(default_factory=list)


@dataclass
class FileRecord:
    name: str
    steps: list[StepRecord] = field(default_factory=list)
    error: str = ""


class Recorder(Observer):
    """Unless `detailed`, it records only times and op counts."""

    def __init__(self, name: str, *, detailed: bool) -> None:
        self.record = FileRecord(name)
        self._printer = SteadyPrinter() if detailed else None
        self._ops: int | None = None
        self._lines: list[str] = []

    def add_step(self, name: str, seconds: float) -> StepRecord:
        self.record.steps.append(step := StepRecord(name, seconds))
        return step

    def before(self, run: PassRun, module: Module) -> None:
        if self._ops is None:
            self._look_at(module)
        if self._printer and run.trace.remarks is None:
            run.trace.remarks = []

    def after(self, run: PassRun, module: Module) -> None:
        ops, lines = self._ops or 0, self._lines
        if run.trace.changed is not False:
            self._look_at(module)
        step = self.add_step(run.instance.name, run.seconds)
        step.ops = (ops, self._ops or 0)
        for key, number in run.trace.statistics.items():
            (step.figures if key in run.trace.figures else step.rules)[key] = number
        if self._printer:
            from passctl.report.diff import diff

            step.diff = diff(lines, self._lines) if lines is not self._lines else []
            step.graphs = registry().manager.hook.passctl_graph(run=run, module=module)

    def _look_at(self, module: Module) -> None:
        self._ops = len(module.walk())
        if self._printer:
            self._lines = self._printer.lines(module, _LONGEST_LINE)
