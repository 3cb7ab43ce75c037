"""Interpreter settings for work on a whole module."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

MAX_NESTING = 400
"""How deep regions, types and attributes may nest."""

_FRAMES_PER_LEVEL = 16
_WORTH_PROMOTING = 2_000
_LEAST_BETWEEN_COLLECTIONS = 100_000


class _Settings:
    """Shared by all threads: the first one in changes them, and the last one out restores them."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._users = 0
        self._was_collecting = True
        self._recursion_limit = 0
        self._promoted = 0

    def enter(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._was_collecting = gc.isenabled()
                self._recursion_limit = sys.getrecursionlimit()
                gc.disable()
                sys.setrecursionlimit(self._recursion_limit + MAX_NESTING * _FRAMES_PER_LEVEL)

    def leave(self) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                sys.setrecursionlimit(self._recursion_limit)
                if self._was_collecting:
                    self._promote()
                    gc.enable()

    def _promote(self) -> None:
        """Moves the new objects to the oldest generation unscanned, since nearly all are live IR.

        The collector does not count objects that arrive this way, so its rule for a full collection
        is applied here: one is due when they make up a quarter of the heap.
        """
        young = gc.get_count()[0]
        if young < _WORTH_PROMOTING or gc.get_freeze_count():
            return
        is_much = self._promoted > _LEAST_BETWEEN_COLLECTIONS
        if is_much and self._promoted > sys.getallocatedblocks() // 4:
            self._promoted = 0
            gc.collect()
        else:
            self._promoted += young
            gc.freeze()
            gc.unfreeze()


_settings = _Settings()


@contextmanager
def bulk_work() -> Iterator[None]:
    """Pauses the cyclic collector, which would rescan the IR, and makes stack room for nesting."""
    _settings.enter()
    try:
        yield
    finally:
        _settings.leave()
