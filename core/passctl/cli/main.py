"""The entry point: gathers the commands, and turns errors into messages and an exit status."""

from __future__ import annotations

import os
import re
import sys
from typing import Annotated

import typer

from passctl.cli import evaluate, opt, plugin, reference, run
from passctl.cli.console import report_error
from passctl.errors import Error
from passctl.plugins.registry import using_plugins

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("run")(run.run)
app.command("opt", context_settings={"ignore_unknown_options": True})(opt.opt)
app.command("eval")(evaluate.evaluate)
app.command("list")(reference.list_names)
app.command("show")(reference.show)
app.command("schema")(reference.schema)
app.add_typer(plugin.app, name="plugin")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"passctl {version('passctl')}")
        raise typer.Exit


@app.callback()
def passctl(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Run compiler passes on MLIR modules."""


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] == ["opt"]:  # `mlir-opt` takes long flags with one dash too.
        arguments = [re.sub(r"^-(?=[a-z][a-z-])", "--", argument) for argument in arguments]
    try:
        with using_plugins():
            app(arguments, prog_name="passctl")
    except Error as error:
        report_error(error)
        sys.exit(1)
    except BrokenPipeError:
        # Python flushes standard output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
