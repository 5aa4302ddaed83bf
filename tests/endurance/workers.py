"""Each kind of work that is killed. A worker logs a line after each write has returned."""

import itertools
import lzma
import os
import shutil
import time
from pathlib import Path

import evalnb
from evalnb.formats import spooling
from evalnb.store import staging

BATCH, FEW = 200, 20
FORMAT_1 = Path(__file__).parents[1] / "store" / "format-1.duckdb.xz"
KINDS = ("append", "stage", "edit", "label", "run", "rescore", "ask", "prefer", "judge", "migrate", "compact")


def echo_prompt(key, url):
    return evalnb.Prompt(key + " {{n}}", model=evalnb.ChatModel("echo", base_url=url, prices=(1, 1)))


class Worker:
    """A method for each of KINDS. An evaluator only ever sees an output that is already in the journal."""

    def __init__(self, name, folder, url):
        self.ws, self.folder, self.url = evalnb.Workspace(folder / "ws"), folder, url
        self.log = os.open(folder / f"{name}.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.rows = self.ws.dataset("fixed").read("v1")

    def acknowledge(self, *words):
        os.write(self.log, (" ".join(map(str, words)) + "\n").encode())

    def append(self, key, step):
        self.ws.dataset("growing").append([{"q": f"{key}/{n}"} for n in range(BATCH)])

    def stage(self, key, step):
        """An append in several turns, as a large one is made."""
        spooling.ROWS_IN_MEMORY = staging.ROWS_PER_TURN = staging._ROWS_PER_BATCH = BATCH // 2
        self.append(key, step)

    def edit(self, key, step):
        self.ws.dataset("fixed").update({f"n{step % BATCH}": {"expected_output": key}}, note=key)

    def label(self, key, step):
        self.ws.ingest_traces({"id": key, "input": key})
        self.ws.task("review").submit(key, "script", {"ok": "yes"})

    def run(self, key, step):
        def candidate(n):
            time.sleep(0.002)
            return n

        def journalled(output):
            self.acknowledge("result", key, output)
            return True

        self.ws.run(self.rows, candidate, evaluators=[journalled], name=key, progress=False)

    def rescore(self, key, step):
        def first(output):
            time.sleep(0.002)
            return True

        def second(output):
            self.acknowledge("score", key, output)
            return True

        self.ws.experiment("old").rescore([first, second], name=key, progress=False)

    def ask(self, key, step):
        def cached(output):
            self.acknowledge("reply", output)
            return True

        prompt = echo_prompt(key, self.url)
        self.ws.run(self.rows[:FEW], prompt, evaluators=[cached], name=key, cache=True, progress=False)

    def prefer(self, key, step):
        self.ws.record_preferences(
            [{"example_id": f"n{n}", "first": "old", "second": "new", "winner": "first"} for n in range(FEW)], name=key
        )

    def judge(self, key, step):
        calls = itertools.count()

        def one_at_a_time(first, second):
            if earlier := next(calls):
                self.acknowledge("verdict", key, earlier)
            time.sleep(0.002)
            return "first"

        runs = map(self.ws.experiment, ("old", "new"))
        self.ws.judge_pairs(*runs, judge=one_at_a_time, name=key, progress=False)

    def migrate(self, key, step):
        """A folder that a kill leaves in `migrating` is opened at the end."""
        (unpacked := self.folder / "unpacking" / key).mkdir(parents=True)
        (unpacked / "workspace.duckdb").write_bytes(lzma.decompress(FORMAT_1.read_bytes()))
        migrating = unpacked.rename(self.folder / "migrating" / key)
        evalnb.Workspace(migrating)
        shutil.rmtree(migrating.rename(unpacked))

    def compact(self, key, step):
        self.ws.compact()


def work(kind, name, folder, url):
    worker = Worker(name, folder, url)
    for step in itertools.count():
        getattr(worker, kind)(key := f"{name}-{step}", step)
        worker.acknowledge(kind, key)
