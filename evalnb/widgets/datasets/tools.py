"""Assigning splits, and running the checks."""

from __future__ import annotations

from typing import Any

from evalnb import markup
from evalnb.errors import InvalidInputError
from evalnb.widgets import kit
from evalnb.widgets.datasets.section import Section
from evalnb.widgets.grid import Grid, show_frame
from evalnb.widgets.notice import Notice
from evalnb.widgets.part import call
from evalnb.widgets.pieces import number

_USUAL_SHARES = {"train": "80", "validation": "", "test": "20"}


class Splits(Section):
    def __init__(self, page: Any) -> None:
        super().__init__(page)
        self._shares = {
            name: kit.text(f"{name.title()} %", usual, css="narrow") for name, usual in _USUAL_SHARES.items()
        }
        self._stratify, self._seed = kit.select("Keep shares within"), kit.text("Seed", "0", css="narrow")
        self._grid, self._about = Grid(self._notice), kit.Html()
        assign = self._button("Assign splits", self._assign, "primary")
        self._form = kit.row(*self._shares.values(), self._stratify, self._seed, assign)
        self._watch(self._forecast, *self._shares.values(), self._stratify, self._seed)
        self._lay_out(self._form, self._about, self._notice, self._grid)

    def _load(self) -> None:
        whole = self._page._whole
        columns = [name for name in whole.columns if name.startswith(("metadata.", "expected_output"))]
        kit.offer(self._stratify, {"The whole dataset": ""} | {name: name for name in columns})
        kit.show(self._form, self._page._is_latest and len(whole))
        show_frame(self._grid, whole.counts("split").set_axis(["split", "examples"], axis=1), empty="No examples yet.")
        self._forecast()

    def _chosen(self) -> dict[str, float]:
        percents = {name: number(field, unit="%") or 0 for name, field in self._shares.items()}
        if not all(0 <= percent <= 100 for percent in percents.values()):
            raise InvalidInputError("Each share must be from 0 to 100%.")
        return {name: percent / 100 for name, percent in percents.items() if percent}

    def _forecast(self) -> None:
        self._about.set(not self._page._is_latest and markup.muted("Splits are assigned on the latest version."))
        if not kit.is_shown(self._form):
            return
        total, shares = len(self._page._whole), self._chosen()
        sizes = ", ".join(f"{round(share * total):,} in {name}" for name, share in shares.items())
        dealt = f"Deals all {markup.count(total, 'row')} anew, whatever their split is now: about {sizes}."
        percent = f"{100 * sum(shares.values()):g}"
        self._about.set(markup.muted(dealt if percent == "100" else f"{percent}% so far."))

    def _assign(self) -> None:
        if self._was_overtaken():
            return
        shares = self._chosen()
        options = {"stratify": self._stratify.value or None, "seed": number(self._seed, whole=True) or 0}
        self._changed(self._dataset.assign_splits(shares, **options), call("ds.assign_splits", shares, **options))


class Checks(Section):
    def __init__(self, page: Any) -> None:
        super().__init__(page)
        about = markup.muted(
            "Looks in the whole version for leaks between splits, near-duplicates, contradicting or missing "
            "references, and empty inputs."
        )
        self._findings: Any = None
        self._checked: str | None = None  # the version that the findings are of
        self._grid = Grid(self._notice, on_click=lambda index, _: self._show_rows(int(index)))
        run = self._button("Run the checks", self._check, "primary")
        self._summary = Notice()
        self._lay_out(kit.row(run, kit.Html(about, css="grow"), css="middle"), self._notice, self._summary, self._grid)

    def _load(self) -> None:
        if self._checked != self._page.version:
            self._summary.say()
            self._grid.show_lines([])

    def _check(self) -> None:
        self._findings, self._checked = self._page._whole.check(), self._page.version
        shown = self._findings.assign(kind=[kind.replace("_", " ") for kind in self._findings["kind"]]).reset_index(
            drop=True
        )
        found = ", ".join(markup.count(n, kind) for kind, n in shown["kind"].value_counts(sort=False).items())
        self._summary.say("" if found else "Nothing found.", [found and f"{found}. Click a finding to see its rows."])
        show_frame(self._grid, shown)
        self._did_here(call("ds.read", self._page.version or "latest") + ".check()")

    def _show_rows(self, index: int) -> None:
        ids = self._findings.iloc[index][["id", "other_id"]]
        self._page._show_rows(list(ids.dropna()))
