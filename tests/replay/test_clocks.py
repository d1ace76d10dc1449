"""A loop that the clock ends cannot be replayed, and its miss says what to do."""

import time

import pytest

from agentroute import Agent, recorded

agent = Agent("a", model="m")


@pytest.fixture(autouse=True)
def slow_model(server):
    server.delay = lambda request: 0.3


def repeat():
    deadline = time.monotonic() + 0.25
    while time.monotonic() < deadline:
        agent.run("Again")


def refine():
    began, text = time.time(), "Draft"
    for _ in range(9):
        text = agent.run(text).output
        if time.time() - began > 0.25:
            break
    return agent.run(f"Sum up: {text}").output


@pytest.mark.parametrize(("loop", "clock"), [(repeat, "time.monotonic"), (refine, "time.time")])
def test_the_miss_names_the_function_and_its_clock(loop, clock, record, miss):
    record(loop)
    message = miss(loop)

    assert f"{loop.__name__} reads the clock" in message
    assert f"agentroute.recorded({clock})" in message


def test_a_recorded_clock_is_the_cure(record, replay):
    def loop():
        now, answers = recorded(time.monotonic), []
        deadline = now() + 0.5
        while now() < deadline:
            answers.append(agent.run("Again").output)
        return answers

    assert record(loop) == replay(loop)


def test_a_loop_with_no_clock_gets_no_such_advice(record, miss):
    def ask(times):
        for _ in range(times):
            time.sleep(0)
            agent.run("Again")

    record(lambda: ask(1))

    assert "clock" not in miss(lambda: ask(2)).partition("\n")[2].partition("If that is intended")[0]
