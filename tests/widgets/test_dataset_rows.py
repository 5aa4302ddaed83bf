"""Finding, editing and splitting rows in the Datasets tab."""

import pytest
from support.driving import User

from evalnb.widgets.grid import Grid


@pytest.fixture
def qa(ws):
    return ws.create_dataset("qa", [{"id": f"r{n}", "q": f"q{n}", "expected_output": f"a{n % 2}"} for n in range(4)])


@pytest.fixture
def user(ws, qa):
    return User(ws.panel(dataset="qa"))


@pytest.mark.parametrize(
    "leave",
    [
        lambda user: user.click_row("q2"),
        lambda user: user.press("Add row"),
        lambda user: (user.press("← All datasets"), user.click_row("qa"), user.click_row("q2")),
        lambda user: (user.press("Splits"), user.press("Assign splits"), user.press("Examples")),
    ],
    ids=["another row", "a new row", "the list", "a new version"],
)
def test_what_was_typed_is_kept_on_leaving_the_row(user, qa, leave):
    user.click_row("q1")
    user.fill("q", "typed")
    leave(user)
    user.press("Save version")
    assert qa.read()[1].inputs == {"q": "typed"}


def test_save_version_takes_what_is_in_the_open_form(user, qa):
    user.click_row("q0")
    user.press("Delete row")
    user.click_row("q1")
    user.fill("q", "typed")
    user.press("Save version")
    assert qa.read()[0].inputs == {"q": "typed"}
    assert "Saved as v2: 1 updated, 1 deleted." in user.text


def test_text_that_cannot_be_staged_keeps_its_form_open(ws):
    ws.create_dataset("d", [{"tags": ["a"]}, {"tags": ["other"]}])
    user = User(ws.panel(dataset="d"))
    user.click_row('"a"')
    user.fill("tags (JSON)", '["a", ')
    (grid,) = user.visible(Grid)
    user._act(lambda: grid.receive({"key": grid.page["rows"][1]["key"]}), errors=True)
    assert user.field("tags (JSON)").value == '["a", '


def test_a_cell_typed_back_is_no_edit(user):
    for old, new in (("q1", "typed"), ("typed", "q1")):
        user.click_row(old)
        user.fill("q", new)
        user.press("Stage changes")
    assert "Not saved yet" not in user.text


def test_a_new_row_whose_question_exists_offers_to_update_it(user, qa):
    user.press("Add row")
    user.fill("q", "q1")
    user.fill("expected_output", "better")
    user.press("Stage changes")
    assert "Example r1 has the same inputs. There, expected_output is “a1”." in user.text
    user.press("Update that example")
    user.press("Save version")
    assert [example.expected_output for example in qa] == ["a0", "better", "a0", "a1"]


@pytest.mark.parametrize("question", ["q1", "staged"])
def test_a_new_row_that_would_be_dropped_is_not_staged(user, question):
    for text, is_repeat in (("staged", False), (question, True)):
        user.press("Add row")
        user.fill("q", text)
        user.press("Stage changes", errors=is_repeat)
    assert "already" in user.errors()[0]


def test_a_new_row_that_someone_added_meanwhile_is_not_thrown_away(user, qa):
    user.press("Add row")
    user.fill("q", "new")
    user.fill("expected_output", "mine")
    user.press("Stage changes")
    qa.append([{"q": "new", "expected_output": "theirs"}])
    user.press("Save version", errors=True)
    assert "mine" in user.text


def test_an_empty_dataset_takes_a_row_and_new_columns(ws):
    ds, user = ws.create_dataset("d"), User(ws.panel(dataset="d"))
    user.press("Add row")
    user.fill("input", "Why?")
    user.fill("New column", "metadata.topic")
    user.press("Add column")
    user.fill("metadata.topic", "causes")
    user.press("Stage changes")
    user.press("Save version")
    assert (ds.read()[0].inputs, ds.read()[0].metadata) == ({"input": "Why?"}, {"topic": "causes"})


@pytest.mark.parametrize("text", ["unknown", "NaN", "1,5"])
def test_a_column_of_numbers_takes_text_and_says_so(ws, numbers, text):
    ds, user = numbers(), User(ws.panel(dataset="numbers"))
    user.click_row("n1")
    user.fill("expected_output (JSON)", text)
    assert "will be stored as text" in user.text
    user.press("Stage changes")
    user.press("Save version")
    assert ds.read()[1].expected_output == text


def test_rows_are_filtered_by_their_expected_output(user):
    user.fill("Filter by", "expected_output")
    user.fill("Value", "a1 (2)")
    assert [example.id for example in user.root.snapshot] == ["r1", "r3"]


@pytest.mark.slow
def test_any_of_many_values_can_be_found(ws, numbers):
    numbers(300)
    user = User(ws.panel(dataset="numbers"))
    user.fill("Filter by", "expected_output")
    for typed, found in (("598", ["n299"]), ("8", ["n4"]), ("none such", [])):
        user.fill("Find a value", typed)
        assert [example.id for example in user.root.snapshot] == found


def test_a_finding_opens_its_rows(ws):
    rows = [
        {"id": name, "q": q, "expected_output": "x"} for name, q in zip("abc", ["same", "other", "same"], strict=True)
    ]
    ws.create_dataset("d", rows, match_on="id")
    user = User(ws.panel(dataset="d"))
    user.fill("Search", "other")
    user.press("Checks")
    user.press("Run the checks")
    user.click_row("duplicate")
    assert [example.id for example in user.root.snapshot] == ["a", "c"]
    user.press("Show all rows")
    assert len(user.root.snapshot) == 3


def test_shares_are_spoken_of_in_percent(user):
    user.press("Splits")
    assert "about 3 in train, 1 in test" in user.text
    user.fill("Train %", "70")
    user.press("Assign splits", errors=True)
    assert "They add up to 90%" in user.errors()[0]
    user.fill("Test %", "30%")


def test_restoring_says_first_what_it_would_do(ws, qa):
    qa.delete(["r0", "r1"])
    user = User(ws.panel(dataset="qa", version="v1"))
    user.press("Versions")
    assert "Against v2, it has 2 rows added" in user.text


def test_a_columns_name_that_was_typed_and_not_added_keeps_the_row_open(ws, numbers):
    user = User(ws.panel(dataset=numbers().name))
    user.press("Add row")
    user.fill("New column", "context")
    user.press("Stage changes", errors=True)
    assert user.errors() == ["“context” is not a column yet. Press “Add column”, or empty “New column”."]
