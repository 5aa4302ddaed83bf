"""Random operations on evalnb and on a list of dicts must agree, in every version."""

import copy
import random

import pytest

pytestmark = pytest.mark.slow


def apply(rng, ds, history):
    """Do one operation to both, and return the rows that the model expects."""
    rows = copy.deepcopy(history[-1])
    fresh = [{"q": f"q{n}", "expected_output": rng.choice("ab")} for n in rng.sample(range(25), rng.randint(1, 8))]
    ids = {example.inputs["q"]: example.id for example in ds}
    chosen = rng.sample(rows, min(len(rows), 2))
    match rng.choice(["append", "upsert", "replace", "update", "rename", "delete", "restore"]):
        case "append" | "upsert" as kind:
            ds.append(fresh, on_conflict="update" if kind == "upsert" else "skip")
            for row in fresh:
                known = next((old for old in rows if old["q"] == row["q"]), None)
                rows += [] if known else [row]
                (known if known and kind == "upsert" else {}).update(row)
        case "replace":
            ds.replace(fresh)
            rows = fresh
        case "update" | "rename" as kind:
            edits = {
                ids[row["q"]]: {"expected_output": "c"} if kind == "update" else {"q": f"r{rng.random()}"}
                for row in chosen
            }
            for row in chosen:
                row.update(edits[ids[row["q"]]])
            ds.update(edits)
        case "delete":
            ds.delete([ids[row["q"]] for row in chosen])
            rows = [row for row in rows if row not in chosen]
        case "restore":
            number = rng.randrange(len(history))
            ds.restore(f"v{number + 1}")
            rows = history[number]
    return rows


def plain(snapshot):
    return [{"q": example.inputs["q"], "expected_output": example.expected_output} for example in snapshot]


@pytest.mark.parametrize("seed", range(4))
def test_every_version_reads_as_the_model_says(ws, seed):
    rng, history = random.Random(seed), [[{"q": "q0", "expected_output": "a"}]]
    ds = ws.create_dataset("d", history[0])
    for _ in range(30):
        rows = apply(rng, ds, history)
        if ds.read().version.number > len(history):
            history.append(rows)
        assert sorted(map(str, rows)) == sorted(map(str, history[-1]))
    assert [plain(ds.read(version)) for version in ds.versions()["version_id"]] == history
    assert list(ds.versions()["example_count"]) == list(map(len, history))
    assert ws.sql("SELECT count(*) AS n, count(DISTINCT (version_id, id)) AS ids FROM examples").values.tolist() == [
        [sum(map(len, history))] * 2
    ]
