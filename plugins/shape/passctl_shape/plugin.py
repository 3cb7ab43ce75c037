"""Hooks."""

from passctl import hookimpl

_TENSOR_OPS = ("tensor.cast", "tensor.dim", "tensor.extract")


@hookimpl
def passctl_dialects() -> dict[str, str]:
    return {"shape": "passctl_shape.ops:dialect"}


@hookimpl
def passctl_passes() -> dict[str, str]:
    passes = {
        "convert-shape-constraints": "lowering:ConvertConstraints",
        "convert-shape-to-std": "lowering:ShapeToStd",
        "remove-shape-constraints": "lowering:RemoveConstraints",
        "shape-to-shape-lowering": "to_shape:ShapeToShape",
    }
    return {
        "refine-arguments": "passctl_shape.refinement:RefineArguments",
        "refine-shapes": "passctl_shape.refinement:RefineShapes",
        **{name: f"passctl_shape.passes.{target}" for name, target in passes.items()},
    }


@hookimpl
def passctl_rules() -> dict[str, dict[str, str]]:
    return {
        "canonical": {
            "shape": "passctl_shape.canonicalize.shape",
            **dict.fromkeys(_TENSOR_OPS, "passctl_shape.canonicalize.tensor"),
        },
        "extents": {
            "shape": "passctl_shape.contents.shape",
            **dict.fromkeys(("arith", "scf", "tensor"), "passctl_shape.contents.std"),
        },
        "refine": dict.fromkeys(("shape", "cf"), "passctl_shape.refinement.rules"),
        "static-form": {"tensor": "passctl_shape.refinement.rules"},
        "to-storage": {"shape": "passctl_std.storage"},
        "reference": {"shape": "passctl_shape.evaluate"},
    }
