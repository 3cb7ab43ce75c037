"""Hooks."""

from passctl import hookimpl


@hookimpl
def passctl_dialects() -> dict[str, str]:
    return {
        "linalg": "passctl_linalg.ops:dialect",
        "linalg_ext": "passctl_linalg.extensions:dialect",
    }


@hookimpl
def passctl_rules() -> dict[str, dict[str, str]]:
    return {
        "linalg-generalize": {"linalg": "passctl_linalg.generalization"},
        "linalg-unit-extents": {"linalg": "passctl_linalg.layout.unit_extents"},
        "linalg-reshapes": {"tensor": "passctl_linalg.layout.nests"},
        "linalg-propagate-layouts": dict.fromkeys(
            ("linalg", "tensor"), "passctl_linalg.layout.propagation"
        ),
        "fusion": {"linalg": "passctl_linalg.roles"},
        "cost": dict.fromkeys(("linalg", "linalg_ext"), "passctl_linalg.costs"),
        "reference": {
            "linalg": "passctl_linalg.evaluate",
            "linalg_ext": "passctl_linalg.evaluate.extensions",
        },
    }


@hookimpl
def passctl_passes() -> dict[str, str]:
    return {
        "canonicalize-dynamic-shapes": "passctl_linalg.dynamic_shapes:CanonicalizeDynamicShapes",
        "convert-to-linalg": "passctl_linalg.lowering.conversion:ConvertToLinalg",
        "linalg-generalize-named-ops": "passctl_linalg.generalization:GeneralizeNamedOps",
        "linalg-fold-unit-extent-dims": "passctl_linalg.layout.unit_extents:FoldUnitExtents",
        "linalg-pad-in-regions": "passctl_linalg.padding:PadInRegions",
        "linalg-propagate-layouts": "passctl_linalg.layout.propagation:PropagateLayouts",
        "linalg-merge-elementwise-in-regions": "passctl_linalg.merging:MergeInRegions",
        "linalg-fuse-elementwise-ops": "passctl_linalg.fusion:FuseElementwise",
    }
