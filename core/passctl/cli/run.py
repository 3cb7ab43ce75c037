"""`passctl run`: a pipeline file, on the inputs that it or the command line names."""

from __future__ import annotations

import glob
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Annotated

from typer import Argument, Exit, Option

from passctl.cli import switches
from passctl.cli.console import note, report_error, table, write_output
from passctl.errors import Error
from passctl.ir.builtin import Module
from passctl.pipeline.reading import PipelineFile, read_file
from passctl.pipeline.running import Observer, PassRun, Pipeline
from passctl.text.files import encode_text, load, save


def run(
    pipeline_path: Annotated[Path, Argument(metavar="PIPELINE.toml", show_default=False)],
    inputs: Annotated[list[Path] | None, Argument(metavar="[INPUT]...", show_default=False)] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", help="A file, a folder, or - for standard output.")
    ] = None,
    quiet: Annotated[bool, Option("-q", "--quiet", help="Leave out the summary.")] = False,
    allow_unregistered: switches.AllowUnregistered = False,
    generic: switches.Generic = False,
    locations: switches.DebugInfo = False,
    print_after_all: switches.PrintAfterAll = False,
    timing: switches.Timing = False,
    statistics: switches.Statistics = False,
    remarks: switches.Remarks = False,
) -> None:
    """Run a pipeline file. INPUT and -o override what the file says."""
    file = read_file(pipeline_path)
    allow_unregistered |= file.settings.get("allow-unregistered-dialect", False)
    diagnostics = switches.Diagnostics(print_after_all, statistics, remarks)
    failed = False
    for source, target in _jobs(file, inputs or [], output):
        try:
            summary, start = _Summary(), perf_counter()
            module = load(source, allow_unregistered)
            summary.add("read", start)
            located = locations or module.has_locations()
            diagnostics.finish(Pipeline(file.steps).run(module, [diagnostics, summary]))
            start = perf_counter()
            if target is None:
                write_output(encode_text(module.chunks(generic=generic, locations=located)))
            else:
                save(module, target, generic=generic, locations=located)
            summary.add("write", start)
            if timing or not quiet:
                note(
                    f"{source} -> {target or 'standard output'}\n{table(summary.rows, right=True)}"
                )
        except Error as error:
            report_error(error)
            failed = True
    if failed:
        raise Exit(1)


@dataclass
class _Summary(Observer):
    rows: list[tuple[str, ...]] = field(
        default_factory=lambda: [("  step", "ops before", "after", "time")]
    )
    ops: int | None = None

    def add(self, name: str, start: float) -> None:
        self.rows.append((f"  {name}", "", "", switches.milliseconds(perf_counter() - start)))

    def before(self, run: PassRun, module: Module) -> None:
        if self.ops is None:
            self.ops = len(module.walk())

    def after(self, run: PassRun, module: Module) -> None:
        before, self.ops = self.ops, len(module.walk())
        time = switches.milliseconds(run.seconds)
        self.rows.append((f"  {run.instance.name}", f"{before:,}", f"{self.ops:,}", time))


def _jobs(
    file: PipelineFile, inputs: list[Path], output: Path | None
) -> list[tuple[Path, Path | None]]:
    """Each input with its output; `None` is standard output."""
    folder, listed = file.path.parent, file.settings.get("input", ())
    patterns = [] if inputs else [listed] if isinstance(listed, str) else listed
    inputs = list(dict.fromkeys(inputs + [p for each in patterns for p in _expand(folder, each)]))
    if not inputs:
        raise Error(f"{file.path} names no input; set 'input' in it, or give files after it")
    if output is None and "output" in file.settings:
        output = folder / file.settings["output"]
    if output is None or str(output) == "-":
        if len(inputs) > 1:
            raise Error("several inputs need a folder to go to; set 'output', or give -o")
        return [(inputs[0], None)]
    is_glob = any(not (folder / pattern).exists() for pattern in patterns)
    if len(inputs) == 1 and not is_glob and not output.is_dir():
        return [(inputs[0], output)]
    writers: dict[Path, Path] = {}
    for source in inputs:
        first = writers.setdefault(output / source.name, source)
        if first != source:
            raise Error(f"{first} and {source} would both be written to {output / source.name}")
    return [(source, target) for target, source in writers.items()]


def _expand(folder: Path, pattern: str) -> list[Path]:
    if (folder / pattern).exists():
        return [folder / pattern]
    found = sorted(glob.glob(pattern, root_dir=folder, recursive=True))
    if not found:
        raise Error(f"no input matches {folder / pattern}")
    return [folder / name for name in found]
