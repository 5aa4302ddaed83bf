"""Every public object has a short repr and an HTML view in which users' text stays text."""

import inspect

import pytest

import evalnb
from evalnb import evaluators as ev

TEXT = "<img src=x> $5 and $6"


@pytest.mark.slow
def test_every_object_shows_itself(ws, tmp_path):
    rows = [{TEXT: f"{TEXT * 100} {n}", "expected_output": TEXT, f"metadata.{TEXT}": TEXT} for n in range(3)]
    ds = ws.create_dataset(TEXT, rows, description=TEXT)
    comparison = ws.run_all(ds, {TEXT: lambda: TEXT, "b": lambda: 1}, evaluators=[ev.exact_match(name=TEXT)])
    exp = comparison.baseline
    task = ws.create_task(TEXT, exp, schemas={TEXT: [TEXT, "no"]})
    task.submit(ds.read()[0].id, TEXT, {TEXT: TEXT})
    seen, unseen = (ws.create_dataset(f"part {n}", [{"q": n, "expected_output": TEXT}]) for n in range(2))
    prompt = evalnb.Prompt("{{q}}?", model=lambda messages: messages[0]["content"][1:])
    found = ws.optimize(
        prompt,
        seen,
        confirm_on=unseen,
        evaluators=[ev.exact_match(name=TEXT)],
        model=lambda messages: "{{q}}" + TEXT,
    )
    objects = [
        found,
        *(
            ws,
            ds,
            ds.read(),
            ds.read()[0],
            ds.tag(TEXT),
            ds.append([rows[0] | {"expected_output": "<img>"}]),
            ws.preview(rows),
        ),
        *(
            ds.read().export(tmp_path / f"{TEXT}.csv"),
            ws.dump(tmp_path / "dump"),
            exp,
            exp.usage(),
            ws.estimate(ds, lambda **inputs: TEXT),
            exp.progress(),
            comparison,
            comparison.gate(),
            evalnb.rank(*comparison.experiments),
        ),
        *(
            evalnb.Output(TEXT),
            evalnb.Score(1, TEXT),
            evalnb.Prompt(TEXT),
            evalnb.ChatModel(TEXT),
            evalnb.Agent(str),
            evalnb.EarlyStop(exp, TEXT),
        ),
        *(
            ws.ingest_traces([{"id": TEXT, "input": TEXT}, TEXT]),
            ws.trace(TEXT),
            task,
            task.check_judge(exp, TEXT),
            ev.contains(TEXT),
        ),
    ]
    assert {name for name in evalnb.__all__ if inspect.isclass(getattr(evalnb, name))} <= {
        type(one).__name__ for one in objects
    }
    for one in objects:
        html = one._repr_html_()
        assert (len(repr(one)) < 250, "<img" in html, "mathjax_ignore" in html) == (True, False, True), type(one)
