"""What changed, how many tries it took, and whether a win holds on unseen rows."""

from functools import partial

import numpy as np
import pytest
from support.endpoints import completion

import evalnb
from evalnb import evaluators as ev
from evalnb.errors import ConflictError, InvalidInputError
from evalnb.stats import paired

CHECKS = [ev.exact_match()]


def right_below(n, limit):
    return n if n % 100 < limit else -1


@pytest.fixture
def data(ws):
    rows = [{"id": f"n{n}", "n": n, "expected_output": n, "split": "dev" if n < 100 else "test"} for n in range(200)]
    dataset = ws.create_dataset("d", rows)
    return dataset.read(splits="dev"), dataset.read(splits="test")


@pytest.fixture
def run(ws, data):
    def run(limit, rows=data[0], **options):
        options = {"evaluators": CHECKS, "name": f"up to {limit}", "progress": False} | options
        return ws.run(rows, partial(right_below, limit=limit), **options)

    return run


def verdict(comparison):
    return comparison.to_frame()["verdict"][0]


def test_changes_name_the_prompt_the_model_and_each_parameter(ws, data, endpoint):
    def ask(text, model, **params):
        prompt = evalnb.Prompt(text, model=evalnb.ChatModel(model, base_url=endpoint.url, **params))
        return ws.run(data[0][:2], prompt, evaluators=CHECKS, name=model, progress=False)

    compared = evalnb.compare(ask("Say {{n}} now", "small", seed=1), ask("Write {{n}} now", "large", seed=1, top_p=0.5))
    assert compared.changes().fillna("").values.tolist() == [
        ["large", "prompt", "Say {{n}} now", "Write {{n}} now"],
        ["large", "model", "small", "large"],
        ["large", "top_p", "", 0.5],
    ]
    assert "<ins>Write</ins>" in compared.changes()._repr_html_()
    assert "<del>Say</del>" in compared.to_html()


@pytest.mark.slow
def test_changes_of_a_function_are_its_source_and_arguments(ws, data, run):
    other = ws.run(data[0], lambda n: n, evaluators=CHECKS, progress=False)
    assert evalnb.compare(run(50), run(60)).changes().values.tolist() == [["up to 60", "limit", 50, 60]]
    assert evalnb.compare(run(50), other).changes()["setting"].tolist() == ["source", "limit"]
    assert evalnb.compare(run(50), run(50)).changes().empty


@pytest.mark.slow
def test_attempts_count_each_candidate_once(ws, data, run):
    old, new = run(50), run(57)
    run(57, name="the same again")
    run(50, name="the baseline again")
    new.rescore(progress=False)
    run(51).archive()
    run(52, data[0][:49])  # under half of the examples
    run(53, evaluators=[ev.contains()])
    for _ in range(2):
        ws.record(data[0], [{"example_id": one.id, "output": 0} for one in data[0]], evaluators=CHECKS)
    assert evalnb.compare(old, new).attempts == 4


def test_functions_that_differ_unseen_count_apart(ws, data, run):
    def looking_up(table):
        return lambda n: table[n]

    tries = [ws.run(data[0], looking_up([k] * 100), evaluators=CHECKS, name=f"try {k}") for k in range(3)]
    assert evalnb.compare(run(50), tries[0]).attempts == 3


@pytest.mark.slow
def test_a_win_that_would_not_survive_the_attempts_keeps_its_verdict_and_says_so(run):
    old, new, far = run(50), run(58), run(90)
    assert evalnb.compare(old, new).warnings == []
    for limit in range(40, 46):
        run(limit)
    compared = evalnb.compare(old, new)
    assert verdict(compared) == "better"
    assert compared.gate().status == "pass"
    assert "after 8 attempts on these rows that could be luck, so confirm it" in str(compared)
    assert "confirm(data)" in compared.warnings[0]
    assert verdict(evalnb.compare(old, new, attempts="all")) == "inconclusive"
    assert evalnb.compare(old, new, attempts=8).to_frame().equals(evalnb.compare(old, new, attempts="all").to_frame())
    assert evalnb.compare(old, far).warnings == []


@pytest.mark.slow
def test_confirm_runs_the_same_candidates_on_other_rows(ws, data, run):
    old, new = run(50), run(70)
    confirmed = evalnb.compare(old, new).confirm(data[1], progress=False)
    assert confirmed.to_frame()[["candidate", "n", "wins", "verdict"]].values.tolist() == [
        ["up to 70", 100, 20, "better"]
    ]
    assert confirmed.baseline.data[0].id == "n100"
    assert confirmed.warnings == []
    assert ws.experiment("up to 50") == old
    assert "used before, by 2 experiments" in evalnb.compare(old, new).confirm(data[1], progress=False).warnings[0]


def test_confirm_refuses_rows_that_were_used_and_their_copies(ws, data, run):
    compared = evalnb.compare(run(50), run(70))
    with pytest.raises(InvalidInputError, match="100 of the 200 rows to confirm on are among those"):
        compared.confirm(ws.dataset("d"))
    with pytest.raises(InvalidInputError, match="1 of the 2 rows to confirm on have the same inputs"):
        compared.confirm(ws.create_dataset("more", [{"n": 5}, {"n": 500}]))
    assert len(ws.experiments()) == 2


@pytest.mark.slow
def test_after_a_restart_confirm_asks_for_functions_and_checks_them(ws, data, run):
    compared = evalnb.compare(*(ws.experiment(run(limit).id) for limit in (50, 70)))
    given = {f"up to {limit}": partial(right_below, limit=limit) for limit in (50, 70)}
    with pytest.raises(InvalidInputError, match="candidates="):
        compared.confirm(data[1])
    with pytest.raises(ConflictError, match="up to 70 .* has changed"):
        compared.confirm(data[1], candidates=given | {"up to 70": partial(right_below, limit=99)})
    assert len(ws.experiments()) == 2
    assert verdict(compared.confirm(data[1], candidates=given, progress=False)) == "better"


@pytest.mark.slow
def test_confirm_makes_prompts_and_judges_of_pairs_again(ws, data, endpoint):
    def reply(request):
        text = request.body["messages"][-1]["content"]
        winner = "first" if text.find("good") < text.find("poor") else "second"
        return completion(f'{{"winner": "{winner}"}}' if "<first-" in text else text)

    endpoint.reply, model = reply, evalnb.ChatModel("local", base_url=endpoint.url)
    runs = [
        ws.run(data[0][:3], evalnb.Prompt(f"{word} {{{{n}}}}", model=model), name=word) for word in ("poor", "good")
    ]
    ws.judge_pairs(*runs, judge=ev.pairwise_judge(model=model), progress=False)
    confirmed = evalnb.compare(*map(ws.experiment, ("poor", "good"))).confirm(data[1][:10], progress=False)
    assert confirmed.to_frame()[["metric", "n", "mean"]].values.tolist() == [["preference", 10, 1]]


def test_a_stratified_sample_keeps_the_shares_and_grows_without_losing_a_row(ws):
    rows = ws.create_dataset("d", [{"n": n, "metadata.kind": "aaaaaabbbc"[n % 10]} for n in range(200)]).read()
    for seed in range(5):
        small, large = (rows.sample(n, stratify="metadata.kind", seed=seed) for n in (20, 50))
        assert small.counts("metadata.kind")["count"].tolist() == [12, 6, 2]
        assert {one.id for one in small} < {one.id for one in large}


def rates_of_false_wins(trials):
    """The best of 20 equal candidates on 100 pass/fail rows: as it is, allowing for the attempts, and confirmed."""
    random, wins = np.random.default_rng(0), []
    for _ in range(trials):
        seen, unseen = ((random.random((runs, 100)) < random.beta(2, 1, 100)).astype(float) for runs in (21, 2))
        gains = seen[1 + seen[1:].mean(axis=1).argmax()] - seen[0]
        tests = ((gains, 0.05), (gains, 0.05 / 20), (unseen[1] - unseen[0], 0.05))
        wins.append([paired.paired_test(values, 1, alpha).sign > 0 for values, alpha in tests])
    return np.mean(wins, axis=0)


def test_the_best_of_twenty_equal_candidates_rarely_wins_once_that_is_allowed_for():
    as_it_is, allowing, confirmed = rates_of_false_wins(trials := 4_000)
    bound = 0.025 + 2 * np.sqrt(0.025 * 0.975 / trials)
    assert as_it_is > 0.1
    assert allowing <= bound
    assert confirmed <= bound
