"""The rows of a large source, with their cells in a temporary file rather than in memory."""

from __future__ import annotations

import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, cast

import msgspec

from evalnb.errors import StorageError
from evalnb.records import Example, Row

ROWS_IN_MEMORY = 100_000
BYTES_IN_MEMORY = 100 * 1024 * 1024
_LENGTH_BYTES = 4
_encode = msgspec.msgpack.Encoder().encode
_astuple = msgspec.structs.astuple
_decode = msgspec.msgpack.Decoder(tuple).decode


def gather(rows: Iterator[Row], bytes_read: Callable[[], int]) -> tuple[list[Row], Spool | None]:
    """All the rows, and their spool if they are too many to hold."""
    held: list[Row] = []
    while some := list(islice(rows, 16)):
        held += some
        if len(held) > ROWS_IN_MEMORY or bytes_read() > BYTES_IN_MEMORY:
            everything = chain(iter(held), rows)
            del held  # so that they are freed once they are written
            spool = Spool()
            return spool.take(everything), spool
    return held, None


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=64 * 1024)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._size = self._size_as_read = 0
        self._last: tuple[int, Row] | None = None

    def take(self, rows: Iterable[Row]) -> list[Row]:
        light = [self._light(row, self._write(row)) for row in rows]
        self._size_as_read = self._size
        return light

    def rows(self) -> list[Row]:
        """The rows afresh, as they were read, since planning a change alters them."""
        light, place = [], 0
        while place < self._size_as_read:
            light.append(self._light(self._read(place), place))
            place = self._file.tell()
        return light

    def at(self, place: int) -> Row:
        if self._last is None or self._last[0] != place:
            self._last = place, self._read(place)
        return self._last[1]

    def add(self, row: Row) -> int:
        self._file.seek(0, os.SEEK_END)
        return self._write(row)

    def _light(self, row: Row, place: int) -> Row:
        return cast(Row, SpooledRow(self, place, row.id, row.split, row.key, row.position, row.line))

    def _write(self, row: Row) -> int:
        place, record = self._size, _encode(_astuple(row))
        try:
            self._size += self._file.write(len(record).to_bytes(_LENGTH_BYTES) + record)
        except OSError as error:
            raise StorageError(
                f"A large import needs room in {tempfile.gettempdir()} ({error.strerror}).",
                "Free space there, or set TMPDIR to another folder.",
            ) from None
        return place

    def _read(self, place: int) -> Row:
        self._file.seek(place)
        return Row(*_decode(self._file.read(int.from_bytes(self._file.read(_LENGTH_BYTES)))))


def _spooled(name: str) -> Any:
    def read(row: SpooledRow) -> Any:
        return getattr(row.spool.at(row.place), name)

    def write(row: SpooledRow, value: Any) -> None:
        row.place = row.spool.add(msgspec.structs.replace(row.spool.at(row.place), **{name: value}))

    return property(read, write)


class SpooledRow(msgspec.Struct, gc=False):
    """Stands in for a `Row`."""

    spool: Spool
    place: int
    id: str | None
    split: str | None
    key: bytes | None
    position: int
    line: int

    inputs = _spooled("inputs")
    reference = _spooled("reference")
    metadata = _spooled("metadata")

    def whole(self) -> Row:
        cells = self.spool.at(self.place)
        return Row(self.id, cells.inputs, cells.reference, cells.metadata, self.split, self.key, self.position)

    def example(self) -> Example:
        return self.whole().example()
