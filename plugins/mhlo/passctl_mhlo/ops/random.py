"""Random numbers."""

from __future__ import annotations

from collections.abc import Sequence

from passctl import (
    PURE,
    TAKES_SHAPE,
    UNFOLDABLE,
    Attribute,
    Enum,
    Op,
    Shaped,
    Shapes,
    Value,
    attribute,
    operand,
)
from passctl_mhlo.ops.common import (
    EXTENTS,
    TYPES,
    check_same_element,
    check_scalar,
    extents_in,
    hlo,
    tensors,
)


class _Choice(Enum):
    """`#stablehlo<name WORD>`, which MHLO spells `#mhlo.name<WORD>`."""

    def __init__(self, name: str, words: Sequence[str]) -> None:
        super().__init__(name, words)
        self._dotted = Enum(name, words, dotted=True)

    def encode(self, value: str, spelling: str) -> Attribute:
        if spelling == "mhlo":
            return self._dotted.encode(value, spelling)
        return super().encode(value, spelling)


_REALS = tensors("real numbers or i1", "bsuf")
_WORDS = tensors("integers or floats", "suf")
_DISTRIBUTION = _Choice("rng_distribution", ["UNIFORM", "NORMAL"])
_ALGORITHM = _Choice("rng_algorithm", ["DEFAULT", "THREE_FRY", "PHILOX"])


class Rng(Op, dialect=hlo, name="rng", traits=[TAKES_SHAPE], returns=_REALS):
    """Fresh random numbers: uniform from `a` up to `b`, or normal with mean `a`, deviation `b`."""

    a: Value = operand(_REALS)
    b: Value = operand(_REALS)
    output_shape: Value = operand(EXTENTS)
    distribution: str = attribute(_DISTRIBUTION, key="rng_distribution")
    syntax = {"stablehlo": "operands `,` `distribution` `=` $distribution" + TYPES}

    def shape(self, s: Shapes) -> Shaped:
        check_scalar(self.a, "'a'")
        check_scalar(self.b, "'b'")
        check_same_element(s, self.a.type, self.b.type)
        s.require(self.distribution == "UNIFORM" or self.a.type.is_float, "NORMAL takes floats")
        return Shaped(extents_in(s, self.output_shape), self.a.type.element)


class RngBitGenerator(
    Op, dialect=hlo, name="rng_bit_generator", traits=[PURE, UNFOLDABLE], results=2, returns=_WORDS
):
    """The next state of a generator, and the random bits that follow from `state`."""

    state: Value = operand(_WORDS)
    algorithm: str = attribute(_ALGORITHM, key="rng_algorithm")
    syntax = {"stablehlo": "$state `,` `algorithm` `=` $algorithm" + TYPES}

    def shape(self, s: Shapes) -> list[Shaped]:
        s.require(s.declared(1).static, "the bits must have a static shape")
        return [s.of(self.state), s.result(1)]
