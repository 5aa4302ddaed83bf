"""A later import follows the earlier ones, and a dataset's own export changes nothing."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evalnb
from evalnb.errors import InvalidInputError, collect_warnings

MAPPING = {"Q": "question", "Answer": "expected_output", "Notes": None}
serial = itertools.count()


@pytest.fixture(autouse=True)
def warnings():
    with collect_warnings() as collected:
        yield collected


@pytest.fixture
def mapped(ws, write):
    return ws.create_dataset("qa", write("Q,Answer,Notes\na,1,x\nb,2,x\nc,3,x\n"), columns=MAPPING)


def test_a_file_with_the_same_headers_gets_the_same_mapping(mapped, write):
    change = mapped.append(write("Q,Answer,Notes\na,1,y\nb,2,y\nc,9,y\nd,4,y\ne,5,y\n"))
    assert (change.imported, change.skipped, len(change.conflicts)) == (2, 3, 1)
    assert mapped.read().columns == ["id", "question", "expected_output", "split"]
    assert "read 'Answer' as expected_output, left out 'Notes', as in an earlier import" in change.warnings[0]


def test_replace_follows_the_mapping_too(mapped, write):
    assert not mapped.replace(write("q,answer,notes\na,1,y\nb,2,y\nc,3,y\n")).changed


def test_what_is_said_now_wins_and_is_remembered(mapped, write):
    mapped.append(write("Q,Answer,Notes\nd,4,y\n"), columns={"Notes": "metadata.notes"})
    assert mapped.read()[-1].metadata == {"notes": "y"}
    assert mapped.mapping == MAPPING | {"Notes": "metadata.notes"}


def test_a_dry_run_is_not_remembered(mapped, write):
    mapped.append(write("Frage\nd\n"), columns={"Frage": "question"}, dry_run=True)
    assert mapped.mapping == MAPPING


def test_a_remembered_column_gives_way_to_one_that_has_its_place(mapped, write):
    mapped.append(write("question,Answer,expected_output\nd,wrong,4\n"))
    assert mapped.read()[-1].expected_output == "4"


def test_ids_that_were_dropped_once_are_kept_the_next_time(ws):
    ds = ws.create_dataset("d", [{"id": "x", "q": "a"}], columns={"id": None})
    ds.append([{"id": "y", "q": "b"}])
    assert ds.read()[-1].id == "y"


@pytest.mark.parametrize("storage", ["file", "sqlite"])
def test_the_mapping_survives_a_dump(ws, mapped, tmp_path, storage):
    ws.dump(tmp_path / "dump", storage=storage)
    other = evalnb.Workspace(tmp_path / "other")
    other.load(tmp_path / "dump")
    assert other.dataset("qa").mapping == MAPPING


CELLS = st.sampled_from(["@ann hi", "- item", "=1+1", "'=kept", "'", "\tx", "-5", "plain", 7, 0.5, True, ["-a"]])


@pytest.mark.slow
@settings(max_examples=15)
@given(rows=st.lists(st.fixed_dictionaries(dict.fromkeys(["q", "expected_output", "metadata.m"], CELLS)), max_size=5))
def test_a_datasets_own_csv_changes_nothing(ws, tmp_path, rows):
    odd = {"id": "-id", "q": "@odd", "expected_output": "+x", "metadata.m": "m", "split": "=s"}
    ds = ws.create_dataset(f"d{next(serial)}", [odd, *rows])
    path = ds.read().export(tmp_path / "out.csv").path
    appended = ds.append(path)
    assert (appended.changed, len(appended.conflicts)) == (False, 0)
    assert not ds.replace(path).changed


def test_an_export_is_recognised_without_its_ids(ws, tmp_path):
    ds = ws.create_dataset("d", [{"q": "@ann"}])
    assert not ds.append(ds.read().export(tmp_path / "out.csv").path, columns={"id": None}).changed


def test_a_cell_edited_in_the_export_loses_only_the_exports_apostrophe(ws, write):
    ds = ws.create_dataset("d", [{"id": "a", "q": "- one"}])
    ds.append(write("id,q\na,'- two\nb,'=own\n"), on_conflict="update")
    assert [example.inputs["q"] for example in ds] == ["- two", "'=own"]


def test_a_leak_is_named_when_its_second_row_is_dropped(ws, write, warnings):
    ws.create_dataset("d", write("q,split\nWhy?,train\nHow?,test\nWhy?,test\n"))
    assert "1 leak between splits, such as line 4: 'Why?' is in both train and test" in warnings[0]


def test_a_stored_row_that_moved_to_another_split_is_no_leak(ws, write):
    change = ws.create_dataset("d", [{"q": "a", "split": "train"}]).append(write("q,split\na,test\n"))
    assert "leak" not in " ".join(change.warnings)


def test_an_edit_can_be_a_dry_run(numbers):
    ds = numbers()
    assert ds.edit(delete="n1", dry_run=True).deleted == 1
    assert len(ds.versions()) == 1


def test_an_export_of_no_rows_warns(numbers, tmp_path):
    assert numbers().read(search="nothing").export(tmp_path / "a.csv").warnings == ["a.csv has no rows."]


def test_a_csv_for_excel_starts_with_a_byte_order_mark(ws, tmp_path):
    ds = ws.create_dataset("d", [{"q": "café"}])
    path = ds.read().export(tmp_path / "a.csv", bom=True).path
    assert path.read_bytes().startswith(b"\xef\xbb\xbfid,q")
    assert not ds.append(path).changed
    with pytest.raises(InvalidInputError, match="bom is for CSV"):
        ds.read().export(tmp_path / "a.jsonl", bom=True)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("Q,expected_output,gold", {"expected_output": "metadata.old", "gold": "expected_output"}),
        ("Q,question,expected_output", {"Q": "question", "question": "context"}),
        ("Q,split,expected_output", {"Q": "question", "split": None}),
    ],
)
def test_the_whole_mapping_is_followed_but_not_by_the_datasets_own_export(ws, write, tmp_path, header, columns):
    ds = ws.create_dataset("qa", path := write(f"{header}\na,b,c\n"), columns=columns)
    again, exported = ds.append(path), ds.append(ds.read().export(tmp_path / "out.csv").path)
    assert (again.imported, len(again.conflicts)) == (0, 0)
    assert (exported.imported, len(exported.conflicts), exported.warnings) == (0, 0, [])
