"""One run of one pass, and those who watch it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from passctl.bulk import bulk_work
from passctl.errors import Error, described
from passctl.ir.builtin import Module
from passctl.ir.ops import Op
from passctl.ir.verifier import verify
from passctl.passes.base import Pass
from passctl.plugins.registry import registry
from passctl.rewrite.constant_extents import hide_invalid_constants
from passctl.rewrite.trace import Trace


@dataclass(eq=False)
class PassRun:
    instance: Pass
    anchors: tuple[str, ...] = ()
    """The ops that the pass is nested under, as in `func.func(cse)`."""
    trace: Trace = field(default_factory=Trace)
    seconds: float = 0.0
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The keys for tools that its step has, or a step around it, by the names of their fields."""

    def apply(self, module: Module, *, was_verified: bool = False, skip: bool = False) -> None:
        """Runs the pass, unless told to `skip` it, and verifies what it leaves."""
        start, self.trace.running = perf_counter(), self.instance
        with self.trace.active(), bulk_work():
            if skip:
                self.trace.changed = False
            for root in () if skip else self._roots(module):
                self._run_on(root)
            try:
                if not (was_verified and self.trace.changed is False):
                    _verify(module)
            except Error as error:
                error.message += f"\nnote: the pass '{self.instance.name}' left it so"
                raise error from None
        self.seconds = perf_counter() - start

    def _roots(self, module: Module) -> list[Op]:
        roots: list[Op] = [module]
        for anchor in self.anchors:
            if not self.instance.nestable and anchor != "builtin.module":
                break
            held = [op for root in roots for r in root.regions for b in r.blocks for op in b]
            roots = [op for op in held if anchor in (op.name, "any")]
        return roots

    def _run_on(self, root: Op) -> None:
        try:
            self.instance.run(root)  # type: ignore[arg-type]
        except (Error, MemoryError):
            raise
        except Exception as error:
            name, passes = self.instance.name, registry().passes
            owner = f" of the plugin '{passes.owner(name).plugin}'" if name in passes else ""
            raise Error(f"the pass '{name}'{owner} raised {described(error)}") from error


def _verify(module: Module) -> None:
    try:
        verify(module)
    except Error:
        if not (faults := hide_invalid_constants(module)):
            raise
        verify(module)
        import logging

        for fault in faults:
            logging.getLogger("passctl").warning("warning: %s; it will fail if it runs", fault)


class Observer:
    """Watches a pipeline run. It may raise an `Error` to stop it."""

    summary: str = ""
    """What a command prints after the run."""
    record: Any = None
    """Picklable data for `Tool.conclude`. It is taken even if the run has failed."""

    def start(self, module: Module) -> None:
        pass

    def before(self, run: PassRun, module: Module) -> None:
        pass

    def after(self, run: PassRun, module: Module) -> None:
        pass

    def finish(self, module: Module) -> None:
        """Called after the last pass, and before the module is written."""
