"""The rules for CHLO alone, which the hook loads only for a module that has its ops."""

from passctl import Builder, Value, canonical
from passctl_mhlo.ops.chlo import ConstantLike
from passctl_mhlo.ops.sources import Constant


@canonical
def constant_like_static(op: ConstantLike, b: Builder) -> Value | None:
    type = op.type if op.type.static else op.type.with_shape(op.x.type.shape)
    return Constant(op.value.reshaped(type)) if type.static else None
