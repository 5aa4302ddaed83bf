"""Pages behind a row of buttons."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets as w

from evalnb.widgets import kit
from evalnb.widgets.notice import Notice


class Tabs(w.VBox):
    """A page is built when first shown, and refreshed when shown again."""

    def __init__(
        self, pages: Mapping[str, Callable[[], w.Widget]], css: str = "", *, before: Callable[[], object] = lambda: None
    ) -> None:
        """`before` is called when the user chooses a page."""

        def choose(pressed: w.Button) -> None:
            with self._notice.catching():  # the page's own notice is not on show yet
                before()
                self.go_to(pressed.description)

        self._makers, self._pages, self.current = pages, dict[str, w.Widget](), ""
        self._buttons = {name: w.Button(description=name) for name in pages}
        for tab in self._buttons.values():
            tab.on_click(choose)
        self._notice, self._body, self._alone = Notice(), kit.column(), ""
        super().__init__([kit.row(*self._buttons.values(), css="nav"), self._notice, self._body])
        kit.styled(self, f"column {css}")

    def page(self, name: str) -> Any:
        if name not in self._pages:
            self._pages[name] = kit.show(self._makers[name](), False)
            self._attach()
        return self._pages[name]

    def keep_alone(self, name: str) -> None:
        """While this page is on show, the others are not just hidden but out of the document. "" names none."""
        self._alone = name
        self._attach()

    def _attach(self) -> None:
        is_alone = self._alone and self._alone == self.current
        self._body.children = (self._pages[self._alone],) if is_alone else tuple(self._pages.values())

    def go_to(self, name: str) -> Any:
        kit.touched()
        page, self.current = self.page(name), name
        page.refresh()
        self._attach()
        for other, widget in self._pages.items():
            kit.show(widget, other == name)
        for other, tab in self._buttons.items():
            tab._dom_classes = ("enb-current",) if other == name else ()
        return page
