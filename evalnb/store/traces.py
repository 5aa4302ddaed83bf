"""Ingested traces."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import pyarrow as pa

from evalnb.records.traces import Trace
from evalnb.records.values import decode, encode, now
from evalnb.store.connection import Db, arrow_table, utc

_TEXT, _WHOLE = pa.large_string(), pa.int64()
_TYPES = [_TEXT, _TEXT, _TEXT, pa.timestamp("us"), _TEXT, _TEXT, _TEXT, _WHOLE, _WHOLE, pa.float64(), _TEXT, _TEXT]
_FIELDS = list(Trace.__dataclass_fields__)
_JSON = ("input", "output", "steps", "payload")


def select(
    db: Db,
    *,
    source: str | None = None,
    ids: Collection[str] | None = None,
    changed_after: int = 0,
    payloads: bool = False,
) -> list[Trace]:
    """In the order in which they first arrived."""
    columns = ", ".join(_FIELDS[:-1]) + (", payload" if payloads else ", '{}'")
    with db.using("wanted", pa.table({"id": pa.array(list(ids or ()), _TEXT)})):
        rows = db.rows(
            f"""SELECT {columns} FROM store.traces WHERE source = coalesce(?, source) AND changed > ?
            {"" if ids is None else "AND trace_id IN (FROM wanted)"} ORDER BY arrival""",
            *(source, changed_after),
        )
    return [_trace(dict(zip(_FIELDS, row, strict=True))) for row in rows]


def count(db: Db) -> int:
    return db.value("SELECT count(*) FROM store.traces")


def arrivals(db: Db) -> pa.Table:
    return db.arrow("SELECT trace_id, source, name, ingested_at FROM store.traces ORDER BY ingested_at, trace_id")


def _trace(cells: dict[str, Any]) -> Trace:
    cells.update({name: decode(cells[name]) for name in _JSON}, time=cells["time"] and utc(cells["time"]))
    return Trace(**cells)


def put(db: Db, traces: Sequence[Trace]) -> None:
    """Add traces, or replace those of the same id, which keep their place."""
    columns = [
        [encode(getattr(one, name)) if name in _JSON else getattr(one, name) for one in traces] for name in _FIELDS
    ]
    last = db.counter("trace")
    db.set_counter("trace", last + len(traces))
    table = arrow_table(pa.schema(zip(_FIELDS, _TYPES, strict=True)), columns)
    with db.using("incoming", table.append_column("changed", pa.array(range(last + 1, last + 1 + len(traces))))):
        db.run(
            """INSERT INTO store.traces BY NAME
            SELECT i.*, coalesce(t.arrival, i.changed) AS arrival, coalesce(t.ingested_at, ?) AS ingested_at
            FROM incoming i LEFT JOIN store.traces t USING (trace_id)""",
            now(),
        )
        db.run("DELETE FROM store.traces WHERE changed <= ? AND trace_id IN (SELECT trace_id FROM incoming)", last)
