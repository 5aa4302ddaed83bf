"""One row's merge with its trace or instance: a cell follows the source, unless a person changed it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any

from evalnb.records import Example
from evalnb.records.columns import EXPECTED, INPUTS, METADATA, PARTS, REFERENCE, Target, input_column
from evalnb.records.hashing import alike, loose
from evalnb.records.values import canonical
from evalnb.store.imported import Written

LONE_REFERENCE = Target(REFERENCE, "value")


def cells_of(example: Example) -> dict[Target, Any]:
    return {Target(part, name): value for part in PARTS for name, value in (getattr(example, part) or {}).items()}


def column_of(cell: Target) -> str:
    """As a table of examples calls it."""
    return EXPECTED if cell == LONE_REFERENCE else input_column(str(cell.field)) if cell.part == INPUTS else str(cell)


def digest(value: Any) -> str:
    return sha256(canonical(loose(value)).encode()).hexdigest()[:16]


def written_whole(example: Example) -> Written:
    return Written({str(cell): digest(value) for cell, value in cells_of(example).items()}, made_the_row=True)


@dataclass(kw_only=True)
class RowMerge:
    """After `run`, `changes` has the cells to set, None to remove one, and `conflicts` those that a person keeps."""

    stored: Example
    past: list[Example]
    written: Written
    reference_at_start: dict[str, Any] | None  # when the task took this row; None if that is not known
    force: bool
    changes: dict[Target, Any] = field(default_factory=dict)
    conflicts: list[tuple[str, Any, Any]] = field(default_factory=list)

    def run(self, offered: Example, tied: list[str], unchosen: dict[str, Any]) -> None:
        """The split is the dataset's own affair, and a null in the source erases nothing while the inputs stay."""
        held = cells_of(self.stored)
        wanted = {cell: value for cell, value in cells_of(offered).items() if value is not None}
        if offered.reference_outputs and LONE_REFERENCE not in wanted and list(self._reference) == ["value"]:
            # A lone expected output stands for the whole reference, so labels take its place or stay out.
            labels = [(cell, value) for cell, value in wanted.items() if cell.part == REFERENCE]
            # As after a restore: labels that a person took out again stay out, and so displace nothing.
            is_undone = any(self._last_written(cell) and self._is_a_persons(cell, value) for cell, value in labels)
            if self.force or not (is_undone or self._is_a_persons(LONE_REFERENCE, None)):
                self.changes[LONE_REFERENCE] = None
            else:
                self.conflicts.append((EXPECTED, held[LONE_REFERENCE], offered.expected_output))
                wanted = {cell: value for cell, value in wanted.items() if cell.part != REFERENCE}
        for cell, value in wanted.items():
            if alike(held.get(cell), value):
                continue
            if self.force or not self._is_a_persons(cell, value):
                self.changes[cell] = value
            else:
                self.conflicts.append((column_of(cell), held.get(cell), value))
        self.changes |= dict.fromkeys(self._withdrawn(tied, unchosen))
        if self.has_new_inputs:  # what an import wrote about the old ones, such as their output, is now untrue
            dropped = (cell for cell in held if cell.part != REFERENCE and cell not in wanted)
            self.changes |= dict.fromkeys(cell for cell in dropped if self._last_written(cell) == digest(held[cell]))

    @property
    def has_new_inputs(self) -> bool:
        return any(cell.part == INPUTS for cell in self.changes)

    def merged(self) -> Example:
        parts = {part: dict(getattr(self.stored, part) or {}) for part in PARTS}
        for (part, name), value in self.changes.items():
            if value is None:
                del parts[part][name]
            else:
                parts[part][name] = value
        return replace(
            self.stored, inputs=parts[INPUTS], reference_outputs=parts[REFERENCE] or None, metadata=parts[METADATA]
        )

    def now_written(self) -> Written:
        cells = {str(cell): digest(value) for cell, value in self.changes.items()}
        return Written(self.written.cells | cells, made_the_row=self.written.made_the_row)

    @property
    def _reference(self) -> dict[str, Any]:
        return self.stored.reference_outputs or {}

    def _last_written(self, cell: Target) -> str | None:
        return self.written.cells.get(str(cell), digest(None) if self.written.made_the_row else None)

    def _is_a_persons(self, cell: Target, offered: Any) -> bool:
        held = (getattr(self.stored, cell.part) or {}).get(cell.field)
        if last := self._last_written(cell):
            return digest(held) != last
        start = self.reference_at_start
        if cell.part == REFERENCE and start is not None and self._once_had_reference(start):
            return not alike(held, start.get(str(cell.field)))
        # With no record, a value that the row once held was edited away on purpose, as in a redaction.
        # A label that is gone may have been cleared by a tie, and so may come back.
        if offered is None or (cell.part == REFERENCE and held is None):
            return False
        return any(alike(cells_of(earlier).get(cell), offered) for earlier in self.past)

    def _once_had_reference(self, reference: dict[str, Any]) -> bool:
        return any(alike(one.reference_outputs or {}, reference) for one in (self.stored, *self.past))

    def _withdrawn(self, tied: list[str], unchosen: dict[str, Any]) -> Iterator[Target]:
        """The labels that an import wrote, and that are now tied or no longer part of the reference."""
        for name in self._reference.keys() & {*tied, *unchosen}:
            cell, held = Target(REFERENCE, name), self._reference[name]
            if last := self._last_written(cell):
                is_imported = digest(held) == last
            else:
                is_imported = self.reference_at_start is None and (name in tied or alike(held, unchosen[name]))
            if is_imported:
                yield cell
