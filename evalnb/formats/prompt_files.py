"""Saved prompts in a dump: a folder each, with a file per version. Potato has no place for them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from evalnb.errors import InvalidInputError
from evalnb.formats import potato, potato_writing
from evalnb.records.values import short_digest

FOLDER = "saved-prompts"  # many a repository has a `prompts` of its own
FILES = (f"{FOLDER}/*/meta.json", f"{FOLDER}/*/v[0-9][0-9][0-9][0-9]*.json")


class VersionMeta(msgspec.Struct):
    version_id: str
    created_at: str | None = None
    tags: list[str] = []
    note: str = ""


class PromptMeta(msgspec.Struct):
    name: str
    versions: list[VersionMeta]
    tags_left: potato.Left | msgspec.UnsetType = msgspec.UNSET


@dataclass
class History:
    meta: PromptMeta
    specs: list[dict[str, Any]]  # one for each version


def are_in(folder: Path) -> bool:
    return any(folder.glob(FILES[0]))


def read(folder: Path) -> list[History]:
    found = []
    for path in sorted(folder.glob(FILES[0])):
        meta = potato.shaped(potato.read_document(path), PromptMeta, str(path))
        specs = [_read_version(path, number, version) for number, version in enumerate(meta.versions, 1)]
        found.append(History(meta, specs))
    return found


def _read_version(meta: Path, number: int, version: VersionMeta) -> dict[str, Any]:
    if version.version_id != f"v{number:04d}":
        raise InvalidInputError(f"{meta} has {version.version_id!r:.60} where v{number:04d} belongs.", "Restore it.")
    if not (path := meta.with_name(f"{version.version_id}.json")).is_file():
        raise InvalidInputError(f"{path} is listed in meta.json but missing.", "Restore it.")
    return _with_texts(potato.shaped(potato.read_document(path), dict[str, Any], str(path)), _joined)


def write(folder: Path, histories: list[History]) -> None:
    stale = {path for pattern in FILES for path in folder.glob(pattern)}
    spellings = Counter(history.meta.name.casefold() for history in histories)
    for history in histories:
        name = history.meta.name
        # Names that differ only in case would share a folder on macOS and Windows.
        ending = f"~{short_digest(name)[:8]}" if spellings[name.casefold()] > 1 else ""
        home = folder / FOLDER / potato.file_name(name, ending)
        for version, spec in zip(history.meta.versions, history.specs, strict=True):
            potato_writing.write_document(path := home / f"{version.version_id}.json", _with_texts(spec, _in_lines))
            stale.discard(path)
        potato_writing.write_document(home / "meta.json", history.meta)  # last, so it never lists a missing file
        stale.discard(home / "meta.json")
    potato_writing.remove(stale)


def _with_texts(spec: dict[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    def turn(one: Any) -> Any:
        return one | {"content": change(one["content"])} if isinstance(one, dict) and "content" in one else one

    return spec | {
        part: list(map(turn, spec[part])) if isinstance(spec[part], list) else change(spec[part])
        for part in ("template", "system")
        if part in spec
    }


def _in_lines(text: Any) -> Any:
    """A line of the prompt is a line of the file, so that a diff shows which one changed."""
    return {"lines": text.split("\n")} if isinstance(text, str) and "\n" in text else text


def _joined(text: Any) -> Any:
    lines = text.get("lines") if isinstance(text, dict) else None
    return "\n".join(lines) if isinstance(lines, list) and all(isinstance(line, str) for line in lines) else text
