"""Hooks."""

from passctl import hookimpl

_HLO = "passctl_mhlo.ops:hlo"
_EVALUATE = "passctl_mhlo.evaluate"
_LOWER = "passctl_mhlo.to_linalg"
_COLLECTIVES = (
    "all_gather", "all_reduce", "all_to_all", "async_done", "async_start", "collective_broadcast",
    "collective_permute", "collective_reduce", "cross-replica-sum", "partition_id",
    "reduce_scatter", "replica_id",
)  # fmt: skip
_TRANSFERS = ("infeed", "outfeed", "recv", "send")


@hookimpl
def passctl_dialects() -> dict[str, str]:
    return {
        "stablehlo": _HLO,
        "mhlo": _HLO,
        "chlo": "passctl_mhlo.ops.chlo:chlo",
        "check": "passctl_mhlo.ops.check:check",
        "interpreter": "passctl_mhlo.ops.interpreter:interpreter",
        "sdy": "passctl_mhlo.ops.sdy:sdy",
    }


@hookimpl
def passctl_passes() -> dict[str, str]:
    passes = {
        "chlo-legalize-to-stablehlo": "decompose:DecomposeChlo",
        "expand-hlo-tuples": "tuples:ExpandTuples",
        "hlo-legalize-to-stablehlo": "spelling:ToStablehlo",
        "mhlo-flatten-tuple": "tuples:FlattenTuples",
        "mhlo-test-infer-shaped-type-methods": "reify:ReifyShapes",
        "mhlo-to-linalg-on-tensors": "to_linalg:HloToLinalg",
        "sdy-drop-shardings": "shardings:DropShardings",
        "sdy-lower-manual-computations": "shardings:LowerManualComputations",
        "shape-legalize-to-stablehlo": "legalize_shapes:ShapeToHlo",
        "stablehlo-legalize-composite-to-call": "composites:CompositeToCall",
        "stablehlo-legalize-quant-to-math": "quantized:QuantToMath",
        "stablehlo-legalize-quantized-op-to-qdq": "quantized:QuantizedToQdq",
        "stablehlo-legalize-to-hlo": "spelling:ToMhlo",
        "stablehlo-simulate-devices": "simulate:SimulateDevices",
        "stablehlo-refine-arguments": "refine:RefineArguments",
        "stablehlo-refine-shapes": "refine:RefineShapes",
    }
    return {name: f"passctl_mhlo.passes.{target}" for name, target in passes.items()}


@hookimpl
def passctl_pipelines() -> dict[str, str]:
    return {"to-linalg": "passctl_mhlo:pipelines/to-linalg.toml"}


@hookimpl
def passctl_rules() -> dict[str, dict[str, str | list[str]]]:
    every_dialect = ("stablehlo", "chlo", "check", "sdy")
    return {
        "canonical": {
            "stablehlo": ["passctl_mhlo.canonicalize", "passctl_mhlo.dynamism.canonicalize"],
            "chlo": ["passctl_mhlo.canonicalize", "passctl_mhlo.canonicalize.chlo"],
        },
        "cost": dict.fromkeys(every_dialect, "passctl_mhlo.costs"),
        "decompose": {
            "stablehlo": "passctl_mhlo.decompose",
            "chlo": ["passctl_mhlo.decompose", "passctl_mhlo.dynamism.broadcasts"],
        },
        "extents": {"stablehlo": "passctl_mhlo.dynamism.contents"},
        "fast-math": {"stablehlo": "passctl_mhlo.fast_math"},
        "fusion": dict.fromkeys(every_dialect, "passctl_mhlo.fusion"),
        "prepare": {"stablehlo": "passctl_mhlo.prepare", "sdy": "passctl_mhlo.prepare.shardings"},
        "reference": {
            **dict.fromkeys(("stablehlo", "chlo"), _EVALUATE),
            **{f"stablehlo.{name}": f"{_EVALUATE}.collectives" for name in _COLLECTIVES},
            **{f"stablehlo.{name}": f"{_EVALUATE}.transfers" for name in _TRANSFERS},
            **{name: [_EVALUATE, f"{_EVALUATE}.sharded"] for name in ("sdy", "interpreter")},
            "stablehlo.custom_call": f"{_EVALUATE}.custom_calls",
            "check": [_EVALUATE, f"{_EVALUATE}.checks"],
        },
        "refine": {"stablehlo": [f"passctl_mhlo.dynamism.{m}" for m in ("refine", "custom_calls")]},
        "static-form": {"stablehlo": "passctl_mhlo.dynamism.refine"},
        "to-linalg": {
            **dict.fromkeys(("stablehlo", "sdy"), _LOWER),
            "chlo": [_LOWER, f"{_LOWER}.chlo"],
            "stablehlo.cholesky": f"{_LOWER}.solvers",
            "stablehlo.custom_call": f"{_LOWER}.dynamic_calls",
            "stablehlo.fft": f"{_LOWER}.fourier",
            "stablehlo.optimization_barrier": f"{_LOWER}.barriers",
            "stablehlo.sort": [f"{_LOWER}.keys", f"{_LOWER}.sort"],
            "stablehlo.triangular_solve": f"{_LOWER}.solvers",
            "stablehlo.xla.rng_get_and_update_state": f"{_LOWER}.random",
        },
        "to-storage": dict.fromkeys(every_dialect, "passctl_mhlo.to_storage"),
        "to-upstream": dict.fromkeys(("stablehlo", "check"), "passctl_mhlo.assertions"),
    }
