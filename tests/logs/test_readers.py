"""What each tool's log says, and what it is read as."""

import base64
import io
import math

import PIL.Image
import pytest
from support import logs
from support.logs import harness_row, inspect_sample, promptfoo_result

import evalnb
from evalnb.errors import InvalidInputError, collect_warnings


@pytest.fixture
def inspected(ws, tmp_path):
    def inspected(samples, **header):
        return ws.import_log(logs.write_inspect(tmp_path / "log.eval", samples, **header))[0]

    return inspected


@pytest.fixture
def promptfoo(ws, tmp_path):
    return lambda results, **stats: ws.import_log(logs.write_promptfoo(tmp_path / "out.json", results, **stats))


@pytest.fixture
def harness(ws, tmp_path):
    return lambda rows, **results: ws.import_log(logs.write_harness(tmp_path / "model", rows, **results))[0]


def test_a_sample_of_inspect_comes_whole(inspected):
    usage = {"lab/m": {"input_tokens": 10, "output_tokens": 2, "input_tokens_cache_read": 90, "total_cost": 0.25}}
    exp = inspected([inspect_sample(1, metadata={"topic": "sums"}, model_usage=usage)])
    row = exp.to_frame(details=True).iloc[0]
    expected = {"example_id": "1", "input": "question 1", "expected_output": "answer 1", "metadata.topic": "sums"}
    expected |= {"output": "answer 1", "match": 1, "duration": 0.5, "input_tokens": 100, "cost": 0.25}
    assert row[list(expected)].to_dict() == expected
    assert [turn["role"] for turn in row["steps"]] == ["user", "assistant"]


def test_inspects_letters_and_words_are_numbers(inspected):
    given = ["C", "I", "P", "N", "yes", False, "0.25", 3]
    exp = inspected(inspect_sample(number, score) for number, score in enumerate(given))
    assert exp.to_frame()["match"].tolist() == [1, 0, 0.5, 0, 1, 0, 0.25, 3]


@pytest.mark.parametrize("score", ["perhaps", [1, 0], math.inf])
def test_a_score_that_is_no_number_is_an_error_and_not_a_zero(inspected, score):
    summary = inspected([inspect_sample(1), inspect_sample(2, score)]).summary().iloc[0]
    assert summary["mean"] == 1
    assert summary["errors"] == 1


def test_an_object_gives_a_metric_for_each_key(inspected):
    scores = {"one": {"value": {"tone": 3, "facts": "C"}}, "two": {"value": {"tone": 5}}}
    failed = {"one": {"value": math.nan, "reason": "grader_failed"}, "two": {"value": {"tone": 5}}}
    summary = (
        inspected([inspect_sample(1, scores=scores), inspect_sample(2, scores=failed)]).summary().set_index("metric")
    )
    assert summary["mean"].to_dict() == {"one.tone": 3, "facts": 1, "two.tone": 5}
    assert summary["errors"].to_dict() == {"one.tone": 1, "facts": 1, "two.tone": 0}


def test_a_failed_sample_is_an_error_whatever_it_was_scored(inspected):
    frame = inspected([inspect_sample(1), inspect_sample(2, "I", error={"message": "timed out"})]).to_frame()
    assert frame["error"].tolist()[1] == "timed out"
    assert frame["match"].count() == 1


def test_reasoning_is_no_part_of_the_output_and_tool_calls_can_be_scored(inspected):
    call = {"role": "assistant", "content": "", "tool_calls": [{"id": "c", "function": "add", "arguments": {"x": 1}}]}
    answer = {"role": "assistant", "content": [{"type": "reasoning", "reasoning": "hm"}, {"type": "text", "text": "2"}]}
    exp = inspected([inspect_sample(1, messages=[call, answer], output={"choices": [{"message": answer}]})])
    row = exp.to_frame(details=True).iloc[0]
    assert row["output"] == "2"
    assert row["steps"][0]["tool_calls"] == [{"id": "c", "name": "add", "arguments": {"x": 1}}]


def test_an_attached_image_is_stored_and_a_linked_one_stays_text(ws, inspected):
    PIL.Image.new("RGB", (2, 2)).save(content := io.BytesIO(), "PNG")
    parts = [{"type": "image", "image": "attachment://a"}, {"type": "image", "image": "/somewhere/else.png"}]
    attachments = {"a": "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()}
    inspected([inspect_sample(1, input=[{"role": "user", "content": parts}], attachments=attachments)])
    assert len(list((ws.path / "images").iterdir())) == 1
    assert ws.dataset("quiz").read()[0].inputs["input"][0]["content"][1] == "(image: /somewhere/else.png)"


def test_another_reducer_than_the_mean_is_named(inspected):
    stated = {"scores": [{"name": "match", "scorer": "match", "reducer": "max", "metrics": {"accuracy": {"value": 1}}}]}
    with collect_warnings() as warnings:
        inspected([inspect_sample(1), inspect_sample(1, "I", epoch=2)], results=stated)
    assert warnings == [
        "log.eval: the log states 1 for match with the reducer max, but its rows give 0.5, which is used here."
    ]


def test_the_log_of_a_killed_run_is_read_from_its_journal(ws, tmp_path):
    start = {"eval": logs.inspect_header([], planned=[1, 2])["eval"]}
    members = {"_journal/start.json": start, "samples/1_epoch_1.json": inspect_sample(1)}
    (exp,) = ws.import_log(logs.write_zip(tmp_path / "killed.eval", members))
    assert exp.status == "interrupted"
    assert exp.stop_reason == "Inspect had not finished. The log has 1 of 2 results."


def test_a_key_in_a_log_is_not_stored(ws, inspected):
    key, header = "sk-abcdef0123456789abcdef", logs.inspect_header([])
    header["eval"] |= {"model_args": {"api_key": key}, "dataset": {}}
    inspected([inspect_sample(1, error={"message": f"Bad key {key}"})], eval=header["eval"])
    ws.dump(dump := ws.path.parent / "dump")
    assert [path for path in dump.rglob("*") if path.is_file() and key in path.read_text()] == []


def test_promptfoo_gives_an_experiment_for_each_prompt(promptfoo):
    first, second = promptfoo([promptfoo_result("Oslo", False, prompt=1), promptfoo_result("Oslo")])
    expected = {"city": "Oslo", "pass": 0, "contains": 0, "duration": 0.25, "input_tokens": 7, "cost": 0.01}
    assert first.name == "prompt 0"
    assert second.to_frame(details=True).iloc[0][list(expected)].to_dict() == expected
    assert second.usage().errors == 0


@pytest.mark.parametrize(
    "fields",
    [
        {"response": {"error": "429"}, "error": "429", "failureReason": 2, "gradingResult": None},
        {"response": None, "error": "429", "failureReason": None, "gradingResult": None},
        {"error": "the check threw", "failureReason": 2, "gradingResult": None},
        {
            "gradingResult": {
                "componentResults": [{"assertion": {"type": "contains"}, "metadata": {"graderError": True}}]
            }
        },
    ],
)
def test_an_error_of_promptfoo_is_no_failed_check(promptfoo, fields):
    (exp,) = promptfoo([promptfoo_result("Oslo"), promptfoo_result("Rome", False, **fields)])
    summary = exp.summary().set_index("metric")
    assert summary["mean"].to_dict() == {"pass": 1, "score": 1, "contains": 1}
    assert set(summary["errors"]) == {1}


def test_only_equals_gives_a_reference(ws, promptfoo):
    promptfoo([promptfoo_result("Oslo", assertion={"type": "equals", "value": "Norway"}), promptfoo_result("Rome")])
    assert [one.expected_output for one in ws.dataset("cities").read()] == ["Norway", None]


def test_an_assertion_named_like_a_column_gets_another_name(promptfoo):
    (exp,) = promptfoo([promptfoo_result("Oslo", assertion={"type": "cost", "threshold": 1})])
    assert exp.summary()["metric"].tolist() == ["pass", "score", "cost score"]


def test_repeats_are_repetitions_and_a_test_written_twice_is_two(promptfoo):
    (exp,) = promptfoo(promptfoo_result(city) for city in ["Oslo", "Rome", "Bern", "Bern"] * 3)
    frame = exp.to_frame()
    assert frame["example_id"].nunique() == 4
    assert set(frame["repetition"]) == {0, 1, 2}
    assert exp.status == "completed"


def test_promptfoos_own_count_is_checked(promptfoo):
    with collect_warnings() as warnings:
        promptfoo([promptfoo_result("Oslo")], successes=3, failures=1)
    assert "states 0.75 for pass, but its rows give 1" in warnings[0]


def test_the_harness_answer_is_the_reference_and_no_input(ws, harness):
    row = harness([harness_row(0)], model_name="m").to_frame(details=True).iloc[0]
    assert ws.dataset("sums").read()[0].inputs == {"question": "question 0"}
    assert row["expected_output"] == "four"
    assert row["output"] == "It is four."


def test_the_results_file_says_which_way_is_better(ws, tmp_path):
    def run(model, distance):
        rows = [harness_row(number, metrics=["distance"], distance=distance) for number in range(30)]
        results = {"model_name": model, "higher_is_better": {"sums": {"distance": False}}}
        return ws.import_log(logs.write_harness(tmp_path / model, rows, **results))[0]

    assert evalnb.compare(run("far", 1), run("near", 0)).to_frame()["verdict"].tolist() == ["better"]


def test_samples_alone_say_what_is_assumed(harness):
    with collect_warnings() as warnings:
        harness([harness_row(0)])
    assert "higher is taken as better for 'exact_match,none'" in warnings[0]


def test_results_alone_are_refused(ws, tmp_path):
    logs.write_harness(tmp_path, [], model_name="m").unlink()
    with pytest.raises(InvalidInputError, match="--log_samples"):
        ws.import_log(tmp_path / f"results_{logs.TIME}.json")


def test_a_results_file_brings_each_task_into_its_own_dataset(ws, tmp_path):
    logs.write_harness(tmp_path, [harness_row(0)], task="sums", model_name="m")
    logs.write_harness(tmp_path, [harness_row(0, target="five")], task="products")
    assert [exp.dataset for exp in ws.import_log(tmp_path / f"results_{logs.TIME}.json")] == ["products", "sums"]
    with pytest.raises(InvalidInputError, match="2 tasks"):
        ws.import_log(tmp_path, dataset="both")


def test_a_multiple_choice_row_gives_the_likeliest_choice_and_only_the_scores_that_it_holds(harness):
    arguments = {f"gen_args_{index}": {"arg_0": "Q", "arg_1": f" {choice}"} for index, choice in enumerate("ab")}
    fields = {"arguments": arguments, "resps": [[["-3.5", "False"]], [["-0.5", "True"]]], "target": "1"}
    scores = {"metrics": ["acc", "f1", "perplexity"], "acc": 1.0, "f1": [1, 1], "perplexity": -0.5}
    with collect_warnings() as warnings:
        exp = harness([harness_row(0, **fields, **scores)], higher_is_better={"sums": {"perplexity": False}})
    assert exp.to_frame()["output"].tolist() == ["1"]
    assert exp.summary()["metric"].tolist() == ["acc,none", "loglikelihood,none"]
    assert all(one["higher_is_better"] for one in exp.config["evaluators"])
    assert "left out 'f1,none'" in warnings[0]


def test_older_rows_take_their_filters_from_the_configuration(harness):
    rows = [harness_row(0, exact_match=score) for score in (0, 1)]
    older = [{name: value for name, value in row.items() if name not in ("filter", "metrics")} for row in rows]
    exp = harness(older, configs={"sums": {"filter_list": [{"name": "strict"}, {"name": "loose"}]}})
    assert exp.summary().set_index("metric")["mean"].to_dict() == {"exact_match,strict": 0, "exact_match,loose": 1}


@pytest.mark.parametrize(
    "fields", [{"value": "{{city}}"}, {"value": "file://answer.txt"}, {"value": "OSLO", "transform": "upper(output)"}]
)
def test_an_equals_that_does_not_hold_the_answers_text_gives_no_reference(promptfoo, fields):
    (exp,) = promptfoo([promptfoo_result("Oslo", assertion={"type": "equals"} | fields)])
    assert exp.data[0].expected_output is None


@pytest.mark.parametrize(("weights", "mean"), [((3, 1), 0.75), ((None, 0), 1), ((0, 0), 0.5)])
def test_the_assertions_of_a_named_metric_count_by_their_weights(promptfoo, weights, mean):
    checks = [
        {"pass": bool(score), "score": score, "assertion": {"type": "contains", "metric": "tone", "weight": weight}}
        for score, weight in zip((1, 0), weights, strict=True)
    ]
    (exp,) = promptfoo([promptfoo_result("Oslo", gradingResult={"componentResults": checks})])
    assert exp.to_frame()["tone"].tolist() == [mean]


def second_chosen(requests, target, acc):
    resps = [[["-1" if index == 1 else "-2", "False"]] for index in range(len(requests))]
    return harness_row(0, target=target, arguments=requests, resps=resps, filtered_resps=[], metrics=["acc"], acc=acc)


def test_the_ending_that_all_choices_share_is_neither_the_output_nor_the_reference(harness):
    exp = harness([second_chosen([["Ann", " won."], ["Bo", " won."]], "won.", 0)], model_name="m")
    assert exp.to_frame()["output"].tolist() == ["Bo won."]
    assert exp.data[0].expected_output is None


@pytest.mark.parametrize(("target", "acc"), [("2", 1), ("2", 0), ("1", 1), ("1", 0)])
def test_choices_that_are_numbers_score_here_as_they_did_in_the_harness(harness, target, acc):
    exp = harness([second_chosen([["How many?", f" {n}"] for n in (1, 2, 3)], target, acc)], model_name="m")
    assert exp.rescore([evalnb.evaluators.exact_match()]).to_frame()["exact_match"].tolist() == [acc]


def test_a_file_that_ends_within_its_last_filter_is_unfinished(harness):
    exp = harness([harness_row(0, filter="a"), harness_row(1, filter="a"), harness_row(0, filter="b")], model_name="m")
    assert exp.status == "interrupted"
    assert "missing for 1 document" in exp.stop_reason
