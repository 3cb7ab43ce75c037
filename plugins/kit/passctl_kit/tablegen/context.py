"""What the writers of one plugin's modules share."""

from __future__ import annotations

from collections import defaultdict

from passctl import Error
from passctl_kit.tablegen.code import Code, comment, flat, snake_case, statement, unused
from passctl_kit.tablegen.records import Record, Records

MARK = "TODO(C++)"


def short_name(cpp: str) -> str:
    """A C++ name without its namespaces."""
    return cpp.strip().rpartition("::")[2]


def full_name(definition: Record) -> str:
    """`!d.name` or `#d.name` for a type or attribute; nothing if it has no such spelling."""
    sigil = "!" if definition.is_a("TypeDef") else "#"
    prefix, mnemonic = definition["dialect"]["name"], definition["mnemonic"]
    return f"{sigil}{prefix}.{mnemonic}" if mnemonic and prefix != "builtin" else ""


def has_printer(definition: Record) -> bool:
    """Whether an op's format leaves out its name."""
    has_format = definition["assemblyFormat"] or definition["hasCustomAssemblyFormat"]
    return bool(has_format and full_name(definition))


class Constants:
    """The constants of one module. Each comes after those that it uses."""

    def __init__(self) -> None:
        self.statements: list[str] = []
        self._names: dict[tuple[str, str], str] = {}

    def add(self, title: str, value: Code, note: str = "") -> str:
        name = snake_case(title).upper()[:48].rstrip("_")
        name = name if name[:1].isalpha() else f"A_{name}"
        key = (name, flat(value))
        if key not in self._names:
            self._names[key] = name = unused(name, {"I", "O", *self._names.values()}, "_2")
            self.statements += [comment(f"{MARK}: {note}")] if note else []
            self.statements.append(statement(f"{name} = ", value))
        return self._names[key]


class Context:
    def __init__(self, records: Records, name: str) -> None:
        self.records = records
        self.dialect = _choose_dialect(records, name)
        self.prefix: str = self.dialect["name"]
        self.ops = [op for op in records.of_class("Op") if op["opDialect"] is self.dialect]
        self._by_cpp_name: dict[str, dict[str, list[tuple[list[str], Record]]]] = defaultdict(dict)
        self.enums, self.constraints = Constants(), Constants()
        self.classes: dict[Record, str] = {}
        """The types and attributes that have a Python class."""
        self.gaps: dict[str, list[str]] = defaultdict(list)
        """For each op, type or constraint, what only C++ says of it."""

    def by_cpp_name(self, kind: str, cpp: str) -> Record | None:
        """The record of a class of TableGen that stands for a C++ type, if there is just one."""
        if kind not in self._by_cpp_name:
            for record in self.records.of_class(kind):
                scopes = _scopes(_cpp_name(record))
                self._by_cpp_name[kind].setdefault(scopes[-1], []).append((scopes, record))
        wanted, home = _scopes(cpp) or [""], _scopes(self.dialect["cppNamespace"])
        alike = self._by_cpp_name[kind].get(wanted[-1], [])
        found = [(scopes, record) for scopes, record in alike if scopes[-len(wanted) :] == wanted]
        found = [(scopes, record) for scopes, record in found if scopes[:-1] == home] or found
        return found[0][1] if len(found) == 1 else None

    def constant(self, title: str, value: Code, table: Constants, note: str = "") -> str:
        """Titles lose the dialect's name, as in `Tosa_Tensor`."""
        prefix, separator, rest = title.partition("_")
        is_own = separator and prefix.lower() == self.prefix.replace("_", "")
        return table.add(rest if is_own else title, value, note)

    def gap(self, subject: str, what: str, advice: str, indent: str) -> str:
        """Lists what only C++ says, and gives the comment that marks the place for it."""
        self.gaps[subject].append(what)
        return comment(f"{MARK}: {what}. {advice}", indent)


def op_class_name(op: Record) -> str:
    """As in C++, where `Tosa_AddOp` is `AddOp`."""
    return op.name.partition("_")[2] or op.name


def _cpp_name(record: Record) -> str:
    name = (
        op_class_name(record)
        if record.is_a("Op")
        else record["cppClassName"] or record["className"]
    )
    return f"{record['cppNamespace'] or (record['dialect'] or record)['cppNamespace']}::{name}"


def _scopes(cpp: str | None) -> list[str]:
    return [scope.strip() for scope in (cpp or "").split("::") if scope.strip()]


def _choose_dialect(records: Records, name: str) -> Record:
    """The files may include those of other dialects."""
    owners = [op["opDialect"] for op in records.of_class("Op")]
    owners = owners or [each["dialect"] for each in records.of_class("AttrOrTypeDef")]
    dialects: dict[str, Record] = {dialect["name"]: dialect for dialect in owners if dialect}
    if name in dialects or len(dialects) == 1:
        return dialects.get(name) or next(iter(dialects.values()))
    if not dialects:
        raise Error("the TableGen files define no ops, types or attributes")
    raise Error(f"the files define the dialects {', '.join(dialects)}; give one of those as NAME")
