"""What the ops compute. `passctl eval` and `--check` run these."""

import numpy as np

from passctl import Array, reference
from passctl_fused.ops import LayerNorm, Pack, Softmax


@reference
def softmax(op: Softmax, x: Array) -> Array:
    powers = np.exp(x - x.max(op.axis, keepdims=True, initial=-np.inf))
    return np.asarray(powers / powers.sum(op.axis, keepdims=True, dtype=np.float64))


@reference
def pack(op: Pack, scale: Array, bias: Array) -> Array:
    return np.concatenate([scale, bias])


@reference
def layer_norm(op: LayerNorm, x: Array, affine: Array) -> Array:
    scale, bias = np.split(affine, 2)
    rows = np.moveaxis(x, op.norm.axis, -1).astype(np.float64)
    deviation = np.sqrt(rows.var(-1, keepdims=True) + op.norm.epsilon)
    normal = (rows - rows.mean(-1, keepdims=True)) / deviation
    return np.moveaxis(np.asarray(normal * scale + bias), -1, op.norm.axis)
