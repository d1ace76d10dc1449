"""Markers, flags, settings, and living beside other plugins."""

import re

import pytest

from tests.support.server import fail, last_text

HEAD = """
    import os, pytest
    from agentroute import Agent
    from agentroute_harness import use_cassette

    agent = Agent("a", model="m")
"""
SIX_TESTS = (
    HEAD
    + """
    @pytest.mark.parametrize("n", range(6))
    def test_it(n):
        agent.run(str(n))
"""
)


def test_markers_and_settings(project, server):
    project.write("pyproject.toml", '[tool.agentroute]\r\ncassettes = "tapes"\r\nignore = ["day \\\\d+"]\r\n')
    project.write(
        "tests/test_it.py",
        HEAD
        + """
    @pytest.mark.live
    def test_live():
        agent.run("live")

    @pytest.mark.cassette(ignore=[r"pid \\d+"], model="other")
    def test_marked():
        agent.run(f"day {os.getpid()}, pid {os.getpid()}")

    @pytest.mark.cassette("tapes/shared.yaml")
    @pytest.mark.parametrize("prompt", ["one", "two"])
    def test_shared(prompt):
        agent.run(prompt)

    def test_block():
        with use_cassette("tapes/block.yaml"):
            agent.run("block")
    """,
    )

    project.pytest(env={"AGENTROUTE_RECORD": "missing"}).expect(0)
    assert [request["model"] for request in server.requests] == ["m", "other", "m", "m", "m"]
    output = project.pytest().expect(0).text

    assert list(map(last_text, server.requests[5:])) == ["live"]
    assert "4 calls replayed" in output
    assert "unplayed" not in output
    files = sorted(path.name for path in (project.root / "tapes").rglob("*.yaml"))
    assert files == ["block.yaml", "shared.yaml", "test_marked.yaml"]

    server.answer = "renewed"
    project.pytest("--rerecord", "-k", "two").expect(0)
    assert re.findall("reply: (.*)", project.read("tapes/shared.yaml")) == ["renewed", '"echo: one"']


def test_misuse_is_explained(project):
    project.write(
        "tests/test_it.py",
        HEAD
        + """
    @pytest.mark.cassette(mode="all")
    def test_unknown_option(): pass

    @pytest.mark.cassette(ignore="text")
    def test_not_a_list(): pass

    @pytest.mark.live
    def test_live(cassette): pass
    """,
    )

    output = project.pytest().expect(1).text

    assert "takes path, record, ignore, ignore_fields, ignore_hosts, record_hosts, model" in output
    assert "ignore is a list of strings" in output
    assert "marked `live` has no cassette" in output
    assert "such as 30d" in project.pytest("--record", "--max-age", "soon").expect(4).text


def test_a_caught_miss_fails_the_test_even_under_xfail(project, server):
    project.write(
        "tests/test_it.py",
        HEAD
        + """
    def answer():
        try:
            return agent.run("hi").output
        except Exception:
            return "sorry"

    def test_fallback():
        assert answer()

    @pytest.mark.xfail
    def test_expected_to_fail():
        assert answer() != "sorry"
    """,
    )

    output = project.pytest().expect(1).text

    assert "2 failed" in output
    assert "error" not in output.splitlines()[-1]


def test_a_swallowed_outage_fails_the_recording(project, server):
    server.answer = fail(503)
    project.write(
        "tests/test_it.py",
        HEAD
        + """
    def test_tolerant():
        with pytest.raises(Exception):
            agent.run("hi")
    """,
    )

    assert "was not saved, because a call failed" in project.pytest("--record").expect(1).text
    assert project.cassettes() == []


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_max_spend_stops_a_recording_which_then_carries_on(project, server, workers):
    project.write("tests/test_it.py", SIX_TESTS)

    output = project.pytest("--record", "--max-spend", "0.002", *workers, plugins=["xdist"]).expect(1).text

    assert "spend cap of $0.002" in output
    assert 2 <= len(server.requests) <= 2 + len(workers) // 2
    project.pytest("--record").expect(0)
    assert len(server.requests) == 6


def test_a_capped_rerecord_carries_on_and_a_finished_one_starts_over(project, server):
    project.write("tests/test_it.py", SIX_TESTS)

    for code in (1, 0):
        project.pytest("--rerecord", "--max-spend", "0.003").expect(code)
    assert list(map(last_text, server.requests)) == list("012345")

    project.pytest("--rerecord").expect(0)
    assert len(server.requests) == 12


def test_a_block_in_a_fixture_keeps_what_failed_or_unselected_tests_recorded(project, server):
    tests = """
    @pytest.fixture
    def narrow():
        with use_cassette("cassettes/narrow.yaml"):
            yield

    @pytest.fixture(scope="class")
    def wide():
        with use_cassette("cassettes/wide.yaml"):
            yield

    def test_one(narrow):
        agent.run("first")
        assert not os.environ.get("BREAK")
        agent.run("second")

    class TestWide:
        def test_one(self, wide): agent.run("one")
        def test_two(self, wide): agent.run("two")
    """
    project.write("tests/test_it.py", HEAD + tests)
    project.pytest("--record").expect(0)

    project.pytest("--record", "-k", "one", env={"BREAK": "1"}).expect(1)

    assert "4 calls replayed" in project.pytest().expect(0).text


def test_max_age_renews_only_old_recordings(project, server):
    project.write("tests/test_it.py", SIX_TESTS)
    project.pytest("--record").expect(0)
    project.edit("cassettes/test_it/test_it[4].yaml", 'date: "2', 'date: "1')

    project.pytest("--record", "--max-age", "30d").expect(0)

    assert list(map(last_text, server.requests[6:])) == ["4"]


def test_an_interrupted_recording_keeps_what_was_paid_for(project, server):
    test = """
    def test_it():
        agent.run("hi")
        if os.environ.get("STOP"):
            raise KeyboardInterrupt
    """
    project.write("tests/test_it.py", HEAD + test)

    assert "What was paid for is kept" in project.pytest("--rerecord", env={"STOP": "1"}).expect(2).text
    project.pytest("--rerecord").expect(0)

    assert len(server.requests) == 1


OWNS_RECORD = """
    def pytest_addoption(parser):
        parser.addoption("--record", action="store", default="off")
"""


@pytest.mark.parametrize(("file", "plugins"), [("conftest.py", []), ("rival.py", ["rival"])])
def test_another_owner_of_the_record_flag_keeps_it(project, server, file, plugins):
    project.write(file, OWNS_RECORD)
    project.write("harness.py", "MINE = True")
    test = """
    import harness

    def test_it(request):
        assert harness.MINE and request.config.getoption("record") == "video"
        agent.run("hi")
    """
    project.write("test_it.py", HEAD + test)

    assert (
        "test_it.py::test_it --agentroute-record"
        in project.pytest("--record=video", plugins=plugins).expect(1).text
    )
    assert server.requests == []
    project.pytest("--record=video", "--agentroute-record", plugins=plugins).expect(0)


def test_another_plugins_automatic_cassette_fixture_still_serves_its_tests(project, server):
    project.write(
        "rival.py",
        """
        import pytest

        def pytest_configure(config):
            config.addinivalue_line("markers", "vcr: record with the rival")

        @pytest.fixture(autouse=True)
        def cassette(request):
            return "theirs" if request.node.get_closest_marker("vcr") else None
        """,
    )
    project.write(
        "test_it.py",
        HEAD
        + """
    @pytest.mark.vcr
    def test_theirs(cassette):
        assert cassette == "theirs"

    def test_ours(cassette):
        agent.run("hi")
        assert cassette.trace.turns == 1

    @pytest.mark.live
    def test_neither(request):
        assert request.getfixturevalue("cassette") is None
    """,
    )

    project.pytest("--record", plugins=["rival"]).expect(0)


def test_a_run_with_no_agent_loads_almost_nothing_and_says_nothing(project):
    project.write(
        "test_plain.py",
        """
        import sys

        def test_plain():
            assert not {"pydantic", "httpx", "yaml12", "agentroute.agent"} & sys.modules.keys()
        """,
    )

    assert "= agentroute =" not in project.pytest(is_forked=False).expect(0).text
