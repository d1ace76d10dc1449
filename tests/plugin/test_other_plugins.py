"""Subtests, reruns, and a pytest whose private parts have changed."""

from textwrap import dedent

import pytest

APP = """
    from agentroute import Agent
    agent = Agent("a", model="m")
"""


@pytest.mark.skipif(pytest.version_tuple < (9,), reason="Subtests came with pytest 9.")
def test_a_skipped_subtest_loses_no_recording(project, server):
    project.write("app.py", APP)
    project.write(
        "test_it.py",
        """
        import os, unittest, pytest
        from app import agent

        SKIPPED = os.environ["SKIPPED"]

        def test_fixture(subtests):
            for word in "abc":
                with subtests.test(word):
                    if word == SKIPPED:
                        pytest.skip()
                    assert agent.run(word).output == f"echo: {word}"

        class TestUnit(unittest.TestCase):
            def test_method(self):
                for word in "abc":
                    with self.subTest(word):
                        if word == SKIPPED:
                            self.skipTest("not today")
                        assert agent.run(word).output == f"echo: {word}"
        """,
    )

    for skipped in "ab":
        project.pytest("--record", env={"SKIPPED": skipped}).expect(0)

    assert "6 calls replayed" in project.pytest(env={"SKIPPED": ""}).expect(0).text
    assert len(server.requests) == 6


def test_a_rerun_asks_for_new_answers(project, server):
    server.script("wrong", "still wrong", "right")
    project.write("app.py", APP)
    project.write(
        "test_it.py", 'from app import agent\ndef test_it(): assert agent.run("Q").output == "right"'
    )

    project.pytest("--record", "--reruns", "3", plugins=["rerunfailures"]).expect(0)

    assert len(server.requests) == 3
    assert "right" in project.read("cassettes/test_it/test_it.yaml")


def test_no_private_attribute_of_pytest_is_needed(project):
    """Each is hidden from our code alone, as if pytest had renamed it."""
    project.write(
        "renamed.py",
        """
        import sys, pytest

        def hide(owner, name):
            def get(self):
                if sys._getframe(1).f_globals["__name__"].startswith("agentroute"):
                    raise AttributeError(name)
                return vars(self)[name]
            setattr(owner, name, property(get, lambda self, value: vars(self).update({name: value})))

        hide(pytest.Parser, "_anonymous")
        hide(pytest.Parser, "_groups")
        hide(pytest.Config, "_parser")
        hide(pytest.Function, "_fixtureinfo")
        """,
    )
    project.write(
        "test_it.py", "def test_plain(): pass\ndef test_ours(cassette): assert cassette.covers_http"
    )

    assert "2 passed" in project.pytest("--record", plugins=["renamed"]).expect(0).text


def test_pytest_does_not_compile_our_modules_again():
    from agentroute import loop
    from agentroute_harness.cassettes import session

    assert {type(module.__loader__).__name__ for module in (loop, session)} == {"SourceFileLoader"}


STOPS_EARLY = """
    import os, unittest, pytest
    from agentroute_harness import use_cassette
    from app import agent

    def ask(stop):
        agent.run("first")
        if os.environ["STOPS"]:
            stop("not on this machine")
        agent.run("second")

    def test_block():
        with use_cassette("cassettes/block.yaml"):
            ask(pytest.skip)

    @pytest.fixture
    def block():
        with use_cassette("cassettes/fixture.yaml"):
            yield

    def test_block_in_a_fixture(block): ask(pytest.skip)

    def test_xfail(): ask(pytest.xfail)

    @pytest.mark.xfail
    def test_marked_xfail(): ask(pytest.fail)

    @pytest.mark.xfail(True, reason="a known fault")
    def test_marked_xfail_through_a_block():
        with use_cassette("cassettes/marked.yaml"):
            ask(pytest.fail)

    @pytest.fixture
    def narrow(): ask(pytest.skip)

    @pytest.fixture(scope="module")
    def wide(): ask(pytest.skip)

    def test_narrow(narrow): pass

    def test_wide(wide): pass

    class TestUnit(unittest.TestCase):
        def setUp(self):
            self.enterContext(use_cassette("cassettes/unit.yaml"))

        def test_method(self): ask(self.skipTest)
"""


def test_a_skip_or_xfail_anywhere_saves_what_came_before_and_keeps_the_rest(project, server):
    project.write("app.py", APP)
    project.write("test_it.py", STOPS_EARLY)

    for stops in ("yes", "", "yes"):
        project.pytest("--record", env={"STOPS": stops}).expect(0)
        project.pytest(env={"STOPS": stops}).expect(0)

    assert "16 calls replayed" in project.pytest(env={"STOPS": ""}).expect(0).text
    assert len(server.requests) == 16


@pytest.mark.parametrize(
    "test",
    [
        """
        class TestUnit(unittest.TestCase):
            def setUp(self):
                self.enterContext(use_cassette("cassettes/own.yaml"))

            def test_method(self):
                assert agent.run("Hello").output != "bad"
        """,
        """
        def test_it():
            with use_cassette("cassettes/own.yaml"):
                if agent.run("Hello").output == "bad":
                    pytest.fail("A bad answer")
        """,
    ],
    ids=["setUp", "pytest.fail"],
)
def test_a_block_whose_test_fails_keeps_its_file_and_then_asks_anew(project, server, test):
    project.write("app.py", APP)
    imports = "import unittest, pytest; from agentroute_harness import use_cassette; from app import agent"
    project.write("test_it.py", imports + dedent(test))
    server.script("good", "bad", "better")
    project.pytest("--record").expect(0)
    good = project.read("cassettes/own.yaml")

    project.pytest("--rerecord").expect(1)
    assert project.read("cassettes/own.yaml") == good

    project.pytest("--rerecord").expect(0)
