import json
import subprocess
import sys

import pytest

from evalnb.cli import main

APP = """
import os

def good(q): return q
def bad(q): return q if int(q) % 2 else "?"
def flaky(q): return q if os.path.exists("mended") or q != "3" else 1 / 0
def chatty(q): print("thinking"); return q
def short(output): return len(output) < 3
"""


@pytest.fixture
def evalnb(tmp_path, monkeypatch, capsys, write):
    """Runs the command in this process, in a folder with a dataset and some candidates."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delenv("EVALNB_WORKSPACE", raising=False)
    write(APP, "my_app.py")
    write("q,Answer\n" + "".join(f"{n},{n}\n" for n in range(60)))

    def evalnb(line, status=0):
        monkeypatch.setattr(sys, "argv", ["evalnb", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code == status, out + err
        return err if status == 2 else json.loads(out) if "--json" in line else out

    evalnb("datasets import qa qa.csv --column Answer=expected_output")
    return evalnb


def test_datasets_are_imported_listed_diffed_tagged_and_exported(evalnb, write, tmp_path):
    write("q,expected_output\n0,0\nnew,\x1b[2J\n", "more.csv")
    assert "dry run" in evalnb("datasets import qa more.csv --dry-run")
    assert evalnb("datasets import qa more.csv") == "qa: 1 imported, 1 skipped; now v2\n"
    assert evalnb("datasets tag qa prod --as-of v1") == "qa: prod is v1\n"
    assert [evalnb("datasets list --json")[0]["example_count"], evalnb("datasets versions qa --json")[0]["tags"]] == [
        61,
        ["prod"],
    ]
    assert (evalnb("datasets diff qa prod --json")[0]["change"], "\x1b" in evalnb("datasets diff qa prod")) == (
        "added",
        False,
    )
    assert "60 written" in evalnb("datasets export qa out.jsonl --format sft --as-of prod")
    assert "2 versions" in evalnb("dump store --storage sqlite")
    assert "Added 1 dataset" in evalnb("load store -w other")
    evalnb("backup copy")
    assert evalnb("datasets list -w copy") == evalnb("datasets list -w other")


@pytest.mark.slow
def test_the_gates_exit_code_tells_the_outcomes_apart(evalnb, tmp_path):
    for name in ("good", "bad"):
        assert (
            evalnb(f'run qa my_app:{name} -e exact_match={{"strip":false}} -e my_app:short --json')["status"]
            == "completed"
        )
    evalnb("compare bad good --gate exact_match")
    assert "Worst of 30 regressions" in evalnb("compare good bad --gate exact_match --report r.html --markdown s.md", 1)
    evalnb("compare good good --gate exact_match", 3)
    evalnb("compare good bad --gate exact_mach", 2)
    assert (tmp_path / "s.md").read_text().startswith("**Gate on exact_match: fail**\n\nbad is worse")
    assert "bad is worse" in (tmp_path / "r.html").read_text()
    assert evalnb("compare good bad --metric exact_match --json")[0]["delta"] == -0.5


def test_a_comparisons_warnings_name_commands_and_no_python(evalnb, tmp_path):
    evalnb("run qa my_app:good -e exact_match -e my_app:short")
    evalnb("run qa my_app:flaky -e exact_match")
    printed = evalnb("compare good flaky --gate exact_match --markdown s.md", 3)
    for text in (printed, (tmp_path / "s.md").read_text()):
        assert "To add a metric, run the same candidate with" in text
        assert "Use res" not in text


@pytest.mark.slow
def test_a_run_resumes_and_a_saved_prompt_runs(evalnb, write, endpoint):
    from evalnb import Workspace

    assert evalnb("run qa my_app:flaky -e exact_match --json")["summary"][0]["errors"] == 1
    write("", "mended")
    assert evalnb("experiments resume flaky my_app:flaky --json")["summary"][0]["n"] == 60
    Workspace().save_model("default", model="m", base_url=endpoint.url)
    Workspace().save_prompt("echo", "{{q}}", tag="prod")
    evalnb("run qa echo@prod -e exact_match")
    assert [(one["name"], one["scores"]) for one in evalnb("experiments list --json")] == [
        (name, {"exact_match": 1}) for name in ("flaky", "echo")
    ]


@pytest.mark.parametrize(
    "line",
    [
        "datasets versions nope",
        "datasets import qa missing.csv",
        "run qa my_app:nope",
        "run qa my_app:good -e exact={",
        "compare x",
        "nonsense",
        "run",
    ],
)
def test_an_error_is_one_line(evalnb, line):
    (error,) = evalnb(line, 2).splitlines()
    assert error.startswith("Error: ")


def test_a_missing_extra_names_its_install_command(evalnb, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install "evalnb[server]"' in evalnb("serve", 2)


def test_help_loads_nothing_heavy():
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "evalnb", "--help"], capture_output=True, text=True, check=True
    )
    assert "compare" in imports.stdout
    assert not [name for name in ("pandas", "duckdb", "plotly", "numpy") if name in imports.stderr]


def test_what_a_candidate_prints_stays_out_of_the_json(evalnb):
    assert evalnb("run qa my_app:chatty --json")["status"] == "completed"


def test_a_mistyped_workspace_is_pointed_out(evalnb):
    assert "no workspace at typo" in evalnb("datasets versions qa -w typo", 2)


@pytest.mark.slow
def test_the_worst_of_several_gates_decides(evalnb):
    for name in ("good", "bad"):
        evalnb(f"run qa my_app:{name} -e exact_match -e my_app:short")
    printed = evalnb("compare good bad --gate exact_match --gate short --margin 0.1", 1)
    assert "Gate on exact_match: fail" in printed
    assert "Gate on short: pass" in printed
    evalnb("compare good bad --gate exact_match --max-losses 30")
    evalnb("compare good bad --gate exact_match --max-losses 29", 1)


@pytest.mark.slow
def test_a_run_is_held_to_a_floor(evalnb):
    evalnb("run qa my_app:good -e exact_match --repetitions 2 --at-least pass^2(exact_match)=0.9")
    evalnb("run qa my_app:bad -e exact_match --at-least exact_match=0.1 --at-least exact_match=90%", 1)
    evalnb("run qa my_app:flaky -e exact_match --at-least exact_match=0.5", 3)
    assert "METRIC=NUMBER" in evalnb("run qa my_app:good -e exact_match --at-least 0.8", 2)
    assert len(evalnb("experiments list --json")) == 3


def test_a_run_in_which_every_row_crashed_exits_2(evalnb, write):
    write("def crash(q): raise ValueError(q)", "crashing.py")
    assert "Every result of exp-0001 failed" in evalnb("run qa crashing:crash -e exact_match", 2)
    evalnb("experiments resume exp-0001 crashing:crash", 2)


@pytest.mark.slow
def test_one_run_is_shown_with_its_slices_and_failures(evalnb, tmp_path):
    evalnb("run qa my_app:bad -e classification")
    shown = evalnb("experiments show bad --metric accuracy --by split --failures 2 --report one.html --json")
    assert [row["mean"] for row in shown["summary"] + shown["slices"]] == [0.5, 0.5]
    assert [row["reason"] for row in shown["failures"]] == ["The answer names no label."] * 2
    assert "Confusions" in (tmp_path / "one.html").read_text(encoding="utf-8")


def test_cache_spares_a_second_run_its_requests(evalnb, write, endpoint):
    model = f"evalnb.ChatModel('small', base_url={endpoint.url!r})"
    write(f"import evalnb\nask = evalnb.Prompt('{{{{q}}}}', model={model})\n", "my_prompts.py")
    evalnb("run qa my_prompts:ask --evaluator exact_match --cache")
    assert len(endpoint.requests) == 60
    evalnb("run qa my_prompts:ask --evaluator exact_match --cache")
    assert len(endpoint.requests) == 60


@pytest.mark.slow
def test_rank_prints_a_leaderboard(evalnb):
    for name in ("bad", "good", "flaky"):
        evalnb(f"run qa my_app:{name} -e exact_match")
    assert "good leads on exact_match, with 100.0%, but flaky is tied" in evalnb("rank bad good flaky")
    rows = evalnb("rank bad good flaky --metric exact_match --json")
    assert [(row["name"], row["tied_for_best"]) for row in rows] == [("good", True), ("flaky", True), ("bad", False)]
    assert rows[0]["cost"] is None
    assert "two or more" in evalnb("rank good", status=2)
    assert "Did you mean 'exact_match'" in evalnb("rank good bad --metric exact", status=2)
