import csv
import itertools
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalnb import Example
from evalnb.errors import EvalnbWarning, InvalidInputError
from evalnb.records.values import canonical

TEXT = st.text(st.characters(codec="utf-8"), max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)
NAMES = st.sampled_from(
    ["q", "Q", "id", "split", "value", "inputs", "metadata.x", "expected_output", " a", "", "é", "Unnamed: 0"]
)
FIELDS = st.dictionaries(NAMES, VALUES, max_size=3)
serial = itertools.count()


def round_trip(ws, rows, path, **options):
    first = ws.create_dataset(f"d{next(serial)}", rows, match_on="id")
    assert first.read().export(path, **options).written == len(rows)
    return list(first), list(ws.create_dataset(f"d{next(serial)}", path, match_on="id"))


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["jsonl", "parquet", "xlsx"])
@settings(max_examples=30)
@given(
    rows=st.lists(
        st.builds(Example, inputs=FIELDS, reference_outputs=st.none() | FIELDS, metadata=FIELDS), min_size=1, max_size=5
    )
)
def test_random_examples_come_back_exactly(ws, tmp_path, suffix, rows):
    first, second = round_trip(ws, rows, tmp_path / f"out.{suffix}")
    assert [canonical(example.to_dict()) for example in second] == [canonical(example.to_dict()) for example in first]
    assert [example.inputs for example in first] == [row.inputs for row in rows]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "tsv"])
@settings(max_examples=20)
@given(
    rows=st.lists(
        st.fixed_dictionaries(dict.fromkeys(["q", "inputs.id", "expected_output", "metadata.a, b"], TEXT)),
        min_size=1,
        max_size=5,
    )
)
def test_random_text_tables_come_back_from_csv(ws, tmp_path, suffix, rows):
    first, second = round_trip(ws, rows, tmp_path / f"out.{suffix}", escape_formulas=False)
    assert second == first


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_an_input_named_like_an_index_of_pandas_comes_back(ws, tmp_path, suffix):
    rows = [Example(inputs={"Unnamed: 0": "a", "__index_level_0__": "b"})]
    first, second = round_trip(ws, rows, tmp_path / f"out.{suffix}")
    assert second == first


def test_jsonl_stays_readable(ws, tmp_path):
    row = {"list": ["a|b", "c"], "text": "東京 😀", "metadata": {"ok": True, "x": None}}
    first, second = round_trip(ws, [row], tmp_path / "a.jsonl")
    assert first == second
    assert (second[0].inputs["list"], second[0].metadata) == (row["list"], row["metadata"])
    assert "東京 😀" in (tmp_path / "a.jsonl").read_text()


def test_a_frame_imports_again_with_no_mapping(ws, numbers):
    ds = numbers()
    assert list(ws.create_dataset("again", ds.read().to_frame())) == list(ds)


def test_plain_columns_are_plain_in_parquet(numbers, tmp_path):
    numbers(3).read().export(tmp_path / "a.parquet")
    assert pd.read_parquet(tmp_path / "a.parquet")["expected_output"].tolist() == [0, 2, 4]


def test_text_never_runs_as_a_formula(ws, tmp_path):
    cells = ["=1+1", "+x", "-2+3", "@a", " =x", "-5", "+1.5e3", "007"]
    data = ws.create_dataset("d", [{"=name": cell} for cell in cells]).read()
    with pytest.warns(EvalnbWarning, match="5 cells.*escape_formulas=False"):
        data.export(tmp_path / "a.csv")
    written = [row[1] for row in csv.reader((tmp_path / "a.csv").read_text().splitlines())]
    assert written == ["inputs.=name", *(f"'{cell}" for cell in cells[:5]), *cells[5:]]


@pytest.fixture
def exported(ws, tmp_path):
    def exported(rows, **options):
        result = ws.create_dataset(f"d{next(serial)}", rows).read().export(tmp_path / "out.jsonl", **options)
        return list(map(json.loads, result.path.read_text().splitlines())), result.skipped

    return exported


ASKED, GOOD, BAD = (
    {"role": role, "content": text} for role, text in (("user", "q"), ("assistant", "good"), ("assistant", "bad"))
)


@pytest.mark.parametrize(
    ("format", "style", "record"),
    [
        ("sft", "text", {"prompt": "q", "completion": "good"}),
        ("sft", "raw", {"prompt": {"text": "q"}, "completion": {"value": "good"}}),
        ("sft", "chat", {"messages": [ASKED, GOOD]}),
        ("sft", "openai", {"messages": [ASKED, GOOD]}),
        ("dpo", "text", {"prompt": "q", "chosen": "good", "rejected": "bad"}),
        ("dpo", "raw", {"prompt": {"text": "q"}, "chosen": {"value": "good"}, "rejected": "bad"}),
        ("dpo", "chat", {"prompt": [ASKED], "chosen": [GOOD], "rejected": [BAD]}),
        ("dpo", "openai", {"input": {"messages": [ASKED]}, "preferred_output": [GOOD], "non_preferred_output": [BAD]}),
    ],
)
def test_fine_tuning_styles(exported, format, style, record):
    rows = [
        {"text": "q", "expected_output": "good", "metadata.rejected": "bad", "metadata.outputs": "other"},
        {"text": "no reference"},
    ]
    assert exported(rows, format=format, style=style) == ([record], 1)


def test_several_inputs_are_all_in_the_prompt(exported):
    rows = [{"text": "{{context}}?", "context": "c", "expected_output": "a"}]
    assert json.loads(exported(rows, format="sft")[0][0]["prompt"]) == {"text": "{{context}}?", "context": "c"}
    assert exported(rows, format="sft", template="{{ Context }}: {{text}}")[0][0]["prompt"] == "c: {{context}}?"
    with pytest.raises(InvalidInputError, match="'nope'"):
        exported(rows, format="sft", template="{{nope}}")


def test_tool_arguments_are_an_object_for_trl_and_text_for_openai(exported):
    call = {"role": "assistant", "content": "", "tool_calls": [{"name": "track", "args": {"id": 1}}]}
    rows = [{"inputs": {"messages": [ASKED]}, "reference_outputs": {"messages": [call]}}]
    for style, arguments in (("chat", {"id": 1}), ("openai", '{"id": 1}')):
        asked, answer = exported(rows, format="sft", style=style)[0][0]["messages"]
        assert (asked, answer["tool_calls"][0]["function"]) == (ASKED, {"name": "track", "arguments": arguments})


TRACK = {"name": "track", "parameters": {"type": "object"}}
TOOLS = [{"type": "function", "function": TRACK}]


@pytest.mark.parametrize("given", [TOOLS, [TRACK], json.dumps([{"name": "track", "input_schema": {"type": "object"}}])])
def test_tools_stand_beside_the_messages(exported, given):
    rows = [{"messages": [ASKED], "tools": given, "expected_output": "good", "metadata.rejected": "bad"}]
    assert exported(rows, format="sft", style="openai")[0] == [{"messages": [ASKED, GOOD], "tools": TOOLS}]
    assert exported(rows, format="dpo", style="openai")[0][0]["input"] == {"messages": [ASKED], "tools": TOOLS}
    assert exported(rows, format="dpo", style="chat")[0][0]["tools"] == TOOLS


def test_a_column_called_tools_that_defines_none_stays_in_the_prompt(exported):
    (record,), _ = exported([{"q": "q", "tools": ["saw"], "expected_output": "a"}], format="sft", style="openai")
    assert json.loads(record["messages"][0]["content"]) == {"q": "q", "tools": ["saw"]}


def test_a_turn_that_is_not_to_be_learned_keeps_its_weight(exported):
    history = [ASKED, BAD | {"weight": 0}, ASKED]
    rows = [{"messages": history, "expected_output": "good"}]
    assert exported(rows, format="sft", style="openai")[0] == [{"messages": [*history, GOOD]}]


def test_each_call_has_its_own_id_and_its_reply_repeats_it(exported):
    def calling(*calls):
        return {"role": "assistant", "content": "", "tool_calls": list(calls)}

    def reply(tool, **link):
        return {"role": "tool", "content": tool, **link}

    history = [ASKED, calling({"name": "a"}, {"name": "b"}), reply("b", name="b"), reply("a")]
    answer = [
        calling({"name": "c", "id": "call_0"}),
        reply("c", tool_call_id="call_0"),
        calling({"name": "d"}),
        reply("d"),
    ]
    (record,), _ = exported([{"messages": history, "expected_output": [*answer, GOOD]}], format="sft", style="openai")
    calls = {call["id"]: call["function"]["name"] for turn in record["messages"] for call in turn.get("tool_calls", ())}
    replies = {turn["tool_call_id"]: turn["content"] for turn in record["messages"] if turn["role"] == "tool"}
    assert sorted(calls.values()) == ["a", "b", "c", "d"]
    assert replies == calls


def test_rejected_falls_back_to_stored_outputs_then_an_experiment(ws, tmp_path):
    rows = [{"q": "1", "metadata.outputs": "stored"}, {"q": "2"}, {"q": "3", "metadata.rejected": " good"}]
    ds = ws.create_dataset("d", [row | {"expected_output": "good"} for row in rows])
    result = ds.read().export(tmp_path / "a.jsonl", format="dpo", rejected_from=ws.run(ds, lambda q: "ran"))
    assert ([json.loads(line)["rejected"] for line in result.path.read_text().splitlines()], result.skipped) == (
        ["stored", "ran"],
        1,
    )


def test_an_export_goes_through_a_link_and_into_a_pipe(numbers, tmp_path):
    data, link, pipe = numbers(2).read(), tmp_path / "link.jsonl", tmp_path / "pipe.jsonl"
    link.symlink_to("real.jsonl")
    data.export(link)
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_text)
        data.export(pipe)
    assert (link.is_symlink(), pipe.is_fifo()) == (True, True)
    assert received.result() == (tmp_path / "real.jsonl").read_text() != ""
