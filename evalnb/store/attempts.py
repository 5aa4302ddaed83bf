"""Which experiments have been run on some examples."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import pyarrow as pa

from evalnb.store.connection import Db


class Coverage(NamedTuple):
    examples: int
    outputs: int  # a digest of them


def coverage(db: Db, experiments: Collection[int], ids: Collection[str], metric: str | None) -> dict[int, Coverage]:
    """On how many of these examples each experiment has a score of the metric; or without one, a result."""
    scored = """SEMI JOIN store.scores s ON s.experiment = r.experiment AND s.position = r.position
        AND s.repetition = r.repetition AND s.metric = $2 AND s.value IS NOT NULL"""
    with db.using("wanted", pa.table({"id": pa.array(list(ids), pa.large_string())})):
        rows = db.rows(
            f"""SELECT r.experiment, count(DISTINCT example_id), sum(hash(concat(example_id, output)))
            FROM store.results r {scored if metric else ""}
            WHERE list_contains($1::INTEGER[], r.experiment) AND r.error IS NULL AND example_id IN (FROM wanted)
            GROUP BY ALL""",
            list(experiments),
            *([metric] if metric else []),
        )
    return {key: Coverage(examples, outputs) for key, examples, outputs in rows}


def preference_coverage(db: Db, name: str, ids: Collection[str]) -> dict[int, int]:
    """On how many of these examples each experiment has a verdict under that name, against any other."""
    with db.using("wanted", pa.table({"id": pa.array(list(ids), pa.large_string())})):
        rows = db.rows(
            """SELECT run, count(DISTINCT example_id) FROM (
                SELECT unnest([first_run, second_run]) AS run, example_id FROM store.verdicts
                WHERE name = ? AND winner IS NOT NULL AND example_id IN (FROM wanted)) GROUP BY ALL""",
            name,
        )
    return dict(rows)
