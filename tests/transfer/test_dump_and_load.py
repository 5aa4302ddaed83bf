import json
import threading

import pandas as pd
import pytest

import evalnb
from evalnb import evaluators as ev
from evalnb.errors import ConflictError, EvalnbWarning, InvalidInputError, NotFoundError, StorageError
from evalnb.transfer import arrivals, datasets, dumping


@pytest.fixture
def other(tmp_path):
    return evalnb.Workspace(tmp_path / "other")


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize("storage", ["file", "sqlite"])
def test_everything_survives_the_round_trip_and_loading_twice_adds_nothing(ws, other, numbers, tmp_path, storage):
    ds = numbers(6, 'odd: "name"')
    ds.replace([{"n": "東京\u2028😀"}, *reversed(list(ds))])
    ds.tag("prod", "v1")
    ws.create_dataset("empty", description="Nothing yet")
    scorers = [ev.exact_match(), lambda output: {"big": evalnb.Score(1 / output, "why")}]
    exp = ws.run(
        ds.read("v1")[:4],
        lambda n: evalnb.Output(6 // (n - 1) * n, cost=0.1, steps=[1]),
        evaluators=scorers,
        repetitions=2,
    )
    ws.dump(tmp_path / "a", storage=storage)

    assert str(other.load(tmp_path / "a")) == "2 datasets, 2 versions, 1 experiment"
    assert str(other.load(tmp_path / "a")) == str(ws.load(tmp_path / "a")) == "0 datasets, 0 versions, 0 experiments"
    copy = other.dataset(ds.name)
    pd.testing.assert_frame_equal(copy.versions(), ds.versions())
    assert [list(copy.read(as_of)) for as_of in ("prod", "v2")] == [list(ds.read(as_of)) for as_of in ("prod", "v2")]
    pd.testing.assert_frame_equal(other.experiment(exp.id).to_frame(details=True), exp.to_frame(details=True))
    pd.testing.assert_frame_equal(other.experiment(exp.id).summary(), exp.summary())
    other.dump(tmp_path / "b", storage=storage)
    assert files(tmp_path / "a") == files(tmp_path / "b")


def test_a_one_row_edit_adds_a_file_that_differs_by_one_line(ws, numbers, tmp_path):
    numbers().update({"n4": {"expected_output": "x"}})
    ws.dump(tmp_path / "a")
    first, second = ((tmp_path / f"a/datasets/numbers/v000{n}.jsonl").read_text().splitlines() for n in (1, 2))
    assert [a != b for a, b in zip(first, second, strict=True)].count(True) == 1


@pytest.mark.slow
def test_a_team_shares_versions_and_a_fork_is_refused(ws, other, numbers, tmp_path):
    shared, ds = tmp_path / "shared", numbers()
    ws.dump(shared)
    other.load(shared)
    other.dataset("numbers").delete("n0")
    theirs = other.run(other.dataset("numbers"), lambda n: n, name="theirs")
    other.dump(shared)
    assert ws.run(ds, lambda n: n, name="ours").id == theirs.id
    with pytest.raises(ConflictError, match="1 version, 1 experiment that this workspace lacks"):
        ws.dump(shared)
    ws.load(shared)
    ws.dump(shared)
    assert (len(ds), other.load(shared).experiments, ws.load(shared).experiments) == (9, 1, 0)

    ds.delete("n1")
    other.dataset("numbers").delete("n2")
    other.create_dataset("a first one", [{"q": 1}])
    other.dump(shared)
    with pytest.raises(ConflictError, match="v3 in the store is not the workspace's v3"):
        ws.load(shared)
    assert list(ws.datasets()["name"]) == ["numbers"]


def test_what_was_deleted_leaves_the_dump_and_other_files_stay(ws, numbers, tmp_path):
    ws.run(numbers(), lambda n: n)
    ws.dump(tmp_path / "a")
    (tmp_path / "a/README.md").write_text("ours")
    ws.delete_dataset("numbers", cascade=True)
    ws.dump(tmp_path / "a")
    assert [path.name for path in files(tmp_path / "a")] == ["README.md"]


@pytest.mark.parametrize("damage", ["{bad\n", "", '{"inputs": {}}\n', None])
def test_a_damaged_store_loads_nothing(ws, other, numbers, tmp_path, damage):
    numbers().delete("n0")
    ws.dump(tmp_path / "a")
    path = tmp_path / "a/datasets/numbers/v0002.jsonl"
    path.unlink() if damage is None else path.write_text(damage)
    with pytest.raises(InvalidInputError, match="v0002"):
        other.load(tmp_path / "a")
    assert other.datasets().empty
    with pytest.raises(NotFoundError):
        other.load(tmp_path / "nowhere")


def test_a_dataset_deleted_and_loaded_again_is_guarded_like_any_other(ws, tmp_path):
    ws.create_dataset("d", [{"q": 1}])
    ws.dump(store := tmp_path / "store")
    ws.delete_dataset("d")
    for one in (ws, theirs := evalnb.Workspace(tmp_path / "theirs")):
        one.load(store)
    theirs.dataset("d").append([{"q": 2}])
    theirs.dump(store)
    with pytest.raises(ConflictError, match="1 version"):
        ws.dump(store)


def test_a_name_that_potato_would_not_find_is_warned_of(ws, numbers, tmp_path):
    numbers(1, "qa v2 東京")
    assert ws.dump(tmp_path / "a").warnings == []
    numbers(1, "qa: v2")
    with pytest.warns(EvalnbWarning, match="Potato will find no examples in 'qa: v2':"):
        ws.dump(tmp_path / "a")
    assert ws.dump(tmp_path / "b", storage="sqlite").warnings == []


@pytest.mark.slow
@pytest.mark.parametrize("storage", ["file", "sqlite"])
def test_names_of_100_chinese_characters_dump_and_load(ws, other, numbers, tmp_path, storage):
    names = ["评" * 100, "评" * 99 + "估"]
    for name in names:
        ws.save_prompt(name, "{{n}}")
        runs = [ws.run(ds, lambda n: n, name=end + name[1:]) for ds in [numbers(2, name)] for end in "甲乙"]
        task = ws.create_task(name, runs)
        task.submit(task.next("script"), "script", {"winner": "tie"})
    ws.dump(tmp_path / "a", storage=storage)
    assert str(other.load(tmp_path / "a")) == "2 datasets, 2 versions, 4 experiments, 2 verdicts, 2 prompt versions"
    assert set(other.datasets()["name"]) == set(other.prompts()["name"]) == set(names)
    other.dump(tmp_path / "b", storage=storage)
    assert files(tmp_path / "a") == files(tmp_path / "b")


def test_a_name_that_fits_keeps_its_folder(ws, numbers, tmp_path):
    numbers(1, "评" * 85)
    assert ws.dump(tmp_path / "a").warnings == []
    assert (tmp_path / "a/datasets" / ("评" * 85)).is_dir()


def test_another_tools_experiment_may_have_a_long_id(ws, other, numbers, tmp_path):
    numbers(1)
    ws.dump(tmp_path / "a")
    foreign = {"id": "评" * 100, "dataset_name": "numbers", "dataset_version": "v0001"}
    (tmp_path / "a/experiments").mkdir()
    (tmp_path / "a/experiments/x.json").write_text(json.dumps(foreign | {"results": [{"example_id": "n0"}]}))
    ws.load(tmp_path / "a")
    ws.dump(tmp_path / "a")
    assert other.load(tmp_path / "a").experiments == 1


@pytest.mark.slow
@pytest.mark.parametrize("storage", ["file", "sqlite"])
def test_only_what_changed_is_read_and_written(ws, numbers, tmp_path, monkeypatch, storage):
    ds = numbers()
    runs = [ws.run(ds, lambda n: n, evaluators=[ev.exact_match()]) for _ in range(3)]
    ws.dump(tmp_path / "a", storage=storage)
    ws.experiment(runs[1].id).archive()
    seen = []
    for module, name in ((arrivals, "read"), (dumping, "to_payload"), (dumping, "_examples"), (datasets, "rows_of")):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, _do=original, _as=name, **k: seen.append(_as) or _do(*a, **k))
    ws.dump(tmp_path / "a", storage=storage)
    assert seen == ["read", "to_payload"]
    ws.dump(tmp_path / "b", storage=storage)
    assert files(tmp_path / "a") == files(tmp_path / "b")


def test_a_load_saves_the_means_that_a_listing_shows(ws, other, numbers, tmp_path):
    ws.run(numbers(), lambda n: n, evaluators=[ev.exact_match()])
    ws.dump(tmp_path / "a")
    other.load(tmp_path / "a")
    assert other.sql("SELECT summary FROM experiments").equals(ws.sql("SELECT summary FROM experiments"))


@pytest.mark.parametrize("storage", ["file", "sqlite"])
def test_forcing_mends_a_damaged_store(ws, other, numbers, tmp_path, storage):
    ws.run(numbers(), lambda n: n)
    ws.dump(tmp_path / "a", storage=storage)
    whole = files(tmp_path / "a")
    for path in whole:
        (tmp_path / "a" / path).write_text("<<<<<<< HEAD")
    with pytest.raises(InvalidInputError):
        ws.dump(tmp_path / "a", storage=storage)
    ws.dump(tmp_path / "a", storage=storage, force=True)
    assert files(tmp_path / "a") == whole


def test_a_path_that_is_a_file_is_refused(ws, write):
    with pytest.raises(StorageError, match="could not be written"):
        ws.dump(write("mine"))


def test_of_two_dumps_at_once_one_is_refused(ws, other, tmp_path):
    refused = []

    def dump(one):
        try:
            one.dump(tmp_path / "a")
        except ConflictError:
            refused.append(one)

    for one in (ws, other):
        one.create_dataset(one.path.name, [{"q": 1}])
    threads = [threading.Thread(target=dump, args=[one]) for one in (ws, other)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)
    assert len(refused) == 1
