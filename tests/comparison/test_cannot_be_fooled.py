import numpy as np
import pytest
from support.scored import scored

import evalnb
from evalnb import compare
from evalnb import evaluators as ev
from evalnb.errors import GateError, InvalidInputError, NotFoundError

CHECKS = [ev.exact_match()]


def first(comparison):
    return comparison.to_frame().iloc[0]


def mostly(n):
    return 2 * n if n % 10 else -1


@pytest.mark.slow
def test_corrected_references_are_no_gain(ws, numbers):
    ds = numbers(200)
    old = ws.run(ds, mostly, evaluators=CHECKS)
    ds.update({f"n{n}": {"expected_output": -1} for n in range(0, 200, 10)})
    comparison = compare(old, new := ws.run(ds, mostly, evaluators=CHECKS))
    row = first(comparison)
    assert row.n == 180
    assert row.excluded == 20
    assert row.delta == 0
    assert row.verdict == "inconclusive"
    assert "20 examples whose reference changed" in comparison.warnings[0]
    assert "rescore(evaluators, as_of='v2')" in comparison.warnings[0]
    rescored = first(compare(old.rescore(as_of="v2"), new))
    assert rescored.n == 200
    assert rescored.delta == 0
    assert rescored.candidate == "mostly (exp-0002)"


def test_crashing_on_the_hard_rows_never_wins(ws, numbers):
    ds = numbers(200)
    old, new = (
        ws.run(ds, mostly, evaluators=CHECKS),
        ws.run(ds, lambda n: 2 * n if n % 10 else 1 / 0, evaluators=CHECKS),
    )
    for pair in ((old, new), (new, old)):
        assert first(compare(*pair)).verdict == "incomplete"
        assert compare(*pair).gate("exact_match", margin=0.5, max_errors=99).status == "inconclusive"
    at_worst = first(compare(old, new, errors="worst"))
    assert at_worst.n == 200
    assert at_worst.delta == 0
    assert at_worst.verdict == "inconclusive"


def test_a_failure_that_cannot_matter_leaves_the_verdict_but_holds_the_gate(ws, numbers):
    ds = numbers(100)
    comparison = compare(scored(ws, ds, "a", [0] * 100), scored(ws, ds, "b", [1] * 100, error=["boom"] + [None] * 99))
    assert first(comparison).verdict == "better"
    assert comparison.gate().status == "inconclusive"
    assert comparison.gate(max_errors=1).status == "pass"


@pytest.mark.slow
def test_unfinished_results_count_as_failures_and_none_does_not(ws, numbers):
    ds = numbers(100)
    base = scored(ws, ds, "a", [0] * 20 + [1] * 80)
    partial = ws.record(ds, [{"example_id": f"n{n}", "score": 1} for n in range(20)], name="b", scores="score")
    assert first(compare(base, partial)).verdict == "incomplete"
    not_applicable = first(compare(base, scored(ws, ds, "c", [1] * 20 + [None] * 80)))
    assert not_applicable.verdict == "better"
    assert not_applicable.excluded == 80


def test_any_failure_on_a_metric_without_bounds_is_incomplete(ws, numbers):
    ds = numbers(50)
    assert (
        first(compare(scored(ws, ds, "a", [2] * 50), scored(ws, ds, "b", [9] * 50, error=["x"] + [None] * 49))).verdict
        == "incomplete"
    )


def test_rows_are_paired_by_id_and_edited_inputs_are_left_out(ws, numbers):
    ds = numbers(30)
    old = ws.run(ds, mostly, evaluators=CHECKS)
    ds.replace([{"n": 99}, *ds])
    ds.update({"n1": {"n": 10}, "n2": {"metadata.parity": "edited"}})
    comparison = compare(old, ws.run(ds, mostly, evaluators=CHECKS))
    assert comparison.regressions("exact_match").empty
    assert first(comparison).n == 29
    assert "1 example whose inputs changed" in comparison.warnings[0]


def test_a_topic_that_broke_inside_a_rising_average_is_named(ws):
    ds = ws.create_dataset("d", [{"q": n, "metadata.Topic": ["billing", "a", "b", "c"][n // 50]} for n in range(200)])
    comparison = compare(scored(ws, ds, "old", [1] * 180 + [0] * 20), scored(ws, ds, "new", [0] * 10 + [1] * 190))
    row = first(comparison)
    assert row.delta == 0.05
    assert row.verdict == "inconclusive"
    assert row.wins == 20
    assert row.losses == 10
    assert dict(comparison.slices("metadata.topic")[["slice", "verdict"]].values) == {
        "a": "inconclusive",
        "b": "inconclusive",
        "billing": "worse",
        "c": "better",
    }
    assert "new is worse on score where metadata.Topic is billing: -20.0 points" in comparison._repr_html_()
    assert "examples would settle a gap of 5.0" in str(comparison)
    assert len(comparison.regressions(where={"topic": "billing"})) == 10
    assert comparison.improvements(where={"topic": "billing"}).empty
    assert comparison.examples_needed("score", delta=0.05) == pytest.approx(7.849 * 0.1482 / 0.05**2, abs=2)


@pytest.mark.slow
def test_small_and_identical_runs(ws, numbers):
    two, five, hundred = numbers(2, "two"), numbers(5, "five"), numbers(100)
    row = first(compare(scored(ws, two, "a", [0, 0]), scored(ws, two, "b", [1, 1])))
    assert row.delta == 1
    assert round(row.p_value, 3) == 0.391
    assert row.verdict == "inconclusive"
    assert row.wins == 2
    assert scored(ws, five, "c", [1] * 5).summary().loc[0, ["low", "high"]].tolist() == pytest.approx(
        [0.566, 1], abs=5e-4
    )
    row = first(compare(scored(ws, hundred, "d", [0, 1] * 50), scored(ws, hundred, "e", [0, 1] * 50)))
    assert [row.low, row.high] == pytest.approx([-0.02764, 0.02764], abs=6e-6)
    assert row.p_value == pytest.approx(1)
    assert np.isnan(first(compare(scored(ws, five, "f", [7] * 5), scored(ws, five, "g", [7] * 5))).low)


def test_verdicts_follow_the_metrics_direction_and_duration_and_cost_compare(ws, numbers):
    size = evalnb.evaluator(name="size", higher_is_better=False)(lambda output: output)
    ds = numbers(40)
    old, new = (ws.run(ds, lambda n, by=by: evalnb.Output(n + by, cost=1 / by), evaluators=[size]) for by in (9, 2))
    frame = compare(old, new, metrics=["size", "cost", "duration"]).to_frame()
    assert list(frame["verdict"][:2]) == ["better", "worse"]
    assert list(frame["wins"][:2]) == [40, 0]
    assert frame.loc[0, "delta"] == -7
    assert frame.loc[2, "n"] == 40


def test_more_tests_and_clusters_widen_the_interval(ws):
    ds = ws.create_dataset("d", [{"q": n, "metadata.doc": n // 10} for n in range(100)])
    a, b = scored(ws, ds, "a", [0] * 100), scored(ws, ds, "b", [1] * 20 + [0] * 80)
    alone = first(compare(a, b))
    among = first(compare(a, b, a))
    assert among.p_value == pytest.approx(2 * alone.p_value)
    assert among.low < alone.low
    assert alone.verdict == "better"
    assert first(compare(a, b, cluster="metadata.doc")).verdict == "inconclusive"


@pytest.mark.slow
def test_the_gate_passes_fails_or_cannot_tell_and_lists_the_worst(ws, numbers):
    ds = numbers(200)
    base, same, worse = (
        scored(ws, ds, name, [0] * broken + [1] * (200 - broken))
        for name, broken in (("base", 0), ("same", 0), ("worse", 30))
    )
    assert compare(base, same).gate("score", margin=0.02).check() is None
    assert compare(base, same).gate("score").status == "inconclusive"
    assert compare(base, same, worse).gate("score", margin=0.02).status == "fail"
    assert compare(base, worse).gate("score", margin=0.5).status == "pass"
    with pytest.raises(GateError, match="(?s)Worst of 30 regressions:\n  n0: 1 -> 0; n='0'.*worse says 0"):
        compare(base, worse).gate("score", margin=0.02).check()
    assert not compare(base, scored(ws, ds, "nothing", [None] * 200)).gate("score", margin=1)


@pytest.mark.slow
def test_there_is_no_empty_success(ws, numbers):
    ds = numbers(4)
    a = scored(ws, ds.read()[:2], "a", [1, 1])
    with pytest.raises(InvalidInputError, match="different datasets"):
        compare(a, scored(ws, numbers(2, "other"), "b", [1, 1]))
    with pytest.raises(InvalidInputError, match="no shared metric"):
        compare(a, scored(ws, ds, "c", [1] * 4, metric="another"))
    with pytest.raises(NotFoundError, match="Did you mean 'score'"):
        compare(a, a, metrics="scores")
    apart = compare(a, scored(ws, ds.read()[2:], "d", [1, 1]))
    assert "no shared examples" in apart.warnings[0]
    assert "no shared examples" in apart.to_html()


def test_a_changed_evaluator_is_warned_of(ws, numbers):
    ds = numbers()
    runs = [ws.run(ds, mostly, evaluators=[ev.exact_match(strip=strip)]) for strip in (True, False)]
    assert "the evaluator differs" in compare(*runs).warnings[0]


def test_regressions_are_filtered_as_a_dataset_is(ws, numbers):
    cmp = ws.run_all(numbers(4), {"old": lambda n: 2 * n, "new": lambda n: -1}, evaluators=[ev.exact_match()])
    for wanted in ((1,), np.int64(1), {1}):
        assert list(cmp.regressions(where={"metadata.parity": wanted})["example_id"]) == ["n1", "n3"]


def test_a_single_cluster_gives_no_verdict_overall_or_in_a_slice(ws):
    ds = ws.create_dataset("d", [{"q": n, "metadata.doc": f"d{n % 4}", "metadata.lang": "en"} for n in range(2000)])
    rng = np.random.default_rng(0)
    a, b = (scored(ws, ds, name, rng.random(2000) < 0.7) for name in "ab")
    whole = compare(a, b, cluster="metadata.lang")
    assert first(whole).verdict == "inconclusive"
    assert whole.gate(margin=0.5).status == "inconclusive"
    assert "1 cluster can settle little" in whole.warnings[0]
    assert compare(a, b, cluster="metadata.doc").slices("metadata.doc")["low"].isna().all()


def test_runs_that_disagree_on_a_metrics_direction_are_refused(ws, numbers):
    ds, rows = numbers(100), [{"example_id": f"n{n}", "toxic": 0} for n in range(100)]
    toxic = evalnb.evaluator(name="toxic", higher_is_better=False)(lambda output: output < 40)
    new = ws.run(ds, lambda n: n, evaluators=[toxic])
    with pytest.raises(InvalidInputError, match="lower_is_better="):
        compare(ws.record(ds, rows, scores="toxic"), new)
    assert first(compare(ws.record(ds, rows, scores="toxic", lower_is_better="toxic"), new)).verdict == "worse"
    with pytest.raises(InvalidInputError, match="not in scores"):
        ws.record(ds, rows, scores="toxic", lower_is_better="toxik")


def test_a_partial_run_is_told_of_once_for_the_metrics_that_it_affects_alike(ws, numbers):
    ds, rows = numbers(10), [{"example_id": f"n{n}", "p": 1, "q": 1, "size": n, "r": 1} for n in range(10)]
    whole, partial = (ws.record(ds, rows[:n], name=f"of {n}", scores=["p", "q", "size", "r"]) for n in (10, 3))
    told = [one.partition(":")[0] for one in compare(whole, partial).warnings if "unfinished" in one]
    assert told == ["of 3, p, q and r", "of 3, size"]


def test_scores_that_are_missing_are_always_explained(ws, numbers):
    ds = numbers(10)

    def record(score, failed=None):
        cells = [(n, turn) for n in range(10) for turn in range(2)]
        rows = [{"example_id": f"n{n}", "repetition": t, "s": score(n, t), "error": n == failed} for n, t in cells]
        return ws.record(ds, rows, scores="s")

    old = record(lambda n, turn: turn)
    assert "some repetitions of 10 examples" in compare(old, record(lambda n, turn: turn or None)).gate().message
    notes = " ".join(compare(old, record(lambda n, turn: None if n < 4 else turn, failed=9)).warnings)
    assert "2 results failed" in notes
    assert "4 examples that only one side" in notes


def test_a_change_in_what_the_evaluator_uses_is_named(ws, numbers):
    def below(limit):
        def small(output):
            return output < limit

        return small

    def gold(output, metadata):
        return output == metadata["gold"]

    ds = ws.create_dataset("d", [{"id": n, "n": n, "metadata.gold": -1} for n in range(20)])
    old = ws.run(ds, lambda n: n, evaluators=[below(5), gold])
    assert compare(old, ws.run(ds, lambda n: n, evaluators=[below(5), gold])).warnings == []
    ds.update({str(n): {"metadata.gold": n} for n in range(15)})
    first_note, second_note = compare(old, ws.run(ds, lambda n: n, evaluators=[below(20), gold])).warnings
    assert "small: what the evaluator uses ('limit') differs" in first_note
    assert "gold: the evaluator reads metadata, and that of 15 examples differs" in second_note


def test_a_candidate_that_never_answers_is_incomplete_on_a_dicts_metrics(ws, numbers):
    candidates = {"old": lambda n: n, "broken": lambda: 1 / 0, "new": lambda n: n + 1}
    comparison = ws.run_all(
        numbers(20), candidates, evaluators=[evalnb.evaluator(name="r")(lambda output: {"odd": output % 2})]
    )
    assert list(comparison.to_frame()["metric"]) == ["odd", "odd"]
    assert list(comparison.to_frame()["verdict"]) == ["incomplete", "inconclusive"]
