"""What a function computes on some inputs, to hold later versions of it to."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from passctl.checking.comparison import Difference, compare, default_tolerance, jittered
from passctl.checking.inputs import arguments_for, generate, is_inexact, leaves
from passctl.checking.settings import Check
from passctl.errors import Error
from passctl.evaluation.arrays import fits
from passctl.evaluation.entry import evaluate
from passctl.ir.nodes import Op
from passctl.ir.symbols import find_function, function_type
from passctl.ir.types import Type


class Baseline:
    """Arguments and results are kept flat, so a signature may gain or lose tuples."""

    def __init__(
        self,
        module: Op,
        entry: str,
        check: Check,
        inputs: Sequence[Any] | None = None,
        types: Sequence[Type] | None = None,
    ) -> None:
        """Without `inputs` they are generated, for `types` or else for the function's own."""
        self.module, self.entry, self._seed = module, entry, check.seed
        self.tolerance = default_tolerance(module) if check.tolerance is None else check.tolerance
        if inputs is None:
            types = self.input_types(module) if types is None else types
            self.inputs, self.results = generate(types, check.seed, lambda x: self.run(module, x))
        else:
            self.inputs, self.results = list(inputs), self.run(module, inputs)

    def input_types(self, module: Op) -> list[Type]:
        return leaves(function_type(find_function(module, self.entry)).inputs)

    def run(self, module: Op, inputs: Sequence[Any]) -> list[Any]:
        arguments = arguments_for(find_function(module, self.entry), inputs)
        return leaves(evaluate(module, *arguments, entry=self.entry))

    def suits(self, module: Op) -> bool:
        """Whether the inputs have shapes that the function takes in `module`."""
        pairs = zip(self.inputs, self.input_types(module), strict=False)
        return all(fits(np.shape(array), type) for array, type in pairs)

    def is_all_nan(self) -> bool:
        arrays = [array for array in map(np.asarray, self.results) if array.size]
        return bool(arrays) and all(is_inexact(x) and np.isnan(x).all() for x in arrays)

    def difference(self, module: Op) -> Difference | None:
        """How the function's results in `module` differ, or why there are none."""
        try:
            found = self.run(module, self.inputs)
        except Error as error:
            return Difference(np.inf, f"the module no longer runs: {error}")
        if compare(found, self.results, self.tolerance) is None:
            return None
        return compare(found, self.results, self.tolerance, self._noisy_results)

    @cached_property
    def _noisy_results(self) -> list[Any]:
        """A result that is mostly rounding noise, such as a zero gradient, shows it here."""
        if not self.tolerance:
            return []
        try:
            return self.run(self.module, jittered(self.inputs, self._seed))
        except Error:
            return []
