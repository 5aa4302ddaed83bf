"""`make endurance`: kill every kind of writer at random moments, and check that nothing acknowledged is missing.

Usage: kill_at_random.py [KILLS] [SEED]
"""

import itertools
import json
import multiprocessing
import random
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import duckdb
from workers import BATCH, FEW, FORMAT_1, KINDS, echo_prompt, work

import evalnb

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.endpoints import serving

AT_ONCE = 4
STORED = {
    "edit": "SELECT note FROM versions JOIN examples USING (dataset, version_id) "
    "WHERE (reference_outputs->>'value') = note",
    "label": "SELECT instance_id FROM labels JOIN traces ON trace_id = instance_id",
    **dict.fromkeys(("run", "rescore", "ask"), "SELECT name FROM experiments WHERE status = 'completed'"),
    "result": "SELECT name, output FROM results JOIN experiments USING (experiment_id)",
    "score": "SELECT name, example_id[2:] FROM scores JOIN experiments USING (experiment_id) WHERE metric = 'first'",
    "prefer": f"SELECT name FROM preferences GROUP BY name HAVING count(*) = {FEW}",
    "judge": f"SELECT name FROM preferences GROUP BY name HAVING count(*) = {2 * BATCH}",
    "verdict": "SELECT name, row_number() OVER (PARTITION BY name) FROM preferences WHERE winner IS NOT NULL",
}
NEVER = {
    "a version is there in part": "SELECT 1 FROM examples WHERE dataset = 'fixed' "
    "GROUP BY version_id HAVING count(*) != 200",
    "a result is there twice": "SELECT 1 FROM results GROUP BY experiment_id, example_id HAVING count(*) > 1",
    "a score is there twice": "SELECT 1 FROM scores GROUP BY experiment_id, example_id, metric HAVING count(*) > 1",
    "a verdict is there twice": 'SELECT 1 FROM preferences GROUP BY name, example_id, "first" HAVING count(*) > 1',
    "verdicts are recorded in part": "SELECT 1 FROM preferences WHERE name LIKE 'prefer%' "
    f"GROUP BY name HAVING count(*) != {FEW}",
    "a dead run is running": "SELECT 1 FROM experiments WHERE status = 'running'",
}


def stored(ws):
    for fault, query in NEVER.items():
        assert ws.sql(query).empty, fault
    batches = Counter(example.inputs["q"].partition("/")[0] for example in ws.dataset("growing"))
    assert set(batches.values()) <= {BATCH}, "a batch is there in part"
    assert list(ws.dataset("growing").versions()["example_count"]) == [BATCH * (n + 1) for n in range(len(batches))]
    found = {f"{kind} {key}" for key in batches for kind in ("append", "stage")}
    return found | {
        f"{kind} {' '.join(map(str, row))}" for kind, query in STORED.items() for row in ws.sql(query).values
    }


def still_cached(ws, endpoint, acknowledged):
    """Asks each acknowledged question again, and keeps those that are answered right without a request."""
    asked, answers = defaultdict(list), set()
    for _, key, n in (line.split() for line in acknowledged if line.startswith("reply ")):
        asked[key].append(f"n{n}")
    endpoint.requests.clear()
    for key, ids in asked.items():
        again = ws.run(
            ws.dataset("fixed").read("v1", where={"id": ids}),
            echo_prompt(key, endpoint.url),
            cache=True,
            progress=False,
        )
        answers.update(again.to_frame()["output"])
    sent = {request.body["messages"][-1]["content"] for request in endpoint.requests}
    return {f"reply {text}" for text in answers - sent}


def check_migrations(folder):
    """Returns how many were cut short."""
    views = json.loads(FORMAT_1.with_name("format-1.json").read_text(encoding="utf-8"))
    for ws in map(evalnb.Workspace, cut_short := list((folder / "migrating").iterdir())):
        for view, rows in views.items():
            found = ws.sql(f"SELECT COLUMNS({list(rows[0])})::VARCHAR FROM {view} ORDER BY ALL")
            assert json.loads(found[list(rows[0])].to_json(orient="records")) == rows, (ws, view)
    return len(cut_short)


def prepare(folder):
    ws = evalnb.Workspace(folder / "ws")
    ws.create_dataset("growing")
    fixed = ws.create_dataset("fixed", [{"id": f"n{n}", "n": n} for n in range(BATCH)])
    ws.run(fixed, lambda n: n, name="old", progress=False)
    ws.run(fixed, lambda n: f"{n}!", name="new", progress=False)
    ws.create_task("review", "traces", schemas={"ok": ["yes", "no"]})
    (folder / "migrating").mkdir()
    return ws


def kill(folder, url, kills, seed):
    """Returns how often each kind was killed."""
    rng, serial, killed = random.Random(seed), itertools.count(), Counter()
    # Workers start with evalnb already imported, so that kills land in its work and not in Python's start-up.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["evalnb.workspace", "scipy.special", "scipy.stats", "aiohttp"])

    def start():
        kind = rng.choice(KINDS)
        worker = context.Process(target=work, args=(kind, f"{kind}{next(serial)}", folder, url), name=kind)
        worker.start()
        return worker

    workers = [start() for _ in range(AT_ONCE)]
    try:
        for _ in range(kills):
            time.sleep(rng.uniform(0.02, 1))
            worker = workers.pop(rng.randrange(AT_ONCE))
            worker.kill()
            worker.join()
            assert worker.exitcode == -signal.SIGKILL, f"a {worker.name} worker failed by itself"
            killed[worker.name] += 1
            workers.append(start())
    finally:
        for worker in workers:
            worker.kill()
            worker.join()
    return killed


def main(folder, kills=200, seed=0):
    ws = prepare(folder)
    with serving() as endpoint:
        killed = kill(folder, endpoint.url, kills, seed)
        acknowledged = [line for log in folder.glob("*.log") for line in log.read_text().splitlines()]
        kept = stored(ws) | still_cached(ws, endpoint, acknowledged)
    lost = {line for line in acknowledged if not line.startswith(("migrate ", "compact "))} - kept
    print(f"DuckDB {duckdb.__version__}; {kills} kills: {dict(sorted(killed.items()))}")
    print(f"Acknowledged: {dict(sorted(Counter(line.split()[0] for line in acknowledged).items()))}")
    print(f"Migrations cut short, all whole: {check_migrations(folder)}")
    print(f"Missing: {len(lost)}", *sorted(lost)[:10])
    return bool(lost)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(Path(folder), *map(int, sys.argv[1:])))
