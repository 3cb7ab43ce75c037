"""Hooks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from passctl import DialectEntry, Module, hookimpl

if TYPE_CHECKING:
    from passctl import Graph, PassRun

_DIALECTS = ("flow", "util", "ml_program")
_FUSING = {
    "flow-identify-dispatch-regions": "passctl_flow.passes.fuse:IdentifyRegions",
    "flow-fold-compatible-dispatch-regions": "passctl_flow.passes.fuse:FoldRegions",
}


@hookimpl
def passctl_dialects() -> dict[str, str | DialectEntry]:
    return {
        "flow": "passctl_flow.ops.tensors:dialect",
        "util": "passctl_flow.ops.util:dialect",
        "ml_program": DialectEntry("passctl_flow.ops.ml_program:dialect", fallback=True),
    }


@hookimpl
def passctl_passes() -> dict[str, str]:
    return {
        **_FUSING,
        "flow-convert-to-upstream": "passctl_flow.passes.upstream:ConvertToUpstream",
        "flow-guard-control-flow": "passctl_flow.passes.guards:GuardControlFlow",
        "flow-legalize-signs": "passctl_flow.passes.signs:LegalizeSigns",
        "flow-outline-dispatch-regions": "passctl_flow.passes.outline:OutlineRegions",
        "flow-prepare": "passctl_flow.passes.prepare:Prepare",
        "flow-deduplicate-executables": "passctl_flow.passes.outline:DeduplicateExecutables",
    }


@hookimpl
def passctl_pipelines() -> dict[str, str]:
    return {name: f"passctl_flow:pipelines/{name}.toml" for name in ("to-flow", "to-iree")}


@hookimpl
def passctl_rules() -> dict[str, dict[str, str]]:
    return {
        "canonical": dict.fromkeys(("flow", "util"), "passctl_flow.canonicalize"),
        "to-upstream": dict.fromkeys(("flow", "util"), "passctl_flow.passes.upstream"),
        "fusion": {"tensor": "passctl_flow.tensor_roles"},
        "cost": dict.fromkeys(_DIALECTS, "passctl_flow.costs"),
        "prepare": dict.fromkeys(_DIALECTS, "passctl_flow.passes.upstream"),
        "to-storage": {"flow": "passctl_std.storage"},
        "reference": dict.fromkeys(_DIALECTS, "passctl_flow.evaluate"),
    }


@hookimpl
def passctl_graph(run: PassRun, module: Module) -> Graph | None:
    if run.instance.name not in _FUSING:
        return None
    from passctl_flow.dispatches import dispatch_graph, drawing
    from passctl_flow.passes.fuse import FusionPass

    assert isinstance(run.instance, FusionPass)
    return drawing(dispatch_graph(module, run.instance.policy()))
