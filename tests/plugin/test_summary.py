"""Stale tests, unused cassettes, and renamed tests."""

import pytest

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


NUMBERED = """
    @pytest.mark.parametrize("sample", range(2))
    @pytest.mark.parametrize("case", [{"prompt": letter} for letter in "abc"])
    def test_it(case, sample): agent.run(case["prompt"])
"""
BEGIN_ALIKE = """
    def test_refund(): agent.run("Hello"); agent.run("Refund it")
    def test_cancel(): agent.run("Hello"); agent.run("Cancel it")
"""


@pytest.mark.parametrize(
    ("tests", "old", "new", "paid"),
    [
        (NUMBERED, '"abc"', '"zabc"', 2),
        (NUMBERED, '"abc"', '"cb"', 0),
        (NUMBERED, "range(2)", "range(3)", 3),
        (BEGIN_ALIKE, "def test_", "def test_chat_", 0),
        (BEGIN_ALIKE, "def test_cancel()", "class TestIt:\n    def test_cancel(self)", 0),
    ],
    ids=["case inserted", "case removed", "sample added", "same first call", "into a class"],
)
def test_rearranged_tests_pay_only_for_what_is_new(project, server, tests, old, new, paid):
    project.write("test_it.py", HEAD + tests)
    project.pytest("--record").expect(0)
    server.forget()
    project.edit("test_it.py", old, new)

    project.pytest("--record").expect(0)

    project.pytest().expect(0)
    assert len(server.requests) == paid


def test_a_new_parameter_does_not_borrow_the_set_up_of_another(project, server):
    tests = """
    import uuid
    from agentroute import recorded

    @recorded
    def new_cart(): return uuid.uuid4().hex

    @pytest.mark.parametrize("case", [[letter] for letter in "a"])
    def test_it(case): agent.run(new_cart())
    """
    project.write("test_it.py", HEAD + tests)
    project.pytest("--record").expect(0)
    project.edit("test_it.py", 'in "a"', 'in "ab"')

    project.pytest("--record").expect(0)

    assert len(server.requests) == 2


def test_a_renamed_test_takes_over_a_conflicted_cassette_also_when_it_is_rerun(project, server):
    tests = """
    tries = []
    def test_old(): agent.run("one"); tries.append(1)
    """
    project.write("test_it.py", HEAD + tests)
    project.pytest("--record").expect(0)
    conflict = "<<<<<<< ours\n# a\n=======\n# b\n>>>>>>> theirs\nend: true"
    project.edit("cassettes/test_it/test_old.yaml", "end: true", conflict)
    project.edit("test_it.py", "test_old", "test_new")
    project.edit("test_it.py", "append(1)", "append(1); assert len(tries) == 2")

    project.pytest("--record", "--reruns=1", plugins=["pytest_rerunfailures"]).expect(0)

    assert len(server.requests) == 1
    assert project.cassettes() == ["test_it/test_new.yaml"]


def test_prune_keeps_the_cassette_of_a_method_that_is_added_to_its_class(project, server):
    tests = """
    class TestIt: pass
    def ask(self): agent.run("one")
    TestIt.test_a = ask
    """
    project.write("test_it.py", HEAD + tests)
    project.pytest("--record").expect(0)

    assert "0 unused cassettes" in project.command("cassette", "prune").text
