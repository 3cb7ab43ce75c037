"""The entry point: gathers the commands, and turns errors into messages and an exit status."""

from __future__ import annotations

import atexit
import gc
import re
import sys
import warnings
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from passctl.bulk import bulk_work
from passctl.cli.console import as_error, guard_output, note, report_error
from passctl.errors import Error, suggestion
from passctl.plugins.registry import registry, using_plugins

if TYPE_CHECKING:
    from typer import Typer


def console() -> None:
    """`main` as a process of its own, which has no garbage worth finding as it ends."""
    atexit.register(gc.freeze)
    guard_output()
    main()


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments[:1] == ["opt"]:  # `mlir-opt` takes long flags with one dash too.
        arguments = [re.sub(r"^-(?=[a-z][a-z-])", "--", argument) for argument in arguments]
    arguments = [re.sub(r"^-o=", "--output=", argument) for argument in arguments]
    try:
        with using_plugins(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
            with bulk_work():
                app = _app(arguments)
            try:
                app(arguments, prog_name="passctl")
            finally:
                sys.stdout.flush()
    except (BrokenPipeError, SystemExit) as end:  # typer answers the first with the second.
        if isinstance(end, SystemExit) and not isinstance(end.__context__, BrokenPipeError):
            raise
        sys.exit(141)
    except Exception as fault:
        report_error(as_error(fault))
        sys.exit(1)


def _app(arguments: list[str]) -> Typer:
    """With only the command that is asked for, since each takes time to import and set up."""
    import typer

    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    plugins = registry()
    if arguments and not arguments[0].startswith("-"):
        name, *words = arguments
        if name not in plugins.commands:
            hint = suggestion(name, plugins.commands) or "; see passctl --help"
            report_error(Error(f"there is no command '{name}'{hint}{plugins.broken_hint()}"))
            sys.exit(2)
        app.callback(add_help_option=False)(lambda: None)
        _add_command(app, name, words)
        return app

    def print_version(wanted: bool) -> None:
        if wanted:
            from importlib.metadata import version

            print(f"passctl {version('passctl')}")
            raise typer.Exit

    flag = typer.Option(False, "--version", callback=print_version, help="Print the version.")

    @app.callback(no_args_is_help=True)
    def passctl(version: bool = flag) -> None:
        """Run compiler passes on MLIR modules."""

    for name in plugins.commands if arguments != ["--version"] else ():
        try:
            _add_command(app, name, [])
        except Error as error:
            note(f"warning: {error}")
    return app


def _add_command(app: Typer, name: str, words: list[str]) -> None:
    import typer

    from passctl.cli.flags import with_flags
    from passctl.cli.quick import quick_command
    from passctl.cli.switches import use_files

    entry = registry().commands.owner(name)
    command: Any = registry().load(entry, object)
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name)
    elif not callable(command):
        raise Error(f"{entry.target} of the plugin '{entry.plugin}' is no function or Typer app")
    elif entry.plugin != "core":
        app.command(name)(command)
    else:
        use_files(_plugin_files(words))
        command = with_flags(command, name, words)
        settings = {"ignore_unknown_options": name == "opt"}
        app.command(name, cls=quick_command(command), context_settings=settings)(command)


def _plugin_files(words: list[str]) -> list[Path]:
    pieces = [piece for word in words for piece in re.split("(?<=^--load-plugin)=", word)]
    return [Path(value) for flag, value in pairwise(pieces) if flag == "--load-plugin"]
