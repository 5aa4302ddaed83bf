"""A label that was given on one output never sits beside another without a warning."""

import pytest

WARNING = "The outputs of '1' changed after labelling. Check their labels."


def answer(ws, output):
    ws.ingest_traces([{"id": 1, "input": "Capital of France?", "output": output}])


def label(ws, task_name, question="right", value="yes"):
    ws.create_task(task_name, "traces", schemas={question: ["yes", "no"]}).submit("1", "rater", {question: value})


@pytest.fixture
def capitals(ws):
    answer(ws, "Paris")
    label(ws, "check")
    return ws.create_dataset("capitals")


@pytest.mark.parametrize("was_imported", [True, False])
@pytest.mark.parametrize("options", [{"annotations": "majority"}, {"task": "check"}])
def test_labels_that_come_in_beside_a_newer_output_are_warned_of(ws, capitals, options, was_imported):
    if was_imported:
        assert capitals.import_traces(**options).warnings == []
    answer(ws, "Lyon")
    assert capitals.import_traces(**options).warnings == [WARNING]


def test_labelling_the_newer_output_ends_the_warning(ws, capitals):
    answer(ws, "It is Paris")
    label(ws, "again")
    assert capitals.import_traces(annotations="majority").warnings == []


def test_labelling_another_question_does_not_end_it(ws, capitals):
    answer(ws, "Lyon")
    label(ws, "tone", question="kind")
    assert capitals.import_traces(annotations="majority").warnings == [WARNING]


def test_a_deleted_row_is_not_warned_of(ws, capitals):
    capitals.import_traces(annotations="majority")
    capitals.delete(["1"])
    answer(ws, "Lyon")
    assert WARNING not in capitals.import_traces(annotations="majority").warnings


def test_a_corrected_label_is_warned_of_too(ws, capitals):
    capitals.import_traces(annotations="majority")
    capitals.update({"1": {"reference_outputs.right": "no"}})
    answer(ws, "Lyon")
    assert capitals.import_traces().warnings == [WARNING]


def test_an_expected_output_is_no_label(ws):
    source = ws.create_dataset("source", [{"id": "1", "input": "Capital of France?", "expected_output": "Paris"}])
    runs = [ws.run(source, lambda inputs, city=city: city, progress=False) for city in ("Nice", "Lyon")]
    first, second = (
        ws.create_task(name, run, schemas={"right": ["yes", "no"]}) for name, run in zip("ab", runs, strict=True)
    )
    (copy := ws.create_dataset("copy")).import_instances(first)
    assert WARNING not in copy.import_instances(second, annotations="majority").warnings
