"""A rule, prepared for one signature: all that is decided once and not at each run of an op."""

from __future__ import annotations

import inspect
import reprlib
import sys
from collections.abc import Callable, Sequence, Sized
from functools import cache
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from passctl.errors import Error, NoRule, counted
from passctl.evaluation.arrays import Array, dtype_of, fits, optional_dtype
from passctl.evaluation.concrete_shapes import ConcreteShapes
from passctl.evaluation.memory import NEGLIGIBLE, compact, count, reserve
from passctl.evaluation.precision import at_stated_types, cast
from passctl.ir.dialect import CALL, CONSTANT, ELEMENTWISE
from passctl.ir.ops import Op
from passctl.ir.types import DYNAMIC, ComplexType, FloatType, IntType, Type, is_tensor
from passctl.plugins.rules import reference

if TYPE_CHECKING:
    from passctl.evaluation.evaluator import Evaluator

_NUMBERS = (IntType, FloatType, ComplexType)
_SMALL = 4096
"""An elementwise op on no more elements than this just runs."""


class Handler:
    """Runs the ops of one signature."""

    def __init__(self, op: Op, *, in_f64: bool) -> None:
        rule, sig = reference.rule_for(op), op.sig
        if rule is None:
            raise _named(NoRule("no plugin has a rule to evaluate it"), op)
        function, traits = rule.function, sig.cls.traits
        self._rule, self._function = rule, function
        self._takes_evaluator = _takes_evaluator(function)
        if in_f64 and hasattr(function, "reads_bits"):
            self._function = at_stated_types(function)
        self._written: int | None = getattr(function, "overwrites", None)
        self._single = sig.cls.result_count == 1
        self._shape = op.type.shape if self._single and op.type.static else None
        self._dtypes = [_result_dtype(op, type) for type in sig.result_types]
        types = (*sig.operand_types, *sig.result_types)
        self._dynamic = not all([type.static for type in types])
        self._checked: tuple[object, list[tuple[int, ...] | None]] = (None, [])
        self._elementwise = ELEMENTWISE in traits and not op.regions
        self._elementwise &= all([optional_dtype(type.element) is not None for type in types])
        # What a stored number means may depend on its index.
        self._elementwise &= all([type.storage is type for type in types])
        # One scalar beside tensors chooses among whole values, whose shapes may differ.
        self._elementwise &= len({is_tensor(type) for type in types}) == 1
        self._constant: list[Any] | None = None
        self._is_constant = CONSTANT in traits and not sig.operand_types
        allocates = not (hasattr(function, "returns_views") or self._is_constant or CALL in traits)
        self._reserves = allocates and not self._elementwise
        self._large = any([t.size == DYNAMIC or t.size > _SMALL for t in sig.result_types])

    def run(self, op: Op, evaluator: Evaluator, inputs: list[Any]) -> Any:
        """The op's results, or the `Jump` of a branch."""
        if self._constant is not None:
            return self._constant
        try:
            if self._dynamic or (self._large and self._reserves):
                self._check(op, inputs)
            if self._elementwise:
                for array in inputs:
                    if array.size > _SMALL:
                        return self._run_compact(op, evaluator, inputs, array.shape)
            elif self._written is not None:
                inputs = _writable(inputs, self._written, is_watched=bool(evaluator.observe))
            outputs = self._apply(op, evaluator, inputs)
            if self._shape is None or getattr(outputs[0], "shape", None) != self._shape:
                self._check_results(op, inputs, outputs)
        except Error as error:
            raise _named(error, op) from None
        except MemoryError:
            raise op.error("there is not enough memory to evaluate it") from None
        except RecursionError:
            raise op.error("regions and calls nest too deeply to be evaluated") from None
        except Exception as error:
            raise self._rule.crashed(op, error) from error
        if self._is_constant:
            self._constant = outputs
        elif self._large and self._reserves:
            _count(outputs)
        return outputs

    def _apply(self, op: Op, evaluator: Evaluator, inputs: Sequence[Any]) -> Any:
        function = self._function
        found = function(op, evaluator, *inputs) if self._takes_evaluator else function(op, *inputs)
        if self._single:
            return [self._conform(found, self._dtypes[0])]
        if op.successors:
            return found
        outputs = () if found is None else found
        if not isinstance(outputs, Sized):
            raise self._fault(f"a {type(found).__name__}, not a sequence of arrays")
        if len(outputs) != len(self._dtypes):
            raise self._fault(f"{counted(len(outputs), 'result')}, not {len(self._dtypes)}")
        return list(map(self._conform, outputs, self._dtypes))  # type: ignore[call-overload]

    def _conform(self, output: Any, dtype: np.dtype[Any] | None) -> Any:
        if dtype is None or (output.__class__ is np.ndarray and output.dtype is dtype):
            return output
        array = np.asarray(output)
        if array.dtype.kind in "OSU" and not isinstance(output, int | np.ndarray):
            raise self._fault(f"{reprlib.repr(output)}, not an array")
        return cast(array, dtype)

    def _fault(self, gave: str) -> Error:
        return Error(f"the {self._rule} gave {gave}")

    def _check_results(self, op: Op, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        if op.successors:
            return
        follows = self._checked[1] if self._dynamic and not op.regions else ()
        for output, type, dtype, shape in zip_longest(outputs, op.types, self._dtypes, follows):
            if dtype is None or not (is_tensor(type) or isinstance(type, _NUMBERS)):
                continue
            wanted = type if shape is None else type.with_shape(shape)
            if fits(output.shape, wanted) or _may_be_vectorized(op, inputs, type):
                continue
            if op.regions:  # A region may leave open an extent that its op's type states.
                raise Error(f"a result has the shape {list(output.shape)}, but must be {type}")
            raise self._fault(f"an array of the shape {list(output.shape)} for {wanted}")

    def _run_compact(
        self, op: Op, evaluator: Evaluator, inputs: list[Array], shape: tuple[int, ...]
    ) -> list[Array]:
        """Computes a repeated element once, and repeats the result."""
        if len({array.shape for array in inputs} - {()}) == 1:
            inputs = compact(*inputs)
            stored = max([array.shape for array in inputs])
        else:
            stored = shape = np.broadcast_shapes(*[array.shape for array in inputs])
        reserve(stored, sum([dtype.itemsize for dtype in self._dtypes if dtype is not None]))
        outputs = self._apply(op, evaluator, inputs)
        for x in outputs:
            if x.shape not in (stored, shape, ()):
                raise self._fault(f"an array of the shape {list(x.shape)} for {list(stored)}")
        _count(outputs)
        return [x if x.shape == shape else np.broadcast_to(x, shape) for x in outputs]

    def _check(self, op: Op, inputs: Sequence[Any]) -> None:
        """Verifies what the types leave open, and that there is room for the results."""
        if self._dynamic:
            key = [getattr(array, "shape", None) for array in inputs]
            seen, shapes = self._checked
            if key != seen:
                s = ConcreteShapes(op, inputs)
                shapes = s.checked()
                self._checked = (None if s.read_values or op.regions else key, shapes)
        else:
            shapes = [type.shape for type in op.types]
        if self._reserves:
            for shape, dtype in zip(shapes, self._dtypes, strict=True):
                if shape and dtype is not None:
                    reserve(shape, dtype.itemsize)


def _result_dtype(op: Op, type: Type) -> np.dtype[Any] | None:
    if not (is_tensor(type) or isinstance(type, _NUMBERS)):
        return optional_dtype(type)
    try:
        return dtype_of(type)
    except Error as error:
        raise _named(error, op) from None


def _named(error: Error, op: Op) -> Error:
    if error.position:
        return error
    if error.message.startswith("'"):  # It is about an op that a rule ran in place of this one.
        error.position = op.position
        return error
    named = op.error(error.message)
    return NoRule(named.message, named.position) if isinstance(error, NoRule) else named


@cache
def _takes_evaluator(function: Callable[..., Any]) -> bool:
    return list(inspect.signature(function).parameters)[1:2] == ["run"]


def _may_be_vectorized(op: Op, inputs: Sequence[Any], type: Type) -> bool:
    """Whether the op may run on other shapes than it states: in a scalar body, or on a splat."""
    is_in_body = op.parent is None or bool(op.parent.results)
    if is_in_body and type.ranked and not type.rank:
        return True
    pairs = zip(inputs, op.operand_types, strict=True)
    return not all([fits(x.shape, stated) for x, stated in pairs if isinstance(x, np.ndarray)])


def _count(outputs: Sequence[Any]) -> None:
    for output in outputs:
        if isinstance(output, np.ndarray) and output.nbytes >= NEGLIGIBLE:
            count(output)


def _holders(items: list[Any], position: int) -> int:
    return sys.getrefcount(items[position])


_ONLY_THE_LIST = _holders([object()], 0)


def _writable(inputs: list[Any], position: int, *, is_watched: bool) -> list[Any]:
    """Copies one array, unless only this list can reach its memory. A view holds its base."""
    is_shared = is_watched or _holders(inputs, position) != _ONLY_THE_LIST
    array = inputs[position]
    if not is_shared and array.flags.owndata and array.flags.carray:
        return inputs
    reserve(array.shape, array.itemsize)
    return [*inputs[:position], np.array(array, order="C"), *inputs[position + 1 :]]
