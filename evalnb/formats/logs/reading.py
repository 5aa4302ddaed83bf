"""Telling which tool wrote a file."""

from __future__ import annotations

import os
from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import Path
from typing import Literal

from evalnb.errors import EvalnbError, InvalidInputError, listing, warn
from evalnb.formats import jsonfiles
from evalnb.formats.files import as_path
from evalnb.formats.logs import harness_logs, inspect_logs, promptfoo_logs
from evalnb.formats.logs.log import Log
from evalnb.formats.sources import existing_file
from evalnb.formats.table import Table
from evalnb.formats.text import is_packed, suffix_of
from evalnb.records import limits

SUFFIXES = (".eval", ".json", ".jsonl")
_KINDS = "Use Inspect's .eval or .json, the JSON of promptfoo eval -o, or lm_eval's samples_*.jsonl."


def is_log(path: Path) -> bool:
    """Whether it was written by one of the tools, whole or not."""
    with suppress(EvalnbError, OSError):
        return _kind_of(path) is not None
    return False


def may_be_log(path: Path) -> bool:
    """Also if it starts as a log does and is too damaged to tell, as one that is still being written may be."""
    try:
        return _kind_of(path) is not None
    except EvalnbError:
        with path.open("rb") as file:
            return is_packed(path) or file.read(100).lstrip(BOM_UTF8 + b" \t\r\n").startswith(b"{")


def _kind_of(path: Path) -> Literal["samples", "totals"] | None:
    """What a log holds; None for any other file, and an error if it cannot be told."""
    table = Table(path.name, "line")
    if suffix_of(path) == ".jsonl":
        line, first = next(jsonfiles.read_lines(path, table, None, limited=False), (0, None))
        if isinstance(first, InvalidInputError):
            raise table.error(line, first)
        return "samples" if harness_logs.fits_sample(first) else None
    if suffix_of(path) == ".json":
        document = jsonfiles.read_document(path, table, None)
        if inspect_logs.fits(document) or promptfoo_logs.fits(document):
            return "samples"
        return "totals" if harness_logs.fits_results(document) else None
    return "samples" if suffix_of(path) == ".eval" else None


def read(source: str | os.PathLike[str]) -> list[Log]:
    """A log for each task in a file, or in the files of a folder."""
    path = Path.cwd() if isinstance(source, str | Path) and source and Path(source) == Path() else as_path(source)
    try:
        return _read_folder(path) if os.path.isdir(path) else _read_file(existing_file(path))
    except OSError as error:
        raise InvalidInputError(f"{path.name} cannot be read ({error.strerror}).", "Check its permissions.") from None


def _read_folder(folder: Path) -> list[Log]:
    """A file of totals is read along with its samples."""
    found, entries = [], sorted(folder.iterdir())
    for path in filter(Path.is_file, entries):
        try:
            kind = _kind_of(path)
        except InvalidInputError as error:
            warn(f"Left out a file that may be a log. {error.cause}")
            continue
        if kind == "samples":
            found.append(path)
        elif kind == "totals" and not harness_logs.samples_beside(path):
            warn(f"Left out {path.name}, which holds only totals. Run lm_eval with --log_samples.")
    if not found:
        inner = [path.name for path in entries if path.is_dir() and not path.name.startswith(".")]
        hint = f"Its folders were not searched: {listing(inner, 3)}. " if inner else ""
        raise InvalidInputError(f"The folder {folder.name!r} holds no log.", hint + _KINDS)
    return [log for path in found for log in _read_file(path)]


def _read_file(path: Path) -> list[Log]:
    table, suffix = Table(path.name), suffix_of(path)
    table.check_size(path.stat().st_size, limits.FILE_BYTES)
    if suffix == ".eval":
        return [inspect_logs.read_archive(path, table)]
    if suffix == ".jsonl" and _kind_of(path):
        return [harness_logs.read_samples(path)]
    if suffix == ".json":
        document = jsonfiles.read_document(path, table, None)
        if inspect_logs.fits(document):
            return [inspect_logs.read_document(document, table)]
        if promptfoo_logs.fits(document):
            return [promptfoo_logs.read(document, table)]
        if harness_logs.fits_results(document):
            return harness_logs.read_results(path, document, table)
    raise table.error(None, "this is no log of Inspect, promptfoo or lm-evaluation-harness.", _KINDS)
