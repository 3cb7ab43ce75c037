"""`passctl eval`: executes a module."""

from __future__ import annotations

import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from passctl.cli import switches
from passctl.cli.console import note
from passctl.errors import Error
from passctl.ir.builtin import Module
from passctl.ir.symbols import find_function, function_type
from passctl.plugins.registry import registry
from passctl.text.files import parse_source, read_source, write_atomically


def evaluate(
    file: Annotated[Path, Argument(metavar="FILE", show_default=False)],
    more_inputs: Annotated[list[Path] | None, Argument(hidden=True)] = None,
    inputs: switches.Inputs = None,
    output: Annotated[
        Path | None, Option("-o", "--output", help="Save the results as .npz, or one as .npy.")
    ] = None,
    entry: Annotated[str, Option(help="The function to run.")] = "main",
    seed: Annotated[int, Option(min=0, help="For the inputs, if none are given.")] = 0,
    native: Annotated[bool, Option("--native", help="Compile to native code first.")] = False,
    plugin_files: switches.PluginFiles = None,
) -> None:
    """Execute a module on given or seeded inputs, and print or save its results."""
    from passctl.checking.generation import generate
    from passctl.checking.inputs import arguments_for, leaves, read_arrays

    switches.use_files(plugin_files)
    module = parse_source(read_source(str(file)))
    function = find_function(module, entry)
    call = _callable(module, entry, native)

    def run(arrays: list[Any]) -> list[Any]:
        return leaves(call(*arguments_for(function, arrays)))

    types = function_type(function).inputs
    if inputs or more_inputs:
        results = run(read_arrays([*(inputs or ()), *(more_inputs or ())]))
    else:
        results = generate(types, seed, run, list)
        if types:
            note(f"no --input was given, so the inputs are random, from seed {seed}")
    if output is not None:
        write_atomically(output, [_archive(results, output)])
    for position, result in enumerate(() if output else results):
        print(f"result {position}: {result.dtype}{list(result.shape)}\n{result}")


def _callable(module: Module, entry: str, native: bool) -> Callable[..., list[Any]]:
    from passctl.evaluation.entry import evaluate

    plugins = registry()
    if not native:
        return partial(evaluate, module, entry=entry)
    if "native" not in plugins.backends:
        raise Error(f"no plugin has a native back end{plugins.broken_hint()}")
    compile: Any = plugins.load(plugins.backends.owner("native"), object)
    compiled: Callable[..., list[Any]] = compile(module, entry=entry)
    return compiled


def _archive(results: list[Any], path: Path) -> bytes:
    import numpy as np

    stream = io.BytesIO()
    if path.suffix == ".npz":
        np.savez(stream, **{f"out{position}": result for position, result in enumerate(results)})
    elif path.suffix != ".npy":
        raise Error(f"results are saved as .npz or .npy, not as {path}")
    elif len(results) == 1:
        np.save(stream, results[0])
    else:
        raise Error(f"{path} can hold one result, but there are {len(results)}; name it .npz")
    return stream.getvalue()
