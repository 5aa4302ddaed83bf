import base64
import io
import json
import re
import shutil

import pandas as pd
import PIL.Image
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from ipywidgets import HTML
from support.driving import User
from support.endpoints import completion
from support.server import serve

import evalnb
from evalnb import evaluators as ev
from evalnb import widgets
from evalnb.errors import EvalnbWarning, InvalidInputError, LimitError
from evalnb.widgets.annotate.labelling import Labeller
from evalnb.widgets.grid import Grid


def picture(colour, kind="PNG", size=(40, 30), mode="RGB"):
    PIL.Image.new(mode, size, colour).save(content := io.BytesIO(), kind)
    return content.getvalue()


RED, BLUE, GREEN = picture("red"), picture("blue", "JPEG"), picture("lime")
SCHEMAS = {"good": ["yes", "no"]}


def stored(ws):
    return sorted(path.read_bytes() for path in (ws.path / "images").glob("*"))


def bytes_of(url):
    return base64.b64decode(url.partition(",")[2])


def received(ws, data):
    """The bytes that a candidate is given, row by row."""
    urls = ws.run(data, lambda photo: photo["url"], progress=False).to_frame()["output"]
    return list(map(bytes_of, urls))


def thumbnails(html):
    """The strongest colour of each image on show."""
    urls = re.findall(r'<img [^>]*src="([^"]*)"', html)
    pixels = [PIL.Image.open(io.BytesIO(bytes_of(url))).getpixel((0, 0))[:3] for url in urls]
    return [("red", "green", "blue")[pixel.index(max(pixel))] for pixel in pixels]


def grid_html(user):
    rows = [row for grid in user.visible(Grid) for row in grid.page.get("rows", ())]
    return "".join(cell["html"] for row in rows for cell in row["cells"] if isinstance(cell, dict))


def images_sent(request):
    parts = [part for turn in request.body["messages"] if isinstance(turn["content"], list) for part in turn["content"]]
    return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]


@pytest.fixture(autouse=True)
def no_images_left(tmp_path):
    """Any workspace that this process has opened may supply an image, which would hide its loss in a later test."""
    yield
    for folder in list(tmp_path.glob("*/images")):
        shutil.rmtree(folder)


@pytest.fixture
def source(tmp_path):
    folder = tmp_path / "source"
    (folder / "more").mkdir(parents=True)
    for name, content in {"red.png": RED, "more/blue one.jpg": BLUE, "copy.jpg": RED}.items():
        (folder / name).write_bytes(content)
    (folder / "photos.csv").write_text("id,q,photo\na,One?,red.png\nb,Two?,more\\blue one.jpg\nc,Three?,./copy.jpg\n")
    return folder / "photos.csv"


@pytest.fixture
def photos(ws, source):
    return ws.create_dataset("photos", source, images=["photo"])


@pytest.fixture
def other(tmp_path):
    return evalnb.Workspace(tmp_path / "other")


def test_each_image_is_stored_once_and_outlives_its_file(ws, photos, source):
    ws.create_dataset(
        "again", [{"photo": evalnb.image(RED)}, {"photo": evalnb.image(source.parent / "copy.jpg"), "n": 1}]
    )
    shutil.rmtree(source.parent)
    assert stored(ws) == sorted([RED, BLUE])
    assert received(ws, photos) == [RED, BLUE, RED]


def test_the_same_image_under_another_name_is_a_duplicate(photos):
    assert photos.append([{"q": "One?", "photo": evalnb.image(RED)}]).skipped == 1


def test_a_dry_run_and_a_preview_store_nothing(ws, source):
    ws.create_dataset("photos", source, images="photo", dry_run=True)
    ws.create_dataset("empty").append(source, images="photo", dry_run=True)
    ws.preview(source, images="photo")
    assert stored(ws) == []


def test_images_survive_a_backup(ws, photos, tmp_path):
    ws.backup(tmp_path / "copy")
    shutil.rmtree(ws.path / "images")
    copy = evalnb.Workspace(tmp_path / "copy")
    assert received(copy, copy.dataset("photos")) == [RED, BLUE, RED]


@pytest.mark.parametrize("storage", ["file", "sqlite"])
def test_the_images_of_every_version_survive_a_dump(ws, other, photos, tmp_path, storage):
    photos.update({"b": {"photo": evalnb.image(GREEN)}})
    ws.dump(tmp_path / "dump", storage=storage)
    shutil.rmtree(ws.path / "images")
    other.load(tmp_path / "dump")
    shutil.rmtree(tmp_path / "dump")
    assert received(other, other.dataset("photos").read("v1")) == [RED, BLUE, RED]
    assert received(other, other.dataset("photos")) == [RED, GREEN, RED]


def test_a_dump_that_lacks_an_image_is_refused(ws, other, photos, tmp_path):
    ws.dump(tmp_path / "dump")
    shutil.rmtree(tmp_path / "dump" / "images")
    with pytest.raises(InvalidInputError, match="lacks the image"):
        other.load(tmp_path / "dump")
    assert other.datasets().empty


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
def test_images_survive_an_export(ws, other, photos, tmp_path, suffix):
    photos.update({"a": {"expected_output": evalnb.image(GREEN), "metadata.seen": [evalnb.image(BLUE)]}})
    path = photos.read().export(tmp_path / f"out.{suffix}").path
    shutil.rmtree(ws.path / "images")
    copy = other.create_dataset("copy", path)
    assert copy.read()[0] == photos.read()[0]
    assert stored(other) == sorted([RED, BLUE, GREEN])
    assert received(other, copy) == [RED, BLUE, RED]


def test_an_image_of_the_greatest_size_survives_an_export(ws, other, tmp_path):
    largest = RED.ljust(7 * 2**20, b"\0")
    ws.create_dataset("large", [{"photo": largest}]).read().export(tmp_path / "out.csv")
    other.create_dataset("copy", tmp_path / "out.csv")
    assert stored(other) == [largest]


@pytest.mark.parametrize(
    ("cell", "kind", "cause"),
    [
        ("../outside.png", InvalidInputError, "outside the folder"),
        ("..\\outside.png", InvalidInputError, "outside the folder"),
        ("{tmp}/outside.png", InvalidInputError, "outside the folder"),
        ("../source-2/near.png", InvalidInputError, "outside the folder"),
        ("link.png", InvalidInputError, "outside the folder"),
        ("linked/near.png", InvalidInputError, "outside the folder"),
        ("absent.png", InvalidInputError, "not a file"),
        ("more", InvalidInputError, "not a file"),
        ("text.png", InvalidInputError, "not a PNG"),
        ("drawing.svg", InvalidInputError, "not a PNG"),
        ("cut.png", InvalidInputError, "damaged"),
        ("cut.jpg", InvalidInputError, "damaged"),
        ("data:image/png;base64,?", InvalidInputError, "base64"),
        ("heavy.png", LimitError, "7 MB"),
        ("wide.png", LimitError, "64,000,000 pixels"),
    ],
)
def test_a_bad_image_is_refused_by_row_and_nothing_is_stored(ws, source, tmp_path, cell, kind, cause):
    folder = source.parent
    (tmp_path / "source-2").mkdir()
    (tmp_path / "source-2" / "near.png").write_bytes(GREEN)
    (tmp_path / "outside.png").write_bytes(GREEN)
    (folder / "link.png").symlink_to(tmp_path / "outside.png")
    (folder / "linked").symlink_to(tmp_path / "source-2")
    contents = {
        "text.png": lambda: b"hello",
        "drawing.svg": lambda: b'<svg xmlns="http://www.w3.org/2000/svg"/>',
        "cut.png": lambda: RED[:-30],
        "cut.jpg": lambda: picture("blue", "JPEG", (400, 400))[:-500],
        "heavy.png": lambda: RED.ljust(7 * 2**20 + 1, b"\0"),
        "wide.png": lambda: picture(0, size=(8001, 8000), mode="1"),
    }
    if cell in contents:
        (folder / cell).write_bytes(contents[cell]())
    source.write_text(f'q,photo\nOne?,red.png\nTwo?,"{cell.format(tmp=tmp_path)}"\n')
    with pytest.raises(kind, match=f"photos.csv, line 3: in column 'photo', .*{cause}"):
        ws.create_dataset("photos", source, images="photo")
    assert ws.datasets().empty
    assert stored(ws) == []


def test_a_link_within_the_folder_is_followed(ws, source):
    (source.parent / "link.png").symlink_to("red.png")
    source.write_text("photo\nlink.png\n")
    assert received(ws, ws.create_dataset("photos", source, images="photo")) == [RED]


@pytest.mark.parametrize(
    "url", ["stored:../../outside.png", f"stored:{'0' * 64}.png", "{tmp}/outside.png", "file://{tmp}/outside.png"]
)
def test_a_cell_written_by_hand_cannot_name_a_file(ws, write, tmp_path, url):
    write(GREEN, "outside.png")
    row = {"photo": {"type": "evalnb.image", "url": url.format(tmp=tmp_path)}}
    with pytest.raises(InvalidInputError, match="line 1"):
        ws.create_dataset("photos", write(json.dumps(row), "rows.jsonl"))


def test_a_url_is_passed_on_and_never_fetched(ws, write, endpoint, tmp_path):
    url = f"{endpoint.url}/cat.png"
    path = write(f"photo\n{url}\n")
    ds = ws.create_dataset("remote", path, images="photo")
    ds.append([{"photo": evalnb.image(url), "n": 2}])
    ds.read().export(tmp_path / "out.jsonl")
    ws.dump(tmp_path / "dump")
    shown = ds._repr_html_() + ws.preview(path, images="photo")._repr_html_()
    assert endpoint.requests == []
    assert "<img" not in shown

    endpoint.reply = lambda request: completion("A cat")
    ws.run(ds, evalnb.Prompt("{{photo}}", model=evalnb.ChatModel("local", base_url=endpoint.url)), progress=False)
    assert [request.path for request in endpoint.requests] == ["/chat/completions"] * 2
    assert images_sent(endpoint.requests[0]) == [url]


def test_a_prompt_and_a_judge_are_sent_images(ws, photos, endpoint):
    endpoint.reply = lambda request: completion('{"score": true}' if "response_format" in request.body else "Blue")
    model = evalnb.ChatModel("local", base_url=endpoint.url)
    prompt = evalnb.Prompt("{{q}} {{photo}}", model=model)
    ws.run(photos.read()[1:2], prompt, evaluators=[ev.llm_judge(model=model, rubric="Is it so?")], progress=False)
    whole = "data:image/jpeg;base64," + base64.b64encode(BLUE).decode()
    assert list(map(images_sent, endpoint.requests)) == [[whole], [whole]]
    assert [json.dumps(request.body).count("base64") for request in endpoint.requests] == [1, 1]


def test_a_lost_image_is_an_error_of_its_row(ws, photos):
    next((ws.path / "images").glob("*.jpeg")).unlink()
    errors = ws.run(photos, lambda photo: 1, progress=False).to_frame()["error"]
    assert ["not in the workspace" in str(error) for error in errors] == [False, True, False]


def test_a_lost_folder_of_images_is_an_error_too(ws, photos):
    (ws.path / "images").rename(ws.path / "elsewhere")
    assert ws.run(photos, lambda photo: 1, progress=False).usage().errors == 3


def test_an_image_goes_only_when_nothing_uses_it(ws, photos):
    ws.create_dataset("past", [{"id": "a", "photo": evalnb.image(RED)}]).delete(["a"])
    ws.create_task("look", [{"photo": evalnb.image(BLUE)}], schemas=SCHEMAS)
    photos.append([{"photo": evalnb.image(GREEN)}])
    ws.delete_dataset("photos")
    assert stored(ws) == sorted([RED, BLUE])
    ws.delete_task("look")
    assert stored(ws) == [RED]
    ws.delete_dataset("past")
    assert stored(ws) == []


def test_rows_from_another_workspace_bring_their_images(other, photos):
    other.create_dataset("copy", photos.read())
    assert stored(other) == sorted([RED, BLUE])


@pytest.mark.parametrize("read", [lambda path: path, pd.read_parquet], ids=["file", "frame"])
@pytest.mark.parametrize("images", [(), "photo"], ids=["found", "named"])
@pytest.mark.parametrize("cell", [lambda b: b, lambda b: {"bytes": b, "path": "0.png"}], ids=["bytes", "struct"])
def test_a_parquet_column_of_bytes_is_images(ws, tmp_path, read, images, cell):
    table = pa.table({"photo": [cell(RED), cell(BLUE), None], "pages": [[cell(GREEN)], [], None], "n": [1, 2, 3]})
    pq.write_table(table, tmp_path / "rows.parquet")
    ds = ws.create_dataset("photos", read(tmp_path / "rows.parquet"), images=images)
    assert received(ws, ds.read()[:2]) == [RED, BLUE]
    assert stored(ws) == sorted([RED, BLUE, GREEN])
    assert ds.read()[2].inputs["photo"] is None


def test_a_struct_with_only_a_path_is_read_when_its_column_is_named(ws, source):
    path = source.with_suffix(".parquet")
    pq.write_table(pa.table({"photo": [{"bytes": None, "path": "red.png"}, {"bytes": BLUE, "path": None}]}), path)
    with pytest.warns(EvalnbWarning, match="'photo' holds paths"):
        ws.create_dataset("unnamed", path)
    assert received(ws, ws.create_dataset("named", path, images="photo")) == [RED, BLUE]


def test_bytes_that_are_no_image_are_refused_by_row(ws):
    with pytest.raises(InvalidInputError, match=r"row 2: in column 'clip', .*not a PNG"):
        ws.create_dataset("clips", [{"clip": RED}, {"clip": {"bytes": b"RIFF", "path": "a.wav"}}])


def test_a_pillow_image_keeps_its_pixels(ws):
    given = PIL.Image.open(io.BytesIO(BLUE))
    (content,) = received(ws, ws.create_dataset("photos", [{"photo": given}]))
    assert PIL.Image.open(io.BytesIO(content)).tobytes() == given.tobytes()


def test_imported_instances_keep_their_images(ws):
    task = ws.create_task("look", [{"photo": evalnb.image(RED)}], schemas=SCHEMAS)
    task.add([{"photo": evalnb.image(BLUE)}])
    ds = ws.create_dataset("labelled")
    ds.import_instances(task)
    ws.delete_task("look")
    assert received(ws, ds) == [RED, BLUE]


def test_an_image_in_a_trace_reaches_a_task_and_a_dataset(ws):
    task = ws.create_task("look", "traces", schemas=SCHEMAS)
    ws.ingest_traces([{"id": "t1", "inputs": {"photo": evalnb.image(picture("navy"))}, "output": "Navy"}])
    assert thumbnails(labeller_html(ws, task)) == ["blue"]
    ws.create_dataset("from the task").import_instances(task)
    assert received(ws, ws.dataset("from the task")) == [picture("navy")]


def labeller_html(ws, task):
    user = User(widgets.TaskPage(ws, task, annotator="ann"))
    user.press("Start labelling")
    return user.visible(Labeller)[0].item["html"]


def test_the_labeller_shows_the_image(ws, photos):
    assert thumbnails(labeller_html(ws, ws.create_task("look", photos.read(), schemas=SCHEMAS))) == ["red"]


@pytest.mark.slow
def test_the_server_shows_thumbnails(ws, photos):
    with serve(ws.path) as server:
        assert thumbnails(server.curl("/experiments/datasets/photos")[1]) == ["red", "blue", "red"]


def test_a_preview_shows_thumbnails(ws, source):
    assert thumbnails(ws.preview(source, images="Photo")._repr_html_()) == ["red", "blue", "red"]


def test_the_panel_shows_the_images_of_a_dropped_file(ws, tmp_path):
    pq.write_table(pa.table({"photo": [{"bytes": GREEN, "path": None}]}), tmp_path / "rows.parquet")
    user = User(widgets.AddDataset(ws))
    user.drop(tmp_path / "rows.parquet")
    assert thumbnails(grid_html(user)) == ["green"]


def test_editing_a_row_in_the_panel_shows_its_image_and_keeps_it(ws, photos):
    user = User(widgets.DatasetPage(ws, "photos"))
    assert thumbnails(grid_html(user)) == ["red", "blue", "red"]
    user.click_row("Two?")
    assert thumbnails("".join(one.value for one in user.visible(HTML))) == ["blue"]
    user.fill("q", "Which?")
    user.press("Stage changes")
    user.press("Save version")
    assert photos.diff("v1")["field"].tolist() == ["q"]
    assert received(ws, photos) == [RED, BLUE, RED]
