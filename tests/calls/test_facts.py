"""What the transcript stores rather than guesses, seen through the trace and the checks."""

from dataclasses import dataclass

import pytest

from agentroute import Agent, ErrorPaused, pause, tool
from agentroute_harness import Judge, assert_checks, checks, use_cassette
from tests.support.server import call, last_text, say


def ping() -> str:
    """Ping."""
    return "pong"


def traces(path, function, **options):
    """The trace of recording `function`, and that of replaying it."""
    for mode in ("missing", "none"):
        with use_cassette(path, record=mode, **options) as cassette:
            function()
        yield cassette.trace


def test_a_recorded_sub_agent_keeps_its_error_and_last_result(server, path):
    sub = Agent("sub", model="m", tools=[ping], max_turns=1)
    boss = Agent("boss", model="m", tools=[sub.as_tool(recorded=True, on_error="report")])
    parameter = next(iter(boss.tools[0].schema["parameters"]["properties"]))
    server.script(call("sub", **{parameter: "go"}), call("ping"), "It gave up.")

    live, replayed = traces(path, lambda: boss.run("Ask sub."))

    assert replayed == live
    assert replayed.runs[1].error.startswith("ErrorMaxTurns")
    assert [(each.name, each.ran) for each in replayed.tool_calls] == [("sub", True), ("ping", True)]
    assert replayed.tool_calls[1].result == "pong"


def test_a_recorded_sub_agents_typed_answer_and_refused_call_replay_as_such(server, path):
    @dataclass
    class Answer:
        word: str

    sub = Agent("sub", model="m", tools=[ping], output=Answer)

    @tool(recorded=True)
    def delegate() -> str:
        """Delegate."""
        return sub.run("go").output.word

    server.script(call("delegate"), call("no_such_tool"), call("final_answer", word="yes"), "Done.")

    live, replayed = traces(path, lambda: Agent("boss", model="m", tools=[delegate]).run("Ask."))

    assert replayed == live
    assert [(each.name, each.ran) for each in replayed.runs[1].tool_calls] == [("no_such_tool", False)]
    assert replayed.runs[1].output == '{"word": "yes"}'


def test_a_tool_named_final_answer_is_an_ordinary_call(using, path):
    def final_answer() -> str:
        """File it."""
        return "filed"

    agent = using(final_answer)
    for trace in traces(path, lambda: agent.run("Go.")):
        with pytest.raises(AssertionError, match="final_answer"):
            assert_checks("", trace, checks.NeverCalled("final_answer"))


def test_an_sdk_result_that_begins_not_run_counts_as_run(api, server, path):
    server.script(api.says(None, "Oslo"), api.says("Fine."))
    for trace in traces(path, lambda: api.run("Weather?", tool=lambda city: "Not run: 3 tests. Passed: 9.")):
        assert_checks("", trace, checks.CalledTools("weather"))


def test_an_sdk_call_with_no_result_is_a_call_that_may_have_run(chat, server, path):
    server.script(chat.says(None, "Oslo"))
    options = {"model": "m", "instructions": "Be brief.", "description": "The weather."}
    for trace in traces(path, lambda: chat.ask("sync", [{"role": "user", "content": "Hi"}], **options)):
        assert trace.tool_calls[0].ran is None
        assert_checks("", trace, checks.CalledTools("weather"))


def test_a_misspelt_tool_name_is_noticed_for_an_sdk(api, server, path):
    server.script(api.says(None, "Oslo"), api.says("Fine."))
    for trace in traces(path, lambda: api.run("Weather?")):
        with pytest.raises(AssertionError, match="wether"):
            assert_checks("", trace, checks.NeverCalled("wether"))


def test_a_check_keeps_its_own_model_and_stays_out_of_the_trace(chat, server, path):
    server.script("Hi.", "Yes.", say('{"reason": "Fine.", "passed": true}'))

    def asks_an_sdk(outcome):
        return bool(chat.run("Is it good?", model="grader"))

    with use_cassette(path, record="missing", model="other") as cassette:
        output = chat.run("Hello")
        assert_checks(output, cassette.trace, asks_an_sdk, Judge("It is good.", model="vendor/judge"))

    assert [request["model"] for request in server.requests][:3] == ["other", "grader", "vendor/judge"]
    assert cassette.trace.turns == 1


def test_a_resumed_runs_recorded_tool_is_not_run_again(server, path):
    refunds = []

    @tool(recorded=True, needs_approval=True)
    def refund() -> str:
        """Refund."""
        refunds.append(1)
        return "refunded"

    agent = Agent("support", model="m", tools=[refund], approve=pause)
    server.script(call("refund"), lambda request: f"It is {last_text(request)}.")

    def pause_and_resume():
        with pytest.raises(ErrorPaused) as paused:
            agent.run("Refund it.")
        approvals = {paused.value.calls[0].id: True}
        assert agent.resume(paused.value.state, approvals=approvals).output == "It is refunded."

    live, replayed = traces(path, pause_and_resume)

    assert (replayed, replayed.turns, refunds) == (live, 2, [1])
