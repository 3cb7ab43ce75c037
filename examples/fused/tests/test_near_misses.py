"""A formula that is almost a softmax or a layer norm must be left alone."""

from importlib.resources import files

import pytest

import passctl

# With a square input, a broadcast along the wrong axis still verifies.
SQUARE = (
    (files("passctl_fused") / "examples/exported.mlir").read_text().replace("tensor<?", "tensor<8")
)


def found_in(text: str) -> set[str]:
    module = passctl.parse(text)
    passctl.Pipeline.parse("to-fused").run(module, check=True)
    return {op.name for op in module.walk()} & {"fused.softmax", "fused.layer_norm"}


def test_both_are_found_as_written() -> None:
    assert found_in(SQUARE) == {"fused.softmax", "fused.layer_norm"}


def test_the_scale_may_be_missing() -> None:
    assert "fused.layer_norm" in found_in(SQUARE.replace("%6, %9", "%6, %centred"))


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("%0, %shape, dims = [0]", "%0, %shape, dims = [1]", "layer_norm"),
        ("%3, %shape, dims = [0]", "%3, %shape, dims = [1]", "layer_norm"),
        ("%scale, %shape, dims = [1]", "%scale, %shape, dims = [0]", "layer_norm"),
        ("dense<8.0>", "dense<7.0>", "layer_norm"),
        ("subtract %x, %mean", "subtract %mean, %x", "layer_norm"),
        ("multiply %centred, %centred", "multiply %x, %x", "layer_norm"),
        ("%2 init: %zero", "%2 init: %eight", "layer_norm"),
        ("%15, %shape, dims = [0]", "%15, %shape, dims = [1]", "softmax"),
        ("%11, %shape, dims = [0]", "%11, %shape, dims = [1]", "softmax"),
        ("%14 init: %zero", "%14 init: %eight", "softmax"),
        ("divide %14, %16", "divide %16, %14", "softmax"),
    ],
)
def test_a_near_miss_stays(old: str, new: str, lost: str) -> None:
    assert old in SQUARE
    assert found_in(SQUARE.replace(old, new)) == found_in(SQUARE) - {f"fused.{lost}"}
