"""Which logs compare, and on which samples."""

import pytest
from support import logs
from support.logs import inspect_sample, promptfoo_result

import evalnb
from evalnb.errors import ConflictError, InvalidInputError, collect_warnings


@pytest.fixture
def run(ws, tmp_path):
    """Imports a log of 40 samples with one score, of which some may be `changed`."""

    def run(model, score="C", *, count=40, changed=None, dataset=None, **header):
        samples = [inspect_sample(n, score, **(changed or {}).get(n, {})) for n in range(count)]
        path = logs.write_inspect(tmp_path / f"{model}.eval", samples, model=model, **header)
        return ws.import_log(path, dataset=dataset)[0]

    return run


def test_importing_twice_adds_nothing_in_either_form_or_after_a_dump(ws, tmp_path):
    samples = [inspect_sample(1), inspect_sample(2)]
    (first,) = ws.import_log(logs.write_inspect(tmp_path / "a.eval", samples))
    ws.dump(tmp_path / "dump")
    (other := evalnb.Workspace(tmp_path / "other")).load(tmp_path / "dump")
    for one in (ws, other):
        (again,) = one.import_log(logs.write_inspect(tmp_path / "b.json", reversed(samples)))
        assert again.id == first.id
        assert len(one.experiments()) == 1
        assert len(one.dataset("quiz").versions()) == 1


def test_a_log_that_was_scored_again_is_another_experiment(run):
    assert run("m", "C").id != run("m", "I").id


def test_logs_with_the_same_samples_compare_whatever_their_tasks_are_called(run):
    compared = evalnb.compare(run("old", "I", task="quiz_old"), run("new", task="quiz_new"))
    assert compared.to_frame()["verdict"].tolist() == ["better"]
    assert compared.changes().iloc[0].tolist() == ["new", "model", "old", "new"]


@pytest.mark.parametrize("change", [{"input": "another question"}, {"target": "another answer"}])
def test_samples_that_differ_under_one_id_are_not_paired(run, change):
    old = run("old", "I")
    with collect_warnings() as warnings:
        new = run("new", changed={3: change})
    assert "1 sample, such as '3', differs from the dataset 'quiz' under the same id" in warnings[0]
    assert evalnb.compare(old, new).to_frame()["n"].tolist() == [39]


def test_a_changed_assertion_does_not_pass_for_progress(ws, tmp_path):
    strict = [promptfoo_result(f"city {n}", False) for n in range(30)]
    loose = [promptfoo_result(f"city {n}", assertion={"type": "contains", "value": ""}) for n in range(30)]
    (old,), (new,) = (ws.import_log(logs.write_promptfoo(tmp_path / "out.json", one)) for one in (strict, loose))
    assert set(evalnb.compare(old, new).to_frame()["n"]) == {0}


def test_another_scorer_is_named_in_the_comparison(run):
    compared = evalnb.compare(run("old", "I"), run("new", options={"location": "any"}))
    assert "the evaluator differs" in compared.warnings[0]


def test_metadata_that_a_solver_wrote_makes_no_version(ws, run):
    run("old"), run("new", changed={3: {"metadata": {"turns": 5}}})
    assert len(ws.dataset("quiz").versions()) == 1


@pytest.mark.parametrize("short_first", [True, False])
def test_a_run_that_ended_early_gets_no_verdict_and_passes_no_gate(run, short_first):
    makers = [lambda: run("old", "I", count=100), lambda: run("new", count=30, planned=range(100), status="error")]
    made = {exp.name: exp for exp in (make() for make in (makers[::-1] if short_first else makers))}
    compared = evalnb.compare(made["old"], made["new"])
    assert made["new"].status == "interrupted"
    assert compared.gate("match").status == "inconclusive"
    assert compared.gate("match", max_losses=0).status == "inconclusive"
    assert "70 " in str(compared)


def test_a_logs_run_cannot_be_resumed_into_a_completed_one(run):
    exp = run("m", status="cancelled")
    with pytest.raises(InvalidInputError, match="Inspect"):
        exp.resume()
    assert exp.status == "cancelled"


def test_a_correction_is_not_undone_by_a_later_log(ws, run):
    old = run("old", "I")
    ws.dataset("quiz").update({"3": {"expected_output": "corrected"}})
    assert evalnb.compare(old, run("new")).to_frame()["n"].tolist() == [40]
    with pytest.raises(ConflictError, match="your own work"):
        run("longer", count=50)
    assert ws.dataset("quiz").read()[3].expected_output == "corrected"
    assert len(ws.experiments()) == 2


def test_a_dataset_of_the_same_name_from_elsewhere_is_left_alone(ws, run):
    own = ws.create_dataset("quiz", [{"id": "1", "q": "mine"}])
    assert run("m").dataset == "quiz (Inspect)"
    with pytest.raises(ConflictError, match="under the same id"):
        run("other", dataset="quiz")
    assert len(own.versions()) == 1


def test_a_run_made_here_compares_with_a_log(ws, run):
    logged = run("m").rescore([evalnb.evaluators.exact_match()])
    own = ws.run(ws.dataset("quiz"), lambda input: "no idea", evaluators=[evalnb.evaluators.exact_match()])
    assert evalnb.compare(logged, own).to_frame()["delta"].tolist() == [-1]


def test_names_can_be_given(ws, tmp_path):
    path = logs.write_promptfoo(tmp_path / "out.json", [promptfoo_result("Oslo", prompt=n) for n in (0, 1)])
    found = ws.import_log(path, dataset="mine", name="monday")
    assert [exp.name for exp in found] == ["monday: prompt 0", "monday: prompt 1"]
    assert {exp.dataset for exp in found} == {"mine"}


def test_a_folder_with_one_bad_log_adds_nothing(ws, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    logs.write_inspect(folder / "a.eval", [inspect_sample(1)])
    (folder / "b.eval").write_bytes(b"cut")
    with pytest.raises(InvalidInputError, match="b.eval"):
        ws.import_log(folder)
    assert ws.datasets().empty


def test_a_log_that_finished_since_is_imported_though_it_has_no_new_result(run):
    run("m", status="started")
    assert run("m").status == "completed"


@pytest.mark.parametrize(("order", "is_warned"), [((0, 1), False), ((1, 0), True)])
def test_samples_that_only_their_metadata_tells_apart_are_not_paired_silently(run, order, is_warned):
    def tasks(order):
        return {n: {"input": "Find the flag.", "target": "", "metadata": {"box": box}} for n, box in enumerate(order)}

    run("old", changed=tasks((0, 1)))
    with collect_warnings() as warnings:
        run("new", changed=tasks(order))
    assert any("the metadata of 2 samples differs" in one and "'box'" in one for one in warnings) == is_warned


@pytest.mark.parametrize(
    ("name", "content"),
    [("b.json", '{"eval": {"task": "qu'), ("b.jsonl", '{"doc_id": 0, "do'), ("b.json", '{"results":{},"configs":{}}')],
)
def test_a_log_that_is_left_out_of_a_folder_is_named(ws, tmp_path, name, content):
    logs.write_harness(folder := tmp_path / "logs", [logs.harness_row(0)], model_name="m")
    (folder / "notes.json").write_text("{}")
    (folder / name).write_text(content)
    with collect_warnings() as warnings:
        assert len(ws.import_log(folder)) == 1
    (warning,) = warnings
    assert name in warning


def test_a_log_with_a_time_in_its_name_is_not_taken_for_the_harness_totals(ws, tmp_path):
    logs.write_harness(folder := tmp_path / "logs", [logs.harness_row(0)], model_name="m")
    logs.write_promptfoo(folder / "eval_2026-02-03T04-05-06.json", [promptfoo_result("Oslo")])
    assert [exp.dataset for exp in ws.import_log(folder)] == ["cities", "sums"]


def test_the_current_folder_can_be_imported(ws, tmp_path, monkeypatch):
    logs.write_harness(folder := tmp_path / "my logs", [logs.harness_row(0)], model_name="m")
    monkeypatch.chdir(folder)
    assert [exp.name for exp in ws.import_log(".")] == ["m"]


def test_the_folder_above_the_logs_names_its_folders(ws, tmp_path):
    (tmp_path / "out" / "lab__m").mkdir(parents=True)
    with pytest.raises(InvalidInputError, match="not searched: 'lab__m'"):
        ws.import_log(tmp_path / "out")
