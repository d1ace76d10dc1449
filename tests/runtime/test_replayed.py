"""Each feature gives the same results from a cassette as it did live."""

import pytest
from pydantic import BaseModel

from agentroute import Agent, ErrorBudget, HistorySummarize, MemorySQLite, Retry, tool
from agentroute_harness import use_cassette
from tests.support.server import call, say


class Plan(BaseModel):
    nights: int


@pytest.fixture
def both_ways(server, tmp_path):
    """Record a program, replay it with no request, and return what both gave."""

    def both_ways(program):
        with use_cassette(tmp_path / "c.yaml", record="missing") as recording:
            live = program()
        requests = len(server.requests)
        with use_cassette(tmp_path / "c.yaml") as replay:
            assert program() == live
        assert replay.trace == recording.trace
        assert len(server.requests) == requests
        return live

    return both_ways


def test_summaries(both_ways):
    def talk():
        history = HistorySummarize("v/small", max_messages=3, keep=2)
        agent = Agent("a", model="m", memory=MemorySQLite(":memory:"), history=history)
        return [agent.run(f"q{n}") for n in range(4)]

    assert [result.usage.model_calls for result in both_ways(talk)] == [1, 1, 2, 2]


def test_sub_agents_called_together(server, both_ways):
    desk = Agent("desk", model="m", tools=[Agent("expert", model="m").as_tool()])
    server.script(say(None, ("expert", {"prompt": "a"}), ("expert", {"prompt": "b"})))

    result = both_ways(lambda: desk.run("go"))

    assert (result.output, result.usage.cost) == ("echo: echo: b", 0.004)


def test_approval(server, both_ways):
    paid = []

    @tool(needs_approval=True)
    def pay(amount: int) -> None:
        paid.append(amount)

    agent = Agent("a", model="m", tools=[pay], approve=lambda call: call.args["amount"] < 100)
    server.script(say(None, ("pay", {"amount": 5}), ("pay", {"amount": 500})))

    assert "needs approval" in both_ways(lambda: agent.run("go")).output
    assert paid == [5, 5]


def test_typed_output_with_tools_validators_and_dynamic_instructions(server, both_ways):
    agent = Agent(
        "a", model="m", output=list[Plan], instructions=lambda ctx: f"At most {ctx.deps}.", retries=2
    )
    agent.tool(lambda: 4, name="count")

    @agent.output_validator
    def not_empty(plans):
        if not plans:
            raise Retry("Give one.")

    server.script(
        call("count"),
        "Four.",
        "[]",
        call("final_answer", value=1),
        call("final_answer", value=[{"nights": 4}]),
    )

    assert both_ways(lambda: agent.run("go", deps=5)).output == [Plan(nights=4)]


@pytest.mark.parametrize(
    "details", [[], [{"type": "reasoning.encrypted", "data": "gAAAAB" + "x9Z_" * 99, "id": None}]]
)
def test_reasoning_details(server, both_ways, details):
    server.script(say(None, ("missing", {}), reasoning_details=details))

    assert both_ways(lambda: Agent("a", model="m").run("go")).messages[1]["reasoning_details"] == details


def test_a_byok_budget(server, both_ways):
    server.script(
        say("ok", cost=0, usage={"is_byok": True, "cost_details": {"upstream_inference_cost": 0.5}})
    )

    def overspend():
        with pytest.raises(ErrorBudget) as raised:
            Agent("a", model="m", max_cost=0.1).run("go")
        return raised.value.usage

    assert both_ways(overspend).cost == 0.5
