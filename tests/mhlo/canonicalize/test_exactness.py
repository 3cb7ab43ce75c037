"""`optimize` on generated programs: no value changes, and once is enough."""

import pytest
from hypothesis import given, settings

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
