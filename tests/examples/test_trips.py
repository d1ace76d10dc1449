import pytest
from hypothesis import given

from agentroute import ErrorBudget
from agentroute_harness import assert_checks, call, checks, say, scripts
from evals.local_model import SMOL_3B
from evals.trips import TravelDeps, planner

pytestmark = pytest.mark.cassette(model=SMOL_3B)
recorded_nights = pytest.mark.cassette("cassettes/examples/test_trips/test_counts_nights.yaml")

NIGHTS = "I arrive on the 12th and leave on the 16th. How many nights?"


def test_counts_nights(cassette):
    result = planner.run(NIGHTS)

    assert_checks(result, cassette.trace, checks.Contains("4"), checks.MaxTurns(2))
    assert [(call.name, call.result) for call in cassette.trace.tool_calls] == [("nights_between", "4")]


def test_reads_the_profile_from_deps():
    result = planner.run("Look up my traveler profile. What is my home city?", deps=TravelDeps("Oslo", 900))

    assert "Oslo" in result.output


@recorded_nights
def test_the_conversation_is_as_before(cassette, snapshot):
    planner.run(NIGHTS)

    assert cassette.trace == snapshot


@recorded_nights
def test_rides_out_a_rate_limit_and_a_cut_stream(faults):
    faults.rate_limit(at=1, retry_after=5).cut_stream(at=2)

    assert "4" in planner.run(NIGHTS).output
    assert len(faults.waits) == 2


def test_stops_at_its_budget(script):
    script(*[say(call("traveler_profile"), cost=0.06)] * 2)

    with pytest.raises(ErrorBudget):
        planner.run("Where do I live?", deps=TravelDeps("Oslo", 900))


@given(script=scripts(planner))
def test_no_call_crashes_a_tool_or_changes_the_profile(script):
    deps = TravelDeps("Oslo", 900)
    with script:
        planner.run("Plan my trip.", deps=deps)

    assert deps == TravelDeps("Oslo", 900)
