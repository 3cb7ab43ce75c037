"""From the Python values of an op's fields to its operands, regions and signature."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from passctl.errors import Error, UsageError, counted, suggestion
from passctl.ir.blocks import Block, Region
from passctl.ir.codecs import I32_ARRAY
from passctl.ir.fields import REQUIRED, SEGMENT_SIZES, Field
from passctl.ir.interning import Attribute, InternTable
from passctl.ir.ops import Op, initialize
from passctl.ir.shapes import Shapes, infer_types
from passctl.ir.signature import Signature, signature
from passctl.ir.types import Type
from passctl.ir.values import Value, types_of

# Spares encoding and inference when a constructor is called as it was before.
_constructed: InternTable[Signature] = InternTable()


def construct(
    op: Op,
    given: tuple[Any, ...],
    named: dict[str, Any],
    types: tuple[Type, ...] | None,
    extra: Mapping[str, Attribute] | None,
) -> None:
    cls = type(op)
    key: Any = None
    count = cls.leading_operands
    if not (named or extra) and count <= len(given) <= cls.flat_fields:
        leading = given[:count]
        key = (cls, types, given[count:], *types_of(leading))
        try:
            known = _constructed.get(key)
        except TypeError:  # A list stands for a tuple.
            known = key = None
        if known is not None:
            initialize(op, known, leading)
            return
    if named or len(given) != len(cls.fields):
        given = _bind(cls, given, dict(named))
    operands: list[Value] = []
    regions: list[Region] = []
    successors: list[Block] = []
    settings: list[Any] = []
    reusable = not extra
    for field, value in zip(cls.fields, given, strict=True):
        kind = field.kind
        if kind == "attribute":
            settings.append(tuple(value) if isinstance(value, (list, range)) else value)
            continue
        group: list[Any] = (
            operands if kind == "operand" else regions if kind == "region" else successors
        )
        if field.count == "one":
            group.append(value)
        else:
            group += _as_many(field, value)
    if cls.sized_segments:
        pairs = zip(cls.fields, given, strict=True)
        settings.append(tuple([len(_as_many(f, v)) for f, v in pairs if f.kind == "operand"]))
    if cls.result_count == 0:
        types = ()
    operand_types = types_of(operands)
    key = key or (cls, operand_types, types, *settings)
    sig = _constructed.get(key) if reusable else None
    if sig is None:
        sig = _encode(cls, operand_types, types or (), settings, extra)
        if types is None:
            initialize(op, sig, tuple(operands), regions, successors)
            s = Shapes(op, inferring=True)
            sig = sig.replace(result_types=infer_types(s))
            reusable = reusable and not (regions or s.read_values)
        # As keys, 0.0 and -0.0 are equal.
        if reusable and not any([isinstance(value, float) for value in sig.values.values()]):
            _constructed.add(key, sig)
    initialize(op, sig, tuple(operands), regions, successors)


def _bind(cls: type[Op], given: Sequence[Any], named: dict[str, Any]) -> tuple[Any, ...]:
    rest = [named.pop(field.name, field.default) for field in cls.fields[len(given) :]]
    if not (named or len(given) > len(cls.fields) or any(value is REQUIRED for value in rest)):
        return (*given, *rest)
    title, names = cls.__name__, [field.name for field in cls.fields]
    takes = f"; it takes ({', '.join(names)})"
    for name in named:
        if name in names:
            raise UsageError(f"{title} is given '{name}' twice{takes}")
        hint = suggestion(name, [*names, "type", "types", "attributes"])
        raise UsageError(f"{title} has no field '{name}'{hint or takes}")
    for name, value in zip(names[len(given) :], rest, strict=True):
        if value is REQUIRED:
            raise UsageError(f"{title} needs '{name}'{takes}")
    raise UsageError(f"{title} is given {counted(len(given), 'argument')}{takes}")


def _check_kind(cls: type[Op], field: Field, value: Any) -> None:
    """Raises unless a field other than an attribute can hold `value`."""
    kind = {"operand": Value, "region": Region, "successor": Block}[field.kind]
    if field.count == "many":
        fits = isinstance(value, Iterable) and all([isinstance(item, kind) for item in value])
    else:
        fits = isinstance(value, kind) or (value is None and field.count == "optional")
    if not fits:
        wanted = f"a list of {kind.__name__}s" if field.count == "many" else f"a {kind.__name__}"
        raise UsageError(f"{cls.__name__}.{field.name} takes {wanted}, not {value!r}") from None


def explain(cls: type[Op], given: Sequence[Any], named: dict[str, Any]) -> None:
    """After a constructor has failed, raises an error that names the argument at fault, if any."""
    for field, value in zip(cls.fields, _bind(cls, given, dict(named)), strict=True):
        if field.kind != "attribute":
            _check_kind(cls, field, value)


def _as_many(field: Field, value: Any) -> Sequence[Any]:
    return value if field.count == "many" else () if value is None else (value,)


def _encode(
    cls: type[Op],
    operand_types: tuple[Type, ...],
    types: tuple[Type, ...],
    settings: list[Any],
    extra: Mapping[str, Attribute] | None,
) -> Signature:
    if not cls.mnemonic:
        raise UsageError(f"{cls.__name__} is a family of ops; it has no name of its own")
    for type in types:
        if not isinstance(type, Type):
            raise UsageError(f"{cls.__name__} takes a Type as type=, or several as types=")
    spelling, attributes = cls.spellings[0], dict(extra or {})
    for field, value in zip(cls.attribute_fields, settings, strict=False):
        _store(attributes, cls, field, value, spelling)
    if cls.sized_segments:
        attributes[SEGMENT_SIZES] = I32_ARRAY.encode(settings[-1], spelling)
    return signature(cls, f"{spelling}.{cls.mnemonic}", operand_types, types, attributes)


def _store(
    attributes: dict[str, Attribute], cls: type[Op], field: Field, value: Any, spelling: str
) -> None:
    if field.default is not REQUIRED and (value is None or value == field.default):
        attributes.pop(field.key, None)
        return
    try:
        encoded = field.codec.encode(value, spelling)
    except (TypeError, ValueError, AttributeError, LookupError):
        encoded = None
    if not isinstance(encoded, Attribute):
        raise UsageError(
            f"{cls.__name__}.{field.name} takes {field.codec.description}, not {value!r}"
        )
    attributes[field.key] = encoded


def assign_field(op: Op, field: Field, value: Any) -> None:
    """`op.field = value`."""
    attributes = dict(op.sig.attributes)
    if field.kind == "attribute":
        _store(attributes, type(op), field, value, op.spelling)
        op.sig = op.sig.replace(attributes=attributes)
        return
    value = list(value) if field.count == "many" and isinstance(value, Iterator) else value
    _check_kind(type(op), field, value)
    fields = type(op).operand_fields
    groups = [_as_many(f, value if f is field else getattr(op, f.name)) for f in fields]
    sizes = tuple(map(len, groups))
    if type(op).sized_segments:
        attributes[SEGMENT_SIZES] = I32_ARRAY.encode(sizes, op.spelling)
    elif len({n for f, n in zip(fields, sizes, strict=True) if f.count != "one"}) > 1:
        raise Error(f"the operand lists of '{op.name}' have one length; use set_operands")
    op.set_operands([item for group in groups for item in group], attributes)
