"""The panel's controls: ipywidgets in one visual language."""

from __future__ import annotations

import html
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import ipywidgets as w

from evalnb import markup

STATIC = Path(__file__).with_name("static")
W = TypeVar("W", bound=w.DOMWidget)

FAILED = object()  # what a button's action returns if it may be tried again at once
_ECHO_SECONDS = 0.4  # a second click waits in the kernel's queue, so it arrives just as the first one's action ends
_echoes_until: dict[str, float] = {}  # of the button that was pressed last, if nothing was touched since


def styled(widget: W, classes: str) -> W:
    widget._dom_classes = (*widget._dom_classes, *(f"enb-{name}" for name in classes.split()))
    return widget


def show(widget: W, visible: object = True) -> W:
    widget.layout.display = None if visible else "none"
    return widget


def is_shown(widget: w.DOMWidget) -> bool:
    return widget.layout.display is None


def row(*children: w.Widget, css: str = "") -> w.HBox:
    return styled(w.HBox(children), f"row {css}")


def column(*children: w.Widget, css: str = "") -> w.VBox:
    return styled(w.VBox(children), f"column {css}")


def card(title: str, *children: w.Widget) -> w.VBox:
    return styled(w.VBox([heading(title), *children]), "card")


def discard(widgets: Iterable[w.Widget]) -> None:
    """Close widgets that were replaced, or kernel and browser would keep them for good."""
    for widget in widgets:
        discard(getattr(widget, "children", ()))
        for part in (getattr(widget, "layout", None), getattr(widget, "style", None), widget):
            if part is not None:
                part.close()


def refill(box: w.Box, children: Iterable[w.Widget]) -> None:
    old, box.children = box.children, tuple(children)
    discard(child for child in old if child not in box.children)


class Html(w.HTML):
    """Shows Markup as HTML and anything else as text; takes no room while empty."""

    def __init__(self, *content: object, css: str = "") -> None:
        super().__init__()
        styled(self, css)
        self.set(*content)

    def set(self, *content: object) -> None:
        self.value = str(markup.block(*content)) if any(content) else ""
        show(self, self.value)


def heading(text: str, level: int = 2) -> Html:
    return Html(markup.tag("div", text, css=f"enb-h{level}"), css="grow" if level == 1 else "")


def button(label: str, action: Callable[[], object], css: str = "") -> w.Button:
    """A double click acts once, unless the button has the class `repeats`."""
    made = styled(w.Button(description=label), f"button {css}")
    key = made.model_id

    def pressed(_: w.Button) -> None:
        if made.disabled or time.monotonic() < _echoes_until.get(key, 0):
            return
        has_failed = action() is FAILED
        touched()
        if "repeats" not in css.split() and not has_failed:
            _echoes_until[key] = time.monotonic() + _ECHO_SECONDS

    made.on_click(pressed)
    return made


def touched(*_: object) -> None:
    """The user did something else, so the next press of any button is meant."""
    _echoes_until.clear()


def _control(widget: W, css: str) -> W:
    if not widget.has_trait("description_allow_html"):  # ipywidgets 7 reads every label as HTML
        widget.description = html.escape(widget.description, quote=False)
    widget.observe(touched, "value")
    return styled(widget, css)


def text(label: str, value: str = "", *, placeholder: str = "", css: str = "", live: bool = True) -> w.Text:
    return _control(w.Text(value, description=label, placeholder=placeholder, continuous_update=live), f"field {css}")


def area(label: str, value: str = "", *, placeholder: str = "", rows: int = 3, css: str = "wide") -> w.Textarea:
    return _control(w.Textarea(value, description=label, placeholder=placeholder, rows=rows), f"field {css}")


def select(label: str, options: Mapping[str, Any] | Iterable[str] = (), *, css: str = "") -> w.Dropdown:
    made = _control(w.Dropdown(description=label), f"field {css}")
    offer(made, options)
    return made


def checkbox(label: str, value: bool = False) -> w.Checkbox:
    return _control(w.Checkbox(value, description=label, indent=False), "")


def labelled(values: Iterable[str]) -> dict[str, str]:
    """Users' values as a menu's options. Long ones are cut, but never into one."""
    options: dict[str, str] = {}
    for value in dict.fromkeys(values):
        label = markup.shorten(value, 60) or "(empty)"
        options[f"{label} ({len(options) + 1})" if label in options else label] = value
    return options


def offer(menu: w.Dropdown, options: Mapping[str, Any] | Iterable[str], value: Any = None) -> None:
    """Change a menu's options without telling `on_change`. It keeps its value unless another is given."""
    pairs = list(options.items()) if isinstance(options, Mapping) else [(option, option) for option in options]
    values = [option for _, option in pairs]
    wanted = menu.value if value is None else value
    menu._quiet = True
    try:
        if list(menu.options) != pairs:
            menu.index = None  # or the browser may keep an index that now means another option
            menu.options = pairs
        menu.index = values.index(wanted) if wanted in values else 0 if values else None
    finally:
        menu._quiet = False


def on_change(action: Callable[[], object], *controls: w.Widget) -> None:
    for control in controls:
        control.observe(lambda change: getattr(change.owner, "_quiet", False) or action(), "value")


def on_any_change(action: Callable[[], object], *widgets: w.Widget) -> None:
    """For every control in these boxes, those added later too."""

    def refilled(change: Any) -> None:
        on_any_change(action, *(child for child in change.new if child not in change.old))
        action()

    for widget in widgets:
        if isinstance(widget, w.Box):
            widget.observe(refilled, "children")
            on_any_change(action, *widget.children)
        elif isinstance(widget, w.Text | w.Textarea | w.Dropdown | w.Checkbox):
            on_change(action, widget)
