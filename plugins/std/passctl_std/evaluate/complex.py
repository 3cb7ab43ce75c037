"""Evaluator rules for `complex`."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from passctl import Array, Op, dtype_of, reference, to_array
from passctl_std.numerics import signed_bits
from passctl_std.ops import complex


def _from_parts(real: Array, imaginary: Array) -> Array:
    """`real + 1j * imaginary` would spread a NaN or an infinity to the other part."""
    shape = np.broadcast_shapes(real.shape, imaginary.shape)
    z = np.empty(shape, np.result_type(real, np.complex64))
    z.real, z.imag = real, imaginary
    return z


def _log1p(z: Array) -> Array:
    x, y = z.real, z.imag
    near_zero = np.log1p(x * (2 + x) + y * y) / 2
    real = np.where(np.abs(z) < 0.5, near_zero, np.log(np.hypot(1 + x, y)))
    return _from_parts(real, np.arctan2(y, 1 + x))


_FUNCTIONS: dict[type[Op], Callable[..., Array]] = {
    complex.Abs: np.abs,
    complex.Add: np.add,
    complex.Angle: np.angle,
    complex.Atan2: lambda y, x: -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y)),
    complex.Conj: np.conj,
    complex.Cos: np.cos,
    complex.Create: _from_parts,
    complex.Div: np.divide,
    complex.Equal: np.equal,
    complex.Exp: np.exp,
    complex.ExpM1: np.expm1,
    complex.Im: np.imag,
    complex.Log: np.log,
    complex.Log1p: _log1p,
    complex.Mul: np.multiply,
    complex.Neg: np.negative,
    complex.NotEqual: np.not_equal,
    complex.Pow: np.power,
    complex.PowI: lambda z, n: z ** signed_bits(n),
    complex.Re: np.real,
    complex.Rsqrt: lambda z: 1 / np.sqrt(z),
    complex.Sign: lambda z: np.where(z == 0, z, _from_parts(z.real / abs(z), z.imag / abs(z))),
    complex.Sin: np.sin,
    complex.Sqrt: np.sqrt,
    complex.Sub: np.subtract,
    complex.Tan: np.tan,
    complex.Tanh: np.tanh,
}


@reference.on(*_FUNCTIONS)
def function(op: Op, *operands: Array) -> Array:
    return _FUNCTIONS[type(op)](*operands)


@reference
def constant(op: complex.Constant) -> Array:
    return to_array(op.value)


@reference
def bitcast(op: complex.Bitcast, x: Array) -> Array:
    return x.view(dtype_of(op.type))
