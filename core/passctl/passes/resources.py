"""The `inline-resources` pass."""

from __future__ import annotations

from typing import Any, ClassVar

from passctl.errors import Error
from passctl.ir.dense import DenseResource, dense_from_bytes
from passctl.ir.interning import Attribute
from passctl.ir.ops import Op
from passctl.ir.signature import Signature
from passctl.passes.base import Pass


class InlineResources(Pass, name="inline-resources"):
    """Turns each `dense_resource<name>` into a plain `dense<...>`, for tools that take no blobs."""

    nestable: ClassVar[bool] = True

    def run(self, module: Op) -> None:
        inlined: dict[Signature, Signature] = {}
        for op in (module, *module.walk()):
            sig = op.sig
            if sig not in inlined:
                try:
                    attributes = {key: _inlined(value) for key, value in sig.attributes.items()}
                except Error as error:
                    raise op.error(error.message) from None
                inlined[sig] = sig.replace(attributes=attributes)
            op.sig = inlined[sig]


def _inlined(part: Any) -> Any:
    """An attribute, or a parameter of one, without resources."""
    if isinstance(part, DenseResource):
        if not part.alignment:
            raise Error(f"the file does not hold the data of the resource '{part.name}'")
        return dense_from_bytes(part.data, part.type)
    if isinstance(part, tuple):
        return tuple(map(_inlined, part))
    if isinstance(part, Attribute) and any(isinstance(p, DenseResource) for p in part.walk()):
        return type(part)(*_inlined(part.parameters))
    return part
