"""Verdicts on pairs of outputs: a judge's, recorded ones, and people's votes.

A verdict holds a digest of each output that was shown, so it stops counting if one changes. A judge's verdicts are
stored as pending before it is asked, each in a numbered slot, and its journal fills them in.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from evalnb.records.values import decode
from evalnb.store.connection import Db, arrow_table, utc
from evalnb.store.journal import Calls, Journal, Result


class Verdict(msgspec.Struct, kw_only=True):
    """With neither a winner nor an error, it is pending. The tokens and the cost are what was paid."""

    name: str
    example_id: str
    repetition: int = 0
    first_run: int
    second_run: int
    first_digest: str | None
    second_digest: str | None
    rater: str | None = None
    winner: str | None = None
    reason: str | None = None
    error: str | None = None
    created_at: datetime
    judging: int | None = None
    slot: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    cached: int | None = None


_TYPES = {
    **dict.fromkeys(("repetition", "first_run", "second_run", "judging", "slot"), pa.int64()),
    **dict.fromkeys(("input_tokens", "output_tokens", "cached"), pa.int64()),
    "created_at": pa.timestamp("us"),
    "cost": pa.float64(),
}
_OUTCOME = ("winner", "reason", "error", "input_tokens", "output_tokens", "cost", "cached")
_PENDING = "winner IS NULL AND error IS NULL"
_SAME_QUESTION = " AND ".join(
    f"p.{name} IS NOT DISTINCT FROM n.{name}"
    for name in ("name", "example_id", "repetition", "first_run", "second_run", "rater")
)


def _schema(names: Sequence[str]) -> pa.Schema:
    return pa.schema((name, _TYPES.get(name, pa.large_string())) for name in names)


def _table(verdicts: Sequence[Verdict]) -> pa.Table:
    names = Verdict.__struct_fields__
    return arrow_table(_schema(names), [list(map(attrgetter(name), verdicts)) for name in names])


def add(db: Db, verdicts: Sequence[Verdict]) -> None:
    db.insert("preferences", _table(verdicts))


def replace(db: Db, verdicts: Sequence[Verdict]) -> int:
    """Recorded verdicts, in place of their raters' earlier ones. Returns how many of those named another winner."""
    with db.using("incoming", _table(verdicts)):
        earlier = f"judging IS NULL AND EXISTS (FROM incoming n WHERE {_SAME_QUESTION})"
        overruled = db.value(
            f"""SELECT count(*) FROM store.preferences p WHERE winner IS NOT NULL AND {earlier}
            AND NOT EXISTS (FROM incoming n WHERE {_SAME_QUESTION} AND n.winner = p.winner)"""
        )
        db.run(f"DELETE FROM store.preferences p WHERE {earlier}")
    add(db, verdicts)
    return overruled


def digests(db: Db, experiment: int) -> dict[tuple[str, int], str]:
    """Of each output, by example id and repetition. A failed result has none."""
    rows = db.rows("SELECT example_id, repetition, digest FROM store.shown WHERE experiment = ?", experiment)
    return {(example_id, repetition): digest for example_id, repetition, digest in rows}


def pairs(db: Db) -> list[tuple[str, int, int]]:
    """Each name, with two experiments that it has verdicts on. The oldest name comes first."""
    return db.rows("SELECT name, first_run, second_run FROM store.verdicts GROUP BY ALL ORDER BY min(created_at), 1")


def between(db: Db, name: str, stand_ins: Mapping[int, int]) -> pa.Table:
    """The verdicts on the experiments that `stand_ins` maps to those whose outputs they must still match.

    `first` and `second` are the latter, `first_run` and `second_run` the former.
    """
    with db.using("stand_ins", pa.table({"key": list(stand_ins), "own": list(stand_ins.values())})):
        return db.arrow(
            """WITH shown AS (FROM store.shown WHERE experiment IN (SELECT own FROM stand_ins))
            SELECT v.* EXCLUDE (name, slot, first_digest, second_digest), a.own AS "first", b.own AS "second",
                j.judge::VARCHAR AS judge, coalesce(v.first_digest = v.second_digest, false) AS is_equal,
                v.first_digest IS NOT DISTINCT FROM x.digest AND v.second_digest IS NOT DISTINCT FROM y.digest
                    AS is_current
            FROM store.verdicts v JOIN stand_ins a ON a.key = v.first_run JOIN stand_ins b ON b.key = v.second_run
            LEFT JOIN store.judgings j ON j.key = v.judging
            LEFT JOIN shown x ON x.experiment = a.own AND x.example_id = v.example_id AND x.repetition = v.repetition
            LEFT JOIN shown y ON y.experiment = b.own AND y.example_id = v.example_id AND y.repetition = v.repetition
            WHERE v.name = ? AND a.own != b.own
            ORDER BY v.example_id, v.repetition, v.rater, v.first_run, v.second_run, v.created_at, v.winner""",
            name,
        )


def everything(db: Db, first_run: int | None = None) -> list[Verdict]:
    """Votes too, in an order that does not depend on how they were stored."""
    names = Verdict.__struct_fields__
    where = "" if first_run is None else f"WHERE first_run = {first_run:d}"
    rows = db.rows(f"SELECT {', '.join(names)} FROM store.verdicts {where} ORDER BY ALL")
    found = [Verdict(**dict(zip(names, row, strict=True))) for row in rows]
    for verdict in found:
        verdict.created_at = utc(verdict.created_at)
    return found


def state(db: Db) -> tuple[Any, ...]:
    """Changes whenever a verdict does."""
    return db.rows("SELECT count(*), count(winner), count(error), max(created_at) FROM store.verdicts")[0]


def count_on(db: Db, experiments: Collection[int]) -> int:
    on_any = "list_contains($1::INTEGER[], first_run) OR list_contains($1::INTEGER[], second_run)"
    return db.value(f"SELECT count(*) FROM store.verdicts WHERE winner IS NOT NULL AND ({on_any})", list(experiments))


def delete_on(db: Db, experiments: Collection[int]) -> None:
    on_any = "list_contains($1::INTEGER[], first_run) OR list_contains($1::INTEGER[], second_run)"
    for table in ("preferences", "ballots"):
        db.run(f"DELETE FROM store.{table} WHERE {on_any}", list(experiments))


def move(db: Db, source: int, heir: int, *, unless_judged_on: Sequence[str]) -> None:
    """Make one experiment's verdicts another's. Those of a judge that is running stay."""
    is_settled = """(judging IS NULL OR (NOT list_contains($3::VARCHAR[], example_id)
        AND judging NOT IN (SELECT key FROM store.judgings WHERE running)))"""
    for own, other in (("first_run", "second_run"), ("second_run", "first_run")):
        change = f"SET {own} = $2 WHERE {own} = $1 AND {other} != $2"
        db.run(f"UPDATE store.preferences {change} AND {is_settled}", source, heir, list(unless_judged_on))
        db.run(f"UPDATE store.ballots {change}", source, heir)


def votes_mark(name: str) -> str:
    """How `store.deleted` lists the votes of a task that was deleted."""
    return f"votes of {name}"


def judges(db: Db) -> dict[int, str]:
    """Each judging's judge, as JSON."""
    return dict(db.rows("SELECT key, judge FROM store.judgings"))


def add_judging(db: Db, judge: str, *, running: bool) -> int:
    db.add("judgings", key=(key := db.next_key("judging")), judge=judge, running=running, folded_bytes=0)
    return key


def ask(db: Db, verdicts: Sequence[Verdict]) -> None:
    """Pending verdicts, in place of any that an earlier judging left unasked."""
    with db.using("incoming", _table(verdicts)):
        db.run(f"DELETE FROM store.preferences p WHERE {_PENDING} AND EXISTS (FROM incoming n WHERE {_SAME_QUESTION})")
    add(db, verdicts)


def running(db: Db) -> list[int]:
    return db.column("SELECT key FROM store.judgings WHERE running")


def being_judged(db: Db) -> list[tuple[str, int, int]]:
    """As `pairs`, for the judgings that are running."""
    return db.rows(
        """SELECT DISTINCT name, first_run, second_run FROM store.preferences
        WHERE judging IN (SELECT key FROM store.judgings WHERE running)"""
    )


def journal_of(folder: Path, judging: int) -> Journal:
    return Journal(folder, f"pairs-{judging}")


def fold(db: Db, judging: int, journal: Journal) -> None:
    """As for an experiment, the offset is saved with the entries.

    A dump knows a verdict by its time, so that must not depend on when or in which copy the journal is folded. It is
    just after that of the pending verdict, which a colleague may hold.
    """
    offset = db.value("SELECT folded_bytes FROM store.judgings WHERE key = ?", judging)
    names = ("slot", *_OUTCOME)
    for entries, reached in journal.read(offset):
        outcomes = [_heard(entry) for entry in entries if isinstance(entry, Result)]
        with db.using("heard", arrow_table(_schema(names), [[one[name] for one in outcomes] for name in names])):
            db.run(
                f"""UPDATE store.preferences p SET {", ".join(f"{name} = h.{name}" for name in _OUTCOME)},
                created_at = p.created_at + INTERVAL 1 MICROSECOND
                FROM heard h WHERE p.judging = ? AND p.slot = h.slot""",
                judging,
            )
        db.run("UPDATE store.judgings SET folded_bytes = ? WHERE key = ?", reached, judging)


def _heard(entry: Result) -> dict[str, Any]:
    said = {} if entry.error or entry.output is None else decode(entry.output)
    calls = msgspec.json.decode(entry.calls, type=Calls) if entry.calls else None
    return {
        "slot": entry.position,
        "winner": said.get("winner"),
        "reason": said.get("reason"),
        "error": entry.error,
        "input_tokens": calls.paid_input_tokens if calls else entry.input_tokens,
        "output_tokens": calls.paid_output_tokens if calls else entry.output_tokens,
        "cost": calls.paid_cost if calls else entry.cost,
        "cached": calls.cached if calls else 0,
    }


def close(db: Db, judging: int) -> None:
    db.run("UPDATE store.judgings SET running = false WHERE key = ?", judging)


def forget(db: Db, judging: int) -> None:
    """For a judging that failed before it had anything to keep."""
    db.run("DELETE FROM store.preferences WHERE judging = ?", judging)
    db.run("DELETE FROM store.judgings WHERE key = ?", judging)
