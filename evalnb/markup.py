"""Escaped building blocks of every static HTML view. Only a `Markup` value is trusted as HTML."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from importlib.resources import files
from numbers import Integral, Real
from typing import Any

from markupsafe import Markup, escape

from evalnb import images
from evalnb.errors import EvalnbError

__all__ = ["Markup"]

CELL_LENGTH = 300
SMALL_SIDE, LARGE_SIDE = 64, 384  # pixels
MOST_THUMBNAILS = 8


@cache
def stylesheet() -> str:
    return files("evalnb").joinpath("markup.css").read_text(encoding="utf-8")


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def cell_text(value: object) -> str:
    """A value as a screen shows it."""
    if isinstance(value, str):
        return value
    if value is None or type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and value != value):
        return ""
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%d %H:%M")
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    if isinstance(value, dict | list):
        return as_json(value)
    return str(value)


def rounded(value: object) -> object:
    """A figure that was computed, such as a mean or a duration, to the digits worth reading."""
    return float(f"{value:.6g}") if isinstance(value, float) and abs(value) < 1e6 else value


def as_json(value: object, indent: int | None = None) -> str:
    """With a stand-in for each image, whose bytes are not for reading."""
    shown = images.replaced(value, lambda url: f"[image {url}]" if images.is_remote(url) else "[image]")
    return shown if isinstance(shown, str) else json.dumps(shown, ensure_ascii=False, indent=indent, default=str)


def thumbnail_urls(value: object, side: int = SMALL_SIDE) -> list[str]:
    """For the first few images in a value. One that is only a URL has none, since showing it would fetch it."""
    images.numbered(value, urls := list[str]())
    found = []
    for url in [url for url in urls if not images.is_remote(url)][:MOST_THUMBNAILS]:
        with suppress(EvalnbError, OSError):
            found.append(images.thumbnail(url, side))
    return found


def is_only_images(value: object) -> bool:
    items: list[Any] = value if isinstance(value, list) else [value]
    return bool(items) and all(images.is_image(item) and not images.is_remote(item["url"]) for item in items)


def with_thumbnails(value: object, text: object, side: int = SMALL_SIDE) -> Markup:
    """`text`, which shows `value`, and then its images. They take its place if they are all there is."""
    urls = thumbnail_urls(value, side) if isinstance(value, dict | list) else []
    if not urls:
        return escape(text)
    shown = Markup().join(Markup('<img class="enb-image" alt="image" src="{}">').format(url) for url in urls)
    return shown if is_only_images(value) else escape(text) + shown


def tag(name: str, *children: object, css: str = "") -> Markup:
    """`name` is never a user's text. A report has 100,000 tags, and `Markup.format` would take seconds over them."""
    attribute = f' class="{escape(css)}"' if css else ""
    return Markup(f"<{name}{attribute}>{''.join(map(escape, children))}</{name}>")


def opening(preview: object, whole: object) -> Markup:
    """`preview`, which a click replaces with `whole`. It needs no script."""
    summary = tag("summary", tag("span", preview, css="enb-preview"))
    return tag("details", summary, tag("div", whole, css="enb-text"), css="enb-opening")


def long_text(text: str, length: int = CELL_LENGTH) -> Markup:
    """Text that is cut at `length`, and opens in full."""
    return escape(text) if len(text) <= length else opening(shorten(text, length), text)


def _cell(value: object, whole: bool) -> Markup:
    if isinstance(value, Markup):
        return tag("td", value)
    numeric = isinstance(value, Real | Integral) and not isinstance(value, bool)
    text = long_text(cell_text(value)) if whole else shorten(cell_text(value), CELL_LENGTH)
    return tag("td", with_thumbnails(value, text), css="enb-num" if numeric else "")


def table(header: Sequence[object], rows: Iterable[Sequence[object]], *, total: int = 0, whole: bool = False) -> Markup:
    """With `whole`, a long cell opens in full. Without, it is cut, which keeps a saved notebook small."""
    rows = list(rows)
    cells = [[_cell(value, whole) for value in row] for row in rows]
    numeric = ['class="enb-num' in cell[:30] for cell in cells[0]] if cells else [False] * len(header)
    head = tag("tr", *(tag("th", name, css="enb-num" * right) for name, right in zip(header, numeric, strict=True)))
    grid = tag("table", tag("thead", head), tag("tbody", *(tag("tr", *row) for row in cells)))
    more = muted(f"Showing {len(rows):,} of {count(total, 'row')}.") if total > len(rows) else ""
    return tag("div", grid, css="enb-scroll") + more


def facts(items: Mapping[str, object]) -> Markup:
    """Labelled values; those that are None are left out."""
    pairs = (
        tag("dt", label)
        + tag("dd", value if isinstance(value, Markup) else with_thumbnails(value, shorten(cell_text(value), 2000)))
        for label, value in items.items()
        if value is not None
    )
    return tag("dl", *pairs)


def number(text: object, kind: str = "") -> Markup:
    """Text that a table aligns as a number."""
    return tag("span", text, css=f"enb-num enb-{kind}" if kind else "enb-num")


def muted(text: object) -> Markup:
    return tag("p", text, css="enb-muted")


def badge(text: object, kind: str = "") -> Markup:
    return tag("span", text, css=f"enb-badge enb-{kind}" if kind else "enb-badge")


def notes(messages: Iterable[object], kind: str = "warning") -> Markup:
    return Markup().join(tag("p", message, css=f"enb-note enb-{kind}") for message in messages)


def folded(title: object, *body: object, is_open: bool = False) -> Markup:
    opening = Markup("<details open>" if is_open else "<details>")
    return opening + tag("summary", title) + tag("div", *body) + Markup("</details>")


def block(*body: object) -> Markup:
    # The ignore classes keep MathJax from typesetting "costs $5 and $6".
    return tag("div", *body, css="enb tex2jax_ignore mathjax_ignore")


def card(title: object, *body: object, kind: str = "") -> str:
    """A complete view, styles included, for `_repr_html_`."""
    heading = tag("div", tag("span", kind, css="enb-kind") if kind else "", escape(title), css="enb-title")
    return str(tag("style", Markup(stylesheet())) + block(heading if title or kind else "", *body))
