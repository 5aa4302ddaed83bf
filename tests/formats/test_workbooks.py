import zipfile

import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.escape import unescape
from support.driving import User
from typer.testing import CliRunner

import evalnb
from evalnb import evaluators as ev
from evalnb import widgets
from evalnb.errors import EvalnbWarning, LimitError, StorageError
from evalnb.formats import sheets
from evalnb.records.values import canonical
from evalnb.widgets.transfer import Download

TEXTS = ["=1+1", "=", "@a", "007", "1e5", "TRUE", "#N/A", "2026-01-31", " a ", "a\r\nb\x00\x1b\uffff", "_x000D_", "[1]"]
OTHERS = [7, 0.5, 1.0, -0.0, 0.1 + 0.2, 1e-9, 2**63, True, None, "", ["=a", "\r"], {"a": None}]


def table(path, sheet):
    header, *rows = openpyxl.load_workbook(path)[sheet].values
    return [dict(zip(header, row, strict=True)) for row in rows]


def has_formula(path):
    with zipfile.ZipFile(path) as archive:
        return any(b"<f>" in archive.read(name) for name in archive.namelist())


def test_text_is_text_in_every_cell_and_the_header(ws, tmp_path):
    path = (
        ws.create_dataset("d", [{"=q": text} for text in TEXTS], match_on="id").read().export(tmp_path / "a.xlsx").path
    )
    cells = openpyxl.load_workbook(path).active["B"]
    assert [unescape(cell.value) for cell in cells] == ["=q", *TEXTS]
    assert {(cell.data_type, cell.number_format) for cell in cells} == {("s", "@")}
    assert not has_formula(path)


def test_awkward_values_and_absent_fields_come_back_as_they_were(ws, tmp_path):
    rows = [{"q": value, "metadata": {"odd": value} if n % 2 else {}} for n, value in enumerate(TEXTS + OTHERS)]
    first = ws.create_dataset("d", rows, match_on="id")
    path = first.read().export(tmp_path / "a.xlsx").path
    second = ws.create_dataset("again", path, match_on="id")
    assert [canonical(one.to_dict()) for one in second] == [canonical(one.to_dict()) for one in first]


def test_a_workbook_that_was_edited_and_saved_changes_only_those_cells(ws, tmp_path):
    ds = ws.create_dataset(
        "d", [{"id": "007", "q": [1], "metadata.n": 1.0}, {"id": "b", "q": [2]}, {"id": "c", "q": 3}]
    )
    book = openpyxl.load_workbook(ds.read().export(tmp_path / "a.xlsx").path)
    book.active["B3"], book.active["C3"] = "typed over", "2026-01-31"
    book.save(tmp_path / "a.xlsx")
    assert ds.replace(tmp_path / "a.xlsx").updated == 1
    assert [(one.id, one.inputs["q"], one.metadata) for one in ds] == [
        ("007", [1], {"n": 1.0}),
        ("b", "typed over", {"n": "2026-01-31"}),
        ("c", 3, {}),
    ]


@pytest.mark.parametrize("text", ["x" * 32_768, "😀" * 16_384, "\x00" * 5_000], ids=["plain", "emoji", "escaped"])
def test_an_example_that_no_cell_can_hold_is_refused_and_the_old_file_stays(ws, write, text):
    ds, path = ws.create_dataset("d", [{"q": "x" * 32_767}, {"id": "long", "q": text}]), write("old", "a.xlsx")
    with pytest.raises(LimitError, match=r"'long' has [\d,]+ characters in 'q'.* 32,767\. Export it as JSONL"):
        ds.read().export(path)
    assert path.read_text() == "old"
    assert len(table(ds.read()[:1].export(path).path, "Examples")[0]["q"]) == 32_767


def test_more_rows_than_a_sheet_holds_are_refused(ws, numbers, tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "ROWS", 3)
    ds = numbers(4)
    for source in (ds.read(), ws.run(ds, lambda n: n)):
        with pytest.raises(LimitError, match="has 4 rows, and a sheet in Excel holds 3"):
            source.export(tmp_path / "a.xlsx")
    assert not (tmp_path / "a.xlsx").exists()
    assert ds.read()[:3].export(tmp_path / "a.xlsx").written == 3


@pytest.fixture
def runs(ws, numbers):
    def new(n):
        return {0: "=0", 1: "002"}.get(n, 2 * n) if n != 3 else 1 / 0

    ds, scorers = numbers(6), [ev.exact_match(), ev.classification(list(range(0, 12, 2)))]
    old = ws.run(ds, lambda n: 2 * n if n != 5 else 0, evaluators=scorers, name="old")
    return old, ws.run(ds, new, evaluators=scorers, name="=new")


def test_a_runs_workbook_tells_what_its_frames_do(runs, tmp_path):
    path = runs[1].export(tmp_path / "run.XLSX")
    summary = pd.read_excel(path, "Summary")
    pd.testing.assert_frame_equal(summary, runs[1].summary(), check_dtype=False)
    results = table(path, "Results")
    assert [row["output"] for row in results] == ["=0", "002", 4, None, 8, 10]
    assert "ZeroDivisionError" in results[3]["error"]
    assert "ZeroDivisionError" in str(table(path, "Notes"))
    assert not has_formula(path)


def test_a_long_output_goes_on_in_another_sheet(ws, numbers, tmp_path):
    text = " ".join(map(str, range(10_000)))
    exp = ws.run(numbers(1), lambda n: text)
    with pytest.warns(EvalnbWarning, match="1 cell would pass Excel's 32,767 characters"):
        path = exp.export(tmp_path / "a.xlsx")
    start, _, pointer = table(path, "Results")[0]["output"].partition(" [goes on")
    rest = table(path, "Long text")
    assert start + "".join(row["text"] for row in rest) == text
    assert pointer.endswith(f"rows 2 to {len(rest) + 1}]")


def test_a_comparisons_workbook_has_its_verdicts_warnings_and_changed_examples(runs, tmp_path):
    cmp = evalnb.compare(*runs)
    path = cmp.export(tmp_path / "a.xlsx")
    assert [row["verdict"] for row in table(path, "Verdicts")] == cmp.to_frame()["verdict"].tolist()
    assert [row["note"] for row in table(path, "Notes") if row["about"] == "warning"] == cmp.warnings != []
    for sheet, frame in (("Regressions", cmp.regressions()), ("Improvements", cmp.improvements())):
        outputs = [row["output"] for row in table(path, sheet) if row["metric"] == "exact_match"]
        assert outputs == frame["output"].tolist() != []
    assert not has_formula(path)


def test_a_workbook_that_cannot_be_written_says_so(runs, tmp_path):
    (tmp_path / "a.xlsx").mkdir()
    with pytest.raises(StorageError, match="could not be written"):
        runs[0].export(tmp_path / "a.xlsx")


def test_the_command_line_writes_each_workbook(ws, runs, tmp_path):
    from evalnb.cli.app import app

    path, ids = tmp_path / "a.xlsx", [one.id for one in runs]
    commands = {
        "Examples": ["datasets", "export", "numbers"],
        "Summary": ["experiments", "show", ids[0], "--report"],
        "Verdicts": ["compare", *ids, "--report"],
    }
    for sheet, command in commands.items():
        assert CliRunner().invoke(app, [*command, str(path), "-w", str(ws.path)]).exit_code == 0
        assert openpyxl.load_workbook(path).sheetnames[0] == sheet


@pytest.mark.slow
def test_the_panel_downloads_each_workbook(ws, runs, tmp_path, monkeypatch):
    chunks = []
    monkeypatch.setattr(Download, "send", lambda self, message, buffers=(): chunks.extend(buffers))

    def first_sheet(user, button):
        user.press(button)
        (tmp_path / "a.xlsx").write_bytes(chunks.pop())
        return openpyxl.load_workbook(tmp_path / "a.xlsx").sheetnames[0]

    user = User(ws.panel(dataset="numbers"))
    user.press("Download")
    user.fill("Format", "Excel (xlsx)")
    assert first_sheet(user, "Download file") == "Examples"
    assert first_sheet(User(widgets.ExperimentPage(ws, runs[0])), "Download xlsx") == "Summary"
    assert first_sheet(User(widgets.CompareView(ws, runs)), "Download xlsx") == "Verdicts"


def test_a_control_character_comes_back_as_libreoffice_escapes_it(ws, tmp_path):
    book = openpyxl.Workbook()
    for text in ("q", "_x001b_[0m"):
        book.active.append([text])
    book.active["A2"].number_format = "@"
    book.save(path := tmp_path / "saved.xlsx")
    assert ws.create_dataset("saved", path).read()[0].inputs == {"q": "\x1b[0m"}
