"""Passing a conversation to another agent."""

import pytest

from agentroute import Agent, Context, ErrorBudget, ErrorMaxTurns, EventText, EventToolEnd, Memory, tool
from tests.support.server import call, say


def balance(ctx: Context) -> str:
    return f"{ctx.deps} owes 5, turn {ctx.step}"


@pytest.fixture
def billing():
    return Agent("billing", model="b", instructions="Bill.", description="Invoices.", tools=[balance])


def tool_names(request):
    return [entry["function"]["name"] for entry in request.get("tools", [])]


async def test_the_other_agent_goes_on_with_its_own_model_instructions_and_tools(server, billing):
    support = Agent("support", model="s", instructions="Help.", handoffs=[billing], memory=Memory())
    server.script(call("transfer_to_billing"), call("balance"), "Five.")

    events = [event async for event in support.stream("What do I owe?", deps="guest", session_id="s")]

    result = events[-1].result
    first, second, _ = server.requests
    assert (result.output, result.agent, result.usage.model_calls) == ("Five.", "billing", 3)
    assert "Invoices." in first["tools"][0]["function"]["description"]
    assert (second["model"], second["messages"][0]["content"], tool_names(second)) == (
        "b",
        "Bill.",
        ["balance"],
    )
    assert second["messages"][1:] == result.messages[:3]
    assert [event.output for event in events if isinstance(event, EventToolEnd)] == [
        "Transferred to billing.",
        "guest owes 5, turn 2",
    ]
    assert "".join(event.text for event in events if isinstance(event, EventText)) == "Five."
    assert await support.memory.get_messages("s") == result.messages


def test_the_answer_is_of_the_type_of_the_agent_that_gives_it(server, billing):
    support = Agent("support", model="s", output=bool, handoffs=[billing.clone(output=int)])
    server.script(call("transfer_to_billing"), call("final_answer", value=5))

    assert support.run("go").output == 5


def test_other_calls_of_the_turn_run_and_the_first_handoff_wins(server, billing):
    support = Agent("support", model="s", tools=[balance], handoffs=[billing, Agent("sales team", model="t")])
    server.script(say(None, ("transfer_to_sales_team", {}), ("balance", {}), ("transfer_to_billing", {})))

    result = support.run("go")

    assert result.agent == "sales team"
    assert [message["content"][:11] for message in result.messages[2:5]] == [
        "Transferred",
        "None owes 5",
        "Not run: on",
    ]


@pytest.mark.parametrize(
    ("limits", "error", "calls"),
    [({"max_turns": 13}, ErrorMaxTurns, 13), ({"max_cost": 0.003}, ErrorBudget, 3)],
)
def test_the_first_agents_limits_hold_when_two_hand_back_and_forth(server, limits, error, calls):
    billing = Agent("billing", model="b", max_turns=1)
    support = Agent("support", model="s", handoffs=[billing], **limits)
    billing.handoffs = [support]
    server.answer = lambda request: call(tool_names(request)[0])

    with pytest.raises(error) as raised:
        support.run("go")

    assert raised.value.usage.model_calls == len(server.requests) == calls


def test_an_agent_that_takes_over_keeps_to_its_own_ceiling_too(server, billing):
    support = Agent("support", model="s", handoffs=[billing.clone(max_cost=0.002)])
    server.script(call("transfer_to_billing"))
    server.answer = lambda request: call("balance")

    with pytest.raises(ErrorBudget, match=r"max_cost=\$0.002"):
        support.run("go")

    assert len(server.requests) == 3


def test_a_sub_agent_may_hand_off_and_the_callers_approver_is_asked(server, billing):
    billing.tools = [tool(balance, needs_approval=True)]
    desk = Agent("desk", model="d", handoffs=[billing])
    boss = Agent("boss", model="m", tools=[desk.as_tool()], approve=lambda call: call.name == "balance")
    server.script(call("desk", prompt="x"), call("transfer_to_billing"), call("balance"))

    result = boss.run("go", deps="guest")

    assert (result.agent, result.usage.model_calls) == ("boss", 5)
    assert result.output == "echo: echo: guest owes 5, turn 2"


def test_bad_handoffs_are_refused_where_they_are_given(billing):
    for given in (billing, ["billing"]):
        with pytest.raises(TypeError, match="handoffs is a list of agents"):
            Agent("a", model="m", handoffs=given)
    with pytest.raises(ValueError, match="already has a tool named transfer_to_billing"):
        Agent("a", model="m", handoffs=[billing, billing.clone()])
