"""What `run` and `opt` both do: set a pipeline up, and take one input through it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

from passctl.bulk import bulk_work
from passctl.cli.console import as_error, note, report_error, unwinding_on_sigterm
from passctl.cli.flags import ToolFlags
from passctl.cli.switches import Switches
from passctl.errors import Error
from passctl.files import refuse_overwrites
from passctl.ir.builtin import Module
from passctl.pipeline.options import option_files
from passctl.pipeline.records import Observer, PassRun
from passctl.pipeline.running import Pipeline
from passctl.pipeline.steps import passes_in
from passctl.pipeline.tools import Outcome
from passctl.plugins.registry import registry
from passctl.tables import table


def apply_flags(pipeline: Pipeline, switches: Switches, flags: ToolFlags) -> None:
    with pipeline.plugins():
        pipeline.tools = flags.tools(pipeline.tools)
        pipeline.already_run += tuple(switches.already_run or ())
        pipeline.check_order()


def protect_inputs(pipeline: Pipeline, modules: Iterable[tuple[Path, Path | None]]) -> None:
    """`modules` pairs each input with its output."""
    modules = list(modules)
    if len(modules) > 1:
        require_no_written_files(pipeline)
    users = [*pipeline.tools.values(), *passes_in(pipeline.steps)]
    with pipeline.plugins():
        refuse_overwrites([*pipeline.files, *files_read(users)], files_written(users), modules)


def require_no_written_files(pipeline: Pipeline) -> None:
    """For a pipeline that is to run on several modules."""
    for path in files_written(passes_in(pipeline.steps)):
        raise Error(f"a pass would write {path} anew for each module; run them one at a time")


def files_read(users: Iterable[object]) -> list[Path]:
    """The plugin files in use, and the files that these passes and tools read."""
    return registry().files() + [p for user in users for p in option_files(user, written=False)]


def files_written(users: Iterable[object]) -> list[Path]:
    """A pass that comes twice may write its file twice."""
    written = {(type(user), p): p for user in users for p in option_files(user, written=True)}
    return list(written.values())


def conclude(pipeline: Pipeline, outcomes: Sequence[Outcome]) -> None:
    with pipeline.plugins(), unwinding_on_sigterm():
        for tool in pipeline.tools.values():
            tool.conclude(outcomes)


class Processing(Observer):
    """One input on its way through a pipeline. It writes what the switches ask for."""

    def __init__(self, source: str, pipeline: Pipeline, switches: Switches) -> None:
        self.outcome = Outcome(source, pipeline.name)
        self.runs: list[PassRun] = []
        self.wants_remarks = switches.remarks
        self._pipeline = pipeline
        self._switches = switches
        self._observers: dict[str, Observer] = {}

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Ends this input at an error, and fills in its outcome."""
        try:
            with self._pipeline.plugins(), bulk_work():
                yield
        except Exception as fault:
            error = as_error(fault)
            report_error(error)
            self.outcome.error = error.render()
        for name, observer in self._observers.items():
            self.outcome.records[name] = observer.record
            if observer.summary:
                self.outcome.summaries[name] = observer.summary

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.outcome.timings.append((step, perf_counter() - start))

    def transform(self, module: Module, *observers: Observer) -> None:
        self._observers = {name: tool.observer() for name, tool in self._pipeline.tools.items()}
        self._pipeline.run(module, [self, *observers, *self._observers.values()], tools=())

    def before(self, run: PassRun, module: Module) -> None:
        if self.wants_remarks:
            run.trace.remarks = []

    def after(self, run: PassRun, module: Module) -> None:
        self.runs.append(run)
        self.outcome.timings.append((run.instance.name, run.seconds))
        if self.wants_remarks:
            for remark in run.trace.remarks or ():
                note(str(remark))
        if self._switches.print_after_all:
            note(f"// ----- after {run.instance.name} -----\n{module}")


def print_statistics(runs: Iterable[PassRun]) -> None:
    totals: dict[str, Counter[str]] = {}
    for run in runs:
        totals.setdefault(run.instance.name, Counter()).update(run.trace.statistics)
    for name, figures in totals.items():
        rows = [(f"  {key}", f"{number:,}") for key, number in figures.most_common()]
        note(table([(name, ""), *rows], "<>"))
