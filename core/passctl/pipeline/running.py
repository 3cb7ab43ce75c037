"""Runs pipelines, verifying the module after each pass."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter

from passctl.bulk import bulk_work
from passctl.errors import Error
from passctl.ir.builtin import Module
from passctl.ir.cloning import fingerprint
from passctl.ir.nodes import Op
from passctl.ir.verifier import verify
from passctl.passes.base import Pass
from passctl.pipeline.reading import read_file, read_text
from passctl.pipeline.steps import Nested, Repeat, Step
from passctl.rewrite.trace import Trace


@dataclass
class PassRun:
    """One run of one pass."""

    instance: Pass
    anchors: tuple[str, ...] = ()
    trace: Trace = field(default_factory=Trace)
    seconds: float = 0.0

    def apply(self, module: Module, *, was_verified: bool = False) -> None:
        start, name = perf_counter(), self.instance.name
        roots: list[Op] = [module]
        for anchor in self.anchors if self.instance.nestable else ():
            held = [op for root in roots for r in root.regions for b in r.blocks for op in b]
            roots = [op for op in held if anchor in (op.name, "any")]
        with self.trace.active(), bulk_work():
            try:
                for root in roots:
                    self.instance.run(root)  # type: ignore[arg-type]
            except Error:
                raise
            except Exception as error:
                cause = f"{type(error).__name__}: {error}"
                raise Error(
                    f"the pass '{name}' ({type(self.instance).__module__}) raised {cause}"
                ) from error
            try:
                if not (was_verified and self.trace.changed is False):
                    verify(module)
            except Error as error:
                raise Error(
                    f"{error.message}\nnote: the pass '{name}' left it so", error.position
                ) from None
        self.seconds = perf_counter() - start


class Observer:
    """Watches a pipeline run. It may raise an `Error` to stop it."""

    def before(self, run: PassRun, module: Module) -> None:
        pass

    def after(self, run: PassRun, module: Module) -> None:
        pass


class Pipeline:
    """Passes in order."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self.steps = tuple(steps)

    @classmethod
    def parse(cls, text: str) -> Pipeline:
        """From `mlir-opt`'s notation: `inline,name{option=value},func.func(cse)`."""
        return cls(read_text(text))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Pipeline:
        """From a TOML file."""
        return cls(read_file(Path(path)).steps)

    def run(self, module: Module, observers: Sequence[Observer] = ()) -> list[PassRun]:
        """Changes the module in place."""
        runs: list[PassRun] = []

        def run_steps(steps: tuple[Step, ...], anchors: tuple[str, ...]) -> None:
            for step in steps:
                if isinstance(step, Nested):
                    run_steps(step.steps, (*anchors, step.anchor))
                elif isinstance(step, Repeat):
                    repeat(step, anchors)
                else:
                    runs.append(run := PassRun(step, anchors))
                    for observer in observers:
                        observer.before(run, module)
                    run.apply(module, was_verified=len(runs) > 1)
                    for observer in observers:
                        observer.after(run, module)

        def repeat(step: Repeat, anchors: tuple[str, ...]) -> None:
            state = None
            for _ in range(step.limit):
                start = len(runs)
                run_steps(step.steps, anchors)
                said = {run.trace.changed for run in runs[start:]}
                if said <= {False} or (None in said and state == (state := fingerprint(module))):
                    return

        with bulk_work():
            run_steps(self.steps, ())
        return runs
