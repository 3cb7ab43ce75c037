"""Runs several stages on one chunk of a batch after another, while that chunk is in the cache."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from passctl_cpu.codegen.loops import TASKS_PER_THREAD, Walk, loops
from passctl_cpu.codegen.stages import Buffer, Stage, Step, buffers_of, functions_of, stage_code
from passctl_cpu.llvm.jit import processor
from passctl_cpu.llvm.memory import advance, entry_of, table_of

_LINE = 64


def by_chunks(steps: Sequence[Step], wholes: dict[Buffer, Buffer], count: int) -> Stage:
    """The steps are loop nests. `wholes` gives the batch of `count` chunks that a buffer is in."""
    tasks, others = min(count, TASKS_PER_THREAD * processor().threads), buffers_of(steps)
    constants = [x for x in others if x.constant is not None]
    temporaries = [x for x in others if x.constant is None and x not in wholes]
    *offsets, room = accumulate([x.bytes + -x.bytes % _LINE for x in temporaries], initial=0)
    buffers = [Buffer(tasks * room), *wholes.values(), *constants]

    code = stage_code()
    arguments, task, _ = code.parameters
    pointers = {x: entry_of(arguments, n, "ptr") for n, x in enumerate(buffers)}
    for buffer, offset in zip(temporaries, offsets, strict=True):
        pointers[buffer] = advance(pointers[buffers[0]], task * room + offset, "i8")
    with loops(code, [count], Walk.SCALAR, True) as chunk:
        for part, whole in wholes.items():
            pointers[part] = advance(
                pointers[whole], (chunk.position[0] * part.bytes).emit(code), "i8"
            )
        only_task = [code.constant(n, "i64") for n in (0, 1)]
        for number, stage in enumerate(steps, len(buffers)):
            assert isinstance(stage, Stage)
            table = table_of(code, [pointers[buffer] for buffer in stage.buffers])
            code.do(code.call_text_at(entry_of(arguments, number), "void", table, *only_task))
    code.cost += count * sum([function.cost for function in functions_of(steps)])
    return Stage(code, tasks, buffers, callees=functions_of(steps))
