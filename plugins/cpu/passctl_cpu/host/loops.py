"""A `while` loop of native kernels, as stages with jumps, so that it never returns to Python."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from passctl_cpu.codegen.stages import Buffer, Stage, copy_stage


def loop_stages(
    homes: Sequence[Buffer],
    test: Sequence[Stage],
    condition: Buffer,
    body: Sequence[Stage],
    yielded: Sequence[Buffer],
    outer: set[Buffer],
) -> list[Stage]:
    """`homes` hold the carried values. `outer` are the buffers that exist before the loop."""
    renamed: dict[Buffer, Buffer] = {}
    first: dict[Buffer, int] = {}
    last: dict[Buffer, int] = {}
    for number, stage in enumerate(body):
        for buffer in stage.buffers:
            last[buffer] = number
            if buffer not in outer and buffer.constant is None:
                first.setdefault(buffer, number)

    # A new value is computed in its home if the old one is no longer needed by then.
    kept = set(yielded)
    for home, new in zip(homes, yielded, strict=True):
        candidates = [] if home in kept else [new]
        while candidates and (buffer := candidates[0]) in first and buffer not in renamed:
            born = first[buffer]
            replaceable = body[born].in_place.get(buffer, [])
            if last.get(home, -1) > born - (home not in replaceable):
                break
            renamed[buffer] = home
            candidates = [old for old in replaceable if last[old] == born and old not in kept]

    moves = [(renamed.get(new, new), home) for new, home in zip(yielded, homes, strict=True)]
    moves = [(new, home) for new, home in moves if new is not home]
    overwritten = {home for _, home in moves}
    aside = {new: Buffer(new.bytes) for new, _ in moves if new in overwritten}
    body = [
        *[stage.on(lambda buffer: renamed.get(buffer, buffer)) for stage in body],
        *[copy_stage(new, copy) for new, copy in aside.items()],
        *[copy_stage(aside.get(new, new), home) for new, home in moves],
    ]
    # The jump back uses all that the next iteration needs, which keeps it alive.
    leave = Stage(None, len(body) + 2, [condition])
    needed = {b: None for stage in (*test, leave, *body) for b in stage.buffers if b in outer}
    back = Stage(None, -len(test) - len(body) - 1, [_FALSE, *homes, *needed])
    return [*test, leave, *body, back]


_FALSE = Buffer.holding(np.zeros(1, bool))
