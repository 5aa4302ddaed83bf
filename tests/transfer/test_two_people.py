"""Two workspaces that share one dump lose nothing, whatever each does and in whatever order."""

import itertools
import json
import random
import shutil
import threading
from contextlib import suppress

import pandas as pd
import pytest

import evalnb
from evalnb import evaluators as ev
from evalnb.errors import ConflictError, EvalnbWarning, InvalidInputError
from evalnb.server.config import Config
from evalnb.server.mirror import Mirror

STORAGES = pytest.mark.parametrize("storage", ["file", "sqlite"])
serial = itertools.count()


def answering(ws, name="run", *, cancels_after=None, fails_on=(), is_unique=False):
    """To a resume, these are all one candidate."""
    calls = itertools.count(1)

    @evalnb.candidate(version=1)
    def answer(n):
        if next(calls) == cancels_after:
            ws.experiment(name).cancel()
        if n in fails_on:
            raise ValueError("down")
        return evalnb.Output(f"answer {next(serial)}" if is_unique else 2 * n, cost=1)

    return answer


def start(ws, name="run", **how):
    candidate = answering(ws, name, **how)
    return ws.run(ws.dataset("numbers"), candidate, evaluators=[ev.exact_match()], name=name, progress=False)


def resume(ws, name="run", **how):
    return ws.experiment(name).resume(answering(ws, name, **how), progress=False)


def outputs(ws):
    return set(ws.sql("SELECT output FROM results WHERE output IS NOT NULL")["output"])


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def other(tmp_path):
    return evalnb.Workspace(tmp_path / "other")


@pytest.fixture
def shared(ws, other, numbers, tmp_path):
    """A dump that both have, of a dataset with two versions."""
    numbers(7).delete("n6")
    ws.dataset("numbers").tag("prod", "v1")
    ws.dump(tmp_path / "shared")
    other.load(tmp_path / "shared")
    return tmp_path / "shared"


@pytest.fixture
def cancelled(ws, other, shared):
    """That dump, with a run that was cancelled halfway."""
    assert start(ws, cancels_after=3).status == "cancelled"
    ws.dump(shared)
    other.load(shared)
    return shared


@pytest.mark.slow
@STORAGES
def test_a_load_takes_in_a_resumed_run_and_a_dump_never_erases_it(ws, other, numbers, tmp_path, storage):
    numbers(6)
    ours, shared = start(ws, cancels_after=3, fails_on=[1]), tmp_path / "shared"
    ws.dump(shared, storage=storage)
    other.load(shared)
    theirs = resume(other)
    other.dump(shared, storage=storage)
    before = files(shared)
    with pytest.raises(ConflictError, match="holds further results of 1 experiment that"):
        ws.dump(shared, storage=storage)
    assert files(shared) == before

    assert str(ws.load(shared)) == "0 datasets, 0 versions, 0 experiments, further results of 1 experiment"
    assert ours.status == "completed"
    assert ours.usage() == theirs.usage()
    pd.testing.assert_frame_equal(ours.to_frame(details=True), theirs.to_frame(details=True))
    pd.testing.assert_frame_equal(ws.experiments(), other.experiments())
    ws.dump(shared, storage=storage)
    assert files(shared) == before


@pytest.mark.slow
def test_an_older_dump_takes_nothing_away(ws, cancelled):
    run = resume(ws)
    assert ws.load(cancelled).continued == 0
    assert run.usage().results == 6


@pytest.mark.slow
def test_scores_that_a_resume_mended_are_taken_in(ws, other, shared):
    def judge(is_up):
        return evalnb.evaluator(version=1, name="judged")(lambda output: 1 / (is_up or output))

    rescored = start(ws).rescore([judge(is_up=False)])
    ws.dump(shared)
    other.load(shared)
    other.experiment(rescored.id).resume(evaluators=[judge(is_up=True)])
    other.dump(shared)
    assert rescored.usage().judge_errors == 1
    assert ws.load(shared).continued == 1
    assert rescored.usage().judge_errors == 0


@pytest.mark.slow
def test_a_failure_that_was_tried_again_is_not_brought_back(ws, other, shared):
    start(ws, fails_on=[0, 1])
    ws.dump(shared)
    other.load(shared)
    theirs = resume(other, fails_on=[0], cancels_after=1)
    assert other.load(shared).continued == 0
    other.dump(shared)
    ws.load(shared)
    assert ws.experiment("run").usage() == theirs.usage()


@pytest.mark.slow
@pytest.mark.parametrize("dumps_first", [False, True])
def test_what_was_paid_for_failures_here_outlasts_a_colleagues_resume(ws, other, shared, endpoint, dumps_first):
    model = evalnb.ChatModel("m", base_url=endpoint.url, prices=[1_000, 0])  # a dollar a call

    def failing_on(number):
        @evalnb.candidate(version=1)
        def answer(n):
            model("Hello")
            return 1 // (n != number)

        return answer

    ours = ws.run(ws.dataset("numbers"), failing_on(1), name="run", progress=False)
    ws.dump(shared)
    other.load(shared)
    for _ in range(2):
        ours.resume(failing_on(1), progress=False)
    other.experiment("run").resume(failing_on(None), progress=False)
    if dumps_first:
        ws.dump(shared)
        with pytest.raises(ConflictError, match="further results of 1 experiment"):
            other.dump(shared)
        assert other.load(shared).continued == 1
    other.dump(shared)
    ws.load(shared)
    assert ours.usage().cost == pytest.approx(len(endpoint.requests))
    ws.dump(shared)
    other.load(shared)
    assert other.experiments()["cost"].tolist() == pytest.approx([len(endpoint.requests)])


@pytest.mark.slow
def test_two_resumes_with_the_same_results_stay_one_experiment(ws, other, cancelled):
    resume(ws), resume(other)
    ws.dump(cancelled)
    for one in (other, ws, other):
        assert one.load(cancelled).warnings == []
        one.dump(cancelled)
    assert len(ws.experiments()) == len(other.experiments()) == 1
    assert ws.load(cancelled).continued == 0


@pytest.mark.slow
def test_two_resumes_with_different_results_are_both_kept(ws, other, cancelled):
    ours, theirs = resume(ws, is_unique=True), resume(other, is_unique=True)
    rescored, own, everything = ours.rescore([ev.contains()]), ours.to_frame(), outputs(ws) | outputs(other)
    other.dump(cancelled)
    with pytest.raises(ConflictError, match="further results"):
        ws.dump(cancelled)
    with pytest.warns(EvalnbWarning, match="Both are kept: yours as exp-0001, and the store's as exp-0003"):
        ws.load(cancelled)
    pd.testing.assert_frame_equal(ours.to_frame(), own)
    assert ws.load(cancelled).experiments == 0

    ws.dump(cancelled)
    assert other.load(cancelled).warnings == []
    assert outputs(ws) == outputs(other) == everything
    assert len(other.experiments()) == 3
    source = other.experiment(other.experiment(rescored.name).config["rescored_from"])
    assert source != theirs
    pd.testing.assert_frame_equal(source.to_frame(), own)


@pytest.mark.slow
def test_both_sides_of_a_git_conflict_can_be_kept_as_files(ws, other, cancelled, tmp_path):
    resume(ws, is_unique=True), resume(other, is_unique=True)
    ws.dump(cancelled)
    other.dump(tmp_path / "branch")
    shutil.copy(tmp_path / "branch/experiments/exp-0001.json", cancelled / "experiments/theirs.json")
    assert ws.load(cancelled).experiments == 1
    assert ws.load(cancelled).experiments == 0
    assert ws.dump(cancelled).experiments == 2
    assert other.load(cancelled).experiments == 1
    assert outputs(ws) == outputs(other)


@pytest.mark.slow
def test_a_run_that_is_going_on_is_left_alone_and_its_copy_in_the_dump_too(ws, other, cancelled):
    resume(other)
    other.dump(cancelled)
    go, before = threading.Event(), files(cancelled)
    waiting = evalnb.candidate(version=1)(lambda n: go.wait(60) and "late")
    run = ws.experiment("run").resume(waiting, background=True, force=True)
    try:
        with pytest.warns(EvalnbWarning, match="still running here"):
            ws.load(cancelled)
        Mirror(ws, Config(admin_key="a", trace_key="t", storage="file", store_path=cancelled))
        assert files(cancelled) == before
    finally:
        go.set()
        run.wait()
    assert ws.load(cancelled).experiments == 1


@pytest.mark.slow
def test_deleting_a_run_does_not_delete_what_a_colleague_added_unseen(ws, other, cancelled):
    resume(other)
    other.dump(cancelled)
    ws.experiment("run").delete()
    with pytest.raises(ConflictError, match="1 experiment"):
        ws.dump(cancelled)
    assert ws.load(cancelled, only_new=True).experiments == 1
    ws.experiment("run").delete()
    assert ws.dump(cancelled).experiments == 0


@pytest.mark.slow
@pytest.mark.parametrize("work", [start, lambda ws: ws.dataset("numbers").delete("n0")])
def test_nor_does_deleting_a_dataset(ws, other, shared, work):
    work(other)
    other.dump(shared)
    ws.delete_dataset("numbers")
    with pytest.raises(ConflictError, match="that this workspace lacks"):
        ws.dump(shared)
    assert ws.load(shared, only_new=True).datasets == 1
    ws.delete_dataset("numbers", cascade=True)
    assert ws.dump(shared).datasets == 0


@pytest.mark.slow
def test_a_file_stays_as_it_is_when_its_experiment_has_another_id_elsewhere(ws, other, shared):
    start(ws, "ours"), start(other, "theirs")
    other.dump(shared)
    first = files(shared)
    ws.load(shared)
    ws.dump(shared)
    second = files(shared)
    other.load(shared)
    other.dump(shared)
    assert first.items() < second.items()
    assert files(shared) == second


@pytest.mark.slow
@pytest.mark.parametrize("deleted", [["old"], ["old", "new"]])
def test_a_colleagues_verdicts_on_a_run_that_was_deleted_go_to_its_rescore(ws, other, shared, deleted):
    runs = {name: start(ws, name, is_unique=True) for name in ("old", "new")}
    ws.dump(shared)
    other.load(shared)
    theirs = other.experiment("old"), other.experiment("new")
    other.judge_pairs(*theirs, judge=lambda first: evalnb.Score("first", cost=1), progress=False)
    other.record_preferences([{"example_id": "n1", "first": "old", "second": "new", "winner": "tie"}], name="votes")
    other.dump(shared)
    for name in deleted:
        runs[name].rescore([ev.contains()], progress=False)
        runs[name].delete()
    with pytest.raises(ConflictError, match="holds 13 verdicts that"):
        ws.dump(shared)
    assert str(ws.load(shared, only_new=True)) == "0 datasets, 0 versions, 0 experiments, 13 verdicts"
    assert ws.load(shared, only_new=True).verdicts == 0
    assert ws.dump(shared).verdicts == 13
    frame = evalnb.compare(ws.experiment("old"), ws.experiment("new"), metrics=["preference", "votes"]).to_frame()
    assert frame["n"].tolist() == [6, 1]


@pytest.mark.slow
def test_a_rescore_on_a_later_version_takes_those_verdicts_but_for_the_corrected_example(ws, other, shared):
    runs = [start(ws, name, is_unique=True) for name in ("old", "new")]
    ws.dump(shared)
    other.load(shared)
    other.judge_pairs(other.experiment("old"), other.experiment("new"), judge=lambda first: "first", progress=False)
    other.dump(shared)
    ws.dataset("numbers").update({"n1": {"expected_output": 9}})
    for run in runs:
        run.rescore([ev.contains()], as_of="latest", progress=False)
        run.delete()
    with pytest.raises(ConflictError, match="holds 10 verdicts that"):
        ws.dump(shared)
    assert ws.load(shared, only_new=True).verdicts == 10
    assert "n1" not in set(ws.sql("SELECT example_id FROM preferences")["example_id"])
    assert ws.dump(shared).verdicts == 10


@pytest.mark.slow
def test_a_colleagues_vote_is_taken_in_with_a_word_if_it_overrules_one(ws, other, shared):
    start(ws, "a"), start(ws, "b", is_unique=True)
    ws.dump(shared)
    other.load(shared)
    for one, winner in ((ws, "first"), (other, "second")):
        one.record_preferences([{"example_id": "n0", "first": "a", "second": "b", "winner": winner}])
    other.dump(shared)
    with pytest.warns(EvalnbWarning, match="Replaced 1 verdict"):
        ws.load(shared)


def tags(ws):
    return [list(one) for one in ws.dataset("numbers").versions()["tags"]]


@STORAGES
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda ds: ds.tag("prod", "v2"), [[], ["prod"]]),
        (lambda ds: ds.tag("new", "v2"), [["prod"], ["new"]]),
        (lambda ds: ds.untag("prod"), [[], []]),
    ],
)
def test_a_colleagues_tag_is_not_overwritten(ws, other, shared, storage, change, expected):
    change(other.dataset("numbers"))
    other.dump(shared, storage=storage)
    with pytest.raises(ConflictError, match="holds 1 tag that"):
        ws.dump(shared, storage=storage)
    ws.load(shared, storage=storage, only_new=True)
    ws.dump(shared, storage=storage)
    assert tags(ws) == expected


def test_a_tag_that_a_colleague_moved_back_is_not_taken_for_an_old_one(ws, other, shared):
    ws.dataset("numbers").tag("prod", "v2")
    ws.dump(shared)
    other.load(shared)
    other.dataset("numbers").tag("prod", "v1")
    other.dump(shared)
    with pytest.raises(ConflictError, match="1 tag"):
        ws.dump(shared)
    with pytest.warns(EvalnbWarning, match="moved the tag 'prod' from v2 to v1"):
        ws.load(shared, only_new=True)


def test_a_tag_that_both_moved_is_warned_of(ws, other, shared):
    other.dataset("numbers").tag("prod", "v2")
    other.dump(shared)
    ws.dataset("numbers").delete("n0")
    ws.dataset("numbers").tag("prod")
    with pytest.raises(ConflictError, match="1 tag"):
        ws.dump(shared)
    with pytest.warns(EvalnbWarning, match="kept the tag 'prod' on the newer v3. The store has it on v2"):
        ws.load(shared)
    ws.dump(shared)
    with pytest.warns(EvalnbWarning, match="from v2 to v3"):
        other.load(shared, only_new=True)


@pytest.mark.slow
def test_two_notes_on_one_version_are_both_kept(ws, other, shared):
    for one, note in ((ws, "Ours"), (other, "Theirs")):
        one.dataset("numbers").delete("n0", note=note)
        one.save_prompt("p", "{{n}}", note=note)
        one.create_dataset("d", description=note)
    other.dump(shared)
    with pytest.raises(ConflictError, match="holds 2 notes, 1 prompt note that"):
        ws.dump(shared)
    assert len(ws.load(shared).warnings) == 3
    ws.dump(shared)
    other.load(shared)
    for one in (ws, other):
        assert one.dataset("numbers").versions()["note"].iloc[-1] == "Theirs\nOurs"
        assert one.prompts()["note"].tolist() == ["Theirs\nOurs"]
        assert one.dataset("d").description == "Theirs\nOurs"


@pytest.mark.slow
def test_an_edited_experiment_is_not_taken_for_the_one_that_was_dumped(ws, cancelled):
    path = cancelled / "experiments/exp-0001.json"
    path.write_text(path.read_text().replace('"outputs": 4', '"outputs": 5'))
    with pytest.raises(ConflictError, match="further results"):
        ws.dump(cancelled)
    ws.dump(cancelled, force=True)
    assert json.loads(path.read_text())["results"][2]["outputs"] == 4


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_nothing_is_lost_in_any_order(ws, other, shared, tmp_path, seed):
    rng, made, dumped = random.Random(seed), {ws: set(), other: set()}, set()

    def how():
        fails_on = rng.sample(range(6), rng.randrange(2))
        return {"cancels_after": rng.choice([1, 1, 2, None]), "fails_on": fails_on, "is_unique": rng.random() < 0.7}

    def some_run(one):
        runs = one.sql("SELECT experiment_id FROM experiments WHERE (config->>'rescored_from') IS NULL ORDER BY 1")
        return rng.choice(list(runs["experiment_id"]))

    def rescore(one):
        marking = evalnb.evaluator(version=1, name="marked")(lambda: evalnb.Score(1, f"score {next(serial)}"))
        with suppress(InvalidInputError):  # it has no outputs
            one.experiment(some_run(one)).rescore([marking], progress=False)

    def dump(one):
        before = files(shared)
        try:
            one.dump(shared)
        except ConflictError:
            assert files(shared) == before

    def work_in(one):
        marks = "SELECT comment FROM scores WHERE metric = 'marked'"
        return set(one.sql(f"SELECT output::VARCHAR AS work FROM results WHERE output NOTNULL UNION {marks}")["work"])

    def work_in_the_dump():
        found = [one for path in shared.glob("experiments/*") for one in json.loads(path.read_bytes())["results"]]
        comments = {score["comment"] for one in found for score in one["results"] if score["key"] == "marked"}
        return {json.dumps(one["outputs"]) for one in found if one["outputs"] is not None} | comments

    start(ws, cancels_after=1)
    ws.dump(shared)
    other.load(shared)
    actions = {
        lambda one: start(one, f"run {next(serial)}", **how()): 1,
        lambda one: resume(one, some_run(one), **how()): 6,
        rescore: 1,
        dump: 4,
        lambda one: one.load(shared, only_new=rng.random() < 0.5): 3,
    }
    for action in rng.choices(list(actions), list(actions.values()), k=20):
        action(one := rng.choice([ws, other]))
        assert made[one] <= work_in(one)
        assert dumped <= work_in_the_dump()
        made[one], dumped = work_in(one), work_in_the_dump()

    for one in (ws, other, ws):
        one.load(shared)
        one.dump(shared)
    assert work_in(ws) == work_in(other) == work_in_the_dump() == made[ws] | made[other]
    settled = files(shared)
    for one in (other, ws):
        assert str(one.load(shared)) == "0 datasets, 0 versions, 0 experiments"
        one.dump(shared)
        assert files(shared) == settled
