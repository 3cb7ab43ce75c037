"""MLIR bytecode and StableHLO portable artifacts, read and written by jaxlib."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from passctl import Error, Module, Pass, StringAttr
from passctl_jax.legalization import legalized

_VERSION_KEY = "passctl.stablehlo_version"
_TESTED_JAXLIB = "0.10.2"
"""Two of the modules used here are private to jaxlib, so another version may lack them."""
_ADVICE = "; if mlir-opt or its like wrote it, write text, or pass --emit-bytecode-version=4"
_MISREAD_PROPERTIES = re.compile(r'"(\w+\.[\w.]+)"\([%\w#, ]*\) <(?!\{)')


def decode(data: bytes, name: str) -> str:
    """The text, with locations, of MLIR bytecode or of a portable artifact."""
    failure = f"cannot read the bytecode in {name}"
    with _jaxlib(failure, _ADVICE) as context:
        from jaxlib.mlir.dialects import stablehlo

        module = stablehlo.deserialize_portable_artifact(context, data).operation
        text: str = module.get_asm(enable_debug_info=True)
        text = text if 'loc("' in text else str(module.get_asm())
    if found := _MISREAD_PROPERTIES.search(text):
        raise Error(f"{failure}: jaxlib does not know the properties of '{found[1]}'{_ADVICE}")
    return text


def portable_artifact(module: Module, version: str | None = None) -> bytes:
    """The module for readers of a StableHLO version, or of the one that it is marked with.

    Without either, readers that are up to four weeks older than jaxlib take it, unless it holds
    an op that they lack. Shardy's ops stay as they are. MHLO and shape computations become
    StableHLO, CHLO becomes composites, and resources become constants.
    """
    if module.resources:
        names = ", ".join([".".join(path[1:]) for path in module.resources])
        raise Error(
            f"a portable artifact cannot hold the resources {names};"
            " write text, or delete them from the section {-# ... #-} of the input"
        )
    if isinstance(marked := module.attributes.get(_VERSION_KEY), StringAttr):
        version = version or marked.value
        module = module.clone()
        module.set_attribute(_VERSION_KEY, None)
    module = legalized(module)
    try:
        return _serialized(module.text(locations=True), version)
    except Error as error:
        words = set(re.findall(r"\w+(?:\.[\w-]+)+", error.message))
        words |= {re.sub(r"vhlo(\..*)_v\d+", r"stablehlo\1", word) for word in words}
        culprit = next((op for op in module.walk() if op.name in words), None)
        raise (error if culprit is None else culprit.error(error.message)) from None


class TargetVersion(Pass, name="stablehlo-target-version"):
    """Marks the module, so that a portable artifact of it is written for this StableHLO version."""

    version: str

    def __post_init__(self) -> None:
        _numbers(self.version)

    def run(self, module: Module) -> None:
        module.set_attribute(_VERSION_KEY, StringAttr(self.version))


def _numbers(version: str) -> list[int]:
    if not re.fullmatch(r"[0-9]{1,4}(\.[0-9]{1,4}){2}", version):
        raise Error(f"a StableHLO version has three numbers, as in 1.8.0, unlike '{version}'")
    return list(map(int, version.split(".")))


def _serialized(text: str, version: str | None) -> bytes:
    target = f" for StableHLO {version}" if version else ""
    with _jaxlib(f"cannot write a portable artifact{target}") as context:
        import jaxlib.version
        from jaxlib import _jax
        from jaxlib.mlir import ir
        from jaxlib.mlir.dialects import stablehlo

        oldest, newest = stablehlo.get_minimum_version(), stablehlo.get_current_version()
        if version and not _numbers(oldest) <= _numbers(version) <= _numbers(newest):
            raise ValueError(f"this jaxlib writes {oldest} to {newest}")
        module = ir.Module.parse(text, context)
        if version:  # Some later additions, such as `tan`, can be spelled in earlier terms.
            _run_passes(module.operation, f"stablehlo-compatibility-expander{{target={version}}}")
            # These name an op that the version lacks, which the writer does not.
            to_vhlo = "stablehlo-legalize-to-vhlo{allow-other-dialects=true}"
            _run_passes(module.operation.clone(), f"{to_vhlo},vhlo-to-version{{target={version}}}")
        if jaxlib.version.__version_info__ < (0, 10, 2):  # These take only text or bytecode.
            module = module.operation.get_asm(enable_debug_info=True)

        def for_version(target: str) -> bytes:
            return bytes(_jax.mlir.serialize_portable_artifact(module, target, True))

        if version:
            return for_version(version)
        age = stablehlo.StablehloCompatibilityRequirement.WEEK_4
        try:
            return for_version(stablehlo.get_version_from_compatibility_requirement(age))
        except RuntimeError:  # An op may be newer than that.
            return for_version(newest)


def _run_passes(module: Any, passes: str) -> None:
    from jaxlib.mlir.dialects import stablehlo
    from jaxlib.mlir.passmanager import PassManager

    stablehlo.register_stablehlo_passes()
    PassManager.parse(f"builtin.module({passes})", module.context).run(module)


@contextmanager
def _jaxlib(failure: str, advice: str = "") -> Iterator[Any]:
    """An MLIR context with jaxlib's dialects. What goes wrong in it becomes an `Error`."""
    try:
        from jaxlib.mlir import ir
    except ImportError:
        raise Error(f"{failure}: it takes jaxlib; run pip install 'passctl[jax]'") from None

    reasons: list[str] = []

    def note(diagnostic: Any) -> bool:
        reasons.append(str(diagnostic.message))
        return True

    try:
        with _context() as context, context.attach_diagnostic_handler(note):
            yield context
    except ir.MLIRError as error:
        reasons += [each.message for each in error.error_diagnostics]
        raise Error(f"{failure}: {_first_line(reasons, error)}{advice}") from None
    except (ValueError, RuntimeError) as error:
        raise Error(f"{failure}: {_first_line(reasons, error)}{advice}") from None
    except (ImportError, AttributeError, TypeError) as error:
        raise Error(
            f"{failure}: this jaxlib lacks a part that passctl needs ({_first_line([], error)}); "
            f"run pip install jaxlib=={_TESTED_JAXLIB}"
        ) from None
    if dropped := [reason for reason in reasons if "external resources" in reason]:
        raise Error(f"{failure}: jaxlib would lose data ({dropped[0]}); give the module as text")


def _context() -> Any:
    from jaxlib.mlir import ir
    from jaxlib.mlir._mlir_libs import _jax_mlir_ext
    from jaxlib.mlir.dialects import chlo, mhlo, sdy, stablehlo

    context, upstream = ir.Context(), ir.DialectRegistry()
    _jax_mlir_ext.register_dialects(upstream)
    context.append_dialect_registry(upstream)
    for dialect in (stablehlo, chlo, sdy):
        dialect.register_dialect(context)
    mhlo.register_mhlo_dialect(context)
    context.load_all_available_dialects()
    # Python cannot register `quant`, but reading any artifact loads it.
    empty = stablehlo.serialize_portable_artifact_str("module {}", stablehlo.get_current_version())
    stablehlo.deserialize_portable_artifact(context, empty)
    context.allow_unregistered_dialects = True  # Our own parser is the judge of that.
    return context


def _first_line(reasons: list[str], error: Exception) -> str:
    return (reasons[0] if reasons else str(error)).strip().partition("\n")[0][:300]
