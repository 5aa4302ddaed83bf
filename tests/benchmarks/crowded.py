"""Comparing dozens of candidates, the report on twenty, and labelling in a task of 200,000 instances."""

import statistics
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from work import median_seconds, write_csv

import evalnb
from evalnb.comparison.plots import KINDS
from evalnb.widgets import CompareView

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.browser import chromium

INSTANCES = 200_000
PEOPLE = ["ann", "bo", "cy", "di", "ed"]
TURNS = 30


def experiments(ws, folder, name, *, count, rows, metrics):
    """Half the metrics are pass/fail and half graded. Skill varies, so some candidates win and some lose."""
    ds = ws.create_dataset(name, write_csv(folder / f"{name}.csv", rows))
    examples, rng = ds.read().to_frame(), np.random.default_rng(0)
    names = [f"metric_{number}" for number in range(metrics)]
    made = []
    for number in range(count):
        skill = 0.5 + 0.2 * np.sin(number + np.arange(metrics) / 3)
        scores = {
            name: rng.beta(4 * level, 4 - 4 * level, rows) if place % 2 else (rng.random(rows) < level) * 1.0
            for place, (name, level) in enumerate(zip(names, skill, strict=True))
        }
        outputs = [" ".join(rng.choice(text.split(), 20)) for text in examples["context"]]
        results = pd.DataFrame(
            {"example_id": examples["id"], "output": outputs, "duration": rng.random(rows), **scores}
        )
        made.append(ws.record(ds, results, name=f"{name} {number}", scores=names, progress=False))
    return made


def views(ws):
    """Each starts from the experiments, so it includes the comparing."""
    return {
        "the frame": lambda runs: evalnb.compare(*runs).to_frame(),
        "the sentences": lambda runs: str(evalnb.compare(*runs)),
        "the notebook view": lambda runs: evalnb.compare(*runs)._repr_html_(),
        **{f"the {kind} chart": lambda runs, kind=kind: evalnb.compare(*runs).plot(kind) for kind in KINDS},
        "the regressions": lambda runs: evalnb.compare(*runs).regressions(),
        "the report": lambda runs: evalnb.compare(*runs).to_html(),
        "the ranking": lambda runs: evalnb.rank(*runs)._repr_html_(),
        "the Compare tab": lambda runs: CompareView(ws, runs),
    }


def many_candidates(ws, folder):
    runs = experiments(ws, folder, "wide", count=31, rows=50, metrics=30)
    print("3 candidates, then 30, on 50 rows and 30 metrics:")
    for name, view in views(ws).items():
        few, many = (median_seconds(partial(view, runs[: n + 1]), 1, warm_up=int(n == 3)) for n in (3, 30))
        print(f"  {name}: {few:.2f} s, then {many:.2f} s; {many / few:.1f} times as long")


def report(ws, folder):
    runs, path = experiments(ws, folder, "long", count=50, rows=1000, metrics=10), folder / "report.html"
    seconds = median_seconds(lambda: evalnb.compare(*runs[:20]).export(path), 3)
    with chromium() as browser:
        page, start = browser.new_page(), time.perf_counter()
        page.goto(path.as_uri(), timeout=300_000)
        opened = time.perf_counter()
        page.locator("details[ontoggle] > summary").first.click()
        page.wait_for_function("() => document.querySelector('.js-plotly-plot .ytick')")
        opening, drawing = opened - start, time.perf_counter() - opened
    print(
        f"The report on 20 of 50 experiments of 1,000 rows and 10 metrics: {seconds:.1f} s and "
        f"{path.stat().st_size / 1e6:.0f} MB; Chromium opens it in {opening:.1f} s, and a chart in {drawing:.1f} s"
    )


def answer(ws, task, instances):
    """Three of the five people label each of the first `instances`, as if `next` had given them out."""
    ids = np.repeat(np.arange(instances), 3)
    who = np.array(PEOPLE)[(ids + np.tile(np.arange(3), instances)) % len(PEOPLE)]
    task.import_labels(pd.DataFrame({"instance_id": ids, "annotator": who, "schema": "kind", "label": "a"}))
    with ws._store.write() as db:  # by `next` itself, this would take hours
        db.run("DELETE FROM store.assignments")
        db.run("INSERT INTO store.assignments SELECT task, position, annotator, created_at, false FROM store.labels")


def turns(task):
    taken = {"next": [], "submit": []}
    for turn in range(TURNS):
        person, start = PEOPLE[turn % len(PEOPLE)], time.perf_counter()
        instance = task.next(person)
        given = time.perf_counter()
        task.submit(instance, person, {"kind": "b"})
        taken["next"].append(given - start)
        taken["submit"].append(time.perf_counter() - given)
    return "; ".join(
        f"{name} {statistics.median(seconds) * 1000:.0f} ms, at most {max(seconds) * 1000:.0f}"
        for name, seconds in taken.items()
    )


def large_task(ws):
    instances = pd.DataFrame({"id": range(INSTANCES), "text": [f"Question {n}, " * 10 for n in range(INSTANCES)]})
    task = ws.create_task("large", instances, schemas={"kind": list("abcd")}, annotators_per_instance=3)
    print(f"Five people in a new task of {INSTANCES:,}: {turns(task)}")
    answer(ws, task, INSTANCES * 95 // 100)
    print(f"With 95% of it labelled three times: {turns(task)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        many_candidates(evalnb.Workspace(folder / "candidates"), folder)
        report(evalnb.Workspace(folder / "report"), folder)
        large_task(evalnb.Workspace(folder / "task"))
