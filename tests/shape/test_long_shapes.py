"""A splat that is far too long for a shape is refused, not expanded."""

import pytest

import passctl

PROGRAM = """!S = tensor<1000000000000xindex>
func.func @main() -> index {
  %ones = arith.constant dense<1> : !S
  %count = shape.num_elements %ones : !S -> index
  return %count : index
}"""
REFUSAL = r":4:.*extents are too many for a shape"


def test_by_the_evaluator():
    with pytest.raises(passctl.Error, match=REFUSAL):
        passctl.evaluate(passctl.parse(PROGRAM))


@pytest.mark.parametrize("name", ["convert-shape-to-std", "shape-legalize-to-stablehlo"])
def test_by_lowerings(name):
    with pytest.raises(passctl.Error, match=REFUSAL):
        passctl.Pipeline.parse(name).run(passctl.parse(PROGRAM))


@pytest.mark.parametrize("axis", [2**62, -(2**62)])
def test_a_split_far_outside_the_shape_makes_no_long_one(axis):
    module = passctl.parse(f"""func.func @main(%s: tensor<2xindex>) -> tensor<?xindex> {{
      %axis = arith.constant {axis} : index
      %0:2 = "shape.split_at"(%s, %axis) : (tensor<2xindex>, index) -> (tensor<?xindex>, tensor<?xindex>)
      return %0#0 : tensor<?xindex>
    }}""")
    passctl.Pipeline.parse("convert-shape-to-std").run(module)
    assert "shape." not in str(module)
