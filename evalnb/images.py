"""Images as cells. A cell is `{"type": "evalnb.image", "url": …}`, and its URL is one of three kinds.

`data:` holds the bytes, `stored:` names a file of a workspace by its content, and `http(s):` is left to the model's
provider: evalnb never fetches it.
"""

from __future__ import annotations

import base64
import hashlib
import io
import os
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

from evalnb.errors import InvalidInputError, LimitError, StorageError

__all__ = ["image"]

Image = dict[str, str]

TYPE = "evalnb.image"
FOLDER = "images"
MOST_BYTES = 7 * 1024 * 1024  # as base64, this still fits one cell of an export
MOST_PIXELS = 64_000_000
STORED = "stored:"
NAME = r"[0-9a-f]{64}\.(?:png|jpeg|gif|webp)"
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_STORED_START = f'"url":"{STORED}'.encode()
_STORED_CELL = re.compile(rf'(?<=\{{"type":"{TYPE}","url":"){STORED}{NAME}(?="\}})'.encode())
_folders: dict[Path, None] = {}  # of the open workspaces; a name is a hash, so any of them may supply it


def image(source: str | os.PathLike[str] | bytes) -> Image:
    """A cell that is sent to models as an image: from a PNG, JPEG, GIF or WebP file, its bytes, or a URL."""
    if isinstance(source, str) and is_remote(source):
        return cell(source)
    if isinstance(source, str) and source.startswith("data:"):
        source = decoded(source)
    if not isinstance(source, str | os.PathLike | bytes):
        raise InvalidInputError(f"An image is made from a path, a URL or bytes, not {source!r:.60}.")
    what = "The image" if isinstance(source, bytes) else repr(os.fspath(source))
    content = source if isinstance(source, bytes) else read(Path(source).expanduser(), what)
    return cell(_data_url(content, kind_of(content, what)))


def cell(url: str) -> Image:
    return {"type": TYPE, "url": url}


def is_image(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type") == TYPE and isinstance(value.get("url"), str)


def is_remote(url: str) -> bool:
    return url[:8].lower().startswith(("http://", "https://"))


def read(path: Path, what: str) -> bytes:
    if not os.path.isfile(path):
        raise InvalidInputError(f"{what:.200} is not a file.", "Check the path.")
    try:
        _check_size(path.stat().st_size, what)
        return path.read_bytes()
    except OSError as error:
        raise InvalidInputError(f"{what:.200} cannot be read ({error.strerror}).", "Check its permissions.") from None


def decoded(data_url: str) -> bytes:
    try:
        return base64.b64decode(data_url.partition(",")[2], validate=True)
    except ValueError:
        raise InvalidInputError("The image's data URL is not valid base64.") from None


def _check_size(size: int, what: str) -> None:
    if size > MOST_BYTES:
        raise LimitError(f"{what:.200} is over the limit of {MOST_BYTES >> 20} MB for an image.", "Scale it down.")


def kind_of(content: bytes, what: str) -> str:
    """`png`, `jpeg`, `gif` or `webp`, by the content and not by a name."""
    import PIL.Image

    _check_size(len(content), what)
    try:
        with PIL.Image.open(io.BytesIO(content), formats=_FORMATS) as picture:
            kind, is_too_large = str(picture.format).lower(), picture.width * picture.height > MOST_PIXELS
            if picture.format == "PNG" or is_too_large:
                picture.verify()  # PNG's checksums
            else:
                picture.draft(None, (1, 1))  # the others have none, so decode it: a JPEG at an eighth of its size
                picture.load()
    except PIL.Image.DecompressionBombError:
        is_too_large = True
    except (OSError, SyntaxError, ValueError):
        raise InvalidInputError(
            f"{what:.200} is not a PNG, JPEG, GIF or WebP image, or is damaged.", "Save it as one."
        ) from None
    if is_too_large:
        raise LimitError(f"{what:.200} is over the limit of {MOST_PIXELS:,} pixels.", "Scale it down.")
    return "jpeg" if kind == "mpo" else kind  # a phone's photo with a second frame


def name_of(content: bytes, kind: str) -> str:
    return f"{hashlib.sha256(content).hexdigest()}.{kind}"


def _data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def look_in(workspace: Path) -> None:
    _folders[workspace / FOLDER] = None


def stored_name(url: str) -> str:
    if not re.fullmatch(NAME, name := url.removeprefix(STORED)):
        raise InvalidInputError(f"{url!r:.80} names no stored image.", "Make the cell with evalnb.image.")
    return name


def names_in(encoded: bytes) -> list[str]:
    """The stored images that some JSON refers to."""
    return [url.decode().removeprefix(STORED) for url in _STORED_CELL.findall(encoded)]


def stored_path(url: str) -> Path:
    name = stored_name(url)
    for folder in reversed(list(_folders)):
        if (folder / name).is_file():
            return folder / name
    raise StorageError(f"The image {name:.80} is not in the workspace.", f"Restore its {FOLDER} folder from a backup.")


def whole_url(url: str) -> str:
    """A URL that needs no workspace."""
    if not url.startswith(STORED):
        return url
    path = stored_path(url)
    return _data_url(read(path, path.name), path.suffix[1:])


def whole(value: Any) -> Any:
    """A JSON value, with `whole_url` for each image."""
    return replaced(value, lambda url: cell(whole_url(url)))


def whole_json(encoded: bytes) -> bytes:
    """A row's JSON, with `whole_url` for each stored image."""
    return _STORED_CELL.sub(lambda found: whole_url(found[0].decode()).encode(), encoded)


def replaced(value: Any, change: Callable[[str], Any]) -> Any:
    """A JSON value, with `change(url)` in place of each image."""
    if isinstance(value, list):
        return [replaced(item, change) for item in value]
    if not isinstance(value, dict):
        return value
    return change(value["url"]) if is_image(value) else {name: replaced(item, change) for name, item in value.items()}


def numbered(value: Any, urls: list[str]) -> Any:
    """`value` with `[image 1]` and so on in place of its images, whose URLs are added to `urls`."""

    def placeholder(url: str) -> str:
        urls.append(url)
        return f"[image {len(urls)}]"

    return replaced(value, placeholder)


def holds_any(value: Any) -> bool:
    numbered(value, urls := list[str]())
    return bool(urls)


def as_part(url: str) -> dict[str, Any]:
    """A part of a chat message."""
    return {"type": "image_url", "image_url": {"url": whole_url(url)}}


def thumbnail(url: str, side: int) -> str:
    return _stored_thumbnail(url, side) if url.startswith(STORED) else thumbnail_of(decoded(url), side)


@lru_cache(maxsize=256)  # by name alone: a data URL as a key would keep its megabytes alive
def _stored_thumbnail(url: str, side: int) -> str:
    path = stored_path(url)
    return thumbnail_of(read(path, path.name), side)


def thumbnail_of(content: bytes, side: int) -> str:
    """A small data URL, drawn anew so that a view holds nothing of the file but its pixels."""
    import PIL.Image
    import PIL.ImageOps

    kind_of(content, "The image")
    with PIL.Image.open(io.BytesIO(content), formats=_FORMATS) as picture:
        picture.thumbnail((side, side))
        PIL.ImageOps.exif_transpose(picture).convert("RGBA").save(small := io.BytesIO(), "WEBP")
    return _data_url(small.getvalue(), "webp")


def names_stored(encoded: bytes) -> bool:
    return encoded.find(_STORED_START) >= 0 and _STORED_CELL.search(encoded) is not None  # the first is far quicker
