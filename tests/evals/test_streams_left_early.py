"""A target that returns as soon as it has the first words of a stream."""

import threading

import pytest

from tests.support.server import Raw, say, streamed

SUITE = """
    from agentroute import Agent, EventText
    from agentroute_harness import Case, Suite, checks

    async def first_words(prompt):
        async for event in Agent("a", model="m").stream(prompt):
            if isinstance(event, EventText):
                return event.text

    suite = Suite("first", target=first_words, cases=[Case("go", "go")], checks=[checks.Equals("Once")])
"""


@pytest.fixture(autouse=True)
def unfinished_stream(project, server):
    released = threading.Event()

    def first_piece_only():
        yield streamed(say("Once upon a time")).body[0]
        released.wait(30)

    server.answer = lambda request: Raw(first_piece_only(), content_type="text/event-stream")
    project.write("evals/first.py", SUITE)
    yield
    released.set()


def test_it_replays_although_nothing_closed_the_stream(project, server):
    project.command("eval", "--record").expect(0)
    project.command("eval").expect(0)
    project.command("eval", "--record").expect(0)

    assert len(server.requests) == 1
