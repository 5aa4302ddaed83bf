"""Plain trace records that share an id: updates join, and no input takes another's output or label."""

import itertools
import random
from functools import partial

import pytest

FRANCE = {"id": 1, "input": "Capital of France?", "output": "Paris"}
PERU = {"id": 1, "input": "Capital of Peru?", "error": "timeout"}


def test_records_that_overwrite_each_other_are_warned_of(ws, write):
    sheet = write("Trace ID,input,output\na,Hello,\na,Bye,\nb,Why?,\nb,,Because\n", "traces.csv")
    (warning,) = ws.ingest_traces(sheet).warnings
    assert "the last input of each is kept: 'a'." in warning


@pytest.mark.parametrize("calls", [[[FRANCE, PERU]], [[FRANCE], [PERU]]])
def test_a_record_never_takes_the_output_of_another_input_under_its_id(ws, calls):
    *_, last = [ws.ingest_traces(records) for records in calls]
    trace = ws.trace("1")
    assert (trace.input, trace.output, trace.error) == ("Capital of Peru?", None, "timeout")
    assert "share an id" in last.warnings[0]


def test_reading_such_records_again_keeps_what_came_for_the_last_since(ws):
    ws.ingest_traces([FRANCE, PERU])
    assert ws.ingest_traces([{"id": 1, "output": "Lima"}]).warnings == []
    assert ws.ingest_traces([FRANCE, PERU]).skipped == 1
    assert ws.trace("1").output == "Lima"


@pytest.mark.parametrize(
    "update",
    [
        {"task": "qa", "rating": 5},
        {"task": "qa", "error": None},
        {"description": "finished", "output": "a"},
        {"inputs": {}, "output": "a"},
        {"input": {"t": 1}, "error": None},
    ],
)
def test_an_update_with_no_new_input_loses_nothing(ws, update):
    ws.ingest_traces([{"id": 1, "input": {"t": 1.0}, "output": "a", "usage": {"cost": 2}}])
    assert ws.ingest_traces([{"id": 1} | update]).warnings == []
    trace = ws.trace("1")
    assert (trace.input, trace.output, trace.cost) == ({"t": 1}, "a", 2)


def test_a_redacted_input_keeps_its_output_with_a_warning(ws):
    ws.ingest_traces([FRANCE])
    assert "share an id" in ws.ingest_traces([{"id": 1, "input": "Capital of [place]?"}]).warnings[0]
    assert ws.trace("1").output == "Paris"


def test_an_output_that_came_before_its_input_does_not_pass_to_the_next_on_a_second_reading(ws):
    records = [{"id": 1, "output": "Paris"}, {"id": 1, "input": "Capital of France?"}, PERU]
    ws.ingest_traces(records)
    assert ws.ingest_traces(records).skipped == 1
    assert ws.trace("1").output is None


def test_a_label_does_not_pass_to_the_trace_that_replaced_its_own(ws):
    ws.ingest_traces([FRANCE])
    ws.create_task("answers", "traces", schemas={"answer": ["Paris", "Lima"]}).submit("1", "rater", {"answer": "Paris"})
    ws.ingest_traces([PERU])
    change = (ds := ws.create_dataset("capitals")).import_traces(annotations="majority")
    assert [one.reference_outputs for one in ds.read()] == [None]
    assert change.warnings == ["Left out labels of '1', which were given on an earlier input."]


def test_a_row_that_follows_a_replaced_trace_drops_its_output_and_warns_of_its_reference(ws):
    ws.ingest_traces([FRANCE | {"input": {"q": "France", "atlas": "Europe"}, "steps": [{"output": "Paris"}]}])
    (ds := ws.create_dataset("capitals")).import_traces()
    ds.update({"1": {"expected_output": "Paris", "metadata.note": "easy"}})
    ws.ingest_traces([{"id": 1, "input": {"q": "Peru"}, "error": "timeout"}])
    change = ds.import_traces()
    (row,) = ds.read()
    assert row.inputs == {"q": "Peru"}
    assert row.metadata == {"trace_id": "1", "source": "webhook", "note": "easy"}
    assert any("Check their references" in warning for warning in change.warnings)


def test_an_input_that_was_rewritten_before_its_output_keeps_its_cost_on_a_second_reading(ws):
    records = [{"id": 1, "input": "A", "usage": {"cost": 2}}, {"id": 1, "input": "A, rewritten", "output": "a"}]
    ws.ingest_traces(records)
    assert ws.ingest_traces(records).skipped == 1
    assert ws.trace("1").cost == 2


def test_a_label_stays_when_the_input_only_gains_a_field(ws):
    ws.ingest_traces([{"id": 1, "input": {"q": "France"}}])
    ws.create_task("answers", "traces", schemas={"answer": ["Paris", "Lima"]}).submit("1", "rater", {"answer": "Paris"})
    ws.ingest_traces([{"id": 1, "input": {"q": "France", "language": "en"}, "output": "Paris"}])
    (ds := ws.create_dataset("capitals")).import_traces(annotations="majority")
    assert [one.reference_outputs for one in ds.read()] == [{"answer": "Paris"}]


@pytest.fixture
def capitals(ws):
    ws.ingest_traces([FRANCE])
    (ds := ws.create_dataset("capitals")).import_traces()
    return ds


def test_an_old_label_beside_a_new_one_is_warned_of(ws, capitals):
    ws.create_task("answers", "traces", schemas={"answer": ["Paris", "Lima"]}).submit("1", "rater", {"answer": "Paris"})
    capitals.import_traces(annotations="majority")
    ws.ingest_traces([PERU])
    ws.create_task("tone", "traces", schemas={"tone": ["kind", "curt"]}).submit("1", "rater", {"tone": "kind"})
    warnings = capitals.import_traces(annotations="majority").warnings
    assert "The inputs of '1' changed at the source. Check their references." in warnings


def test_a_redacted_row_does_not_take_the_output_of_another_question(ws, capitals):
    capitals.update({"1": {"input": "Capital of [place]?"}})
    ws.ingest_traces([PERU | {"output": "Lima"}])
    assert capitals.import_traces().conflicts["field"].tolist() == ["input", "metadata.outputs"]
    assert [one.metadata["outputs"] for one in capitals.read()] == ["Paris"]


def test_undoing_a_redaction_is_no_change_at_the_source(capitals):
    capitals.update({"1": {"input": "Capital of [place]?", "expected_output": "Paris"}})
    assert capitals.import_traces(force=True).warnings == []


def test_a_tasks_older_copy_does_not_take_a_row_back(ws, capitals):
    task = ws.create_task("tone", capitals, schemas={"tone": ["kind", "curt"]})
    task.submit("1", "rater", {"tone": "kind"})
    ws.ingest_traces([{"id": 1, "input": "The capital of France?", "output": "It is Paris"}])
    capitals.import_traces()
    capitals.import_instances(task, annotations="majority")
    (row,) = capitals.read()
    assert (row.inputs, row.metadata["outputs"]) == ({"input": "The capital of France?"}, "It is Paris")
    assert row.reference_outputs is None


@pytest.mark.parametrize("question", [{"q": "France?", "language": "en"}, {"q": "Peru?"}])
def test_one_import_brings_a_partly_redacted_row_level_with_its_trace(ws, question):
    ws.ingest_traces([{"id": 1, "input": {"user": "Bob", "q": "France?"}, "output": "old"}])
    (ds := ws.create_dataset("capitals")).import_traces()
    ds.update({"1": {"user": "[name]"}})
    ws.ingest_traces([{"id": 1, "input": {"user": "Bob"} | question, "output": "new"}])
    ds.import_traces()
    assert [(one.inputs, one.metadata["outputs"]) for one in ds.read()] == [({"user": "[name]"} | question, "new")]
    assert ds.import_traces().updated == 0


def test_an_input_that_gains_a_field_is_the_same_question(ws):
    ws.ingest_traces([{"id": 1, "input": {"q": "France?"}, "steps": ["look up"], "usage": {"cost": 2}}])
    (ds := ws.create_dataset("capitals")).import_traces()
    ds.update({"1": {"expected_output": "Paris"}})
    assert ws.ingest_traces([{"id": 1, "input": {"q": "France?", "language": "en"}, "output": "Paris"}]).warnings == []
    assert ws.trace("1").cost == 2
    assert not any("references" in warning for warning in ds.import_traces().warnings)


def test_a_late_root_span_keeps_a_rows_redaction_and_label_and_brings_its_output(ws):
    run = {"trace_id": "r", "run_type": "chain"}
    ws.ingest_traces([run | {"id": "c", "parent_run_id": "r", "inputs": {"input": "Answer: Bob?"}}], source="langsmith")
    (ds := ws.create_dataset("capitals")).import_traces()
    task = ws.create_task("tone", ds, schemas={"tone": ["kind", "curt"]})
    task.submit("r", "rater", {"tone": "kind"})
    ds.update({"r": {"input": "[name]?"}})
    ws.ingest_traces([run | {"id": "r", "inputs": {"input": "Bob?"}, "outputs": {"output": "Yes"}}], source="langsmith")
    ds.import_traces()
    ds.import_instances(task, annotations="majority")
    (row,) = ds.read()
    assert (row.inputs, row.metadata["outputs"]) == ({"input": "[name]?"}, "Yes")
    assert row.reference_outputs == {"tone": "kind"}


def test_a_tasks_copy_from_before_a_field_was_gained_removes_nothing(ws):
    ws.ingest_traces([{"id": 1, "input": {"q": "France?"}}])
    (task := ws.create_task("tone", "traces", schemas={"tone": ["kind", "curt"]})).submit(
        "1", "rater", {"tone": "kind"}
    )
    ws.ingest_traces([{"id": 1, "input": {"q": "France?", "language": "en"}, "output": "Paris"}])
    (ds := ws.create_dataset("capitals")).import_traces()
    ds.import_instances(task, annotations="majority")
    (row,) = ds.read()
    assert (row.inputs, row.metadata["outputs"]) == ({"q": "France?", "language": "en"}, "Paris")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_in_any_order_a_row_has_its_own_output_and_a_second_import_changes_nothing(ws, seed):
    rng, serial, ds = random.Random(seed), itertools.count(), ws.create_dataset("capitals")
    imports = [ds.import_traces]

    def ingest():
        asked = {"user": "Bob", "q": rng.choice("abc")} | rng.choice([{}, {"language": "en"}])
        ws.ingest_traces([{"id": 1, "input": asked, "output": rng.choice([asked["q"].upper(), None])}])

    def label():
        task = ws.create_task(f"task {next(serial)}", rng.choice(["traces", ds]), schemas={"tone": ["kind", "curt"]})
        task.submit("1", "rater", {"tone": "kind"})
        imports.append(partial(ds.import_instances, task, annotations="majority"))

    def redact():
        ds.update({"1": {"user": "[name]"}})

    ingest()
    ds.import_traces()
    for _ in range(10):
        rng.choice([ingest, ingest, label, redact])()
        (bring_in := partial(rng.choice(imports), force=rng.random() < 0.2))()
        (row,) = ds.read()
        assert row.metadata.get("outputs") in (None, row.inputs["q"].upper())
        assert bring_in().updated == 0


def test_a_label_stays_when_the_closing_record_has_fewer_fields(ws):
    ws.ingest_traces([{"id": 1, "input": {"q": "France?", "language": "en"}}])
    ws.create_task("tone", "traces", schemas={"tone": ["kind", "curt"]}).submit("1", "rater", {"tone": "kind"})
    (ds := ws.create_dataset("capitals")).import_traces()
    ws.ingest_traces([{"id": 1, "input": {"q": "France?"}, "output": "Paris"}])
    ds.import_traces(annotations="majority")
    (row,) = ds.read()
    assert (row.inputs, row.reference_outputs) == ({"q": "France?", "language": "en"}, {"tone": "kind"})


def test_labels_on_a_redacted_row_remove_nothing(ws, capitals):
    capitals.update({"1": {"input": "Capital of [place]?"}})
    (task := ws.create_task("tone", capitals, schemas={"tone": ["kind", "curt"]})).submit(
        "1", "rater", {"tone": "kind"}
    )
    ws.ingest_traces([{"id": 1, "steps": ["look up"]}])
    capitals.import_traces()
    assert capitals.import_instances(task, annotations="majority").warnings == []
    assert [one.metadata["steps"] for one in capitals.read()] == [[{"output": "look up"}]]


def test_a_label_lands_beside_the_output_that_was_labelled(ws, capitals):
    for number, (output, label) in enumerate([("Nice", "yes"), ("Lyon", "no"), ("Nice", "yes")]):
        run = ws.run(capitals, lambda inputs, output=output: output, progress=False)
        task = ws.create_task(f"check {number}", run, schemas={"right": ["yes", "no"]})
        task.submit("1", "rater", {"right": label})
        capitals.import_instances(task, annotations="majority")
        (row,) = capitals.read()
        assert (row.metadata["outputs"], row.reference_outputs) == (output, {"right": label})


def test_a_label_that_is_left_beside_another_output_is_warned_of(ws, capitals):
    run = ws.run(capitals, lambda inputs: "Nice", progress=False)
    (task := ws.create_task("check", run, schemas={"right": ["yes", "no"]})).submit("1", "rater", {"right": "no"})
    assert capitals.import_instances(task, annotations="majority").warnings == []
    assert capitals.import_traces().warnings == ["The outputs of '1' changed after labelling. Check their labels."]
