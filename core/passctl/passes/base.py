"""The base class of passes."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any, ClassVar, Self, dataclass_transform

from passctl.ir.builtin import Module
from passctl.ir.ops import Op
from passctl.rewrite.trace import Remark, current_trace


def option(
    default: Any = dataclasses.MISSING,
    *,
    help: str = "",
    flag: str = "",
    kind: Any = None,
    minimum: float | None = None,
    writes: bool = False,
    on_steps: bool = False,
) -> Any:
    """Declares a field of a `Tool` or a `Pass`, where its type and default do not say enough.

    `flag` replaces the flag that follows from the field's name, and `kind` the type that users
    give. A path is an input unless it `writes`. With `on_steps`, a step may have the key too.
    """
    details = {"help": help, "flag": flag, "kind": kind, "minimum": minimum}
    details |= {"writes": writes, "on_steps": on_steps}
    return dataclasses.field(default=default, metadata=details)


@dataclass_transform(kw_only_default=True)
class Pass:
    """A change to a module. Its fields are its options, in TOML and on the command line.

    An option is a `bool`, `int`, `float`, `str`, `Path`, `tuple[..., ...]` or `Mapping[str, ...]`.
    """

    name: ClassVar[str]
    requires: ClassVar[Sequence[str]] = ()
    """The passes or pipelines that must come before this one in a pipeline."""
    nestable: ClassVar[bool] = False
    """Whether `run` takes any op, so that `func.func(name)` can run it on each function."""

    def __init_subclass__(cls, name: str = "", requires: Sequence[str] = ()) -> None:
        cls.name = name
        cls.requires = (*cls.requires, *([requires] if isinstance(requires, str) else requires))
        # Each method that `dataclass` compiles adds to the start-up, so two are inherited.
        dataclasses.dataclass(kw_only=True, eq=False, repr=False)(cls)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _options(other) == _options(self)

    def __repr__(self) -> str:
        options = [f"{name}={value!r}" for name, value in _options(self).items()]
        return f"{type(self).__qualname__}({', '.join(options)})"

    def run(self, module: Module) -> None:
        raise NotImplementedError

    def concerns(self, op: Op) -> bool:
        """Optional. A pipeline skips the pass if this holds of no op. Like ops are asked once."""
        return True

    def followed_by(self) -> Sequence[str]:
        """Steps, as text such as `func.func(cse)`, that a pipeline is to run after this pass."""
        return ()

    @classmethod
    def running(cls) -> Self | None:
        """The pass of this class that is under way, so that its rules can read its options."""
        found = current_trace().running
        return found if isinstance(found, cls) else None

    def count(self, statistic: str, number: int = 1) -> None:
        """Adds to a figure that `--mlir-pass-statistics` shows."""
        trace = current_trace()
        trace.statistics[statistic] += number
        trace.figures.add(statistic)

    def note_changes(self, changed: bool) -> None:
        """Optional. A module that did not change is not verified or compared again."""
        trace = current_trace()
        trace.changed = changed or bool(trace.changed)

    def wants_remarks(self) -> bool:
        return current_trace().remarks is not None

    def remark(self, op: Op, message: str) -> None:
        """Explains a decision to those who pass `--remarks`."""
        remarks = current_trace().remarks
        if remarks is not None:
            remarks.append(Remark(op.position, message))


def _options(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance)}
