"""Finds plugins, and records which of them owns each dialect, pass, pipeline and rule."""

from __future__ import annotations

import os
import pkgutil
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pluggy

from passctl.errors import Error, UsageError, described, raised_at, suggestion
from passctl.ir.builtin import Module, Unregistered
from passctl.ir.dialect import Dialect
from passctl.ir.ops import Op
from passctl.plugins import core, hooks
from passctl.plugins.discovery import entry_points

T = TypeVar("T")
GROUP = "passctl"
DISABLE_VARIABLE = "PASSCTL_DISABLE"


class Entry(NamedTuple):
    """An import string, and the plugin that gave it."""

    plugin: str
    target: str


Offer = tuple[dict[Any, list[Entry]], Any, str]
"""A catalog, a key in it, and an import string."""


class Catalog(dict[str, list[Entry]]):
    """Who offers each name of one kind. A clash is an error only for those who use the name."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def owner(self, name: str) -> Entry:
        first, *others = self[name]
        if others:
            plugins = f"'{first.plugin}' and '{others[0].plugin}'"
            raise Error(f"the plugins {plugins} both define the {self.kind} '{name}'")
        return first


class Registry:
    """The contributions of some plugins, in the order of their names."""

    def __init__(self) -> None:
        self._implementations: dict[str, object] = {}
        self.plugins: dict[str, str] = {}
        """Each working plugin, and where it came from."""
        self.broken: dict[str, str] = {}
        """Each plugin that could not be loaded, and why."""
        self.disabled: list[str] = []
        """The plugins that the user has left out."""
        self.dialects = Catalog("dialect")
        self.fallback_dialects = Catalog("dialect")
        """Those that `dialects` has only as long as no other plugin takes their prefix."""
        self.added_ops = Catalog("op")
        self.bare_names = Catalog("op name")
        self.passes = Catalog("pass")
        self.pipelines = Catalog("pipeline")
        self.backends = Catalog("back end")
        self.commands = Catalog("command")
        self.tools = Catalog("tool")
        self.rule_modules: dict[tuple[str, str], list[Entry]] = {}
        self.derived: dict[object, Any] = {}
        """What others work out from the contributions. Adding a plugin clears it."""
        self._loaded: dict[str, Dialect] = {}
        self._idle: pluggy.PluginManager | None = None
        """A manager without plugins. A new one for each trial would slow the start-up."""

    @classmethod
    def discover(cls, disabled: Collection[str] = ()) -> Registry:
        """The core and every installed plugin. Those that are `disabled` are not imported."""
        found = cls()
        found.add("core", core, "passctl")
        for name, target in entry_points(GROUP):
            if name in disabled:
                found.disabled.append(name)
                continue
            try:
                found.add(
                    name, pkgutil.resolve_name(target if ":" in target else f"{target}:"), target
                )
            except Exception as error:
                place = f" (at {at})" if (at := raised_at(error)) else ""
                found.broken[name] = f"{target}: {described(error)}{place}"
        return found

    def without(self, names: Collection[str]) -> Registry:
        """A new registry of all plugins but those named."""
        rest = Registry()
        rest.broken = {name: why for name, why in self.broken.items() if name not in names}
        rest.disabled = [*self.disabled, *[name for name in self.plugins if name in names]]
        for name, source in self.plugins.items():
            if name not in names:
                rest.add(name, self._implementations[name], source)
        return rest

    def add(self, name: str, plugin: object, source: str = "") -> None:
        """Adds a module or object with hook implementations, whole or not at all."""
        if name in self.plugins:
            raise Error(f"the name '{name}' is taken by the plugin {self.plugins[name]}")
        version = getattr(plugin, "PASSCTL_API", hooks.API_VERSION)
        if version != hooks.API_VERSION:
            raise Error(
                f"it is written for hook API {version}, but this is API {hooks.API_VERSION}"
            )
        offers = self._try(name, plugin)
        for _, key, target in offers:
            if not isinstance(target, str):
                raise Error(f"a hook must give {key!r} as an import string, not as {target!r}")
        for catalog, key, target in offers:
            catalog.setdefault(key, []).append(Entry(name, target))
        for prefix, fallbacks in self.fallback_dialects.items():
            others = [entry for entry in self.dialects.get(prefix, []) if entry not in fallbacks]
            self.dialects[prefix] = others or list(fallbacks)
        self._implementations[name] = plugin
        self.plugins[name] = source or name
        self.derived.clear()

    def _try(self, name: str, plugin: object) -> list[Offer]:
        """Calls a plugin's hooks alone, so that a fault shows before others can be affected."""
        trial, self._idle = self._idle or _manager_of({}), None
        trial.register(plugin, name)
        try:
            trial.check_pending()
        except pluggy.PluginValidationError:
            specs = [key for key in vars(hooks) if key.startswith(GROUP)]
            callers = vars(trial.hook).items()
            unknown = next(
                key for key, hook in callers if key not in specs and hook.get_hookimpls()
            )
            raise Error(f"there is no hook '{unknown}'{suggestion(unknown, specs)}") from None
        offers = list(self._offers(trial.hook))
        trial.unregister(plugin, name)
        self._idle = trial
        return offers

    @property
    def manager(self) -> pluggy.PluginManager:
        """Calls a hook of all plugins. Most commands call none."""
        if _manager_of not in self.derived:
            self.derived[_manager_of] = _manager_of(self._implementations)
        manager: pluggy.PluginManager = self.derived[_manager_of]
        return manager

    def _offers(self, hook: pluggy.HookRelay) -> Iterator[Offer]:
        for prefix, entry in _answer(hook.passctl_dialects).items():
            target, bare, fallback = hooks.DialectEntry(entry) if isinstance(entry, str) else entry
            yield self.fallback_dialects if fallback else self.dialects, prefix, target
            yield from [(self.bare_names, short, full) for short, full in bare.items()]
        for catalog, offer in (
            (self.added_ops, hook.passctl_ops),
            (self.passes, hook.passctl_passes),
            (self.pipelines, hook.passctl_pipelines),
            (self.backends, hook.passctl_backends),
            (self.commands, hook.passctl_commands),
            (self.tools, hook.passctl_tools),
        ):
            yield from [(catalog, *item) for item in _answer(offer).items()]
        for table, by_dialect in _answer(hook.passctl_rules).items():
            for dialect, modules in by_dialect.items():
                for module in [modules] if isinstance(modules, str) else modules:
                    yield self.rule_modules, (table, dialect), module

    def load(self, entry: Entry, kind: type[T]) -> T:
        """Imports what an entry names."""
        try:
            found = sys.modules.get(entry.target) or pkgutil.resolve_name(entry.target)
        except UsageError:
            raise
        except Exception as error:
            cause = described(error)
            raise Error(
                f"the plugin '{entry.plugin}' cannot load {entry.target}: {cause}"
            ) from error
        if not isinstance(found, kind):
            raise Error(f"{entry.target} of the plugin '{entry.plugin}' is no {kind.__name__}")
        return found

    def broken_hint(self) -> str:
        """A clause for "not found" errors, since a broken or disabled plugin may be the cause."""
        notes = [f"the plugin '{name}' is broken: {why}" for name, why in self.broken.items()]
        if self.disabled:
            notes.append(f"these plugins are disabled: {', '.join(self.disabled)}")
        return "".join([f"\nnote: {note}" for note in notes])

    def dialect(self, prefix: str) -> Dialect | None:
        if prefix not in self._loaded:
            if prefix not in self.dialects:
                return None
            self._loaded[prefix] = self.load(self.dialects.owner(prefix), Dialect)
        return self._loaded[prefix]

    def is_taken(self, prefix: str) -> bool:
        """Whether a plugin has a dialect of this prefix that would not yield to another."""
        return self.dialects.get(prefix) != self.fallback_dialects.get(prefix)

    def full_name(self, name: str) -> str:
        return self.bare_names.owner(name).target if name in self.bare_names else name

    def has_op(self, name: str) -> bool:
        dialect = self.dialect(name.partition(".")[0])
        return dialect is not None and (name in dialect.ops or name in self.added_ops)

    def op_names(self, prefix: str) -> list[str]:
        """The ops of a dialect under one of its prefixes, with those that other plugins add."""
        dialect = self.dialect(prefix)
        names = dict.fromkeys([*dialect.ops, *self.added_ops]) if dialect else {}
        return [name for name in names if name.startswith(f"{prefix}.")]

    def _added_op(self, name: str, dialect: Dialect) -> type[Op]:
        entry, prefix = self.added_ops.owner(name), name.partition(".")[0]
        if name in dialect.ops:
            plugins = f"'{self.dialects.owner(prefix).plugin}' and '{entry.plugin}'"
            raise Error(f"the plugins {plugins} both define the op '{name}'")
        cls: type[Op] = self.load(entry, type)
        if not (issubclass(cls, Op) and name in [f"{s}.{cls.mnemonic}" for s in cls.spellings]):
            raise Error(f"{entry.target} of the plugin '{entry.plugin}' is not the op '{name}'")
        return cls

    def op_class(self, name: str, *, allow_unregistered: bool = False) -> type[Op]:
        prefix, dot, _ = name.partition(".")
        dialect = self.dialect(prefix)
        if dialect and name in self.added_ops:
            return self._added_op(name, dialect)
        if dialect and name in dialect.ops:
            return dialect.ops[name]
        if allow_unregistered and name:
            return Unregistered
        if dialect:
            hint = suggestion(name, self.op_names(prefix)) + self.broken_hint()
            raise Error(f"the dialect '{prefix}' has no op '{name}'{hint}")
        if not dot:
            raise Error(
                f"unknown op '{name}'{suggestion(name, self.bare_names)}{self.broken_hint()}"
            )
        hint = suggestion(prefix, self.dialects) or (
            "; install its plugin, or give the op in generic form and allow unregistered dialects"
        )
        raise Error(
            f"unknown op '{name}': no plugin has the dialect '{prefix}'{hint}{self.broken_hint()}"
        )

    def pass_class(self, name: str) -> type[Any]:
        return self.load(self.passes.owner(name), type)

    def pipeline_path(self, name: str) -> Path:
        entry = self.pipelines.owner(name)
        package, _, path = entry.target.partition(":")
        module: Any = self.load(Entry(entry.plugin, package), object)
        return Path(module.__file__).parent / path

    def backend(self, name: str) -> Callable[..., Callable[..., list[Any]]]:
        """From `(module, entry=)` to a function of arrays."""
        if name not in self.backends:
            hint = suggestion(name, self.backends) or f"; there are: {', '.join(self.backends)}"
            raise Error(f"no plugin has the back end '{name}'{hint}{self.broken_hint()}")
        entry = self.backends.owner(name)
        found = self.load(entry, object)
        if not callable(found):
            raise Error(f"{entry.target} of the plugin '{entry.plugin}' is no function")
        return found

    def files(self) -> list[Path]:
        """The single Python files that are in use as plugins."""
        return [Path(source) for source in self.plugins.values() if os.path.isabs(source)]

    def decode(self, data: bytes, name: str) -> str | None:
        text: str | None = self.manager.hook.passctl_decode(data=data, name=name)
        return text

    def text_of(self, program: object) -> str:
        text: str | None = self.manager.hook.passctl_text(program=program)
        if text is None:
            hint = "; passctl.load reads a file" if hasattr(program, "__fspath__") else ""
            raise Error(f"no plugin makes a module of a {type(program).__name__}{hint}")
        return text

    def encode(self, module: Module, suffix: str) -> bytes | None:
        data: bytes | None = self.manager.hook.passctl_encode(module=module, suffix=suffix)
        return data


def _manager_of(plugins: Mapping[str, object]) -> pluggy.PluginManager:
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(hooks)
    for name, plugin in plugins.items():
        manager.register(plugin, name)
    return manager


def _answer(hook: pluggy.HookCaller) -> Mapping[str, Any]:
    if not hook.get_hookimpls():
        return {}
    answer: object = next(iter(hook()), {})
    if not isinstance(answer, Mapping):
        code = hook.get_hookimpls()[0].function.__code__
        place = f"{code.co_filename}:{code.co_firstlineno}"
        raise Error(f"{hook.name} must return a dict, not a {type(answer).__name__} (at {place})")
    return answer


@cache
def _installed(disabled: str) -> Registry:
    return Registry.discover([name.strip() for name in disabled.split(",")])


_chosen: ContextVar[Registry | None] = ContextVar("registry", default=None)


def registry() -> Registry:
    """The registry in use: that of the installed plugins, unless `using_plugins` adds to them."""
    return _chosen.get() or _installed(os.environ.get(DISABLE_VARIABLE, ""))


def op_class(name: str) -> type[Op]:
    """The class of an op, such as `"stablehlo.add"`."""
    return registry().op_class(name)


@contextmanager
def using_registry(chosen: Registry) -> Iterator[Registry]:
    """Puts a registry in use for a `with` block, which also ends what `extend_registry` adds."""
    token = _chosen.set(chosen)
    try:
        yield chosen
    finally:
        _chosen.reset(token)


def extend_registry(name: str, plugin: object, source: str = "") -> None:
    extended = registry().without(())
    extended.add(name, plugin, source)
    _chosen.set(extended)


def disable_plugins(names: Collection[str]) -> None:
    if "core" in names:
        raise Error("the core cannot be disabled")
    _chosen.set(registry().without(names))


@contextmanager
def using_plugins(**plugins: object) -> Iterator[Registry]:
    """Adds objects with hooks, by name, to the plugins in use for the length of a `with` block."""
    with using_registry(registry()):
        for name, plugin in plugins.items():
            extend_registry(name, plugin)
        yield registry()
