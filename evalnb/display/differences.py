"""Word-level differences, and the frames that show them."""

from __future__ import annotations

import re
from collections.abc import Sequence

import pandas as pd
from markupsafe import Markup, escape

from evalnb import markup

_WORDS = re.compile(r"\s+|\w+|[^\w\s]")
_ROWS_SHOWN = 50
_CELL_LENGTH = 600
_LONGEST_MARKED = 20_000  # finding differences takes time in the square of the length


def marked(before: object, after: object, length: int = 2000) -> tuple[Markup, Markup]:
    """Both texts, with the words that only one of them has marked. Long texts start near their first difference."""
    from rapidfuzz.distance import Indel, Prefix

    texts = [markup.cell_text(before), markup.cell_text(after)]
    if max(map(len, texts)) > length and (start := Prefix.similarity(*texts) - length // 4) > 0:
        texts = ["…" + text[start:] for text in texts]
    old, new = (_WORDS.findall(markup.shorten(text, length)) for text in texts)
    left, right = [], []
    for step in Indel.opcodes(old, new):
        gone, come = "".join(old[step.src_start : step.src_end]), "".join(new[step.dest_start : step.dest_end])
        left.append(markup.tag("del", gone) if gone and step.tag != "equal" else gone)
        right.append(markup.tag("ins", come) if come and step.tag != "equal" else come)
    return Markup().join(left), Markup().join(right)


def marked_whole(before: object, after: object) -> list[Markup]:
    """Both texts in full, marked unless they are very long."""
    texts = [markup.cell_text(before), markup.cell_text(after)]
    longest = max(map(len, texts))
    return list(marked(before, after, longest) if longest <= _LONGEST_MARKED else map(escape, texts))


def _opening(before: object, after: object) -> list[Markup]:
    """As `marked`, and a text that was cut opens in full."""
    previews = marked(before, after, _CELL_LENGTH)
    if max(len(markup.cell_text(before)), len(markup.cell_text(after))) <= _CELL_LENGTH:
        return list(previews)
    return list(map(markup.opening, previews, marked_whole(before, after)))


def table(frame: pd.DataFrame, pair: Sequence[str], limit: int = _ROWS_SHOWN, *, whole: bool = False) -> Markup:
    """`frame` with the differences between two of its columns marked. With `whole`, long cells open in full."""
    rows = []
    for row in frame.head(limit).to_dict("records"):
        before, after = row[pair[0]], row[pair[1]]
        row[pair[0]], row[pair[1]] = _opening(before, after) if whole else marked(before, after, _CELL_LENGTH)
        row |= {name: markup.rounded(row[name]) for name in ("baseline_score", "score") if name in row}
        if "change" in row:
            row["change"] = markup.badge(row["change"], row["change"] if row["change"] in ("added", "removed") else "")
        rows.append(list(row.values()))
    return markup.table(list(frame.columns), rows, total=len(frame), whole=whole)


class _MarkedFrame(pd.DataFrame):
    """A DataFrame in all but its HTML view. What is derived from it is a plain one."""

    _pair: tuple[str, str]

    def _summary(self) -> str:
        return markup.count(len(self), "example")

    def _repr_html_(self) -> str | None:
        if not set(self._pair) <= set(self.columns):
            return super()._repr_html_()
        return markup.card(self._summary(), table(self, self._pair) if len(self) else "")


class VersionDiff(_MarkedFrame):
    _pair = ("before", "after")

    def _summary(self) -> str:
        counts = self.groupby("change")["id"].nunique()
        return ", ".join(f"{number:,} {change}" for change, number in counts.items()) or "No differences"


class ChangedOutputs(_MarkedFrame):
    _pair = ("baseline_output", "output")


class ChangedSettings(_MarkedFrame):
    _pair = ("baseline", "value")

    def _summary(self) -> str:
        return markup.count(len(self), "change") if len(self) else "No change in prompt, model, parameters or source"

    def _repr_html_(self) -> str | None:
        if not set(self._pair) <= set(self.columns):
            return super()._repr_html_()
        return markup.card(self._summary(), table(self, self._pair, whole=True) if len(self) else "")
