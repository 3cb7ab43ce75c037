"""Places the temporaries of a run of stages in one block of memory, by when they are alive."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Collection, Sequence

from passctl_cpu.codegen.stages import Buffer, Stage

ALIGNMENT = 64


def plan(stages: Sequence[Stage], elsewhere: Collection[Buffer]) -> tuple[dict[Buffer, int], int]:
    """The offset of each buffer that is not `elsewhere`, and the bytes that all need."""
    last_use = {buffer: stage for stage in stages for buffer in stage.buffers}
    offsets: dict[Buffer, int] = {}
    space = _Space()
    for stage in stages:
        own = [b for b in dict.fromkeys(stage.buffers) if b not in elsewhere and b.constant is None]
        dying = [buffer for buffer in own if last_use[buffer] is stage]
        for buffer in [buffer for buffer in own if buffer not in offsets]:
            replaced = [old for old in stage.in_place.get(buffer, ()) if old in dying]
            if replaced:
                dying.remove(replaced[0])
            offsets[buffer] = offsets[replaced[0]] if replaced else space.take(_room(buffer))
        for buffer in dying:
            space.give_back(offsets[buffer], _room(buffer))
    return offsets, space.size


def _room(buffer: Buffer) -> int:
    return buffer.bytes + -buffer.bytes % ALIGNMENT or ALIGNMENT


class _Space:
    """Hands out the lowest hole that fits, which is the likeliest to be in a cache."""

    def __init__(self) -> None:
        self.size = 0
        self._holes: list[tuple[int, int]] = []

    def take(self, length: int) -> int:
        for number, (start, end) in enumerate(self._holes):
            if end - start >= length or end == self.size:
                self._holes[number : number + 1] = [(start + length, end)] * (start + length < end)
                break
        else:
            start = self.size
        self.size = max(self.size, start + length)
        return start

    def give_back(self, start: int, length: int) -> None:
        holes, end = self._holes, start + length
        number = bisect(holes, (start, end))
        if number < len(holes) and holes[number][0] == end:
            end = holes.pop(number)[1]
        if number and holes[number - 1][1] == start:
            number -= 1
            start = holes.pop(number)[0]
        holes.insert(number, (start, end))
