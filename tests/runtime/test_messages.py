"""`messages=`, for an application that keeps the conversation itself, and `clone`."""

import copy
from datetime import datetime

import pytest

from agentroute import Agent, Context, ErrorBudget, HistorySlidingWindow, HistorySummarize, Image, Memory
from tests.support.server import Server, call, say


def user(text):
    return {"role": "user", "content": text}


def said(text):
    return {"role": "assistant", "content": text}


def asked(*ids):
    calls = [{"id": id, "type": "function", "function": {"name": "look", "arguments": "{}"}} for id in ids]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def result(id):
    return {"role": "tool", "tool_call_id": id, "content": "seen"}


def look() -> str:
    return "seen"


HISTORY = [user("one"), asked("a", "b"), result("a"), result("b"), said("two")]


async def test_the_history_is_sent_and_the_callers_list_is_left_alone(server):
    async def meddle(ctx: Context):
        ctx.messages[0]["content"] = "changed"

    given = copy.deepcopy(HISTORY)
    server.script(call("meddle"), "done")

    answer = await Agent("a", model="m", tools=[meddle]).arun("three", messages=given)

    assert server.requests[0]["messages"] == [*HISTORY, user("three")]
    assert given == HISTORY
    assert len(answer.messages) == len(HISTORY) + 4


@pytest.mark.parametrize("given", [[*HISTORY, user("three")], HISTORY[:-1]], ids=["user", "tool result"])
async def test_the_prompt_may_be_left_out(server, given):
    events = [event async for event in Agent("a", model="m").stream(messages=given)]

    assert events[-1].result.messages[:-1] == server.requests[0]["messages"] == given


def test_rows_of_a_database_and_dumps_of_an_sdk_are_taken(server):
    wanted = {"id": "a", "index": 0, "function": {"name": "look", "arguments": {}}}
    rows = (
        {"id": 7, "at": datetime(2027, 1, 1), "role": "user", "content": ["see", Image("https://x.test/a")]},
        {"role": "assistant", "content": None, "refusal": None, "tool_calls": [wanted]},
        result("a"),
        {"role": "assistant", "content": "two", "tool_calls": []},
    )

    Agent("a", model="m").run("three", messages=rows)

    parts = [{"type": "text", "text": "see"}, {"type": "image_url", "image_url": {"url": "https://x.test/a"}}]
    assert server.requests[0]["messages"] == [
        user(parts),
        asked("a"),
        result("a"),
        said("two"),
        user("three"),
    ]


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ([user("x"), result("a")], r"messages\[1\] is a tool result with no call.*'a'"),
        ([user("x"), asked("a"), result("a"), result("a")], r"messages\[3\] is a tool result with no call"),
        ([user("x"), asked("a", "b"), result("a"), user("y")], r"messages\[1\] .* no result: 'b'"),
        ([user("x"), asked("a")], r"messages\[1\] .* no result: 'a'"),
        ([{"role": "tool", "content": "x"}], "no tool_call_id"),
        ([{"role": "human", "content": "x"}], "has the role 'human'"),
        ([{"role": "user", "text": "x"}], r"messages\[0\] has no content"),
        ([user(5)], "must be text or a list"),
        ([user([5])], "A part of messages"),
        ([user([{"type": "text", "text": b"x"}])], "not a JSON value"),
        ([user([{"type": "tool_result"}])], "Anthropic's own format"),
        ([{**asked(), "tool_calls": [{"name": "look"}]}], "A tool call of messages"),
        ([{**asked("a"), "role": "user"}], "in an assistant message"),
        (["x"], "must be a dict"),
        ("x", "messages is a list"),
        (user("x"), "messages is a list"),
        ([], "nothing to answer"),
        (HISTORY, "nothing to answer"),
        (None, "nothing to answer"),
    ],
)
def test_a_bad_history_is_refused_before_any_call(server, given, problem):
    with pytest.raises((TypeError, ValueError), match=problem):
        Agent("a", model="m").run(messages=given)

    assert server.requests == []


async def test_the_memorys_conversation_is_neither_read_nor_written(server):
    agent = Agent("a", model="m", memory=Memory())
    first = await agent.arun("one")

    await agent.arun("two", messages=first.messages)

    assert server.requests[1]["messages"] == [*first.messages, user("two")]
    assert await agent.memory.get_messages() == first.messages


async def test_a_history_policy_cuts_it_but_for_its_system_message(server):
    rules = {"role": "system", "content": "Be brief."}
    given = [rules, *HISTORY, user("three"), said("four")]
    agent = Agent("a", model="m", memory=Memory(), history=HistorySlidingWindow(2))
    await agent.arun("five", messages=given)
    server.script("in short")
    await agent.clone(history=HistorySummarize("m", max_messages=3, keep=2)).arun("five", messages=given)

    assert server.requests[0]["messages"] == [rules, *given[-2:], user("five")]
    assert server.requests[2]["messages"][1]["content"].endswith("in short")
    assert await agent.memory.get_summary(None) == (0, "")


def test_a_clone_has_the_changes_and_leaves_its_original_alone(server):
    agent = Agent("a", model="m", instructions="Hi.", tools=[look], settings={"stop": ["x"]}, memory=Memory())
    twin = agent.clone(model="other", output=int, name="b")
    twin.tool(lambda: 1, name="one")
    twin.output_validator(lambda number: number + 1)
    twin.settings["stop"].append("y")
    server.script(call("final_answer", value=1))

    answer = twin.run("go")

    assert (answer.output, answer.agent, server.requests[0]["model"]) == (2, "b", "other")
    assert (twin.instructions, twin.memory) == ("Hi.", agent.memory)
    assert (len(agent.tools), agent.validators, agent.settings) == (1, [], {"stop": ["x"]})
    assert agent.run("go").output == "echo: go"


def test_a_clone_checks_its_options():
    with pytest.raises(TypeError, match=r"no option 'modle'.*model"):
        Agent("a", model="m").clone(modle="x")
    with pytest.raises(ValueError, match="max_turns"):
        Agent("a", model="m").clone(max_turns=0)


def test_a_clone_keeps_the_key_only_for_the_same_server(server):
    own = Server()
    agent = Agent("a", model="m", base_url=own.url, api_key="for-own")
    by_default = Agent("a", model="m", api_key="for-default")

    agent.clone(base_url=server.url).run("hi")
    agent.clone(base_url=None).run("hi")
    agent.clone(base_url=server.url, api_key="new").run("hi")
    by_default.clone(base_url=own.url).run("hi")
    agent.clone(model="other", base_url=own.url + "/beta").run("hi")
    own.stop()

    assert [each["Authorization"] for each in server.headers] == [None, None, "Bearer new"]
    assert [each["Authorization"] for each in own.headers] == [None, "Bearer for-own"]


def test_a_clone_keeps_the_key_for_a_region_of_openrouter(monkeypatch):
    monkeypatch.delenv("AGENTROUTE_BASE_URL")
    agent = Agent("a", model="m", api_key="key")

    assert agent.clone(base_url="https://eu.openrouter.ai/api/v1").api_key == "key"


def test_a_clone_keeps_the_price_only_for_the_same_model_and_server(server):
    server.answer = say("ok", cost=None, usage={"prompt_tokens": 1_000_000}) | {"model": "gpt-4o"}
    free = Agent("a", model="small", price=(0, 0), max_cost=0.01)

    assert free.clone(model="small", max_turns=2).run("hi").usage.cost == 0
    assert free.clone(model="gpt-4o", price=(0, 0)).run("hi").usage.cost == 0
    assert free.clone(base_url="http://127.0.0.1:9/v1").price is None
    with pytest.raises(ErrorBudget, match="The run cost"):
        free.clone(model="gpt-4o").run("hi")
