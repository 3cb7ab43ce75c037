"""Which files a pipeline reads, and where each one's result goes."""

from __future__ import annotations

import glob
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from passctl.errors import Error


class Job(NamedTuple):
    source: Path
    target: Path | None
    """`None` is standard output."""


def plan_jobs(
    path: Path, settings: Mapping[str, Any], inputs: Sequence[Path], given: str | None
) -> list[Job]:
    """`inputs` and the `given` output override the settings of the pipeline file at `path`."""
    folder, listed = path.parent, settings.get("input", ())
    patterns = [] if inputs else [listed] if isinstance(listed, str) else listed
    sources = list(
        dict.fromkeys([*inputs, *[p for each in patterns for p in _expand(folder, each)]])
    )
    if not sources:
        raise Error(f"{path} names no input; set 'input' in it, or give files after it")
    written = settings.get("output", "-") if given is None else given
    output = folder / written if given is None else Path(written)
    if written == "-":
        if len(sources) > 1:
            raise Error("several inputs need a folder to go to; set 'output', or give -o")
        return [Job(sources[0], None)]
    is_glob = any(not os.path.exists(folder / pattern) for pattern in patterns)
    if len(sources) == 1 and not (is_glob or written.endswith("/") or os.path.isdir(output)):
        return [Job(sources[0], output)]
    if os.path.isfile(output):
        raise Error(f"{output} is a file, but several inputs need a folder")
    writers: dict[Path, Path] = {}
    for source in sources:
        first = writers.setdefault(output / source.name, source)
        if first != source:
            raise Error(f"{first} and {source} would both be written to {output / source.name}")
    return [Job(source, target) for target, source in writers.items()]


def _expand(folder: Path, pattern: str) -> list[Path]:
    if os.path.exists(folder / pattern):
        return [folder / pattern]
    found = sorted(glob.glob(pattern, root_dir=folder, recursive=True))
    if not found:
        raise Error(f"no input matches {folder / pattern}")
    return [folder / name for name in found]
