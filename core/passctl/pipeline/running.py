"""Pipelines, and running them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from passctl.bulk import bulk_work
from passctl.checking.settings import Check
from passctl.ir.builtin import Module
from passctl.ir.cloning import fingerprint
from passctl.pipeline.reading import read_file, read_text
from passctl.pipeline.records import Observer, PassRun
from passctl.pipeline.steps import Nested, Repeat, Step
from passctl.plugins.registry import Registry, registry, using_registry


class Pipeline:
    """Passes in order."""

    def __init__(self, steps: Iterable[Step | str]) -> None:
        """A string stands for what `parse` makes of it."""
        groups = [read_text(step) if isinstance(step, str) else (step,) for step in steps]
        self.steps = tuple([step for group in groups for step in group])
        self.settings: dict[str, Any] = {}
        """The other keys of the pipeline's file."""
        self.check: Check | None = None
        self._registry: Registry | None = None

    @classmethod
    def parse(cls, text: str) -> Pipeline:
        """From `mlir-opt`'s notation: `inline,name{option=value},func.func(cse)`."""
        return cls.reading(lambda: read_text(text))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Pipeline:
        """From a TOML file. This runs the Python files that it names as plugins."""
        settings: dict[str, Any] = {}
        pipeline = cls.reading(lambda: read_file(Path(path), settings))
        pipeline.settings, pipeline.check = settings, settings.get("check")
        return pipeline

    @classmethod
    def reading(cls, read: Callable[[], Iterable[Step]]) -> Pipeline:
        """From the steps that `read` gives. Plugin files that it loads serve no other."""
        with using_registry(registry()) as outer:
            pipeline = cls(read())
            pipeline._registry = None if registry() is outer else registry()
        return pipeline

    def plugins(self) -> AbstractContextManager[Registry]:
        """Puts the pipeline's plugin files in use, to read modules that have their dialects."""
        return using_registry(self._registry or registry())

    def run(
        self,
        module: Module,
        observers: Sequence[Observer] = (),
        *,
        check: Check | bool | None = None,
    ) -> list[PassRun]:
        """Changes the module in place. `check` overrides what the pipeline's file says."""
        check = self.check if check is None else check
        with self.plugins(), bulk_work():
            if check:
                from passctl.checking.checker import Checker

                settings = (self.check or Check()) if check is True else check
                observers = [*observers, Checker(settings, module)]
            runner = _Runner(module, observers)
            runner.run(self.steps, ())
        return runner.runs


class _Runner:
    def __init__(self, module: Module, observers: Sequence[Observer]) -> None:
        self._module = module
        self._observers = observers
        self.runs: list[PassRun] = []

    def run(self, steps: tuple[Step, ...], anchors: tuple[str, ...]) -> None:
        for step in steps:
            if isinstance(step, Nested):
                self.run(step.steps, (*anchors, step.anchor))
            elif isinstance(step, Repeat):
                self._repeat(step, anchors)
            else:
                self._apply(PassRun(step, anchors))

    def _apply(self, run: PassRun) -> None:
        for observer in self._observers:
            observer.before(run, self._module)
        previous = self.runs[-1] if self.runs else None
        if previous and previous.anchors == run.anchors == ():
            run.trace.finds_merged = previous.trace.leaves_merged
        run.apply(self._module, was_verified=bool(self.runs))
        self.runs.append(run)
        for observer in self._observers:
            observer.after(run, self._module)

    def _repeat(self, step: Repeat, anchors: tuple[str, ...]) -> None:
        state = None
        for _ in range(step.limit):
            start = len(self.runs)
            self.run(step.steps, anchors)
            said = {run.trace.changed for run in self.runs[start:]}
            if said <= {False}:
                return
            if None in said:  # A pass did not say whether it changed anything.
                previous, state = state, fingerprint(self._module)
                if state == previous:
                    return
