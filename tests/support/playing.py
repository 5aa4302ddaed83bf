"""Working the playground from Python, and a scripted model that routes the sample's tickets."""

import re
from html import unescape

import ipywidgets as w

from evalnb.sample import first_keyword, keyword_votes
from evalnb.widgets import kit
from evalnb.widgets.experiments.models import ModelForm
from evalnb.widgets.playground.activity import Activity
from evalnb.widgets.playground.board import Board
from evalnb.widgets.playground.head import Head
from evalnb.widgets.playground.sheet import Sheet
from support.driving import User
from support.endpoints import completion

PLAIN = "Which team should handle this ticket?\n\n{{message}}"
BETTER = "Route the ticket to billing, shipping, returns or account. Answer in one word.\n\n{{message}}"


def route(request):
    """It does better once the prompt lists the teams."""
    prompt, _, message = request.body["messages"][-1]["content"].rpartition("\n")
    return completion((keyword_votes if "shipping" in prompt else first_keyword)(message))


class Player(User):
    def __init__(self, panel):
        super().__init__(panel)
        self.press("Playground")

    def _act(self, action, errors=False):
        def and_wait():
            action()
            self.wait()

        super()._act(and_wait, errors)

    def wait(self):
        for thread in filter(None, (one.thread for one in self.visible(Activity | ModelForm, hidden=True))):
            thread.join(60)
        for sheet in self.visible(Sheet, hidden=True):
            for thread in sheet._columns.threads:
                thread.join(60)
        kit.touched()  # a press after the work has ended is no double click, however quick the work was

    @property
    def board(self):
        return self.visible(Board)[0]

    def head(self, label):
        return next(head for head in self.visible(Head) if head.label == label)

    def control(self, label, name):
        found = self.visible(w.Button | w.Text | w.Textarea | w.Dropdown, self.head(label), hidden=True)
        return next(one for one in found if one.description == name)

    def type(self, label, text, field="Prompt"):
        self.control(label, field).value = text

    def click(self, label, button, errors=False):
        self._act(self.control(label, button).click, errors)

    def run(self, label, text):
        self.type(label, text)
        self.click(label, "Run")

    def figures(self, label):
        return " ".join(unescape(re.sub("<[^>]*>", " ", self.board.heads[label]["html"])).split())

    def column(self, label):
        return {key: row[label] for key, row in self.board.cells.items() if row.get(label)}
