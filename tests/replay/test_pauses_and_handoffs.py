"""Given history, handoffs, pauses and partial output, under a cassette, a script and faults."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings

from agentroute import Agent, Context, ErrorPaused, Memory, Retry, pause, tool
from agentroute_harness import ErrorCassette, Faults, Script, scripts, use_cassette
from agentroute_harness import call as scripted_call
from tests.support.server import call, say

refunds = []


@tool(needs_approval=True, recorded=True)
def refund(order: int) -> str:
    refunds.append(order)
    return f"refund {len(refunds)}"


def look_up(ctx: Context) -> str:
    return "paid"


billing = Agent("billing", model="m", tools=[refund, look_up])
front = Agent("front", model="m", handoffs=[billing], approve=pause)
boss = Agent("boss", model="m", tools=[billing.as_tool()], approve=pause)


@pytest.fixture(autouse=True)
def no_refunds():
    refunds.clear()


@pytest.fixture
def both(path, server):
    """Record a function and replay it. Checks that its value and its trace are the same, and returns them."""

    def both(function):
        with use_cassette(path, record="missing") as recording:
            live = function()
        server.stop()
        with use_cassette(path) as cassette:
            assert function() == live
        assert cassette.trace == recording.trace
        assert cassette.trace.turns == cassette.replayed == len(server.requests)
        return live, cassette.trace

    return both


def state_of(agent):
    with pytest.raises(ErrorPaused) as raised:
        agent.run("Refund 12.")
    return raised.value.state, raised.value.calls[0].id


def pause_and_decide(agent, decision=True):
    state, call_id = state_of(agent)
    return agent.resume(state, approvals={call_id: decision})


def ran(trace):
    return [call.name for call in trace.tool_calls if call.ran]


def test_a_handoff_starts_a_new_run_with_the_same_prompt(server, both):
    server.script(call("transfer_to_billing"), call("look_up"), "Paid.")
    history = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Hello."}]

    _, trace = both(lambda: front.run("Is 12 paid?", messages=history))

    assert [(run.agent, run.prompt, run.output) for run in trace.runs] == [
        ("front", "Is 12 paid?", None),
        ("billing", "Is 12 paid?", "Paid."),
    ]
    assert [call.result for call in trace.tool_calls] == ["Transferred to billing.", "paid"]


@pytest.mark.parametrize("decision", [True, "Too old."])
def test_a_pause_and_its_resume_replay_and_list_each_call_once(server, both, decision):
    server.script(call("transfer_to_billing"), say(None, ("refund", {"order": 12}), ("look_up", {})), "Done.")

    result, trace = both(lambda: pause_and_decide(front.clone(memory=Memory()), decision))

    assert refunds == [12] * (decision is True)
    assert [(call.name, call.ran) for call in trace.tool_calls] == [
        ("transfer_to_billing", True),
        ("look_up", True),
        ("refund", decision is True),
    ]
    assert trace.tool_calls[-1].result == result.messages[4]["content"]
    assert [(run.agent, run.prompt) for run in trace.runs[1:]] == [("billing", "Refund 12.")] * 2


def test_a_call_that_still_waits_is_listed_as_not_run(server, both):
    server.script(call("billing", prompt="12"), call("refund", order=12))

    _, trace = both(lambda: state_of(boss))

    assert [(call.name, call.ran) for call in trace.tool_calls] == [("billing", True), ("refund", False)]


def test_a_sub_agents_pause_replays_when_each_half_is_on_a_thread_of_its_own(server, both):
    server.script(call("billing", prompt="12"), call("refund", order=12), "Refunded.", "Done.")

    def as_a_service():
        with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
            state, call_id = first.submit(state_of, boss).result()
            return second.submit(boss.resume, state, approvals={call_id: True}).result()

    _, trace = both(as_a_service)

    assert [run.agent for run in trace.runs] == ["boss", "billing", "boss", "billing"]
    assert (ran(trace), refunds) == (["billing", "refund"], [12])


def test_a_resume_replays_in_a_cassette_of_its_own_and_another_decision_misses(server, both, miss):
    server.script(call("transfer_to_billing"), call("refund", order=12))
    state, call_id = state_of(front)
    server.requests.clear()

    _, trace = both(lambda: front.resume(state, approvals={call_id: True}))

    assert (ran(trace), refunds) == (["refund"], [12])
    assert "The result of tool refund changed" in miss(
        lambda: front.resume(state, approvals={call_id: False})
    )


def test_a_recorded_sub_agent_cannot_pause(server, record):
    server.script(call("billing", prompt="12"), call("refund", order=12))

    with pytest.raises(ErrorCassette, match="billing is recorded=True, and its agent paused"):
        record(lambda: boss.clone(tools=[billing.as_tool(recorded=True)]).run("go"))


def test_a_replayed_stream_has_the_same_events(server, both):
    server.script(call("transfer_to_billing"), call("final_answer", value=["one two", "three"]))
    agent = front.clone(handoffs=[billing.clone(output=list[str])])

    async def events():
        return [event async for event in agent.stream("go")]

    live, _ = both(lambda: asyncio.run(events()))

    assert [event.output for event in live[2:-1]][-2:] == [["one two", ""], ["one two", "three"]]


def test_a_script_goes_through_a_handoff_and_a_pause():
    steps = {
        "front": scripted_call("transfer_to_billing"),
        "billing": [scripted_call("refund", order=1), "Done."],
    }

    with Script(agents=steps, stand_ins={"refund": "stood in"}) as script:
        result = pause_and_decide(front)

    assert (result.agent, result.messages[4]["content"], refunds) == ("billing", "stood in", [])
    assert ran(script.trace) == ["transfer_to_billing", "refund"]


def test_faults_strike_a_resumed_call():
    reporting = billing.clone(
        tools=[tool(refund.function, needs_approval=True, on_error="report")], approve=pause
    )

    with Script(scripted_call("refund", order=1), "Sorry."), Faults() as faults:
        faults.tool_raises("refund", OSError("bank down"))
        assert "bank down" in pause_and_decide(reporting).messages[2]["content"]

    assert refunds == []


def test_a_handoff_that_a_fault_turns_down_does_not_happen():
    with Script(scripted_call("transfer_to_billing"), "I will do it myself."), Faults() as faults:
        faults.tool_raises("transfer_to_billing", Retry("Billing is closed."))
        assert front.run("go").agent == "front"


back = billing.clone()
round_trip = Agent("front", model="m", handoffs=[back], approve=pause, max_turns=30)
back.handoffs = [round_trip]


def approving_all(start, *args, **options):
    try:
        return start(*args, **options)
    except ErrorPaused as paused:
        return approving_all(
            round_trip.resume, paused.state, approvals={call.id: True for call in paused.calls}
        )


@settings(max_examples=25)
@given(scripts(round_trip, max_calls=3))
def test_generated_scripts_follow_handoffs_and_pauses_to_an_answer(script):
    with script:
        result = approving_all(round_trip.run, "go")

    assert (result.agent, refunds) == (script.trace.runs[-1].agent, [])
