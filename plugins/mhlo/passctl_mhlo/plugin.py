"""Hooks."""

from passctl import hookimpl

_HLO = "passctl_mhlo.ops:hlo"


@hookimpl
def passctl_dialects() -> dict[str, str]:
    return {"stablehlo": _HLO, "mhlo": _HLO, "chlo": "passctl_mhlo.ops.chlo:chlo"}


@hookimpl
def passctl_passes() -> dict[str, str]:
    return {}


@hookimpl
def passctl_rules() -> dict[str, dict[str, str]]:
    return {
        "canonical": {"stablehlo": "passctl_mhlo.canonicalize"},
        "reference": {"stablehlo": "passctl_mhlo.evaluate"},
    }
