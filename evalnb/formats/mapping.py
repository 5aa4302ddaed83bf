"""From a table's records to the rows of a dataset."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalnb.errors import InvalidInputError, LimitError, Remedy, listing, remedy_of
from evalnb.formats import text
from evalnb.formats.cells import Percentage, check_cells, check_id, is_empty, split_form
from evalnb.formats.conventions import Conventions
from evalnb.formats.imaging import IncomingImages, is_file_struct
from evalnb.formats.layout import Layout, Layouts, Spelling, respell
from evalnb.formats.sources import ReadOptions, Source, open_source
from evalnb.formats.spooling import Spool, gather
from evalnb.formats.table import Table
from evalnb.records import Row, limits, names, values
from evalnb.records.columns import EXPECTED, INPUTS, METADATA, PARTS, REFERENCE, Target
from evalnb.records.hashing import match_key


@dataclass
class Reading:
    """A source read whole. `targets` says where each column went, None if it was dropped."""

    table: Table
    from_file: bool = False
    suffix: str | None = None  # of a file
    rows: list[Row] = field(default_factory=list)
    targets: dict[str, Target | None] = field(default_factory=dict)
    mapping: dict[str, str | None] = field(default_factory=dict)  # what `columns` said, by the source's own names
    inputs: set[str] = field(default_factory=set)
    blank_references: dict[int, list[str]] = field(default_factory=dict)  # by line: fields whose cell is empty
    unformatted: dict[int, dict[str, Any]] = field(default_factory=dict)  # by line: inputs with 0.35 for 35%
    images: IncomingImages = field(default_factory=IncomingImages)
    spool: Spool | None = None  # where the cells of a large source are


def start_reading(source: Source, options: ReadOptions) -> Reading:
    table = open_source(source, options)
    if not isinstance(source, str | os.PathLike):
        return Reading(table)
    path = Path(source).expanduser()
    return Reading(table, from_file=True, suffix=text.suffix_of(path), images=IncomingImages(path.parent))


def read_source(
    source: Source, options: ReadOptions, spelling: Spelling | None = None, *, spools: bool = False
) -> Reading:
    """Read, map, check and hash every row, before any lock is taken. With `spools`, a large source is kept on disk."""
    reading = start_reading(source, options)
    mapper = Mapper(reading, options, spelling or {})
    reading.rows, reading.spool = gather(mapper.rows(), lambda: mapper.size) if spools else (list(mapper.rows()), None)
    return reading


class Mapper:
    def __init__(self, reading: Reading, options: ReadOptions, spelling: Spelling) -> None:
        self.reading, self.table, self.spelling = reading, reading.table, spelling
        self.layouts = Layouts(reading.table, options, spelling)
        reading.targets, reading.mapping = self.layouts.targets, self.layouts.mapping
        conventions = Conventions(self.table, options, self.layouts.unseen, spelling.get(INPUTS, ()), reading.suffix)
        self.table.records = conventions.records()
        self.split = None if options.split is None else names.check_label("split", options.split)
        self.lone_reference = False
        self.size = 0  # bytes of the rows so far
        self.stores_images = options.stores_images
        self.splits: set[str | None] = set()
        self.columns_of_files: set[str] = set()

    def rows(self) -> Iterator[Row]:
        layouts: dict[tuple[str, ...], Layout] = {}
        table, is_workbook = self.table, self.reading.suffix == ".xlsx"
        for count, (line, header, cells) in enumerate(table.records, 1):
            if (layout := layouts.get(header)) is None:
                layout = layouts[header] = self.layouts.of(header, line)
                self.reading.inputs.update(name for name, _ in layout.fields[INPUTS])
                if table.all_text:
                    self.layouts.check_named_columns()
            numbers = _percentages(cells, layout) if is_workbook else None
            try:
                if layout.parsed or layout.images or not table.all_text:
                    cells = self._typed(header, cells, layout)
                row = self._row(header, cells, layout)
                if self.stores_images:
                    row = self.reading.images.within_row(row)
            except InvalidInputError as error:
                raise table.error(line, error) from None
            except UnicodeEncodeError:
                raise table.error(line, "the text holds half of a surrogate pair.", "Remove that character.") from None
            row.line = line
            if numbers:
                self.reading.unformatted[line] = values.decode(row.inputs) | numbers
            self.splits.add(row.split)
            if fields := layout.fields[REFERENCE]:
                self._note_blanks(line, [name for name, index in fields if is_empty(cells[index])], len(fields))
            self.size += len(row.inputs) + len(row.metadata) + len(row.reference or b"")
            if count > limits.ROWS or self.size > limits.UNPACKED_BYTES:
                table.check_rows(count)
                table.check_size(self.size, limits.UNPACKED_BYTES, "the unpacked content")
            yield row
        if layouts:
            self.layouts.check_named_columns()
            self._hint()

    def _note_blanks(self, line: int, blank: list[str], fields: int) -> None:
        if blank:
            self.reading.blank_references[line] = blank
            if fields - len(blank) == 1 and not self.lone_reference:
                self.lone_reference = True
                problem = "only one of the reference columns is filled, so its cell counts as the expected output"
                self.table.warn(line, f"{problem}. Map the columns that are no answers to metadata.")

    def _typed(self, header: tuple[str, ...], cells: Sequence[Any], layout: Layout) -> list[Any]:
        typed = list(cells)
        for index in layout.used:
            try:
                if index in layout.parsed and isinstance(typed[index], str):
                    typed[index] = values.parse(typed[index]) if typed[index].strip() else None
                if index in layout.images or type(typed[index]) is not str:
                    typed[index] = self.reading.images.plain(typed[index], is_image_column=index in layout.images)
                    if is_file_struct(typed[index]):
                        self.columns_of_files.add(header[index])
            except json.JSONDecodeError as error:
                raise InvalidInputError(
                    f"column {header[index]!r} is not valid JSON ({error.msg}).", "Correct the cell."
                ) from None
            except InvalidInputError as error:
                raise type(error)(f"in column {header[index]!r}, {error.cause}", remedy_of(error)) from None
        return typed

    def _row(self, header: tuple[str, ...], cells: Sequence[Any], layout: Layout) -> Row:
        fields, whole = layout.fields, layout.whole
        inputs = {name: cells[index] for name, index in fields[INPUTS]}
        metadata = {name: cells[index] for name, index in fields[METADATA]}
        reference = {name: cells[index] for name, index in fields[REFERENCE] if not is_empty(cells[index])}
        if EXPECTED in whole and not is_empty(cell := cells[whole[EXPECTED]]):
            reference = _joined({"value": cell}, reference, REFERENCE) if reference else {"value": cell}
        if INPUTS in whole or METADATA in whole or REFERENCE in whole:
            inputs, reference, metadata = self._nested(header, cells, whole, inputs, reference, metadata)
        has_reference = reference or fields[REFERENCE] or EXPECTED in whole or REFERENCE in whole
        row = Row(
            check_id(cells[whole["id"]]) if "id" in whole else None,
            bytes(memoryview(values.encode(inputs))),  # a copy without the encoder's spare room
            values.encode(reference or None) if has_reference else None,
            values.encode(metadata),
            self.split or (check_id(cells[whole["split"]], "split") if "split" in whole else None),
            match_key(inputs),
        )
        if len(row.inputs) + len(row.metadata) + len(row.reference or b"") > limits.CELL_CHARACTERS:
            check_cells(inputs, reference, metadata)
        return row

    def _nested(
        self, header: tuple[str, ...], cells: Sequence[Any], whole: dict[str, int], *flat: dict[str, Any]
    ) -> list[dict[str, Any]]:
        parts = dict(zip(PARTS, flat, strict=True))
        for part in PARTS:
            if part not in whole or (cell := cells[whole[part]]) is None:
                continue
            if isinstance(cell, dict):
                if len(cell) > limits.COLUMNS:
                    raise LimitError(f"{part} has over {limits.COLUMNS:,} fields.", "Nest them under one.")
                spelled = respell(cell, self.spelling.get(part, ()))
                parts[part] = _joined({spelled[name]: value for name, value in cell.items()}, parts[part], part)
            elif part == REFERENCE:
                parts[part] = _joined({} if is_empty(cell) else {"value": cell}, parts[part], part)
            else:  # an ordinary column that happens to be called inputs or metadata
                parts[INPUTS] = _joined(parts[INPUTS], {header[whole[part]].strip(): cell}, INPUTS)
        self.reading.inputs.update(parts[INPUTS])
        return list(parts.values())

    def _hint(self) -> None:
        if recalled := self.layouts.recalled:
            done = (f"read {name!r} as {to}" if to else f"left out {name!r}" for name, to in recalled.items())
            self.table.warn(None, f"{', '.join(done)}, as in an earlier import.")
        if not self.reading.inputs:
            self.table.warn(None, "no column is an input, so a candidate would have nothing to work on.")
        spellings: dict[str, str] = {}
        for split in sorted(filter(None, self.splits)):
            if (first := spellings.setdefault(split_form(split).rstrip("."), split)) != split:
                is_one = split_form(first) == split_form(split)
                told = "are selected as one split, but counted apart." if is_one else "are different splits."
                self.table.warn(None, f"{first!r} and {split!r} {told} If they are one, spell it one way.")
                break
        for column in sorted(self.columns_of_files):
            self.table.warn(
                None,
                f"{column!r} holds paths of files that were not read.",
                Remedy("name_images", "If images, name it in images=."),
            )
        if prefixed := sorted(name for name in self.reading.inputs if name.lower().startswith("meta_")):
            self.table.warn(
                None, f"{listing(prefixed)} became an input. For metadata, write metadata.{prefixed[0][5:]}."
            )


def _percentages(cells: Sequence[Any], layout: Layout) -> dict[str, float]:
    return {name: cell.number for name, index in layout.fields[INPUTS] if isinstance(cell := cells[index], Percentage)}


def _joined(first: dict[str, Any], second: dict[str, Any], part: str) -> dict[str, Any]:
    if twice := first.keys() & second.keys():
        raise InvalidInputError(f"{part}.{min(twice)} is given twice.", "Remove one.")
    return first | second
