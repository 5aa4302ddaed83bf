"""The playground's rows and figures. The browser is sent only what has changed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import anywidget
import traitlets

from evalnb import markup
from evalnb.playground import cells
from evalnb.playground.bench import Bench
from evalnb.playground.cells import Cell
from evalnb.records import Example
from evalnb.widgets import kit, relay
from evalnb.widgets.experiments.wording import with_controls_named
from evalnb.widgets.playground import figures

_LENGTH = 240  # of a cell's text; a click shows the rest
_GATHER_SECONDS = 0.025  # results that arrive this close together travel in one message
Drawn = dict[str, Any]


class Board(anywidget.AnyWidget):
    """`lines`, `cells` and `heads` are what the browser has been sent. `only` is `all`, `differ` or `fail`."""

    _esm = (kit.STATIC / "board.js").read_text(encoding="utf-8")
    only = traitlets.Unicode("all").tag(sync=True)
    active = traitlets.Unicode().tag(sync=True)

    def __init__(self, bench: Bench, opened: Callable[[str], object], copied: Callable[[bool], object]) -> None:
        super().__init__()
        self._bench, self._opened, self._copied = bench, opened, copied
        self.columns: list[str] = []
        self.lines: list[Drawn] = []
        self.cells: dict[str, dict[str, Drawn]] = {}  # by example, then by column
        self.heads: dict[str, Drawn] = {}
        self._outdated: Mapping[str, str | None] = {}
        self._turn, self._arrivals = threading.RLock(), threading.Lock()
        self._arrived: set[str] = set()
        self._is_due = False
        self.on_msg(lambda _, message, buffers: self.receive(message))

    def receive(self, message: Mapping[str, Any]) -> None:
        if message.get("open") in self._bench.examples:
            self._opened(message["open"])
        elif "copied" in message:
            self._copied(bool(message["copied"]))
        elif "ready" in message:
            self._send_all()

    def arrived(self, example_id: str) -> None:
        """Called on a run's thread, which it must not hold up."""
        with self._arrivals:
            self._arrived.add(example_id)
            was_due, self._is_due = self._is_due, True
        if not was_due:
            timer = threading.Timer(_GATHER_SECONDS, self._draw_arrivals)
            timer.daemon = True
            relay.start(timer)

    def _draw_arrivals(self) -> None:
        with self._turn:
            with self._arrivals:
                arrived, self._arrived, self._is_due = self._arrived, set(), False
            self._draw(arrived)

    def draw(self, outdated: Mapping[str, str | None], only: Collection[str] | None = None) -> None:
        """`outdated` says what has changed since each column ran. `only` names the columns whose cells may have."""
        with self._turn:
            self._outdated = outdated
            lines = [_line(one) for one in self._bench.examples.values()] if only is None else self.lines
            if (lines, self._bench.columns) == (self.lines, self.columns):
                return self._draw(self.cells, only)
            self.lines, self.columns = lines, self._bench.columns
            self.cells, self.heads = {line["id"]: {} for line in lines}, {}
            self._changes(self.cells)
            return self._send_all()

    def _draw(self, ids: Iterable[str], only: Collection[str] | None = None) -> None:
        if any((changes := self._changes(ids, only)).values()):
            self.send(changes)

    def _send_all(self) -> None:
        with self._turn:
            everything = [[key, label, one] for key, row in self.cells.items() for label, one in row.items()]
            heads = list(self.heads.items())
            self.send({"columns": self.columns, "lines": self.lines, "cells": everything, "heads": heads})

    def _changes(self, ids: Iterable[str], only: Collection[str] | None = None) -> dict[str, list[Any]]:
        bench, changed, heads = self._bench, [], []
        ids, metric = [key for key in ids if key in self.cells], bench.metrics.get(bench.metric or "")
        for label in self.columns:
            tried, baseline = bench.shown(label), bench.baseline_for(label)
            for key in ids if only is None or label in only else ():
                drawn = _cell(cells.cell(tried, baseline, key, metric) if tried else None)
                if drawn != self.cells[key].get(label, {}):
                    self.cells[key][label] = drawn
                    changed.append([key, label, drawn])
            if (head := figures.head(bench, label, self._outdated.get(label))) != self.heads.get(label):
                self.heads[label] = head
                heads.append([label, head])
        return {"cells": changed, "heads": heads}


def _text(value: Any) -> str:
    return markup.shorten(markup.cell_text(value).strip(), _LENGTH)


def _line(example: Example) -> Drawn:
    named = (f"{name}: {_text(value)}" for name, value in example.inputs.items())
    given = _text(next(iter(example.inputs.values()))) if len(example.inputs) == 1 else _text("\n".join(named))
    images = markup.thumbnail_urls(example.inputs)[:1]
    return {"id": example.id, "given": given, "expected": _text(example.expected_output), "images": images}


def _cell(cell: Cell | None) -> Drawn:
    if not cell:
        return {}
    return {
        "text": _text(with_controls_named(cell.error) if cell.error and cell.output is None else cell.output),
        "cut": cell.is_cut_off and not cell.error,
        "score": "error" if cell.error else cell.score,
        "state": "fails" if cell.fails else "passes" if cell.passes else "",
        "gain": cell.gain,
        "change": cell.change,
        "differs": cell.differs,
    }
