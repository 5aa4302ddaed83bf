"""Per-example results and scores."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import pyarrow as pa

from evalnb.store.connection import Db, arrow_table
from evalnb.store.journal import Entry, Result, Scored
from evalnb.store.revisions import Positions

_TEXT, _WHOLE, _REAL = pa.large_string(), pa.int64(), pa.float64()
_USAGE = [_WHOLE, _WHOLE, _REAL]
_TABLES: dict[type[Entry], tuple[str, list[pa.DataType]]] = {
    Result: ("results", [_WHOLE, _WHOLE, _TEXT, _TEXT, _TEXT, _REAL, *_USAGE, _TEXT, pa.bool_(), _TEXT, _TEXT]),
    Scored: ("scores", [_WHOLE, _WHOLE, _TEXT, _TEXT, _REAL, _TEXT, _TEXT, *_USAGE, _TEXT, _TEXT, _TEXT]),
}


def as_table(kind: type[Entry], entries: Sequence[Entry]) -> pa.Table:
    names = kind.__struct_fields__
    columns = [list(map(attrgetter(name), entries)) for name in names]
    return arrow_table(pa.schema(zip(names, _TABLES[kind][1], strict=True)), columns)


def insert(db: Db, experiment: int, entries: Sequence[Entry]) -> None:
    for kind, (name, _) in _TABLES.items():
        if rows := [entry for entry in entries if type(entry) is kind]:
            db.insert(name, as_table(kind, rows), experiment=experiment)


def put(db: Db, experiment: int, tables: Mapping[type[Entry], pa.Table]) -> None:
    """These results and scores, as `as_table` makes them, in place of all that the experiment has."""
    for kind, (name, _) in _TABLES.items():
        db.run(f"DELETE FROM store.{name} WHERE experiment = ?", experiment)
        db.insert(name, tables[kind], experiment=experiment)


def table(
    db: Db, kind: type[Entry], experiment: int, columns: str = "", positions: Positions | None = None
) -> pa.Table:
    """Some columns of an experiment's results or scores, in no order."""
    sql = f"SELECT {columns or ', '.join(kind.__struct_fields__)} FROM store.{_TABLES[kind][0]} WHERE experiment = ?"
    if positions is None:
        return db.arrow(sql, experiment)
    span = (int(positions.min()), int(positions.max())) if len(positions) else (0, 0)
    with db.using("wanted", pa.table({"position": positions})):
        return db.arrow(f"{sql} AND position BETWEEN ? AND ? AND position IN (FROM wanted)", experiment, *span)


def _entries(db: Db, kind: type[Entry], experiment: int, positions: Positions | None) -> list[Any]:
    return entries_in(kind, table(db, kind, experiment, positions=positions))


def entries_in(kind: type[Entry], rows: pa.Table) -> list[Any]:
    found = rows.sort_by([("position", "ascending"), ("repetition", "ascending")])
    return list(map(kind, *(column.to_pylist() for column in found.columns)))


def results(db: Db, experiment: int, positions: Positions | None = None) -> list[Result]:
    return _entries(db, Result, experiment, positions)


def scores(db: Db, experiment: int, positions: Positions | None = None) -> list[Scored]:
    return _entries(db, Scored, experiment, positions)


def outcomes(db: Db, experiment: int) -> pa.Table:
    """The results without their texts."""
    flags = "error IS NOT NULL AS failed, output IS NOT NULL AS answered, reused"
    return table(db, Result, experiment, f"position, repetition, {flags}, duration, input_tokens, output_tokens, cost")


def values(db: Db, experiment: int) -> pa.Table:
    """The scores without their texts."""
    score = "evaluator, metric, value, label, expected_label, error IS NOT NULL AS failed"
    return table(db, Scored, experiment, f"position, repetition, {score}, input_tokens, output_tokens, cost")


def comment_counts(db: Db, experiment: int, comments: Collection[str]) -> list[tuple[str, str, int]]:
    """Per evaluator, on how many results it gave each of these comments."""
    return db.rows(
        """SELECT evaluator, comment, count(DISTINCT (position, repetition)) FROM store.scores
        WHERE experiment = ? AND list_contains(?::VARCHAR[], comment) GROUP BY ALL ORDER BY ALL""",
        experiment,
        list(comments),
    )


def has_outputs(db: Db, experiment: int) -> bool:
    return bool(db.rows("SELECT 1 FROM store.results WHERE experiment = ? AND output IS NOT NULL LIMIT 1", experiment))


def metric_owners(db: Db, experiment: int) -> dict[str, str]:
    """Each metric's evaluator."""
    return dict(db.rows("SELECT DISTINCT metric, evaluator FROM store.scores WHERE experiment = ?", experiment))


class Payments(NamedTuple):
    """What an experiment itself paid for its results, or for its scores. A sum is None if no figure is known."""

    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    cached: int
    is_unpriced: bool  # some call is known to have cost an unknown sum
    has_answer_without_cost: bool
    priced_as: list[str]


def payments(db: Db, kind: type[Entry], experiment: int) -> Payments:
    paid = ", ".join(
        f"CASE WHEN calls IS NULL THEN {name} ELSE (calls->>'paid_{name}')::DOUBLE END AS {name}"
        for name in ("input_tokens", "output_tokens", "cost")
    )
    answered, own = ("output IS NOT NULL", "NOT reused") if kind is Result else ("error IS NULL", "true")
    (row,) = db.rows(
        f"""SELECT sum(input_tokens)::BIGINT, sum(output_tokens)::BIGINT, sum(cost),
            coalesce(sum((calls->>'cached')::INT), 0)::BIGINT,
            coalesce(bool_or((calls->>'is_unpriced') IS NOT NULL
                OR (cost IS NULL AND coalesce(input_tokens, output_tokens) IS NOT NULL)), false),
            coalesce(bool_or(answered AND cost IS NULL), false),
            coalesce(list(DISTINCT (calls->>'priced_as')) FILTER ((calls->>'priced_as') IS NOT NULL), [])
        FROM (SELECT {paid}, calls, {answered} AS answered
            FROM store.{_TABLES[kind][0]} WHERE experiment = ? AND {own})""",
        experiment,
    )
    return Payments(*row)


def cost(db: Db, experiment: int) -> float | None:
    """The sum of the known costs that this experiment itself paid."""
    known = [paid.cost for kind in _TABLES if (paid := payments(db, kind, experiment)).cost is not None]
    return sum(known) if known else None


def mean_usage(db: Db, experiment: int, evaluator: str | None) -> tuple[float | None, ...]:
    """Input tokens, output tokens and cost, of the candidate's calls or an evaluator's."""
    source = "results WHERE $2 IS NULL" if evaluator is None else "scores WHERE evaluator = $2"
    sql = f"SELECT avg(input_tokens), avg(output_tokens), avg(cost) FROM store.{source} AND experiment = $1"
    return db.rows(f"{sql} AND error IS NULL", experiment, evaluator)[0]


def drop_scores(db: Db, experiment: int, evaluator: str) -> None:
    db.run("DELETE FROM store.scores WHERE experiment = ? AND evaluator = ?", experiment, evaluator)


def drop_failures(db: Db, experiment: int, *, calls: bool) -> None:
    """Forget failed scores, and with `calls` failed results too, so that a resumed run finds them missing."""
    same = "s.position = f.position AND s.repetition = f.repetition"
    db.run(
        f"""DELETE FROM store.scores s WHERE experiment = $1 AND EXISTS (
            FROM store.scores f WHERE f.experiment = $1 AND f.error IS NOT NULL AND {same} AND s.evaluator =
                f.evaluator)""",
        experiment,
    )
    if calls:
        db.run("DELETE FROM store.results WHERE experiment = ? AND error IS NOT NULL", experiment)
