"""A call that its caller gives up on replays as far as it got, and waits to be cancelled again."""

import asyncio
import threading
import time
from contextlib import aclosing

import httpx
import pytest

from agentroute import Agent, tool
from tests.support.server import Raw, Server, call, last_text, say, streamed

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


def test_a_deadline_that_falls_in_a_later_turn(server, record, replay, released):
    looker = Agent("a", model="m", tools=[tool(lambda: "x", name="look")])
    server.script(lambda request: time.sleep(0.6) or call("look"), lambda request: str(released.wait(30)))

    def timed_out():
        with pytest.raises(TimeoutError):
            asyncio.run(asyncio.wait_for(looker.arun("go"), 0.8))

    record(timed_out)
    replay(timed_out)


def test_a_tool_that_times_out_during_a_request(using, record, replay, released):
    slow = Server()
    slow.answer = lambda request: str(released.wait(30))

    async def fetch() -> str:
        async with httpx.AsyncClient() as client:
            return (await client.get(slow.url)).text

    fetcher = using(tool(fetch, timeout=0.3, on_error="report"))
    try:
        live = record(lambda: fetcher.run("go").output, record_hosts=["127.0.0.1"])
    finally:
        slow.stop()

    assert "timeout of 0.3 s" in live
    assert replay(lambda: fetcher.run("go").output, record_hosts=["127.0.0.1"]) == live
