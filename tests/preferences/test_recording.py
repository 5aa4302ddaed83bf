"""Verdicts from elsewhere, and where all verdicts go: SQL, backups and dumps."""

import json

import pandas as pd
import pytest
from support.server import serve

import evalnb
from evalnb.errors import ConflictError, EvalnbError, EvalnbWarning


def vote(example_id="n0", winner="second", **changes):
    return {"example_id": example_id, "first": "alpha-old", "second": "beta-new", "winner": winner} | changes


def row(*experiments, **options):
    return evalnb.compare(*experiments, **options).to_frame().iloc[0]


def test_an_example_scores_the_mean_of_its_verdicts(ws, runs):
    votes = [vote(rater="a"), vote(winner="Tie ", rater="b"), vote("n1", first=runs[1].id, second=runs[0].id)]
    assert ws.record_preferences(votes) == 3
    assert row(*runs)[["n", "mean", "verdict"]].tolist() == [2, 0.375, "inconclusive"]


@pytest.mark.slow
def test_recording_again_adds_nothing_and_a_correction_replaces(ws, runs):
    for _ in range(2):
        ws.record_preferences([vote(), vote("n1")])
    with pytest.warns(EvalnbWarning, match="Replaced 1 earlier verdict"):
        ws.record_preferences([vote(winner="first")])
    assert evalnb.compare(*runs).preferences()["winner"].tolist() == ["first", "second"]


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (vote(first="alpha-odl"), "No experiment 'alpha-odl'"),
        (vote("n99"), "no example 'n99'"),
        (vote(winner="beta-new"), "first, second or tie"),
        (vote(second="alpha-old"), "both exp-0001"),
        (vote(repetition=1), "from 0 to 0"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(ws, runs, bad, told):
    with pytest.raises(EvalnbError, match=f"row 2: .*{told}"):
        ws.record_preferences([vote("n1"), bad])
    assert ws.sql("FROM preferences").empty


@pytest.mark.slow
def test_a_verdict_stops_counting_when_a_resume_changes_the_output(ws, runs):
    failing = {0}
    flaky = evalnb.candidate(version=1)(lambda n: 1 / 0 if n in failing else "fine")
    with pytest.warns(EvalnbWarning):
        new = ws.run(runs[0].data, flaky, name="beta-new", progress=False)
    ws.record_preferences([vote("n0", "first"), vote("n1")])
    assert row(runs[0], new)["mean"] == 0.5
    failing.clear()
    new.resume(progress=False)
    assert row(runs[0], new)[["n", "mean"]].tolist() == [1, 1]
    assert "left out 1 verdict on an output" in evalnb.compare(runs[0], new).warnings[0]
    assert ws.sql("SELECT counts FROM preferences ORDER BY example_id")["counts"].tolist() == [False, True]


@pytest.mark.slow
def test_deleting_an_experiment_deletes_its_verdicts_only(ws, runs):
    third = ws.run(runs[0].data, lambda n: n, name="third", progress=False)
    ws.record_preferences([vote(), vote(second="third")])
    third.delete()
    assert ws.sql('SELECT "second" FROM preferences')["second"].tolist() == [runs[1].id]


@pytest.mark.slow
@pytest.mark.parametrize("way", ["backup", "file", "sqlite"])
def test_verdicts_survive_a_backup_and_a_dump(ws, runs, tmp_path, way):
    calls = []
    judge = evalnb.evaluator(version=1)(lambda first: calls.append(first) or evalnb.Score("first", "why", cost=1))
    with pytest.warns(EvalnbWarning):
        ws.judge_pairs(*runs, judge=judge, max_cost=7, progress=False)
    ws.record_preferences([vote(rater="a"), vote(rater="a"), vote("n1", None)], name="people")
    if way == "backup":
        copy = evalnb.Workspace(ws.backup(tmp_path / "copy"))
    else:
        ws.dump(tmp_path / "dump", storage=way)
        copy = evalnb.Workspace(tmp_path / "copy")
        assert copy.load(tmp_path / "dump").verdicts == 10
        assert copy.load(tmp_path / "dump").verdicts == 0
    copies = [copy.experiment(one.name) for one in runs]
    pd.testing.assert_frame_equal(*(one.sql("FROM preferences ORDER BY ALL") for one in (ws, copy)))
    assert str(evalnb.compare(*copies)) == str(evalnb.compare(*runs))
    copy.judge_pairs(*copies, judge=judge, progress=False)
    assert len(calls) == 60


@pytest.mark.slow
def test_a_dump_never_erases_a_colleagues_verdicts(ws, runs, tmp_path):
    ws.dump(shared := tmp_path / "dump")
    (colleague := evalnb.Workspace(tmp_path / "colleague")).load(shared)
    colleague.record_preferences([vote(rater="b")])
    colleague.dump(shared)
    with pytest.raises(ConflictError, match="1 verdict"):
        ws.dump(shared)
    ws.load(shared)
    with pytest.warns(EvalnbWarning, match="Replaced"):
        ws.record_preferences([vote(winner="first", rater="b")])
    ws.dump(shared)
    colleague.load(shared)
    assert colleague.sql("SELECT winner FROM preferences")["winner"].tolist() == ["first"]


@pytest.fixture(scope="module")
def llmbar(data, tmp_path_factory):
    ws = evalnb.Workspace(tmp_path_factory.mktemp("llmbar"))
    pairs = list(map(json.loads, (data / "llmbar/pairs.jsonl").read_text(encoding="utf-8").splitlines()))
    dataset = ws.create_dataset("llmbar", [{"id": one["id"], "q": one["input"], "n": n} for n, one in enumerate(pairs)])
    runs = [
        ws.record(dataset, [{"example_id": one["id"], "output": one[side]} for one in pairs], name=side)
        for side in ("worse", "better")
    ]
    verdicts = pd.read_csv(data / "llmbar/verdicts.csv")

    def judged_by(rater, subset=""):
        chosen = verdicts[(verdicts["rater"] == rater) & verdicts["example_id"].str.startswith(subset)]
        ws.record_preferences(chosen, name=rater)
        return evalnb.compare(*runs, metrics=rater)

    return judged_by


def test_llmbar_gpt_4_is_as_published(llmbar):
    compared = llmbar("GPT-4", "Natural")
    found = compared.to_frame().iloc[0]
    assert found[["mean", "delta", "low", "high"]].tolist() == pytest.approx([0.955, 0.91, 0.8144, 0.9699], abs=5e-5)
    assert found[["wins", "losses"]].tolist() == [93, 2]
    assert compared.bias()["consistent"][0] == pytest.approx(0.95)


def test_llmbar_falcon_draws_the_warning(llmbar):
    compared = llmbar("Falcon")
    assert compared.to_frame()["mean"][0] == pytest.approx(0.5644, abs=5e-5)
    assert compared.bias()[["consistent", "first_wins"]].values[0] == pytest.approx([0.4153, 0.7757], abs=5e-5)
    assert "consistent on only 42%" in " ".join(compared.warnings)


def test_llmbar_llama_2_has_two_failed_examples(llmbar):
    found = llmbar("LLaMA2").to_frame().iloc[0]
    assert found["n"] == 417
    assert found["mean"] == pytest.approx(0.4424, abs=5e-5)


def test_decided_pairs_export_for_dpo(ws, runs, tmp_path):
    ws.record_preferences([vote("n0"), vote("n1", "first"), vote("n2", "tie"), vote("n3", None)])
    with pytest.warns(EvalnbWarning, match="skipped 2 pairs"):
        written = evalnb.compare(*runs).export_preferences(tmp_path / "dpo.jsonl", template="Rate {{n}}")
    assert list(map(json.loads, written.path.read_text().splitlines())) == [
        {"prompt": "Rate 0", "chosen": "0 is good", "rejected": "0 is poor"},
        {"prompt": "Rate 1", "chosen": "1 is poor", "rejected": "1 is good"},
    ]


@pytest.mark.slow
def test_verdicts_are_recorded_read_and_exported_over_http(ws, runs):
    route, ids = "/datasets/api/preferences", "?ids=alpha-old,beta-new&name=people"
    with serve(ws.path) as server:
        refused = server.curl(route, {"name": "people", "preferences": [vote(), vote("n99")]})
        recorded = server.curl(route, {"name": "people", "preferences": [vote(rater="a", reason="Kinder.")]})
        _, read = server.curl(route + ids)
        _, exported = server.curl(f"{route}/export{ids}")
    assert refused[0] == 400
    assert "row 2: no example 'n99'" in refused[1]["error"]
    assert recorded == (201, {"recorded": 1, "warnings": []})
    assert [one["reason"] for one in read["preferences"]] == ["Kinder."]
    assert read["summary"][0]["mean"] == 1
    assert exported["chosen"] == "0 is good"
