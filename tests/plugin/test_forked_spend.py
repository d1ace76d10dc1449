"""What a forked process pays for, in a cassette of its own, is in the run's total."""

import os

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

FORKING = """
import multiprocessing, os, warnings
from agentroute import Agent
from agentroute_harness import Case, Suite, checks, use_cassette

def ask(name):
    with use_cassette(f"{name}.yaml"):
        Agent("clerk", model="m").run(name)
        if name == "dies":
            os._exit(1)

def in_forks(*names):
    forks = [multiprocessing.get_context("fork").Process(target=ask, args=[name]) for name in names]
    with warnings.catch_warnings(action="ignore"):
        for fork in forks:
            fork.start()
            fork.join()
    return "Done."
"""


@pytest.mark.parametrize("flags", [[], ["-p", "xdist", "-n", "1"]], ids=["alone", "xdist"])
def test_under_pytest(project, server, flags):
    tests = """
import pytest

@pytest.fixture(scope="module")
def wide():
    yield in_forks("setup")
    in_forks("teardown")

def test_forks(wide):
    in_forks("a", "dies")

def test_does_not():
    ask("b")
"""
    project.write("test_it.py", FORKING + tests)

    assert "5 recorded, $0.005 spent" in project.pytest("--record", *flags).expect(0).text
    assert "0 recorded, $0.00 spent" in project.pytest("--record", *flags).expect(0).text
    assert len(server.requests) == 5


@pytest.mark.parametrize("workers", ["1", "2"])
def test_in_an_eval(project, server, workers):
    cases = "cases=[*map(Case, 'ab', 'ab')]"
    suite = f"suite = Suite('s', target=in_forks, {cases}, checks=[checks.Contains('Done')])"
    project.write("evals/forking.py", FORKING + suite)
    text = project.agentroute("eval", "--record", "--workers", workers).text

    assert "Spent now: $0.002 on 2 calls." in text
    assert len(server.requests) == 2
