"""What one plugin's hooks name, and whether all of it is there."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from pathlib import Path

from passctl.authoring.findings import Finding, attempt
from passctl.errors import Error, suggestion
from passctl.ir.ops import Op
from passctl.passes.base import Pass
from passctl.pipeline.options import describe, option_types
from passctl.pipeline.running import Pipeline
from passctl.plugins.local import use_file
from passctl.plugins.registry import Catalog, Entry, registry
from passctl.rewrite.rules import Rule, RuleTable


class Contributions:
    """Of an installed plugin, or of a Python file, which this puts in use."""

    def __init__(self, name: str) -> None:
        self.folder: Path | None = None
        """The folder of an installed plugin's hooks."""
        if name.endswith(".py"):
            use_file(Path(name))
            name = Path(name).name
        elif name in registry().broken:
            raise Error(f"the plugin '{name}' does not load: {registry().broken[name]}")
        elif name not in registry().plugins:
            hint = suggestion(name, registry().plugins) or "; install it with pip install -e FOLDER"
            raise Error(f"the plugin '{name}' is not installed{hint}")
        elif module := inspect.getmodule(registry().manager.get_plugin(name)):
            self.folder = Path(inspect.getfile(module)).parent
        self.name, self._registry = name, registry()
        self.dialects = self._own(self._registry.dialects)
        self.passes = self._own(self._registry.passes)
        self.pipelines = self._own(self._registry.pipelines)
        self._rule_modules = [
            (table, dialect, entry)
            for (table, dialect), entries in self._registry.rule_modules.items()
            for entry in entries
            if entry.plugin == name
        ]

    def _own(self, catalog: Catalog) -> list[str]:
        return [key for key in catalog if any(e.plugin == self.name for e in catalog[key])]

    def ops(self) -> set[type[Op]]:
        dialects = filter(None, map(self._registry.dialect, self.dialects))
        return {cls for dialect in dialects for cls in dialect.ops.values()}

    def rules(self) -> list[Rule]:
        found = {
            rule.function: rule
            for name, prefix, _ in self._rule_modules
            if (dialect := self._registry.dialect(prefix))
            for table in _tables(name)
            for cls in dialect.ops.values()
            for rule in table.rules(cls)
        }
        return [rule for rule in found.values() if rule.plugin == self.name]

    def resolve(self) -> Iterator[Finding]:
        """Imports all that the hooks name."""
        plugins = self._registry
        for prefix in self.dialects:
            yield attempt(f"dialect {prefix}", self._dialect, prefix)
        for name in self._own(plugins.bare_names):
            yield attempt(f"op name {name}", lambda n: plugins.op_class(plugins.full_name(n)), name)
        for name in self.passes:
            yield attempt(f"pass {name}", self._pass, name)
        for name in self.pipelines:
            yield attempt(f"pipeline {name}", Pipeline.parse, name)
        for name in self._own(plugins.backends):
            yield attempt(f"back end {name}", self._backend, name)
        for table, prefix, entry in self._rule_modules:
            yield attempt(f"{table} rules for {prefix}", self._rules, table, prefix, entry)
        yield from self._forgotten_rules()

    def _dialect(self, prefix: str) -> None:
        dialect = self._registry.dialect(prefix)
        if dialect and prefix not in dialect.spellings:
            raise Error(f"the hook says '{prefix}', but the dialect calls itself '{dialect.name}'")

    def _pass(self, name: str) -> None:
        cls = self._registry.pass_class(name)
        if not issubclass(cls, Pass):
            raise Error(f"{cls.__name__} is no Pass")
        if cls.name != name:
            raise Error(f"the hook says '{name}', but the pass calls itself '{cls.name}'")
        for option, kind in option_types(cls).items():
            try:
                describe(kind)
            except (KeyError, IndexError):
                raise Error(f"a pipeline cannot give the option '{option}' as a {kind}") from None

    def _backend(self, name: str) -> None:
        entry = self._registry.backends.owner(name)
        if not callable(self._registry.load(entry, object)):
            raise Error(f"{entry.target} is no function")

    def _rules(self, table: str, prefix: str, entry: Entry) -> None:
        self._registry.load(entry, object)
        if not _tables(table):
            hint = suggestion(table, [other.name for other in RuleTable.all])
            raise Error(f"{entry.target} uses no table '{table}'{hint}")
        dialect = self._registry.dialect(prefix)
        if dialect is None:
            raise Error(f"there is no such dialect{suggestion(prefix, self._registry.dialects)}")
        if dialect.name != prefix:
            raise Error(f"rules for '{prefix}' go under the dialect's first name, '{dialect.name}'")

    def _forgotten_rules(self) -> Iterator[Finding]:
        """A rule that no hook names would silently never run."""
        packages = {entry.target.partition(".")[0] for *_, entry in self._rule_modules}
        packages |= {self._registry.dialects[d][0].target.partition(":")[0] for d in self.dialects}
        named = {(table, prefix) for table, prefix, _ in self._rule_modules}
        for table in RuleTable.all:
            for prefix in sorted({d for package in packages for d in table.dialects_in(package)}):
                if (table.name, prefix) not in named:
                    advice = f"add '{prefix}' under '{table.name}' in the passctl_rules hook"
                    subject = f"{table.name} rules for {prefix}"
                    yield Finding("FAILED", subject, f"they are defined, but never run: {advice}")


def _tables(name: str) -> list[RuleTable]:
    return [table for table in RuleTable.all if table.name == name]
