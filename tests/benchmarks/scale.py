"""How time, memory and disk grow with the rows, and with the number of versions and experiments."""

import json
import sys
import tempfile
import time
from pathlib import Path

from work import in_process, median_seconds, peak_megabytes, write_csv

import evalnb
from evalnb import evaluators as ev

EDITS, MANY = 40, 1000


def step(name, folder):
    ws = evalnb.Workspace(folder / "workspace")
    start = time.perf_counter()
    match name:
        case "import":
            ws.create_dataset("cases", folder / "cases.csv")
        case "run":
            ws.run(
                ws.dataset("cases"),
                lambda question: str(len(question) % 7),
                evaluators=[ev.exact_match()],
                progress=False,
            )
        case "compare":
            comparison = evalnb.compare(*map(ws.experiment, ws.experiments()["id"]))
            comparison._repr_html_(), comparison.slices("metadata.topic")
        case "export":
            ws.dataset("cases").read().export(folder / "out.jsonl")
        case "check":
            ws.dataset("cases").read().check()
    print(json.dumps([time.perf_counter() - start, peak_megabytes()]))


def edit(ws):
    ds, file = ws.dataset("cases"), ws.path / "workspace.duckdb"
    ids = iter([example.id for example in ds.read().sample(EDITS)])

    def edit_and_diff():
        version = ds.update({next(ids): {"expected_output": "edited"}}).version
        assert len(ds.diff(f"v{version.number - 1}", version)) == 1

    before = file.stat().st_size
    seconds = median_seconds(edit_and_diff, EDITS - 1)
    grown = (file.stat().st_size - before) / 1e6
    print(f"  one-row edit and its diff: {seconds * 1000:.0f} ms; {EDITS} of them grew the file by {grown:.0f} MB")


def listing(folder):
    ws = evalnb.Workspace(folder)
    ds = ws.create_dataset("cases")
    for n in range(MANY):
        ds.append([{"q": n, "expected_output": n}])
    first = ds.read("v1")
    for _ in range(MANY):
        ws.run(first, lambda q: q, evaluators=[ev.exact_match()], progress=False)
    versions = median_seconds(lambda: evalnb.Workspace(folder).dataset("cases").versions())
    experiments = median_seconds(lambda: evalnb.Workspace(folder).experiments())
    print(
        f"Opening and listing {MANY:,} versions: {versions * 1000:.0f} ms; {MANY:,} experiments: "
        f"{experiments * 1000:.0f} ms"
    )


def growth(rows):
    with tempfile.TemporaryDirectory() as name:
        write_csv((folder := Path(name)) / "cases.csv", rows)
        steps = ["import", "run", "run", "compare", "export", *["check"] * (rows == 100_000)]
        found = {one: in_process(__file__, one, folder) for one in steps}
        print(
            f"{rows:,} rows: "
            + "; ".join(f"{one} {seconds:.1f} s, {peak:.0f} MB" for one, (seconds, peak) in found.items())
        )
        edit(evalnb.Workspace(folder / "workspace"))


if __name__ == "__main__":
    if sys.argv[1:]:
        step(sys.argv[1], Path(sys.argv[2]))
    else:
        for rows in (10_000, 100_000, 1_000_000):
            growth(rows)
        with tempfile.TemporaryDirectory() as folder:
            listing(folder)
