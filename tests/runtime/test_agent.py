"""Whole programs, limits and the context."""

import asyncio
import pickle
from dataclasses import dataclass

import pytest
from pydantic import BaseModel

import agentroute
from agentroute import (
    PDF,
    Agent,
    Context,
    ErrorBudget,
    ErrorMaxTurns,
    ErrorTool,
    HistorySlidingWindow,
    Image,
    Memory,
    Retry,
    Usage,
)
from tests.support.server import call, last_text, say

PNG = b"\x89PNG\r\n\x1a\n"


def test_the_exported_names():
    assert all(getattr(agentroute, name) for name in agentroute.__all__)
    assert {"Agent", "Context", "Event", "Model", "Result", "Retry", "Tool", "Usage"} < {*agentroute.__all__}
    assert not hasattr(agentroute, "Team")


def test_an_agent_with_a_plain_tool_and_one_that_reads_deps(server):
    @dataclass
    class Shopper:
        basket: list[float]

    agent = Agent(name="till", model="claude-sonnet-4", instructions="Be brief.", max_turns=6, max_cost=0.10)

    @agent.tool
    def basket_total(ctx: Context[Shopper]) -> float:
        """Add up the basket."""
        return sum(ctx.deps.basket)

    @agent.tool
    def change_due(paid: int, owed: int) -> int:
        """Work out the change."""
        return paid - owed

    server.script(say(None, ("basket_total", {}), ("change_due", {"paid": 10, "owed": 7})), "3 back.")
    result = agent.run("Here is a ten.", deps=Shopper([3.0, 4.0]))

    assert str(result) == result.output == "3 back."
    assert result.usage == Usage(200, 40, 0.002, 2)
    assert [message["content"] for message in result.messages] == [
        "Here is a ten.",
        None,
        "7.0",
        "3",
        "3 back.",
    ]
    first, second = server.requests
    assert first["model"] == "anthropic/claude-sonnet-4"
    assert first["messages"][0] == {"role": "system", "content": "Be brief."}
    assert first["tools"][0]["function"]["parameters"]["properties"] == {}
    assert second["tools"] == first["tools"]
    assert change_due(5, 1) == 4


async def test_a_pipeline_of_agents_with_a_fan_out(server):
    class Menu(BaseModel):
        dishes: list[str]

    chef, cook = Agent("chef", model="m", output=Menu), Agent("cook", model="m")
    server.script('{"dishes": ["soup", "pie", "tart"]}')

    menu = await chef.arun("Plan dinner.")
    cooked = await asyncio.gather(*map(cook.arun, menu.output.dishes))

    assert list(map(str, cooked)) == ["echo: soup", "echo: pie", "echo: tart"]
    total = Usage()
    assert [total.add(each.usage) for each in (menu, *cooked)] == [None] * 4
    assert total == Usage(400, 80, 0.004, 4)


def test_tools_reach_the_memory(server):
    agent = Agent("aide", model="m", memory=Memory())

    @agent.tool
    async def note(ctx: Context, key: str, value: str) -> None:
        await ctx.memory.remember(key, value)

    @agent.tool
    async def look_up(ctx: Context, query: str) -> list[str]:
        return await ctx.memory.recall(query, limit=5)

    server.script(call("note", key="drink", value="green tea"), "Noted.", call("look_up", query="drinks"))
    agent.run("I drink green tea.")

    assert agent.run("What do I drink?").output == 'echo: ["green tea"]'


def test_the_context_is_one_live_object_a_run(server):
    seen = []

    def peek(ctx: Context) -> str:
        seen.append((ctx, ctx.step, ctx.retry, ctx.usage.model_calls, len(ctx.messages), ctx.session_id))
        raise Retry("again")

    server.script(call("peek"), call("peek"), "done")
    Agent("a", model="m", tools=[peek]).run("go", deps="s3cret", session_id="s")

    assert [row[1:] for row in seen] == [(1, 0, 1, 2, "s"), (2, 1, 2, 4, "s")]
    assert seen[0][0] is seen[1][0]
    assert "s3cret" not in repr(seen[0][0])


def test_instructions_may_be_a_function(server):
    async def later(ctx):
        return f"Serve {ctx.deps}."

    for instructions in (later, lambda ctx: f"Serve {ctx.deps}.", lambda ctx: None):
        Agent("a", model="m", instructions=instructions).run("hi", deps="guests")

    assert [request["messages"][0]["content"] for request in server.requests] == ["Serve guests."] * 2 + [
        "hi"
    ]


def test_max_turns(server):
    server.answer = lambda request: call("missing")
    with pytest.raises(ErrorMaxTurns) as raised:
        Agent("a", model="m", max_turns=3).run("go")

    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert (error.turn, error.limit, error.usage.model_calls, len(error.messages)) == (3, 3, 3, 7)
        assert "max_turns=3" in str(error)


def test_a_sub_agent_gets_the_deps_and_its_usage_rolls_up(server):
    expert = Agent("tax expert", model="m", description="Knows tax.", instructions=lambda ctx: ctx.deps)
    server.script(call("tax_expert", prompt="VAT?"), "20%")

    result = Agent("desk", model="m", tools=[expert.as_tool()]).run("go", deps="UK rules")

    assert (result.output, result.usage) == ("echo: 20%", Usage(300, 60, 0.003, 3))
    assert server.requests[0]["tools"][0]["function"]["description"] == "Knows tax."
    assert [message["content"] for message in server.requests[1]["messages"]] == ["UK rules", "VAT?"]


@pytest.mark.parametrize("on_error", ["raise", "report"])
@pytest.mark.parametrize("by_hand", [False, True])
def test_max_cost_covers_sub_agents(server, on_error, by_hand):
    expert = Agent("expert", model="m")

    def ask(prompt: str) -> str:
        return expert.run(prompt).output

    desk = Agent("desk", model="m", max_cost=0.1)
    desk.tool(ask, name="expert", on_error=on_error) if by_hand else desk.tool(
        expert.as_tool(on_error=on_error)
    )
    server.script(call("expert", prompt="?"), say("dear", cost=0.2))

    with pytest.raises(ErrorBudget) as raised:
        desk.run("go")

    assert (raised.value.spent, raised.value.limit, len(server.requests)) == (0.201, 0.1, 2)


def test_a_sub_agents_own_limit_is_its_tools_failure(server):
    expert = Agent("expert", model="m", max_cost=0.1)
    server.script(call("expert", prompt="?"), say("dear", cost=0.2))

    with pytest.raises(ErrorTool, match="max_cost") as raised:
        Agent("desk", model="m", tools=[expert.as_tool()]).run("go")

    assert raised.value.usage.total_cost_usd == 0.201


def test_images_and_pdfs(server, tmp_path):
    (tmp_path / "bill.pdf").write_bytes(b"%PDF-1.7")
    link = "http://127.0.0.1:9/a"

    Agent("a", model="m").run(["Read.", Image(PNG), Image(link), PDF(tmp_path / "bill.pdf"), PDF(link)])

    assert last_text(server.requests[0]) == [
        {"type": "text", "text": "Read."},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo="}},
        {"type": "image_url", "image_url": {"url": link}},
        {
            "type": "file",
            "file": {"filename": "bill.pdf", "file_data": "data:application/pdf;base64,JVBERi0xLjc="},
        },
        {"type": "file", "file": {"filename": "document.pdf", "file_data": link}},
    ]
    with pytest.raises(ValueError, match="is not a PDF"):
        PDF(PNG)
    with pytest.raises(TypeError, match="A prompt is a str"):
        Agent("a", model="m").run({"role": "user"})


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"max_turns": 0}, "max_turns"),
        ({"retries": -1}, "retries"),
        ({"max_cost": float("nan")}, "max_cost"),
        ({"history": HistorySlidingWindow(2)}, "needs memory="),
        ({"memory": "chat.db"}, "MemorySQLite"),
        ({"memory": Memory}, "MemorySQLite"),
        ({"price": 3}, "per million"),
        ({"price": (-1, 2)}, "per million"),
        ({"settings": {"temprature": 1}}, "Unknown setting 'temprature'"),
        ({"settings": {"seed": object()}}, "plain JSON"),
        ({"settings": {"timeout": "5"}}, "timeout"),
        ({"settings": {"max_attempts": 0}}, "max_attempts"),
        ({"model": " "}, "name is empty"),
        ({"model": []}, "at least one"),
        ({"model": 4}, "A model is a name"),
        ({"base_url": "localhost:8080"}, "http://"),
        ({"tools": ["search"]}, "must be a function"),
        ({"output": asyncio.Lock}, "not a type a model can write"),
    ],
)
def test_a_bad_option_is_refused_where_it_is_given(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        Agent("a", **{"model": "m"} | options)
