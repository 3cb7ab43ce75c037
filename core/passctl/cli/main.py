"""The entry point: gathers the commands, and turns errors into messages and an exit status."""

from __future__ import annotations

import atexit
import gc
import os
import pkgutil
import re
import sys
from typing import TYPE_CHECKING

from passctl.cli.console import OUT_OF_MEMORY, report_error
from passctl.errors import Error
from passctl.plugins.registry import using_plugins

if TYPE_CHECKING:
    from typer import Typer

_COMMANDS = {
    "run": "run:run",
    "opt": "opt:opt",
    "eval": "evaluate:evaluate",
    "list": "reference:list_names",
    "show": "reference:show",
    "schema": "reference:schema",
    "plugin": "plugin:app",
}


def console() -> None:
    """`main` as a process of its own, which has no garbage worth finding as it starts or ends."""
    atexit.register(gc.freeze)
    gc.disable()
    app = _app(sys.argv[1:])
    gc.enable()
    _run(app, sys.argv[1:])


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    _run(_app(arguments), arguments)


def _app(arguments: list[str]) -> Typer:
    """With only the command that is asked for, since each takes time to import and set up."""
    import typer

    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )

    def print_version(wanted: bool) -> None:
        if wanted:
            from importlib.metadata import version

            print(f"passctl {version('passctl')}")
            raise typer.Exit

    flag = typer.Option(False, "--version", callback=print_version, help="Print the version.")

    @app.callback()
    def passctl(version: bool = flag) -> None:
        """Run compiler passes on MLIR modules."""

    for name in [word for word in arguments[:1] if word in _COMMANDS] or _COMMANDS:
        command = pkgutil.resolve_name(f"passctl.cli.{_COMMANDS[name]}")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, context_settings={"ignore_unknown_options": name == "opt"})(command)
    return app


def _run(app: Typer, arguments: list[str]) -> None:
    if arguments[:1] == ["opt"]:  # `mlir-opt` takes long flags with one dash too.
        arguments = [re.sub(r"^-(?=[a-z][a-z-])", "--", argument) for argument in arguments]
    arguments = [re.sub(r"^-o=", "--output=", argument) for argument in arguments]
    try:
        with using_plugins():
            app(arguments, prog_name="passctl")
    except Error as error:
        report_error(error)
        sys.exit(1)
    except MemoryError:
        report_error(OUT_OF_MEMORY)
        sys.exit(1)
    except BrokenPipeError:
        # Python flushes standard output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
