import pytest

from agentroute_harness import assert_checks, checks
from evals.local_models import SMOL_1_7B
from evals.trips import TravelDeps, planner

pytestmark = pytest.mark.cassette(model=SMOL_1_7B)


def test_counts_nights(cassette):
    result = planner.run("I arrive on the 12th and leave on the 16th. How many nights?")

    assert_checks(result, cassette.trace, checks.Contains("4"), checks.MaxTurns(2))
    assert [(call.name, call.result) for call in cassette.trace.tool_calls] == [("nights_between", "4")]


def test_reads_the_profile_from_deps():
    result = planner.run("Look up my traveler profile. What is my home city?", deps=TravelDeps("Oslo", 900))

    assert "Oslo" in result.output
