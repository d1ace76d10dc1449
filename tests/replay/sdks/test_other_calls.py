"""Paid calls that are not turns, what is left out of matching, prices that a project sets, and format 1."""

import base64
import json
import struct
from pathlib import Path

import anthropic
import openai
import pytest
import requests

from agentroute import Agent
from agentroute_harness import ErrorCassette, ErrorSpendCap, Script, use_cassette
from agentroute_harness.calls.spend import SpendCap
from agentroute_harness.cassettes.cassette import Cassette
from agentroute_harness.cassettes.policy import CassettePolicy
from agentroute_harness.config import ErrorConfig, load_config
from tests.replay.sdks.apis import Messages, client
from tests.replay.sdks.native_apis import origin
from tests.support import format_1_calls
from tests.support.server import Raw, say

HELLO = [{"role": "user", "content": "Hello"}]
VECTOR = [number / 1024 for number in range(-768, 768)]
EMBEDDED = Raw(
    {
        "data": [{"embedding": base64.b64encode(struct.pack("1536f", *VECTOR)).decode(), "index": 0}],
        "usage": {"prompt_tokens": 1000, "total_tokens": 1000},
    }
)


@pytest.fixture
def sdk(server):
    with client(openai.OpenAI, server) as sdk:
        yield sdk


def embed(sdk, text="cat"):
    return sdk.embeddings.create(model="text-embedding-3-small", input=[text]).data[0].embedding


def test_embeddings_count_towards_cost_and_are_no_turn(sdk, server, path, miss):
    server.script(EMBEDDED, "A cat.")

    for mode in ("missing", "none"):
        with use_cassette(path, record=mode, model="other") as cassette:
            assert embed(sdk) == VECTOR
            sdk.chat.completions.create(model="m", messages=HELLO)
        trace = cassette.trace
        assert (trace.turns, len(trace.runs), trace.usage.cost) == (
            1,
            1,
            pytest.approx(0.001 + 1000 * 0.02e-6),
        )

    assert [request["model"] for request in server.requests] == ["text-embedding-3-small", "other"]
    assert "[-cat-]{+dog+}" in miss(lambda: embed(sdk, "dog"))


def test_a_script_leaves_embeddings_to_the_cassette(sdk, server, path):
    server.script(EMBEDDED)

    for mode in ("missing", "none"):
        with use_cassette(path, record=mode), Script("Scripted."):
            assert embed(sdk) == VECTOR
            assert (
                sdk.chat.completions.create(model="m", messages=HELLO).choices[0].message.content
                == "Scripted."
            )

    assert len(server.requests) == 1


def test_audio_goes_both_ways_as_bytes(sdk, server, record, replay, miss):
    sound = bytes(range(256))
    server.script(Raw(sound, content_type="audio/mpeg"), Raw({"text": "Hello"}))

    def round_trip(extra=b""):
        spoken = sdk.audio.speech.create(model="tts-1", voice="alloy", input="Hello").content
        return spoken, sdk.audio.transcriptions.create(model="whisper-1", file=("a.mp3", spoken + extra)).text

    assert record(round_trip) == replay(round_trip) == (sound, "Hello")
    assert "file changed" in miss(lambda: round_trip(b"!"))


def capped(path, limit, function):
    cassette = Cassette(path, record="missing", policy=CassettePolicy(spend=SpendCap(limit)))
    with cassette.in_use(), pytest.raises(ErrorSpendCap) as raised:
        function()
    cassette.close("failed")
    return str(raised.value)


def test_the_cap_holds_for_embeddings(sdk, server, path):
    server.answer = EMBEDDED

    capped(path, 3e-5, lambda: [embed(sdk, str(number)) for number in range(9)])

    assert len(server.requests) == 2


def test_a_call_that_cannot_be_read_is_marked_and_refuses_a_swap_and_a_cap(sdk, server, path, record):
    server.answer = Raw({"choices": [{"text": "Hi."}], "usage": {"prompt_tokens": 9, "cost": 0.1}})

    def complete():
        return sdk.post("/completions", body={"model": "gpt-4o", "prompt": "Hello"}, cast_to=object)[
            "choices"
        ][0]["text"]

    assert "cannot read" in capped(path, 5, complete)
    with pytest.raises(ErrorCassette, match=r"cannot be swapped: .* cannot read"):
        record(complete, model="other")
    assert not server.requests
    for mode in ("missing", "none"):
        with use_cassette(path, record=mode) as cassette:
            assert complete() == "Hi."
        assert (cassette.trace.unread_calls, cassette.trace.usage.cost) == (1, None)


def test_the_tools_that_openai_defines_are_tool_calls(sdk, server, path):
    calls = [
        {"type": "shell_call", "call_id": "a", "action": {"commands": ["ls"]}},
        {"type": "apply_patch_call", "call_id": "b", "operation": {"type": "delete_file", "path": "x"}},
        {"type": "computer_call", "call_id": "c", "action": {"type": "screenshot"}},
    ]
    results = [
        {"type": f"{each['type']}_output", "call_id": each["call_id"], "output": "done"} for each in calls
    ]
    server.script(Raw({"output": calls}), Raw({"output": []}))
    prompt = [{"type": "additional_tools", "role": "developer", "tools": [{"type": "shell"}]}, *HELLO]

    for mode in ("missing", "none"):
        with use_cassette(path, record=mode) as cassette:
            sdk.responses.create(model="m", input=prompt)
            sdk.responses.create(
                model="m", input=[*prompt, *calls, *results, {"type": "function_call_output", "output": "x"}]
            )

        assert [run.turns for run in cassette.trace.runs] == [2]
        assert [(call.name, call.args, call.ran) for call in cassette.trace.tool_calls] == [
            ("shell", {"commands": ["ls"]}, True),
            ("apply_patch", {"type": "delete_file", "path": "x"}, True),
            ("computer", {"type": "screenshot"}, True),
        ]


def test_a_response_keeps_the_defaults_that_the_server_filled_in(sdk, server, record, replay, written):
    tool = {"type": "function", "name": "weather", "description": "Only once.", "parameters": {"$defs": {}}}
    echo = {"tools": [tool | {"strict": True}], "text": {"format": {"type": "text"}, "verbosity": "low"}}
    server.script(Raw({"object": "response", "output": [], **echo}))

    def ask():
        response = sdk.responses.create(model="m", input="Hi", tools=[tool], text={"verbosity": "low"})
        return response.to_dict()

    assert record(ask) == replay(ask) == {"object": "response", "output": [], **echo}
    assert written().count("Only once.") == 1


def test_the_deployment_and_the_betas_must_match(server, record, replay, miss):
    server.script("Hi.", Messages(server).says("Hi."))

    def ask(deployment="blue", betas=()):
        requests.post(f"{server.url}/deployments/{deployment}/chat/completions", json={"messages": HELLO})
        with client(anthropic.Anthropic, server) as sdk:
            sdk.beta.messages.create(model="m", messages=HELLO, max_tokens=9, betas=list(betas))

    record(ask)
    replay(ask)

    assert "[-blue-]{+green+}" in miss(lambda: ask("green"))
    assert "context-1m" in miss(lambda: ask(betas=["context-1m"]))


def test_an_empty_object_that_turns_on_web_search_must_match(sdk, record, replay, miss):
    def ask(**fields):
        return sdk.chat.completions.create(model="m", messages=HELLO, **fields)

    record(ask)
    replay(lambda: ask(logit_bias={}))

    assert "web_search_options" in miss(lambda: ask(web_search_options={}))


def test_ids_that_the_client_makes_up_play_no_part(sdk, server, path):
    asked = say(None, ("weather", {"city": "Oslo"}), ("weather", {"city": "Rome"}))
    for call in asked["choices"][0]["message"]["tool_calls"]:
        call["id"] = ""
    server.script(asked, "Warm.")

    for mode, ids in (("missing", "ab"), ("none", "zy")):
        with use_cassette(path, record=mode) as cassette:
            said = sdk.chat.completions.create(model="m", messages=HELLO).choices[0].message
            results = []
            for call, made_up in zip(said.tool_calls, ids, strict=True):
                call.id = made_up
                results.append({"role": "tool", "tool_call_id": made_up, "content": call.function.arguments})
            results.sort(key=lambda result: result["tool_call_id"])
            sdk.chat.completions.create(model="m", messages=[*HELLO, said, *results])

        assert [run.turns for run in cassette.trace.runs] == [2]
        assert all(call.result == call.arguments for call in cassette.trace.tool_calls)


@pytest.mark.parametrize(
    ("field", "old", "new"),
    [
        ("max_tokens", {"max_tokens": 5}, {"max_tokens": 9}),
        ("max_tokens", {}, {"max_tokens": 9}),
        ("reasoning.effort", {"reasoning": {"effort": "low"}}, {}),
        ("model", {"model": "a"}, {"model": "b"}),
        ("tools", {"tools": [{"type": "function", "function": {"name": "a", "strict": True}}]}, {}),
        ("response_format", {"response_format": {"type": "json_object"}}, {}),
    ],
)
def test_an_ignored_field_plays_no_part(server, record, replay, miss, field, old, new):
    def ask(fields):
        return requests.post(
            f"{server.url}/chat/completions", json={"model": "m", "messages": HELLO} | fields
        ).json()

    recorded = record(lambda: ask(old))

    assert miss(lambda: ask(new))
    assert replay(lambda: ask(new), ignore_fields=[field]) == recorded
    assert "top_p" in miss(lambda: ask(new | {"top_p": 0.5}), ignore_fields=[field])


def test_an_agent_s_setting_can_be_ignored_too(server, record, replay):
    record(lambda: Agent("a", model="m", settings={"max_tokens": 5}).run("Hi"))

    assert replay(lambda: Agent("a", model="m").run("Hi"), ignore_fields=["max_tokens"]).output == "echo: Hi"


@pytest.mark.parametrize("caller", ["agent", "sdk"])
def test_a_project_s_price_beats_the_table_and_fills_in_a_replay(sdk, server, path, caller):
    def costs(mode, prices):
        cassette = Cassette(path, record=mode, prices=prices)
        with cassette.in_use():
            for model in ("gpt-4o-mini", "ours", "reported"):
                if caller == "agent":
                    Agent("a", model=model).run("Hello")
                else:
                    sdk.chat.completions.create(model=model, messages=HELLO)
        cassette.close("passed")
        return [run.usage.cost for run in cassette.trace.runs], cassette.spent.total_cost_usd

    def answer(request):
        return say("Hi.", cost=0.5 if "reported" in request["model"] else None) | {"model": request["model"]}

    server.answer = answer

    assert costs("missing", {"gpt-4o-mini": (10, 50), "reported": (1, 1)}) == ([0.002, None, 0.5], 0.502)
    assert costs("none", {"ours": (20, 100)}) == ([0.002, 0.004, 0.5], 0)


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("prices = {m = [1]}", r"The price of m is \[input, output\]"),
        ("prices = {m = [1, -1]}", "The price of m"),
        ("prices = {gpt-4.1 = [1, 2]}", "Put the model's name in quotes"),
        ("prices = 3", "prices is a table"),
        ('ignore_hosts = ["https://a.example"]', "no scheme or path"),
        ('ignore_fields = "max_tokens"', "a list of strings"),
        ('ignore_fields = ["messages"]', "use ignore"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, setting, complaint):
    (tmp_path / "pyproject.toml").write_text(f"[tool.agentroute]\n{setting}")

    with pytest.raises(ErrorConfig, match=complaint):
        load_config(tmp_path)


@pytest.mark.parametrize("mode", ["none", "missing"])
def test_a_cassette_of_format_1_still_plays(server, tmp_path, mode):
    path, stored = tmp_path / "old.yaml", Path(__file__).with_name("format_1.yaml").read_text()
    path.write_text(stored)

    with use_cassette(path, record=mode, record_hosts=["127.0.0.1"]) as cassette:
        outputs = format_1_calls.exercise(origin(server))

    assert outputs == ["Mild.", "Warm.", "Both warm.", "Hot.", [0.5], {"Table": {}}]
    assert (server.requests, path.read_text()) == ([], stored)
    [gemini] = [run for run in cassette.trace.runs if run.agent == "gemini"]
    assert [(call.name, call.result) for call in gemini.tool_calls] == [("weather", "24C")]
    assert gemini.usage.cost == pytest.approx(2 * (100 * 0.3e-6 + 20 * 2.5e-6))
    assert cassette.trace.other_usage.input_tokens == 50


SUITE = """
    import os

    import requests

    from agentroute_harness import Case, Suite, checks

    def answer(path):
        body = {"model": "ours", "input": "cat", "prompt": "cat"}
        return requests.post(os.environ["AGENTROUTE_BASE_URL"] + path, json=body).text

    cases = [Case("read", "/embeddings"), Case("unread", "/completions")]
    suite = Suite("s", target=answer, cases=cases, checks=[checks.MaxTurns(5), checks.MaxCost(1)])
"""


def test_in_an_eval_a_price_is_a_setting_and_an_unread_call_has_no_verdict(project, server):
    project.write("evals/s.py", SUITE)
    project.write("pyproject.toml", "[tool.agentroute.prices]\nours = [2, 0]")
    server.answer = EMBEDDED

    project.agentroute("eval", "--record", "--report", "run.json").expect(3)

    read, unread = (
        case["attempts"][0] for case in json.loads(project.read("run.json"))["suites"][0]["cases"]
    )
    assert read["usage"]["total_cost_usd"] == 0.002
    assert ["cannot read" in check["reason"] for check in unread["checks"]] == [True, True]
