"""What a shape rule infers and reifies is the shape of what the evaluator rule computes."""

import numpy as np
from hypothesis import given, settings

import hlo_programs
import passctl
from passctl import DYNAMIC, Block, Builder, Evaluator, Region, Shapes
from passctl_std.ops.func import Return
from passctl_std.reify import Reifier, result_extents


def on_unknown_extents(op):
    """A block with a copy of the op whose operands, constants apart, have no static extent."""

    def erased(value):
        return value.type if value.literal else value.type.with_shape([DYNAMIC] * value.type.rank)

    operands = list(dict.fromkeys(op.operands))
    block = Block(map(erased, operands))
    copy = block.insert(op.clone(dict(zip(operands, block.arguments, strict=True))))
    return block, copy, operands


def check(op, inputs, outputs):
    if not all(map(passctl.is_tensor, [*op.sig.operand_types, *op.types])) or op.captures():
        return
    found = [output.shape for output in outputs]
    for inferred, shape in zip(passctl.ConcreteShapes(op, inputs).checked(), found, strict=True):
        assert inferred in (shape, None), op
    block, copy, operands = on_unknown_extents(op)
    try:
        copy.set_types(passctl.infer_types(Shapes(copy, inferring=True)))
    except passctl.Error:
        return  # The op's result type is given, not inferred.
    b, extents, expected = Builder(block, like=copy), [], []
    for position, shape in enumerate(found):
        assert passctl.compatible_shapes(
            copy.types[position], passctl.tensor(shape, passctl.f32)
        ), op
        for extent, actual in zip(result_extents(copy, position), shape, strict=True):
            if not isinstance(extent, passctl.Unknown):
                extents.append(Reifier(b).value(extent))
                expected.append(actual)
    copy.erase()
    b.emit(Return(extents))
    arrays = dict(zip(op.operands, inputs, strict=True))
    reified = Evaluator().region(Region(block), *map(arrays.get, operands))
    assert np.array(reified).tolist() == expected, op


@settings(max_examples=150, derandomize=True, deadline=None)
@given(hlo_programs.programs())
def test_inferred_and_reified_shapes_are_the_evaluated_ones(program):
    module = passctl.parse(program.text)
    main = passctl.find_function(module, "main")
    run = Evaluator()
    run.observe = lambda op, *arrays: check(op, *arrays) if op.parent is main else None
    run.call(main, *program.inputs)
