"""Hooks."""

from passctl import hookimpl


@hookimpl
def passctl_dialects() -> dict[str, str]:
    return {"shape": "passctl_shape.ops:dialect"}


@hookimpl
def passctl_rules() -> dict[str, dict[str, str]]:
    return {"reference": {"shape": "passctl_shape.evaluate"}}
