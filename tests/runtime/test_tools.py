"""Calling tools: approval, errors, timeouts and concurrency."""

import asyncio
import datetime
import threading
from dataclasses import dataclass
from typing import Annotated

import pytest
from pydantic import AfterValidator

from agentroute import Agent, ErrorTool, Retry, Tool, tool
from tests.support.server import call, say


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    def pay(amount: int = 500) -> str:
        paid.append(amount)
        return "paid"

    return pay


@pytest.mark.parametrize("arguments", ['{"amount": 5', "null", "[]", "[500]", '"x"', '{"amount": "lots"}'])
def test_broken_arguments_reach_neither_the_predicate_nor_the_tool(told, pay, paid, arguments):
    asked = []

    answer = told(tool(pay, needs_approval=asked.append), arguments, approve=lambda call: True)

    assert answer.startswith("Not run: invalid arguments")
    assert asked == paid == []


async def say_yes(call):
    return True


@pytest.mark.parametrize(
    ("amount", "approve", "runs"),
    [
        ("5", None, True),
        ("500", None, False),
        ("500", lambda call: False, False),
        ("500", lambda call: "no", False),
        ("500", lambda call: (call.name, call.args, call.context.step) == ("pay", {"amount": 500}, 1), True),
        ("500", say_yes, True),
    ],
)
def test_approval(told, pay, paid, amount, approve, runs):
    guarded = tool(pay, needs_approval=lambda call: call.args["amount"] > 100)

    answer = told(guarded, {"amount": amount}, approve=approve)

    assert paid == [int(amount)] * runs
    assert answer == ("paid" if runs else "Not run: this call needs approval, which was not given.")


def test_a_predicate_sees_the_defaults(told, pay, paid):
    assert "needs approval" in told(tool(pay, needs_approval=lambda call: call.args["amount"] > 100), {})
    assert paid == []


def log_in() -> str:
    raise PermissionError("bad password hunter2")


def test_an_exception_reaches_the_caller_and_not_the_model(told, server):
    with pytest.raises(ErrorTool, match="hunter2") as raised:
        told(log_in, {})

    assert isinstance(raised.value.__cause__, PermissionError)
    assert (raised.value.tool, raised.value.usage.model_calls) == ("log_in", 1)
    assert "hunter2" not in str([server.requests, raised.value.messages])


def test_on_error_report_tells_the_model(told):
    assert (
        told(tool(log_in, on_error="report"), {}) == "The tool failed: PermissionError: bad password hunter2"
    )


@pytest.mark.parametrize("hint", ["Use a city.", ValueError("Use a city.")])
def test_retry_sends_a_hint(told, hint):
    def find() -> str:
        raise Retry(hint)

    assert told(find, {}) == "Use a city."


def test_a_bug_in_an_argument_validator_is_the_tools_failure(told):
    def halve(n: Annotated[int, AfterValidator(lambda n: 1 / n)]) -> None: ...

    with pytest.raises(ErrorTool, match="ZeroDivisionError"):
        told(halve, {"n": 0})


def test_an_unknown_tool_is_answered_with_the_known_ones(server, pay):
    server.script(call("refund"))

    assert "The tools are: pay." in Agent("a", model="m", tools=[pay]).run("go").output


def test_timeouts(told):
    release = threading.Event()

    async def own_timeout():
        raise TimeoutError("the database's")

    class Never:
        """Unlike a coroutine, it gives no warning if the time is up before it is awaited."""

        def __await__(self):
            return asyncio.sleep(60).__await__()

    try:
        for stuck in (lambda: release.wait(), lambda: Never()):
            with pytest.raises(ErrorTool, match=r"timeout of 0\.01 s"):
                told(tool(stuck, name="stuck", timeout=0.01), {})
    finally:
        release.set()
    with pytest.raises(ErrorTool, match="the database's"):
        told(tool(own_timeout, timeout=30), {})


def test_calls_of_one_turn_run_together_and_answer_in_order(server):
    turns = [threading.Event() for _ in range(41)]
    turns[40].set()

    def after_the_next(n: int) -> int:
        assert turns[n + 1].wait(20)
        turns[n].set()
        return n

    server.script(say(None, *[("after_the_next", {"n": n}) for n in range(40)]))
    messages = Agent("a", model="m", tools=[after_the_next]).run("go").messages

    answers = [(message["tool_call_id"], message["content"]) for message in messages[2:-1]]
    assert answers == [(asked["id"], str(n)) for n, asked in enumerate(messages[1]["tool_calls"])]


def test_parallel_tools_off(server):
    log = []

    async def step(n: int) -> None:
        log.append(n)
        await asyncio.sleep(0)
        log.append(n)

    server.script(say(None, ("step", {"n": 1}), ("step", {"n": 2})))
    Agent("a", model="m", tools=[step], parallel_tools=False).run("go")

    assert log == [1, 1, 2, 2]
    assert server.requests[0]["parallel_tool_calls"] is False


def test_one_failure_lets_its_siblings_finish(server):
    finished = []

    async def slow() -> None:
        await asyncio.sleep(0.02)
        finished.append(True)

    server.script(say(None, ("log_in", {}), ("slow", {})))
    with pytest.raises(ErrorTool):
        Agent("a", model="m", tools=[log_in, slow]).run("go")

    assert finished


@dataclass
class Stay:
    on: datetime.date


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("é", "é"),
        (None, "null"),
        ({"é": [1]}, '{"é":[1]}'),
        (Stay(datetime.date(2026, 1, 2)), '{"on":"2026-01-02"}'),
    ],
)
def test_results_are_text_or_json(told, value, text):
    assert told(tool(lambda: value, name="get"), {}) == text


def test_a_result_past_the_size_limit(told, server):
    with pytest.raises(ErrorTool, match="limit is 16,000,000"):
        told(tool(lambda: "x" * 16_000_001, name="dump"), {})

    assert len(server.requests) == 1


def test_a_schema_in_place_of_a_signature(told):
    raw = Tool(lambda **args: args, name="raw", parameters={"type": "object"})

    assert told(raw, {"any": 1}) == '{"any":1}'
    assert "Invalid JSON" in told(raw, "{")


def test_bad_registrations(pay):
    agent = Agent("a", model="m", tools=[pay], output=int)
    for register, words in [
        (lambda: agent.tool(pay), "already has a tool named pay"),
        (lambda: agent.tool(name="final_answer")(pay), "already has a tool named final_answer"),
        (lambda: agent.tool(tool(pay), timeout=1), "in one place"),
        (lambda: tool(lambda: 1), "cannot name a tool"),
        (lambda: tool(on_error="ignore")(pay), "'raise' or 'report'"),
        (lambda: tool(pay, timeout=0), "positive"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            register()
