"""Hooks."""

from passctl import hookimpl


@hookimpl
def passctl_dialects() -> dict[str, str]:
    return {"shape": "passctl_shape.ops:dialect"}
