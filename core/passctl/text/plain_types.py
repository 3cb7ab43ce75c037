"""Types that are known by their text alone, as nearly all of a model's are."""

from __future__ import annotations

import re
from typing import Any

from passctl.ir.types import TensorType, Type
from passctl.text.shaped_types import shape_of

PLAIN_TYPE = re.compile(r"tensor<((?:(?:[0-9]{1,18}|\?)x)*+)(\w+)>|[a-z]\w*+(?!\s*<)", re.ASCII)
PLAIN_TENSOR = r"tensor<[\w?]++>"
PLAIN_TENSORS = re.compile(rf"{PLAIN_TENSOR}(?:, {PLAIN_TENSOR})*+", re.ASCII)
PLAIN_FUNCTION = re.compile(rf"\(({PLAIN_TENSORS.pattern})\) -> ({PLAIN_TENSOR})", re.ASCII)


class PlainTypes(dict[str, Type | None]):
    """The type that a text spells, if that was read before or is only a new shape; else `None`."""

    def __missing__(self, text: str) -> Type | None:
        plain = PLAIN_TYPE.fullmatch(text)
        if not (plain and (element := self.get(plain[2]))):
            return None
        self[text] = found = TensorType(shape_of(plain[1]), element, None)
        return found

    def listed(self, text: str) -> list[Type] | None:
        """The same for several, with `, ` between."""
        types: list[Any] = [*map(self.__getitem__, text.split(", "))]
        return None if None in types else types
