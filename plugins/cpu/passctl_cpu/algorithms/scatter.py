"""Scatters in order. Each task owns a stretch of the result, and the windows that land in it."""

from __future__ import annotations

import math
from functools import reduce
from operator import and_

from passctl import Value, is_tensor
from passctl_cpu.codegen.access import read
from passctl_cpu.codegen.emitter import Emitter
from passctl_cpu.codegen.indices import Index, Symbol, flatten
from passctl_cpu.codegen.loops import Walk, loops
from passctl_cpu.codegen.nests import walk_for
from passctl_cpu.codegen.schedule import Schedule, staged
from passctl_cpu.codegen.stages import task_range
from passctl_cpu.codegen.views import is_uniform
from passctl_cpu.llvm.jit import processor
from passctl_linalg import extensions
from passctl_linalg import ops as linalg
from passctl_std.ops import arith, tensor

_SHARED_WINDOW = 8
"""Elements from which a window is more work than finding its start, which every task does."""
_LOADING = (linalg.Index, linalg.Yield, arith.Constant, arith.IndexConversion, tensor.Extract)


@staged
def scatter(op: extensions.Scatter, schedule: Schedule) -> None:
    buffers = [schedule.changeable(x, [*op.starts, *op.updates]) for x in op.inputs]
    schedule.stored.update(zip(op.results, buffers, strict=True))
    if not op.updates[0].type.size:
        return
    if math.prod(op.window) < _SHARED_WINDOW:
        for x in (*op.starts, *op.updates):
            for source in _loaded_from(x):
                schedule.store(source)  # That runs on vectors, and on all threads.
    e, shape, window = Emitter(schedule), op.types[0].shape, op.window
    code = e.code
    # Windows that are one element thick along an axis overlap only if they start alike on it.
    owned = max(range(len(shape)), key=lambda axis: shape[axis] * (window[axis] == 1))
    pieces = shape[owned] if window[owned] == 1 and math.prod(window) >= _SHARED_WINDOW else 1
    first, end = task_range(code, shape[owned])

    with loops(code, op.counts, Walk.SCALAR) as update:
        wanted = [e.element(starts, update.position) for starts in op.starts]
        lasts = [extent - size for extent, size in zip(shape, window, strict=True)]
        tests = [code.compare("ule", *pair) for pair in zip(wanted, lasts, strict=True)]
        if pieces > 1:
            tests.append(code.compare("ult", wanted[owned] - first, end - first))
        # The bounds hold only where the tests do, so the emitter is not told of them.
        starts = [Index.of(Symbol(x, 0, last)) for x, last in zip(wanted, lasts, strict=True)]
        walk = walk_for(schedule, [type.with_shape(window) for type in op.types])
        with code.when(reduce(and_, tests)), loops(code, window, walk) as point:
            offset = flatten([a + b for a, b in zip(starts, point.position, strict=True)], shape)
            # A name of this scope keeps each load after the stores of the windows before.
            pointers = [code.renamed(e.pointer(buffer), code.scope) for buffer in buffers]
            olds = [read(*pair, offset) for pair in zip(pointers, op.types, strict=True)]
            news = [e.element(x, (*update.position, *point.position)) for x in op.updates]
            combined = e.body(op.body.block, [*olds, *news])
            for new, buffer, type in zip(combined, buffers, op.types, strict=True):
                e.store(new, buffer, type, offset, point.mask)
    schedule.add(e, min(pieces, processor().threads))


def _loaded_from(value: Value) -> list[Value]:
    """The tensors that must be in memory for an element of `value` to take only a load."""
    op, sources = value.owner, [value]
    if isinstance(op, linalg.Generic) and all([isinstance(x, _LOADING) for x in op.body.block]):
        sources = [*op.inputs, *op.captures()]
    return [x for x in sources if is_tensor(x.type) and not is_uniform(x)]
