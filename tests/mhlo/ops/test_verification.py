"""What breaks a constraint is refused, with a position and a reason."""

import contextlib
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import passctl
import peers

SAMPLES = "\n".join(
    (Path(__file__).parent / "samples" / f"{name}.mlir").read_text()
    for name in ("common", "stablehlo_only", "mhlo_only", "chlo")
)
FUNCTIONS = re.findall(r"(?ms)^  func.func @.*?^  }$", SAMPLES)
DECLARATIONS = "\n".join(re.findall(r"func.func private .*", SAMPLES))

# Each case changes the first `old` that follows `start` in the samples.
FAULTS = [
    ("stablehlo.subtract", "subtract", "xor", "integers or i1"),
    ("stablehlo.reduce_precision", "e5m2", "e0m2", "exponent bit"),
    ("stablehlo.exponential ", "TOLERANCE", "HIGHEST", "takes a tolerance"),
    ("stablehlo.iota", "dim = 1", "dim = 2", "rank 2"),
    ("stablehlo.broadcast_in_dim", "[1]", "[0]", "extent that is not 1"),
    ("stablehlo.reshape", "3x8", "3x?", "static but for one bounded axis"),
    ("stablehlo.reshape", "3x8", "3x7", "numbers of elements"),
    ("stablehlo.transpose", "[1, 0]", "[1, 1]", "permutation"),
    ("stablehlo.slice", "1:3", "3:5", "does not lie in its axis"),
    ("stablehlo.dynamic_slice", "[2]", "[7]", "extent of 7"),
    ("stablehlo.pad", "interior = [1]", "interior = [-1]", "interior padding"),
    ("stablehlo.bitcast_convert", "6x4xi8", "6x2xi8", "should be tensor<6x4xi8>"),
    ("stablehlo.gather", "i64: 1, 5", "i64: 2, 5", "slice size of 0 or 1"),
    ("stablehlo.gather", "map = [0]", "map = [0, 1]", "lengths of an index vector"),
    ("stablehlo.scatter", "window_dims = [1]", "window_dims = [0]", "outside the window"),
    ("stablehlo.dynamic_broadcast", "i64: 0", "i64: 1", "known dimensions"),
    ("stablehlo.set_dimension_size", "bounds<6>", "bounds<6, 6>", "one bound for each axis"),
    ("applies", "stablehlo.add", "stablehlo.divide", "commutative"),
    ("stablehlo.reduce_window", "i64: 2", "i64: 0", "must be positive"),
    ("stablehlo.select_and_scatter", "strides = array<i64: 2", "strides = array<i64: 1", "source"),
    ("stablehlo.sort", "dimension = 0", "dimension = 2", "must name an axis"),
    ("stablehlo.map", "i64: 0", "i64: 1", "every axis in order"),
    ("stablehlo.dot ", "HIGH", "HIGH, HIGH", "at most one precision"),
    ("stablehlo.dot_general", "[1] x [1]", "[0] x [1]", "repeat an axis"),
    ("stablehlo.dot_general", "operations = 3", "operations = 2", "no hardware"),
    ("stablehlo.convolution", "feature_group_count = 2", "feature_group_count = 1", "in a group"),
    ("stablehlo.convolution", "[b, f, 0]", "[b, b, 0]", "expected dimension numbers"),
    ("stablehlo.triangular_solve", "left_side = true", "left_side = false", "share"),
    ("stablehlo.fft", "[6]", "[8]", "the lengths"),
    ("stablehlo.batch_norm_grad", "feature_index = 1", "feature_index = 0", "feature count"),
    ("stablehlo.all_gather", "[2, 3]", "[2, 4]", "each id from 0 up"),
    ("stablehlo.all_reduce", "handle = 7", "handle = 0", "positive channel handle"),
    ("stablehlo.reduce_scatter", "4x3xf32", "4x4xf32", "no multiple of 4"),
    ("stablehlo.all_to_all", "split_count = 2", "split_count = 4", "size of a group"),
    ("stablehlo.collective_permute", "[1, 0]", "[1, 1]", "targets must be distinct"),
    ("stablehlo.create_token", "!stablehlo", "!mhlo", "works with !stablehlo.token"),
    ("stablehlo.infeed", "[[1, 0]]", "[]", "one layout for each tensor"),
    ("stablehlo.send", "type = 2", "type = 3", "must have type 2"),
    ("stablehlo.if", "%arg0)", "%arg0, %arg0)", "types? for 2 operands"),
    ("stablehlo.get_tuple_element", "[1]", "[2]", "has no item 2"),
    ("stablehlo.custom_call", "api_version = 4", "api_version = 2", "backend_config"),
    ("stablehlo.custom_call", "dense<[1, 0]>", "dense<1>", "does not put the axes"),
    ("stablehlo.custom_call", "operand_index = 0", "operand_index = 1", "has no item 1"),
    ("stablehlo.composite", "nn.gelu", "gelu", "namespace"),
    ("stablehlo.composite", "@gelu", "@relu", "no function @relu"),
    ("mhlo.topk", "k = 2", "k = 7", "k exceeds"),
    ("mhlo.async_start", '"side"', '"main"', "same execution_thread"),
    ("chlo.scan", "dimension=0", "dimension=1", "slice of each input"),
    ("chlo.ragged_dot", "ragged_dimensions = [0]", "ragged_dimensions = [1]", "no group axis"),
]


@pytest.mark.parametrize(("start", "old", "new", "reason"), FAULTS)
def test_a_broken_constraint_is_refused(start, old, new, reason):
    head, _, tail = next(text for text in FUNCTIONS if start in text).partition(start)
    text = f"{head}{(start + tail).replace(old, new, 1)}\n{DECLARATIONS}"
    with pytest.raises(passctl.Error, match=rf":\d+:\d+: .*{reason}"):
        passctl.parse(text)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("!mhlo.ticket", "unknown type"),
        ("tensor<3xf32, #stablehlo.bounds<4>>", "only a dynamic axis"),
        ("tensor<f32> {mhlo.x = #mhlo.dot<rows = [1]>}", "no key 'rows'"),
        ("tensor<f32> {mhlo.x = #mhlo.result_alias<result_index = [1]>}", "has no item 1"),
        ("tensor<i32> {mhlo.x = #mhlo.result_alias<result_index = [0]>}", "cannot alias"),
        ("tensor<f32> {mhlo.parameter_replication = [true, false]}", "one for each leaf"),
    ],
)
def test_types_and_attributes_are_checked_outside_ops(arguments, reason):
    with pytest.raises(passctl.Error, match=rf"<string>:1:\d+: .*{reason}"):
        passctl.parse(f"func.func private @f({arguments}) -> tensor<f32>")


def test_a_static_shape_must_lie_within_bounds():
    bounded = "tensor<?xf32, #stablehlo.bounds<4>>"
    program = f"func.func @f(%a: {bounded}) {{ stablehlo.abs %a : ({bounded}) -> RESULT return }}"
    assert "tensor<4xf32>" in str(passctl.parse(program.replace("RESULT", "tensor<4xf32>")))
    with pytest.raises(passctl.Error, match="exceeds the bounds"):
        passctl.parse(program.replace("RESULT", "tensor<5xf32>"))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.sampled_from(FUNCTIONS), st.data())
def test_a_changed_number_that_is_accepted_is_accepted_by_cpp(function, data):
    numbers = [*re.finditer(r"(?<=[ \[:<x])\d+(?=[ ,\]:>x])", function)]
    number, other = data.draw(st.sampled_from(numbers)), data.draw(st.integers(-1, 4))
    text = f"{function[: number.start()]}{other}{function[number.end() :]}\n{DECLARATIONS}"
    with contextlib.suppress(passctl.Error):
        assert peers.mlir_module(str(passctl.parse(text))).operation.verify()


@pytest.mark.parametrize("name", ["stablehlo.return", "mhlo.return", "sdy.return"])
def test_a_return_needs_its_types(name):
    with pytest.raises(passctl.Error, match="expected ':'"):
        passctl.parse(f"func.func @f(%a: tensor<f32>) {{ {name} %a }}")


def test_only_mhlo_convolves_beside_unnamed_axes():
    type = "tensor<1x1x1xf32>"
    program = f"""func.func @f(%a: {type}) {{
      mhlo.convolution(%a, %a) dim_numbers = [b, f, ?]x[i, o, ?]->[b, f, ?], window = {{}}
        {{batch_group_count = 1, feature_group_count = 1}} : ({type}, {type}) -> {type}
      return
    }}"""
    assert "[b, f]" in str(passctl.parse(program))
    with pytest.raises(passctl.Error, match="must name every axis"):
        passctl.parse(program.replace("mhlo", "stablehlo"))


@pytest.mark.parametrize(
    "line",
    [
        "mhlo.abs %a : !U",
        "mhlo.convert %b : (tensor<2xf32>) -> !U",
        "mhlo.get_tuple_element %t[1] : (tuple<!U, tensor<f32>>) -> tensor<f32>",
    ],
)
def test_stablehlo_needs_ranks_but_in_custom_calls(line):
    program = f"""!U = tensor<*xf32>
    func.func @f(%a: !U, %b: tensor<2xf32>, %t: tuple<!U, tensor<f32>>) {{
      stablehlo.custom_call @g(%a) : (!U) -> !U
      {line}
      return
    }}"""
    assert line.split()[0] in str(passctl.parse(program))
    with pytest.raises(passctl.Error, match=r":4:.*needs the rank"):
        passctl.parse(program.replace("mhlo.", "stablehlo."))


def test_a_reducer_keeps_the_attributes_of_its_return():
    program = """!T = tensor<f32>
    func.func @f(%x: !T) {
      stablehlo.reduce(%x init: %x) across dimensions = [] : (!T, !T) -> !T
      reducer(%a: !T, %b: !T) {
        %sum = stablehlo.add %a, %b : !T
        stablehlo.return %sum {my.note} : !T
      }
      return
    }"""
    assert "{my.note}" in str(passctl.parse(program))
