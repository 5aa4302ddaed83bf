"""A run collects garbage less often, and leaves the interpreter as it found it."""

import gc
import threading

import pytest
from support.processes import wait_until


@pytest.mark.parametrize("own", [700, 0, 500_000])
def test_overlapping_runs_put_the_users_threshold_back(ws, numbers, own):
    before, ds, seen = gc.get_threshold(), numbers(20), {}

    def start(concurrency, gate):
        def wait(n):
            seen[concurrency] = gate.wait(60) and gc.get_threshold()[0]

        return ws.run(ds, wait, concurrency=concurrency, background=True, progress=False)

    gc.set_threshold(own)
    try:
        gates = {concurrency: threading.Event() for concurrency in (20, 10)}
        runs = {concurrency: start(concurrency, gate) for concurrency, gate in gates.items()}
        wait_until(lambda: own != 700 or gc.get_threshold()[0] == 6000)
        for concurrency, gate in gates.items():
            gate.set()
            runs[concurrency].wait()
        assert seen[10] == (3000 if own == 700 else own)
        assert gc.get_threshold() == (own, *before[1:])
    finally:
        gc.set_threshold(*before)


def test_thresholds_that_are_set_during_a_run_stay(ws, numbers):
    before = gc.get_threshold()
    try:
        ws.run(numbers(2), lambda n: gc.set_threshold(50_000, 20, 100), concurrency=2, progress=False)
        assert gc.get_threshold() == (50_000, 20, 100)
    finally:
        gc.set_threshold(*before)
