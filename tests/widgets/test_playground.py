"""The Playground tab, worked by what is visible."""

import threading

import pytest
from support.endpoints import completion
from support.playing import BETTER, PLAIN, Player, route
from support.processes import wait_until

import evalnb
from evalnb.errors import WorkspaceBusyError
from evalnb.experiments.experiment import prepare
from evalnb.playground import tries


@pytest.mark.slow
def test_the_heads_and_cells_say_what_a_comparison_of_the_tries_says(ws, pair):
    (row,) = evalnb.compare(ws.experiment("playground A1"), ws.experiment("playground B1")).to_frame().itertuples()
    assert f"{row.baseline_mean:.1%} baseline" in pair.figures("A")
    assert f"{100 * row.delta:+.1f} ({100 * row.low:.1f} to {100 * row.high:.1f})" in pair.figures("B")
    assert "$0.0240" in pair.figures("B")
    gains = [cell["gain"] for cell in pair.column("B").values()]
    assert (len(gains), gains.count(1), gains.count(-1)) == (20, row.wins, row.losses)
    pair.type("B", PLAIN + "!")
    assert "Changed since this ran" in pair.figures("B")
    pair.board.receive({"open": (line := pair.board.lines[0])["id"]})
    assert BETTER.replace("{{message}}", line["given"]) in pair.text
    pair.press("Confirm", errors=True)
    assert pair.errors() == ["B has not been run as it stands. Run it first."]


@pytest.mark.slow
def test_widening_pays_for_the_new_rows_as_foreseen_and_a_second_run_for_nothing(ws, pair, endpoint):
    before = set(pair.board.cells)
    assert "100 calls, 40 of them cached · about $0.0720" in pair.forecasts()
    pair.press("Widen to 50")
    assert len(endpoint.requests) == 100
    assert before < set(pair.column("B"))
    pair.click("B", "Run")
    assert len(ws.experiments()) == 4


@pytest.mark.slow
def test_a_new_kernel_finds_the_columns_the_scoring_and_earlier_tries(ws, pair, endpoint):
    pair.press("Scoring and limits")
    pair.fill("Evaluator", "contains")
    pair.fill("Case sensitive", not (was := pair.field("Case sensitive").value))
    pair.type("B", '{"temperature": 0.5}', "Parameters (JSON)")
    pair.press("Run all")
    assert endpoint.requests[-1].body["temperature"] == 0.5
    again = Player(evalnb.Workspace(ws.path).panel())
    assert again.board.cells == pair.board.cells
    assert again.board.heads == pair.board.heads
    assert again.head("B").variant() == pair.head("B").variant()
    again.press("Scoring and limits")
    assert again.field("Case sensitive").value is not was
    again.fill("Earlier tries", next(label for label, _ in again.field("Earlier tries").options if "B1" in label))
    assert "The scoring has changed" in again.figures("C")


@pytest.mark.slow
def test_typed_text_outlives_other_tabs_and_datasets_and_is_removed_only_if_meant(ws, player, numbers):
    player.type("A", PLAIN)
    player.click("A", "Duplicate")
    player.type("B", "{{message}} half a thou")
    numbers()
    for tab in ("Datasets", "Playground"):
        player.press(tab)
    for dataset in ("numbers", "tickets"):
        player.fill("Dataset", dataset)
    player.click("B", "Remove")
    player.press("Keep it")
    assert player.control("B", "Prompt").value == "{{message}} half a thou"
    player.click("B", "Remove")
    player.press("Remove B")
    assert player.board.columns == ["A"]


@pytest.mark.slow
def test_cells_fill_while_the_run_goes_on_and_a_stopped_one_is_marked(ws, player, endpoint):
    turns = threading.Semaphore(5)
    endpoint.reply = lambda request: (turns.acquire(blocking=False) or endpoint.ended.wait(30)) and route(request)
    player.type("A", PLAIN)
    for _ in range(2):
        player.control("A", "Run").click()
    wait_until(lambda: len(player.column("A")) == 5)
    player.click("A", "Stop")
    assert "5 of 20 rows" in player.figures("A")
    assert len(ws.experiments()) == 1


@pytest.mark.slow
def test_no_verdict_is_shown_while_the_baseline_runs_again(pair, endpoint):
    assert "better" in pair.figures("B")
    endpoint.reply = lambda request: endpoint.ended.wait(30) and route(request)
    pair.type("A", BETTER + "!")
    pair.control("A", "Run").click()
    assert "not compared with A" in pair.figures("B")
    assert "better" not in pair.figures("B")
    pair.click("A", "Stop")


@pytest.mark.slow
def test_being_told_to_wait_for_a_column_ends_with_its_run(pair, endpoint):
    answer = threading.Event()
    endpoint.reply = lambda request: answer.wait(30) and route(request)
    pair.type("B", BETTER + "!")
    pair.control("B", "Run").click()
    pair.control("B", "Remove").click()
    assert pair.errors() == ["B is still running. Wait for it, or stop it."]
    answer.set()
    pair.wait()
    assert pair.errors() == []


@pytest.mark.slow
def test_a_win_among_many_attempts_is_put_in_doubt(ws, endpoint):
    ws.create_dataset(
        "few", [{"q": f"q{n}", "expected_output": "y", "split": "dev" if n < 20 else "test"} for n in range(25)]
    )
    ws.save_model("default", model="m", base_url=endpoint.url)
    wins = {f"win q{n}" for n in range(8)}
    endpoint.reply = lambda request: completion("y" if request.body["messages"][-1]["content"] in wins else "n")
    player = Player(ws.panel())
    player.run("A", "{{q}}")
    player.click("A", "Duplicate")
    player.run("B", "win {{q}}")
    assert "luck" not in player.figures("B")
    for n in range(12):
        ws.run(
            ws.dataset("few").read(splits="dev"),
            evalnb.Prompt(f"{n} {{{{q}}}}"),
            evaluators=[evalnb.evaluators.exact_match()],
            progress=False,
        )
    player.press("Playground")
    assert "After 13 attempts this could be luck" in player.figures("B")


@pytest.mark.slow
def test_the_winner_is_saved_and_its_python_runs_from_the_cache(ws, pair, endpoint):
    pair.type("B", '{"temperature": 0}', "Parameters (JSON)")
    pair.click("B", "Run")
    pair.press("Save prompt")
    assert "Saved B as tickets v1." in pair.text
    assert (ws.prompt("tickets").template, ws.prompt("tickets").model.params) == (BETTER, {"temperature": 0})
    pair.press("Copy Python")
    exec(pair.root.code, names := {"ws": ws})
    assert names["exp"].usage().cached == 20


@pytest.mark.slow
def test_a_new_version_hides_outputs_that_may_be_of_other_inputs(ws, player):
    player.run("A", PLAIN)
    ws.dataset("tickets").append(evalnb.sample_file("more-tickets.csv"))
    player.press("Playground")
    assert player.column("A") == {}
    assert "The dataset has changed" in player.figures("A")


@pytest.mark.slow
def test_a_dataset_edited_from_a_cell_is_shown_before_anything_is_spent_on_it(ws, pair, endpoint):
    ws.dataset("tickets").append(evalnb.sample_file("more-tickets.csv"))
    pair.type("B", "Please. " + BETTER)
    pair.click("B", "Run", errors=True)
    assert "The dataset has changed" in pair.errors()[0]
    assert len(endpoint.requests) == 40
    pair.click("B", "Run")
    assert ws.experiments()["version_id"].iloc[-1] == "v0002"


@pytest.mark.slow
def test_going_back_to_the_first_sample_is_free_and_leaves_an_edited_column_unrun(pair, endpoint):
    first = pair.column("A")
    pair.press("Widen to 50")
    pair.type("B", "Please. " + BETTER)
    pair.press("Back to 20")
    assert pair.column("A") == first
    assert len(endpoint.requests) == 100
    assert "20 cached" in pair.figures("A")
    assert "on 50 rows" in pair.figures("B")


@pytest.mark.slow
def test_rows_without_references_say_why_they_have_no_score_and_are_not_confirmed(ws, player, endpoint):
    ws.create_dataset("bare", [{"message": f"bill {n}"} for n in range(30)])
    player.press("Playground")
    player.fill("Dataset", "bare")
    player.run("A", PLAIN)
    assert "no expected output" in player.figures("A")
    player.click("A", "Duplicate")
    player.run("B", BETTER)
    player.press("Confirm", errors=True)
    assert len(endpoint.requests) == 40


@pytest.mark.slow
def test_a_try_that_was_deleted_from_a_cell_leaves_its_column_unrun(ws, pair):
    ws.experiment("playground B1").delete()
    pair.click("A", "Duplicate")
    assert "Not run yet" in pair.figures("B")


@pytest.mark.slow
def test_a_column_that_cannot_be_stored_does_not_strand_those_before_it(ws, pair, endpoint, monkeypatch):
    def refuse_b(plan, listener):
        if plan.spec.metadata[tries.MARK]["column"] == "B":
            raise WorkspaceBusyError("The workspace is busy.", "Try again.")
        return prepare(plan, listener)

    monkeypatch.setattr(tries, "prepare", refuse_b)
    endpoint.reply = lambda request: (400, {"error": {"message": "too long"}})
    pair.press("Widen to 50", errors=True)
    pair.wait()
    assert ws.experiment("playground A2").status == "completed"
    assert "too long" in pair.text
    assert pair.errors() == ["The workspace is busy. Try again."]


@pytest.mark.slow
def test_a_failing_endpoint_is_named_with_its_column(player, endpoint):
    endpoint.reply = lambda request: (404, {"error": {"message": "no such model"}})
    player.run("A", PLAIN)
    assert "A: " in player.text
    assert "no such model" in player.text


@pytest.mark.slow
def test_a_first_model_takes_a_preset_and_a_test_call(ws, numbers, endpoint, monkeypatch):
    monkeypatch.delenv("GROQ_API_KEY", raising=False)
    numbers()
    player = Player(ws.panel())
    player.fill("Provider", "Groq")
    assert player.field("Endpoint (optional)").value == "https://api.groq.com/openai/v1"
    assert "GROQ_API_KEY is not set in this kernel" in player.text
    player.fill("Endpoint (optional)", endpoint.url)
    player.fill("Model name", "tiny")
    player.press("Test call", errors=True)
    assert endpoint.requests == []
    monkeypatch.setenv("GROQ_API_KEY", "made-up-for-this-test")
    player.press("Test call")
    assert "tiny answered in" in player.text
    assert "is not set" not in player.text
    player.press("Save model")
    player.run("A", "{{n}}")
    assert len(player.column("A")) == len(player.board.lines)


@pytest.mark.slow
def test_a_capital_letter_is_no_miss_and_a_reply_that_was_cut_off_is_marked(ws, endpoint):
    endpoint.reply = lambda request: completion("Billing", "length" if "long" in str(request.body) else "stop")
    ws.create_dataset("tickets", [{"message": f"Charged {n} times", "expected_output": "billing"} for n in range(9)])
    ws.save_model("default", model="router", base_url=endpoint.url, max_tokens=2)
    player = Player(ws.panel())
    player.run("A", "{{message}}")
    assert {(cell["score"], cell["cut"]) for cell in player.column("A").values()} == {("100%", False)}
    player.run("A", "long {{message}}")
    assert {cell["cut"] for cell in player.column("A").values()} == {True}


@pytest.mark.slow
def test_removing_the_chosen_variant_chooses_another_and_not_the_baseline(pair):
    pair.click("B", "Duplicate")
    pair.click("C", "More")
    pair.click("C", "Remove")
    pair.press("Remove C")
    assert pair.field("Variant").value == "B"
