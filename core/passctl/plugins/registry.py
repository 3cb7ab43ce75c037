"""Finds plugins, and records which of them owns each dialect, pass, pipeline and rule."""

from __future__ import annotations

import importlib.metadata
import pkgutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import pluggy

from passctl.errors import Error, suggestion
from passctl.ir.builtin import Module, Unregistered
from passctl.ir.dialect import Dialect
from passctl.ir.ops import Op
from passctl.plugins import core, hooks

if TYPE_CHECKING:
    from passctl.passes.base import Pass

T = TypeVar("T")
GROUP = "passctl"


class Entry(NamedTuple):
    """An import string, and the plugin that gave it."""

    plugin: str
    target: str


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
        self.manager = pluggy.PluginManager(GROUP)
        self.manager.add_hookspecs(hooks)
        self.plugins: dict[str, str] = {}
        """Each working plugin, and where it came from."""
        self.broken: dict[str, str] = {}
        """Each plugin that could not be loaded, and why."""
        self.dialects = Catalog("dialect")
        self.bare_names = Catalog("op name")
        self.passes = Catalog("pass")
        self.pipelines = Catalog("pipeline")
        self.backends = Catalog("back end")
        self.rule_modules: dict[tuple[str, str], list[Entry]] = {}
        self.derived: dict[object, Any] = {}
        """What others work out from the contributions. Adding a plugin clears it."""
        self._loaded: dict[str, Dialect] = {}

    @classmethod
    def discover(cls) -> Registry:
        """The core and every installed plugin."""
        found = cls()
        found.add("core", core, "passctl")
        points = importlib.metadata.entry_points(group=GROUP)
        for point in sorted(points, key=lambda point: (point.name, point.value)):
            try:
                found.add(point.name, point.load(), point.value)
            except Exception as error:
                cause = (
                    str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
                )
                found.broken[point.name] = f"{point.value}: {cause}"
        return found

    def add(self, name: str, plugin: object, source: str = "") -> None:
        """Adds a module or object with hook implementations, whole or not at all."""
        if name in self.plugins:
            raise Error(f"the name '{name}' is taken by the plugin {self.plugins[name]}")
        # A manager of its own shows a fault before the others can be affected.
        trial = pluggy.PluginManager(GROUP)
        trial.add_hookspecs(hooks)
        version = getattr(plugin, "PASSCTL_API", hooks.API_VERSION)
        if version != hooks.API_VERSION:
            raise Error(
                f"it is written for hook API {version}, but this is API {hooks.API_VERSION}"
            )
        trial.register(plugin, name)
        try:
            trial.check_pending()
        except pluggy.PluginValidationError:
            specs = [key for key in vars(hooks) if key.startswith(GROUP)]
            unknown = next(key for key in vars(trial.hook) if key not in specs)
            raise Error(f"there is no hook '{unknown}'{suggestion(unknown, specs)}") from None
        for catalog, key, target in list(self._offers(trial.hook)):
            catalog.setdefault(key, []).append(Entry(name, target))
        self.manager.register(plugin, name)
        self.plugins[name] = source or name
        self.derived.clear()

    def _offers(self, hook: pluggy.HookRelay) -> Iterator[tuple[dict[Any, list[Entry]], Any, str]]:
        for prefix, entry in _answer(hook.passctl_dialects).items():
            target, bare = (entry, {}) if isinstance(entry, str) else entry
            yield self.dialects, prefix, target
            yield from [(self.bare_names, short, full) for short, full in bare.items()]
        yield from [(self.passes, *item) for item in _answer(hook.passctl_passes).items()]
        yield from [(self.pipelines, *item) for item in _answer(hook.passctl_pipelines).items()]
        yield from [(self.backends, *item) for item in _answer(hook.passctl_backends).items()]
        for table, by_dialect in _answer(hook.passctl_rules).items():
            for dialect, modules in by_dialect.items():
                for module in [modules] if isinstance(modules, str) else modules:
                    yield self.rule_modules, (table, dialect), module

    def load(self, entry: Entry, kind: type[T]) -> T:
        """Imports what an entry names."""
        try:
            found = sys.modules.get(entry.target) or pkgutil.resolve_name(entry.target)
        except Error:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise Error(
                f"the plugin '{entry.plugin}' cannot load {entry.target}: {cause}"
            ) from error
        if not isinstance(found, kind):
            raise Error(f"{entry.target} of the plugin '{entry.plugin}' is no {kind.__name__}")
        return found

    def broken_hint(self) -> str:
        """A clause for "not found" errors, since a broken plugin may be the cause."""
        return "".join(
            [f"\nnote: the plugin '{n}' is broken: {why}" for n, why in self.broken.items()]
        )

    def dialect(self, prefix: str) -> Dialect | None:
        if prefix not in self._loaded:
            if prefix not in self.dialects:
                return None
            self._loaded[prefix] = self.load(self.dialects.owner(prefix), Dialect)
        return self._loaded[prefix]

    def full_name(self, name: str) -> str:
        return self.bare_names.owner(name).target if name in self.bare_names else name

    def op_class(self, name: str, *, allow_unregistered: bool = False) -> type[Op]:
        prefix, dot, _ = name.partition(".")
        if dialect := self.dialect(prefix):
            if name not in dialect.ops:
                raise Error(
                    f"the dialect '{prefix}' has no op '{name}'{suggestion(name, dialect.ops)}"
                )
            return dialect.ops[name]
        if allow_unregistered and name:
            return Unregistered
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

    def pass_class(self, name: str) -> type[Pass]:
        return self.load(self.passes.owner(name), type)

    def pipeline_path(self, name: str) -> Path:
        entry = self.pipelines.owner(name)
        package, _, path = entry.target.partition(":")
        module: Any = self.load(Entry(entry.plugin, package), object)
        return Path(module.__file__).parent / path

    def decode(self, data: bytes, name: str) -> str | None:
        text: str | None = self.manager.hook.passctl_decode(data=data, name=name)
        return text

    def encode(self, module: Module, suffix: str) -> bytes | None:
        data: bytes | None = self.manager.hook.passctl_encode(module=module, suffix=suffix)
        return data


def _answer(hook: Callable[[], list[Mapping[str, Any]]]) -> Mapping[str, Any]:
    return next(iter(hook()), {})


_installed = cache(Registry.discover)
_chosen: ContextVar[Registry | None] = ContextVar("registry", default=None)


def registry() -> Registry:
    """The registry in use: that of the installed plugins, unless `using_plugins` adds to them."""
    return _chosen.get() or _installed()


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
    outer, extended = registry(), Registry()
    extended.broken = dict(outer.broken)
    for other, origin in outer.plugins.items():
        extended.add(other, outer.manager.get_plugin(other), origin)
    extended.add(name, plugin, source)
    _chosen.set(extended)


@contextmanager
def using_plugins(**plugins: object) -> Iterator[Registry]:
    """Adds objects with hooks, by name, to the plugins in use for the length of a `with` block."""
    with using_registry(registry()):
        for name, plugin in plugins.items():
            extend_registry(name, plugin)
        yield registry()
