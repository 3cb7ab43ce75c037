"""Hooks. They name modules by string, so nothing is imported until it is needed."""

from passctl import hookimpl

PASSCTL_API = 1


@hookimpl
def passctl_dialects() -> dict[str, str]:
    return {"fused": "passctl_fused.ops:dialect"}


@hookimpl
def passctl_passes() -> dict[str, str]:
    return {
        "fused-recognize": "passctl_fused.recognize:Recognize",
        "fused-lower": "passctl_fused.lower:Lower",
    }


@hookimpl
def passctl_pipelines() -> dict[str, str]:
    return {"to-fused": "passctl_fused:pipelines/to-fused.toml"}


@hookimpl
def passctl_rules() -> dict[str, dict[str, str]]:
    return {
        "fused-recognize": {"stablehlo": "passctl_fused.recognize"},
        "fused-lower": {"fused": "passctl_fused.lower"},
        "reference": {"fused": "passctl_fused.evaluate"},
    }
