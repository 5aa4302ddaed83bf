"""A task in a workspace that was opened read-only. All labels here are made up."""

import pandas as pd
import pytest

import evalnb
from evalnb.errors import StorageError

VIEWS = {
    "progress": lambda ws: ws.task("t").progress(),
    "progress by annotator": lambda ws: ws.task("t").progress(by="annotator"),
    "labels": lambda ws: ws.task("t").labels(),
    "consensus": lambda ws: ws.task("t").consensus(),
    "disagreements": lambda ws: ws.task("t").disagreements(),
    "agreement": lambda ws: ws.task("t").agreement(),
    "card": lambda ws: pd.DataFrame([ws.task("t")._repr_html_()]),
    "listing": lambda ws: ws.tasks(),
}


@pytest.fixture
def folder(tmp_path):
    """The task has yet to take in its third trace."""
    ws = evalnb.Workspace(tmp_path / "ws")
    ws.ingest_traces([{"id": name, "input": f"{name}?", "output": f"{name}."} for name in "ab"])
    task = ws.create_task("t", "traces", schemas={"tone": ["polite", "rude"]}, annotators_per_instance=2)
    for who, labels in {"ann": ("polite", "rude"), "bo": ("rude", "rude")}.items():
        for label in labels:
            task.submit(task.next(who), who, {"tone": label})
    ws.ingest_traces({"id": "c", "input": "c?", "output": "c."})
    return tmp_path / "ws"


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_view_shows_what_a_writer_would_see_and_changes_nothing(folder, view):
    before = (folder / "workspace.duckdb").read_bytes()
    seen = view(evalnb.Workspace(folder, read_only=True))
    assert (folder / "workspace.duckdb").read_bytes() == before
    pd.testing.assert_frame_equal(seen, view(evalnb.Workspace(folder)))


def test_traces_that_were_not_yet_taken_in_are_counted(folder):
    assert len(evalnb.Workspace(folder, read_only=True).task("t").progress()) == 3


def test_labelling_is_refused(folder):
    task = evalnb.Workspace(folder, read_only=True).task("t")
    with pytest.raises(StorageError, match="read-only"):
        task.next("ann")
