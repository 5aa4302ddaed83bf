import datetime
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalnb.errors import EvalnbError, InvalidInputError, LimitError
from evalnb.records import limits

CLEAN = 'question,expected_output\n"Café, or ""tea""?",007\n"two\nlines",N/A\n'
ROWS = [['Café, or "tea"?', "007"], ["two\nlines", "N/A"]]
BODY = CLEAN.partition("\n")[2]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (CLEAN, ""),
        ("\ufeff" + CLEAN, ""),
        (CLEAN.encode("utf-16"), ""),
        (CLEAN.encode("cp1252"), "encoding="),
        (CLEAN.replace("7\n", "7\r\n").replace("t\n", "t\r"), ""),
        (CLEAN.replace('",', '";').replace("n,", "n;"), "semicolon"),
        (CLEAN.replace('",', '"\t').replace("n,", "n\t"), "tab"),
        ("\n" + CLEAN + ",\n  \n", "2 empty rows"),
        ("Test cases\n" + CLEAN, "Test cases"),
        ("Exported, March\n\n" + CLEAN, "line 3: taken as the header"),
        ("Support cases,2026-03-01\n" + CLEAN, "line 2: taken as the header"),
        ("Support cases, March 2026\n" + CLEAN, "line 2: taken as the header"),
        (CLEAN + '\ufeff"question",expected_output\n', "1 repeat of the header"),
        ("# by: a, b\n" + CLEAN, "taken as the header"),
        (CLEAN + CLEAN.partition("\n")[0], "1 repeat of the header"),
        (CLEAN.replace("007", "007,").replace("N/A", "N/A,"), "1 empty column"),
        (',question,expected_output\n0,"Café, or ""tea""?",007\n1,"two\nlines",N/A\n', "row numbers"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(ws, write, content, warning):
    preview = ws.preview(write(content))
    assert (list(preview.frame), preview.frame.values.tolist()) == (["question", "expected_output"], ROWS)
    assert warning in " ".join(preview.warnings)
    assert bool(warning) == bool(preview.warnings)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "a.csv: the file is empty"),
        ("a.csv", "a,b\n", "no rows under its header"),
        ("a.csv", "a,b\n1,2,3\n", "a.csv, line 2: 3 cells, but the header has 2. Put quotes"),
        ("a.csv", 'a,b\n"x\ny",2\n1\n', "line 4: 1 cell, but the header has 2"),
        ("a.csv", "question\nHello, world\nRed, green\n", "line 2: 2 cells, but the header has 1"),
        ("a.csv", "a,a\n1,2\n", "repeats the column 'a'"),
        ("a.csv", "expected_output,Expected Output\n1,2\n", "both become expected_output"),
        ("a.csv", 'a,b\n"1,2\n3,4\n', "line 2: a quote is opened and never closed"),
        ("a.csv", "a,,c\n1,2,3\n", "column 2 holds '2' but has no name"),
        ("a.csv", "Tests;\nFrage;Antwort\na;b\n", "delete line 1 if it is a title"),
        ("a.csv", b"\xef\xbb\xbfq\ncaf\xe9\n", "not valid utf-8"),
        ("a.csv", "a,b;c\n1,2;3\n", "delimiter="),
        ("a.csv", "a,b\n1,2\n".encode("utf-16-le"), "encoding="),
        ("a.jsonl", '{"a": 1}\n\n{bad\n', "line 3: not valid JSON"),
        ("a.jsonl", '{"a": 1, "a": 2}', "'a' appears twice"),
        ("a.jsonl", '{"a": "\\ud83d"}', "surrogate"),
        ("a.jsonl", '{"a": Infinity}', "column 'a', infinity"),
        ("a.jsonl", "[1]", "expected an object"),
        ("a.json", '{"a": {"0": 1}}', "orient='records'"),
        ("a.xlsx", "a,b", "not a readable workbook"),
        ("a.parquet", "a,b", "not a readable Parquet"),
        ("a.pdf", "a,b", "cannot be read"),
    ],
)
def test_bad_input_names_the_cause_and_stores_nothing(ws, write, name, content, message):
    with pytest.raises(InvalidInputError, match=message):
        ws.create_dataset("d", write(content, name))
    assert ws.datasets().empty


@pytest.mark.parametrize(
    ("content", "columns", "warning"),
    [
        ("Support cases,,\nNo.,Question,Correct?\n1,a,b\n", ["No.", "Question", "Correct?"], "skipped the text"),
        ("Unnamed: 0.1,Unnamed: 0,q\n0,0,a\n", ["q"], "row numbers"),
        ("My test questions\nquestion\nwhat\n", ["My test questions"], "line 2: reads like a header"),
        ('q\ta\n"one\t1\ntwo"\t2\n', ["q", "a"], "line 2: a quoted cell holds what look like further rows"),
        ("q,reference_outputs.a,reference_outputs.b\nx,,y\n", None, "counts as the expected output"),
    ],
)
def test_what_may_be_misread_gets_a_warning(ws, write, content, columns, warning):
    preview = ws.preview(write(content))
    assert columns in (None, list(preview.frame))
    assert warning in " ".join(preview.warnings)


def test_a_cell_merged_over_rows_belongs_to_each(ws, tmp_path):
    book = openpyxl.Workbook()
    for row in (["q", "metadata.topic"], ["a", "billing"], ["b"], ["c"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(path := tmp_path / "a.xlsx")
    assert [example.metadata["topic"] for example in ws.create_dataset("d", path)] == ["billing", "billing", ""]


def test_csv_cells_stay_text_unless_json_is_asked_for(ws, write):
    cells = ["007", "N/A", "None", "9007199254740993", '{"a":1}', "{bad"]
    path = write(pd.DataFrame({"q": cells}).to_csv(index=False))
    data = ws.create_dataset("d", path).read()
    assert [example.inputs for example in data] == [{"q": cell} for cell in cells]
    assert list(data.to_frame()["q"]) == cells
    assert all(f"<td>{cell}</td>" in data._repr_html_() for cell in cells[:4])
    with pytest.raises(InvalidInputError, match="line 3: column 'q' is not valid JSON"):
        ws.preview(write('q\n"{""a"":1}"\n{bad\n'), parse_json=["q"])
    assert ws.create_dataset("j", write('q\n"{""a"":1}"\n'), parse_json="q").read()[0].inputs == {"q": {"a": 1}}


def test_a_frame_keeps_its_types_and_nan_is_null(ws):
    frame = pd.DataFrame(
        {
            "id": [1, 2],
            "x": [1.5, np.nan],
            "s": ["a", None],
            "l": [np.array([1]), []],
            "t": pd.to_datetime(["2026-01-02", None]),
        }
    )
    first, second = ws.create_dataset("d", frame.set_index("id"))
    assert (first.id, first.inputs) == ("1", {"x": 1.5, "s": "a", "l": [1], "t": "2026-01-02T00:00:00"})
    assert second.inputs == {"x": None, "s": None, "l": [], "t": None}
    assert "NaN" not in ws.sql("SELECT inputs FROM examples")["inputs"].sum()


def test_json_generators_and_parquet_give_the_same_examples(ws, write, tmp_path):
    rows = [{"id": "a", "inputs": {"q": "東京"}, "reference_outputs": {"k": [1]}, "metadata": {"m": True}}] * 2
    pd.DataFrame(rows).to_parquet(tmp_path / "a.parquet")
    sources = [
        write(json.dumps(rows), "a.json"),
        write(json.dumps({"data": rows}), "b.json"),
        iter(rows),
        tmp_path / "a.parquet",
    ]
    for number, source in enumerate([*sources, write("\n".join(map(json.dumps, rows)), "lines.json")]):
        assert [example.to_dict() for example in ws.create_dataset(f"d{number}", source)] == [
            rows[0] | {"split": "test"}
        ]


def test_a_workbook_keeps_what_its_cells_show(ws, tmp_path):
    book = openpyxl.Workbook()
    for row in (["My cases"], [], [None, "q", "n", "day", "code"], [None, "007", 1.5, datetime.date(2026, 1, 2), 7]):
        book.active.append(row)
    book.active["E4"].number_format = "000"
    book.create_sheet("Cover", 0).append(["Exported in March"])
    book.create_sheet("Sums").append(["q"])
    book["Sums"].append(["=1+1"])
    book.save(path := tmp_path / "a.xlsx")
    assert ws.create_dataset("d", path).read()[0].inputs == {"q": "007", "n": 1.5, "day": "2026-01-02", "code": "007"}
    assert "sheet=" in " ".join(ws.preview(path).warnings)
    with pytest.raises(InvalidInputError, match="A2 has no saved result"):
        ws.preview(path, sheet="Sums")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.csv", lambda: "q\n" + "x\n" * (limits.ROWS + 1), "1,000,000 rows"),
        ("a.jsonl", lambda: "{}\n" * (limits.ROWS + 2), "1,000,000 rows"),
        ("a.csv", lambda: "q\n" + "x" * (limits.CELL_CHARACTERS + 1), "a cell is over"),
        ("a.jsonl", lambda: json.dumps({"q": "x" * (limits.CELL_CHARACTERS + 1)}), "'q' is over"),
        ("a.csv", lambda: "q\n" + "," * (limits.LINE_CHARACTERS + 1), "the line is over"),
        ("a.csv", lambda: ",".join(f"c{n}" for n in range(1001)) + "\n1", "1,001 columns"),
        ("a.jsonl", lambda: '{"q":' + "[" * 70 + "]" * 70 + "}", "64 levels"),
        ("a.json", lambda: "[" * 100_000, "64 levels"),
    ],
)
def test_input_past_a_limit_is_refused(ws, write, name, make, message):
    with pytest.raises(LimitError, match=message):
        ws.create_dataset("d", write(make(), name))


def test_a_huge_file_and_a_workbook_bomb_are_refused_unread(ws, tmp_path, monkeypatch):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2 * limits.MB))
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", limits.MB)
    for name in ("a.csv", "a.xlsx"):
        with pytest.raises(LimitError, match="over the limit"):
            ws.preview(tmp_path / name)


PIECES = [
    *',;\t|"\n\r \0#{}[]:.\\',
    "\ufeff",
    "sep=",
    "id",
    "split",
    "expected_output",
    "metadata",
    "inputs",
    "q",
    "1",
    "é",
    '"a"',
]


@pytest.mark.slow
@settings(max_examples=1500)
@given(
    st.binary(max_size=60)
    | st.lists(st.sampled_from(PIECES), max_size=30).map(lambda pieces: "".join(pieces).encode()),
    st.sampled_from(["a.csv", "a.csv", "a.csv", "a.tsv", "a.json", "a.jsonl", "a.xlsx", "a.parquet"]),
    st.none() | st.dictionaries(st.sampled_from(PIECES), st.none() | st.sampled_from(PIECES), max_size=1),
)
def test_any_bytes_give_a_result_or_an_evalnb_error(ws, write, content, name, columns):
    try:
        assert ws.preview(write(content, name), columns=columns).row_count > 0
    except EvalnbError as error:
        assert name in str(error) or "columns" in str(error)
