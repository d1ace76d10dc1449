"""What is sent, where it goes, and how each kind of reply is read."""

import json
import re
import traceback

import pytest

from agentroute import Agent, ErrorModel, Reply, Request, Usage, resolve_model
from agentroute.models import endpoints
from tests.support.server import Raw, call, fail, say

KEY = "sk-or-v1-0123456789abcdef"


def ending(completion, **choice):
    completion["choices"][0].update(choice)
    return completion


def add(a: int = 1, b: int = 2) -> int:
    return a + b


@pytest.mark.parametrize(
    ("answer", "kind", "words", "attempts"),
    [
        (fail(401, "No cookie auth credentials found"), "auth", "AGENTROUTE_API_KEY", 1),
        (fail(402, "Insufficient credits"), "balance", "Insufficient credits. Add credit", 1),
        (fail(402, metadata={"reason": "in_flight_budget_exhausted"}), "rate_limit", "it broke", 3),
        (fail(400, "x/y is not a valid model ID"), "unknown_model", "Check the model's name", 1),
        (fail(403, metadata={"reasons": ["violence"]}), "refused", "it broke", 1),
        (
            fail(400, metadata={"raw": "bad schema", "provider_name": "Groq"}),
            "rejected",
            "Groq answered 400",
            1,
        ),
        (fail(400, metadata={"raw": "bad schema"}), "rejected", "invalid field: bad schema", 1),
        (fail(502, metadata={"error_type": "context_length_exceeded"}), "context_length", "history=", 1),
        (fail(429, code="insufficient_quota"), "balance", "Add credit", 1),
        (fail(503, availability={"retryable": False}), "unavailable", "it broke", 1),
        (fail(400, availability={"retryable": True}), "rejected", "it broke", 3),
        *[(fail(status), "unavailable", "it broke", 3) for status in (500, 502, 503, 504, 524, 529)],
        *[(fail(status), "rejected", "it broke", 1) for status in (400, 413, 422)],
        (fail(408), "timeout", "it broke", 3),
        (fail(501), "unavailable", "it broke", 1),
        (Raw("<html>Bad gateway</html>", 502, content_type="text/html"), "unavailable", "Bad gateway", 3),
        (Raw({"error": "model 'x' not found"}, 404), "unknown_model", "'x' not found", 1),
        (
            Raw({"object": "error", "message": "maximum context length is 8"}, 400),
            "context_length",
            "is 8",
            1,
        ),
        (Raw({"detail": "Not Found"}, 404), "unknown_model", "base URL", 1),
        (Raw({"error": {"code": 400, "message": "bad input"}}), "rejected", "bad input", 1),
        (Raw({"error": {"code": "502", "message": "no host"}}), "unavailable", "no host", 3),
        (Raw({"error": {"http_status": 429}}), "rate_limit", "no reason given", 3),
        (Raw({"error": {"metadata": {"error_type": "provider_overloaded"}}}), "unavailable", "overloaded", 3),
        (Raw({"object": "error", "message": "bad input", "code": 400}), "rejected", "bad input", 1),
        (Raw({"choices": None}), "unavailable", "no choices", 3),
        (Raw({"choices": []}), "unavailable", "no choices", 3),
        (Raw("\n  \n"), "unavailable", "not JSON", 3),
        (Raw("[1]"), "unavailable", "not a chat completion", 1),
        (ending(say("Half"), error={"code": 502, "message": "lost"}), "unavailable", "lost", 3),
        (ending(say("Half", finish="error"), native_finish_reason="OTHER"), "unavailable", "OTHER", 3),
        (ending(say(), native_finish_reason="MALFORMED_FUNCTION_CALL"), "failed", "MALFORMED", 3),
        (say("Half", finish="abort"), "unavailable", "abort", 3),
        (say("Half", finish="length"), "truncated", "token limit", 1),
        (say("", finish="length", reasoning="hm"), "truncated", "token limit", 1),
        (say("Half", finish="content_filter"), "refused", "refused", 1),
        (ending(say("Half"), native_finish_reason="RECITATION"), "refused", "refused", 1),
        (say(None, refusal="I will not."), "refused", "I will not.", 1),
        (say(None), "empty", "neither text nor a tool call", 3),
        (say(""), "empty", "neither text nor a tool call", 3),
    ],
)
def test_each_failure_is_typed_and_retried_only_if_transient(failure, server, answer, kind, words, attempts):
    error = failure(answer)

    assert (error.kind, len(server.requests)) == (kind, attempts)
    assert words in str(error)
    assert error.usage.total_cost_usd == (0.001 * attempts if isinstance(answer, dict) else 0)
    assert error.messages == [{"role": "user", "content": "hi"}]


@pytest.mark.parametrize("native", ["length", "max_output_tokens", "MAX_TOKENS"])
@pytest.mark.parametrize("arguments", ['{"a": 1', '{"a": 1}', ""])
def test_masked_truncation_runs_no_tool(failure, native, arguments):
    def add(a: int = 0) -> None:
        pytest.fail("ran on cut arguments")

    answer = ending(say(None, ("add", arguments)), native_finish_reason=native)

    assert "max_tokens=16" in str(failure(answer, tools=[add], settings={"max_tokens": 16}))


@pytest.mark.parametrize(
    "answer",
    [
        Raw(["\n   \n", "\n", json.dumps(say("hello"))]),
        Raw("\ufeff" + json.dumps(say("hello"))),
        Raw({"choices": None, "provider": say("hello")}),
        say("hello", finish="tool_calls", tool_calls=[]),
        say("hello", finish="eos", tool_calls=None, refusal=None, reasoning_content="hm"),
        say([{"type": "thinking", "thinking": []}, {"type": "text", "text": "hello"}]),
        say("hello", usage={"prompt_tokens_details": None, "completion_tokens_details": None}),
    ],
)
def test_odd_but_good_replies(server, answer):
    server.script(answer)

    result = Agent("a", model="m").run("hi")

    assert (result.output, result.usage) == ("hello", Usage(100, 20, 0.001, 1))


def test_odd_but_good_tool_calls(server):
    spaced = '{ "b": 5,  "a": 5 } '
    functions = [{}, {"arguments": None}, {"arguments": ""}, {"arguments": {"a": 2}}, {"arguments": spaced}]
    ids = [None, "", "same", "same", "functions.add:0"]
    calls = [{"id": id, "function": {"name": "add", **rest}} for id, rest in zip(ids, functions, strict=True)]
    server.script(say("", finish="stop", tool_calls=calls))

    Agent("a", model="m", tools=[add]).run("go")

    _, asked, *answers = server.requests[1]["messages"]
    assert asked["content"] is None
    assert asked["tool_calls"][-1]["function"]["arguments"] == spaced
    assert [answer["content"] for answer in answers] == ["3", "3", "3", "4", "10"]
    expected = ["call_0", "call_1", "same", "same_3", "functions.add:0"]
    assert [each["id"] for each in asked["tool_calls"]] == [a["tool_call_id"] for a in answers] == expected


@pytest.mark.parametrize("details", [[], [{"type": "reasoning.encrypted", "data": "e30=", "new": None}]])
def test_reasoning_details_go_back_unchanged(server, details):
    server.script(say(None, ("add", {}), reasoning_details=details))

    Agent("a", model="m", tools=[add]).run("go")

    assert server.requests[1]["messages"][1]["reasoning_details"] == details


def test_which_key_goes_where(server, monkeypatch):
    def key_sent(model="m", **options):
        Agent("a", model=model, **options).run("hi")
        return server.headers[-1].get("Authorization", "").removeprefix("Bearer ")

    monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://").removesuffix("/v1"))
    monkeypatch.setenv("OPENROUTER_API_KEY", "third\n")
    assert key_sent() == "third"
    monkeypatch.setenv("AGENTROUTE_API_KEY", "second")
    assert key_sent() == "second"
    assert key_sent(api_key="first") == key_sent("ollama/q", api_key="first", base_url=server.url) == "first"
    assert key_sent(base_url=server.url) == key_sent("ollama/q") == ""
    server.script(fail(400))
    assert key_sent(["m", "ollama/qwen3:4b"], api_key="first") == ""
    assert server.requests[-1]["model"] == "qwen3:4b"


def test_a_missing_key_is_refused_before_any_request(server, failure, monkeypatch):
    monkeypatch.setattr(endpoints, "_OPENROUTER_URL", re.compile(re.escape(server.url)))

    assert "Set AGENTROUTE_API_KEY or OPENROUTER_API_KEY" in str(failure("unused"))
    assert server.requests == []


def test_a_server_that_was_sent_no_key_is_explained(server, failure):
    assert "never from the environment" in str(failure(fail(401), base_url=server.url))


@pytest.mark.parametrize("key", [KEY, f"{KEY}\nx", f"{KEY}é"])
def test_a_key_shows_in_no_repr_error_or_log(server, failure, caplog, key):
    caplog.set_level("DEBUG")
    model = resolve_model("m", api_key=key)

    error = failure(fail(401, f"Incorrect API key: {key}"), model=[model, model])

    shown = [Agent("a", model=model, api_key=key), model.endpoint(), error, traceback.format_exception(error)]
    assert error.kind == "auth"
    assert KEY not in repr(shown) + caplog.text


def test_a_server_that_is_down(failure, server, pauses):
    server.stop()

    error = failure("unused", base_url=server.url.replace("//", "//me:hunter2@"))

    assert str(error).startswith("The connection to 127.0.0.1:")
    assert "hunter2" not in str(error)
    assert len(pauses) == 2


@pytest.mark.parametrize("content_type", ["application/json", "text/event-stream"])
def test_an_endless_reply_stops_at_the_size_limit(failure, server, content_type):
    error = failure(Raw(iter(lambda: b" " * 2**20, None), content_type=content_type))

    assert (error.kind, len(server.requests)) == ("too_large", 1)
    assert "128 MiB" in str(error)


@pytest.mark.parametrize("encoding", ["br", "zstd", "gzip, gzip"])
def test_a_reply_that_could_unpack_to_any_size_at_once_is_not_unpacked(failure, server, encoding):
    error = failure(Raw(b"anything", headers={"Content-Encoding": encoding}))

    assert f"packed with {encoding}, and only gzip was asked for" in str(error)
    assert [headers["Accept-Encoding"] for headers in server.headers] == ["gzip"]


def test_a_reply_that_announces_too_much_is_not_read(failure):
    assert failure(Raw("{}", headers={"Content-Length": str(2**30)})).kind == "too_large"


async def test_a_model_can_be_used_alone(server):
    server.script(call("add", a=1), fail(503))
    model, request = resolve_model("vendor/m"), Request("", [{"role": "user", "content": "hi"}])

    reply = await model.complete(request)

    assert (reply.model, reply.provider) == ("scripted", "Loopback")
    assert reply.tool_calls[0]["function"] == {"name": "add", "arguments": '{"a": 1}'}
    with pytest.raises(ErrorModel, match="503"):
        await model.complete(request)


def test_a_custom_model():
    class Shout:
        name, price = "shout", (0, 0)

        async def complete(self, request):
            return Reply({"role": "assistant", "content": request.messages[-1]["content"].upper()})

    result = Agent("a", model=Shout(), max_cost=0).run("hi")

    assert (result.output, result.usage.cost) == ("HI", 0)
