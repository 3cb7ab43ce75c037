"""A compiled module, as its caller sees it."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from passctl import (
    Error,
    Module,
    bulk_work,
    checked_arguments,
    find_function,
    function_type,
    is_tensor,
    reserve,
)
from passctl_cpu.host.program import Program, Statistics
from passctl_cpu.lowering import private_copy, specialize

__all__ = ["Compiled", "Statistics", "compile"]

_KEPT_SHAPES = 64


def compile(module: Module, entry: str = "main") -> Compiled:
    """Compiles a function of the module, which is left as it is, for this processor."""
    return Compiled(module, entry)


class Compiled:
    """Call it with NumPy arrays, from any thread. It returns a list of arrays that the caller owns.

    If the function's arguments have dynamic shapes, it is compiled at the first call with each.
    """

    def __init__(self, module: Module, entry: str) -> None:
        types = function_type(find_function(module, entry)).inputs
        self._entry = entry
        self._dynamic = [i for i, type in enumerate(types) if is_tensor(type) and not type.static]
        self._programs: dict[tuple[tuple[int, ...], ...], Program] = {}
        self._lock = threading.Lock()
        with bulk_work():
            self._module = private_copy(module, entry)
            self._function = find_function(self._module, entry)
            if not self._dynamic:
                self._programs[()] = Program(self._module, entry)

    @property
    def statistics(self) -> Statistics:
        """The sums over all shapes that it is compiled for."""
        return sum([program.statistics for program in self._programs.values()], Statistics())

    @property
    def llvm_ir(self) -> str:
        """The loop nests, as LLVM got them."""
        return "\n".join([program.llvm_ir for program in self._programs.values()])

    def __call__(self, *arrays: Any) -> list[Any]:
        arguments = checked_arguments(self._function, arrays)
        shapes = tuple([arguments[i].shape for i in self._dynamic])
        program = self._programs.get(shapes) or self._specialized(shapes)
        try:
            return _owned(program(arguments), set(map(id, arguments)))
        except Error as error:
            raise self._function.blamed(error) from None
        except MemoryError:
            raise self._function.error("there is not enough memory to run it") from None

    def _specialized(self, shapes: tuple[tuple[int, ...], ...]) -> Program:
        types = list(function_type(self._function).inputs)
        for number, shape in zip(self._dynamic, shapes, strict=True):
            types[number] = types[number].with_shape(shape)
        with self._lock, bulk_work():
            if shapes not in self._programs:
                specialize(module := self._module.clone(), self._entry, types)
                kept = list(self._programs.items())[1 - _KEPT_SHAPES :]
                self._programs = dict([*kept, (shapes, Program(module, self._entry))])
            return self._programs[shapes]


def _owned(results: Sequence[Any], taken: set[int]) -> list[Any]:
    """Copies each array whose memory an argument, a constant or another result may have."""
    owned = []
    for result in results:
        if isinstance(result, tuple):
            result = tuple([np.array(x) if isinstance(x, np.ndarray) else x for x in result])
        elif isinstance(result, np.ndarray):
            if id(result) in taken or not (result.flags.owndata and result.flags.carray):
                reserve(result.shape, result.itemsize)  # A splat takes no memory until now.
                result = np.array(result, order="C")
            taken.add(id(result))
        owned.append(result)
    return owned
