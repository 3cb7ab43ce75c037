"""Running totals, in one pass. Lanes and tasks share the other axes."""

from __future__ import annotations

import math

from passctl_cpu.codegen.emitter import Emitter
from passctl_cpu.codegen.indices import Index, flatten
from passctl_cpu.codegen.loops import Walk, loops
from passctl_cpu.codegen.nests import walk_for
from passctl_cpu.codegen.schedule import Schedule, staged
from passctl_cpu.codegen.stages import Buffer
from passctl_cpu.codegen.totals import has_total, total_of
from passctl_cpu.codegen.work import is_slow
from passctl_cpu.llvm.memory import Variable
from passctl_linalg import extensions


@staged
def scan(op: extensions.Scan, schedule: Schedule) -> None:
    shape, axis, buffer = op.type.shape, op.axis, Buffer.of(op.type)
    walk = walk_for(schedule, [op.type.with_shape([math.prod(shape[axis + 1 :])])])
    if walk is Walk.SCALAR and op.x.owner and is_slow(op.x.owner):
        schedule.store(op.x)  # That runs on vectors.
    e, (old, new), (combiner,) = Emitter(schedule), op.body.arguments, op.body.returned
    is_total = (
        combiner.owner and {*combiner.owner.operands} == {old, new} and has_total(combiner.owner)
    )
    with loops(e.code, [*shape[:axis], 1, *shape[axis + 1 :]], walk, True) as line:
        init, varies = e.element(op.init), any([index.varies for index in line.position])
        total = total_of(combiner.owner, init, varies) if combiner.owner and is_total else None
        running = Variable.of(init.spread() if varies else init)
        with loops(e.code, [shape[axis]], Walk.SCALAR) as point:
            step = (
                Index(shape[axis] - 1) - point.position[0] if op.is_reverse else point.position[0]
            )
            position = (*line.position[:axis], step, *line.position[axis + 1 :])
            x = e.element(op.x, position)
            if total:
                total.add(x)
            running.set(
                total.of_each_lane() if total else e.body(op.body.block, [running.get(), x])[0]
            )
            e.store(running.get(), buffer, op.type, flatten(position, shape), line.mask)
    schedule.add(e, line.pieces)
    schedule.stored[op] = buffer
