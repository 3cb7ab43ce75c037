"""`passctl stats`, `diff`, `extract` and `reduce`."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo, style

import passctl
import passctl_inspect
from passctl import Error, Module, counted, refuse_overwrites

File = Annotated[Path, Argument(metavar="FILE", show_default=False)]
Entry = Annotated[str | None, Option(help="The function to start from; by default, main.")]
PluginFiles = Annotated[
    list[Path] | None, Option("--load-plugin", help="Use a Python file as a plugin.")
]
Unregistered = Annotated[
    bool, Option("--allow-unregistered-dialect", help="Accept generic ops that nobody defines.")
]


class Grouping(StrEnum):
    op = "op"
    scope = "scope"
    line = "line"


def stats(
    file: File,
    by: Annotated[Grouping, Option(help="What to list the costs by.")] = Grouping.op,
    top: Annotated[int, Option(min=0, help="About how many rows to list; 0 for all.")] = 20,
    as_json: Annotated[bool, Option("--json", help="Print every figure, as JSON.")] = False,
    inputs: Annotated[
        list[Path] | None,
        Option("--input", help="Run on these arguments, to count dynamic extents and loops."),
    ] = None,
    entry: Entry = None,
    plugin_files: PluginFiles = None,
    unregistered: Unregistered = False,
) -> None:
    """Count the FLOPs, bytes moved, weights and peak memory of a module."""
    from passctl_inspect.costs.text import describe
    from passctl_inspect.structure import entry_of

    (module,) = _load([file], plugin_files, unregistered)
    arrays = passctl.read_arrays(inputs) if inputs else None
    found = passctl_inspect.stats(module, arrays, entry=entry or entry_of(module))
    echo(json.dumps(found.as_json(), indent=2) if as_json else describe(found, by.value, top))


def diff(
    first: Annotated[Path, Argument(metavar="A", show_default=False)],
    second: Annotated[Path, Argument(metavar="B", show_default=False)],
    context: Annotated[
        int, Option("-U", "--context", min=0, help="The lines to show around each change.")
    ] = 2,
    plugin_files: PluginFiles = None,
    unregistered: Unregistered = False,
) -> None:
    """Show how two modules differ, whatever their names and form. The status is 1 if they do."""
    try:
        old, new = _load([first, second], plugin_files, unregistered)
    except Error as error:
        echo(error.render(), err=True)
        raise Exit(2) from None
    if lines := passctl_inspect.diff(old, new, context=context):
        colours = {"-": "red", "+": "green", "@": "cyan"}
        echo("\n".join([style(line, fg=colours.get(line[0])) for line in lines]))
        raise Exit(1)


def extract(
    file: File,
    line: Annotated[
        str, Option(metavar="N", help="The op's line in FILE, or in the model, as model.py:7.")
    ],
    output: Annotated[
        Path | None, Option("-o", "--output", help="Where to write the module.")
    ] = None,
    depth: Annotated[
        int | None, Option(min=0, help="The layers of producers to take; by default, all.")
    ] = None,
    inputs: Annotated[
        list[Path] | None,
        Option("--input", help="Run on these, and save the values at the op beside the output."),
    ] = None,
    run: Annotated[int, Option(min=0, help="In a loop: the run of the op to save, from 0.")] = 0,
    entry: Entry = None,
    plugin_files: PluginFiles = None,
    unregistered: Unregistered = False,
) -> None:
    """Cut an op and its producers out of a module, as a module of their own."""
    from passctl_inspect.structure import entry_of

    output = None if str(output) == "-" else output
    if inputs and (not output or (output.exists() and not output.is_file())):
        raise Error("--input needs -o with a file, since the values are saved beside the module")
    data = output.with_suffix(".npz") if inputs and output else None
    written = [path for path in (output, data) if path]
    refuse_overwrites([file, *(inputs or ()), *(plugin_files or ())], written)
    (module,) = _load([file], plugin_files, unregistered)
    arrays = passctl.read_arrays(inputs) if inputs else None
    part = passctl_inspect.extract(
        module, line, depth=depth, inputs=arrays, entry=entry or entry_of(module), run=run
    )
    locations = part.module.has_locations()
    if output is None:
        text = part.module.text(locations=locations)
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
        return
    passctl.save(part.module, output, locations=locations)
    if data:
        passctl.save_arrays(data, part.arrays)
    size = counted(len(part.module.walk()), "op")
    _note(f"wrote '{part.op.name}' in a module of {size} to {' and '.join(map(str, written))}")


def reduce(
    file: File,
    test: Annotated[
        str, Option(metavar="COMMAND", help="A shell command in which {} stands for the module.")
    ],
    output: Annotated[Path, Option("-o", "--output", help="Where to write the module.")],
    timeout: Annotated[
        float | None,
        Option(min=0, help="The seconds after which a trial fails; by default, from the first."),
    ] = None,
    plugin_files: PluginFiles = None,
    unregistered: Unregistered = False,
) -> None:
    """Shrink a module for as long as a command exits with 0 on it."""
    from passctl_inspect.reduction.shell import shell_test

    refuse_overwrites([file, *(plugin_files or ())], [output])
    (module,) = _load([file], plugin_files, unregistered)
    sizes = []

    def keep(best: Module, step: str) -> None:
        passctl.save(best, output, locations=best.has_locations())
        sizes.append(counted(len(best.walk()), "op"))
        _note(f"trial {command.trials:4}: {sizes[-1]:>11}  {step}")

    with shell_test(test, timeout, file.suffix) as command:
        try:
            passctl_inspect.reduce(module, command, progress=keep)
        except KeyboardInterrupt:
            _note(f"interrupted; the best so far is in {output}" if sizes else "interrupted")
            raise Exit(130) from None
    _note(f"from {sizes[0]} to {sizes[-1]} in {counted(command.trials, 'trial')}: {output}")


def _load(files: list[Path], plugin_files: list[Path] | None, unregistered: bool) -> list[Module]:
    for path in plugin_files or ():
        passctl.use_plugin_file(path)
    return [
        passctl.parse(sys.stdin.buffer.read(), unregistered, name="<stdin>")
        if str(file) == "-"
        else passctl.load(file, unregistered)
        for file in files
    ]


def _note(text: str) -> None:
    echo(text, err=True)
