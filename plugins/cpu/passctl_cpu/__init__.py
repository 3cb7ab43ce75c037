"""Native code for the host processor: `passctl_cpu.compile(module)(*arrays)`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from passctl_cpu.compiled import Compiled, compile
    from passctl_cpu.host.program import Statistics
else:

    def __getattr__(name):
        # Every start-up imports this package, and most need neither NumPy nor LLVM.
        if name not in __all__:
            raise AttributeError(f"module 'passctl_cpu' has no attribute '{name}'")
        from importlib.util import find_spec

        if find_spec("llvmlite") is None:
            from passctl import Error

            raise Error("native code needs llvmlite: pip install 'passctl[cpu]'")
        from passctl_cpu import compiled

        return getattr(compiled, name)


__all__ = ["Compiled", "Statistics", "compile"]
