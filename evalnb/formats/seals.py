"""The last value in a dumped experiment, by which it is known again without being parsed.

A seal is a fingerprint of the experiment and a checksum of the text before it, so any edit of the file breaks it.
"""

from __future__ import annotations

import re
import zlib
from typing import Any, NamedTuple

import msgspec

from evalnb.records.values import decode, encode

_START = re.compile(rb'\{\s*"id": ("(?:[^"\\]|\\.)*")')
_END = re.compile(rb'"seal": "([0-9a-f]+)-([0-9a-f]{8})"\s*\}\s*\}\s*\Z')
_END_BYTES = 200


class Seal(NamedTuple):
    id: str
    fingerprint: str


def sealed(experiment: dict[str, Any], fingerprint: str, *, indent: int) -> bytes:
    """`experiment` starts with its `id` and ends with its `evalnb`. Without an indent, the text is one line."""
    extra = experiment["evalnb"] | {"seal": f"{fingerprint}-"}
    text = msgspec.json.format(encode(experiment | {"evalnb": extra}), indent=indent)
    body = memoryview(text)[: text.rindex(b'"')]
    return b"".join([body, b"%08x" % zlib.crc32(body), text[len(body) :], b"\n" if indent else b""])


def seal_of(text: bytes) -> Seal | None:
    """None for another tool's experiment, and for one that was edited."""
    start, end = _START.match(text), _END.search(text, max(len(text) - _END_BYTES, 0))
    if start and end and int(end[2], 16) == zlib.crc32(memoryview(text)[: end.start(2)]):
        return Seal(decode(start[1]), end[1].decode())
    return None
