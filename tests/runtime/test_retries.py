"""Backoff, the deadline, fallback chains and cancellation."""

import asyncio
import threading
import time
from email.utils import formatdate

import pytest

from agentroute import Agent, EventText
from tests.support.server import Raw, fail, say


def test_backoff_doubles_up_to_a_ceiling(failure, pauses):
    failure(fail(503, retry_after=None), settings={"max_attempts": 9})

    for pause, most in zip(pauses, [0.5, 1, 2, 4, 8, 16, 30, 30], strict=True):
        assert 0.75 * most <= pause <= most


def test_retry_after_is_obeyed(server, pauses):
    server.script(
        fail(429, retry_after=7),
        fail(503, retry_after=None, availability={"retry_after": 45}),
        fail(429, retry_after=formatdate(0, usegmt=True)),
        fail(429, retry_after="soon"),
    )

    result = Agent("a", model="m", settings={"max_attempts": 5}).run("hi")

    assert pauses == [7, 45, 0, pytest.approx(3.5, abs=0.5)]
    assert (result.output, result.usage.model_calls) == ("echo: hi", 1)


def test_a_pause_past_the_deadline_is_not_begun(failure, pauses):
    assert failure(fail(429, retry_after=3600)).retry_after == 3600
    assert pauses == []


def test_a_chain_moves_on_and_each_turn_starts_from_its_head(server, pauses):
    server.script(fail(503), fail(503), fail(503), fail(400), fail(429, retry_after=120))
    agent = Agent("a", model=["v/a", "v/b", "v/c", "v/d"])

    assert agent.run("hi").output == agent.run("hi").output == "echo: hi"
    assert [request["model"][2] for request in server.requests] == list("aaabcda")
    assert pauses == [0, 0]


def test_a_chain_that_fails_tells_of_every_model(server, failure):
    server.script(fail(402, "no credit"))

    error = failure(fail(400, "no good"), model=["v/a", "v/b"])

    assert "no good" in str(error)
    assert error.__notes__[0].startswith("Before that, v/a failed: The provider answered 402: no credit")


class Endless:
    """A reply that keeps its connection busy, and notices when the client hangs up."""

    def __init__(self, piece):
        self.piece, self.begun, self.hung_up = piece, threading.Event(), threading.Event()

    def __iter__(self):
        self.begun.set()
        try:
            while True:
                yield self.piece
                time.sleep(0.002)
        finally:
            self.hung_up.set()


def test_keep_alive_bytes_do_not_put_off_the_deadline(server, failure):
    Agent("a", model="m").run("warm up")
    body = Endless("\n")

    error = failure(Raw(body), settings={"timeout": 0.2})

    assert (error.kind, len(server.requests)) == ("timeout", 2)
    assert body.hung_up.wait(10)


async def test_cancelling_a_run_closes_its_connection(server):
    server.script(Raw(body := Endless("\n")))
    task = asyncio.create_task(Agent("a", model="m").arun("hi"))
    assert await asyncio.to_thread(body.begun.wait, 10)

    task.cancel()

    with pytest.raises(asyncio.CancelledError):
        await task
    assert body.hung_up.wait(10)


async def test_closing_a_stream_closes_its_connection(server):
    body = Endless('data: {"choices": [{"delta": {"content": "la"}}]}\n\n')
    server.script(Raw(body, content_type="text/event-stream"))
    stream = Agent("a", model="m").stream("sing")
    assert await anext(stream) == EventText("la")

    await stream.aclose()

    assert body.hung_up.wait(10)
    assert asyncio.all_tasks() == {asyncio.current_task()}


def test_a_stream_left_open_after_done_is_not_waited_for(server):
    def body():
        yield 'data: {"choices": [{"delta": {"content": "ok"}}]}\n\ndata: [DONE]\n\n'
        yield from Endless(": ping\n\n")

    server.script(Raw(body(), content_type="text/event-stream"), say("asked again"))

    assert Agent("a", model="m", settings={"timeout": 20}).run("hi").output == "ok"
