"""Reductions that one loop nest does badly: matrix products, and long ones with few results."""

from __future__ import annotations

import math

from passctl import ceil_div
from passctl_cpu.codegen.emitter import Emitter
from passctl_cpu.codegen.indices import Index, Position
from passctl_cpu.codegen.loops import TASKS_PER_THREAD
from passctl_cpu.codegen.rules.structured import Part, reduced
from passctl_cpu.codegen.schedule import Schedule, staged
from passctl_cpu.codegen.totals import has_total, total_of
from passctl_cpu.codegen.views import result_loops
from passctl_cpu.codegen.work import loop_extents
from passctl_cpu.llvm.jit import processor
from passctl_cpu.llvm.registers import Reg
from passctl_cpu.products.recognition import add_product
from passctl_linalg import combiners
from passctl_linalg.ops import Generic

_LONG = 1 << 16
"""Terms from which a reduction is worth sharing among threads."""
_MOST_PARTS = 32


@staged
def reduction(op: Generic, schedule: Schedule) -> None:
    found, host = combiners(op), processor()
    if not found or len(found) > 1 or add_product(op, schedule):
        return
    ((combiner, _),), (result,), kept = found, op.results, result_loops(op)
    over = [n for loop, n in enumerate(loop_extents(op)) if loop not in kept and n > 1]
    has_few = 0 < result.type.size < host.threads * host.lanes
    if not (has_total(combiner) and has_few and host.threads > 1 and math.prod(over) >= _LONG):
        return
    stretch = ceil_div(over[0], min(TASKS_PER_THREAD * host.threads, _MOST_PARTS))
    count = ceil_div(over[0], stretch)  # No part is empty.
    type = result.type.with_shape([count, *result.type.shape])

    def partial(e: Emitter, at: Position) -> Reg:
        return reduced(op, e, at[1:], Part(at[0], count))[0]

    def whole(e: Emitter, at: Position) -> Reg:
        terms = [e.load(parts, type, (Index(n), *at)) for n in range(count)]
        with e.code.hoisted(1) as results:
            total = total_of(combiner, e.element(op.outputs[0], at), terms[0].vector)
            for term in terms:
                total.add(term)
            results.append(total.of_each_lane())
        return results[0]

    parts = schedule.fill(type, partial)
    schedule.derived[result] = whole
    schedule.store(result)
