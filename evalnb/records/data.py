"""Records of datasets."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from evalnb import images, markup
from evalnb.records.hashing import match_key
from evalnb.records.values import decode, encode, unwrap

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_SPLIT = "test"


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Example:
    """One test case. An `id` is generated on import when it is None."""

    id: str | None = None
    inputs: dict[str, Any] = field(default_factory=dict)
    reference_outputs: dict[str, Any] | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    split: str = DEFAULT_SPLIT

    @property
    def expected_output(self) -> Any:
        """The reference's only value when it has exactly one, else the whole reference."""
        return unwrap(self.reference_outputs)

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("id", "inputs", "reference_outputs", "metadata", "split")}

    def __repr__(self) -> str:
        return f"Example(id={self.id!r}, inputs={markup.shorten(repr(self.inputs), 120)})"

    def _repr_html_(self) -> str:
        fields = {**self.inputs, "expected_output": self.expected_output, "split": self.split}
        fields |= {f"metadata.{name}": value for name, value in self.metadata.items()}
        return markup.card(self.id or "", markup.facts(fields), kind="Example")


class Row(msgspec.Struct, gc=False):
    """An example as the store holds it, with encoded JSON: a million of these fit in memory.

    On its way in, None for `id`, `reference` or `split` means that the source has no such column.
    """

    id: str | None
    inputs: bytes
    reference: bytes | None
    metadata: bytes
    split: str | None
    key: bytes | None
    position: int = 0
    line: int = 0

    @classmethod
    def of(cls, example: Example, position: int = 0) -> Row:
        reference = encode(example.reference_outputs) if example.reference_outputs else None
        inputs, metadata = encode(example.inputs), encode(example.metadata)
        return cls(example.id, inputs, reference, metadata, example.split, match_key(example.inputs), position)

    @property
    def size(self) -> int:
        return len(self.inputs) + len(self.metadata) + len(self.reference or b"")

    def whole(self) -> Row:
        """Itself. A row whose cells were spooled to a file fetches them."""
        return self

    def with_images(self) -> Row:
        """With the bytes of its stored images in it, so that it needs no workspace."""
        if not images.names_stored(self.inputs + self.metadata + (self.reference or b"")):
            return self
        inputs, metadata = images.whole_json(self.inputs), images.whole_json(self.metadata)
        reference = self.reference and images.whole_json(self.reference)
        return msgspec.structs.replace(self, inputs=inputs, metadata=metadata, reference=reference)

    def example(self) -> Example:
        return Example(
            id=self.id,
            inputs=decode(self.inputs),
            reference_outputs=decode(self.reference) if self.reference else None,
            metadata=decode(self.metadata),
            split=self.split or DEFAULT_SPLIT,
        )


@dataclass(frozen=True, slots=True, repr=False)
class Version:
    """One immutable state of a dataset or of a saved prompt."""

    number: int
    created_at: datetime = field(compare=False)
    example_count: int = field(default=0, compare=False)
    note: str = field(default="", compare=False)
    tags: tuple[str, ...] = field(default=(), compare=False)

    @property
    def id(self) -> str:
        return f"v{self.number:04d}"

    @property
    def label(self) -> str:
        return f"v{self.number}"

    def __str__(self) -> str:
        return self.label

    def __repr__(self) -> str:
        return f"<Version {self.label}, {markup.count(self.example_count, 'example')}>"

    def _repr_html_(self) -> str:
        items = {"examples": self.example_count, "created": self.created_at, "tags": ", ".join(self.tags) or None}
        return markup.card(self.label, markup.facts({**items, "note": self.note or None}), kind="Version")


@dataclass(frozen=True, slots=True, kw_only=True, repr=False, eq=False)
class Change:
    """What a change did, or with `dry_run` would do. `version` is the dataset's latest afterwards."""

    version: Version | None
    imported: int
    skipped: int
    updated: int
    deleted: int
    conflicts: pd.DataFrame
    warnings: list[str]
    dry_run: bool = False

    @property
    def changed(self) -> bool:
        return bool(self.imported or self.updated or self.deleted)

    def __str__(self) -> str:
        counts = {"imported": self.imported, "skipped": self.skipped, "updated": self.updated, "deleted": self.deleted}
        shown = [name for name, n in counts.items() if n or (name in ("imported", "skipped") and not self.changed)]
        if "imported" in shown and "skipped" not in shown:
            shown.insert(1, "skipped")
        outcome = f"now {self.version}" if self.changed else f"no change, still {self.version or 'empty'}"
        numbers = ", ".join(f"{counts[name]:,} {name}" for name in shown)
        return f"{numbers}; {'dry run, nothing saved' if self.dry_run else outcome}"

    def __repr__(self) -> str:
        return f"<Change: {self}>"

    def _repr_html_(self) -> str:
        rows = self.conflicts.head(10).itertuples(index=False)
        conflicts = markup.table(list(self.conflicts), rows, total=len(self.conflicts)) if len(self.conflicts) else ""
        return markup.card(str(self), markup.notes(self.warnings), conflicts, kind="Change")


@dataclass(frozen=True, slots=True, repr=False)
class Export:
    """A written file: how many rows it holds and how many were left out."""

    path: Path
    written: int
    skipped: int
    warnings: list[str]

    def __str__(self) -> str:
        return f"{self.path.name}: {self.written:,} written, {self.skipped:,} skipped"

    def __repr__(self) -> str:
        return f"<Export {self}>"

    def _repr_html_(self) -> str:
        return markup.card(str(self), markup.notes(self.warnings), kind="Export")
