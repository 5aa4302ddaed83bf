"""How a value stands in a workbook's cell, so that Excel shows it as it is and it can be read back exactly."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from evalnb.formats.table import Record
from evalnb.records import values

TEXT_FORMAT = "@"
# Text with a little room after it. As a number format, the mark moves with its cell when rows are sorted or copied.
JSON_FORMAT = "@_J"

# XML cannot hold most of these, and reads a carriage return as a line feed.
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPE = re.compile(r"_x(?i:(00[01][0-9A-F]|005F|FFF[EF]))_")  # LibreOffice writes lower case


class _Absent(str):
    """The cell of a field that its row does not have. To a reader that looks for blank rows, it is empty text."""


ABSENT = _Absent()


def escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text)


def from_json_cell(value: Any) -> Any:
    """What was typed over the JSON since, and is none, stays as it was typed."""
    if value is None:
        return ABSENT
    if isinstance(value, str):
        value = unescaped(value)
        with suppress(json.JSONDecodeError):
            return values.parse(value)
    return value


def without_absent(records: Iterable[Record]) -> Iterator[Record]:
    for line, names, cells in records:
        if len(held := [index for index, cell in enumerate(cells) if cell is not ABSENT]) < len(cells):
            names, cells = tuple(names[index] for index in held), [cells[index] for index in held]
        yield line, names, cells
