"""Stale tests, unused cassettes, and renamed tests."""

HEAD = """
    import pytest
    from agentroute import Agent

    agent = Agent("a", model="m", instructions="Be brief.")
"""


def test_one_edit_that_makes_200_tests_stale_is_said_once(project, server):
    test = "\n    @pytest.mark.parametrize('n', range(200))\n    def test_it(n): agent.run(str(n))"
    project.write("tests/test_it.py", HEAD + test)
    project.pytest("--record").expect(0)
    project.edit("tests/test_it.py", "brief", "kind")

    output = project.pytest("--tb=no", "-rN").expect(1).text

    assert (
        "200 stale tests: The instructions changed:\n"
        "    Be [-brief-]{+kind+}.\n"
        "If that is intended: pytest --record   (200 calls, about $0.20)\n"
    ) in output
    assert len(server.requests) == 200


TESTS = """
    import os

    def test_first():
        agent.run("first")
        assert not os.environ.get("BREAK")

    @pytest.mark.skipif(bool(os.environ.get("BREAK")), reason="not here")
    def test_skipped():
        agent.run("skipped")

    @pytest.mark.parametrize("n", [1] if os.environ.get("BREAK") else [1, 2])
    def test_varies(n):
        agent.run(str(n))

    class Base:
        def test_inherited(self):
            agent.run("inherited")

    class TestChild(Base):
        pass

    def test_removed():
        agent.run("removed")

    def test_shortened():
        agent.run("kept"); agent.run("dropped")
"""


def test_only_a_cassette_whose_test_is_gone_is_called_unused(project, server):
    project.write("tests/test_it.py", HEAD + TESTS)
    project.pytest("--record").expect(0)
    project.edit("tests/test_it.py", "def test_removed", "def helper")
    project.edit("tests/test_it.py", '; agent.run("dropped")', "")
    unused = "1 unused cassette, which `agentroute cassette prune` deletes:\n  cassettes/test_it/test_removed"

    for selection in (["-k", "first"], ["-x"], ["--lf"], ["-n", "2"]):
        output = project.pytest(*selection, plugins=["xdist"], env={"BREAK": "1"}).expect(1).text
        assert unused in output

    assert (
        "unplayed calls, which `pytest --record` drops:\n  cassettes/test_it/test_shortened.yaml (1 call)"
        in output
    )
    before = project.cassettes()
    assert "1 unused cassette deleted" in project.command("cassette", "prune").expect(0).text
    assert set(before) - set(project.cassettes()) == {"test_it/test_removed.yaml"}


def test_a_renamed_or_moved_test_takes_over_its_cassette_at_no_cost(project, server):
    tests = """
    def test_old(): agent.run("one"); agent.run("two")
    def test_other(): agent.run("three")
    @pytest.mark.parametrize("n", [4], ids=["before"])
    def test_ids(n): agent.run(str(n))
    """
    project.write("tests/test_a.py", HEAD + tests)
    project.write("tests/test_b.py", HEAD + "\n    def test_moved(): agent.run('five')")
    project.pytest("--record").expect(0)
    project.edit("tests/test_a.py", "test_old", "test_new")
    project.edit("tests/test_a.py", "before", "after")
    (project.root / "tests/test_b.py").rename(project.root / "tests/test_c.py")

    output = project.pytest("tests/test_a.py::test_new").expect(1).text
    assert "It looks renamed from tests/test_a.py::test_old: recording it costs nothing." in output
    assert "prune" not in output
    project.pytest("--record", "tests/test_a.py::test_new").expect(0)
    project.pytest("--record").expect(0)

    assert len(server.requests) == 5
    assert project.cassettes() == [
        "test_a/test_ids[after].yaml",
        "test_a/test_ids[before].yaml",
        "test_a/test_new.yaml",
        "test_a/test_other.yaml",
        "test_c/test_moved.yaml",
    ]
    project.edit("tests/test_a.py", 'agent.run("three")', "pass")
    output = project.pytest().expect(0).text
    assert "unused" not in output
    assert (
        "1 cassette whose test passed without calling a model:\n  cassettes/test_a/test_other.yaml" in output
    )
