"""The heads side by side, and the runs that they start."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from evalnb.errors import EvalnbError, InvalidInputError, NotFoundError, collect_warnings, remedy_of
from evalnb.playground.bench import Bench, still_running
from evalnb.playground.tries import Try, Variant
from evalnb.records.columns import INPUTS
from evalnb.runner.estimating import Estimate
from evalnb.widgets import kit, relay
from evalnb.widgets.experiments.wording import with_controls_named
from evalnb.widgets.notice import Notice, Offer, error_of
from evalnb.widgets.part import Source, call
from evalnb.widgets.playground.board import Board
from evalnb.widgets.playground.head import Head
from evalnb.widgets.playground.scoring import Scoring

_UNCHANGED = "Nothing has changed since the last run."


class Columns:
    """`changed` is called after an edit, a start and an end, with whether the workspace may hold something new."""

    def __init__(
        self, bench: Bench, board: Board, scoring: Scoring, notice: Notice, changed: Callable[[bool], object]
    ) -> None:
        self._bench, self._board, self._scoring, self._notice, self._changed = bench, board, scoring, notice, changed
        self.heads: dict[str, Head] = {}
        self.models: list[str] = []
        self.threads: list[threading.Thread] = []
        self._turn = threading.RLock()

    def make_head(self, label: str, variant: Variant | None) -> None:
        actions: dict[str, Callable[[str], object]] = {
            "Run": lambda label: self.run([label]),
            "Stop": self._stop,
            "Duplicate": lambda label: self.add(self.variant(label)),
            "Make baseline": self._make_baseline,
            "Remove": self._remove,
        }
        guarded = {name: self._notice.guard(partial(action, label)) for name, action in actions.items()}
        self.heads[label] = head = Head(label, guarded, partial(self._estimate, label))
        head.offer_models(self.models, variant.model if variant else None)
        head.editor.set_inputs(list(self._bench.division.open.columns[INPUTS]))
        if variant:
            head.load(variant)
        kit.on_any_change(partial(self._edited, head), head)
        head.forecast.outdate()

    def _estimate(self, label: str, variant: Variant) -> Estimate:
        if not self._bench.needs_run(label, variant):
            raise InvalidInputError(_UNCHANGED)
        return self._bench.estimate([variant], self._bench.size)

    def reload(self) -> None:
        self._bench.reload()
        for head in self.heads.values():
            head.offer_models(self.models)
            head.editor.set_inputs(list(self._bench.division.open.columns[INPUTS]))

    def check_version(self) -> None:
        """Nothing is spent on rows that were edited since they were drawn, or on new ones without a forecast."""
        if not self._bench.is_running and self._bench.is_behind():
            self.reload()
            self.appraise()
            raise InvalidInputError(
                "The dataset has changed, so nothing was run.", "Its rows are now shown. Run again."
            )

    def narrow(self) -> None:
        """Back to the first sample. Only columns whose every answer is in the cache are run on it."""
        bench = self._bench
        for label in bench.columns:
            bench.check_idle(label)
        self.check_version()
        held = {label: self.heads[label].variant_or_none() for label in bench.columns}
        paid = [label for label, one in held.items() if one and not bench.needs_run(label, one)]
        bench.resize(0)
        self.appraise()
        if paid:
            self.run(paid)

    def add(self, variant: Variant, tried: Try | None = None) -> None:
        self._bench.check_room()
        self._board.send({"focus": self.append(variant, tried)})

    def append(self, variant: Variant, tried: Try | None = None) -> str:
        """Whether or not there is room, and with the keyboard left where it is."""
        with self._turn:
            self.make_head(label := self._bench.add_column(tried), variant)
        self.appraise()
        return label

    def variant(self, label: str) -> Variant:
        with _naming(label):
            return self.heads[label].variant()

    def prompt_code(self, label: str) -> Source:
        variant = self.variant(label)
        model: object = variant.model
        if variant.params:
            chat = self._bench.model_of(variant)
            own = {"base_url": chat.base_url, "api_key_env": chat.api_key_env, "prices": chat.prices}
            model = call("evalnb.ChatModel", chat.name, **own, **chat.params)
        return self.heads[label].editor.written(model)[1]

    def written(self) -> list[str]:
        return [label for label in self._bench.columns if not self.heads[label].editor.is_blank]

    def _edited(self, head: Head) -> None:
        self._notice.say()
        head.forecast.outdate()
        self.draw(only=())
        self._changed(False)

    def draw(self, only: Collection[str] | None = None) -> None:
        """All the heads, and the cells of all columns or `only` of some."""
        with self._turn:
            bench, outdated = self._bench, dict[str, str | None]()
            for label in bench.columns:
                is_running = label in bench.tries and bench.tries[label].is_running
                self.heads[label].show_state(is_baseline=label == bench.columns[0], is_running=is_running)
                outdated[label] = "variant"
                with suppress(EvalnbError):  # such as a model that was deleted
                    outdated[label] = bench.outdated(label, self.heads[label].variant_or_none())
            self._board.draw(outdated, only)

    def appraise(self) -> None:
        with collect_warnings():  # the heads say what a comparison would warn of
            try:
                self._bench.appraise()
            except NotFoundError:  # a try was deleted from a cell
                self._bench.reload()
                self._bench.appraise()
        self.draw()
        self._changed(True)

    def _make_baseline(self, label: str) -> None:
        self._bench.make_baseline(label)
        self.appraise()

    def _remove(self, label: str, is_sure: bool = False) -> None:
        bench, head = self._bench, self.heads[label]
        if len(bench.columns) == 1:
            raise InvalidInputError(f"{label} is the only variant, so it stays.")
        bench.check_idle(label)
        is_kept = label in bench.tries and bench.tries[label].variant == head.variant_or_none()
        if not (is_sure or is_kept or head.editor.is_blank):
            remove = Offer(f"Remove {label}", partial(self._remove, label, True), "danger")
            return self._notice.ask(f"{label} holds text that was never run.", remove, decline="Keep it")
        with self._turn:
            bench.remove_column(label)
            del self.heads[label]
        return self.appraise()

    def _stop(self, label: str) -> None:
        self._bench.tries[label].experiment.cancel()

    def run(self, labels: Iterable[str], size: int | None = None) -> None:
        """Those that have something to gain from it, or on a sample of another size all of them."""
        bench = self._bench
        self.check_version()
        bench.score_with(self._scoring.evaluators())
        if not (variants := {label: self.variant(label) for label in labels}):
            raise InvalidInputError("Write a prompt first.")
        due = {label: one for label, one in variants.items() if size or bench.needs_run(label, one)}
        if not due:
            if not any(bench.tries[label].is_running for label in variants):
                self._notice.say(_UNCHANGED)
            return
        plans = {}
        for label, variant in due.items():
            with _naming(label):
                plans[label] = bench.plan(label, variant, size or bench.size, **self._scoring.options())
        if size:
            bench.resize(size)
            self.draw()
        # All are stored and drawn before any starts, or that work would hold up the first one's replies.
        prepared: list[Try] = []
        try:
            for label, plan in plans.items():
                prepared.append(bench.prepare(label, due[label], plan, self._board.arrived))
                self.draw(only=[label])
            self.draw()
        finally:
            for tried in prepared:
                tried.start()
            self._follow(prepared)
        self._changed(False)

    def _follow(self, started: list[Try]) -> None:
        """Each on a thread of its own, so that a slow model does not hold up a quick one's figures."""
        troubles: dict[str, list[str]] = {}

        def finish(tried: Try) -> None:
            try:
                self._bench.finish(tried)
            finally:
                self.appraise()

        def follow(tried: Try) -> None:
            error = error_of(partial(finish, tried))
            label, standing = tried.mark.column, self._bench.standings.get(tried)
            self._notice.withdraw(still_running(label))
            totals = standing and standing.overview.totals
            found = [standing.overview.record.stop_reason, *totals.causes, *totals.hints] if standing and totals else []
            for text in filter(None, [error] if error else found):
                troubles.setdefault(with_controls_named(text), []).append(label)
            if troubles:
                said = [f"{', '.join(sorted(who))}: {text}" for text, who in list(troubles.items())]
                self._notice.warn_instead(*said)

        threads = [threading.Thread(target=follow, args=(one,), daemon=True) for one in started]
        for thread in threads:
            relay.start(thread)
        self.threads = [*(one for one in self.threads if one.is_alive()), *threads]


@contextmanager
def _naming(label: str) -> Iterator[None]:
    """Say in an error which column it is about."""
    try:
        yield
    except EvalnbError as error:
        if error.cause.startswith(f"{label} is "):
            raise
        raise InvalidInputError(f"{label}: {error.cause}", remedy_of(error) or "") from None
