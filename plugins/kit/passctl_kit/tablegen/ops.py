"""Writes the class of one op."""

from __future__ import annotations

import re

from passctl_kit.tablegen import formats
from passctl_kit.tablegen.code import (
    INDENT,
    Text,
    call,
    comment,
    docstring,
    listed,
    statement,
    string,
)
from passctl_kit.tablegen.codecs import Codecs
from passctl_kit.tablegen.constraints import Constraints
from passctl_kit.tablegen.context import Context
from passctl_kit.tablegen.fields import Fields
from passctl_kit.tablegen.records import Record
from passctl_kit.tablegen.traits import Traits

_DEFAULT_DIALECT = re.compile(r'getDefaultDialect\(\)\s*\{\s*return\s*"(\w+)"')
_DELIMITERS = {"Paren": "()", "Square": "[]", "LessGreater": "<>", "Braces": "{}"}


class OpWriter:
    def __init__(self, context: Context, constraints: Constraints, op: Record) -> None:
        self._context, self._constraints, self._op = context, constraints, op
        self._name = f"{context.prefix}.{op['opName']}"
        self._traits = Traits(context, op)
        self._fields = Fields(op, constraints, Codecs(context, "attributes."))
        self._directives: dict[str, str] = {}
        self._body: list[str] = []
        self._methods: list[str] = []
        self.has_syntax = False
        """Whether the class has all of the op's custom syntax."""

    def statement(self, title: str) -> str:
        op, traits, fields = self._op, self._traits, self._fields
        found = traits.listed(fields)
        default = _DEFAULT_DIALECT.search(op["extraClassDeclaration"] or "")
        head = call(
            title,
            "pc.Op",
            dialect="dialect",
            name=string(op["opName"]),
            traits=listed(found) if found else None,
            results=None if fields.of("result") else "0",
            sized_segments="True" if "AttrSizedOperandSegments" in traits.titles else None,
            sized_results="True" if "AttrSizedResultSegments" in traits.titles else None,
            default_dialect=default and string(default[1]),
        )
        terminators = traits.ops_in("SingleBlockImplicitTerminator")
        self._body += fields.statements(terminators[0] if terminators else "")
        self._add_syntax()
        self._add_checks()
        self._add_interfaces()
        summary = docstring(op["summary"] or f"`{self._name}`")
        parts = filter(None, [summary, "\n".join(self._body), *self._methods])
        return statement("class ", head, ":") + "\n" + "\n\n".join(parts)

    def _gap(self, what: str, advice: str) -> None:
        self._body.append(self._context.gap(self._name, what, advice, INDENT))

    def _add_syntax(self) -> None:
        op, fields = self._op, self._fields
        is_in_cpp = op["hasCustomAssemblyFormat"] and not op["assemblyFormat"]
        required = {each.key for each in fields.of("attribute") if not each.default}
        if is_in_cpp and self._traits.is_function(fields) and len(required) == 2:
            self._gap("any difference from the usual syntax of functions", "Change `syntax`.")
            self._body.append(f"{INDENT}syntax = pc.FUNCTION_SYNTAX")
            self.has_syntax = True
        elif is_in_cpp:
            self._gap(
                "syntax", "Give a format as `syntax`; until then the op has the generic form."
            )
        elif op["assemblyFormat"]:
            format = self._with_properties(formats.renamed(op["assemblyFormat"], fields.names))
            if unknown := self._unknown_results(format):
                self._gap(
                    f"the type of {', '.join(unknown)}",
                    "Write a `shape` rule, and set `syntax` to:",
                )
                self._body.append(comment(format, INDENT))
                return
            self.has_syntax = True
            format = formats.with_directives(format, self._directive)
            self._body.append(statement("syntax = ", Text(format), "", INDENT))

    def _with_properties(self, format: str) -> str:
        """A property may bring its own syntax."""
        for each in self._fields.of("attribute"):
            use = re.compile(rf"\${each.name}\b(?![^()`]*\)[^?:])")
            if each.kind is None:
                format = use.sub(f"custom<{each.key}Property>(${each.name})", format)
            elif each.record.is_a("NamedEnumPropWithAttrForm", "NamedEnumProp"):
                clause = f"`{each.record['mnemonic']}` `<` ${each.name}^ `>`"
                format = format.replace(f"(${each.name}^)?", f"({clause})?")
        return format

    def _unknown_results(self, format: str) -> list[str]:
        fields, known = self._fields, formats.typed_names(format)
        if "results" in known:
            return []
        known |= {each.name for each in fields.of("operand", "attribute")}
        known |= {each.name for each in fields.of("result") if self._constraints.built(each.record)}
        known = self._traits.follows_from(known)
        return [each.name for each in fields.of("result") if each.name not in known]

    def _directive(self, name: str, arguments: list[str]) -> str:
        """Declares a custom directive, and gives its name in the class."""
        delimiter = arguments[-1].strip('"').rpartition("Delimiter::")[2]
        is_index_list = name == "DynamicIndexList" and all(
            each == '"{}"' or "Delimiter::" in each for each in arguments[2:]
        )
        if is_index_list:
            brackets = _DELIMITERS.get(delimiter, "[]")
            value = f"ods.DynamicIndexList({'' if brackets == '[]' else string(brackets)})"
        else:
            value, self.has_syntax = f"ods.Unwritten({string(name)})", False
        if value not in self._directives:
            self._directives[value] = self._fields.new_name(name)
            if not is_index_list:
                self._gap(f"custom<{name}>", "Put an object with `parse` and `print` here.")
            self._body.append(f"{INDENT}{self._directives[value]} = {value}")
        return self._directives[value]

    def _add_checks(self) -> None:
        unchecked = self._traits.unchecked
        if self._op["hasVerifier"] or self._op["hasRegionVerifier"] or unchecked:
            also = f" Check too: {'; '.join(unchecked)}." if unchecked else ""
            self._gap("verifier", f"Write it as `shape` or `verify`.{also}")
        if (
            self._op["hasFolder"]
            or self._op["hasCanonicalizer"]
            or self._op["hasCanonicalizeMethod"]
        ):
            self._gap("simplifications", "Write them as `pc.canonical` rules.")
        lines = []
        for each in self._fields.of("region"):
            if each.count == "one" and each.record.is_a("SizedRegion"):
                count = each.record["blocks"]
                message = string(f"'{each.name}' must have {count} block{'s' * (count != 1)}")
                check = call("s.require", f"len(self.{each.name}.blocks) == {count}", message)
                lines.append(statement("", check, "", 2 * INDENT))
        if lines:
            self._add_method("shape(self, s: pc.Shapes) -> None", *lines)

    def _add_interfaces(self) -> None:
        traits = self._traits
        if not traits.titles.isdisjoint(["RegionBranchOpInterface", "BranchOpInterface"]):
            self._gap("control flow", "Derive from `pc.ControlFlowInterface` to state it.")
        if traits.is_call(self._fields):
            self._gap("inlining", "If this is a plain call, remove `can_inline`.")
            self._add_method("can_inline(self) -> bool", f"{2 * INDENT}return False")
        if effects := traits.effects(self._fields):
            body = statement("return ", listed(effects), "", 2 * INDENT)
            self._add_method("effects(self) -> list[pc.Effect]", body)
        elif "MemoryEffectOpInterface" in traits.titles:
            self._gap("effects", "Write `effects`; until then the op may do anything.")

    def _add_method(self, signature: str, *lines: str) -> None:
        self._methods.append("\n".join([f"{INDENT}def {signature}:", *lines]))
