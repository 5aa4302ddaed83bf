"""Dumping and loading 50 experiments of 1,000 rows and 10 metrics: at first, unchanged, and after one more run."""

import tempfile
import time
from pathlib import Path

import evalnb

EXPERIMENTS, ROWS, METRICS = 50, 1000, 10


def seconds(action, *arguments, **options):
    start = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - start


def marks(output):
    return {f"metric_{number}": output % (number + 2) / (number + 1) for number in range(METRICS)}


def run(ws, number):
    ws.run(ws.dataset("rows"), lambda n: n * 7 + number, evaluators=[marks], name=f"run {number}", progress=False)


def filled(folder):
    ws = evalnb.Workspace(folder)
    ws.create_dataset("rows", [{"n": n, "expected_output": n} for n in range(ROWS)])
    for number in range(EXPERIMENTS):
        run(ws, number)
    return ws


def sharing(ws, folder, storage):
    shared, other = folder / storage, evalnb.Workspace(folder / f"from {storage}")
    print(f"{len(ws.experiments())} experiments of {ROWS:,} rows and {METRICS} metrics, in the {storage} storage:")
    print(f"  the first dump: {seconds(ws.dump, shared, storage=storage):.2f} s")
    print(f"  a dump when nothing has changed: {seconds(ws.dump, shared, storage=storage):.2f} s")
    print(f"  the first load: {seconds(other.load, shared):.2f} s")
    print(f"  the first listing after it: {seconds(other.experiments):.2f} s")
    print(f"  a load when nothing has changed: {seconds(other.load, shared):.2f} s")
    run(other, EXPERIMENTS)
    print(f"  the colleague's dump of one more: {seconds(other.dump, shared, storage=storage):.2f} s")
    print(f"  loading that one: {seconds(ws.load, shared):.2f} s")
    assert len(ws.experiments()) == EXPERIMENTS + 1
    ws.experiment(f"run {EXPERIMENTS}").delete()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        workspace = filled(Path(name, "workspace"))
        for kind in ("file", "sqlite"):
            sharing(workspace, Path(name), kind)
