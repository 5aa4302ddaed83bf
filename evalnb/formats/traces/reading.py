"""Cutting files and objects into pieces, whatever envelope they come in."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from evalnb.errors import InvalidInputError, LimitError
from evalnb.formats import jsonfiles, sources, text
from evalnb.formats.sources import ReadOptions, existing_file, open_source
from evalnb.formats.table import Table
from evalnb.formats.traces import langfuse, langsmith, otel, webhook
from evalnb.formats.traces.spans import Piece
from evalnb.records import limits, names, values
from evalnb.records.messages import first_of

_PROTOBUF = (".pb", ".binpb")
SUFFIXES = (*sources.SUFFIXES, *_PROTOBUF)
READERS = {"webhook": webhook, "langsmith": langsmith, "langfuse": langfuse, "otel": otel}
# Keys that hold more records, and the format that each implies.
_ENVELOPES = {
    **dict.fromkeys(
        ("resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "instrumentationLibrarySpans"),
        "otel",
    ),
    **dict.fromkeys(("runs", "post", "patch"), "langsmith"),
    **dict.fromkeys(("trace", "observations", "batch"), "langfuse"),
    "spans": "otel",
    "items": None,
    "data": None,
    "traces": None,
}
_CONTENT = {"input", "inputs", "output", "task", "task_description", "steps"}

# Where a record stands, and the piece it is or why it is none.
Found = tuple[str, Piece | InvalidInputError]


def read(given: Any, source: str | None) -> Iterator[Found]:
    if isinstance(given, str | os.PathLike):
        yield from _read_file(existing_file(given), source)
    elif isinstance(given, bytes):
        yield from _pieces(otel.from_protobuf(given), "", "otel")
    elif isinstance(given, Iterable) and not isinstance(given, Mapping) and not hasattr(given, "model_dump"):
        if isinstance(given, pd.DataFrame):
            given = given.set_axis(_plainly_named(tuple(map(str, given.columns))), axis=1).to_dict("records")
        for index, item in enumerate(given):
            yield from read(item, source) if isinstance(item, os.PathLike) else _pieces(item, f"[{index}]", source)
    else:
        yield from _pieces(given, "", source)


def _read_file(path: Path, source: str | None) -> Iterator[Found]:
    table, suffix = Table(path.name, "line"), text.suffix_of(path)
    table.check_size(path.stat().st_size, limits.FILE_BYTES)
    if suffix == ".json":
        yield from _pieces(jsonfiles.read_document(path, table, None), path.name, source)
        return
    if path.suffix.lower() in _PROTOBUF:
        yield from read(path.read_bytes(), source)
        return
    if suffix in (".jsonl", ".ndjson"):
        rows = jsonfiles.read_lines(path, table, None)
    else:
        rows = (
            (line, dict(zip(_plainly_named(header), cells, strict=True)))
            for line, header, cells in open_source(path, ReadOptions()).records
        )
    if (first := next(rows, None)) is None:
        raise table.error(None, "the file is empty.", "Export the traces again.")
    for line, row in chain([first], rows):
        yield from _pieces(row, table.place(line), source)


@lru_cache(maxsize=8)
def _plainly_named(header: tuple[str, ...]) -> tuple[str, ...]:
    """A sheet's `Output` is `output`, as in any other table. The services' own names are never typed by hand."""
    found = {names.find(name, header): name for name in ("id", "input", "inputs", "output", "outputs", "error")}
    # Where rows have ids of their own, or come from a service, several may share a trace's id.
    if "traceId" not in header and {"id", "spanid", "runid"}.isdisjoint(map(names.fold, header)):
        found[names.find("trace_id", header)] = "trace_id"
    return tuple(found.get(name, name) for name in header)


def _as_json(raw: Any) -> Any:
    """SDK objects as their wire form."""
    if hasattr(raw, "to_json") and hasattr(raw, "get_span_context"):
        try:
            return values.parse(raw.to_json())
        except TypeError as error:
            raise InvalidInputError(f"The span cannot be read ({error}).", "Export it as OTLP instead.") from None
    return raw.model_dump(by_alias=True) if hasattr(raw, "model_dump") else raw


def _pieces(raw: Any, place: str, source: str | None, depth: int = 0) -> Iterator[Found]:
    try:
        if isinstance(raw := _as_json(raw), InvalidInputError):
            raise raw
        if depth > limits.NESTING:
            raise LimitError(f"It is nested more than {limits.NESTING} levels deep.")
        if isinstance(raw, list):
            for index, item in enumerate(raw):
                yield from _pieces(item, f"{place}[{index}]", source, depth + 1)
        elif isinstance(raw, Mapping):
            yield from _object_pieces(dict(raw), place, source, depth)
        else:
            raise InvalidInputError(f"Expected an object, not {raw!r:.60}.")
    except InvalidInputError as error:
        yield place or "The payload", error


def _source_of(raw: dict[str, Any]) -> str:
    """A generic trace may hold any other key, so it stays generic unless another format would read its content."""
    generic = raw.keys() & (_CONTENT | {"description"})
    if otel.is_span(raw) and ("attributes" in raw or not generic):
        return "otel"
    if langsmith.is_run(raw) and (raw.keys() & {"inputs", "outputs"} or not generic):
        return "langsmith"
    sure = not generic or (generic <= {"input", "output"} and raw.keys() & langfuse.OWN_KEYS and "id" in raw)
    return "langfuse" if langfuse.is_record(raw) and sure else "webhook"


def _object_pieces(raw: dict[str, Any], place: str, source: str | None, depth: int) -> Iterator[Found]:
    def inside(value: Any, key: str, implied: str | None) -> Iterator[Found]:
        return _pieces(value, f"{place}.{key}".lstrip("."), implied or source, depth + 1)

    if source == "langfuse" and isinstance(raw.get("body"), dict):  # an event of the ingestion API
        kind = str(raw.get("type")).partition("-")[0]
        yield from inside({"type": kind} | raw["body"], "body", source) if kind not in ("score", "sdk") else ()
        return
    described = "description" in raw and not any(isinstance(raw.get(key), list) for key in _ENVELOPES)
    is_record = raw.keys() & _CONTENT or described or _source_of(raw) != "webhook"
    if not is_record and (held := [key for key in _ENVELOPES if isinstance(raw.get(key), list | dict)]):
        for key in held:
            yield from inside(raw[key], key, _ENVELOPES[key])
        return
    if (
        not is_record
        and source == "otel"
        and raw.keys() <= {"resource", "scope", "schemaUrl", "instrumentationLibrary"}
    ):
        return  # an export with no spans
    source = source or _source_of(raw)
    key = {"langsmith": "child_runs", "langfuse": "observations"}.get(source, "")
    children = raw.pop(key) if isinstance(raw.get(key), list) else []
    raw = values.plain(raw)
    try:
        size = len(values.encode(raw))
    except UnicodeEncodeError:
        size = len(values.encode(raw := values.plain(raw, lenient=True)))
    if size > limits.SPAN_BYTES:
        raise LimitError(f"It is over the limit of {limits.SPAN_BYTES // limits.MB} MB for one span.")
    yield place or "The payload", (piece := READERS[source].piece(raw))
    for index, child in enumerate(children):
        if isinstance(child, dict):  # a list of Langfuse traces names its observations by id alone
            link = (
                {"traceId": piece.trace_id}
                if source == "langfuse"
                else {"trace_id": piece.trace_id, "parent_run_id": piece.span_id}
            )
            yield from inside(
                child | {name: first_of(child, name) or value for name, value in link.items()},
                f"{key}[{index}]",
                source,
            )
