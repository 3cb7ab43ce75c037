"""Gathers plain data on each step of a run, for the summary and the report."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from passctl.ir.builtin import Module
from passctl.pipeline.records import Observer, PassRun
from passctl.plugins.registry import registry
from passctl.report.graph import Graph
from passctl.text.printer import SteadyPrinter

_CONTEXT = 1
_LONGEST_LINE = 240


@dataclass
class StepRecord:
    name: str
    seconds: float
    ops: tuple[int, int] | None = None
    """Before and after a pass."""
    statistics: dict[str, int] = field(default_factory=dict)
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
        step.ops, step.statistics = (ops, self._ops or 0), dict(run.trace.statistics.most_common())
        if self._printer:
            step.diff = _near_changes(list(_aligned(lines, self._lines)))
            step.graphs = registry().manager.hook.passctl_graph(run=run, module=module)

    def _look_at(self, module: Module) -> None:
        self._ops = len(module.walk())
        if self._printer:
            self._lines = self._printer.lines(module, _LONGEST_LINE)


def _aligned(old: list[str], new: list[str]) -> Iterator[str]:
    """Each line with ` `, `-` or `+` in front.

    Values keep their names, so a line that defines one is unique. That makes one sweep enough,
    where `difflib` takes minutes on a large model.
    """
    places = {line: i for i, line in enumerate(old) if line.lstrip().startswith("%")}
    kept, cursor = set(new), 0
    for line in new:
        place = places.get(line, -1)
        while cursor < len(old) and (old[cursor] not in kept or cursor < place):
            yield f"-{old[cursor]}"
            cursor += 1
        is_same = cursor < len(old) and old[cursor] == line
        yield f"{' ' if is_same else '+'}{line}"
        cursor += is_same
    yield from [f"-{line}" for line in old[cursor:]]


def _near_changes(lines: list[str]) -> list[str]:
    changed = [i for i, line in enumerate(lines) if line[0] != " "]
    near = {i + step for i in changed for step in range(-_CONTEXT, _CONTEXT + 1)}
    shown = [(i, line) for i, line in enumerate(lines) if i in near or i - 1 in near]
    return [line if i in near else " ..." for i, line in shown]
