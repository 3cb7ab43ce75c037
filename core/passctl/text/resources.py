"""The `{-# ... #-}` section at the end of a file, which holds the blobs of `dense_resource`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from passctl.errors import Error, Source
from passctl.ir.attributes import identifier
from passctl.ir.dense import DenseResource
from passctl.text.literals import hex_bytes
from passctl.text.scanner import Scanner

OPENER = "{-#"


def read_blobs(source: Source) -> tuple[dict[str, tuple[bytes, int]], range]:
    """Each builtin blob's data and alignment, by name, and where the section stands."""
    blobs: dict[str, tuple[bytes, int]] = {}
    start = _section_start(source.text)
    if start < 0:
        return blobs, range(0)
    p = Scanner(source)

    def entry(path: tuple[str, ...]) -> None:
        path += (p.key(),)
        p.expect(":")
        if p.peek("{"):
            p.delimited("{", lambda: entry(path), "}")
        elif path[:-1] == ("dialect_resources", "builtin") and p.peek('"'):
            blobs[path[-1]] = _blob(p)
        elif path[0] == "dialect_resources":
            raise p.error(f"only builtin resources can be read, not '{'.'.join(path[1:])}'")
        else:
            p.key()  # External resources, such as a crash reproducer, are no part of the module.

    p.move_to(start)
    p.delimited(OPENER, lambda: entry(()), "#-}")
    return blobs, range(start, p.pos)


def _section_start(text: str) -> int:
    """Of the last opener that begins its line, and so stands in no string or comment."""
    start = len(text)
    # A search for one character is many times quicker, and MLIR text has few of this one.
    while (start := text.rfind("{", 0, start)) >= 0:
        if (
            text.startswith(OPENER, start)
            and not text[text.rfind("\n", 0, start) + 1 : start].strip()
        ):
            break
    return start


def _blob(p: Scanner) -> tuple[bytes, int]:
    end = p.text.find('"', p.pos + 1)
    try:
        data = hex_bytes(p.text, p.pos + 1, end)
    except Error as error:
        raise p.error(error.message) from None
    alignment = int.from_bytes(data[:4], "little")
    if len(data) < 4 or alignment.bit_count() != 1:
        raise p.error("a blob starts with its alignment: four bytes that hold a power of two")
    p.move_to(end + 1)
    return data[4:], alignment


def blob_section(resources: Iterable[DenseResource]) -> Iterator[str | bytes]:
    """The section's text, with each blob as bytes that are still to be spelled."""
    stored = {resource.name: resource for resource in resources if resource.alignment}
    separator = f"\n{OPENER}\n  dialect_resources: {{\n    builtin: {{\n"
    for name, resource in stored.items():
        alignment = resource.alignment.to_bytes(4, "little").hex().upper()
        yield f'{separator}      {identifier(name)}: "0x{alignment}'
        yield resource.data
        separator = '",\n'
    if stored:
        yield '"\n    }\n  }\n#-}\n'
