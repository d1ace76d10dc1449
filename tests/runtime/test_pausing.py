"""Stopping a run for a person's approval, and going on with it later."""

import asyncio
import json
import pickle

import pytest

from agentroute import (
    Agent,
    Context,
    ErrorBudget,
    ErrorMaxTurns,
    ErrorModel,
    ErrorOutput,
    ErrorPaused,
    ErrorResume,
    ErrorTool,
    EventToolEnd,
    Memory,
    Retry,
    pause,
    tool,
)
from tests.support.server import call, fail, last_text, say


@pytest.fixture
def ran():
    return []


@pytest.fixture
def support(ran):
    def look_up(order: int) -> str:
        ran.append(f"look_up {order}")
        return "paid"

    @tool(needs_approval=True)
    def refund(ctx: Context, order: int) -> str:
        ran.append(f"refund {order}")
        return f"refunded by {ctx.deps}"

    return Agent("support", model="m", tools=[look_up, refund], approve=pause)


def paused_by(function, *args, **options):
    with pytest.raises(ErrorPaused) as raised:
        function(*args, **options)
    return raised.value


def approve_all(paused):
    return {call.id: True for call in paused.calls}


def results(result):
    return [message["content"] for message in result.messages if message["role"] == "tool"]


def test_a_resumed_run_equals_one_that_never_paused(server, support, ran):
    replies = [
        call("look_up", order=1),
        say(None, ("refund", {"order": "1"}), ("look_up", {"order": 2})),
        "ok",
    ]
    server.script(*replies, *replies)

    paused = paused_by(support.run, "go", deps="the first deps")
    assert [(call.name, call.args) for call in paused.calls] == [("refund", {"order": 1})]
    assert (ran, paused.usage.model_calls) == (["look_up 1", "look_up 2"], 2)
    resumed = support.resume(paused.state, approvals=approve_all(paused), deps="a manager")

    assert ran == ["look_up 1", "look_up 2", "refund 1"]
    assert resumed == support.clone(approve=lambda call: True).run("go", deps="a manager")
    assert server.requests[:3] == server.requests[3:]


def test_it_resumes_in_another_process_and_the_state_holds_no_key(server, project):
    project.write(
        "desk.py",
        """
        import pathlib, sys
        from agentroute import Agent, ErrorPaused, pause, tool

        @tool(needs_approval=True)
        def refund(order: int) -> str:
            return f"refunded {order}"

        agent = Agent("support", model="m", tools=[refund], approve=pause, api_key="sk-not-for-the-state")
        if sys.argv[1:]:
            print(agent.resume(pathlib.Path("state").read_text(), approvals={sys.argv[1]: True}))
        else:
            try:
                agent.run("Refund 12 \\N{EURO SIGN}", deps="sk-not-for-the-state")
            except ErrorPaused as paused:
                pathlib.Path("state").write_text(paused.state)
                print(paused.calls[0].id)
        """,
    )
    server.script(call("refund", order=12))

    call_id = project.python("desk.py").expect(0).text.strip()

    assert "sk-not" not in (project.root / "state").read_text()
    assert project.python("desk.py", call_id).expect(0).text.strip() == "echo: refunded 12"


def test_each_call_is_decided_on_its_own_and_the_undecided_wait_on(server, support, ran):
    server.script(say(None, *(("refund", {"order": order}) for order in range(4))))
    first = paused_by(support.run, "go")
    ids = [call.id for call in first.calls]

    second = paused_by(support.resume, first.state, approvals={ids[0]: "Too old.", ids[2]: True})
    assert ([call.id for call in second.calls], ran) == ([ids[1], ids[3]], ["refund 2"])
    result = support.resume(second.state, approvals={ids[1]: False, ids[3]: True})

    assert ran == ["refund 2", "refund 3"]
    assert results(result)[:2] == [
        "Not run: this call was refused. The reason: Too old.",
        "Not run: this call needs approval, which was not given.",
    ]


def test_calls_that_must_run_in_order_wait_for_the_one_before(server, support, ran):
    support.parallel_tools = False
    server.script(say(None, ("refund", {"order": 1}), ("look_up", {"order": 1}), ("refund", {"order": 2})))
    first = paused_by(support.run, "go")

    second = paused_by(support.resume, first.state, approvals={first.calls[1].id: True})
    assert ran == []
    support.resume(second.state, approvals=approve_all(second))

    assert ran == ["refund 1", "look_up 1", "refund 2"]


def test_an_approver_may_decide_some_calls_and_pause_for_others(server, support, ran):
    async def approve(call):
        if call.args["order"] == 0:
            raise Retry("No such order.")
        return call.args["order"] == 1 or pause(call)

    server.script(say(None, *(("refund", {"order": order}) for order in range(3))))
    support.approve = approve

    paused = paused_by(support.run, "go")

    assert ([call.args for call in paused.calls], ran) == ([{"order": 2}], ["refund 1"])
    assert results(support.resume(paused.state, approvals=approve_all(paused)))[0].endswith("No such order.")


@pytest.mark.parametrize(
    ("limit", "error"),
    [({"max_turns": 2}, ErrorMaxTurns), ({"max_cost": 0.002}, ErrorBudget), ({"output": int}, ErrorOutput)],
)
def test_limits_carry_on(server, support, limit, error):
    support = support.clone(**limit)
    server.script(call("final_answer", value="x"), call("refund", order=1), call("final_answer", value="x"))
    paused = paused_by(support.run, "go")

    with pytest.raises(error) as raised:
        support.resume(paused.state, approvals=approve_all(paused))

    assert raised.value.usage.model_calls == len(server.requests) == (3 if error is ErrorOutput else 2)


async def test_a_stream_pauses_and_resumes_and_memory_gets_the_exchange_once(server, support):
    support.memory = Memory()
    await support.arun("hello", session_id="s")
    server.script(call("refund", order=1))

    with pytest.raises(ErrorPaused) as raised:
        async for _ in support.stream("go", session_id="s"):
            pass
    assert len(await support.memory.get_messages("s")) == 2
    stream = support.resume_stream(raised.value.state, approvals=approve_all(raised.value), deps="me")
    events = [event async for event in stream]

    assert [event.output for event in events if isinstance(event, EventToolEnd)] == ["refunded by me"]
    assert await support.memory.get_messages("s") == events[-1].result.messages
    assert len(events[-1].result.messages) == 6


@pytest.mark.parametrize("is_approved", [True, False])
def test_memory_has_what_ran_around_a_pause_when_the_model_then_fails(server, support, is_approved):
    support.memory = Memory()
    server.script(call("look_up", order=1), call("refund", order=1), fail(400))
    paused = paused_by(support.run, "go", session_id="s")

    with pytest.raises(ErrorModel) as raised:
        support.resume(paused.state, approvals={paused.calls[0].id: is_approved})
    result = support.run("Go on.", session_id="s")

    assert result.messages[:-2] == raised.value.messages
    assert asyncio.run(support.memory.get_messages("s")) == result.messages


def with_id(completion, id):
    completion["choices"][0]["message"]["tool_calls"][0]["id"] = id
    return completion


def test_sub_agents_pause_through_their_callers_even_with_equal_call_ids(server, support, ran):
    desk = Agent("desk", model="m", tools=[support.clone(approve=None).as_tool(on_error="report")])
    boss = Agent("boss", model="m", tools=[desk.as_tool(), support.tools[0]], approve=pause)

    def answer(request):
        first_tool = request["tools"][0]["function"]["name"]
        if request["messages"][-1]["role"] == "tool":
            return last_text(request)
        if first_tool == "desk":
            return say(None, ("look_up", {"order": 0}), ("desk", {"prompt": "1"}), ("desk", {"prompt": "2"}))
        if first_tool == "support":
            return call("support", prompt=last_text(request))
        return with_id(call("refund", order=last_text(request)), "call_0")

    server.answer = answer
    first = paused_by(boss.run, "go")
    assert [(call.id, call.args["order"]) for call in first.calls] == [("call_0", 1), ("call_0-2", 2)]
    second = paused_by(boss.resume, first.state, approvals={"call_0-2": True}, deps="me")
    result = boss.resume(second.state, approvals={second.calls[0].id: "No."})

    assert ran == ["look_up 0", "refund 2"]
    assert results(result) == ["paid", "Not run: this call was refused. The reason: No.", "refunded by me"]
    assert result.usage.model_calls == len(server.requests) == 10


def test_a_run_pauses_before_and_after_a_handoff(server, support, ran):
    front = support.clone(name="front", handoffs=[support.clone(approve=None)])
    server.script(say(None, ("transfer_to_support", {}), ("refund", {"order": 1})), call("refund", order=2))

    first = paused_by(front.run, "go")
    second = paused_by(front.resume, first.state, approvals=approve_all(first))
    result = front.resume(second.state, approvals=approve_all(second))

    assert (result.agent, result.usage.model_calls, ran) == ("support", 3, ["refund 1", "refund 2"])
    with pytest.raises(ErrorResume, match="not among front's handoffs"):
        front.clone(handoffs=[]).resume(second.state, approvals={})
    with pytest.raises(ErrorResume, match="handed over by transfer_to_support"):
        front.clone(handoffs=[]).resume(first.state, approvals={})


def test_a_function_cannot_pause_half_way(server, support):
    @tool(on_error="report")
    def delegate() -> str:
        return support.run("go").output

    server.script(call("delegate"), call("refund", order=1))

    with pytest.raises(ErrorTool, match=r"Offer that agent with as_tool\(\)"):
        Agent("boss", model="m", tools=[delegate]).run("go")


def test_a_callers_approver_gets_one_question_at_a_time_from_any_thread(server, support, ran):
    support.approve, busy, overlaps = None, [], []

    async def approve(call):
        overlaps.append(len(busy))
        busy.append(call)
        await asyncio.sleep(0.02)
        return busy.pop() is call

    def delegate() -> str:
        return support.run("go").output

    boss = Agent("boss", model="m", tools=[delegate, support.as_tool()], approve=approve)
    server.script(say(None, ("delegate", {}), ("delegate", {}), ("support", {"prompt": "go"})))
    server.answer = lambda request: call("refund", order=1) if last_text(request) == "go" else "done"

    boss.run("start")

    assert (overlaps, ran) == ([0, 0, 0], ["refund 1"] * 3)


def test_a_sub_agents_own_approver_decides_and_an_approver_is_not_asked_by_its_own_agent(
    server, support, ran
):
    strict = support.clone(approve=lambda call: False)
    server.script(call("support", prompt="go"), call("refund", order=1), "no", "no")
    Agent("boss", model="m", tools=[strict.as_tool()], approve=lambda call: True).run("go")
    assert ran == []

    reviewer = support.clone(approve=None)
    server.script(call("refund", order=2), call("refund", order=3), "yes", "done")
    support.clone(approve=lambda call: reviewer.run("Fine?").output == "yes").run("go")
    assert ran == ["refund 2"]


def test_the_error_can_cross_to_another_process(server, support):
    server.script(call("refund", order=1))
    paused = paused_by(support.run, "go")

    copied = pickle.loads(pickle.dumps(paused))

    assert (str(copied), copied.state, copied.calls[0].args) == (str(paused), paused.state, {"order": 1})


def test_a_state_that_does_not_fit_is_refused_before_anything_runs(server, support, ran):
    support.memory = Memory()
    boss = Agent(
        "boss", model="m", tools=[support.as_tool(on_error="report"), support.tools[1]], approve=pause
    )
    server.script(say(None, ("refund", {"order": 1}), ("support", {"prompt": "x"})), call("refund", order=2))
    paused = paused_by(boss.run, "go")
    state, yes = paused.state, approve_all(paused)

    def with_sub(**changes):
        return boss.clone(tools=[support.clone(**changes).as_tool(name="support"), support.tools[1]])

    def refund(order: int, reason: str): ...

    for agent, given_state, approvals, problem in [
        (support, state, yes, "of the agent 'boss', so 'support' cannot"),
        (boss.clone(tools=boss.tools[:1]), state, yes, "boss has no tool of that name"),
        (with_sub(tools=[]), state, yes, "support has no tool of that name"),
        (with_sub(tools=[refund]), state, yes, "no longer fits its parameters: reason"),
        (with_sub(name="other"), state, yes, "'other' cannot resume"),
        (with_sub(memory=None), state, yes, "now has none"),
        (boss.clone(tools=[tool(lambda prompt: 1, name="support"), boss.tools[1]]), state, yes, "as_tool"),
        (boss, state, {"call_x": True}, "No call with the id 'call_x' waits. These do: call_"),
        (boss, state, dict.fromkeys(yes, 1), "must be True, False or the reason"),
        (boss, state, list(yes), "approvals is a dict"),
        (boss, state[:-9], yes, "cut off"),
        (boss, json.loads(state), yes, "not dict"),
        (boss, "{}", yes, "not the state of a paused run"),
        (boss, state.replace('"agentroute_paused":1', '"agentroute_paused":2'), yes, "has version 2"),
    ]:
        with pytest.raises(ErrorResume, match=problem):
            agent.resume(given_state, approvals=approvals)

    assert (ran, len(server.requests)) == ([], 2)


def test_a_state_past_the_limit_is_refused_unread(support):
    with pytest.raises(ErrorResume, match="256 MiB"):
        support.resume("[" * (2**28 + 1), approvals={})
