"""The core's own contributions, made as any plugin's are."""

from passctl.plugins.hooks import DialectEntry, hookimpl


@hookimpl
def passctl_dialects() -> dict[str, DialectEntry]:
    bare = {name: f"builtin.{name}" for name in ("module", "unrealized_conversion_cast")}
    return {"builtin": DialectEntry("passctl.ir.builtin:builtin", bare)}


@hookimpl
def passctl_passes() -> dict[str, str]:
    return {
        "canonicalize": "passctl.passes.canonicalize:Canonicalize",
        "cse": "passctl.passes.cse:EliminateCommonSubexpressions",
        "fast-math": "passctl.passes.fast_math:FastMath",
        "inline-resources": "passctl.passes.resources:InlineResources",
        "inline": "passctl.passes.inline:Inline",
        "symbol-dce": "passctl.passes.symbol_dce:DropDeadSymbols",
    }


@hookimpl
def passctl_pipelines() -> dict[str, str]:
    return {"optimize": "passctl:pipelines/optimize.toml"}


@hookimpl
def passctl_rules() -> dict[str, dict[str, str]]:
    rules = {"builtin": "passctl.rewrite.casts"}
    return {"canonical": rules, "reference": rules}
