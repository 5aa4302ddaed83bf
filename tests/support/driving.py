"""Working a widget from Python as a user would, by what is visible."""

import re
from html import unescape

import ipywidgets as w

from evalnb.widgets import kit
from evalnb.widgets.experiments.monitor import Monitor
from evalnb.widgets.forecast import Forecast
from evalnb.widgets.grid import Grid
from evalnb.widgets.notice import Notice
from evalnb.widgets.transfer import Download, DropZone


class User:
    """Keeps the Python that each action offered."""

    def __init__(self, root):
        self.root, self.snippets = root, []

    def visible(self, kind, widget=None, hidden=False):
        widget = widget or self.root
        if widget.layout is None or (widget.layout.display == "none" and not hidden):
            return []
        return [widget] * isinstance(widget, kind) + [
            one for child in getattr(widget, "children", ()) for one in self.visible(kind, child, hidden)
        ]

    def _act(self, action, errors=False):
        before = self.root.code
        action()
        for monitor in self.visible(Monitor, hidden=True):
            if monitor.thread and monitor.thread.is_alive():
                monitor.thread.join(60)
                kit.touched()  # a press after the run has ended is no double click
        assert bool(self.errors()) == errors, self.errors()
        self.snippets += [self.root.code] * (self.root.code != before)

    def forecasts(self):
        """What stands beside each button that spends, once it has been worked out."""
        shown = self.visible(Forecast, hidden=True)
        for forecast in shown:
            forecast.thread and forecast.thread.join(60)
        return [unescape(re.sub("<[^>]*>", "", forecast.value)) for forecast in shown if forecast.thread]

    def errors(self):
        return [notice.error for notice in self.visible(Notice) if notice.error]

    def press(self, label, errors=False):
        found = [
            one
            for one in self.visible(w.Button | Download)
            if label == getattr(one, "label", None) or label == getattr(one, "description", None)
        ]
        self._act(found[-1].click if isinstance(found[-1], w.Button) else lambda: found[-1].deliver("token"), errors)

    def start(self, label):
        """Press a button, and do not wait for the run that it begins."""
        [one for one in self.visible(w.Button) if one.description == label][-1].click()

    def field(self, label):
        return [one for one in self.visible(w.Text | w.Textarea | w.Dropdown | w.Checkbox) if one.description == label][
            -1
        ]

    def fill(self, label, value, errors=False):
        control = self.field(label)
        self._act(lambda: setattr(control, "label" if isinstance(control, w.Dropdown) else "value", value), errors)

    def drop(self, path):
        (zone,), content = self.visible(DropZone), path.read_bytes()
        zone.receive({"type": "start", "token": "t", "name": path.name, "size": len(content)}, [])
        zone.receive({"type": "chunk", "token": "t"}, [content])

    def click_row(self, text, column=None):
        grid, row = next(
            (grid, row) for grid in self.visible(Grid) for row in grid.page.get("rows", ()) if text in str(row["cells"])
        )
        self._act(lambda: grid.receive({"key": row["key"], "column": column}))

    @property
    def text(self):
        shown = [one.value for one in self.visible(w.HTML)] + [
            str(grid.page.get("rows")) for grid in self.visible(Grid)
        ]
        return unescape(re.sub("<[^>]*>", "", " ".join(shown)))
