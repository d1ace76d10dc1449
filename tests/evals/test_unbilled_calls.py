"""A call that was cancelled or left open has no bill, which is no reason for a limit to pass."""

import json
import threading

import pytest

from tests.support.server import last_text

APP = """
import asyncio
from agentroute import Agent
from agentroute_harness import Case, Suite, checks

agent = Agent("a", model="m")

async def first_answer(prompt):
    tasks = [asyncio.create_task(agent.arun(word)) for word in ("slow", "fast")]
    done, others = await asyncio.wait(tasks, return_when="FIRST_COMPLETED")
    for task in others:
        task.cancel()
    if {awaits}:
        await asyncio.wait(others)
    return done.pop().result().output

async def first_word(prompt):
    async for event in agent.stream(prompt):
        return "Enough."

async def impatient(prompt):
    try:
        await asyncio.wait_for(agent.arun("slow"), 1)
    except TimeoutError:
        return await agent.arun(prompt)

suite = Suite("s", target={target}, cases=[Case("a", "Hello")], checks=[checks.{check}])
"""


@pytest.fixture(autouse=True)
def two_speeds(server):
    is_asked, has_ended = threading.Event(), threading.Event()

    def answer(request):
        if last_text(request) == "slow":
            is_asked.set()
            has_ended.wait(60)
        elif last_text(request) == "fast":
            is_asked.wait(60)
        return "Here is an answer."

    server.answer = answer
    yield
    has_ended.set()


@pytest.mark.parametrize("awaits", [True, False])
@pytest.mark.parametrize(("limit", "code"), [(0.0005, 1), (0.0015, 3), (0.0025, 0)])
def test_the_loser_of_a_race_counts_as_much_as_the_winner(project, awaits, limit, code):
    project.write("app.py", APP.format(awaits=awaits, target="first_answer", check=f"MaxCost({limit})"))

    for flags in (["--record"], []):
        shown = project.command("eval", "app.py", *flags).expect(code).text
        assert ("had no bill" in " ".join(shown.split())) == (code == 3)


@pytest.mark.parametrize("check", ["MaxCost(1)", "MaxTokens(1000)"])
def test_with_no_finished_call_there_is_no_verdict(project, check):
    project.write("app.py", APP.format(awaits=False, target="first_word", check=check))

    for flags in (["--record"], []):
        assert "had no bill" in " ".join(project.command("eval", "app.py", *flags).expect(3).text.split())


@pytest.mark.parametrize("awaits", [True, False])
@pytest.mark.parametrize(("limit", "code"), [(1, 1), (2, 0)])
def test_the_loser_of_a_race_is_a_turn(project, awaits, limit, code):
    project.write("app.py", APP.format(awaits=awaits, target="first_answer", check=f"MaxTurns({limit})"))

    for flags in (["--record"], []):
        project.command("eval", "app.py", "--report", "run.json", *flags).expect(code)
        assert json.loads(project.read("run.json"))["suites"][0]["cases"][0]["turns"] == 2


@pytest.mark.parametrize(("limit", "code"), [(0.8, 3), (60, 0)])
def test_the_wait_for_a_call_that_was_given_up_may_pass_a_limit_on_seconds(project, limit, code):
    project.write("app.py", APP.format(awaits=False, target="impatient", check=f"MaxSeconds({limit})"))

    for flags in (["--record"], []):
        project.command("eval", "app.py", *flags).expect(code)


@pytest.mark.parametrize("awaits", [True, False])
def test_a_loser_that_the_spend_cap_held_back_replays(project, server, awaits):
    server.answer, server.delay = lambda request: "Here is an answer.", lambda request: 0.2
    source = APP.format(awaits=awaits, target="first_answer", check="MaxTurns(4)")
    project.write("app.py", source.replace('("slow", "fast")', '"abcd"'))

    project.command("eval", "app.py", "--record", "--max-spend", "1").expect(0)
    project.command("eval", "app.py").expect(0)
