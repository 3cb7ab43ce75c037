"""The base of types and attributes: read-only, and equal only if identical."""

from __future__ import annotations

import dataclasses
import math
import struct
import threading
import typing
from collections.abc import Callable, Hashable, Iterator
from types import UnionType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, dataclass_transform
from weakref import ref

from passctl.errors import Error

if TYPE_CHECKING:
    from passctl.ir.dialect import Dialect
    from passctl.text.attributes import AttributeParser

__all__ = ["Attribute", "InternTable", "exact_key", "kept", "parameter_text"]

T = TypeVar("T")

if TYPE_CHECKING:
    from functools import cached_property as kept
else:

    class kept:
        """`functools.cached_property` without the lock that it has in Python 3.11."""

        def __init__(self, compute):
            self.compute, self.name, self.__doc__ = compute, compute.__name__, compute.__doc__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            instance.__dict__[self.name] = value = self.compute(instance)
            return value


class _Entry(ref[T]):
    __slots__ = ("key",)
    key: Hashable


class InternTable(Generic[T]):
    """One object per key, for as long as anything else holds that object."""

    def __init__(self) -> None:
        self._entries: dict[Hashable, _Entry[T]] = {}
        self._lock = threading.RLock()

    def get(self, key: Hashable) -> T | None:
        entry = self._entries.get(key)
        return None if entry is None else entry()

    def add(self, key: Hashable, item: T) -> T:
        """Files `item`, unless another thread was first, and returns the one that is filed."""
        entry = _Entry(item, self._forget)
        entry.key = key
        if self._entries.setdefault(key, entry) is entry:
            return item
        with self._lock:
            earlier = self._entries.setdefault(key, entry)()
            if earlier is not None:
                return earlier
            self._entries[key] = entry
        return item

    def _forget(self, entry: _Entry[T]) -> None:
        with self._lock:
            key = entry.key
            if self._entries.get(key) is entry:
                del self._entries[key]


_interned: InternTable[Any] = InternTable()


@dataclass_transform(eq_default=False)
class Attribute:
    """Compile-time data. A subclass lists its parameters as annotated, hashable fields.

    With `dialect=` and `name=`, it is written `#dialect.name<parameters>` (`!` for a type).
    For another syntax, give an assembly format as `syntax`, or override `parse` and `__str__`.
    """

    sigil: ClassVar[str] = "#"
    full_name: ClassVar[str] = ""
    _mixes_numbers: ClassVar[bool] = True
    """Off where no parameter can be a float or a bool, which makes interning quicker."""
    _format: ClassVar[Any] = None
    _defaults: ClassVar[dict[str, object]] = {}
    __match_args__: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, dialect: Dialect | None = None, name: str = "") -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # Spares `dataclass` a slow look at the class.
        dataclasses.dataclass(init=False, repr=False, eq=False)(cls)  # Sets `__match_args__`.
        cls._mixes_numbers = vars(cls).get("_mixes_numbers", True)
        cls._defaults = cls._defaults | {
            field: vars(cls)[field] for field in cls.__match_args__ if field in vars(cls)
        }
        if dialect is not None:
            cls.full_name = f"{cls.sigil}{dialect.name}.{name}"
            dialect.attributes[cls.full_name] = cls
        if "syntax" not in cls.__match_args__ and (format := getattr(cls, "syntax", None)):
            from passctl.ir.parameters import ParameterFormat

            cls._format = ParameterFormat(cls, format)

    def __new__(cls, *values: Any, **named: Any) -> Self:
        fields = cls.__match_args__
        if named or len(values) != len(fields):
            given = cls._defaults | dict(zip(fields, values, strict=False)) | named
            if given.keys() != set(fields) or len(values) > len(fields):
                raise TypeError(f"{cls.__name__} takes ({', '.join(fields)})")
            values = tuple([given[field] for field in fields])
        key: Any = (cls, exact_key(values) if cls._mixes_numbers else values)
        found: Self | None = _interned.get(key)
        if found is None:
            made = object.__new__(cls)
            state = made.__dict__
            for position, field in enumerate(fields):
                state[field] = values[position]
            found = _interned.add(key, made)
        return found  # type: ignore[no-any-return]

    @property
    def parameters(self) -> tuple[Any, ...]:
        return tuple([self.__dict__[field] for field in self.__match_args__])

    @classmethod
    def parse(cls, p: AttributeParser) -> Self:
        """Reads what follows the name."""
        if cls._format:
            return cls._format.parse(p)  # type: ignore[no-any-return]
        if not cls.__match_args__:
            return cls()
        values = p.delimited("<", p.parameter, ">")
        if len(values) != len(cls.__match_args__):
            raise Error(f"{cls.full_name} takes the parameters {', '.join(cls.__match_args__)}")
        hints = typing.get_type_hints(cls)
        for field, value in zip(cls.__match_args__, values, strict=True):
            kind = typing.get_origin(hints[field]) or hints[field]
            if isinstance(kind, type) and kind is not UnionType and not isinstance(value, kind):
                raise Error(f"'{field}' of {cls.full_name} must be of type {kind.__name__}")
        make: Callable[..., Self] = cls
        return make(*values)

    def __str__(self) -> str:
        if self._format:
            return str(self._format.text(self))
        parameters = ", ".join(map(parameter_text, self.parameters))
        return f"{self.full_name}<{parameters}>" if parameters else self.full_name

    @kept
    def text(self) -> str:
        """`str(self)`, kept."""
        return str(self)

    def stripped(self, name: str) -> str:
        """The text without the `name` of its class, such as `#d.name`, if that leaves any."""
        text, wrapped = self.text, name.replace(".", "<", 1)
        if text.startswith(f"{name}<"):
            return text[len(name) :]
        # Only a class's own parser can tell where a body without brackets ends.
        return (
            text[len(wrapped) : -1].strip() if self._format and text.startswith(wrapped) else text
        )

    @kept
    def decodings(self) -> dict[object, Any]:
        """What codecs have made of this attribute."""
        return {}

    def walk(self) -> Iterator[Attribute]:
        """This attribute and all that are nested in it."""
        pending: list[object] = [self]
        while pending:
            item = pending.pop()
            if isinstance(item, Attribute):
                yield item
                pending += item.parameters
            elif isinstance(item, tuple):
                pending += item

    def __repr__(self) -> str:
        return str(self)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is read-only; make a new one")

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), self.parameters


def exact_key(value: Any) -> Hashable:
    """Tells apart 0.0 and -0.0, and 1, 1.0 and True, which Python takes for equal."""
    if isinstance(value, tuple):
        return tuple(map(exact_key, value))
    if isinstance(value, float):
        return float, struct.pack("d", value)
    key: Hashable = (bool, value) if isinstance(value, bool) else value
    return key


def parameter_text(value: object) -> str:
    from passctl.ir.attributes import quoted
    from passctl.ir.dense import dense
    from passctl.ir.types import f64

    if isinstance(value, float):
        number = dense(value, f64)
        return number.body() if math.isfinite(value) else str(number)
    if isinstance(value, tuple):
        return f"[{', '.join(map(parameter_text, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return quoted(value) if isinstance(value, str) else str(value)
