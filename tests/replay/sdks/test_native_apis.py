"""Gemini, Bedrock, Vertex and Ollama, each through its real SDK."""

import asyncio
import hashlib
import hmac
import json
import re
from contextlib import ExitStack, suppress
from contextvars import copy_context
from urllib.parse import quote, unquote

import httpx
import ollama
import pytest
import requests

from agentroute_harness import ErrorCassette, ErrorSpendCap, Faults, Script, call, say, use_cassette
from agentroute_harness.calls.spend import SpendCap
from agentroute_harness.cassettes.cassette import Cassette
from agentroute_harness.cassettes.policy import CassettePolicy
from tests.replay.http.clients import TLS
from tests.replay.sdks.native_apis import (
    AWS_SECRET,
    NATIVE_APIS,
    ClaudeOnBedrock,
    Converse,
    Gemini,
    Ollama,
    aws_frame,
    gemini_client,
    origin,
)
from tests.support.server import Raw

ANSWER = "It is warm in both."


@pytest.fixture(params=NATIVE_APIS)
def api(request, server):
    return request.param(server)


@pytest.fixture(params=["whole", "streamed"])
def stream(request):
    return request.param == "streamed"


def script(api):
    api.server.script(api.says("Looking.", "Oslo", "Rome"), api.says(ANSWER))


def test_a_run_is_recorded_traced_and_replayed(api, stream, server, path, replay, miss):
    script(api)
    with use_cassette(path, record="missing") as live:
        assert api.run("Weather?", stream=stream) == ANSWER
    seen_live, api.seen = api.seen, []
    server.stop()
    with use_cassette(path) as replayed:
        assert api.run("Weather?", stream=stream) == ANSWER

    assert api.seen == seen_live
    assert replayed.trace == live.trace
    [run], usage = live.trace.runs, live.trace.usage
    assert (run.agent, run.prompt, run.turns, run.output) == (api.agent, "Weather?", 2, ANSWER)
    assert [(call.name, call.args, call.result) for call in run.tool_calls] == [
        ("weather", {"city": city}, f"24C in {city}") for city in ("Oslo", "Rome")
    ]
    assert (usage.input_tokens, usage.output_tokens, usage.cost) == (200, 40, pytest.approx(2 * api.price))
    assert "keep:" not in path.read_text(), "a reply that is sent back is stored once"

    assert replay(lambda: api.run("Weather?", stream=not stream)) == ANSWER
    assert "[-brief-]{+kind+}" in miss(lambda: api.run("Weather?", instructions="Be kind."))
    assert "[-99-]{+50+}" in miss(lambda: api.run("Weather?", limit=50))


@pytest.mark.parametrize("by_another_task", [False, True])
def test_a_stream_that_is_still_open_when_its_calls_are_answered_stays_one_run(
    api, server, path, by_another_task
):
    script(api)
    api.run("Weather?", stream=True)
    url, (first, second) = origin(server) + server.paths[0], server.requests
    asks = api.says("Looking.", "Oslo", "Rome")
    server.script(asks, asks, api.says(ANSWER))

    with httpx.Client(verify=TLS) as http:
        size = len(http.post(url, json=first).content)
        with use_cassette(path, record="missing") as cassette, ExitStack() as stack:
            other_task = copy_context()
            stream = stack.enter_context(http.stream("POST", url, json=first))
            pieces = stream.iter_raw()
            while size:
                size -= len(next(pieces))
            (other_task if by_another_task else copy_context()).run(http.post, url, json=second)

    assert [run.turns for run in cassette.trace.runs] == [2]


def test_results_are_paired_with_their_calls_in_any_order(api, record, replay):
    script(api)

    assert record(lambda: api.run("Weather?")) == replay(lambda: api.run("Weather?", reverse=True))


@pytest.mark.parametrize(
    "results",
    [("24C", "9C"), ("Warmer than Rome.", "As in Rome."), ("Oslo is warmer than Rome.", "Rome: 9C")],
)
def test_results_that_only_their_order_tells_apart_are_paired_by_it(server, miss, path, results):
    api = Ollama(server)
    script(api)

    def run(texts):
        messages = [api.user("Weather?")]
        _, calls, said = api.ask(messages, False, "Be brief.", 99)
        answers = api.results([(call, text) for (call, _), text in zip(calls, texts, strict=True)])
        api.ask(messages + said + answers, False, "Be brief.", 99)

    with use_cassette(path, record="missing") as cassette:
        run(results)

    assert tuple(call.result for call in cassette.trace.tool_calls) == results
    # The model would take the second result for the first city's.
    assert "The result of tool weather changed" in miss(lambda: run(results[::-1]))


def test_a_swapped_model_is_the_one_that_is_asked(api, server, record, replay, miss):
    server.script(api.says(ANSWER))

    record(lambda: api.run("Weather?"), model=api.other_model)

    sent = unquote(server.paths[0]) + json.dumps(server.requests[0])
    assert api.other_model in sent
    assert api.model not in sent
    assert replay(lambda: api.run("Weather?"), model=api.other_model) == ANSWER
    assert "The model changed" in miss(lambda: api.run("Weather?"))


@pytest.mark.parametrize("api", [Converse, ClaudeOnBedrock], indirect=True)
def test_a_swapped_request_to_aws_has_a_valid_signature(api, server, record, written):
    server.script(api.says(ANSWER))

    record(lambda: api.run("Weather?"), model=api.other_model)

    headers = server.headers[0]
    scope, names, signature = re.findall(
        r"Credential=\w+/(.+), SignedHeaders=(.+), Signature=(.+)", headers["authorization"]
    )[0]
    separators = (",", ":") if isinstance(api, ClaudeOnBedrock) else None
    body = json.dumps(server.requests[0], separators=separators).encode()
    lines = [f"{name}:{headers[name]}" for name in names.split(";")]
    request = "\n".join(
        ["POST", quote(server.paths[0]), "", *lines, "", names, hashlib.sha256(body).hexdigest()]
    )
    key = f"AWS4{AWS_SECRET}".encode()
    digest = hashlib.sha256(request.encode()).hexdigest()
    for step in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}"):
        key = hmac.digest(key, step.encode(), "sha256")
    assert key.hex() == signature
    assert AWS_SECRET not in written()


def test_a_rejection_replays_as_the_sdk_s_own_error(api, stream, server, record, replay):
    server.script(api.rejects(400, "The prompt is too long."))

    def run():
        with pytest.raises(api.error, match="too long") as raised:
            api.run("Weather?", stream=stream)
        return type(raised.value), api.status(raised.value)

    assert record(run) == replay(run)


@pytest.mark.parametrize(
    ("status", "message"),
    [(429, "Slow down."), (400, "Your credit balance is too low."), (400, "API key not valid.")],
)
def test_an_outage_never_replaces_a_recording(api, server, record, path, status, message):
    server.script(api.says(ANSWER), api.rejects(status, message))
    record(lambda: api.run("Weather?"))
    good = path.read_text()

    with (
        pytest.raises(ErrorCassette, match="was not saved"),
        use_cassette(path, record="all"),
        suppress(api.error),
    ):
        api.run("Weather?")

    assert path.read_text() == good


@pytest.mark.parametrize(
    ("api", "ending"),
    [
        (Gemini, 'data: {"error": {"code": 503, "message": "busy", "status": "UNAVAILABLE"}}\n\n'),
        (Converse, aws_frame("throttlingException", {"message": "busy"}, "exception")),
        (ClaudeOnBedrock, aws_frame("throttlingException", {"message": "busy"}, "exception")),
        (Ollama, '{"error": "the model runner has unexpectedly stopped"}\n'),
        *((each, "") for each in (Gemini, Converse, ClaudeOnBedrock, Ollama)),
    ],
    indirect=["api"],
    ids=lambda value: getattr(value, "__name__", "error" if value else "cut"),
)
def test_a_stream_that_the_server_breaks_off_is_an_outage(api, ending, server, path):
    def broken(request):
        raw = api.says(ANSWER)(request)
        return Raw([*raw.body[:3], ending], content_type=raw.content_type)

    server.script(broken)

    with (
        pytest.raises(ErrorCassette, match="was not saved"),
        use_cassette(path, record="missing"),
        suppress(api.error, ValueError),
    ):
        api.run("Weather?", stream=True)


def test_a_secret_split_over_a_stream_is_in_no_file(api, server, record, written):
    secret = "s3cr3tV4lue9876543210abc"
    server.script(api.says(f"I used {secret}."))

    record(lambda: api.run(f"use api_key={secret}", stream=True))

    assert not any(piece in written() for piece in ("s3cr", "cr3t", "V4lu", "4lue"))


def test_a_script_answers_in_the_sdk_s_own_format(api, stream, server):
    steps = say("Looking.", call("weather", city="Oslo"), call("weather", city="Rome")), "Scripted."

    with Script(*steps) as scripted:
        assert api.run("Weather?", stream=stream) == "Scripted."

    assert not server.requests
    assert [run.turns for run in scripted.trace.runs] == [2]
    assert [each.result for each in scripted.trace.tool_calls] == ["24C in Oslo", "24C in Rome"]


@pytest.mark.parametrize("status", [429, 503, 400])
def test_a_fault_is_the_sdk_s_own_error(api, stream, status):
    with Script(), Faults().server_error(status), pytest.raises(api.error) as raised:
        api.run("Weather?", stream=stream)

    assert api.status(raised.value) == status


@pytest.mark.parametrize(
    ("fault", "name"), [("timeout", "Timeout"), ("cut_stream", "Protocol|Connection|Stream")]
)
def test_a_lost_connection_is_the_sdk_s_own_error(api, stream, fault, name):
    with Script(), getattr(Faults(), fault)(), pytest.raises(Exception) as raised:
        api.run("Weather?", stream=stream)

    assert re.search(name, raised.typename)
    assert not raised.type.__module__.startswith("agentroute")


@pytest.mark.parametrize("api", [each for each in NATIVE_APIS if each.price], indirect=True)
def test_the_cap_stops_the_next_call(api, stream, server, path):
    script(api)
    cassette = Cassette(path, record="missing", policy=CassettePolicy(spend=SpendCap(api.price / 2)))

    with cassette.in_use(), pytest.raises((ErrorSpendCap, api.error), match="stopped at the spend cap"):
        api.run("Weather?", stream=stream)

    assert isinstance(cassette.close("failed").error, ErrorSpendCap)
    assert len(server.requests) == 1


@pytest.mark.parametrize("carrier", ["params", "headers"])
def test_a_key_for_gemini_is_in_no_file(server, record, written, carrier):
    key, api = "s3cr3tV4lue9876543210abc", Gemini(server)
    server.script(api.rejects(400, f"The prompt is too long for {key}."))
    options = {carrier: {"key" if carrier == "params" else "x-goog-api-key": key}}

    record(lambda: requests.post(f"{server.url}/models/m:generateContent", json={"contents": []}, **options))

    assert "too long" in written()
    assert key not in written()


@pytest.mark.filterwarnings("ignore:Inheritance class AiohttpClientSession")
def test_gemini_s_own_loop_on_its_async_client(server, path):
    def weather(city: str) -> str:
        """The weather."""
        return f"24C in {city}"

    async def chat():
        async with gemini_client(server).aio as sdk:
            stream = await sdk.chats.create(model="m", config={"tools": [weather]}).send_message_stream(
                "Weather?"
            )
            return [part async for chunk in stream for part in chunk.parts]

    script(Gemini(server))
    with use_cassette(path, record="missing") as live:
        parts = asyncio.run(chat())
    with use_cassette(path) as replayed:
        assert asyncio.run(chat()) == parts

    assert replayed.trace == live.trace
    assert [each.result for each in live.trace.tool_calls] == ["24C in Oslo", "24C in Rome"]


def test_ollama_s_generate_answers_both_forms(server, record, replay):
    lines = [{"model": "m", "response": word, "done": not word} for word in ("Wa", "rm.", "")]
    server.script(Raw([json.dumps(line) + "\n" for line in lines], content_type="application/x-ndjson"))

    with ollama.Client(origin(server), verify=TLS) as sdk:
        record(lambda: list(sdk.generate("m", "Weather?", stream=True)))
        assert replay(lambda: sdk.generate("m", "Weather?")).response == "Warm."
