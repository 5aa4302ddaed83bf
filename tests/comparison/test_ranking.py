import math

import pytest
from support.driving import User
from support.scored import scored

import evalnb
from evalnb import evaluators as ev
from evalnb.errors import InvalidInputError, NotFoundError
from evalnb.widgets import CompareView


def passing(count, of=40):
    return [1] * count + [0] * (of - count)


def by_name(ranking, column):
    return ranking.to_frame().set_index("name")[column].to_dict()


@pytest.fixture
def ds(numbers):
    return numbers(40)


@pytest.fixture
def field(ws, ds):
    runs = {"weak": (10, 0.001), "top": (36, 0.01), "close": (34, 0.002), "dear": (20, 0.02)}
    return [
        scored(ws, ds, name, passing(count), cost=[cost] * 40, duration=[cost * 100] * 40)
        for name, (count, cost) in runs.items()
    ]


@pytest.mark.slow
def test_experiments_are_ordered_with_their_own_figures(field):
    ranking = evalnb.rank(*field)
    frame, top = ranking.to_frame(), field[1]
    assert " ".join(frame.columns) == "rank name experiment_id score low high tied_for_best cost p95_duration"
    assert by_name(ranking, "rank") == {"top": 1, "close": 2, "dear": 3, "weak": 4}
    assert frame["tied_for_best"].tolist() == [True, True, False, False]
    assert frame.loc[0, ["score", "low", "high"]].tolist() == top.summary().loc[0, ["mean", "low", "high"]].tolist()
    assert frame.loc[0, ["cost", "p95_duration"]].tolist() == pytest.approx([top.usage().cost, 1])
    assert ranking.warnings == []


@pytest.mark.slow
def test_a_tie_is_explained_only_where_there_is_one(field):
    assert "Tied for best" in str(evalnb.rank(*field))
    assert "Tied for best" not in str(evalnb.rank(*field[:2]))


@pytest.mark.slow
def test_a_tie_for_best_is_corrected_for_all_the_others(ws, ds):
    top, near, *rest = (scored(ws, ds, f"run {n}", passing(count)) for n, count in enumerate([36, 30, 5, 5, 5, 5]))
    assert not by_name(evalnb.rank(top, near), "tied_for_best")["run 1"]
    ranking = evalnb.rank(top, near, *rest)
    assert by_name(ranking, "tied_for_best")["run 1"]
    assert ranking.to_frame()["rank"].tolist() == [1, 2, 3, 3, 3, 3]


@pytest.mark.parametrize("metric", ["cost", "duration"])
def test_the_lowest_expense_leads(field, metric):
    frame = evalnb.rank(*field, metric=metric).to_frame()
    assert frame["name"].tolist() == ["weak", "close", "top", "dear"]
    assert frame["tied_for_best"].tolist() == [True, False, False, False]


@pytest.mark.slow
def test_the_chart_marks_those_that_no_other_beats_on_both(field):
    traces = {trace.name: trace for trace in evalnb.rank(*field).plot().data}
    assert [text.strip() for text in traces["no other beats it on both"].text] == ["weak", "close", "top"]
    assert traces["beaten on both"].x == pytest.approx([20])
    assert traces["tied for best"].x == pytest.approx([90, 85])


@pytest.mark.slow
def test_an_unknown_cost_is_not_charted_as_free(ws, ds, field):
    ranking = evalnb.rank(*field, scored(ws, ds, "unpriced", passing(40)))
    assert "unpriced" not in str(ranking.plot("tradeoff").data)
    assert math.isnan(by_name(ranking, "cost")["unpriced"])


@pytest.mark.slow
def test_macro_f1_pass_at_k_and_a_function_score_as_in_a_summary(ws):
    ds = ws.create_dataset("labels", [{"n": n, "expected_output": "abc"[n % 3]} for n in range(30)])
    options = {"evaluators": [ev.classification()], "repetitions": 2}
    runs = [ws.run(ds, lambda n, k=k: "abc"[n % 3] if n % k else "a", name=f"k{k}", **options) for k in (1, 7, 4)]

    def hits(frame):
        return frame["accuracy"].mean()

    for metric in ("macro_f1", "pass@2(accuracy)", hits):
        frame = evalnb.rank(*runs, metric=metric).to_frame()
        assert frame["name"].tolist() == ["k7", "k4", "k1"]
        assert frame["score"][0] == pytest.approx(runs[1].summary(metrics=[metric])["mean"][0])
        assert frame["tied_for_best"].tolist() == [True, True, False]


@pytest.mark.slow
def test_crashing_on_the_hard_rows_earns_no_rank(ws, ds, field):
    columns = {"error": [None] * 10 + ["boom"] * 30, "duration": [0.001] * 40, "cost": [0.002] * 40}
    crashing = scored(ws, ds, "crashing", passing(40), **columns)
    ranking = evalnb.rank(crashing, *field[1:])
    last = ranking.to_frame().iloc[-1]
    assert last[["name", "score", "tied_for_best"]].tolist() == ["crashing", 0.25, False]
    assert last["cost"] == pytest.approx(0.08)
    assert "30 of its 40 results failed" in ranking.warnings[0]
    for metric in ("duration", lambda frame: frame["score"].mean()):
        ranking = evalnb.rank(crashing, *field[1:], metric=metric)
        assert ranking.to_frame().iloc[-1][["name", "rank", "tied_for_best"]].tolist() == ["crashing", 4, False]
        assert "crashing is not ranked" in ranking.warnings[0]
        assert "not ranked" in ranking.plot().to_json()


@pytest.mark.slow
def test_unfinished_rows_count_as_the_worst(ws, ds, field):
    partial = ws.record(ds, [{"example_id": f"n{n}", "score": 1} for n in range(8)], name="partial", scores="score")
    assert by_name(evalnb.rank(partial, *field), "rank")["partial"] == 5


@pytest.mark.slow
def test_all_are_scored_on_the_rows_that_all_ran(ws, ds, field):
    few = scored(ws, ds.read(where={"metadata.parity": 0}), "few", passing(17, of=20))
    ranking = evalnb.rank(few, *field[:2])
    assert by_name(ranking, "score") == {"top": 0.9, "few": 0.85, "weak": 0.25}
    assert "Only the 20 examples" in ranking.warnings[0]


@pytest.mark.slow
def test_a_changed_reference_is_left_out_for_all(ws, ds, field):
    ds.append([{"id": "n0", "n": 0, "expected_output": "other"}], on_conflict="update")
    ranking = evalnb.rank(*field[:2], scored(ws, ds, "later", passing(1)))
    assert by_name(ranking, "score") == pytest.approx({"top": 35 / 39, "weak": 9 / 39, "later": 0})
    assert "Left out 1 example whose" in ranking.warnings[0]


@pytest.mark.slow
def test_other_scales_and_directions_are_refused(ws, ds, field):
    def graded(top, **options):
        return ws.run(ds, lambda n: n, evaluators=[evalnb.evaluator(lambda output: top, name="grade", **options)])

    with pytest.raises(InvalidInputError, match="different scales"):
        evalnb.rank(graded(1, bounds=(0, 1)), graded(1, bounds=(0, 1)), graded(3, bounds=(1, 5)))
    with pytest.raises(InvalidInputError, match="whether a higher grade is better"):
        evalnb.rank(graded(1), graded(1, higher_is_better=False))
    assert "two scales" in " ".join(evalnb.rank(*field, scored(ws, ds, "percent", [40] * 40)).warnings)


def test_a_lower_score_leads_where_that_is_better(ws, ds):
    def losses(name, loss):
        rows = [{"example_id": f"n{n}", "loss": loss + n} for n in range(40)]
        return ws.record(ds, rows, name=name, scores="loss", lower_is_better="loss")

    assert by_name(evalnb.rank(losses("high", 2), losses("low", 1)), "tied_for_best") == {"low": True, "high": False}


@pytest.mark.slow
def test_bad_arguments_are_refused(ws, numbers, field):
    with pytest.raises(InvalidInputError, match="two or more"):
        evalnb.rank(field)
    with pytest.raises(InvalidInputError, match="more than once"):
        evalnb.rank(*field, field[0])
    with pytest.raises(InvalidInputError, match="different datasets"):
        evalnb.rank(*field, scored(ws, numbers(2, "other"), "other", [1, 1]))
    with pytest.raises(NotFoundError, match="Did you mean 'score'"):
        evalnb.rank(*field, metric="scor")


@pytest.mark.slow
def test_the_compare_tab_ranks_from_three_experiments_up(ws, field):
    assert "Leaderboard" not in User(CompareView(ws, field[:2])).text
    user = User(CompareView(ws, field))
    assert "top leads on score, with 90.0%, but close is tied with it for best." in user.text
    user.fill("Rank on", "cost")
    assert "weak is best on cost" in user.text
    exec(user.root.code, names := {"ws": ws})
    assert names["ranking"].metric == "cost"
