"""A small, seeded part of `make bench-gate`. Its bounds leave room for the few trials."""

from statistics import fmean

import pytest

from benchmarks.gate.agents import cost_rises, solid_cases_fall, suite_falls, unchanged
from benchmarks.gate.populations import POPULATIONS
from benchmarks.gate.studies import red_share, reds_over_rounds

AIRLINE = "tau2 airline, GPT-4.1"


@pytest.mark.parametrize(("size", "trials"), [(10, 24), (100, 8)])
def test_an_unchanged_agent_seldom_fails_and_costs_little(size, trials):
    results = [red_share(name, size, unchanged, trials) for name in POPULATIONS]
    assert fmean(red for red, _ in results) <= 0.05
    assert fmean(passes for _, passes in results) <= (1.7 if size == 100 else 2.2)


@pytest.mark.parametrize(
    "edit", [solid_cases_fall(1, 0.0), solid_cases_fall(5, 0.2), suite_falls(0.1), cost_rises(0.25)]
)
def test_a_regression_is_caught(edit):
    caught, _ = red_share(AIRLINE, 100, edit, 16)
    assert caught >= 0.8


def test_accepting_keeps_false_alarms_rare_and_catches_slow_decay():
    assert fmean(map(fmean, reds_over_rounds(AIRLINE, 30, unchanged, 6))) <= 0.05
    assert all(map(any, reds_over_rounds(AIRLINE, 100, suite_falls(0.01), 2)))
