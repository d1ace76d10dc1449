"""A call that its caller gives up on replays as far as it got, and waits to be cancelled again."""

import asyncio
import threading
from contextlib import aclosing

import pytest

from agentroute import Agent
from tests.support.server import Raw, last_text, say, streamed

agent = Agent("a", model="m")


@pytest.fixture
def released():
    event = threading.Event()
    yield event
    event.set()


async def fastest(*prompts):
    tasks = [asyncio.create_task(agent.arun(prompt)) for prompt in prompts]
    done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in pending:
        task.cancel()
    await asyncio.gather(*pending, return_exceptions=True)
    return done.pop().result().output


def test_the_slower_of_two_runs(server, record, replay, miss, released):
    server.answer = lambda request: "quick" if last_text(request) == "quick" else str(released.wait(30))

    for under in (record, replay, record):
        assert under(lambda: asyncio.run(fastest("slow", "quick"))) == "quick"
    assert len(server.requests) <= 2

    assert "was cancelled when it was recorded" in miss(lambda: agent.run("slow"))
    released.set()
    assert record(lambda: agent.run("slow").output) == replay(lambda: agent.run("slow").output) == "True"


def test_a_stream_that_is_left_early(server, record, replay, released):
    def first_piece_only():
        yield streamed(say("a long answer")).body[0]
        released.wait(30)

    async def first_event():
        async with aclosing(agent.stream("go")) as events:
            return await anext(events)

    server.answer = Raw(first_piece_only(), content_type="text/event-stream")

    assert record(lambda: asyncio.run(first_event())) == replay(lambda: asyncio.run(first_event()))
