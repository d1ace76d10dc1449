"""A test of what a recorded call changed. A replay does not make that change."""

import pytest

from tests.support.server import call

TEST = """
    from agentroute import Agent, Context, recorded, tool

    @tool(recorded=True)
    def cancel(ctx: Context) -> str:
        "Cancel."
        ctx.deps["bookings"].clear()
        return "ok"

    @recorded
    def wipe(bookings):
        bookings.clear()

    def cancel_inside(ctx: Context) -> None:
        "Cancel."
        wipe(ctx.deps["bookings"])

    def test_bookings():
        deps = {{"bookings": [12]}}
        Agent("clerk", model="m", tools=[cancel, cancel_inside]).run("What have I booked?", deps=deps)
        assert deps["bookings"] == {left}
"""


@pytest.fixture(params=["cancel", "cancel_inside"])
def cancelling(request, server):
    server.answer = lambda asked: call(request.param) if asked["messages"][-1]["role"] == "user" else "Done."


def test_a_test_that_failed_on_the_change_fails_when_it_is_recorded_again(project, server, cancelling):
    project.write("test_it.py", TEST.format(left="[12]"))

    for _ in range(3):
        project.pytest("--record").expect(1)

    assert len(server.requests) == 2
    assert not project.cassettes()


def test_a_replay_that_fails_names_the_change_that_it_did_not_make(project, cancelling):
    project.write("test_it.py", TEST.format(left="[]"))
    project.pytest("--record").expect(0)

    text = project.pytest().expect(1).text

    assert "is recorded, so it did not run. When it did, it changed `bookings`." in text
