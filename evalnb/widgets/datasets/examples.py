"""Browsing a version's examples, and editing those of the latest."""

from __future__ import annotations

import secrets
from typing import Any

from evalnb import markup
from evalnb.errors import InvalidInputError
from evalnb.records.columns import EXPECTED, INPUTS, flatten, in_table_order, target
from evalnb.widgets import kit
from evalnb.widgets.datasets.rowcard import RowCard
from evalnb.widgets.datasets.section import Section
from evalnb.widgets.datasets.staging import Staged
from evalnb.widgets.grid import Grid, Line
from evalnb.widgets.notice import Offer
from evalnb.widgets.part import call


class Examples(Section):
    """Whatever would close a row's card first stages what was typed there. Only Cancel and Discard drop it."""

    def __init__(self, page: Any) -> None:
        super().__init__(page)
        self._card: RowCard | None = None
        self._stored: dict[str, Any] | None = None  # the card's row, unless it is new
        self._shown: dict[str, dict[str, Any]] = {}
        self._notice.mends["force_edit"] = Offer("Save over their change", lambda: self._save(force=True), "danger")
        self._add = self._button("Add row", lambda: self._open(f"new-{secrets.token_hex(3)}"))
        self._grid = Grid(self._notice, on_click=lambda key, _: self._open(key))
        self._detail = kit.show(kit.column(css="aside"), False)
        self._pending, self._note = kit.Html(css="grow"), kit.text("Note (optional)")
        save, discard = self._button("Save version", self._save, "primary"), self._button("Discard", self._discard)
        self._bar = kit.row(self._pending, self._note, discard, save, css="bar")
        table = kit.row(kit.column(self._grid, css="main"), self._detail, css="top")
        self._lay_out(kit.row(page._filters, self._add), self._notice, self._bar, table)

    @property
    def holds_work(self) -> bool:
        return self.has_edits or bool(self._note.value)

    @property
    def has_edits(self) -> bool:
        return bool(self._staged or (self._card and self._card.holds_work))

    @property
    def _staged(self) -> Staged:
        return self._page._staged

    def _load(self) -> None:
        if self._card and self._card.version != self._page.version:
            self._leave()
        self._draw()

    def _refilter(self) -> None:
        self._notice.say()
        self._draw(keep_page=False)

    def _draw(self, keep_page: bool = True) -> None:
        page, rows = self._page, self._page.snapshot
        staged = self._staged if page._is_latest or page._is_editable else Staged()
        added = list(staged.adds.items())

        def fetch(start: int, stop: int) -> list[Line]:
            stored = rows[max(start - len(added), 0) : max(stop - len(added), 0)]
            self._shown |= (found := {str(example.id): flatten(example) for example in stored})
            cells = [(key, {"id": "(new)"} | row) for key, row in added[start:stop]]
            cells += [(key, row | staged.cells(key)) for key, row in found.items()]
            header = in_table_order(list({name: None for _, row in cells for name in row}))
            return [Line(key, {name: row.get(name) for name in header}, staged.state(key)) for key, row in cells]

        empty = "No example matches." if len(page._whole) else "No examples yet. Add a row, or a file under Import."
        self._grid.show(len(rows) + len(added), fetch, empty=empty, keep_page=keep_page)
        about = str(self._staged)
        if not page._is_editable:
            about += f", made on {self._staged.base or 'the empty dataset'}. Save or discard them to edit the latest."
        self._pending.set(markup.tag("div", "Not saved yet", css="enb-h2"), markup.tag("div", about, css="enb-muted"))
        kit.show(self._bar, self._staged)
        kit.show(self._add, page._is_editable)

    def _open(self, key: str) -> None:
        if not self._leave():
            return
        staged, stored, version = self._staged, self._shown.get(key), self._page.version
        title = f"Example {key}" if stored else "New example"
        cells = {name: value for name, value in ((stored or {}) | staged.cells(key)).items() if name != "id"}
        if self._page._is_editable:
            actions = [Offer("Stage changes", self._stage, "primary"), Offer("Cancel", self._close)]
            if stored or key in staged.adds:
                actions.append(Offer("Keep row" if key in staged.deletes else "Delete row", self._toggle, "danger"))
            card = RowCard(title, key, version, self._blank_row() | cells, actions, self._typed_columns())
        else:
            card = RowCard(title, key, version, stored or cells, [Offer("Close", self._close)])
        self._card, self._stored, self._grid.active = card, stored, key
        kit.refill(kit.show(self._detail), [card])

    def _blank_row(self) -> dict[str, None]:
        columns = [*self._page._whole.columns, *(name for row in self._staged.adds.values() for name in row), EXPECTED]
        if not any(target(name).part == INPUTS for name in columns):
            columns.append(f"{INPUTS}.input" if len(self._page._whole) else "input")
        return dict.fromkeys(name for name in in_table_order(list(dict.fromkeys(columns))) if name != "id")

    def _typed_columns(self) -> set[str]:
        cells = (cell for example in self._page._whole[:50] for cell in flatten(example).items())
        return {name for name, value in cells if not isinstance(value, str | None)}

    def _leave(self) -> bool:
        """Stage what was typed and close the card. If that cannot be staged, the card stays and says why."""
        if self._card and self._card.holds_work:
            self._card.notice.guard(self._stage)(False)
        elif self._card:
            self._close(False)
        self._grid.active = self._card.key if self._card else ""
        return self._card is None

    def _close(self, refocus: bool = True) -> None:
        key, self._card, self._grid.active = self._grid.active, None, ""
        kit.refill(kit.show(self._detail, False), [])
        if refocus:
            self._grid.take_keyboard(key)

    def _begin(self) -> RowCard:
        assert self._card
        if not self._staged:
            self._staged.base = self._card.version
        return self._card

    def _stage(self, refocus: bool = True) -> None:
        card, is_new = self._begin(), self._stored is None
        if self._stored is not None:
            self._staged.update(card.key, card.changes(), self._stored)
        elif not self._stage_new(card, self._staged.cells(card.key) | card.changes()):
            return
        self._draw(keep_page=not is_new)
        self._close(refocus)

    def _stage_new(self, card: RowCard, cells: dict[str, Any]) -> bool:
        if not any(value not in (None, "") for value in cells.values()):
            raise InvalidInputError("Fill in at least one column, or press “Cancel”.")
        alone = self._staged.try_adding(self._dataset, [cells])
        if len(alone.conflicts):
            self._offer_update(card, alone.conflicts)
            return False
        if alone.skipped:
            raise InvalidInputError("The dataset has this row already.", "Change an input, or press “Cancel”.")
        others = [row for key, row in self._staged.adds.items() if key != card.key]
        if others and self._repeats([*others, cells]) > self._repeats(others):
            raise InvalidInputError("A new row has these inputs already.", "Change one, or press “Cancel”.")
        self._staged.adds[card.key] = cells
        return True

    def _repeats(self, rows: list[dict[str, Any]]) -> int:
        return self._staged.try_adding(self._dataset, rows).skipped if rows else 0

    def _offer_update(self, card: RowCard, conflicts: Any) -> None:
        twin = conflicts.iloc[0]["id"]
        held = "; ".join(
            f"{name} is “{markup.shorten(markup.cell_text(value), 60)}”"
            for name, value in conflicts[["field", "stored"]].values
        )
        update = Offer("Update that example", lambda: self._update_twin(twin, conflicts))
        card.notice.ask(f"Example {twin} has the same inputs. There, {held}.", update, decline="Keep editing")

    def _update_twin(self, twin: str, conflicts: Any) -> None:
        card = self._begin()
        found = self._dataset.read(self._staged.base or "latest", where={"id": twin})
        if not len(found):
            raise InvalidInputError(f"Example {twin} is newer than these edits.", "Press “Cancel”, and edit it later.")
        changes = card.changes()
        typed = self._staged.adds.pop(card.key, {}) | changes
        cells = {name: typed.get(name, incoming) for name, incoming in conflicts[["field", "incoming"]].values}
        self._staged.update(twin, cells, flatten(found[0]))
        self._grid.active = twin
        self._draw()
        self._close()

    def _toggle(self) -> None:
        card, staged = self._begin(), self._staged
        if self._stored is None:
            del staged.adds[card.key]
        elif card.key in staged.deletes:
            staged.update(card.key, card.changes(), self._stored)
            staged.deletes.remove(card.key)
        else:
            staged.deletes.append(card.key)
        self._draw()
        self._close()

    def _discard(self) -> None:
        self._page._staged, self._note.value = Staged(), ""
        self._page._show_header()
        self._draw()
        self._close()

    def _save(self, force: bool = False) -> None:
        if not self._leave():
            raise InvalidInputError("Nothing was saved.", "See to the open example first.")
        if self._repeats(list(self._staged.adds.values())):
            raise InvalidInputError(
                "Nothing was saved: a new row has the same inputs as a stored one.", "Open it, and change or delete it."
            )
        options = self._staged.options() | {"base": self._staged.base or "latest"}
        options["note"] = self._note.value.strip() or None
        self._page._show_header()  # a conflict names a newer version, which the menu must then offer
        change = self._dataset.edit(**options, force=force)
        self._discard()
        self._changed(change, call("ds.edit", **options, force=force or None))
