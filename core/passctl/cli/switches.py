"""The switches that `run` and `opt` share."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

PluginFiles = Annotated[
    list[Path] | None, Option("--load-plugin", help="Run this Python file, and use it as a plugin.")
]
"""The files are in use before a command starts, since they may give it flags."""


@dataclass(eq=False)
class Switches:
    plugin_files: PluginFiles = None
    allow_unregistered: Annotated[
        bool, Option("--allow-unregistered-dialect", help="Accept unknown ops in the generic form.")
    ] = False
    already_run: Annotated[
        list[str] | None, Option(metavar="PASS", help="A pass that the input has been through.")
    ] = None
    generic: Annotated[
        bool, Option("--mlir-print-op-generic", help="Print ops in the generic form.")
    ] = False
    locations: Annotated[bool, Option("--mlir-print-debuginfo", help="Print locations.")] = False
    print_after_all: Annotated[
        bool, Option("--mlir-print-ir-after-all", help="Print the module after each pass.")
    ] = False
    timing: Annotated[bool, Option("--mlir-timing", help="Report the time of each step.")] = False
    statistics: Annotated[
        bool, Option("--mlir-pass-statistics", help="Report how often each rule fired.")
    ] = False
    remarks: Annotated[bool, Option("--remarks", help="Let passes explain their decisions.")] = (
        False
    )


def use_files(paths: list[Path] | None) -> None:
    for path in paths or ():
        from passctl.pipeline.plugin_files import use_plugin_file

        use_plugin_file(path)
