"""Interpreter settings for work on a whole module."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

MAX_NESTING = 400
"""How deep regions, types and attributes may nest."""

_FRAMES_PER_LEVEL = 16
_lock = threading.Lock()
_depth = 0
_saved = (True, 0)


@contextmanager
def bulk_work() -> Iterator[None]:
    """Pauses the cyclic collector, which would rescan the IR, and makes stack room for nesting."""
    global _depth, _saved
    with _lock:
        if _depth == 0:
            _saved = (gc.isenabled(), sys.getrecursionlimit())
            gc.disable()
            sys.setrecursionlimit(_saved[1] + MAX_NESTING * _FRAMES_PER_LEVEL)
        _depth += 1
    try:
        yield
    finally:
        with _lock:
            _depth -= 1
            if _depth == 0:
                sys.setrecursionlimit(_saved[1])
                if _saved[0]:
                    gc.enable()
