"""A tool's bug or outage costs no recording, and does not outlive its cause."""

import pytest

from tests.support.server import Server, call, fail, last_text

TOOL = """
    import builtins, httpx, os

    @agent.tool(recorded={recorded})
    def look() -> str:
        if error := os.environ.get("RAISE"):
            raise getattr(builtins, error)("it broke")
        if url := os.environ.get("URL"):
            httpx.get(url).raise_for_status()
        return "say 0"
"""
CASSETTE = "cassettes/evals/echo/default/c0.yaml"


@pytest.fixture(autouse=True)
def two_turns(server):
    server.answer = lambda request: call("look") if len(request["messages"]) == 2 else last_text(request)


def test_a_crash_under_record_leaves_the_cassette_whole(evals, project, server, monkeypatch):
    evals.suite(TOOL.format(recorded=False), cases="echoes(1)")
    evals.run(0, "--record")
    good = project.read(CASSETTE)
    monkeypatch.setenv("RAISE", "KeyError")

    evals.run(1, "--record")

    assert (project.read(CASSETTE), len(server.requests)) == (good, 2)


def test_a_recorded_tools_bug_replays_until_it_is_mended_and_recorded(evals, server, monkeypatch):
    evals.suite(TOOL.format(recorded=True), cases="echoes(1)")
    monkeypatch.setenv("RAISE", "KeyError")
    evals.run(1, "--record")
    monkeypatch.delenv("RAISE")

    assert "KeyError" in evals.run(1).cases["c0"]["reason"]
    evals.run(0, "--record")
    assert len(server.requests) == 2


@pytest.mark.parametrize("trouble", [("RAISE", "ConnectionError"), ("URL", "http://127.0.0.1:9")])
def test_a_recorded_tools_lost_connection_is_an_outage(evals, project, monkeypatch, trouble):
    evals.suite(TOOL.format(recorded=True), cases="echoes(1)")
    evals.run(0, "--record")
    good = project.read(CASSETTE)
    monkeypatch.setenv(*trouble)

    assert evals.run(3, "--rerecord", "--accept").findings == {"outage": ["c0"]}
    assert project.read(CASSETTE) == good


@pytest.mark.parametrize(("status", "code"), [(401, 3), (503, 3), (404, 1)])
def test_a_failure_of_a_tools_server_is_an_outage_if_it_may_pass(
    evals, project, server, monkeypatch, status, code
):
    project.write("pyproject.toml", '[tool.agentroute]\nrecord_hosts = ["127.0.0.1"]')
    evals.suite(TOOL.format(recorded=False), cases="echoes(1)")
    theirs = Server()
    theirs.script(fail(status))
    theirs.answer = "fine"
    monkeypatch.setenv("URL", theirs.url)
    try:
        evals.run(code, "--record")
        evals.run(0 if code == 3 else 1, "--record")
    finally:
        theirs.stop()

    assert len(server.requests) == (2 if code == 3 else 1)


def test_a_crash_under_rerecord_keeps_the_runs_that_it_did_not_reach(evals, server, monkeypatch):
    target = """
        import os

        def target(text):
            agent.run("first")
            assert not os.environ.get("RAISE")
            return agent.run(text)
    """
    server.answer = last_text
    evals.suite(target, target="target", cases="echoes(1)")
    evals.run(0, "--record")
    monkeypatch.setenv("RAISE", "yes")
    evals.run(1, "--rerecord")
    monkeypatch.delenv("RAISE")

    evals.run(0)


@pytest.mark.parametrize(
    ("refusal", "code"),
    [(fail(400, "Your credit balance is too low."), 3), (fail(400, "The parameter city is invalid."), 1)],
    ids=["about the account", "about the request"],
)
def test_a_refusal_that_a_recorded_tool_returns_counts_only_if_it_is_about_the_request(
    evals, project, monkeypatch, refusal, code
):
    project.write("pyproject.toml", '[tool.agentroute]\nrecord_hosts = ["127.0.0.1"]')
    returning = TOOL.replace("httpx.get(url).raise_for_status()", "return httpx.get(url).text")
    evals.suite(returning.format(recorded=True), cases="echoes(1)")
    theirs = Server()
    theirs.answer = refusal
    monkeypatch.setenv("URL", theirs.url)
    try:
        evals.run(code, "--record")
    finally:
        theirs.stop()
