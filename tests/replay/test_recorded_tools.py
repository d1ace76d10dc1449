"""`recorded=True`: validated and approved in a replay, but not run."""

import pytest

from agentroute import Agent, ErrorTool, Retry, tool
from agentroute_harness import use_cassette


@pytest.fixture
def refunds():
    return []


@pytest.fixture
def refund(refunds):
    def refund(amount: int) -> str:
        refunds.append(amount)
        return f"receipt {len(refunds)}"

    return refund


def test_it_runs_once_and_is_approved_every_time(using, record, replay, refund, refunds):
    approved = []
    agent = using(
        tool(refund, recorded=True, needs_approval=True),
        args={"amount": "5"},
        approve=lambda call: approved.append(call.args) or True,
    )

    for under in (record, replay, record):
        assert under(lambda: agent.run("go").output) == "got receipt 1"

    assert refunds == [5]
    assert approved == [{"amount": 5}] * 3


def test_it_runs_again_once_the_reply_that_asked_for_it_is_new(using, record, refund, refunds):
    for instructions in ("Old.", "New."):
        agent = using(tool(refund, recorded=True), args={"amount": 5}, instructions=instructions)
        record(lambda: agent.run("go"))  # noqa: B023

    assert refunds == [5, 5]


def test_a_failed_test_does_not_repeat_the_side_effect(using, record, refund, refunds):
    agent = using(tool(refund, recorded=True), args={"amount": 5})
    with pytest.raises(ZeroDivisionError):
        record(lambda: agent.run("go") and 1 / 0)

    record(lambda: agent.run("go"))

    assert refunds == [5]


class Hint(Retry):
    pass


class Declined(Exception):
    pass


@pytest.mark.parametrize(
    "error", [Retry("try less"), Hint("try more"), KeyError("card"), Declined("no funds")]
)
@pytest.mark.parametrize("on_error", ["raise", "report"])
def test_its_exception_is_replayed(using, record, replay, error, on_error):
    runs = []

    def charge() -> str:
        runs.append(1)
        raise error

    def ending():
        try:
            return using(tool(charge, recorded=True, on_error=on_error)).run("go").output
        except ErrorTool as failure:
            return str(failure), isinstance(failure.__cause__, KeyError)

    assert record(ending) == replay(ending)
    assert runs == [1]


def test_the_usage_and_trace_of_its_agents_come_from_the_cassette(using, path, server):
    runs = []

    def consult() -> str:
        runs.append(1)
        return " ".join(Agent(name, model="m").run(f"ask {name}").output for name in ("first", "second"))

    agent = using(tool(consult, recorded=True))
    seen = []
    for mode in ("missing", "none", "missing", "none"):
        with use_cassette(path, record=mode) as cassette:
            seen.append((agent.run("go").usage, cassette.trace))

    assert runs == [1]
    assert all(each == seen[0] for each in seen)
    assert seen[0][0].model_calls == len(server.requests) == 4
    assert [(run.agent, run.caller) for run in seen[0][1].runs] == [
        ("helper", None),
        ("first", "helper"),
        ("second", "helper"),
    ]
