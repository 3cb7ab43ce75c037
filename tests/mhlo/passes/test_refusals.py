"""What the tuple and spelling passes cannot do is an error that points at the op."""

import pytest

import passctl


@pytest.mark.parametrize(
    ("name", "statement", "message"),
    [
        (
            "expand-hlo-tuples",
            'mhlo.composite "my.op" %t {decomposition = @main} : (!t) -> ()',
            "needs @main with its tuples",
        ),
        (
            "hlo-legalize-to-stablehlo",
            'mhlo.trace %x, "a" : tensor<f32>',
            r"(?s)these are left:.*mhlo.trace \(1 op\)",
        ),
        (
            "hlo-legalize-to-stablehlo",
            "mhlo.custom_call @f() {custom_call_schedule = #mhlo<custom_call_schedule LATEST>} : () -> ()",
            "no way to say",
        ),
    ],
)
def test_refusal(name, statement, message):
    module = passctl.parse(
        f"""!t = tuple<tensor<f32>>
        func.func private @main(!t)
        func.func @other(%t: !t, %x: tensor<f32>) {{
          {statement}
          return
        }}"""
    )
    with pytest.raises(passctl.Error, match=message) as raised:
        passctl.Pipeline.parse(name).run(module)
    assert ":4:" in str(raised.value)
