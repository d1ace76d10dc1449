"""Requests keep to each provider family's rules, as the strict server enforces them."""

import json
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, Field, create_model

from agentroute import (
    Agent,
    ErrorModel,
    ErrorPaused,
    HistorySlidingWindow,
    Memory,
    Request,
    pause,
    resolve_model,
    tool,
)
from agentroute.models.wire import workarounds
from agentroute_harness import use_cassette
from tests.support.server import call, fail, say

CLAUDE = "claude-sonnet-5.5"
ON_OPENROUTER = [CLAUDE, "gpt-5.4-mini", "gemini-3.5-flash", "devstral-2512", "z-ai/glm-5"]
ON_OWN_SERVER = ["gemini-3.5-flash", "deepseek-v4-pro", "llama-3.3-70b-versatile", "gpt-5.4-mini"]


@pytest.fixture(autouse=True)
def reasoning_server(server, monkeypatch):
    server.reasons = True
    monkeypatch.setattr(workarounds, "_remembered", {})


@pytest.fixture(params=[*ON_OPENROUTER, *(f"own {name}" for name in ON_OWN_SERVER)])
def model(request, server):
    place, _, name = request.param.rpartition(" ")
    return resolve_model(name, base_url=server.url if place else None)


class Stay(BaseModel):
    nights: int = Field(gt=0, le=30)
    minimum: Annotated[list[str], Field(min_length=2)] = ["a", "b"]


class Tree(BaseModel):
    children: list["Tree"]


@dataclass
class Place:
    at: tuple[float, float]
    label: tuple[str, int]


def distance(start: tuple[float, float], unit: tuple[str, int] = ("km", 1)) -> float:
    return sum(start)


def walk():
    return call("distance", start=[1, 2])


def assistant_turns(request):
    return [message for message in request["messages"] if message["role"] == "assistant"]


async def events_of(agent, prompt):
    return [event async for event in agent.stream(prompt)]


@pytest.mark.parametrize("streams", [False, True])
async def test_a_typed_chat_with_tools_and_a_window_suits_every_family(server, model, streams):
    options = {"memory": Memory(), "history": HistorySlidingWindow(7), "settings": {"max_tokens": 99}}
    agent = Agent("a", model=model, tools=[distance], output=Stay, parallel_tools=False, **options)

    for turn in range(4):
        ending = [call("final_answer", nights=2)] if turn % 2 else ["Two nights.", '{"nights": 2}']
        server.script(say(None, ("distance", "{'start': [1, 2]}")), walk(), *ending)
        result = (await events_of(agent, "go"))[-1].result if streams else await agent.arun("go")
        assert result.output == Stay(nights=2)

    refused = ["This response_format type is unavailable now"] if "deepseek" in model.name else []
    assert server.refusals == refused
    assert "origin" not in json.dumps(server.requests)


@pytest.mark.parametrize(
    ("output", "answer", "has_format"),
    [
        (Stay, {"nights": 2}, True),
        (Place, {"at": [1, 2], "label": ["a", 1]}, True),
        (list[Stay] | None, {"value": None}, True),
        (tuple[Literal[1, 2], date, Decimal, Path], {"value": [1, "2027-01-04", "1.5", "a"]}, True),
        (set[int], {"value": [1]}, True),
        (dict[str, int], {"a": 1}, False),
        (list[Any], {"value": [1]}, False),
        (Tree, {"children": [{"children": []}]}, False),
        (create_model("Wide", **{f"f{n}": (int, 0) for n in range(25)}), {"f1": 1}, False),
    ],
)
def test_claude_gets_a_schema_only_if_it_can_write_every_answer_with_it(server, output, answer, has_format):
    server.script(json.dumps(answer))

    Agent("a", model=CLAUDE, output=output).run("go")

    (request,) = server.requests
    assert ("response_format" in request) == has_format
    assert "Answer with only JSON" in request["messages"][0]["content"]


def test_a_bound_that_claude_cannot_take_is_described_and_still_enforced(server):
    server.script('{"nights": 0}', '{"nights": 1}')

    assert Agent("a", model=CLAUDE, output=Stay).run("go").output.nights == 1

    fields = server.requests[0]["response_format"]["json_schema"]["schema"]["properties"]
    assert fields["nights"] == {"type": "integer", "description": '{"exclusiveMinimum": 0, "maximum": 30}'}
    assert "minimum" in fields


async def test_a_union_at_the_root_of_a_tool_becomes_one_object(server):
    page = {"properties": {"id": {"type": "string"}, "page": {"type": "integer"}}, "required": ["id", "page"]}
    table = {"properties": {"id": {"type": "integer"}}, "required": ["id"]}
    find = {"name": "find", "description": "", "parameters": {"type": "object", "oneOf": [page, table]}}

    await resolve_model(CLAUDE).complete(Request("", [{"role": "user", "content": "go"}], [find]))

    sent = server.requests[0]["tools"][0]["function"]["parameters"]
    assert sent["properties"]["id"] == {"anyOf": [{"type": "string"}, {"type": "integer"}]}
    assert (list(sent["properties"]), sent["required"]) == (["id", "page"], ["id"])
    assert json.loads(sent["description"]) == {"oneOf": [page, table]}


def test_claude_keeps_its_reasoning_for_as_long_as_it_is_valid(server):
    agent = Agent("a", instructions="Be brief.", model=CLAUDE, tools=[distance], output=Stay, memory=Memory())
    server.script(walk(), "Two nights.", '{"nights": 2}', call("final_answer", nights=3))
    agent.run("go")
    agent.run("again")
    assert ["reasoning_details" in turn for turn in assistant_turns(server.requests[-1])] == [True] * 3

    agent.instructions = "Be kind."
    server.script(walk(), call("final_answer", nights=4))
    agent.run("once more")

    kept = ["reasoning_details" in turn for turn in assistant_turns(server.requests[-1])]
    assert (kept, server.refusals) == ([False, False, False, False, True], [])


async def test_stale_reasoning_of_unknown_origin_is_left_out_once_it_is_refused(server):
    stale = {"role": "assistant", "content": "Hi.", "reasoning_details": [{"signature": "old"}]}
    request = Request("", [{"role": "user", "content": "a"}, stale, {"role": "user", "content": "b"}])

    assert (await resolve_model(CLAUDE).complete(request)).text == "echo: b"
    assert len(server.refusals) == 1
    assert "reasoning_details" in stale


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("notes", [{"reasoning_content": "Hm."}, {"reasoning": "Hm."}, {}])
async def test_notes_go_back_to_the_model_that_wrote_them_and_to_no_other(server, streams, notes):
    first = say(None, ("distance", {"start": [1, 2]}), **notes)
    first["choices"][0]["message"]["tool_calls"][0]["extra_content"] = {"signature": "s"}
    server.script(first, fail(402))
    agent = Agent("a", model=["one", "two"], base_url=server.url, tools=[distance])

    await (events_of(agent, "go") if streams else agent.arun("go"))

    (same,), (other,) = map(assistant_turns, server.requests[1:])
    assert same == first["choices"][0]["message"]
    assert "Hm." not in json.dumps(other) and "extra_content" not in json.dumps(other)


@pytest.mark.parametrize("id", ["functions.distance:0", "x" * 80, "call_0"])
def test_a_fallback_takes_over_another_models_calls(server, model, id):
    def first_model():
        completion = say(None, ("distance", {"start": [1, 2]}), reasoning_content="Hm.")
        completion["choices"][0]["message"]["tool_calls"][0]["id"] = id
        return completion

    server.script(first_model(), first_model(), fail(402))

    result = Agent("a", model=["v/first", model], tools=[distance]).run("go")

    assert (result.output, server.refusals) == ("echo: 3.0", [])
    assert result.messages[2]["tool_call_id"] == id
    if "claude" in model.name:
        assert len({turn["tool_calls"][0]["id"] for turn in assistant_turns(server.requests[-1])}) == 2


@pytest.mark.parametrize("arguments", ["{'a': 1}", '{"start": [1,', "[1]", "null", '{"a": NaN}', "{}{}"])
def test_broken_arguments_go_back_as_valid_json(server, arguments):
    server.script(say(None, ("distance", arguments), ("no such.tool", {}), ("", {})))

    result = Agent("a", model="m", tools=[distance]).run("go")

    sent = assistant_turns(server.requests[1])[0]["tool_calls"][0]["function"]["arguments"]
    assert json.loads(sent) == {"INVALID_JSON": arguments}
    assert result.messages[1]["tool_calls"][0]["function"]["arguments"] == arguments


def test_half_a_surrogate_pair_is_not_sent(server):
    assert Agent("a", model="m").run("é \ud83d").output == "echo: é ?"


@pytest.mark.parametrize("streams", [False, True])
async def test_a_parsed_pdf_goes_back_so_that_it_is_paid_for_once(server, streams):
    parsed = {"type": "file", "file": {"hash": "abc", "content": [{"type": "text", "text": "Total: 3"}]}}
    server.script(say("Three.", annotations=[parsed, {"type": "url_citation"}]))
    agent = Agent("a", model="m", memory=Memory())

    await (events_of(agent, "total?") if streams else agent.arun("total?"))
    await agent.arun("sure?")

    assert assistant_turns(server.requests[1])[0]["annotations"] == [parsed]


@pytest.mark.parametrize(
    "refusal",
    [
        fail(400, "response_format json_schema is not supported"),
        fail(400, "Request contains an invalid argument."),
        fail(422, "Failed to deserialize: response_format.type"),
        fail(404, "No endpoints found that can handle the requested parameters."),
    ],
)
@pytest.mark.parametrize("accepted", ["json_object", None])
def test_a_server_that_refuses_a_format_is_asked_another_way_from_then_on(server, refusal, accepted):
    def format_of(request):
        return request.get("response_format", {}).get("type")

    server.answer = lambda request: '{"nights": 2}' if format_of(request) == accepted else refusal

    result = Agent("a", model="m", output=Stay).run("go")
    asked = len(server.requests)
    Agent("b", model="m", output=dict[str, int]).run("go")

    assert (result.output.nights, result.usage.model_calls) == (2, 1)
    assert [format_of(request) for request in server.requests[asked:]] == [accepted]


def test_a_refused_schema_says_nothing_of_other_schemas(server):
    server.script(fail(400, "Invalid schema: too deep"), '{"children": []}', '{"nights": 2}')

    Agent("a", model="m", output=Tree).run("go")
    Agent("a", model="m", output=Stay).run("go")

    formats = [request["response_format"]["type"] for request in server.requests]
    assert formats == ["json_schema", "json_object", "json_schema"]


def test_a_refusal_that_no_other_form_cures_is_raised_and_not_remembered(server):
    server.answer = fail(400, "Bad request")
    for _ in range(2):
        with pytest.raises(ErrorModel, match="Bad request"):
            Agent("a", model="m", output=Stay).run("go")

    assert server.requests[:3] == server.requests[3:]


def test_a_host_that_needs_tools_beside_tool_calls_gets_them(server):
    def answer(request):
        return '{"nights": 2}' if "tools" in request else fail(400, "The toolConfig field must be defined.")

    server.script(walk(), "Two nights.")
    server.answer = answer

    assert Agent("a", model="m", tools=[distance], output=Stay).run("go").output.nights == 2


def test_notes_survive_a_handoff_a_pause_and_the_applications_own_store(server, model):
    guarded = tool(distance, needs_approval=True)
    walker = Agent("walker", instructions="Walk.", model=model, tools=[guarded], approve=pause)
    desk = Agent("desk", instructions="Route.", model=model, handoffs=[walker], approve=pause)
    server.script(lambda request: call(request["tools"][0]["function"]["name"]), walk(), "Three.")
    with pytest.raises(ErrorPaused) as paused:
        desk.run("go")

    result = desk.resume(paused.value.state, approvals={paused.value.calls[0].id: True})
    walker.run("again", messages=json.loads(json.dumps(result.messages, sort_keys=True)))

    resumed, continued = map(assistant_turns, server.requests[-2:])
    written = {name: value for name, value in result.messages[3].items() if name != "origin"}
    assert resumed[1].keys() == written.keys()
    assert (continued[:2], server.refusals) == (resumed, [])


def test_notes_survive_a_cassette(server, model, tmp_path):
    agent = Agent("a", model=model, tools=[distance])
    server.script(walk(), "<think>Hm.</think>Three.")
    with use_cassette(tmp_path / "c.yaml", record="missing"):
        live = agent.run("go")
    server.stop()

    with use_cassette(tmp_path / "c.yaml"):
        replayed = agent.run("go")

    assert (replayed.output, replayed.messages) == ("Three.", live.messages)
