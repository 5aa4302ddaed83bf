"""Images on their way into a workspace: each becomes a reference by content, and its file waits for the commit."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from evalnb import images
from evalnb.errors import InvalidInputError, Remedy, StorageError
from evalnb.formats.files import replacing
from evalnb.records import Example, Row, limits, values
from evalnb.records.values import encode, parsed_if_json

_MARK = images.TYPE.encode()


class IncomingImages:
    """`folder` is the only one that paths may lead into."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._sources: dict[str, Path | bytes] = {}  # by stored name
        self._by_path: dict[Path, str] = {}

    def plain(self, cell: Any, *, is_image_column: bool = False) -> Any:
        """A source's cell in JSON's types. Bytes can only be an image, in whatever column they are."""
        try:
            cell = values.plain(cell)
        except InvalidInputError:  # only then is it worth a second walk through the cell
            cell = self._without_bytes(cell)
        return self._column_cell(cell) if is_image_column else cell

    def small(self, cell: Any, side: int) -> Any:
        """A cell with a thumbnail in place of each image that was read, to show before anything is stored."""

        def small(url: str) -> images.Image:
            if (source := self._sources.get(url.removeprefix(images.STORED))) is None:
                return images.cell(url)
            return images.cell(images.thumbnail_of(_content(source), side))

        return images.replaced(cell, small)

    def within(self, cells: dict[str, Any]) -> dict[str, Any]:
        """Cells with each image as a reference, including one that a CSV holds as JSON text."""
        return {name: images.replaced(_revived(cell), self._of_url) for name, cell in cells.items()}

    def within_row(self, row: Row) -> Row:
        """The row itself, unless it holds an image."""
        if (row.inputs + row.metadata + (row.reference or b"")).find(_MARK) < 0:
            return row
        example = row.example()
        made = Row.of(Example(inputs=self.within(example.inputs), metadata=self.within(example.metadata)))
        row.inputs, row.metadata, row.key = made.inputs, made.metadata, made.key
        if example.reference_outputs:
            row.reference = encode(self.within(example.reference_outputs))
        return row

    def save(self, workspace: Path, rows: Iterable[Row]) -> None:
        """Write the files that `rows` refer to. Call it under the lock, before the rows are committed."""
        if not self._sources:
            return
        parts = (part for row in rows for part in (row.inputs, row.metadata, row.reference or b""))
        for name in {name for part in parts for name in images.names_in(part)} & self._sources.keys():
            copy_image(self._sources[name], workspace / images.FOLDER / name)

    def _without_bytes(self, cell: Any, depth: int = 0) -> Any:
        import PIL.Image

        if is_file_struct(cell) and isinstance(cell["bytes"], bytes):
            cell = cell["bytes"]
        if isinstance(cell, PIL.Image.Image):  # as a Hugging Face dataset yields it
            cell = _as_png(cell)
        if isinstance(cell, bytes):
            return self._of_bytes(cell, "the binary value")
        if isinstance(cell, Mapping) and depth < limits.NESTING:
            return {str(name): self._without_bytes(item, depth + 1) for name, item in cell.items()}
        if isinstance(cell, np.ndarray):
            cell = cell.tolist()
        if isinstance(cell, list | tuple) and depth < limits.NESTING:
            return [self._without_bytes(item, depth + 1) for item in cell]
        return values.plain(cell, depth=depth)

    def _column_cell(self, cell: Any) -> Any:
        """A cell of a column of images: a path, a URL, Hugging Face's object, or a list of those."""
        cell = parsed_if_json(cell)
        if isinstance(cell, list):
            return [self._column_cell(item) for item in cell]
        if is_file_struct(cell) and cell["bytes"] is None:
            cell = cell["path"]
        if images.is_image(cell) or cell is None:
            return cell
        if not isinstance(cell, str):
            raise InvalidInputError(f"{cell!r:.60} is not the path or URL of an image.")
        if not (text := cell.strip()):
            return None
        return self._of_url(text) if images.is_remote(text) or text.startswith("data:") else self._of_path(text)

    def _of_url(self, url: str) -> images.Image:
        if images.is_remote(url):
            return images.cell(url)
        if url.startswith("data:"):
            return self._of_bytes(images.decoded(url))
        if not url.startswith(images.STORED):
            raise InvalidInputError(f"{url!r:.60} is not the URL of an image.", "Make the cell with evalnb.image.")
        if (name := images.stored_name(url)) not in self._sources:
            try:
                self._sources[name] = images.stored_path(url)  # perhaps another workspace's
            except StorageError:
                raise InvalidInputError(
                    f"the image {name} is in no open workspace.", "Export the rows from theirs, and import that file."
                ) from None
        return images.cell(url)

    def _of_bytes(self, content: bytes, what: str = "the image") -> images.Image:
        name = images.name_of(content, images.kind_of(content, what))
        self._sources.setdefault(name, content)
        return images.cell(images.STORED + name)

    def _of_path(self, text: str) -> images.Image:
        folder = Path(os.path.realpath(self._folder or Path.cwd()))
        path = None if "\0" in text else Path(os.path.realpath(folder / text.replace("\\", "/")))
        if path is None or not path.is_relative_to(folder):
            raise InvalidInputError(
                f"the image {text!r:.200} lies outside the folder {folder.name!r}.",
                Remedy("place_image", "Move it there, or into a subfolder."),
            )
        if path not in self._by_path:
            try:
                content = images.read(path, f"the image {text!r}")
            except InvalidInputError as error:
                if os.path.exists(path):
                    raise
                raise InvalidInputError(error.cause, Remedy("place_image", error.remedy)) from None
            self._by_path[path] = name = images.name_of(content, images.kind_of(content, repr(text)))
            self._sources.setdefault(name, path)
        return images.cell(images.STORED + self._by_path[path])


def is_file_struct(cell: Any) -> bool:
    """How Hugging Face keeps a file in a table: its bytes, or else only its path."""
    return isinstance(cell, dict) and cell.keys() == {"bytes", "path"}


def _as_png(picture: Any) -> bytes:
    is_writable = picture.mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
    try:
        (picture if is_writable else picture.convert("RGB")).save(content := io.BytesIO(), "PNG")
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"the image cannot be read ({error}).", "Open it again.") from None
    return content.getvalue()


def _content(source: Path | bytes) -> bytes:
    return source if isinstance(source, bytes) else images.read(source, repr(source.name))


def _revived(cell: Any) -> Any:
    if isinstance(cell, str) and images.TYPE in cell and images.holds_any(parsed := parsed_if_json(cell)):
        return parsed
    return cell


def copy_image(source: Path | bytes, target: Path) -> None:
    """`target` is named after its content, so one that exists is left alone."""
    if target.is_file():
        return
    content = _content(source)
    if images.name_of(content, target.suffix[1:]) != target.name:
        name = source.name if isinstance(source, Path) else target.name
        raise InvalidInputError(f"The image {name!r} has changed since it was read.", "Restore it, or try again.")
    with replacing(target) as partial, partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
