"""Damaged replies, streams, typed answers and paused states, through a whole run."""

import asyncio
import json
import shutil
from contextlib import suppress

import pytest
from pydantic import BaseModel

from agentroute import Agent, ErrorAgent, ErrorPaused, Memory, intercept, pause, tool
from agentroute_harness import ErrorCassette, use_cassette
from tests.fuzz.exchanges import BILLED_REPLY, CHAT, CHAT_REPLY, ERROR, STREAM
from tests.fuzz.mutations import as_json, mutated, torn
from tests.fuzz.wire import parts_of, response
from tests.support.server import call, say

PATH = "/chat/completions"


class Trip(BaseModel):
    city: str
    nights: int
    budget: float
    stops: list[dict[str, str]]


def weather(city: str) -> str:
    return "hail"


class Hurry(intercept.Interceptor):
    """Skips the pause before a retry."""

    async def wait(self, seconds, proceed):
        pass


@pytest.fixture
def run_twice(tmp_path, server):
    """Stream a run live and then from its cassette. The server gives `answer`, and after that `then`."""
    server.strict = False
    cassette = tmp_path / "cassettes/odd.yaml"

    async def outcome(agent):
        try:
            with intercept.intercepting(Hurry()):
                events = [event async for event in agent.stream("Go.")]
        except ErrorAgent as error:
            return type(error)
        assert 0 <= events[-1].result.usage.total_cost_usd < float("inf")
        return repr(events[-1].result.output)

    def run_twice(agent, answer, then):
        shutil.rmtree(cassette.parent, ignore_errors=True)
        answers = iter([answer])
        server.answer = lambda request: next(answers, then)
        server.forget()
        with suppress(ErrorCassette), use_cassette(cassette, record="all") as recording:
            live = runner.run(outcome(agent))
            repr(recording.trace)
        if cassette.exists():
            with use_cassette(cassette):
                assert runner.run(outcome(agent)) == live

    with asyncio.Runner() as runner:
        yield run_twice


def test_replies_and_streams(fuzz, run_twice):
    agent = Agent("a", model="gpt-4o", tools=[weather])
    replies = [CHAT_REPLY, BILLED_REPLY]
    samples = [ERROR, *replies, *(parts_of(PATH, CHAT | STREAM, reply) for reply in replies)]

    def one_round(chance):
        sample = chance.choice(samples)
        answer = response(PATH, mutated(sample, chance), chance)
        if sample is ERROR:
            answer.status = chance.choice([200, 400, 429])
        run_twice(agent, answer, "Done.")

    fuzz(one_round, rounds=25)


def test_typed_answers_as_they_fill_in(fuzz, run_twice):
    trip = {"city": "Oslo", "nights": 2, "budget": 9.5, "stops": [{"at": "Hamar"}]}
    agents = [Agent("a", model="m", output=Trip), Agent("a", model="m", output=list[Trip], tools=[weather])]

    def one_round(chance):
        agent = chance.choice(agents)
        valid = {"value": [trip]} if agent.tools else trip
        text = torn(as_json(mutated(valid, chance)).encode(), chance).decode(errors="replace")
        text = chance.choice([text, text, text.replace(r"\ud83d", "\ud83d"), f"```json\n{text}\n```"])
        answer = say(None, ("final_answer", text)) if agent.tools and chance.random() < 0.5 else say(text)
        run_twice(agent, answer, json.dumps(valid))

    fuzz(one_round, rounds=10)


def test_paused_states(fuzz, server):
    refund = tool(lambda: "done", name="refund", needs_approval=True)
    support = Agent("support", model="m", tools=[weather, refund], approve=pause, memory=Memory())
    boss = support.clone(name="boss", tools=[support.as_tool(), *support.tools], handoffs=[support])
    mixed = [("refund", {}), ("support", {"prompt": "x"}), ("transfer_to_support", {})]
    server.script(call("weather", city="Oslo"), say(None, *mixed), call("refund"))
    with pytest.raises(ErrorPaused) as raised:
        boss.run("Go.")
    state, approvals = json.loads(raised.value.state), {each.id: True for each in raised.value.calls}
    server.strict, server.answer = False, "ok"

    def one_round(chance):
        server.forget()
        decided = dict(chance.sample(sorted(approvals.items()), chance.choice([1, 2, 2])))
        with suppress(ErrorAgent):
            assert boss.resume(as_json(mutated(state, chance)), approvals=decided).output == "ok"

    fuzz(one_round, rounds=100)
