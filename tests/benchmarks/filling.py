"""A small write in a full workspace, a read during a large import, and compacting."""

import itertools
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from work import write_csv

import evalnb

WRITES = 128
IMPORT = "import sys, evalnb; evalnb.Workspace(sys.argv[1]).create_dataset('large', sys.argv[2])"
rng, serial = random.Random(0), itertools.count()


def seconds(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def small_writes(ws):
    return [seconds(lambda: ws.ingest_traces({"input": f"question {next(serial)}"})) for _ in range(WRITES)]


def after_long_traces(folder):
    empty, full = evalnb.Workspace(folder / "empty"), evalnb.Workspace(folder / "full")
    full.ingest_traces([{"input": f"long {n}", "output": rng.randbytes(5000).hex()} for n in range(2000)])
    before, after = small_writes(empty), small_writes(full)
    print("One small write in an empty workspace, then after 2,000 traces of 10 KB:")
    for name, of in (("median", statistics.median), ("mean", statistics.mean), ("slowest", max)):
        print(
            f"  {name}: {of(before) * 1000:.0f} ms, then {of(after) * 1000:.0f} ms; {of(after) / of(before):.1f} times"
        )


def during_an_import(folder):
    ws, source = evalnb.Workspace(folder / "shared"), write_csv(folder / "large.csv", 300_000)
    importer, waits = subprocess.Popen([sys.executable, "-c", IMPORT, ws.path, source]), []
    while importer.poll() is None:
        waits.append(seconds(ws.datasets))
        time.sleep(0.05)
    assert len(ws.dataset("large")) == 300_000
    print(f"The slowest of {len(waits)} reads during an import of 300,000 rows: {max(waits):.2f} s")
    return ws


def compacting(ws):
    ws.create_dataset("kept", write_csv(ws.path.with_name("kept.csv"), 100_000))
    ws.delete_dataset("large")
    file = ws.path / "workspace.duckdb"
    before, taken = file.stat().st_size, seconds(ws.compact)
    print(
        f"Compacting without those rows: {before / 1e6:.0f} MB to {file.stat().st_size / 1e6:.0f} MB in {taken:.1f} s"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        after_long_traces(Path(name))
        compacting(during_an_import(Path(name)))
