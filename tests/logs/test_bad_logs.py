"""Any bytes give a result or an EvalnbError, and what is past a limit is refused before it fills the memory."""

import copy
import json
import math
import random
import struct
import tracemalloc
from contextlib import suppress

import pytest
from support import logs
from support.logs import harness_row, inspect_sample, promptfoo_result

from evalnb.errors import EvalnbError, InvalidInputError, LimitError
from evalnb.formats.logs import is_log
from evalnb.records import limits

ODD = [
    None,
    True,
    -1,
    0,
    10**30,
    10**400,
    0.5,
    math.nan,
    -math.inf,
    "",
    " ",
    "\ud800",
    "a\0/b",
    "x" * 2000,
    "cost",
    "id",
]
ODD += [[], [[]], [None], ["a", "b"], {}, {"": None}, {"\ud800": 1}, {"type": "evalnb.image", "url": "stored:x"}]


def nested(depth):
    return "[" * depth + "]" * depth


def places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def mutated(document, rng):
    document = copy.deepcopy(document)
    parent, key = rng.choice(list(places(document)))
    if rng.random() < 0.15:
        del parent[key]
    else:
        parent[key] = rng.choice(ODD)
    return document


def inspect_document():
    samples = [inspect_sample(1, metadata={"a": 1}), inspect_sample(2, {"x": 1}, epoch=2, choices=["a"])]
    stated = {"scores": [{"name": "match", "scorer": "match", "metrics": {"accuracy": {"value": 1}}}]}
    plan = {"steps": [{"solver": "generate", "params": {"a": 1}}], "config": {"temperature": 0}}
    return logs.inspect_header(samples, results=stated, plan=plan) | {"samples": samples}


def harness_document():
    config = {"metric_list": [{"metric": "exact_match"}], "filter_list": [{"name": "none", "filter": []}]}
    weighed = {"arguments": [["Q", " a"], ["Q", " b"]], "resps": [[["-1", "False"]], [["-2", "False"]]]}
    results = {"results": {"sums": {"exact_match,none": 1}}, "configs": {"sums": config}, "model_name": "m"}
    return {
        "rows": [harness_row(0), harness_row(1, **weighed)],
        "results": results | {"n-samples": {"sums": {"effective": 2}}},
    }


def write_json(folder, document):
    (path := folder / "log.json").write_text(json.dumps(document))
    return path


def write_harness(folder, document):
    (folder / f"results_{logs.TIME}.json").write_text(json.dumps(document.get("results")))
    return logs.write_harness(folder, document["rows"] if isinstance(document.get("rows"), list) else [])


READERS = {
    "Inspect": (inspect_document(), write_json),
    "promptfoo": (
        logs.promptfoo_document([promptfoo_result("Oslo"), promptfoo_result("Rome", False)], successes=1),
        write_json,
    ),
    "harness": (harness_document(), write_harness),
}


def import_or_refuse(ws, path):
    """Whether it was imported. What is imported must be readable."""
    is_log(path)
    with suppress(InvalidInputError):
        found = ws.import_log(path)
        for exp in found:
            exp.to_frame(details=True)
        ws.experiments()
        ws.delete_dataset(found[0].dataset, cascade=True)
        return True
    assert ws.datasets().empty
    return False


@pytest.mark.slow
@pytest.mark.parametrize("tool", READERS)
def test_any_value_in_any_place_gives_a_result_or_an_error(ws, tmp_path, tool):
    (document, write), rng = READERS[tool], random.Random(0)
    assert {import_or_refuse(ws, write(tmp_path, mutated(document, rng))) for _ in range(12)} == {True, False}


@pytest.mark.parametrize("tool", ["archive", *READERS])
def test_any_bytes_give_a_result_or_an_error(ws, tmp_path, tool):
    if tool == "archive":
        path = logs.write_inspect(tmp_path / "log.eval", [inspect_sample(1)])
    else:
        path = READERS[tool][1](tmp_path, READERS[tool][0])
    whole, rng, outcomes = path.read_bytes(), random.Random(0), set()
    for _ in range(20):
        start = rng.randrange(len(whole))
        path.write_bytes(whole[:start] + rng.randbytes(rng.randrange(6)) + whole[start + rng.choice([1, 4, 10**6]) :])
        outcomes.add(import_or_refuse(ws, path))
    assert False in outcomes


def peak_of_refusing(ws, path, match):
    tracemalloc.start()
    try:
        with pytest.raises(EvalnbError, match=match):
            ws.import_log(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def with_sizes(path, size):
    """Has the zip's directory declare another unpacked size for every file."""
    content, start = bytearray(path.read_bytes()), 0
    while (start := content.find(b"PK\x01\x02", start + 1)) > 0:
        struct.pack_into("<I", content, start + 24, size)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(("samples", "limit"), [(1, "256 MB"), (10, "2,048 MB")])
def test_a_log_that_would_unpack_past_the_limit_is_refused_unread(ws, tmp_path, samples, limit):
    path = with_sizes(logs.write_inspect(tmp_path / "log.eval", map(inspect_sample, range(samples))), 300 * limits.MB)
    assert peak_of_refusing(ws, path, limit) < 20 * limits.MB


def test_a_false_size_unpacks_only_a_little(ws, tmp_path):
    path = tmp_path / "log.eval"
    with (
        logs.zipfile.ZipFile(path, "w", logs.zipfile.ZIP_ZSTANDARD) as archive,
        archive.open("header.json", "w") as file,
    ):
        for _ in range(1000):
            file.write(bytes(limits.MB))
    assert peak_of_refusing(ws, with_sizes(path, 100), "not a whole zip") < 400 * limits.MB


def test_an_attachment_cannot_be_multiplied_past_the_limit(ws, tmp_path):
    turns = [{"role": "user", "content": "attachment://a"}] * 10_000
    sample = inspect_sample(1, messages=turns, attachments={"a": "x" * limits.MB})
    assert peak_of_refusing(ws, logs.write_inspect(tmp_path / "log.eval", [sample]), "attachments") < 50 * limits.MB


@pytest.mark.parametrize("depth", [100, 100_000])
@pytest.mark.parametrize("place", ["metadata", "steps"])
def test_deep_nesting_is_refused(ws, tmp_path, depth, place):
    call = {"role": "assistant", "tool_calls": [{"function": "f", "arguments": "HERE"}]}
    sample = inspect_sample(1, **({"metadata": {"a": "HERE"}} if place == "metadata" else {"messages": [call]}))
    members = {"header.json": logs.inspect_header([sample])}
    members["samples/1_epoch_1.json"] = json.dumps(sample).replace('"HERE"', nested(depth)).encode()
    with pytest.raises(LimitError, match="nested"):
        ws.import_log(logs.write_zip(tmp_path / "log.eval", members))


def test_a_table_is_no_log(ws, write):
    with pytest.raises(InvalidInputError, match="qa.jsonl: this is no log of Inspect"):
        ws.import_log(write('{"q": "a"}\n', "qa.jsonl"))
