"""Logs on the command line and in the panel."""

import sys

import pytest
from support import logs
from support.driving import User
from support.logs import inspect_sample

import evalnb
from evalnb.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EVALNB_WORKSPACE", raising=False)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["evalnb", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, "".join(capsys.readouterr())

    return command


@pytest.fixture
def pair(tmp_path):
    """The same model under two prompts, of which the second gets ten more of 40 right."""
    return [
        logs.write_inspect(
            tmp_path / name, (inspect_sample(n, "C" if n < right else "I") for n in range(40)), task=name
        )
        for name, right in (("a.eval", 20), ("b.eval", 30))
    ]


def test_two_logs_give_a_verdict_a_gate_and_a_report_and_leave_no_workspace(command, pair, tmp_path):
    code, printed = command("compare", "a.eval", "b.eval", "--gate", "match", "--report", "report.html")
    assert code == 0
    assert printed.startswith("The baseline is a.eval.")
    assert "b.eval is better on match: +25.0 points" in printed
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.eval", "b.eval", "report.html"]
    assert command("compare", "b.eval", "a.eval", "--gate", "match")[0] == 1


def test_logs_of_other_samples_pass_no_gate(command, pair, tmp_path):
    logs.write_inspect(tmp_path / "c.eval", (inspect_sample(n, input=f"other {n}") for n in range(40)))
    code, printed = command("compare", "a.eval", "c.eval", "--gate", "match")
    assert code == 3
    assert "40 samples, such as '0', differ" in printed


def test_logs_can_be_ranked(command, pair):
    code, printed = command("rank", *pair)
    assert code == 0
    assert printed.index("b.eval") < printed.index("a.eval")


def test_a_mistyped_log_is_named_and_makes_no_workspace(command, pair, tmp_path):
    code, printed = command("compare", "a.eval", "bb.eval")
    assert code == 2
    assert "Did you mean 'b.eval'" in printed
    assert not (tmp_path / "evalnb-data").exists()


def test_an_experiment_named_like_a_file_is_still_the_experiment(command, pair, tmp_path):
    for path, name in zip(pair, ("b.eval", "a.eval"), strict=True):
        assert command("experiments", "import", path, "--name", name)[0] == 0
    assert "b.eval is worse" in command("compare", "a.eval", "b.eval")[1]


def test_logs_dropped_as_a_dataset_become_experiments_that_compare(ws, pair):
    user = User(panel := ws.panel())
    user.press("Add dataset")
    for path in pair:
        user.drop(path)
    assert "Imported the experiment lab/m from b.eval, on the dataset a.eval." in user.text
    user.press("Compare")
    assert panel.comparison.to_frame()["delta"].tolist() == [0.25]


def test_the_experiments_tab_takes_a_log_once(ws, tmp_path):
    path = logs.write_inspect(tmp_path / "log.json", [inspect_sample(1)], status="cancelled")
    user = User(ws.panel())
    user.press("Experiments")
    user.press("Import a log")
    user.drop(path)
    user.drop(path)
    assert "imported before, so nothing was added" in user.text
    assert "Imported the" not in user.text
    user.press("Open the experiment")
    assert "cancelled" in user.text
    assert "Resume" not in user.text
    assert len(evalnb.Workspace(ws.path).experiments()) == 1


@pytest.mark.parametrize("option", ["--report", "--markdown"])
def test_a_log_is_not_overwritten_by_a_report(command, pair, option):
    before = pair[0].read_bytes()
    code, printed = command("compare", option, "a.eval", "b.eval", "b.eval")
    assert code == 2
    assert "would overwrite the log a.eval" in printed
    assert pair[0].read_bytes() == before


def test_mistyped_json_logs_are_missing_files_and_not_experiments(command):
    assert "No file 'old.json'" in command("compare", "old.json", "new.json")[1]


@pytest.mark.parametrize("name", ["cut.json", "cut.jsonl"])
def test_a_log_too_damaged_to_recognise_is_not_overwritten_either(command, pair, name):
    (log := pair[0].with_name(name)).write_text(content := '{"eval": {"task": "qu')
    assert command("compare", "--report", name, "a.eval", "b.eval")[0] == 2
    assert log.read_text() == content


def test_an_earlier_report_is_replaced_whatever_it_is_called(command, pair):
    assert [command("compare", "--markdown", "out.json", "a.eval", "b.eval")[0] for _ in range(2)] == [0, 0]
