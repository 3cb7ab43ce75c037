"""Finds the rule behind a wrong change, and writes its cut with inputs and a pipeline."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from passctl import (
    Check,
    Error,
    Module,
    Op,
    PassRun,
    Rule,
    Subgraph,
    Trace,
    Value,
    option_values,
    registry,
    save,
    save_arrays,
    symbol_name,
)
from passctl_check.judge import Judge, Wrong
from passctl_check.model import Entry
from passctl_check.rewrites import Rewrites
from passctl_check.snapshot import Snapshot

_MOST_STEPPED_OPS = 200


class Case(NamedTuple):
    """A module on which the pass goes wrong."""

    module: Module
    entry: str | None
    inputs: Sequence[Any] = ()


def smallest_case(run: PassRun, wrong: Wrong, whole: Module, check: Check) -> Case:
    """The cut, with as much of its surroundings as the pass needs to go wrong again."""
    with suppress(Error):
        for case in _candidates(wrong):
            module = case.module.clone()
            before, rewrites = Snapshot(module), Rewrites()
            with suppress(Error):
                judge = _judge(case, check)
                PassRun(run.instance, run.anchors, Trace(listeners=[rewrites])).apply(module)
                if judge.judge(before, Snapshot(module), rewrites, check.tolerance).wrong:
                    return case
    return Case(whole, None)


def _candidates(wrong: Wrong) -> Iterator[Case]:
    cut, inputs = wrong.cut, wrong.counterexample.sample.inputs
    if cut.change.new_function:
        yield Case(cut.module(), symbol_name(cut.change.function), inputs)
        return
    yield _case(cut.module(), inputs)
    for wider in islice(cut.widened(), 3):
        yield _case(wider.module())
    # The pass may have looked at who else uses the values, or at the op that holds them.
    users = [x for value in cut.change.old for x in value.users if x.results or x.next]
    near = [op for op in users if op.block is cut.change.at.block]
    for depth in (1, 3):
        ops = [*cut.ops, *near, *Subgraph.producing(cut.change.at, depth).ops]
        yield _case(Subgraph(ops).module())
    for holder in cut.change.at.ancestors():
        if holder is cut.change.function:
            return
        yield _case(Subgraph.producing(holder, 0).module())


def _case(module: Module, inputs: Sequence[Any] = ()) -> Case:
    return Case(module, symbol_name(next(iter(module.body.block))), inputs)


def _judge(case: Case, check: Check) -> Judge:
    check = replace(check, backend=None)
    if case.entry and case.inputs:
        return Judge(check, [Entry(case.module, case.entry, check, list(case.inputs))])
    return Judge(check)


class _Stepper(Rewrites):
    """Judges each rewrite by itself, once the driver has finished with it."""

    sees_attempts = True

    def __init__(self, module: Module, judge: Judge, tolerance: float | None) -> None:
        super().__init__()
        self.culprit: Rule | None = None
        self._module, self._judge, self._tolerance = module, judge, tolerance
        self._before, self._rewrites = Snapshot(module), Rewrites()

    def rewriting(self, rule: Rule, op: Op, values: Sequence[Value | None]) -> None:
        self._rewrites.rewriting(rule, op, values)

    def trying(self, rule: Rule | None = None, op: Op | None = None) -> None:
        if self.culprit is None and self._rewrites.rules:
            after = Snapshot(self._module)
            if self._judge.judge(self._before, after, self._rewrites, self._tolerance).wrong:
                self.culprit = next(iter(self._rewrites.rules.values()))[0]
            self._before, self._rewrites = Snapshot(self._module), Rewrites()


def culprit(run: PassRun, wrong: Wrong, case: Case, check: Check) -> Rule | None:
    """Several rules may have fired in a row on one op, so the pass is stepped through."""
    rules = wrong.cut.change.rules
    if rules and len(case.module.walk_built()) <= _MOST_STEPPED_OPS:
        with suppress(Error):
            module = case.module.clone()
            stepper = _Stepper(module, _judge(case, check), check.tolerance)
            PassRun(run.instance, run.anchors, Trace(listeners=[stepper])).apply(module)
            stepper.trying()
            return stepper.culprit or rules[0]
    return next(iter(rules), None)


def write_reproducer(run: PassRun, case: Case, check: Check) -> Path:
    """Gives the pipeline file, in a new folder."""
    settings: dict[str, object] = option_values(replace(check, inputs=(), reproducer=None))
    settings |= {"entry": case.entry} if case.entry else {}
    settings |= {"inputs": ["inputs.npz"]} if case.entry and case.inputs else {}
    table = {
        "input": "module.mlir",
        "plugins": registry().files(),
        "disable": registry().disabled,
        "already-run": run.instance.requires,
        "passes": [{"name": run.instance.name, **option_values(run.instance)}],
        "check": settings or True,
    }
    try:
        if check.reproducer:
            check.reproducer.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="passctl-reproducer-", dir=check.reproducer))
        if "inputs" in settings:
            save_arrays(folder / "inputs.npz", {f"in{i}": x for i, x in enumerate(case.inputs)})
        lines = [f"{key} = {_toml(value)}\n" for key, value in table.items()]
        (folder / "pipeline.toml").write_text("".join(lines), encoding="utf-8")
    except OSError as error:
        raise Error(f"cannot write a reproducer for '{run.instance.name}': {error}") from None
    save(case.module, folder / "module.mlir", locations=case.module.has_locations())
    return folder / "pipeline.toml"


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        pairs = [f"{_toml(key)} = {_toml(item)}" for key, item in value.items()]
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, float):
        return str(value)  # JSON has other words for `inf` and `nan`.
    plain = str(value.absolute()) if isinstance(value, Path) else value
    return json.dumps(plain, ensure_ascii=False)
