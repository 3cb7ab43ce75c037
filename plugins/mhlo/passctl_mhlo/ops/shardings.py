"""Checks of Shardy's shardings, which are otherwise kept as text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from passctl import Error, Op, Type, counted, lookup

_AXIS = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_SHARDING = re.compile(r'<\s*@(?:([\w$.-]+)|"([^"]*)")\s*,\s*\[([^\]]*)\]([^>]*)>')


def check_shardings(op: Op, text: str, types: Sequence[Type]) -> None:
    """Requires that the shardings in `text`, one for each type, fit the types and their meshes."""
    if "mesh<" in text:
        return  # The meshes are written out, so there is nothing to look up.
    shardings = _SHARDING.findall(text)
    if len(shardings) != len(types):
        raise Error(f'needs {counted(len(types), "sharding")} such as <@mesh, [{{"x"}}, {{}}]>')
    for (bare, quoted, dimensions, rest), type in zip(shardings, types, strict=True):
        name = bare or quoted
        mesh = lookup(op, name)
        if mesh is None or mesh.name != "sdy.mesh":
            raise Error(f"there is no mesh @{name}")
        grid = mesh.attributes["mesh"].text
        if unknown := {*_AXIS.findall(dimensions + rest)} - {*_AXIS.findall(grid)}:
            raise Error(f'the mesh @{name} has no axis "{min(unknown)}"')
        # A mesh that is one given device holds whole tensors, and its shardings list no axes.
        is_whole = "device_ids" in grid and not _AXIS.search(grid)
        if type.ranked and not is_whole and _AXIS.sub("", dimensions).count("{") != type.rank:
            raise Error(f"a sharding of {type} must have {counted(type.rank, 'dimension')}")
