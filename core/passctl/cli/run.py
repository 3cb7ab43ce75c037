"""`passctl run`: a pipeline file, on the inputs that it or the command line names."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from passctl.cli import switches
from passctl.cli.console import note
from passctl.errors import Error
from passctl.pipeline.jobs import plan_jobs
from passctl.text.files import real_path, write_atomically


def run(
    pipeline: Annotated[Path, Argument(metavar="PIPELINE.toml", show_default=False)],
    inputs: Annotated[list[Path] | None, Argument(metavar="[INPUT]...", show_default=False)] = None,
    output: Annotated[
        str | None, Option("-o", "--output", help="A file, a folder, or - for standard output.")
    ] = None,
    report: Annotated[Path | None, Option(help="Write an HTML report to this file.")] = None,
    jobs: Annotated[int, Option("-j", "--jobs", min=1, help="Inputs to work on at once.")] = 1,
    quiet: Annotated[bool, Option("-q", "--quiet", help="Leave out the summary.")] = False,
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
    """Run a pipeline file. INPUT and -o override what the file says."""
    from passctl.cli.batch import Batch

    batch = Batch(
        pipeline,
        switches.Diagnostics(print_after_all, statistics, remarks),
        allow_unregistered=allow_unregistered,
        generic=generic,
        locations=locations,
        summary=timing or not quiet,
        detailed=report is not None,
    )
    batch.check = switches.check_settings(
        batch.pipeline.check, check, check_inputs, entry, seed, tolerance, reproducer
    )
    planned = plan_jobs(pipeline, batch.pipeline.settings, inputs or [], output)
    files = [real_path(path) for job in planned for path in job if path]
    if report and real_path(report) in (real_path(pipeline), *files):
        raise Error(f"the report would overwrite {report}")
    if any(job.target and real_path(job.target) == real_path(pipeline) for job in planned):
        raise Error(f"the output would overwrite {pipeline}")
    records = batch.run(planned, jobs)
    if report:
        from passctl.report.page import render

        write_atomically(report, [render(pipeline.name, records).encode(errors="replace")])
    if failed := sum(bool(record.error) for record in records):
        if len(records) > 1:
            note(f"{failed} of {len(records)} inputs failed")
        raise Exit(1)
