"""The main job: record a plain test once, replay it offline, and fail clearly when the agent changes."""

import json

import pytest

from tests.support.server import last_text

WORKFLOW = """
    import asyncio
    from pydantic import BaseModel
    from agentroute import Agent

    class Plan(BaseModel):
        sections: list[str]

    planner = Agent("planner", model="claude-sonnet-4", instructions="Plan it.", output=Plan)
    researcher = Agent("researcher", model="claude-sonnet-4", instructions="Research it.")
    writer = Agent("writer", model="claude-sonnet-4", instructions="Write a clear article from the notes.")

    async def write(brief):
        plan = (await planner.arun(brief)).output
        notes = await asyncio.gather(*map(researcher.arun, plan.sections))
        return str(await writer.arun("\\n".join(map(str, notes))))

    def test_workflow():
        assert asyncio.run(write("tides")).splitlines()[-1] == "echo: four"
"""
TEST = "tests/test_flow.py"


@pytest.fixture
def recorded(project, server):
    plan = json.dumps({"sections": ["one", "two", "three", "four"]})
    server.answer = lambda request: plan if "response_format" in request else f"echo: {last_text(request)}"
    project.write(TEST, WORKFLOW)
    assert "0 calls replayed, 6 recorded, $0.006 spent" in project.pytest("--record").expect(0).text
    assert project.cassettes() == ["test_flow/test_workflow.yaml"]
    return project


def test_replays_with_the_server_down(recorded, server):
    server.stop()
    assert "6 calls replayed, 0 recorded, $0.00 spent" in recorded.pytest().expect(0).text


def test_one_changed_word_is_named_and_costs_one_call(recorded, server):
    recorded.edit(TEST, "a clear article", "a short article")
    output = recorded.pytest().expect(1).text
    assert (
        "ErrorCassetteMiss: writer, turn 1, is not in cassettes/test_flow/test_workflow.yaml\n"
        "  The instructions changed:\n"
        "    Write a [-clear-]{+short+} article from the notes…\n"
        "  If that is intended: pytest tests/test_flow.py::test_workflow --record   (1 call, about $0.001)\n"
    ) in output
    assert "asyncio" not in output
    assert len(server.requests) == 6

    recorded.pytest("--record").expect(0)
    assert len(server.requests) == 7
    assert "clear" not in recorded.read("cassettes/test_flow/test_workflow.yaml")
    recorded.pytest().expect(0)


def test_without_a_cassette_nothing_is_sent_or_written(project, server):
    project.write(TEST, WORKFLOW)
    assert "There is no cassette yet." in project.pytest().expect(1).text
    assert server.requests == []
    assert not (project.root / "cassettes").exists()
