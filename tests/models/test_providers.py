"""A pydantic-ai model object, against loopback servers that speak Anthropic's and Gemini's own protocols."""

import json
import time
from dataclasses import dataclass

import genai_prices
import pytest
from support.processes import free_port

from evalnb import Prompt
from evalnb import evaluators as ev
from evalnb.errors import ServiceError
from evalnb.runner import outages

KEY = "hunter2-not-shaped-like-a-key"
pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")  # every name is, in time


class Anthropic:
    name = "claude-sonnet-4-5"
    cut_off, filtered = "max_tokens", "refusal"
    bad_key = (401, "invalid x-api-key")
    too_long = (400, "prompt is too long: 210000 tokens > 200000 maximum")

    def model(self, url, **settings):
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        provider = AnthropicProvider(anthropic_client=AsyncAnthropic(api_key=KEY, base_url=url, max_retries=0))
        return AnthropicModel(self.name, provider=provider, settings={"max_tokens": 500} | settings)

    def reply(self, text=None, *, thought=None, call=None, stop="end_turn"):
        blocks = [
            thought and {"type": "thinking", "thinking": thought, "signature": "c2ln"},
            text and {"type": "text", "text": text},
            call and {"type": "tool_use", "id": "toolu_1", "name": call[0], "input": call[1]},
        ]
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": self.name,
            "content": list(filter(None, blocks)),
            "stop_reason": "tool_use" if call else stop,
            "usage": {"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 100},
        }

    def error(self, status, message):
        return status, {"type": "error", "error": {"type": "api_error", "message": message}}

    def slow_down(self, seconds):
        return *self.error(429, "Rate limited"), {"retry-after": seconds}

    def turns(self, body):
        return [(turn["role"], turn["content"][0]["text"]) for turn in body["messages"]]

    def system(self, body):
        return body["system"]

    def schema(self, body):
        return body["output_config"]["format"]["schema"]

    def tool(self, body):
        return body["tools"][0]["name"], body["tools"][0]["input_schema"]


class Gemini:
    name = "gemini-2.5-flash"
    cut_off, filtered = "MAX_TOKENS", "SAFETY"
    bad_key = (400, "API key not valid. Please pass a valid API key.")
    too_long = (400, "The input token count (2000000) exceeds the maximum number of tokens allowed (1048576).")

    def model(self, url, **settings):
        from pydantic_ai.models.google import GoogleModel
        from pydantic_ai.providers.google import GoogleProvider

        provider = GoogleProvider(api_key=KEY, base_url=url)
        return GoogleModel(self.name, provider=provider, settings={"max_tokens": 500} | settings)

    def reply(self, text=None, *, thought=None, call=None, stop="STOP"):
        parts = [
            thought and {"text": thought, "thought": True},
            text and {"text": text},
            call and {"functionCall": {"name": call[0], "args": call[1]}},
        ]
        return {
            "candidates": [{"content": {"role": "model", "parts": list(filter(None, parts))}, "finishReason": stop}],
            "modelVersion": self.name,
            "usageMetadata": {
                "promptTokenCount": 1000,
                "cachedContentTokenCount": 400,
                "candidatesTokenCount": 30,
                "thoughtsTokenCount": 70,
                "totalTokenCount": 1100,
            },
        }

    def error(self, status, message, **fields):
        return status, {"error": {"code": status, "message": message, "status": "UNKNOWN", **fields}}

    def slow_down(self, seconds):
        wait = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{seconds}s"}
        return self.error(429, "You exceeded your current quota", details=[wait])

    def turns(self, body):
        return [(turn["role"].replace("model", "assistant"), turn["parts"][0]["text"]) for turn in body["contents"]]

    def system(self, body):
        return body["systemInstruction"]["parts"]

    def schema(self, body):
        return body["generationConfig"]["responseJsonSchema"]

    def tool(self, body):
        (declared,) = body["tools"][0]["functionDeclarations"]
        return declared["name"], declared.get("parametersJsonSchema") or declared["parameters_json_schema"]


@pytest.fixture(params=[Anthropic, Gemini])
def provider(request, endpoint):
    provider = request.param()
    endpoint.reply = lambda request: provider.reply("fine")
    return provider


@pytest.fixture
def run(ws, numbers, endpoint, provider):
    rows = numbers(2)

    def run(template="{{n}}", prompt=None, settings=None, **options):
        model = provider.model(endpoint.url, **settings or {})
        return ws.run(rows, Prompt(template, model=model, **prompt or {}), concurrency=1, **options)

    return run


def first_row(exp):
    return exp.to_frame(details=True).iloc[0]


def first_then_fine(endpoint, provider, first):
    endpoint.reply = lambda request: first if len(endpoint.requests) == 1 else provider.reply("fine")


@pytest.mark.slow
def test_turns_arrive_in_the_providers_own_shape(run, endpoint, provider):
    turns = [("user", "one"), ("assistant", "two"), ("user", "{{n}}")]
    exp = run([{"role": role, "content": text} for role, text in turns], {"system": "Be brief"})
    body = endpoint.requests[0].body
    assert provider.turns(body) == [("user", "one"), ("assistant", "two"), ("user", "0")]
    assert "Be brief" in str(provider.system(body))
    assert first_row(exp).output == "fine"


def test_turns_written_as_parts_arrive_as_their_text(run, endpoint, provider):
    turns = [("user", "one"), ("assistant", "two"), ("user", "{{n}}")]
    run([{"role": role, "content": [{"type": "text", "text": text}]} for role, text in turns])
    assert provider.turns(endpoint.requests[0].body) == [("user", "one"), ("assistant", "two"), ("user", "0")]


def test_a_schema_is_sent_natively_and_the_output_is_the_value(run, endpoint, provider):
    @dataclass
    class Route:
        team: str

    endpoint.reply = lambda request: provider.reply('{"team": "billing"}')
    assert first_row(run(prompt={"schema": Route})).output == {"team": "billing"}
    assert provider.schema(endpoint.requests[0].body)["required"] == ["team"]


def test_tools_are_offered_and_their_calls_and_the_reasoning_are_steps(run, endpoint, provider):
    def weather(city: str):
        """Today's weather."""

    endpoint.reply = lambda request: provider.reply(thought="Look it up", call=("weather", {"city": "Oslo"}))
    thought, call = first_row(run(prompt={"tools": [weather]})).steps
    assert thought["output"] == "Look it up"
    assert (call["name"], call["input"]) == ("weather", {"city": "Oslo"})
    name, parameters = provider.tool(endpoint.requests[0].body)
    assert name == "weather"
    assert parameters["required"] == ["city"]


def test_usage_includes_cached_and_thinking_tokens_at_their_prices(run, provider):
    usage, tokens = run().usage(), genai_prices.Usage(input_tokens=1000, cache_read_tokens=400, output_tokens=100)
    assert usage.input_tokens == 2000
    assert usage.output_tokens == 200
    assert usage.cost == pytest.approx(2 * float(genai_prices.calc_price(tokens, provider.name).total_price))


def test_the_cache_serves_an_equal_model_and_no_other(run, endpoint):
    run(cache=True)
    assert run(cache=True).usage().cached == 2
    assert len(endpoint.requests) == 2
    assert run(cache=True, settings={"max_tokens": 400}).usage().cached == 0


def test_it_serves_as_a_judge(ws, numbers, endpoint, provider):
    endpoint.reply = lambda request: provider.reply(json.dumps({"reasoning": "Close", "score": 4}))
    exp = ws.run(numbers(2), lambda n: n, evaluators=[ev.llm_judge(model=provider.model(endpoint.url), scale=(1, 5))])
    assert first_row(exp).llm_judge == 4
    assert first_row(exp)["llm_judge.comment"] == "Close"
    assert "score" in provider.schema(endpoint.requests[0].body)["properties"]
    assert exp.usage().cost > 0


def test_a_bad_key_stops_the_run(run, endpoint, provider):
    endpoint.reply = lambda request: provider.error(*provider.bad_key)
    with pytest.raises(ServiceError, match=provider.bad_key[1]):
        run()
    assert len(endpoint.requests) == 1


def test_a_long_prompt_is_one_rows_error(run, endpoint, provider):
    first_then_fine(endpoint, provider, provider.error(*provider.too_long))
    frame = run().to_frame()
    assert provider.too_long[1] in frame.error[0]
    assert frame.output[1] == "fine"


@pytest.mark.parametrize("text", ["The ans", None])
def test_a_filtered_reply_is_one_rows_error_and_is_paid_for(run, endpoint, provider, text):
    first_then_fine(endpoint, provider, provider.reply(text, stop=provider.filtered))
    exp = run()
    assert "content_filter" in first_row(exp).error
    assert exp.usage().input_tokens == 2000


def test_a_reply_cut_off_while_thinking_is_an_error(run, endpoint, provider):
    first_then_fine(endpoint, provider, provider.reply(thought="Hm", stop=provider.cut_off))
    assert "more tokens" in first_row(run()).error


@pytest.mark.parametrize("provider", [Gemini], indirect=True)
@pytest.mark.parametrize("reason", ["OTHER", "MALFORMED_FUNCTION_CALL"])
def test_a_reply_that_gemini_gave_up_on_is_never_the_answer(run, endpoint, provider, reason):
    endpoint.reply = lambda request: provider.reply("The ans", stop=reason)
    assert run(retries=0).progress().errors == 2


@pytest.mark.slow
def test_the_wait_that_the_provider_asks_for_is_kept(run, endpoint, provider):
    times = []
    endpoint.reply = lambda request: (
        times.append(time.monotonic()) or (provider.slow_down(1) if len(times) == 1 else provider.reply("fine"))
    )
    assert first_row(run()).output == "fine"
    assert times[1] - times[0] >= 1


def test_a_timeout_is_reported_as_one(run, endpoint):
    endpoint.reply = lambda request: endpoint.ended.wait(5)
    assert first_row(run(settings={"timeout": 0.1}, retries=0)).error.startswith("TimeoutError")


def test_a_provider_that_is_not_there_stops_the_run(ws, numbers, provider):
    with pytest.raises(ServiceError, match="could not be reached"):
        ws.run(numbers(), Prompt("{{n}}", model=provider.model(f"http://127.0.0.1:{free_port()}")), retries=0)


def test_an_outage_interrupts_the_run_and_it_resumes(ws, numbers, endpoint, provider, monkeypatch):
    monkeypatch.setattr(outages, "LONGEST_SECONDS", 0.1)
    endpoint.reply = lambda request: provider.error(503, "Busy") if len(endpoint.requests) > 2 else provider.reply("a")
    exp = ws.run(numbers(8), Prompt("{{n}}", model=provider.model(endpoint.url)), concurrency=1, retries=0)
    assert exp.status == "interrupted"
    endpoint.reply = lambda request: provider.reply("b")
    assert "".join(exp.resume().to_frame().output) == "aabbbbbb"


@pytest.mark.parametrize("where", ["an error", "an answer"])
def test_no_key_is_stored(run, endpoint, provider, tmp_path, monkeypatch, where):
    key = f"hunter2-of-{provider.name}-in-{where[3:]}"  # one that no earlier test has made known
    monkeypatch.setitem(globals(), "KEY", key)
    echo = provider.error(400, f"Odd: {key}") if where == "an error" else provider.reply(f"It is {key}")
    first_then_fine(endpoint, provider, echo)
    exp = run(cache=True, settings={"extra_headers": {"X-Gateway-Token": "hunter2-of-the-gateway"}})
    assert key in str(endpoint.requests[0].headers)
    assert "hunter2" not in f"{exp.to_frame(details=True).to_dict()} {exp.config} {exp._repr_html_()}"
    assert [path for path in tmp_path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()] == []
