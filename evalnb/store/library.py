"""Saved prompts and models."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from evalnb.errors import not_found
from evalnb.records import Version
from evalnb.records.values import canonical, decode, encode, now
from evalnb.store.catalog import resolve_number
from evalnb.store.connection import Db, utc


def models(db: Db) -> dict[str, dict[str, Any]]:
    return {name: decode(spec) for name, spec in db.rows("SELECT name, spec FROM store.models ORDER BY name")}


def set_model(db: Db, name: str, spec: dict[str, Any] | None) -> None:
    db.run("DELETE FROM store.models WHERE name = ?", name)
    if spec:
        db.add("models", name=name, spec=canonical(spec))


def prompts(db: Db, name: str | None = None) -> list[tuple[str, Version, dict[str, Any]]]:
    rows = db.rows(
        """SELECT name, number, created_at, note, spec,
            (SELECT list_sort(list(tag)) FROM store.prompt_tags t WHERE t.name = p.name AND t.number = p.number)
        FROM store.prompts p WHERE name = coalesce(?, name) ORDER BY name, number""",
        name,
    )
    return [
        (name, Version(n, utc(at), 0, note, tuple(tags or ())), decode(spec)) for name, n, at, note, spec, tags in rows
    ]


def prompt(db: Db, name: str, as_of: str | Version) -> tuple[Version, dict[str, Any]]:
    if not (found := prompts(db, str(name))):
        raise not_found("prompt", name, db.column("SELECT DISTINCT name FROM store.prompts ORDER BY name"))
    tagged = {tag: version.number for _, version, _ in found for tag in version.tags}
    return found[resolve_number(as_of, len(found), tagged, f"prompt {name!r}") - 1][1:]


def is_same_prompt(one: dict[str, Any], other: dict[str, Any]) -> bool:
    # As text, since the order of fields is part of the prompt, and to Python 1 equals True.
    is_text_same = all(encode(one.get(p)) == encode(other.get(p)) for p in ("template", "values", "schema", "tools"))
    return is_text_same and all(one.get(part) == other.get(part) for part in ("system", "model"))


def save_prompt(db: Db, name: str, spec: dict[str, Any], note: str) -> None:
    """Make the next version, unless it equals the latest."""
    found = prompts(db, name)
    if not found or not is_same_prompt(found[-1][2], spec):
        add_prompt(db, name, len(found) + 1, spec, note, now())


def add_prompt(db: Db, name: str, number: int, spec: dict[str, Any], note: str, created_at: datetime) -> None:
    db.add("prompts", name=name, number=number, created_at=created_at, note=note, spec=encode(spec).decode())


def tag_mark(name: str, tag: str, number: int) -> str:
    """How `catalog.deleted` lists a tag that was taken off a prompt's version."""
    return f"prompt/{name}/v{number}/{tag}"


def tag_prompt(db: Db, name: str, tag: str, number: int) -> None:
    before = db.value("SELECT max(number) FROM store.prompt_tags WHERE name = ? AND tag = ?", name, tag)
    if before and before != number:
        db.add("deleted", name=tag_mark(name, tag, before), created_at=now())
    db.run("DELETE FROM store.prompt_tags WHERE name = ? AND tag = ?", name, tag)
    db.add("prompt_tags", name=name, tag=tag, number=number)
