"""Writes format-2.duckdb.xz and format-2.json, a sample that uses every table. Run it only with format 2's release."""

import json
import lzma
import tempfile
from pathlib import Path

import evalnb
from evalnb import evaluators as ev
from evalnb.store import labels

VIEWS = ("versions", "examples", "experiments", "results", "scores", "traces", "labels", "preferences")


def answer(question):
    if question == "fails":
        raise ValueError("No answer.")
    return evalnb.Output("yes", cost=0.02, input_tokens=10, output_tokens=2)


def longer(first, second):
    return "first" if len(first) > len(second) else "second"


def fill(ws):
    questions = ["東京 😀?", "Is it late?", "Is it far?", "fails"]
    rows = [{"id": f"q{n}", "Text": text, "gold": "no" if n % 2 else "yes"} for n, text in enumerate(questions)]
    ds = ws.create_dataset("cases", rows, columns={"Text": "inputs.question", "gold": "expected_output"})
    ds.tag("prod")
    ds.update({"q2": {"metadata.topic": "travel"}})
    options = {"evaluators": [ev.exact_match(), ev.classification()], "progress": False}
    old = ws.run(ds, answer, name="old", **options)
    new = ws.run(ds.read()[:3], lambda question: "no", name="new", **options)
    ws.run(ds, answer, name="deleted", progress=False).delete()
    ws.judge_pairs(old, new, judge=longer, name="length", progress=False)
    ws.record_preferences([{"example_id": "q1", "first": "old", "second": "new", "winner": "tie"}], name="recorded")
    vote = ws.create_task("votes", [old, new])
    vote.submit(vote.next("script-a"), "script-a", {"winner": "tie"})
    ws.save_prompt("ask", "Answer {{question}}", tag="prod")
    ws.save_model("default", model="local", base_url="http://127.0.0.1:1/v1", temperature=0)
    ws.ingest_traces([{"id": "t1", "input": "When?", "output": "Soon"}, {"id": "t2", "input": "Why?", "output": "So"}])
    task = ws.create_task("review", "traces", schemas={"tone": ["polite", "rude"]}, annotators_per_instance=2)
    task.submit("t1", "script-a", {"tone": "polite"})
    task.submit("t1", "script-b", {"tone": "rude"})
    task.settle("t1", "script-c", {"tone": "polite"})
    task.next("script-a")
    ws.create_dataset("reviewed").import_instances(task, annotations="majority")
    with ws._store.write() as db:
        labels.set_name(db, "login", "script-a")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        fill(ws := evalnb.Workspace(folder))
        frames = {view: ws.sql(f"SELECT COLUMNS(*)::VARCHAR FROM {view} ORDER BY ALL") for view in VIEWS}
        views = {view: json.loads(frame.to_json(orient="records")) for view, frame in frames.items()}
        Path(__file__).with_name("format-2.json").write_text(json.dumps(views, ensure_ascii=False), encoding="utf-8")
        packed = lzma.compress(Path(folder, "workspace.duckdb").read_bytes())
        Path(__file__).with_name("format-2.duckdb.xz").write_bytes(packed)
