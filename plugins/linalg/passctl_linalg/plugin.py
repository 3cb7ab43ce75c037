"""Hooks."""

from passctl import hookimpl


@hookimpl
def passctl_dialects() -> dict[str, str]:
    return {"linalg": "passctl_linalg.ops:dialect"}
