"""One row's merge with its trace or instance: a cell follows the source, unless a person changed it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, Literal

from evalnb.records import Example
from evalnb.records.columns import EXPECTED, INPUTS, METADATA, PARTS, REFERENCE, Target, input_column
from evalnb.records.hashing import alike, loose
from evalnb.records.values import canonical
from evalnb.store.imported import Written

# The traces as they are now, a task's copies of rows or traces, or a task's sample of an experiment's outputs.
Origin = Literal["traces", "copies", "experiment"]
LONE_REFERENCE = Target(REFERENCE, "value")
_OUTPUT = Target(METADATA, "outputs")
_OUTCOME = frozenset({_OUTPUT, Target(METADATA, "steps")})


def cells_of(example: Example) -> dict[Target, Any]:
    return {Target(part, name): value for part in PARTS for name, value in (getattr(example, part) or {}).items()}


def column_of(cell: Target) -> str:
    """As a table of examples calls it."""
    return EXPECTED if cell == LONE_REFERENCE else input_column(str(cell.field)) if cell.part == INPUTS else str(cell)


def digest(value: Any) -> str:
    return sha256(canonical(loose(value)).encode()).hexdigest()[:16]


def written_whole(example: Example) -> Written:
    return Written({str(cell): digest(value) for cell, value in cells_of(example).items()}, made_the_row=True)


def has_label_of_another_output(row: Example, written: Written, offered: Example, shown: dict[str, list[Any]]) -> bool:
    """Whether a merged row holds an offered label that no annotator gave on its output, redacted or not."""
    output = row.metadata.get("outputs")
    unequal = [schema for schema, outputs in shown.items() if output not in outputs]  # spares most rows the hashing
    if output is None or not unequal:
        return False
    own_outputs = {digest(output), written.cells.get(str(_OUTPUT))}
    held, labels = row.reference_outputs or {}, offered.reference_outputs or {}
    taken = (schema for schema in unequal if schema in held and alike(held[schema], labels.get(schema)))
    return any(own_outputs.isdisjoint(map(digest, shown[schema])) for schema in taken)


@dataclass(kw_only=True)
class RowMerge:
    """After `run`, `changes` has the cells to set, None to remove one, and `conflicts` those that a person keeps."""

    stored: Example
    past: list[Example]
    written: Written
    reference_at_start: dict[str, Any] | None  # when the task took this row; None if that is not known
    force: bool
    origin: Origin
    has_doubtful_reference: bool = False  # it was given for other inputs than the row now has
    has_doubtful_labels: bool = False  # they were given beside another output
    changes: dict[Target, Any] = field(default_factory=dict)
    conflicts: list[tuple[str, Any, Any]] = field(default_factory=list)

    def run(self, offered: Example, tied: list[str], unchosen: dict[str, Any]) -> None:
        """The split is the dataset's own affair, and a null in the source erases nothing while the inputs stay."""
        held = cells_of(self.stored)
        wanted = {cell: value for cell, value in cells_of(offered).items() if value is not None}
        differing = {cell: value for cell, value in wanted.items() if not alike(held.get(cell), value)}
        kept = set() if self.force else {cell for cell, value in differing.items() if self._stays(cell, value, held)}
        replaced = self._replaced_inputs(held, wanted)
        if kept & replaced:  # the row keeps its question, so it takes no output or label of the other
            self.conflicts += [(column_of(cell), held.get(cell), value) for cell, value in differing.items()]
            return
        if offered.reference_outputs and LONE_REFERENCE not in wanted and list(self._reference) == ["value"]:
            differing = self._meet_lone_reference(offered, differing)
        for cell, value in differing.items():
            if cell in kept:
                self.conflicts.append((column_of(cell), held.get(cell), value))
            else:
                self.changes[cell] = value
        self.changes |= dict.fromkeys(self._withdrawn(tied, unchosen))
        left = [cell for cell in held if cell not in wanted and cell not in self.changes]
        if replaced:
            self.changes |= dict.fromkeys(cell for cell in left if self._went_with_old_inputs(cell, held[cell]))
            self.has_doubtful_reference = any(cell.part == REFERENCE for cell in left)
        elif _OUTPUT in self.changes and held.get(_OUTPUT) is not None:
            labels = (cell for cell in left if cell.part == REFERENCE)
            self.has_doubtful_labels = any(self._last_written(cell) not in (None, digest(None)) for cell in labels)

    def _meet_lone_reference(self, offered: Example, cells: dict[Target, Any]) -> dict[Target, Any]:
        """It stands for the whole reference, so labels take its place or stay out. Returns the cells that go on."""
        labels = [(cell, value) for cell, value in cells.items() if cell.part == REFERENCE]
        # As after a restore: labels that a person took out again stay out, and so displace nothing.
        is_undone = any(self._last_written(cell) and self._is_a_persons(cell, value) for cell, value in labels)
        if self.force or not (is_undone or self._is_a_persons(LONE_REFERENCE, None)):
            self.changes[LONE_REFERENCE] = None
            return cells
        self.conflicts.append((EXPECTED, self._reference["value"], offered.expected_output))
        return {cell: value for cell, value in cells.items() if cell.part != REFERENCE}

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

    def _replaced_inputs(self, held: dict[Target, Any], wanted: dict[Target, Any]) -> set[Target]:
        """Those in which a plain trace now asks another question. One with spans only grows, as its spans arrive."""

        def is_replaced(cell: Target, offered: Any) -> bool:
            if offered is None and (self.origin != "traces" or not has_new_fields):
                return False  # with fewer fields it is the same question
            if self.origin != "traces" and alike(held[cell], offered):
                return False  # the task took it from this row, perhaps after a redaction
            if last := self._last_written(cell):
                return last not in (digest(offered), digest(None))
            return offered is not None and not self._once_held(cell, offered, self.stored, *self.past)

        has_new_fields = any(cell.part == INPUTS and cell not in held for cell in wanted)
        is_plain = wanted.get(Target(METADATA, "source")) == "webhook"
        return {cell for cell in held if is_plain and cell.part == INPUTS and is_replaced(cell, wanted.get(cell))}

    def _went_with_old_inputs(self, cell: Target, held: Any) -> bool:
        if last := self._last_written(cell):
            return digest(held) == last and (cell.part == INPUTS or cell in _OUTCOME)
        return cell in _OUTCOME

    def _stays(self, cell: Target, offered: Any, held: dict[Target, Any]) -> bool:
        """A person's value stays, and so does one that an import wrote after a task took its copy."""
        copied = {"traces": (), "copies": (INPUTS, METADATA), "experiment": (INPUTS,)}[self.origin]
        may_be_old = cell.part in copied and cell in held
        return (may_be_old and self._once_held(cell, offered, *self.past)) or self._is_a_persons(cell, offered)

    @staticmethod
    def _once_held(cell: Target, value: Any, *rows: Example) -> bool:
        return any(alike(cells_of(row).get(cell), value) for row in rows)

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
        return self._once_held(cell, offered, *self.past)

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
