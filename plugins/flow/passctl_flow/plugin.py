"""Hooks."""

from passctl import hookimpl


@hookimpl
def passctl_dialects() -> dict[str, str]:
    return {"flow": "passctl_flow.ops.flow:dialect", "util": "passctl_flow.ops.util:dialect"}


@hookimpl
def passctl_rules() -> dict[str, dict[str, str]]:
    return {"reference": dict.fromkeys(("flow", "util"), "passctl_flow.evaluate")}
