"""Macro-F1, pass@k, retrieval and functions of the frame, against published values and other libraries."""

import random

import ir_measures
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sklearn

import evalnb
from evalnb import evaluators as ev
from evalnb.errors import InvalidInputError
from evalnb.stats.jackknife import Predictions


def recorded(ws, ds, outputs, evaluators, name="run"):
    rows = [{"example_id": example.id, "output": output} for example, output in zip(ds, outputs, strict=True)]
    return ws.record(ds, rows, name=name, evaluators=evaluators, progress=False)


def labelled(ws, references, name="d"):
    rows = [{"n": n, "expected_output": one, "metadata.half": n % 2} for n, one in enumerate(references)]
    return ws.create_dataset(name, rows)


def means(exp, **options):
    return dict(exp.summary(**options)[["metric", "mean"]].values)


@pytest.mark.slow
def test_pandalm(ws, data):
    labels = pd.read_csv(data / "pandalm/labels.csv")
    ds = labelled(ws, labels["majority"])
    gpt, panda = (
        recorded(ws, ds, labels[name].replace("garbage", "tie"), [ev.classification()], name)
        for name in ("gpt-3.5-turbo", "pandalm-7b")
    )
    assert means(gpt) == pytest.approx({"accuracy": 0.7107, "macro_f1": 0.5755, "valid_label": 1}, abs=5e-5)
    assert means(panda) == pytest.approx({"accuracy": 0.6677, "macro_f1": 0.5743, "valid_label": 1}, abs=5e-5)
    assert [one.classes()["precision"].mean() for one in (gpt, panda)] == pytest.approx([0.5879, 0.5738], abs=5e-5)

    published = {
        "macro_f1": (-0.00123, -0.04765, 0.04519, 0.9585),
        "accuracy": (-0.04304, -0.07489, -0.01102, 0.008435),
    }
    for metric, (*figures, p_value) in published.items():
        row = evalnb.compare(gpt, panda, metrics=metric).to_frame().iloc[0]
        assert [row.delta, row.low, row.high] == pytest.approx(figures, abs=6e-6)
        assert row.p_value == pytest.approx(p_value, rel=1e-3)

    raw = recorded(ws, ds, labels["gpt-3.5-turbo"], [ev.classification()])
    assert means(raw) == pytest.approx({"accuracy": 0.6977, "macro_f1": 0.5274, "valid_label": 974 / 999}, abs=5e-5)


def test_tau_bench(ws, data):
    rewards = pd.read_csv(data / "taubench/rewards.csv").rename(
        columns={"task_id": "example_id", "trial": "repetition"}
    )
    ds = ws.create_dataset("airline", [{"id": task, "task": task} for task in range(50)])
    exp = ws.record(ds, rewards, scores="reward")
    found = means(exp, metrics=[f"pass^{k}(reward)" for k in (1, 2, 3, 4)])
    assert list(found.values()) == pytest.approx([0.420, 0.273, 0.220, 0.200], abs=5e-4)


@pytest.mark.parametrize(
    ("qrels", "published"),
    [
        (
            "qrels.txt",
            {"ndcg@10": 0.3016, "mrr": 0.4064, "precision@10": 0.3, "recall@10": 0.0317, "recall@100": 0.498},
        ),
        ("qrels-graded.txt", {"ndcg@10": 0.2656}),
    ],
)
def test_trec(ws, data, qrels, published):
    judged = pd.read_csv(data / "trec" / qrels, sep=r"\s+", names=["topic", "_", "doc", "grade"])
    run = pd.read_csv(data / "trec/run.txt", sep=r"\s+", names=["topic", "_", "doc", "rank", "score", "tag"])
    ranked = run.sort_values(["score", "doc"], ascending=False).groupby("topic")["doc"].agg(list)
    grades = [dict(own[["doc", "grade"]].values) for _, own in judged.groupby("topic")]
    found = means(recorded(ws, labelled(ws, grades), ranked, [ev.retrieval(), ev.retrieval(k=100)]))
    assert {name: found[name] for name in published} == pytest.approx(published, abs=5e-5)


def test_retrieval_agrees_with_ir_measures():
    rng, ids = random.Random(0), [f"d{n}" for n in range(12)]
    oracle = {"recall@5": ir_measures.R @ 5, "precision@5": ir_measures.P @ 5, "ndcg@5": ir_measures.nDCG @ 5}
    oracle["mrr"] = ir_measures.RR
    for _ in range(200):
        grades = {one: rng.randint(0, 3) for one in rng.sample(ids, rng.randint(1, 8))}
        ranking = rng.sample(ids, rng.randint(1, 10))
        scores = {one: -float(rank) for rank, one in enumerate(ranking)}
        theirs = ir_measures.calc_aggregate(oracle.values(), {"q": grades}, {"q": scores})
        ours = ev.retrieval(5)(ranking, {"value": grades})
        assert {name: ours[name].value for name in oracle} == pytest.approx({n: theirs[m] for n, m in oracle.items()})


@pytest.mark.parametrize(
    ("output", "reference", "mrr"),
    [
        (["a", "a", "b"], ["b"], 1 / 2),
        ([], ["b"], 0),
        ([1, 2.0], "2", 1 / 2),
        ('```json\n["a", "b"]\n```', '["b"]', 1 / 2),
        ("a, c, b", "b, d", 1 / 3),
        ({"answer": [{"id": "a", "text": "…"}, {"metadata": {"id": "b"}}], "k": 2}, [{"id": "b", "grade": 2}], 1 / 2),
        (["a", "b"], [["a", 0], ["b", 1]], 1 / 2),
    ],
)
def test_rankings_and_references_in_their_usual_shapes(output, reference, mrr):
    assert ev.retrieval(1)(output, {"value": reference})["mrr"].value == mrr


def test_a_sentence_is_no_ranking():
    with pytest.raises(InvalidInputError, match="field="):
        ev.retrieval()({"answer": "It is Paris", "ids": ["a"]}, {"value": ["a"]})


@pytest.mark.parametrize("seed", range(3))
def test_classification_agrees_with_scikit_learn(ws, seed):
    rng, names = random.Random(seed), [f"class_{letter}" for letter in "bcdefghijk"]
    truth = rng.choices(names, weights=range(1, 11), k=60)
    given = [one if rng.random() < 0.6 else rng.choice([*names, "no idea"]) for one in truth]
    exp, present = recorded(ws, labelled(ws, truth), given, [ev.classification(names)]), sorted(set(truth))
    assert means(exp)["macro_f1"] == pytest.approx(sklearn.f1_score(truth, given, labels=present, average="macro"))
    theirs = sklearn.precision_recall_fscore_support(truth, given, labels=present, zero_division=0)
    assert pytest.approx(np.array(theirs)) == exp.classes().sort_values("label").iloc[:, 1:].to_numpy().T
    half = exp.slices("half", metric="macro_f1").set_index("slice").loc["0", "mean"]
    assert half == pytest.approx(
        sklearn.f1_score(truth[::2], given[::2], labels=sorted(set(truth[::2])), average="macro")
    )


def test_the_quick_jackknife_equals_leaving_each_example_out():
    rng = np.random.default_rng(0)
    example = np.sort(np.append(np.arange(25), rng.integers(0, 25, 30)))  # some have several repetitions
    expected, predicted = rng.integers(0, 12, 25)[example], rng.integers(-1, 12, 55)
    weights = 1 / np.bincount(example)[example]

    def macro_f1(kept):
        options = {"labels": np.unique(expected[kept]), "sample_weight": weights[kept], "average": "macro"}
        return sklearn.f1_score(expected[kept], predicted[kept], **options)

    left_out = np.array([macro_f1(example != one) for one in range(25)])
    slow = macro_f1(example >= 0) + 24 * (left_out.mean() - left_out)
    assert Predictions(example, expected, predicted, 12).macro_f1(25) == pytest.approx(slow)


def test_labels_come_from_the_whole_version_and_follow_a_rescore(ws):
    ds = labelled(ws, ["cat", "Cat", "dog"])
    exp = ws.run(ds.read()[:2], lambda n: ["dog", "bird"][n], evaluators=[ev.classification()])
    assert exp.confusion().fillna("invalid").values.tolist() == [["Cat", "invalid", 1], ["Cat", "dog", 1]]
    ds.update({ds.read()[1].id: {"expected_output": "bird"}})
    assert means(exp.rescore(as_of="latest"))["accuracy"] == 0.5


def test_crashes_on_a_hard_class_do_not_pass_for_a_better_macro_f1(ws):
    truth = ["easy"] * 40 + ["fine"] * 40 + ["hard"] * 20
    ds = labelled(ws, truth)
    old = ws.run(ds, lambda n: truth[n] if n < 80 else "easy", evaluators=[ev.classification()])
    new = ws.run(ds, lambda n: truth[:80][n], evaluators=[ev.classification()])
    assert means(new)["macro_f1"] == 1
    assert means(new, errors="worst")["macro_f1"] == pytest.approx(2 / 3)
    assert list(evalnb.compare(old, new, metrics="macro_f1").to_frame()["verdict"]) == ["incomplete"]
    assert new.gate("macro_f1", at_least=0.8, max_errors=20).status == "inconclusive"


def repeated(ws, ds, passes, name):
    rows = [
        {"example_id": example.id, "repetition": n, "ok": n < count, "error": "crash" if count < 0 else None}
        for example, count in zip(ds, passes, strict=True)
        for n in range(4)
    ]
    return ws.record(ds, rows, name=name, scores="ok")


@pytest.mark.slow
def test_pass_at_k_is_a_metric_like_any_other(ws):
    ds = labelled(ws, range(60))
    steady, lucky = repeated(ws, ds, [4, 0] * 30, "steady"), repeated(ws, ds, [2] * 60, "lucky")
    assert means(lucky, metrics=["pass@2(ok)", "pass^2(ok)"]) == pytest.approx(
        {"pass@2(ok)": 5 / 6, "pass^2(ok)": 1 / 6}
    )
    comparison = evalnb.compare(steady, lucky, metrics=["ok", "pass@4(ok)", "pass^4(ok)"])
    assert list(comparison.to_frame()["verdict"]) == ["inconclusive", "better", "worse"]
    assert len(comparison.regressions("pass^4(ok)")) == 30
    assert evalnb.compare(steady, lucky).gate("pass^4(ok)").status == "fail"
    assert list(steady.slices("half", metric="pass@2(ok)")["mean"]) == [0, 1]
    assert ws.plot_history(ds, metric="pass@4(ok)").data[1].y == (100,)


@pytest.mark.parametrize("name", ["pass@5(ok)", "pass@0(ok)", "pass@2(duration)", "pass@2(pass@2(ok))"])
def test_pass_at_k_needs_passes_and_repetitions(ws, name):
    with pytest.raises(InvalidInputError, match=r"pass@\d"):
        repeated(ws, labelled(ws, [1, 2]), [1, 2], "run").summary(metrics=name)


def auc(frame):
    return sklearn.roc_auc_score(frame["expected_output"], frame["output"])


@pytest.mark.slow
def test_a_function_of_the_frame_gets_an_interval_a_verdict_slices_and_a_gate(ws):
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 300)
    ds = labelled(ws, truth)
    weak, strong = (truth * gap + rng.normal(size=300) for gap in (0.5, 2))
    old, new = recorded(ws, ds, weak, [], "old"), recorded(ws, ds, strong, [], "new")
    comparison = evalnb.compare(old, new, metrics=[auc])
    row = comparison.to_frame().iloc[0]
    assert (row.metric, row.n, row.verdict) == ("auc", 300, "better")
    assert row.delta == pytest.approx(sklearn.roc_auc_score(truth, strong) - sklearn.roc_auc_score(truth, weak))
    assert comparison.gate(auc).status == "pass"
    assert "auc" in comparison.to_html()
    assert new.gate(auc, at_least=0.8).status == "pass"
    assert new.slices("expected_output", metric=auc)["mean"].isna().all()
    with pytest.raises(InvalidInputError, match="no example has a score of its own"):
        comparison.regressions(auc)


def test_a_function_can_be_better_when_lower_and_cannot_vouch_for_failures(ws):
    @evalnb.evaluator(higher_is_better=False)
    def rmse(frame):
        return np.sqrt(((frame["output"] - frame["expected_output"]) ** 2).mean())

    ds = labelled(ws, range(40))
    old, new, crashing = (ws.run(ds, f) for f in (lambda n: n + n % 5, lambda n: n, lambda n: n + 0 / n))
    assert list(evalnb.compare(old, new, crashing, metrics=rmse).to_frame()["verdict"]) == ["better", "incomplete"]


def test_a_function_that_fails_says_why(ws):
    exp = ws.run(labelled(ws, [1, 2]), lambda n: n)
    with pytest.raises(InvalidInputError, match="KeyError: 'guess'"):
        exp.summary(metrics=lambda frame: frame["guess"].mean())
