import pandas as pd
import pytest

import evalnb
from evalnb.errors import InvalidInputError


def players(ws, ds, names):
    ids = ds.read().to_frame()["id"]
    return [ws.record(ds, [{"example_id": one, "output": name} for one in ids], name=name) for name in names]


def verdicts(first, second, winners, rater=None):
    words = {"1": "first", "2": "second", "=": "tie", "?": None}
    return [
        {"example_id": f"n{n}", "first": first, "second": second, "winner": words[winner], "rater": rater}
        for n, winner in enumerate(winners)
    ]


def larger(first, second):
    return "first" if first > second else "second"


@pytest.mark.slow
def test_llmfao_strengths_are_as_published(ws, data):
    battles = pd.read_csv(data / "llmfao/battles.csv")
    published = pd.read_csv(data / "llmfao/published.csv", index_col="item")["score"]
    ds = ws.create_dataset("prompts", [{"id": str(one), "prompt": one} for one in battles["prompt"].unique()])
    models = []
    for name in sorted(published.index):
        prompts = battles.loc[(battles["left"] == name) | (battles["right"] == name), "prompt"].unique()
        models.append(ws.record(ds, [{"example_id": str(one), "output": name} for one in prompts], name=name))
    columns = {"prompt": "example_id", "left": "first", "right": "second", "worker": "rater"}
    ws.record_preferences(battles.rename(columns=columns).replace({"winner": {"left": "first", "right": "second"}}))
    frame = evalnb.rank(*models, metric="preference").to_frame().set_index("name")
    assert frame["score"].to_dict() == pytest.approx(published.to_dict(), abs=1e-6)
    assert frame.index[0] == "GPT 4"
    assert frame["score"].between(frame["low"], frame["high"], inclusive="neither").all()
    assert not frame["tied_for_best"].iloc[-1]


@pytest.mark.slow
def test_two_strengths_are_the_win_rates_of_a_comparison(ws, numbers):
    old, new = players(ws, numbers(30), "ab")
    ws.record_preferences(verdicts("b", "a", "1" * 20 + "2" * 6 + "=" * 4))
    found = evalnb.compare(old, new).to_frame().iloc[0]
    top = evalnb.rank(old, new).to_frame().iloc[0]
    assert top["score"] == pytest.approx(found["mean"])
    assert [top["low"], top["high"]] == pytest.approx([(1 + found["low"]) / 2, (1 + found["high"]) / 2], abs=1e-3)


@pytest.mark.slow
def test_more_raters_on_the_same_examples_settle_nothing(ws, numbers):
    runs = players(ws, numbers(6), "abc")
    for name, raters in (("one", 1), ("many", 30)):
        rows = [row for n in range(raters) for other in "bc" for row in verdicts("a", other, "111122", f"r{n}")]
        ws.record_preferences(rows, name=name)
    one, many = (evalnb.rank(*runs, metric=name).to_frame() for name in ("one", "many"))
    assert many["low"].tolist() == pytest.approx(one["low"].tolist(), abs=1e-3)
    assert many["tied_for_best"].all()


@pytest.mark.parametrize(("examples", "tied"), [(3, [True] * 3), (40, [True, False, False])])
def test_a_clean_sweep_has_finite_strengths_and_needs_enough_examples(ws, numbers, examples, tied):
    runs = players(ws, numbers(40), "cab")
    ws.record_preferences(verdicts("a", "b", "1" * examples) + verdicts("b", "c", "1" * examples))
    ranking = evalnb.rank(*runs)
    frame = ranking.to_frame()
    assert frame["name"].tolist() == ["a", "b", "c"]
    assert frame["score"].sum() == pytest.approx(1)
    assert frame["score"].between(0, 1, inclusive="neither").all()
    assert frame["tied_for_best"].tolist() == tied
    assert "'a' never lost and 'c' never won" in " ".join(ranking.warnings)


@pytest.mark.slow
def test_a_gap_is_no_surer_than_its_weakest_link(ws, numbers):
    runs = players(ws, numbers(40), "abcd")
    ws.record_preferences(verdicts("a", "b", "12" * 20) + verdicts("c", "d", "12" * 20) + verdicts("b", "c", "11"))
    assert evalnb.rank(*runs).to_frame()["tied_for_best"].all()


@pytest.mark.slow
def test_unconnected_experiments_are_refused_with_the_pairs_to_judge(ws, numbers):
    runs = players(ws, numbers(2), "abcde")
    ws.record_preferences(verdicts("a", "b", "12") + verdicts("c", "d", "12") + verdicts("d", "e", "??"))
    with pytest.raises(InvalidInputError, match="Judge 'a' against 'c', 'a' against 'e'"):
        evalnb.rank(*runs)


@pytest.mark.slow
def test_a_missing_output_loses(ws, numbers):
    ds = numbers(30)
    candidates = {
        "base": lambda n: 5,
        "good": lambda n: 9 if n % 5 else 0,
        "crashing": lambda n: 9 if n < 6 else 1 / 0,
        "dead": lambda n: 1 / 0,
    }
    runs = [ws.run(ds, candidate, name=name) for name, candidate in candidates.items()]
    ws.judge_pairs(*runs[:3], judge=larger)
    ranking = evalnb.rank(*runs, metric="preference")
    frame = ranking.to_frame()
    assert frame["name"].tolist() == ["good", "base", "crashing", "dead"]
    assert frame["score"][:3].tolist() == pytest.approx([16 / 21, 4 / 21, 1 / 21])
    assert frame["tied_for_best"].tolist() == [True, False, False, False]
    assert "crashing: 24 results failed" in " ".join(ranking.warnings)


@pytest.mark.slow
def test_a_judge_that_picks_the_first_ties_all_and_draws_a_warning(ws, numbers):
    runs = players(ws, numbers(10), "abc")
    ws.judge_pairs(*runs, judge=lambda first, second: "first")
    ranking = evalnb.rank(*runs)
    assert ranking.to_frame()["rank"].tolist() == [1, 1, 1]
    assert ranking.to_frame()["tied_for_best"].all()
    assert "consistent on only 0%" in ranking.warnings[0]


@pytest.mark.slow
def test_one_order_alone_does_not_count(ws, numbers):
    runs = players(ws, numbers(4), "ab")
    ws.record_preferences(verdicts("a", "b", "1211") + verdicts("b", "a", "21??"))
    ranking = evalnb.rank(*runs)
    assert ranking.to_frame()["score"].tolist() == pytest.approx([0.5, 0.5])
    assert "Left out 4 verdicts" in ranking.warnings[0]
