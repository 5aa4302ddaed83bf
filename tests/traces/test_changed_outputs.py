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


def test_a_row_with_its_own_id_is_warned_of_by_that_id(ws, capitals):
    cases = ws.create_dataset("cases", [{"id": "france", "input": "Capital of France?"}])
    answer(ws, "Lyon")
    assert WARNING.replace("'1'", "'france'") in cases.import_traces(annotations="majority").warnings


def test_a_label_of_a_failure_is_warned_of_when_the_retry_answers(ws):
    ws.ingest_traces([{"id": 1, "input": "Capital of France?", "error": "timeout"}])
    label(ws, "check", value="no")
    answer(ws, "Paris")
    assert ws.create_dataset("capitals").import_traces(annotations="majority").warnings == [WARNING]


def test_a_tasks_labels_are_warned_of_when_the_row_has_moved_on(ws, capitals):
    capitals.import_traces()
    answer(ws, "Lyon")
    capitals.import_traces()
    assert WARNING in capitals.import_instances("check", annotations="majority").warnings


def test_a_redacted_output_is_the_same_output(capitals):
    capitals.import_traces()
    capitals.update({"1": {"metadata.outputs": "[city]"}})
    assert WARNING not in capitals.import_traces(annotations="majority").warnings


def test_a_label_that_stays_out_is_not_warned_of(ws, capitals):
    capitals.import_traces()
    capitals.update({"1": {"expected_output": "Paris"}})
    answer(ws, "Lyon")
    assert WARNING not in capitals.import_traces(annotations="majority").warnings


def test_a_typed_reference_is_no_label(ws, capitals):
    capitals.import_traces()
    capitals.update({"1": {"reference_outputs.answer": "Paris"}})
    answer(ws, "Lyon")
    assert capitals.import_traces().warnings == []


def test_a_new_task_imported_alone_replaces_the_label(ws, capitals):
    capitals.import_traces(annotations="majority")
    answer(ws, "Lyon")
    label(ws, "again", value="no")
    assert capitals.import_traces(task="again").warnings == []
    assert [one.reference_outputs for one in capitals.read()] == [{"right": "no"}]
