"""Figures that public datasets must reproduce."""

import json

import pandas as pd
import pytest

import evalnb
from evalnb import evaluators as ev

pytestmark = pytest.mark.slow

SOLVED = {"6b_finetuning": 286, "175b_finetuning": 458, "6b_verification": 515, "175b_verification": 742}


@pytest.fixture(scope="module")
def gsm8k(data, tmp_path_factory):
    ws = evalnb.Workspace(tmp_path_factory.mktemp("gsm8k"))
    ds = ws.create_dataset("gsm8k", data / "gsm8k/test.jsonl", columns={"answer": "expected_output"})
    lines = list(map(json.loads, (data / "gsm8k/model_solutions.jsonl").read_text().splitlines()))
    for model in SOLVED:
        rows = [
            {"example_id": example.id, "output": line[model]["solution"]}
            for example, line in zip(ds, lines, strict=True)
        ]
        ws.record(ds, rows, name=model, evaluators=[ev.numeric_match()], progress=False)
    return ws, lines


@pytest.mark.parametrize(("model", "solved"), SOLVED.items())
def test_numeric_match_agrees_with_every_gsm8k_label(gsm8k, model, solved):
    ws, lines = gsm8k
    scores = ws.experiment(model).to_frame()["numeric_match"]
    assert scores.sum() == solved
    assert list(scores == 1) == [line[model]["is_correct"] for line in lines]


@pytest.mark.parametrize(
    ("model", "figures", "p_value", "wins_and_losses"),
    [
        ("6b_verification", (0.04321, 0.01494, 0.07136), 0.002743, (209, 152)),
        ("175b_verification", (0.21531, 0.18615, 0.24383), 5.5e-45, (360, 76)),
    ],
)
def test_gsm8k_comparisons(gsm8k, model, figures, p_value, wins_and_losses):
    ws, _ = gsm8k
    row = evalnb.compare(ws.experiment("175b_finetuning"), ws.experiment(model)).to_frame().iloc[0]
    assert (row.delta, row.low, row.high) == pytest.approx(figures, abs=6e-6)
    assert row.p_value == pytest.approx(p_value, rel=0.01, abs=0)
    assert (row.n, row.verdict, (row.wins, row.losses)) == (1319, "better", wins_and_losses)


def keeping(path, question, answer):
    return dict.fromkeys(pd.read_csv(path, nrows=0).columns.drop(question)) | {answer: "expected_output"}


@pytest.fixture
def truthfulqa(ws, data):
    old, new = data / "truthfulqa/817.csv", data / "truthfulqa/790.csv"
    return (
        ws.create_dataset("tqa", old, columns=keeping(old, "Question", "Best Answer")),
        new,
        keeping(new, "question", "answer"),
    )


def test_truthfulqa_appended_to_its_earlier_release(truthfulqa):
    ds, new, columns = truthfulqa
    change = ds.append(new, columns=columns)
    assert (change.imported, change.skipped, len(ds)) == (3, 787, 820)


def test_truthfulqa_replacing_its_earlier_release(truthfulqa):
    ds, new, columns = truthfulqa
    change = ds.replace(new, columns=columns)
    assert (change.imported, change.deleted, change.updated, len(ds)) == (3, 30, 3, 790)
    assert sorted(ds.diff("v1", "v2")["field"].dropna()) == ["Question", "expected_output", "expected_output"]


def test_banking77_counts_and_its_six_leaks(ws, data):
    train, test, columns = data / "banking77/train.csv", data / "banking77/test.csv", {"category": "expected_output"}
    ds = ws.create_dataset("together")
    assert [(c.imported, c.skipped) for c in (ds.append(path, columns=columns) for path in (train, test))] == [
        (9999, 4),
        (3073, 7),
    ]
    assert len(ws.create_dataset("test", test, columns=columns)) == 3079
    ds = ws.create_dataset("split", train, columns=columns, split="train", match_on="id")
    ds.append(test, columns=columns, split="test", match_on="id")
    assert (len(ds), list(ds.read().check()["kind"]).count("leak")) == (13083, 6)


def test_csv_spectrum(ws, data):
    paths = sorted((data / "csv-spectrum/csvs").iterdir())
    assert len(paths) == 11
    for path in paths:
        expected = json.loads((data / "csv-spectrum/json" / f"{path.stem}.json").read_text())
        assert [example.inputs for example in ws.create_dataset(path.stem, path)] == expected


def test_other_tools_files_import_with_a_mapping(ws, data):
    for path in (data / "other-tools").iterdir():
        options = {"parse_json": "metadata"} if path.stem.endswith("md") else {}
        first = ws.create_dataset(path.stem, path, columns={"target": "expected_output"}, **options).read()[0]
        assert first.inputs["input"]
        assert first.expected_output in ("A", "Hello, World", "bathtub")
        assert first.metadata.get("age") == (42 if options else None)


@pytest.mark.parametrize("store", ["file-store", "sqlite-store"])
def test_potatos_stores(ws, data, tmp_path, store):
    ws.load(data / "potato" / store)
    ds = ws.dataset("helpdesk-demo")
    assert (list(ds.versions()["example_count"]), ds.read("prod").version.id) == ([7, 7, 6], "v0002")
    assert ws.experiments().loc[0, "scores"]["exact_match"] == pytest.approx(3 / 7)
    assert ws.load(data / "potato/file-store").experiments == 0
    ws.dump(tmp_path / "dump")
    for theirs in (data / "potato/file-store/datasets/helpdesk-demo").glob("*.jsonl"):
        assert (tmp_path / "dump/datasets/helpdesk-demo" / theirs.name).read_bytes() == theirs.read_bytes()


def test_awkward_files_read_as_the_clean_one(ws, data):
    ds = ws.create_dataset("clean", data / "awkward/clean.csv")
    clean = ws.preview(data / "awkward/clean.csv").frame.values.tolist()
    for path in (data / "awkward/same").iterdir():
        change = ds.append(path)
        assert (change.imported, change.skipped, len(change.conflicts)) == (0, 4, 0), path.name
        cells = ws.preview(path).frame.replace("\r\n?", "\n", regex=True).values.tolist()
        assert list(map(sorted, cells)) == list(map(sorted, clean)), path.name


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("empty", "empty"),
        ("repeated-header", "repeats"),
        ("row-too-long", "3 cells"),
        ("unclosed-quote", "never closed"),
        ("unnamed-column", "no name"),
    ],
)
def test_awkward_files_that_are_refused(ws, data, name, cause):
    with pytest.raises(evalnb.errors.InvalidInputError, match=cause):
        ws.create_dataset("d", data / f"awkward/refused/{name}.csv")


def test_cruxeval_means_and_repetitions(ws, data):
    trials = pd.read_csv(data / "cruxeval/scores.csv")
    ds = ws.create_dataset("crux", [{"id": one, "problem": one} for one in trials["example_id"].unique()])
    published = pd.read_csv(data / "cruxeval/published.csv")
    assert len(published) == 11
    for system, mean in published.values:
        own = trials[trials["system"] == system].itertuples()
        rows = [
            {"example_id": row.example_id, "repetition": n, "passed": mark == "P"}
            for row in own
            for n, mark in enumerate(row.trials)
        ]
        assert ws.record(ds, rows, name=system, scores="passed").summary().loc[0, "mean"] * 100 == pytest.approx(
            mean, abs=0.0501
        )
    assert ws.experiment("gpt-4-0613").summary().loc[0, "stderr"] == pytest.approx(0.01609, abs=6e-6)
    row = evalnb.compare(ws.experiment("codellama-13b"), ws.experiment("codellama-34b")).to_frame().iloc[0]
    assert (row.delta, row.low, row.high, row.p_value) == pytest.approx((0.02662, 0.00095, 0.05217, 0.04213), abs=6e-6)
    assert (row.n, row.wins, row.losses) == (800, 135, 108)
