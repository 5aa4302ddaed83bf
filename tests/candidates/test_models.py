"""Prompts against an endpoint that behaves, and misbehaves, as OpenAI's reference says it may."""

import os
import threading
import time
from functools import partial

import pytest
from support.endpoints import completion
from support.processes import free_port

import evalnb
from evalnb import ChatModel, Prompt
from evalnb import evaluators as ev
from evalnb.errors import ConflictError, EvalnbWarning, InvalidInputError, NotFoundError, ServiceError

KEY = "hunter2-not-shaped-like-a-key"


@pytest.fixture
def ask(ws, numbers, endpoint):
    def ask(rows=1, model="local", params=None, **options):
        prompt = Prompt("{{n}}", model=ChatModel(model, base_url=endpoint.url, **params or {}))
        return ws.run(numbers(rows, f"d{len(ws.datasets())}"), prompt, **options)

    return ask


def test_a_cell_is_inserted_once_and_parameters_are_sent(ws, endpoint):
    ds = ws.create_dataset("d", [{"The Question": "{{secret}} \\1", "secret": "s"}])
    model = ChatModel("local", base_url=endpoint.url, temperature=0, top_k=5)
    exp = ws.run(ds, Prompt('{{ the_question }} as {"a": {"b": 1}}', system="Be {{secret}}", model=model))
    assert exp.to_frame().loc[0, "output"] == '{{secret}} \\1 as {"a": {"b": 1}}'
    (request,) = endpoint.requests
    assert (request.path, request.body["top_k"], request.body["messages"][0]) == (
        "/chat/completions",
        5,
        {"role": "system", "content": "Be s"},
    )
    assert model("hello") == "hello"


@pytest.mark.parametrize("template", ["{{m}}", "{{expected_output}}", "{n}"])
def test_a_variable_that_is_no_input_is_reported_before_the_first_call(ws, numbers, endpoint, template):
    with pytest.raises(InvalidInputError):
        ws.run(numbers(), Prompt(template, model=ChatModel("local", base_url=endpoint.url)))
    assert (endpoint.requests, len(ws.experiments())) == ([], 0)


def test_cost_is_listed_given_or_unknown(ask):
    listed, given, unknown = ask(2, "gpt-4o-mini").usage(), ask(2, params={"prices": (1, 10)}).usage(), ask(2).usage()
    assert 0 < listed.cost < 0.01
    assert (given.cost, unknown.cost, unknown.input_tokens, unknown.output_tokens) == (
        pytest.approx(0.004),
        None,
        2000,
        200,
    )


def test_max_cost_stops_the_run_and_resume_lifts_it(ask, endpoint):
    exp = ask(10, params={"prices": (1, 10)}, max_cost=0.006, concurrency=1)
    assert (exp.status, len(endpoint.requests), "max_cost" in exp.stop_reason) == ("stopped", 3, True)
    assert (exp.resume().status, len(endpoint.requests)) == ("completed", 10)
    assert "unknown" in ask(10, max_cost=1, concurrency=1).stop_reason


@pytest.mark.slow
def test_transient_errors_are_retried_no_sooner_than_the_server_asks(ask, endpoint):
    script, times = [(429, {}, {"Retry-After": 1}), (500, {}), completion("ok")], []
    endpoint.reply = lambda request: times.append(time.monotonic()) or script.pop(0)
    assert ask().to_frame().loc[0, "output"] == "ok"
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("reply", "error", "calls"),
    [
        ((503, {"error": {"message": "overloaded"}}), "503: overloaded", 2),
        ((400, {"error": {"message": "too long"}}), "400: too long", 1),
        (completion("The answer i", "length"), "cut off (finish_reason length): 'The answer i'", 1),
        (completion(None, "content_filter"), "content_filter", 1),
        (completion(None, refusal="I can't."), "refused: I can't.", 1),
        (completion(""), "empty reply", 1),
        ({"choices": []}, "no message", 1),
        (b'{"choices": [', "not valid JSON", 1),
    ],
)
def test_an_unusable_reply_is_that_rows_error(ask, endpoint, reply, error, calls):
    endpoint.reply = lambda request: reply
    exp = ask(retries=1)
    assert error in exp.to_frame().loc[0, "error"]
    assert (exp.status, len(endpoint.requests)) == ("completed", calls)


def test_text_cut_off_at_the_users_own_limit_is_the_output(ask, endpoint):
    endpoint.reply = lambda request: completion("The answer i", "length")
    row = ask(params={"max_tokens": 3}).to_frame(details=True).iloc[0]
    assert (row.output, row.steps[0]["finish_reason"]) == ("The answer i", "length")


def test_a_hang_times_out(ask, endpoint):
    endpoint.reply = lambda request: endpoint.ended.wait(30)
    assert "timeout of 0.2 s" in ask(timeout=0.2, retries=0).to_frame().loc[0, "error"]


def test_tool_calls_reach_the_evaluators(ask, endpoint):
    call = {"id": "1", "type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}
    endpoint.reply = lambda request: completion(None, "tool_calls", tool_calls=[call])
    assert ask(evaluators=[ev.tool_use("add", {"a": 1})]).summary().loc[0, "mean"] == 1


@pytest.mark.parametrize(
    ("status", "code"), [(401, "invalid_api_key"), (404, "model_not_found"), (429, "insufficient_quota")]
)
def test_a_wrong_key_or_model_stops_the_run_at_once(ws, ask, endpoint, status, code):
    endpoint.reply = lambda request: (status, {"error": {"message": f"No, {KEY}", "code": code}})
    with pytest.raises(ServiceError, match=rf"{status}: No, \[hidden\]"):
        ask(1000, params={"api_key": KEY})
    assert len(endpoint.requests) <= 8
    assert ws.experiments().empty


def test_an_endpoint_that_is_not_there_stops_the_run(ws, numbers):
    with pytest.raises(ServiceError, match="could not be reached"):
        ws.run(
            numbers(1000), Prompt("{{n}}", model=ChatModel("m", base_url=f"http://127.0.0.1:{free_port()}")), retries=0
        )


def test_keys_are_neither_stored_nor_shown_nor_sent_elsewhere(ws, numbers, endpoint, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-alone")
    monkeypatch.setenv("MY_KEY", KEY)
    endpoint.reply = lambda request: (400, {"error": {"message": request.headers["Authorization"]}})
    saved = ws.save_model("default", model="m", base_url=endpoint.url, api_key_env="MY_KEY")
    ds = numbers(1)

    def leaky(n):
        api_key = "written-in-the-source"
        raise ValueError(f"{os.environ['MY_KEY']} {len(api_key)}")

    shown = [saved, ws.run(ds, Prompt("{{n}}")), ws.run(ds, leaky, metadata={"api_key": "in-the-metadata"})]
    ws.run(ds, Prompt("{{n}}", model=ChatModel("m", base_url=endpoint.url)))
    assert [request.headers["Authorization"] for request in endpoint.requests] == [f"Bearer {KEY}", "Bearer none"]
    ws.dump(tmp_path / "dump")
    text = "".join(path.read_text() for path in (tmp_path / "dump").rglob("*.json")) + ws.models().to_json()
    text += "".join(repr(one) + one._repr_html_() for one in shown)
    assert not [secret for secret in (KEY, "written-in-the-source", "in-the-metadata") if secret in text]
    for options in ({"api_key": KEY}, {"api_key_env": KEY}, {"base_url": "http://me:password@localhost"}):
        with pytest.raises(InvalidInputError):
            ws.save_model("other", model="m", **options)
    monkeypatch.delenv("MY_KEY")
    with pytest.raises(InvalidInputError, match="MY_KEY is not set"):
        ws.run(ds, Prompt("{{n}}"))


def test_saved_prompts_are_immutable_versions_and_a_run_records_which(ws, numbers, endpoint):
    ws.save_model("local", model="m", base_url=endpoint.url)
    for template in ("A {{n}}", "B {{n}}", "B {{n}}"):
        ws.save_prompt("p", Prompt(template, model="local"))
    ws.tag_prompt("p", "prod", "v1")
    assert ws.prompts()[["version_id", "tags"]].values.tolist() == [["v0001", ["prod"]], ["v0002", []]]
    exp = ws.run(ds := numbers(1), ws.prompt("p", as_of="prod"))
    assert (exp.name, exp.to_frame().loc[0, "output"], exp.config["candidate"]["prompt"]) == (
        "p",
        "A 0",
        {"name": "p", "version": "v0001"},
    )
    with pytest.raises(ConflictError, match="prompt changed"):
        ws.run(ds, ws.prompt("p"), reuse=exp)
    ws.save_model("local", model="m", base_url=endpoint.url, temperature=1)
    with pytest.raises(ConflictError, match="model changed"):
        evalnb.Workspace(ws.path).experiment(exp.id).resume()
    with pytest.raises(NotFoundError, match="save_model"):
        ws.run(ds, Prompt("{{n}}"))


def test_any_callable_serves_as_a_model(ws, numbers):
    async def shout(messages):
        return messages[-1]["content"].upper()

    for model in (shout, lambda messages: "N0"):
        assert ws.run(numbers(1, model.__name__), Prompt("n{{n}}", model=model)).to_frame().loc[0, "output"] == "N0"


@pytest.mark.skipif(
    "EVALNB_TEST_BASE_URL" not in os.environ,
    reason="set EVALNB_TEST_BASE_URL and EVALNB_TEST_MODEL to use a real model",
)
def test_a_prompt_and_a_judge_on_a_real_endpoint(ws):
    endpoint = {"base_url": os.environ["EVALNB_TEST_BASE_URL"], "api_key": os.environ.get("EVALNB_TEST_API_KEY")}
    model = ChatModel(os.environ["EVALNB_TEST_MODEL"], **endpoint, temperature=0, max_tokens=200)
    ds = ws.create_dataset(
        "d",
        [
            {"country": c, "expected_output": e}
            for c, e in (("France", "Paris"), ("Italy", "Rome"), ("Spain", "Madrid"))
        ],
    )
    exp = ws.run(ds, Prompt("What is the capital of {{country}}?", model=model), evaluators=[ev.llm_judge(model=model)])
    usage, frame = exp.usage(), exp.to_frame(details=True)
    assert usage.success_rate == 1
    assert min(usage.input_tokens, usage.output_tokens, usage.judge_tokens) > 0
    assert frame["llm_judge"].notna().any()
    assert (frame["llm_judge"].isna() == frame["llm_judge.error"].notna()).all()


def test_calls_in_flight_share_no_connection_and_later_calls_open_no_more(ws, numbers, endpoint, monkeypatch):
    opened, serve, together = [], endpoint.process_request, threading.Barrier(4, timeout=30)
    monkeypatch.setattr(endpoint, "process_request", lambda *args: opened.append(1) or serve(*args))
    endpoint.reply = lambda request: completion(str(together.wait()))
    exp = ws.run(numbers(12), Prompt("{{n}}", model=ChatModel("local", base_url=endpoint.url)), concurrency=4)
    assert exp.usage().success_rate == 1
    assert len(opened) == 4


def test_a_corrected_key_takes_effect_in_the_same_model(endpoint, monkeypatch):
    model = ChatModel("local", base_url=endpoint.url, api_key_env="LOCAL_KEY")
    for key in ("wrong", "right"):
        monkeypatch.setenv("LOCAL_KEY", key)
        model("hello")
    assert [request.headers["Authorization"] for request in endpoint.requests] == ["Bearer wrong", "Bearer right"]


def test_a_query_in_the_base_url_follows_the_path(endpoint):
    ChatModel("local", base_url=f"{endpoint.url}/v1?api-version=2024-10-21")("hello")
    (request,) = endpoint.requests
    assert (request.path, request.query) == ("/v1/chat/completions", {"api-version": ["2024-10-21"]})


@pytest.mark.parametrize(
    "option",
    [
        {"api_key": f"{KEY}\nmore"},
        {"api_key": f"{KEY}…"},
        {"api_key": KEY.encode()},
        {"extra_headers": {"X-Key": f"{KEY}\nmore"}},
        {"extra_headers": KEY},
        {"extra_body": 3},
        {"timeout": "3"},
    ],
)
def test_an_option_that_cannot_be_sent_is_refused_unquoted(endpoint, option):
    with pytest.raises(InvalidInputError) as caught:
        ChatModel("local", base_url=endpoint.url, **option)
    assert KEY not in str(caught.value)


def test_a_key_echoed_in_a_tool_call_or_a_refusal_is_hidden(ask, endpoint):
    call = {"id": "1", "type": "function", "function": {"name": "login", "arguments": f'{{"with": "{KEY}"}}'}}
    endpoint.reply = lambda request: completion(None, tool_calls=[call])
    stored = ask(params={"api_key": KEY}).to_frame(details=True).to_json()
    assert ("login" in stored, KEY in stored) == (True, False)
    endpoint.reply = lambda request: completion(None, refusal=KEY)
    with pytest.raises(ServiceError, match=r"refused: \[hidden\]"):
        ChatModel("local", base_url=endpoint.url, api_key=KEY)("hello")


def test_resume_keeps_extra_query_and_asks_for_a_url_that_was_not_stored_whole(ws, numbers, endpoint):
    ds, endpoint.reply = numbers(1), lambda request: (400, {})
    with pytest.warns(EvalnbWarning, match="answered 400"):
        for name, model in {
            "option": ChatModel("local", base_url=endpoint.url, extra_query={"v": "1"}),
            "url": ChatModel("local", base_url=f"{endpoint.url}?v=1"),
        }.items():
            ws.run(ds, Prompt("{{n}}", model=model), name=name)
    endpoint.reply = lambda request: completion("0")
    ws.experiment("option").resume()
    with pytest.raises(InvalidInputError, match="Pass it again"):
        ws.experiment("url").resume()
    assert [request.query for request in endpoint.requests] == [{"v": ["1"]}] * 3


def test_an_argument_named_key_is_kept_only_if_it_reads_as_a_name(ws, numbers, tmp_path):
    ds, token = numbers(1), "9f86d081884c7d659a2feaa0c55ad015"
    for key in ("the_answer_field", token):
        ws.run(ds, partial(lambda n, key: n, key=key))
    ws.dump(tmp_path / "dump")
    text = "".join(path.read_text() for path in (tmp_path / "dump").rglob("*.json"))
    assert ("the_answer_field" in text, token in text) == (True, False)


@pytest.mark.parametrize("method", ["model", "delete_model"])
def test_a_model_is_named_by_text(ws, method):
    with pytest.raises(evalnb.errors.EvalnbError):
        getattr(ws, method)(["default"])


def test_an_endpoint_that_reports_no_usage_has_an_unknown_cost(ask, endpoint):
    endpoint.reply = lambda request: completion("x") | {"usage": None}
    priced = ev.llm_judge(model=lambda messages: evalnb.Output('{"score": true}', cost=0.1))
    assert ask(params={"prices": (1, 1)}, evaluators=[priced]).usage().cost is None
    assert ask(9, params={"prices": (1, 1)}, max_cost=5, concurrency=1).status == "stopped"
    assert ask(9, params={"prices": (0, 0)}, max_cost=5).usage().cost == 0


def test_a_url_under_another_name_is_refused(ws):
    with pytest.raises(InvalidInputError, match="Did you mean base_url"):
        ws.save_model("default", model="m", api_base="http://127.0.0.1:9/v1")
    assert ws.models().empty
