"""Joining incoming spans to the traces that they belong to."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce
from itertools import accumulate, pairwise, starmap
from typing import Any
from weakref import WeakKeyDictionary

from evalnb import markup
from evalnb.errors import Advice, InvalidInputError, LimitError, Remedy, listing, warn
from evalnb.formats.traces import langsmith, otel, webhook
from evalnb.formats.traces.assembling import assemble
from evalnb.formats.traces.reading import Found
from evalnb.formats.traces.spans import Piece
from evalnb.records import limits, values
from evalnb.records.traces import Trace
from evalnb.store import Store, traces
from evalnb.store.grouping import Group

_BATCH = 2_000


@dataclass(repr=False)
class Ingestion:
    """Counts of traces: `imported` are new, `updated` gained spans, and `skipped` were there already.

    `ignored` are OpenTelemetry traces with no model content, which are not stored. `errors` has the `position` and
    `reason` of each record that could not be read, and `rejected_spans` counts the spans that were left out for those.
    """

    errors: list[dict[str, str]] = field(default_factory=list)
    rejected_spans: int = 0
    _outcomes: dict[str, str] = field(default_factory=dict)
    _ignored: set[str] = field(default_factory=set)
    _held_elsewhere: set[tuple[str, str]] = field(default_factory=set)  # runs, by trace and id
    _repeated: list[str] = field(default_factory=list)  # ids that records with different inputs share

    @property
    def trace_ids(self) -> list[str]:
        return list(self._outcomes)

    @property
    def imported(self) -> int:
        return list(self._outcomes.values()).count("imported")

    @property
    def updated(self) -> int:
        return list(self._outcomes.values()).count("updated")

    @property
    def skipped(self) -> int:
        return list(self._outcomes.values()).count("skipped")

    @property
    def ignored(self) -> int:
        return len(self._ignored - self._outcomes.keys())

    @property
    def warnings(self) -> list[str]:
        found = []
        if self.ignored:
            found.append(f"Left out {markup.count(self.ignored, 'trace')} with no model content.")
        if self._repeated:
            found.append(
                f"Records with different inputs share an id, so the last input of each is kept: "
                f"{listing(self._repeated)}. Give each record an id of its own, or none."
            )
        if self._held_elsewhere:
            found.append(
                f"LangSmith sent links in place of the inputs or outputs of "
                f"{markup.count(len(self._held_elsewhere), 'run')}, and links are never followed. "
                "Pull the project's traces to fill them in."
            )
        return found

    def _reject(self, place: str, reason: str, spans: int) -> None:
        self.errors.append({"position": place, "reason": reason})
        self.rejected_spans += spans

    def __str__(self) -> str:
        return (
            f"{self.imported:,} imported, {self.updated:,} updated, {self.skipped:,} skipped, "
            f"{len(self.errors):,} malformed"
        ) + (f", {self.ignored:,} with no model content" if self.ignored else "")

    def __repr__(self) -> str:
        return f"<Ingestion: {self}>"

    def _repr_html_(self) -> str:
        errors = markup.notes((f"{error['position']}: {error['reason']}" for error in self.errors[:10]), "error")
        return markup.card(str(self), errors, markup.notes(self.warnings), kind="Traces")


Arrival = tuple[list[tuple[str, Piece]], Ingestion]  # one trace's new pieces with their places, and whom to tell
_groups: WeakKeyDictionary[Store, Group[list[Arrival]]] = WeakKeyDictionary()


def ingest(store: Store, found: Iterable[Found], result: Ingestion) -> None:
    """One transaction, after everything has been read. Concurrent webhook posts share it."""
    groups: dict[tuple[str, str], list[tuple[str, Piece]]] = {}
    for count, (place, piece) in enumerate(found, 1):
        if count > limits.ROWS:
            raise LimitError(f"There are more than {limits.ROWS:,} spans.", "Ingest them in parts.")
        if isinstance(piece, InvalidInputError):
            result._reject(place, values.valid_text(str(piece)), 1)
        else:
            groups.setdefault((piece.source, piece.trace_id), []).append((place, piece))
    arrivals = [(pieces, result) for pieces in groups.values()]
    _groups.setdefault(store, Group()).save(
        arrivals, lambda batches: _save(store, [one for batch in batches for one in batch])
    )


def _save(store: Store, arrivals: list[Arrival]) -> None:
    with store.write() as db:
        for start in range(0, len(arrivals), _BATCH):
            batch = arrivals[start : start + _BATCH]
            firsts = (pieces[0][1] for pieces, _ in batch)
            names = [name for first in firsts for name in (first.trace_id, f"{first.trace_id}@{first.source}")]
            known = {trace.trace_id: trace for trace in traces.select(db, ids=names, payloads=True)}
            joined = (_joined(pieces, known, result) for pieces, result in batch)
            if changed := {trace.trace_id: trace for trace in joined if trace}:
                traces.put(db, list(changed.values()))


def _joined(pieces: list[tuple[str, Piece]], known: dict[str, Trace], result: Ingestion) -> Trace | None:
    place, (source, trace_id, _, _) = pieces[0]
    if trace_id in known and known[trace_id].source != source:
        trace_id = f"{trace_id}@{source}"  # two systems may use one id
    before = known[trace_id].payload if trace_id in known else {}
    payload = _with_pieces(before, [piece for _, piece in pieces], result)
    if source == "otel" and not before and not any(map(otel.has_model_content, payload.values())):
        result._ignored.add(trace_id)
        return None
    if source == "langsmith":
        runs = (piece.span_id for _, piece in pieces)
        result._held_elsewhere.update((trace_id, run) for run in runs if langsmith.is_held_elsewhere(payload[run]))
    if payload == before:
        result._outcomes.setdefault(trace_id, "skipped")
        return None
    if len(values.encode(payload)) > limits.TRACE_BYTES:
        result._reject(place, f"The trace is over the limit of {limits.TRACE_BYTES // limits.MB} MB.", len(pieces))
        return None
    if result._outcomes.get(trace_id) != "imported":
        result._outcomes[trace_id] = "updated" if before else "imported"
    known[trace_id] = assemble(trace_id, source, payload)
    return known[trace_id]


def _with_pieces(before: dict[str, Any], pieces: list[Piece], result: Ingestion) -> dict[str, Any]:
    payload, first = dict(before), pieces[0]
    if first.source == "webhook":
        records = [piece.raw for piece in pieces]
        payload[first.span_id], is_overwritten = _whole_record(before.get(first.span_id, {}), records)
        result._repeated += [first.trace_id] * is_overwritten
    else:
        for piece in pieces:
            payload[piece.span_id] = _updated(payload.get(piece.span_id, {}), piece.raw)
    return payload


def _whole_record(stored: dict[str, Any], records: list[dict[str, Any]]) -> tuple[dict[str, Any], bool]:
    """What plain records with one id add up to, and whether an input was overwritten on the way."""
    stages = list(accumulate(records, _followed_by, initial=stored))
    is_overwritten = any(starmap(webhook.asks_otherwise, pairwise(stages)))
    if is_overwritten and stored and not webhook.asks_otherwise(stored, stages[-1]):
        # Back at the stored input, as when a file is read again: what has come for it since must stay.
        return _updated(stored, reduce(_followed_by, records)), True
    return stages[-1], is_overwritten


def _followed_by(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """A whole record of another input replaces the earlier one, whose outcome is not its own."""
    joined = _updated(earlier, later)
    is_another = webhook.asks_otherwise(earlier, joined) and webhook.names_outcome(later)
    return later if is_another and webhook.has_outcome(earlier) else joined


def _updated(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """An update says only what is new."""
    return earlier | {key: value for key, value in later.items() if value not in (None, "") or key not in earlier}


def reported(result: Ingestion) -> Ingestion:
    if result.errors:
        first = result.errors[0]
        cause = (
            f"Left out {markup.count(len(result.errors), 'malformed record')}. {first['position']}: {first['reason']}"
        )
        warn(Advice(cause, Remedy("list_malformed", "See .errors for them all.")))
    warn(*result.warnings)
    return result
