"""The records of TableGen files, as `llvm-tblgen --dump-json` gives them."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from passctl import Error

_TOOL = "llvm-tblgen"
_HINTS = {
    "could not find include file": "; give its folder with -I",
    ":1:1: unexpected character": "; TableGen takes UTF-8 without a byte-order mark",
}


class Record:
    """A `def`. Its fields are items: other records, lists, and dags as lists of (name, value)."""

    def __init__(self, records: Records, fields: dict[str, Any]) -> None:
        self._records, self._fields = records, fields
        self.name: str = fields["!name"]
        self.is_anonymous: bool = fields["!anonymous"]

    def is_a(self, *classes: str) -> bool:
        return any(name in self._fields["!superclasses"] for name in classes)

    @property
    def title(self) -> str:
        """Its name, or that of its class if it has none."""
        return self._fields["!superclasses"][-1] if self.is_anonymous else self.name

    @property
    def place(self) -> tuple[str, int]:
        """The file and line, where the tool gives them."""
        file, _, line = (self._fields.get("!locs") or [":0"])[-1].rpartition(":")
        return file, int(line)

    def __getitem__(self, field: str) -> Any:
        """`None` for a field that is unset, or that this version of MLIR has not."""
        return self._value(self._fields.get(field))

    def _value(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if not isinstance(value, dict):
            return value.strip() if isinstance(value, str) else value
        if value["kind"] == "dag":
            return [(name or "", self._value(item)) for item, name in value["args"]]
        return self._records.named(value["def"]) if value["kind"] == "def" else None

    def verbatim(self, field: str) -> str:
        """A string with the blanks at its ends."""
        return self._fields.get(field) or ""


class Records:
    def __init__(self, dump: dict[str, Any]) -> None:
        self._instances: dict[str, list[str]] = dump["!instanceof"]
        self._all = {name: Record(self, dump[name]) for name in dump if name[0] != "!"}

    def named(self, name: str) -> Record:
        return self._all[name]

    def of_class(self, name: str) -> list[Record]:
        """In the order of the files."""
        return sorted(map(self.named, self._instances.get(name, [])), key=lambda r: r.place)


def read_records(files: Sequence[Path], includes: Sequence[Path], tool: str | None) -> Records:
    for file in files:
        if not file.is_file():
            raise Error(f"there is no TableGen file {file}")
    for folder in includes:
        if not folder.is_dir():
            raise Error(f"there is no folder {folder} to include from")
    folders = [*includes, *[file.parent for file in files]]
    command = [_find_tool(tool), "--dump-json", *[f"-I={folder}" for folder in folders]]
    command += [str(files[0].absolute())] if len(files) == 1 else []  # Several come as input.
    source = "".join([f"include {json.dumps(str(f), ensure_ascii=False)}\n" for f in files])
    done = subprocess.run(
        command, input=source.encode(errors="surrogateescape"), capture_output=True
    )
    if done.returncode:
        raise Error(f"{command[0]} failed: {_failure(done.stderr.decode(errors='replace'))}")
    try:
        return Records(json.loads(done.stdout.decode(errors="replace")))
    except (ValueError, KeyError):
        raise Error(f"{command[0]} gave no records; is it {_TOOL}?") from None


def _find_tool(chosen: str | None) -> str:
    """Several versions may be installed, and an old one cannot read newer files."""
    if chosen and not shutil.which(chosen):
        raise Error(f"there is no program {chosen}")
    names = {path.name for folder in os.get_exec_path() for path in Path(folder).glob(f"{_TOOL}*")}
    programs = sorted(filter(shutil.which, names))
    if not (chosen or programs):
        raise Error(f"{_TOOL} is not on the PATH; install LLVM, or name the program with --tblgen")
    return chosen or max(programs, key=_version)


def _version(program: str) -> int:
    found = re.search(
        rb"version (\d+)", subprocess.run([program, "--version"], capture_output=True).stdout
    )
    return int(found[1]) if found else 0


def _failure(output: str) -> str:
    lines = output.splitlines() or ["it gave no reason"]
    first = next((line for line in lines if "error:" in line), lines[0]).replace("error: ", "")
    return first + next((hint for sign, hint in _HINTS.items() if sign in first.lower()), "")
