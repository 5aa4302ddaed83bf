import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalnb.errors import EvalnbError, InvalidInputError, LimitError
from evalnb.formats import jsonfiles, yamlfiles
from evalnb.formats.table import Table
from evalnb.records import limits

ROW = {"q": "Café?", "expected_output": "007"}
TEXTS = {
    "a.jsonl": json.dumps(ROW).encode(),
    "a.json": json.dumps([ROW]).encode(),
    "a.csv": "q,expected_output\nCafé?,007\n".encode("cp1252"),
    "a.TSV": "q\texpected_output\nCafé?\t007\n".encode("utf-16"),
    "a.yml": "\ufeff- q: Café?\r\n  expected_output: 007\r\n".encode(),
}


def loaded(write, text):
    return yamlfiles.read_document(write(text, "a.yaml"), Table("a.yaml"), None)


@pytest.mark.parametrize("name", TEXTS)
def test_every_text_format_is_read_through_gzip(ws, write, name):
    assert ws.preview(write(gzip.compress(TEXTS[name]), f"{name}.gz")).frame.to_dict("records") == [ROW]


@pytest.mark.parametrize(
    "content",
    [b"{}", gzip.compress(b"{}\n" * 100)[:-10], gzip.compress(b"{}")[:10] + b"\xff" * 20],
    ids=["not packed", "cut short", "garbled"],  # the bytes hold the time, and every worker must see the same ids
)
def test_a_damaged_gzip_file_is_named(ws, write, content):
    with pytest.raises(InvalidInputError, match="a.jsonl.gz: not a readable gzip file"):
        ws.preview(write(content, "a.jsonl.gz"))


@pytest.mark.parametrize(
    ("name", "limit"),
    [("a.jsonl", "FILE_BYTES"), ("a.csv", "FILE_BYTES"), ("a.json", "JSON_FILE_BYTES"), ("a.yaml", "YAML_FILE_BYTES")],
)
def test_a_gzip_file_is_held_to_the_limit_once_unpacked(ws, write, monkeypatch, name, limit):
    monkeypatch.setattr(limits, limit, limits.MB)
    with pytest.raises(LimitError, match="1 MB"):
        ws.preview(write(gzip.compress(b" " * 3 * limits.MB), f"{name}.gz"))


def test_the_readers_of_logs_take_gzip_too(write):
    path = write(gzip.compress(TEXTS["a.jsonl"]), "a.gz")
    assert list(jsonfiles.read_lines(path, Table("a"), None)) == [(1, ROW)]
    assert jsonfiles.read_document(path, Table("a"), None) == ROW


def test_traces_are_read_through_gzip(ws, write):
    trace = {"id": "t1", "task_description": "Greet", "steps": [{"action": "say"}]}
    ws.ingest_traces(write(gzip.compress(json.dumps(trace).encode()), "a.json.gz"))
    assert ws.traces()["trace_id"].tolist() == ["t1"]


def test_yaml_changes_no_text(write):
    texts = [
        "no",
        "Yes",
        "off",
        "True",
        "007",
        "0x1F",
        "1_000",
        "1.10",
        "1e3",
        "12:30",
        "2026-01-02",
        ".inf",
        "-0",
        "+1",
    ]
    assert loaded(write, "".join(f"- {text}\n" for text in texts)) == texts


def test_yaml_keeps_the_types_that_json_would_write_alike(write):
    found = loaded(write, "[4, -0.5, true, null, ~, '4', !!str 4, {1: a, no: b}]")
    assert json.dumps(found) == '[4, -0.5, true, null, null, "4", "4", {"1": "a", "no": "b"}]'


def test_yaml_aliases_merges_and_documents_are_written_out(write):
    text = "- &first {q: a, shop: north}\n- {q: b, <<: *first}\n---\nq: c\n"
    assert loaded(write, text) == [{"q": "a", "shop": "north"}, {"q": "b", "shop": "north"}, {"q": "c"}]


LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12))
LADDER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(70))
REFUSED = {
    "the aliases stand for over": LAUGHS,
    "100,000,000 characters": f"- &a {'x' * 100_000}\n" + "- *a\n" * 1001,
    "line 64: a value is nested more than 64 levels": LADDER,
    "line 1: a value is nested more than 64 levels": "[" * 200,
    "refers to nothing": "&a [*a]",
    "line 1: the tag '!!python/name:len' is not read": "- !!python/name:len",
    "line 2: the key 'q' appears twice": "- q: a\n  q: b",
    "line 2: not valid YAML": "- q: a\n  r: b: c",
    "quotes around a text such as": "- q: {{name}}",
    "the file is empty": "# nothing\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_yaml_is_refused_with_its_place(write, message):
    with pytest.raises(InvalidInputError, match=message):
        loaded(write, REFUSED[message])


PIECES = [
    *"-:[]{},'\"|?\n\t\0",
    "- ",
    ": ",
    "  ",
    "&a ",
    "*a",
    "<<",
    "vars",
    "assert",
    "tests",
    "type",
    "q",
    "1",
    "---",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=20), st.sampled_from([None, "q", "q.vars"]))
def test_any_yaml_gives_a_result_or_an_evalnb_error(ws, write, pieces, rows):
    try:
        assert ws.preview(write("- q: a\n" + "".join(pieces), "a.yaml"), rows=rows).row_count > 0
    except EvalnbError as error:
        assert "a.yaml" in str(error)
