"""The workspace's folder of images, whose files rows refer to by content."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from evalnb import images
from evalnb.store.connection import Db


def listed(workspace: Path) -> list[Path]:
    folder = workspace / images.FOLDER
    return [path for path in folder.iterdir() if re.fullmatch(images.NAME, path.name)] if folder.is_dir() else []


def referred_to(db: Db, *tables: str) -> set[str]:
    found: set[str] = set()
    for table in tables:
        text = "concat(inputs, reference_outputs, metadata)"
        sql = f"SELECT DISTINCT unnest(regexp_extract_all({text}, ?, 1)) FROM store.{table}"
        if table == "revisions":
            sql += " WHERE dataset > 0"  # a staged row's images are saved with its version
        found.update(db.column(sql, f"{images.STORED}({images.NAME})"))
    return found


def remove_unused(db: Db, workspace: Path) -> None:
    """Call it under the lock, once the rows' removal is committed."""
    if files := listed(workspace):
        used = referred_to(db, "revisions", "instances")
        for path in files:
            with suppress(OSError):
                if path.name not in used:
                    path.unlink()
