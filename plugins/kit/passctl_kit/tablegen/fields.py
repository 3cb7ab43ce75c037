"""The fields of an op, from its arguments, results, regions and successors."""

from __future__ import annotations

from dataclasses import dataclass, field

import passctl as pc
from passctl_kit.tablegen import codecs
from passctl_kit.tablegen.code import INDENT, call, snake_case, statement, string, unused
from passctl_kit.tablegen.codecs import Codecs, Kind
from passctl_kit.tablegen.constraints import Constraints
from passctl_kit.tablegen.definitions import BUILTINS
from passctl_kit.tablegen.records import Record

_RESERVED = {
    *dir(pc.FunctionInterface),
    *dir(pc.CallInterface),
    *dir(type(pc.Op)),
    *BUILTINS,
    "constraints",
    "dialect",
    "spellings",
}


@dataclass
class Field:
    role: str
    """`operand`, `attribute`, `result`, `region` or `successor`."""
    key: str
    """Its name in ODS."""
    name: str
    record: Record
    """Its constraint, without `Variadic` or `Optional`."""
    count: str = "one"
    decorators: list[Record] = field(default_factory=list)
    group_sizes: str = ""
    kind: Kind | None = None
    """For an attribute. It is `None` for a property that only C++ can store."""
    default: str | None = None


class Fields:
    def __init__(self, op: Record, constraints: Constraints, kinds: Codecs) -> None:
        self._constraints, self._kinds = constraints, kinds
        self.taken = set(_RESERVED)
        self.all: list[Field] = []
        for role in ("argument", "region", "successor", "result"):
            for key, record in op[f"{role}s"]:
                if not record.is_a("DerivedAttr"):
                    self.all.append(self._field(role, key, record))
        self.names = {each.key: each.name for each in self.all}
        for operand in reversed(self.of("operand")):
            if operand.count == "one":
                break
            operand.default = "()" if operand.count == "many" else "None"

    def of(self, *roles: str) -> list[Field]:
        return [each for each in self.all if each.role in roles]

    def new_name(self, wanted: str) -> str:
        self.taken.add(name := unused(snake_case(wanted), self.taken))
        return name

    def _field(self, role: str, key: str, record: Record) -> Field:
        decorators = []
        if record.is_a("OpVariable"):
            record, decorators = record["constraint"], record["decorators"]
        if role == "argument":
            role = "operand" if record.is_a("TypeConstraint") else "attribute"
        found = Field(role, key, self.new_name(key or role), record, decorators=decorators)
        if record.is_a("Variadic", "VariadicRegion", "VariadicSuccessor"):
            found.count = "many"
        elif record.is_a("Optional"):
            found.count = "optional"
        found.group_sizes = record["segmentAttrName"] or ""
        if role in ("operand", "result"):
            found.record = record["baseType"] if found.count != "one" else record
        elif role == "attribute":
            self._choose_codec(found)
        return found

    def _choose_codec(self, found: Field) -> None:
        record = found.record
        is_property = not record.is_a("Attr")
        found.kind = (
            self._kinds.of_property(record) if is_property else self._kinds.of_attribute(record)
        )
        if found.kind is codecs.FLAG:
            found.default = "False"
        elif found.kind and record["defaultValue"]:
            found.default = codecs.default_of(record["defaultValue"], found.kind) or "None"
        elif record["isOptional"] or not found.kind:
            found.default = "None"

    def statements(self, terminator: str) -> list[str]:
        """Fields with a default come last, as in any constructor."""
        ordered = sorted(self.all, key=lambda each: (each.role == "result", bool(each.default)))
        return [self._statement(each, terminator) for each in ordered]

    def _statement(self, each: Field, terminator: str) -> str:
        head = f"pc.{each.role}{'s' * (each.count == 'many')}"
        annotation = {"region": "pc.Region", "successor": "pc.Block"}.get(each.role, "pc.Value")
        if each.role == "attribute":
            kind = each.kind or codecs.ANY
            annotation = kind.annotation + " | None" * (each.default == "None")
            key = None if each.key == each.name else string(each.key)
            # MLIR fills in the default of any attribute that is not optional, so that says nothing.
            is_filled_in = each.default not in (None, "None") and not each.record["isOptional"]
            is_elided = is_filled_in and kind is not codecs.FLAG
            declared = call(
                head,
                kind.codec,
                default=each.default,
                key=key,
                elided="True" if is_elided else None,
            )
        elif each.role in ("operand", "result"):
            sizes = string(self.names[each.group_sizes]) if each.group_sizes else None
            optional = "True" if each.count == "optional" and not each.default else None
            constraint = self._constraints.name_of(each.record) or None
            declared = call(
                head, constraint, default=each.default, optional=optional, group_sizes=sizes
            )
        else:
            declared = call(
                head,
                terminator=string(terminator) if terminator and each.role == "region" else None,
            )
        annotation = {"many": f"Sequence[{annotation}]", "optional": f"{annotation} | None"}.get(
            each.count, annotation
        )
        return statement(f"{each.name}: {annotation} = ", declared, "", INDENT)
