"""What importing traces or a task does: which rows are new, which follow their source, and which stay deleted."""

from __future__ import annotations

from collections import defaultdict

from evalnb.datasets.curating import CuratedRows
from evalnb.datasets.plan import Plan, place_at_end
from evalnb.datasets.threeway import (
    LONE_REFERENCE,
    RowMerge,
    cells_of,
    column_of,
    digest,
    has_label_of_another_output,
    written_whole,
)
from evalnb.errors import Advice, ConflictError, Remedy, listing
from evalnb.formats.mapping import Reading
from evalnb.markup import count
from evalnb.records import Example, Row
from evalnb.records.columns import INPUTS
from evalnb.records.hashing import alike
from evalnb.store import Db, catalog, imported, revisions
from evalnb.store.catalog import DatasetRecord
from evalnb.store.imported import Written

_LEAVE_OUT = Remedy("leave_out", "Leave it out with ids=, or import into another dataset.")
_OVERWRITE_EDITS = Remedy("overwrite_edits", "To undo that, import with force=True.")
_KEEP_EQUAL_INPUTS = Remedy("keep_equal_traces", "match_on='id' keeps rows with equal inputs.")


def plan_curated(
    db: Db, dataset: DatasetRecord, reading: Reading, curated: CuratedRows, *, match_on: str, force: bool, dry_run: bool
) -> Plan:
    """Unless it is a dry run, this also records what the plan writes, so apply it in the same transaction."""
    merge = _DatasetMerge(db, dataset, reading, curated, by_inputs=match_on == "inputs", force=force)
    for row in reading.rows:
        merge.take(row)
    place_at_end(db, dataset, merge.new)
    if not dry_run:
        imported.put(db, dataset, merge.now_written)
    return Plan(
        ended=[row.position for row in merge.edited],
        added=merge.edited + merge.new,
        imported=len(merge.new),
        updated=len(merge.edited),
        skipped=len(reading.rows) - len(merge.new) - len(merge.edited),
        conflicts=merge.edits_kept + merge.duplicates,
        warnings=[*curated.warnings, *merge.warnings()],
    )


class _DatasetMerge:
    def __init__(
        self, db: Db, dataset: DatasetRecord, reading: Reading, curated: CuratedRows, *, by_inputs: bool, force: bool
    ) -> None:
        self._reading, self._curated, self._by_inputs, self._force = reading, curated, by_inputs, force
        number = catalog.latest_number(db, dataset)
        ids = {str(row.id) for row in reading.rows}
        keys = {row.key for row in reading.rows if row.key} if by_inputs else set()
        earlier = revisions.superseded(db, dataset, ids, keys)
        stored = revisions.matching(db, dataset, number, ids | {str(row.id) for row in earlier}, keys)
        self._by_id = {str(row.id): row for row in stored}
        self._past: dict[str | None, list[Row]] = defaultdict(list)
        for row in earlier:
            self._past[row.id].append(row)
        # Inputs lead to the row that has them, or else to one that had them before it was edited or deleted.
        deleted = [row for row in earlier if row.id not in self._by_id]
        edited = [row for row in earlier if row.id in self._by_id]
        self._id_by_key = {row.key: str(row.id) for row in (*deleted, *edited, *reversed(stored)) if row.key}
        self._written = imported.select(db, dataset, self._by_id)
        self._known_inputs = catalog.columns(db, dataset, number)[INPUTS]
        self._taken: set[str | None] = set()  # the rows that have had their source in this import
        self._left_deleted: list[str | None] = []
        self._displaced = 0
        self._doubtful: list[str | None] = []  # rows that have new inputs and their old reference
        self._other_outputs: list[str | None] = []  # rows that have a new output and their old labels
        self.new: list[Row] = []
        self.edited: list[Row] = []
        self.now_written: dict[str, Written] = {}
        self.edits_kept: list[tuple[object, ...]] = []
        self.duplicates: list[tuple[object, ...]] = []

    def take(self, row: Row) -> None:
        offered = row.example()
        twin = self._id_by_key.get(row.key) if self._by_inputs and row.key else None
        if kept := self._by_id.get(str(row.id)) or self._by_id.get(twin or ""):
            self._meet(kept, row, offered)
        elif not self._force and (twin or self._once_was(row.id, row, offered)):
            self._left_deleted.append(row.id)
        else:
            self.new.append(row)
            self._by_id[str(row.id)] = row
            self._taken.add(row.id)
            self._id_by_key |= {row.key: str(row.id)} if row.key else {}
            self.now_written[str(row.id)] = written_whole(offered)
            self._check_labels(row.id, offered, self.now_written[str(row.id)], offered)

    def _once_was(self, example_id: str | None, row: Row, offered: Example) -> bool:
        trace = _trace_of(offered)
        return any(
            one.key == row.key or (trace and _trace_of(one.example()) == trace) for one in self._past[example_id]
        )

    def _meet(self, kept: Row, row: Row, offered: Example) -> None:
        stored = kept.example()
        is_own = self._is_own(kept, row, stored, offered)
        if kept.key != row.key and not is_own and not self._once_was(kept.id, row, offered):
            raise ConflictError(
                f"{self._curated.source_name}: the id {row.id!r} already belongs to an example with other inputs.",
                _LEAVE_OUT,
            )
        if is_own and kept.id not in self._taken and self._curated.refreshes:
            self._taken.add(kept.id)
            self._follow(kept, row, stored, offered)
            return
        held = cells_of(stored)
        (self.edits_kept if kept.id == row.id else self.duplicates).extend(
            (kept.id, row.line, column_of(cell), held.get(cell), value)
            for cell, value in cells_of(offered).items()
            if not alike(held.get(cell), value)
        )

    def _is_own(self, kept: Row, row: Row, stored: Example, offered: Example) -> bool:
        """Whether a stored row came from this very trace or instance, and is not just one with the same inputs.

        If no import wrote the inputs and they were edited since, the labels are of another question.
        """
        if trace := _trace_of(stored):
            return trace == _trace_of(offered)
        if kept.key == row.key:
            return True
        if self._force:
            return self._once_was(kept.id, row, offered)
        written = self._written.get(str(kept.id))
        inputs = ((cell, value) for cell, value in cells_of(offered).items() if cell.part == INPUTS)
        return written is not None and all(written.cells.get(str(cell)) == digest(value) for cell, value in inputs)

    def _follow(self, kept: Row, row: Row, stored: Example, offered: Example) -> None:
        merge = RowMerge(
            stored=stored,
            past=[one.example() for one in self._past[kept.id]],
            written=self._written.get(str(kept.id)) or Written({}),
            reference_at_start=self._curated.references_at_start.get(str(row.id)),
            force=self._force,
            origin=self._curated.origin,
        )
        tied = self._reading.blank_references.get(row.line, [])
        merge.run(offered, tied, self._curated.unchosen.get(str(row.id), {}))
        self.edits_kept += [(kept.id, row.line, *conflict) for conflict in merge.conflicts]
        if merge.changes:
            self.edited.append(Row.of(merge.merged(), kept.position))
            self._doubtful += [kept.id] * merge.has_doubtful_reference
            self._other_outputs += [kept.id] * merge.has_doubtful_labels
            self.now_written[str(kept.id)] = merge.now_written()
            self._displaced += merge.changes.get(LONE_REFERENCE, ...) is None
        self._check_labels(kept.id, merge.merged(), merge.now_written(), offered)

    def _check_labels(self, example_id: str | None, merged: Example, written: Written, offered: Example) -> None:
        shown = self._curated.outputs_shown.get(str(offered.id))
        if shown and has_label_of_another_output(merged, written, offered, shown):
            self._other_outputs.append(example_id)

    def warnings(self) -> list[str]:
        source, inputs = self._curated.source_name, self._reading.inputs
        found: list[str] = []
        if self._known_inputs and inputs and inputs != set(self._known_inputs):
            theirs, ours = listing(sorted(inputs)), listing(self._known_inputs)
            found.append(f"{source}: the inputs are {theirs}, but the dataset's are {ours}.")
        if self._doubtful:
            found.append(f"The inputs of {listing(self._doubtful)} changed at the source. Check their references.")
        if other_outputs := dict.fromkeys(self._other_outputs):
            found.append(f"The outputs of {listing(other_outputs)} changed after labelling. Check their labels.")
        if self._displaced:
            found.append(f"Labels take the place of {count(self._displaced, 'expected output')}.")
        if self.edits_kept:
            rows = dict.fromkeys(conflict[0] for conflict in self.edits_kept)
            cause = f"The dataset keeps its own edits to {count(len(rows), 'row')}: {listing(rows, 3)}."
            found.append(Advice(cause, _OVERWRITE_EDITS) if self._curated.refreshes and not self._force else cause)
        if self._left_deleted:
            deleted = self._left_deleted
            cause = (
                f"What was deleted stays deleted, which leaves out {count(len(deleted), 'row')}: {listing(deleted, 3)}."
            )
            found.append(Advice(cause, _OVERWRITE_EDITS))
        if self.duplicates:
            duplicates = count(len({conflict[1] for conflict in self.duplicates}), "duplicate")
            cause = f"{source}: {duplicates} in conflict with an earlier row, whose values are kept."
            found.append(Advice(cause, _KEEP_EQUAL_INPUTS))
        return found


def _trace_of(example: Example) -> object:
    return example.metadata.get("trace_id")
