"""`optimize` on generated programs: no value changes, and once is enough."""

import subprocess
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import passctl
from hlo_programs import assert_same, programs
from passctl_mhlo.canonicalize.conversions import holds_all

OPTIMIZE = passctl.Pipeline.parse("optimize")


def optimized(text):
    module = passctl.parse(text)
    OPTIMIZE.run(module)
    return str(module)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(programs())
def test_optimize_keeps_every_value_and_settles(program):
    text = optimized(program.text)
    assert_same(passctl.evaluate(passctl.parse(text), *program.inputs), program.expected())
    assert optimized(text) == text


NARROW = ["i1", "i4", "ui4", "i8", "ui8", "f4E2M1FN", "f6E3M2FN", "f8E4M3", "f8E4M3FN"]
NARROW += ["f8E4M3B11FNUZ", "f8E5M2", "f8E5M2FNUZ", "f8E3M4", "f8E8M0FNU"]


@pytest.mark.parametrize("narrow", [*map(passctl.parse_type, NARROW)], ids=str)
def test_a_type_that_holds_another_has_each_of_its_values(narrow):
    patterns = bytes(range(1 << narrow.width))
    values = passctl.dense_from_bytes(patterns, passctl.tensor([len(patterns)], narrow)).values
    wider = [
        t for t in map(passctl.parse_type, [*NARROW, "f16", "bf16", "f64"]) if holds_all(t, narrow)
    ]
    assert passctl.f64 in wider
    for wide in wider:
        stored = passctl.dense(values, passctl.tensor([len(values)], wide)).values
        assert [repr(float(x)) for x in stored] == [repr(float(x)) for x in values], wide


def splat_to_bf16(element, number):
    literal = passctl.dense(number, passctl.parse_type(f"tensor<2x{element}>"))
    return f"""func.func @main() -> tensor<2xbf16> {{
      %c = stablehlo.constant {literal}
      %0 = stablehlo.convert %c : (tensor<2x{element}>) -> tensor<2xbf16>
      return %0 : tensor<2xbf16>
    }}"""


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.tuples(st.sampled_from(["f16", "f32", "f64", "f8E4M3FN", "complex<f32>"]), st.floats())
    | st.tuples(st.sampled_from(["i1", "i8", "ui32", "i64", "ui64"]), st.integers(-(2**63), 2**63))
)
@example(("f64", 1 + 2**-8 + 2**-40))  # By way of f32, these two would end on a tie.
@example(("i64", 2**60 + 2**52 + 1))
@example(("f32", 3.4e38))
@example(("f32", 1e-40))
@example(("f32", -0.0))
def test_a_splat_is_converted_to_bf16_as_at_run_time(case):
    text = splat_to_bf16(*case)
    folded = optimized(text)
    assert "convert" not in folded
    assert_same(*[passctl.evaluate(passctl.parse(each)) for each in (folded, text)])


def test_converting_a_splat_to_bf16_loads_no_library():
    script = "import sys, passctl; passctl.Pipeline.parse('optimize').run(passctl.parse(sys.argv[1])); print(*sys.modules)"
    command = [sys.executable, "-c", script, splat_to_bf16("f32", 0.1)]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "passctl_mhlo.canonicalize" in loaded
    assert not {"numpy", "ml_dtypes"} & {*loaded}
