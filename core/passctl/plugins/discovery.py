"""Finds the entry points of one group.

`importlib.metadata` takes longer to import and to ask than a small model takes to read, since it
parses the name and every entry point of each installed distribution.
"""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress

_ENTRY = re.compile(r"(?m)^\s*([^#;=\s][^=\n]*?)\s*=\s*([\w.]+(?::[\w.]+)?)")


def entry_points(group: str) -> list[tuple[str, str]]:
    """Each name with its import string, sorted. Of a distribution's copies, the first counts."""
    section = re.compile(rf"(?ms)^\[{group}\]\s*$(.*?)(?=^\[|\Z)")
    found: dict[str, list[tuple[str, str]]] = {}
    for folder in sys.path:
        names = []
        with suppress(OSError):
            names = os.listdir(folder or ".")
        for name in names:
            if not name.endswith((".dist-info", ".egg-info")):
                continue
            project = re.sub(r"[_.]+", "_", name.rpartition(".")[0].partition("-")[0].lower())
            if project not in found:
                listed = section.search(_read(os.path.join(folder, name, "entry_points.txt")))
                found[project] = _ENTRY.findall(listed[1]) if listed else []
    return sorted([point for points in found.values() for point in points])


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8") as file:
            return file.read()
    except OSError:
        return ""
