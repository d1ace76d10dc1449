"""Agents written with the real openai and anthropic SDKs, and with pydantic-ai."""

import asyncio
import json
import pickle
import random
import time
from contextlib import suppress

import anthropic
import openai
import pytest

from agentroute import tool
from agentroute_harness import ErrorCassette, ErrorCassetteMiss, ErrorSpendCap, use_cassette
from agentroute_harness.calls.spend import SpendCap
from agentroute_harness.cassettes.cassette import Cassette
from agentroute_harness.cassettes.files.storage import read_transcript
from agentroute_harness.cassettes.policy import CassettePolicy
from agentroute_harness.http.conversations import Conversations
from tests.replay.http.clients import CLIENTS
from tests.replay.sdks.apis import Messages, Responses, client
from tests.support.server import Raw, call, fail, last_text, say

SECRET, OTHER = "s3cr3tV4lue9876543210abc", "0therV4lue0123456789zzzz"
ERRORS = (openai.APIError, anthropic.APIError)
TRANSCRIPT = """
  user: Weather?
  model: Looking.
  call: weather(city="Oslo")
  result: 24C in Oslo
  call: weather(city="Rome")
  result: 24C in Rome
  model: It is warm in both."""


def busy():
    return Raw({"error": {"message": "slow down"}}, 429, {"retry-after-ms": "1"})


@pytest.fixture
def script(api, server):
    server.script(api.says("Looking.", "Oslo", "Rome"), api.says("It is warm in both."))


@pytest.mark.parametrize("recorded_as", ["sync", "async", "sync stream", "async stream"])
def test_an_agent_replays_with_the_same_trace_streamed_or_not(api, server, script, path, recorded_as):
    with use_cassette(path, record="missing") as live:
        assert api.run("Weather?", how=recorded_as) == "It is warm in both."

    assert repr(live.trace) == api.agent + TRANSCRIPT
    assert (live.trace.turns, live.trace.usage.input_tokens, live.spent.cost) == (2, 200, 0.002)
    for how in ("sync", "async stream"):
        with use_cassette(path) as replayed:
            assert api.run("Weather?", how=how, key="another") == "It is warm in both."
        assert replayed.trace == live.trace
        assert (replayed.replayed, replayed.spent.model_calls) == (2, 0)
    assert len(server.requests) == 2
    assert [path.read_text().count(text) for text in ("Be brief.", "The weather.", "warm in both")] == [
        1,
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"instructions": "Be kind."}, "turn 1, is not in .*\n  The instructions changed:\n    Be \\[-brief"),
        ({"description": "The news."}, "The description of tool weather changed"),
        ({"model": "n"}, "The model changed"),
        ({"extra_body": {"top_p": 0.5}}, "The setting top_p changed"),
        ({"tool": lambda city: f"25C in {city}"}, "turn 2, .*\n  The result of tool weather changed"),
    ],
)
def test_a_miss_is_explained_and_not_retried(api, script, record, replay, monkeypatch, change, expected):
    record(lambda: api.run("Weather?"))
    monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("The SDK slept."))

    def run():
        with pytest.raises(ErrorCassetteMiss, match=expected) as raised:
            api.run("Weather?", **change)
        assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)

    with pytest.raises(ErrorCassetteMiss, match=expected):
        replay(run)


def test_an_older_sdk_gets_its_miss_as_a_final_response(server, miss):
    def ask():
        old = {"X-Stainless-Package-Version": "1.109.1"}
        with (
            client(openai.OpenAI, server, default_headers=old) as sdk,
            pytest.raises(openai.BadRequestError, match="no cassette yet"),
        ):
            sdk.chat.completions.create(model="m", messages=[{"role": "user", "content": "Hi"}])

    assert miss(ask).startswith("openai, turn 1, is not in")


def test_recording_again_pays_only_for_what_changed(api, script, server, record, replay, path):
    record(lambda: api.run("Weather?"))
    before = path.read_bytes()
    record(lambda: api.run("Weather?"))
    assert path.read_bytes() == before

    def run():
        return api.run("Weather?", tool=lambda city: "snow")

    server.script(api.says("Cold."))

    assert record(run) == replay(run) == "Cold."
    assert len(server.requests) == 3


def test_only_the_success_after_a_rate_limit_is_stored(api, server, path):
    server.script(busy(), api.says(None, "Oslo"), busy(), api.says("Warm."))

    with use_cassette(path, record="missing") as live:
        api.run("Weather?")
    with use_cassette(path) as replayed:
        api.run("Weather?", retries=0)

    assert replayed.trace == live.trace
    assert len(live.trace.runs) == 1
    assert "slow down" not in path.read_text()


def test_an_outage_saves_nothing_and_loses_nothing(api, server, record, replay, path):
    server.script(api.says(None, "Oslo"), busy(), api.says("Warm."))

    with (
        pytest.raises(ErrorCassette, match="was not saved, because a call failed: The provider answered 429"),
        use_cassette(path, record="missing"),
        suppress(*ERRORS),
    ):
        api.run("Weather?", retries=0)
    assert not path.exists()

    assert record(lambda: api.run("Weather?", how="stream")) == replay(lambda: api.run("Weather?")) == "Warm."
    assert len(server.requests) == 3


def test_a_server_that_is_down_is_an_outage(chat, server, path):
    server.stop()

    with (
        pytest.raises(ErrorCassette, match="The connection to 127"),
        use_cassette(path, record="missing"),
        suppress(openai.APIConnectionError),
    ):
        chat.run("Weather?", retries=0)


@pytest.mark.parametrize("how", ["sync", "stream"])
def test_a_rejection_is_stored_without_the_key_or_account(api, server, record, replay, written, how):
    rejection = fail(400, f"prompt is too long for {SECRET}")
    rejection.body["user_id"] = "account-42"
    server.script(rejection)

    def run():
        with pytest.raises(ERRORS, match="too long") as raised:
            api.run("Weather?", key=SECRET, how=how)
        return type(raised.value), raised.value.status_code

    assert record(run) == replay(run)
    assert "kind: context_length" in written()
    assert SECRET not in written()
    assert "account-42" not in written()


def test_who_is_asking_is_neither_stored_nor_matched(server, record, replay, written):
    api = Responses(server)
    server.script(api.says("Hello."))

    record(lambda: api.run("Hi", user="ada@shop.example"))
    replay(lambda: api.run("Hi", user="someone else"))

    assert "ada@" not in written()


@pytest.mark.parametrize(("model", "is_known"), [("gpt-4o-mini", True), ("home-made", False)])
def test_cost_comes_from_the_price_table_or_is_unknown(chat, server, path, model, is_known):
    server.script(say("Hello.", cost=None) | {"model": model})

    with use_cassette(path, record="missing") as cassette:
        chat.run("Hi", model=model)

    assert cassette.trace.usage.cost == (pytest.approx(27e-6) if is_known else None)


def test_the_spend_cap_stops_the_next_call(api, script, server, path):
    cassette = Cassette(path, record="missing", policy=CassettePolicy(spend=SpendCap(0.001)))

    with cassette.in_use(), pytest.raises(ErrorSpendCap):
        api.run("Weather?")
    cassette.close("failed")

    assert len(server.requests) == 1


def test_a_swapped_model_is_the_one_that_is_asked(api, script, server, record, replay, miss, path):
    record(lambda: api.run("Weather?"), model="other")

    assert [request["model"] for request in server.requests] == ["other", "other"]
    assert read_transcript(path).runs[0].turns[0].request.config.models == ["other"]
    replay(lambda: api.run("Weather?"), model="other")
    assert "The model changed" in miss(lambda: api.run("Weather?"))


def test_a_model_that_cannot_be_swapped_is_refused(chat, server, record):
    with pytest.raises(ErrorCassette, match="takes one model's name"):
        record(lambda: chat.run("Hi"), model=["a", "b"])
    server.url += "/deployments/mine"
    with pytest.raises(ErrorCassette, match="does not choose its model in the request's body"):
        record(lambda: chat.run("Hi"), model="a")

    assert not server.requests


def test_a_long_chat_is_stored_in_linear_size(api, server, record, replay, path):
    def talk(turns):
        history = []
        return [api.run(f"question {n} " + "x " * 100, history=history) for n in range(turns)]

    sizes = []
    for turns in (4, 8):
        server.script(*(api.says(f"answer {n}") for n in range(turns)))
        answers = record(lambda turns=turns: talk(turns), record="all")
        sizes.append(path.stat().st_size)

    assert replay(lambda: talk(8)) == answers
    assert len(read_transcript(path).runs) == 8
    assert sizes[1] < 2.1 * sizes[0]


def test_concurrent_conversations_that_begin_alike_stay_apart(server, path):
    def answer(request):
        first = call("weather", city="Oslo")
        first["choices"][0]["message"]["tool_calls"][0]["id"] = "call_0"
        return first if len(request["messages"]) == 1 else f"got {last_text(request)}"

    async def converse(sdk, number):
        messages = [{"role": "user", "content": "Weather?"}]
        reply = await sdk.chat.completions.create(model="m", messages=messages)
        await asyncio.sleep(random.random() / 100)
        result = {"role": "tool", "tool_call_id": "call_0", "content": str(number)}
        reply = await sdk.chat.completions.create(
            model="m", messages=[*messages, reply.choices[0].message, result]
        )
        return reply.choices[0].message.content

    async def fan_out():
        async with client(openai.AsyncOpenAI, server) as sdk:
            return await asyncio.gather(*(converse(sdk, number) for number in range(8)))

    server.answer, server.delay = answer, lambda _: random.random() / 100
    for mode in ("missing", "none"):
        with use_cassette(path, record=mode) as cassette:
            assert asyncio.run(fan_out()) == [f"got {number}" for number in range(8)]
        assert sorted(each.result for each in cassette.trace.tool_calls) == list("01234567")
        assert [run.turns for run in cassette.trace.runs] == [2] * 8


def test_a_conversation_that_the_server_remembers(server, path):
    api = Responses(server)
    server.script(api.says(None, "Oslo"), api.says("Warm."), api.says("Welcome."))

    for mode in ("missing", "none"):
        with use_cassette(path, record=mode) as cassette, client(openai.OpenAI, server) as sdk:
            first = sdk.responses.create(model="m", input="Weather?")
            results = api.results([(first.output[1].call_id, "24C")])
            second = sdk.responses.create(model="m", input=results, previous_response_id=first.id)
            third = sdk.responses.create(model="m", input="Thanks.", previous_response_id=second.id)

        assert third.output_text == "Welcome."
        assert [run.turns for run in cassette.trace.runs] == [2, 1]
        assert cassette.trace.tool_calls[0].result == "24C"


def test_a_cache_mark_that_moves_does_not_split_the_run(server, path):
    api = Messages(server)
    server.script(api.says(None, "Oslo"), api.says("Warm."))
    mark = {"cache_control": {"type": "ephemeral"}}
    prompt = {"type": "text", "text": "Weather?"}

    for mode in ("missing", "none"):
        options = {"model": "m", "instructions": [prompt | mark], "description": ""}
        with use_cassette(path, record=mode) as cassette:
            _, [(id, _)], said = api.ask("sync", [{"role": "user", "content": [prompt | mark]}], **options)
            result = {"type": "tool_result", "tool_use_id": id, "content": [{"type": "text", "text": "24C"}]}
            history = [
                {"role": "user", "content": [prompt]},
                *said,
                {"role": "user", "content": [result | mark]},
            ]
            api.ask("sync", history, **options)

        assert [(run.turns, run.tool_calls[0].result) for run in cassette.trace.runs] == [(2, "24C")]


@pytest.mark.parametrize("recorded", [False, True])
def test_an_sdk_inside_a_tool(using, server, path, recorded):
    def consult():
        with client(openai.OpenAI, server) as sdk:
            reply = sdk.chat.completions.create(model="m", messages=[{"role": "user", "content": "Well?"}])
        return reply.choices[0].message.content

    agent = using(tool(consult, recorded=recorded))

    with use_cassette(path, record="missing") as live:
        result = agent.run("go")
    with use_cassette(path) as replayed:
        assert agent.run("go").usage == result.usage

    assert [(run.agent, run.caller) for run in live.trace.runs] == [("helper", None), ("openai", "helper")]
    assert replayed.trace == live.trace
    assert len(server.requests) == 3


def test_embeddings_are_recorded_on_loopback_too(server, record, replay, path):
    server.script(busy(), Raw({"data": [{"embedding": [0.5], "index": 0}]}))

    def embed():
        with client(openai.OpenAI, server) as sdk:
            return sdk.embeddings.create(model="m", input="cat").data[0].embedding

    assert record(embed) == replay(embed) == [0.5]
    assert "role: service" in path.read_text()


ASKED = {"role": "user", "content": "Hi"}
CUSTOM_CALL = {"id": "c", "type": "custom", "custom": {"name": "sql", "input": "one"}, "signed": "two"}


@pytest.mark.parametrize(
    ("endpoint", "body"),
    [
        ("chat/completions", {"messages": [{"role": "developer", "content": "one two"}, ASKED]}),
        ("chat/completions", {"messages": [{"role": "assistant", "tool_calls": [CUSTOM_CALL]}, ASKED]}),
        ("chat/completions", {"messages": [{"role": "assistant", "content": [{"one": "two"}]}, ASKED]}),
        ("chat/completions", {"messages": [ASKED], "response_format": {"type": "one", "name": "two"}}),
        ("responses", {"input": "Hi", "tools": [{"type": "one"}], "text": {"verbosity": "two"}}),
        (
            "responses",
            {"input": [{"role": "assistant", "content": "one"}, {"type": "shell_output", "x": "two"}]},
        ),
        ("messages", {"messages": [{"role": "user", "content": [{"type": "image", "source": "one two"}]}]}),
    ],
)
def test_a_change_anywhere_in_a_request_is_a_miss(server, record, replay, miss, path, endpoint, body):
    def ask(old="", new=""):
        sent = json.dumps(body | {"model": "m"}).replace(old, new).encode()
        return CLIENTS["urllib"]("POST", f"{server.url}/{endpoint}", sent)[2]

    server.answer = say("Hello.") | {"output": [], "content": []}

    assert record(ask) == replay(ask)
    assert len(read_transcript(path).runs) == 1
    for word in ("one", "two"):
        assert " changed:\n" in miss(lambda word=word: ask(word, "three"))


def test_a_model_call_of_an_odd_shape_still_does_not_escape(server, record, replay):
    def ask():
        with client(openai.OpenAI, server) as sdk:
            return sdk.chat.completions.create(model="m", messages=[{"role": "user", "content": 7}]).choices

    assert record(ask) == replay(ask)


@pytest.mark.parametrize("streams", [False, True])
def test_pydantic_ai(server, path, streams):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    def weather(city: str) -> str:
        """The weather."""
        return f"24C in {city}"

    async def run(instructions="Be brief."):
        async with client(openai.AsyncOpenAI, server) as sdk:
            model = OpenAIChatModel("m", provider=OpenAIProvider(openai_client=sdk))
            agent = Agent(model, instructions=instructions, tools=[weather])
            if not streams:
                return (await agent.run("Weather?")).output
            async with agent.run_stream("Weather?") as result:
                return await result.get_output()

    head = {"id": "gen-1", "object": "chat.completion", "created": 1}
    head["usage"] = say("", usage={"total_tokens": 120})["usage"]
    server.script(call("weather", city="Oslo") | head, say("Warm.") | head)
    for mode in ("missing", "none"):
        with use_cassette(path, record=mode) as cassette:
            assert asyncio.run(run()) == "Warm."
        assert [(each.args, each.result) for each in cassette.trace.tool_calls] == [
            ({"city": "Oslo"}, "24C in Oslo")
        ]
        assert (len(cassette.trace.runs), cassette.trace.turns, cassette.trace.usage.cost) == (1, 2, 0.002)
    with pytest.raises(ErrorCassetteMiss, match="The instructions changed"), use_cassette(path):
        asyncio.run(run("Be kind."))


SUITE = """
    import os

    import requests

    from agentroute_harness import Case, Suite, checks

    def answer(question):
        body = {"model": "m", "messages": [{"role": "user", "content": question}]}
        reply = requests.post(os.environ["AGENTROUTE_BASE_URL"] + "/chat/completions", json=body).json()
        return reply["choices"][0]["message"]["content"]

    cases = [Case(word, word, expected=f"echo: {word}") for word in ("one", "two")]
    suite = Suite("plain", target=answer, cases=cases, checks=[checks.Contains(), checks.MaxTurns(1)])
"""


def test_in_an_eval(project, server):
    project.write("evals/plain.py", SUITE)

    project.agentroute("eval", "--record", "--model", "big").expect(0)
    project.agentroute("eval", "--model", "big", "--report", "run.json").expect(0)

    assert [request["model"] for request in server.requests] == ["big", "big"]
    assert '"total_cost_usd": 0.001' in json.dumps(json.loads(project.read("run.json")))


def test_an_mcp_server_s_token_is_not_stored(server, record, replay, written):
    api = Messages(server)
    server.script(api.says("Warm."))

    def run(token):
        servers = [{"type": "url", "url": server.url, "name": "notes", "authorization_token": token}]
        return api.run("Weather?", extra_body={"mcp_servers": servers})

    assert record(lambda: run(SECRET)) == replay(lambda: run(OTHER)) == "Warm."
    assert SECRET not in written()


@pytest.mark.parametrize("change", [{"model": "spare"}, {"instructions": "Be quick."}])
@pytest.mark.parametrize("turns_before", [0, 1])
def test_a_call_with_another_setup_is_no_retry(chat, server, path, change, turns_before):
    server.script(*[chat.says(None, "Oslo")] * turns_before, busy(), chat.says("Warm."))
    options = {"model": "m", "instructions": "Be brief.", "description": "The weather.", "retries": 0}

    def fall_back():
        history = []
        with pytest.raises(openai.RateLimitError):
            chat.run("Weather?", history=history, **options)
        chat.ask("sync", history, **options | change)

    with pytest.raises(ErrorCassette, match="was not saved"), use_cassette(path, record="missing"):
        fall_back()

    assert not path.exists()


def test_a_mark_for_the_cache_on_whichever_result_comes_last_is_no_miss(server, record, replay):
    server.answer = Messages(server).says("Warm.")
    calls = [{"type": "tool_use", "id": city, "name": "weather", "input": {}} for city in ("Oslo", "Rome")]

    def send(*cities):
        results = [
            {"type": "tool_result", "tool_use_id": city, "content": f"24C in {city}"} for city in cities
        ]
        results[-1]["cache_control"] = {"type": "ephemeral"}
        turns = zip(("user", "assistant", "user"), ("Weather?", calls, results), strict=True)
        with client(anthropic.Anthropic, server) as sdk:
            messages = [{"role": role, "content": content} for role, content in turns]
            return sdk.messages.create(model="m", max_tokens=9, messages=messages).content[-1].text

    assert record(lambda: send("Oslo", "Rome")) == replay(lambda: send("Rome", "Oslo")) == "Warm."


def sending_each_call_with_its_result(api, step):
    messages = [{"role": "user", "content": "Weather?"}]
    _, calls, (reasoning, *said) = api.ask("sync", messages, model="m", description="The weather.")
    messages.append(reasoning)
    for item, (id, args) in list(zip(said, calls, strict=True))[::step]:
        messages += [item, *api.results([(id, f"24C in {args['city']}")])]
    return api.ask("sync", messages, model="m", description="The weather.")[0]


def test_calls_sent_back_one_by_one_are_one_turn_in_any_order(server, record, path):
    api = Responses(server)
    server.script(api.says("", "Oslo", "Rome"), api.says("Warm."))
    record(lambda: sending_each_call_with_its_result(api, 1))

    with use_cassette(path) as cassette:
        assert sending_each_call_with_its_result(api, -1) == "Warm."

    assert len(cassette.trace.runs) == 1
    assert [each.result for each in cassette.trace.tool_calls] == ["24C in Oslo", "24C in Rome"]


def test_a_cassette_that_has_them_one_by_one_still_replays(server, record, replay, monkeypatch):
    api = Responses(server)
    server.script(api.says("", "Oslo", "Rome"), api.says("Warm."))
    with monkeypatch.context() as as_released:
        as_released.setattr(Conversations, "join_replies", lambda *_: None)
        record(lambda: sending_each_call_with_its_result(api, 1))

    assert replay(lambda: sending_each_call_with_its_result(api, 1)) == "Warm."
