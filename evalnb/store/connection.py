"""An open connection to the workspace's database, and the form in which values pass through it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import duckdb
import pyarrow as pa


class Db:
    """An open connection. Results are fetched whole, because a live Arrow reader would keep the file locked."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, *, is_shadow: bool = False) -> None:
        self.connection, self.has_settings, self._is_shadow = connection, False, is_shadow

    def configure(self, *settings: str) -> None:
        """Change DuckDB's settings for this operation alone."""
        if self._is_shadow:
            return  # its engine outlives the operation, and is already cut off from other files
        self.has_settings = True
        for setting in settings:
            self.run(f"SET {setting}")

    def run(self, sql: str, *params: Any) -> duckdb.DuckDBPyConnection:
        return self.connection.execute(sql, [_naive(param) for param in params])

    def rows(self, sql: str, *params: Any) -> list[tuple[Any, ...]]:
        return self.run(sql, *params).fetchall()

    def column(self, sql: str, *params: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, *params)]

    def value(self, sql: str, *params: Any) -> Any:
        """The first cell, or None without a row."""
        return next(iter(self.column(sql, *params)), None)

    def arrow(self, sql: str, *params: Any) -> pa.Table:
        return self.connection.sql(sql, params=list(map(_naive, params)) or None).to_arrow_table()

    @contextmanager
    def using(self, name: str, table: pa.Table | pa.RecordBatchReader) -> Iterator[None]:
        """Make an Arrow table readable in SQL; far faster than passing rows as parameters."""
        self.connection.register(name, table)
        yield
        self.connection.unregister(name)

    def insert(self, table: str, rows: pa.Table | pa.RecordBatchReader, **constants: Any) -> None:
        extra = "".join(f", ? AS {name}" for name in constants)
        with self.using("new_rows", rows):
            self.run(f"INSERT INTO store.{table} BY NAME SELECT *{extra} FROM new_rows", *constants.values())

    def add(self, table: str, **values: Any) -> None:
        marks = ", ".join("?" * len(values))
        self.run(f"INSERT INTO store.{table} ({', '.join(values)}) VALUES ({marks})", *values.values())

    def start_over(self) -> None:
        """Undo the transaction so far."""
        self.connection.rollback()
        self.connection.begin()

    def commit_so_far(self) -> None:
        self.connection.commit()
        self.connection.begin()

    def counter(self, name: str) -> int:
        return self.value("SELECT value FROM store.counters WHERE name = ?", name) or 0

    def set_counter(self, name: str, value: int) -> None:
        if not self.value("UPDATE store.counters SET value = ? WHERE name = ?", value, name):
            self.add("counters", name=name, value=value)

    def next_key(self, name: str) -> int:
        """A number that is never given out twice, even after a delete."""
        self.set_counter(name, key := self.counter(name) + 1)
        return key


def _naive(value: Any) -> Any:
    # Times are stored as UTC without a zone, since TIMESTAMPTZ needs pytz on DuckDB 1.5.
    return value.astimezone(UTC).replace(tzinfo=None) if isinstance(value, datetime) and value.tzinfo else value


def utc(stored: datetime) -> datetime:
    return stored.replace(tzinfo=UTC)


def arrow_table(schema: pa.Schema, columns: Sequence[Sequence[Any]]) -> pa.Table:
    return pa.table(
        [pa.array(column, field.type) for column, field in zip(columns, schema, strict=True)], schema=schema
    )
