"""Runs a pipeline on each of its inputs, here or in worker processes."""

from __future__ import annotations

import io
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from passctl.bulk import bulk_work
from passctl.checking.settings import Check
from passctl.cli import switches
from passctl.cli.console import OUT_OF_MEMORY, note, report_error, table, write_output
from passctl.errors import Error
from passctl.pipeline.jobs import Job
from passctl.pipeline.running import Pipeline
from passctl.report.recording import FileRecord, Recorder
from passctl.text.files import encode_text, load, save


class Outcome(NamedTuple):
    record: FileRecord
    messages: str = ""
    """What a worker would have written to standard error."""


@dataclass
class Batch:
    """All that a worker needs. It reads the pipeline again, since plugins cannot be pickled."""

    pipeline_path: Path
    diagnostics: switches.Diagnostics
    check: Check | None = None
    allow_unregistered: bool = False
    generic: bool = False
    locations: bool = False
    summary: bool = True
    detailed: bool = False

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline.load(self.pipeline_path)

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if key != "pipeline"}

    def run(self, jobs: Sequence[Job], workers: int) -> list[FileRecord]:
        """One record for each job, in order. A failure does not stop the others."""
        outcomes = self._outcomes(jobs, min(workers, len(jobs)))
        if len(jobs) > 1 and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import track

            console = Console(stderr=True)
            outcomes = iter(track(outcomes, "", len(jobs), console=console, transient=True))
        records = []
        for record, messages in outcomes:
            sys.stderr.write(messages)
            records.append(record)
        return records

    def _outcomes(self, jobs: Sequence[Job], workers: int) -> Iterator[Outcome]:
        if workers == 1:
            yield from (Outcome(self.process(job)) for job in jobs)
            return
        import multiprocessing
        from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

        # A fork would copy the locks of threads, such as the progress bar's and those of BLAS.
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start, (self,))
        try:
            for job, future in [(job, pool.submit(_work, job)) for job in jobs]:
                try:
                    yield future.result()
                except BrokenProcessPool:
                    message = f"error: a worker process died before {job.source} was done"
                    yield Outcome(FileRecord(str(job.source), error=message), message + "\n")
        finally:
            pool.shutdown(cancel_futures=True)

    def process(self, job: Job) -> FileRecord:
        recorder = Recorder(str(job.source), detailed=self.detailed)
        try:
            with self.pipeline.plugins(), bulk_work():
                self._transform(job, recorder)
        except (Error, MemoryError) as fault:
            error = fault if isinstance(fault, Error) else Error(OUT_OF_MEMORY.message)
            report_error(error if error.position else _naming(job.source, error))
            recorder.record.error = error.render()
        else:
            if self.summary:
                note(f"{job.source} -> {job.target or 'standard output'}")
                note(self._table(recorder.record))
        return recorder.record

    def _transform(self, job: Job, recorder: Recorder) -> None:
        start = perf_counter()
        unregistered = self.pipeline.settings.get("allow-unregistered-dialect", False)
        module = load(job.source, self.allow_unregistered or unregistered)
        recorder.add_step("read", perf_counter() - start)
        locations = self.locations or module.has_locations()
        runs = self.pipeline.run(module, [self.diagnostics, recorder], check=self.check)
        self.diagnostics.finish(runs)
        start = perf_counter()
        if job.target is None:
            write_output(encode_text(module.chunks(generic=self.generic, locations=locations)))
        else:
            save(module, job.target, generic=self.generic, locations=locations)
        recorder.add_step("write", perf_counter() - start)

    def _table(self, record: FileRecord) -> str:
        rows = [("  step", "ops before", "after", "time")]
        for step in record.steps:
            before, after = [f"{count:,}" for count in step.ops] if step.ops else ("", "")
            rows.append((f"  {step.name}", before, after, switches.milliseconds(step.seconds)))
        checked = "\n  checked: every pass kept the results" if self.check else ""
        return table(rows, right=True) + checked


def _naming(source: Path, error: Error) -> Error:
    if str(source) not in error.message:
        error.message = f"{source}: {error.message}"
    return error


_batch: Batch


def _start(batch: Batch) -> None:
    global _batch
    _batch = batch
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C, the file in hand is finished.


def _work(job: Job) -> Outcome:
    with redirect_stderr(io.StringIO()) as messages:
        return Outcome(_batch.process(job), messages.getvalue())
