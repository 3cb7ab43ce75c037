"""Reified shapes, evaluated, are the shapes that the ops give."""

import numpy as np
import pytest

import passctl

REIFY = passctl.Pipeline.parse("mhlo-test-infer-shaped-type-methods")
X = np.ones((3, 4), np.float32)


def reified(statement, type, shape_type):
    module = passctl.parse(
        f"""!x = tensor<?x?xf32>
        func.func @main(%x: !x, %p: tensor<i1>, %size: tensor<2xui32>) -> ({type}, {shape_type}) {{
          %zero = stablehlo.constant dense<0.0> : tensor<f32>
          %r = {statement} -> {type}
          %s = "mhlo_test.reify_return_type_shapes"(%r) : ({type}) -> {shape_type}
          return %r, %s : {type}, {shape_type}
        }}""",
        allow_unregistered=True,
    )
    REIFY.run(module)
    return module


@pytest.mark.parametrize("element", ["index", "i32", "ui16"])
@pytest.mark.parametrize(
    ("statement", "type"),
    [
        ("stablehlo.select %p, %x, %x : (tensor<i1>, !x, !x)", "!x"),
        ("stablehlo.transpose %x, dims = [1, 0] : (!x)", "tensor<4x?xf32>"),
        ("stablehlo.concatenate %x, %x, %x, dim = 1 : (!x, !x, !x)", "!x"),
        (
            "stablehlo.pad %x, %zero, low = [1, -1], high = [0, 3], interior = [2, 0] : (!x, tensor<f32>)",
            "!x",
        ),
        ("stablehlo.dot_general %x, %x, contracting_dims = [0] x [0] : (!x, !x)", "!x"),
        ("stablehlo.dynamic_reshape %x, %size : (!x, tensor<2xui32>)", "!x"),
        (
            "stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (!x, tensor<f32>)",
            "tensor<?xf32>",
        ),
        ("chlo.broadcast_add %zero, %x : (tensor<f32>, !x)", "!x"),
        ("chlo.broadcast_add %x, %x : (!x, !x)", "!x"),
        ("tensor.concat dim(0) %x, %x : (!x, !x)", "!x"),
    ],
)
def test_shapes_agree(statement, type, element):
    module = reified(statement, type, f"tensor<?x{element}>")
    result, shape = passctl.evaluate(module, X, np.True_, np.uint32([6, 2]))
    assert shape.tolist() == list(result.shape)


def test_each_extent_is_read_once_and_long_formulas_do_not_recurse():
    count = 3000
    statement = f"stablehlo.concatenate {'%x, ' * count} dim = 0 : ({', '.join(['!x'] * count)})"
    assert str(reified(statement, "!x", "tensor<2xindex>")).count("tensor.dim") == 2


@pytest.mark.parametrize(
    ("statement", "shape_type", "message"),
    [
        (
            "stablehlo.custom_call @f(%x) : (!x)",
            "tensor<2xi64>",
            "does not follow from the operands",
        ),
        ("stablehlo.abs %x : (!x)", "tensor<3xi64>", "rank 2 does not fit"),
        ("stablehlo.abs %x : (!x)", "tensor<2xf32>", "vector of integers"),
    ],
)
def test_errors_have_a_position(statement, shape_type, message):
    with pytest.raises(passctl.Error, match=f":5:.*{message}"):
        reified(statement, "!x", shape_type)


def test_inferred_types():
    module = passctl.parse(
        """func.func @main(%x: tensor<?x4xf32>) {
          %0 = mhlo.compare LT, %x, %x : (tensor<?x4xf32>, tensor<?x4xf32>) -> tensor<?x?xi1>
          "mhlo_test.get_return_types"(%0) : (tensor<?x?xi1>) -> ()
          "mhlo_test.get_return_type_components"(%0) : (tensor<?x?xi1>) -> ()
          return
        }""",
        allow_unregistered=True,
    )
    REIFY.run(module)
    assert '"mhlo_test.return_types"(%0) {types0 = tensor<?x4xi1>}' in str(module)
    assert '{dims0 = "[?, 4]", element_type0 = i1}' in str(module)
