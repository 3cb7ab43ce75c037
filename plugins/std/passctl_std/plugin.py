"""Hooks."""

from passctl import DialectEntry, hookimpl


@hookimpl
def passctl_dialects() -> dict[str, str | DialectEntry]:
    bare = {name: f"func.{name}" for name in ("func", "return", "call")}
    return {"func": DialectEntry("passctl_std.ops.func:dialect", bare)}


@hookimpl
def passctl_rules() -> dict[str, dict[str, str]]:
    return {"reference": {"func": "passctl_std.evaluate.func"}}
