"""An op that always fails leaves its module valid, whichever pass finds its constant extents."""

import numpy as np
import pytest

import passctl

X, S, M = "tensor<6xf32>", "tensor<2xi32>", "tensor<?x?xf32>"
INDICES, ONE = "tensor<2xindex>", "tensor<1xi32>"
FOURS = f"%c = stablehlo.constant dense<4> : {S}"
RESHAPE = f"%r = stablehlo.dynamic_reshape %x, %s : ({X}, {S}) -> {M}"
DOUBLED = f"{FOURS} %s = stablehlo.add %c, %c : {S}"
ZERO = "%z = stablehlo.constant dense<0.0> : tensor<f32>"
EXTENTS = f"""%a = shape.const_shape [4, 4] : {INDICES}
  %s = shape.broadcast %a, %a : {INDICES}, {INDICES} -> {INDICES} {RESHAPE.replace(S, INDICES)}"""


def either_way(value, type):
    branch = f"{{ stablehlo.return {value} : {type} }}"
    return f'%s = "stablehlo.if"(%p) ({branch}, {branch}) : (tensor<i1>) -> {type}'


CASES = {
    "call": ("inline", f"%s = func.call @fours() : () -> {S} {RESHAPE}"),
    "branch": ("canonicalize", f"{FOURS} {either_way('%c', S)} {RESHAPE}"),
    "fold": ("fold-constants", f"{DOUBLED} {RESHAPE}"),
    "to_std": ("convert-shape-to-std", EXTENTS),
    "to_hlo": ("shape-legalize-to-stablehlo", EXTENTS),
    "rng": (
        "canonicalize",
        f"""{DOUBLED} {ZERO}
        %g = stablehlo.rng %z, %z, %s, distribution = UNIFORM : (tensor<f32>, tensor<f32>, {S}) -> tensor<3x?xf32>
        %r = stablehlo.convert %g : (tensor<3x?xf32>) -> {M}""",
    ),
    "pad": (
        "canonicalize",
        f"""%c = stablehlo.constant dense<-1> : {ONE} {either_way("%c", ONE)} {ZERO}
        %g = stablehlo.dynamic_pad %x, %z, %s, %s, %s : ({X}, tensor<f32>, {ONE}, {ONE}, {ONE}) -> tensor<?xf32>
        {FOURS.replace("%c", "%f")}
        %r = stablehlo.dynamic_broadcast_in_dim %g, %f, dims = [0] : (tensor<?xf32>, {S}) -> {M}""",
    ),
}


def guarded(body):
    """`body` runs only if `%p` is true."""
    return passctl.parse(f"""func.func @main(%x: {X}, %p: tensor<i1>, %other: {M}) -> {M} {{
      %0 = "stablehlo.if"(%p) ({{ {body} stablehlo.return %r : {M} }},
        {{ stablehlo.return %other : {M} }}) : (tensor<i1>) -> {M}
      return %0 : {M}
    }}
    func.func private @fours() -> {S} {{ {FOURS} return %c : {S} }}""")


@pytest.mark.parametrize("then", ["", ",optimize"])
@pytest.mark.parametrize("name", CASES)
def test_it_still_fails_only_if_it_runs(name, then):
    passes, body = CASES[name]
    passctl.Pipeline.parse(passes + then).run(module := guarded(body))
    module, x, other = passctl.parse(str(module)), np.zeros(6, np.float32), np.eye(2, dtype="f")
    np.testing.assert_array_equal(passctl.evaluate(module, x, np.False_, other)[0], other)
    with pytest.raises(passctl.Error, match=r"stablehlo\.(dynamic_reshape|dynamic_pad|rng)"):
        passctl.evaluate(module, x, np.True_, other)


def test_it_is_named_in_a_warning(caplog):
    passctl.Pipeline.parse("optimize").run(guarded(CASES["call"][1]))
    (message,) = caplog.messages
    assert message.startswith("warning: <string>:2:")
    assert message.endswith("must be equal, but are 6 and 16; it will fail if it runs")
