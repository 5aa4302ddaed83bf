"""The outcome of an action, shown beside it, with the controls that follow from it."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

import ipywidgets as w

from evalnb import markup
from evalnb.errors import EvalnbError, Remedy, collect_warnings, explain, remedy_of
from evalnb.records import secrets
from evalnb.widgets import kit
from evalnb.widgets.remedies import WORDINGS
from evalnb.workspace import waiting

_teller: ContextVar[Notice | None] = ContextVar("teller", default=None)


class Offer(NamedTuple):
    """A button under a message. It goes with the message."""

    label: str
    action: Callable[[], object]
    css: str = ""


def worded(warnings: Iterable[str]) -> list[str]:
    """With remedies that name controls, not Python."""
    return list(dict.fromkeys(explain(warning, WORDINGS) for warning in warnings))


def _showable(error: Exception) -> EvalnbError | str:
    if isinstance(error, EvalnbError):
        return error
    logging.getLogger("evalnb").debug("The panel caught an unexpected error.", exc_info=error)
    return secrets.redact(f"{type(error).__name__}: {error}")


def error_of(action: Callable[[], object]) -> str | None:
    """Carry it out, and return the error that a notice would show. Its warnings are dropped."""
    try:
        with collect_warnings():
            action()
    except Exception as error:
        return explain(_showable(error), WORDINGS)
    return None


class Notice(w.VBox):
    """An exception in a callback would otherwise show nowhere.

    `mends` maps a remedy's key to the button that carries it out. That is shown with any error or warning that has it.
    """

    def __init__(self, mends: Mapping[str, Offer] | None = None) -> None:
        self.mends = dict(mends or {})
        self.error: str | None = None
        self._error: EvalnbError | str | None = None  # with its remedy, which may have a button
        self._success, self._warnings, self._offers = "", list[str](), list[Offer]()
        self._wait, self._text, self._buttons = kit.Html(), kit.Html(), kit.row(css="middle")
        super().__init__([self._text, self._buttons, self._wait])
        kit.show(kit.styled(self, "notice"), False)

    @property
    def value(self) -> str:
        return str(self._text.value)

    def say(
        self,
        success: str = "",
        warnings: Iterable[str] = (),
        error: EvalnbError | str | None = None,
        offers: Sequence[Offer] = (),
    ) -> None:
        self._success, self._warnings, self._offers = success, list(warnings), list(offers)
        self._error, self.error = error, explain(error, WORDINGS) if error else None
        kinds: dict[str, list[Any]] = {"error": [self.error], "success": [success], "warning": worded(self._warnings)}
        notes = markup.Markup().join(markup.notes(filter(None, texts), kind) for kind, texts in kinds.items())
        remedies = [remedy_of(message) for message in (error or "", *self._warnings)]
        mending = [self.mends[one.key] for one in remedies if isinstance(one, Remedy) and one.key in self.mends]
        shown = {offer.label: offer for offer in (*offers, *mending)}.values()
        role = "alert" if error or (shown and not success) else "status"
        self._text.set(notes and markup.Markup('<div role="{}">{}</div>').format(role, notes))
        kit.refill(self._buttons, [kit.button(one.label, partial(self._take, one), one.css) for one in shown])
        self._show_if_filled()

    def warn_too(self, *warnings: str) -> None:
        self.say(self._success, [*self._warnings, *warnings], self._error, self._offers)

    def warn_instead(self, *warnings: str) -> None:
        """In place of the earlier warnings. An error stays, since it says what was left undone."""
        self.say(warnings=warnings, error=self._error)

    def withdraw(self, error: EvalnbError) -> None:
        """Drop this error, if it is the one on show, since its cause is gone."""
        if str(self._error) == str(error):
            self.say(self._success, self._warnings, None, self._offers)

    def ask(self, question: str, *answers: Offer, decline: str = "Cancel") -> None:
        """Say what an action would do, and let the user go on or not."""
        self.say(warnings=[question], offers=[*answers, Offer(decline, lambda: None)])

    def clear_on(self, *widgets: w.Widget) -> None:
        """Drop the message once a control in these changes, since it spoke of what they held before."""
        kit.on_any_change(self.say, *widgets)

    def _take(self, offer: Offer) -> None:
        if any(button.description == offer.label for button in self._buttons.children):
            self.guard(offer.action)()

    @contextmanager
    def catching(self) -> Iterator[list[str]]:
        """Clear the notice, then show the block's error or warnings. More warnings may be added to the list."""
        self.say()
        try:
            with collect_warnings() as warnings, self._telling_of_waits():
                yield warnings
        except Exception as error:
            self.say(error=_showable(error))
        else:
            if warnings:
                self.warn_too(*warnings)

    @contextmanager
    def _telling_of_waits(self) -> Iterator[None]:
        """The outermost notice tells, since it is beside what the user pressed. An inner one may be out of sight."""
        token = _teller.set(teller := _teller.get() or self)
        try:
            with waiting(told=teller._waits):
                yield
        finally:
            _teller.reset(token)
            teller._waits("")

    def _waits(self, reason: str) -> None:
        self._wait.set(reason and markup.Markup('<div role="status">{}</div>').format(markup.notes([reason])))
        self._show_if_filled()

    def _show_if_filled(self) -> None:
        kit.show(self, self._wait.value or self._text.value or self._buttons.children)

    def guard(self, action: Callable[..., object]) -> Callable[..., object]:
        def guarded(*args: Any) -> object:
            with self.catching():
                action(*args)
            return kit.FAILED if self.error else None

        return guarded
