"""Runs a pipeline on each of its inputs, here or in worker processes."""

from __future__ import annotations

import io
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from passctl.cli.console import as_error, milliseconds, note, unwinding_on_sigterm, write_output
from passctl.cli.flags import ToolFlags
from passctl.cli.processing import Processing, apply_flags, print_statistics
from passctl.cli.switches import Switches, use_files
from passctl.errors import Error
from passctl.ir.builtin import Module
from passctl.pipeline.jobs import Job
from passctl.pipeline.records import Observer, PassRun
from passctl.pipeline.running import Pipeline
from passctl.pipeline.tools import Outcome
from passctl.plugins.modules import encode_text, load, save
from passctl.tables import table


class _OpCounts(Observer):
    """The number of ops at the start, and after each pass."""

    def start(self, module: Module) -> None:
        self.counts = [len(module.walk())]

    def after(self, run: PassRun, module: Module) -> None:
        self.counts.append(self.counts[-1] if run.trace.changed is False else len(module.walk()))


@dataclass
class Batch:
    """All that a worker needs. It reads the pipeline again, since plugins cannot be pickled."""

    pipeline_path: Path
    switches: Switches
    flags: ToolFlags
    summary: bool

    @cached_property
    def pipeline(self) -> Pipeline:
        use_files(self.switches.plugin_files)
        pipeline = Pipeline.load(self.pipeline_path)
        apply_flags(pipeline, self.switches, self.flags)
        return pipeline

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "pipeline"}

    def run(self, jobs: Sequence[Job], workers: int) -> list[Outcome]:
        """One outcome for each job, in order. A failure does not stop the others."""
        workers = min(workers, len(jobs))
        outcomes = map(self._process, jobs) if workers == 1 else self._in_workers(jobs, workers)
        if len(jobs) == 1 or not sys.stderr.isatty():
            return list(outcomes)
        from rich.console import Console
        from rich.progress import track

        return list(track(outcomes, "", len(jobs), console=Console(stderr=True), transient=True))

    def _in_workers(self, jobs: Sequence[Job], workers: int) -> Iterator[Outcome]:
        from passctl.cli.workers import in_workers

        with unwinding_on_sigterm():
            for job, answer in zip(jobs, in_workers(self._work, jobs, workers), strict=True):
                death = f"error: {job.source}: its worker process died"
                outcome, messages = answer or (Outcome(str(job.source), error=death), f"{death}\n")
                sys.stderr.write(messages)
                yield outcome

    def _work(self, job: Job) -> tuple[Outcome, str]:
        with redirect_stderr(io.StringIO()) as messages:
            return self._process(job), messages.getvalue()

    def _process(self, job: Job) -> Outcome:
        processing, sizes = Processing(str(job.source), self.pipeline, self.switches), _OpCounts()
        with processing.reporting_errors():
            try:
                self._transform(job, processing, [sizes] if self.summary else [])
            except Exception as fault:
                error = as_error(fault)
                raise _naming(job.source, error) from error.__cause__
        if self.summary and not processing.outcome.error:
            note(f"{job.source} -> {job.target or 'standard output'}")
            note(_summary(processing.outcome, sizes.counts))
        return processing.outcome

    def _transform(self, job: Job, processing: Processing, observers: list[Observer]) -> None:
        switches = self.switches
        unregistered = self.pipeline.settings.get("allow-unregistered-dialect", False)
        with processing.timing("read"):
            module = load(job.source, switches.allow_unregistered or unregistered)
        form = {
            "generic": switches.generic,
            "locations": switches.locations or module.has_locations(),
        }
        processing.transform(module, *observers)
        if switches.statistics:
            print_statistics(processing.runs)
        with processing.timing("write"), unwinding_on_sigterm():
            if job.target is None:
                write_output(encode_text(module.chunks(**form)))
            else:
                save(module, job.target, **form)


def _summary(outcome: Outcome, counts: list[int]) -> str:
    sizes = [f"{count:,}" for count in counts]
    columns = zip(outcome.timings, ["", *sizes[:-1], ""], ["", *sizes[1:], ""], strict=True)
    rows = [
        (name, before, after, milliseconds(seconds)) for (name, seconds), before, after in columns
    ]
    steps = table([("step", "ops before", "after", "time"), *rows], "<>>>")
    return textwrap.indent("\n".join([steps, *outcome.summaries.values()]), "  ")


def _naming(source: Path, error: Error) -> Error:
    if not error.position and str(source) not in error.message:
        error.message = f"{source}: {error.message}"
    return error
