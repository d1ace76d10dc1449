"""Choosing among candidates, driven as `agentroute compare` drives it."""

from collections import defaultdict
from statistics import fmean

import pytest

from agentroute_harness.evals.statistics import Contest, Sample
from benchmarks.gate.choosing import FIELDS, contests


def agent(cost, fails=()):
    return lambda case: Sample(case not in fails, {}, 1, cost)


def choose(size, today, margin=0.05, order=list, **candidates):
    agents = {None: today, **candidates}
    contest = Contest(order([str(case) for case in range(size)]), order(list(candidates)), margin=margin)
    samples = {side: defaultdict(list) for side in agents}
    while wanted := contest.wanted(samples):
        assert contest.choice(samples).recommended is None
        for (side, case_id), more in wanted.items():
            samples[side][case_id] += [agents[side](int(case_id))] * more
    return contest.choice(samples), {side: sum(map(len, own.values())) for side, own in samples.items()}


@pytest.mark.parametrize("size", [1, 3, 10, 100])
def test_the_cheapest_that_is_as_good_is_recommended(size):
    choice, _ = choose(size, agent(1.0), tiny=agent(0.1, range(size)), small=agent(0.25), medium=agent(0.5))
    assert choice.is_complete and choice.recommended == "small"
    small = choice.candidates["small"]
    assert (small.standing, small.saving, small.score.cost_per_pass) == ("within", 0.75, 0.25)
    assert choice.candidates["tiny"].standing == "worse"


def test_a_clear_loser_is_dropped_after_a_few_cases_wherever_they_are_in_the_dataset():
    choice, calls = choose(200, agent(1.0), bad=agent(0.1, range(40, 200)), good=agent(0.5))
    assert choice.recommended == "good" and calls["bad"] <= 20


def test_it_lists_the_cases_that_a_change_would_lose():
    choice, _ = choose(100, agent(1.0, [7]), cheap=agent(0.5, [1, 2, 3]))
    cheap = choice.candidates["cheap"]
    assert choice.recommended == "cheap" and cheap.confidence > 0.9
    assert (cheap.lost, cheap.gained, cheap.difference) == (["1", "2", "3"], ["7"], pytest.approx(-0.02))


@pytest.mark.parametrize(
    ("lost", "margin", "chosen"), [(1, 0.05, "cheap"), (2, 0.05, None), (2, 0.2, "cheap"), (1, 0, None)]
)
def test_the_margin_decides(lost, margin, chosen):
    assert choose(20, agent(1.0), margin, cheap=agent(0.5, range(lost)))[0].recommended == chosen


@pytest.mark.parametrize("other", [agent(2.0), agent(1.0), agent(None)])
def test_what_saves_nothing_that_was_seen_is_not_recommended(other):
    choice, _ = choose(50, agent(1.0), other=other)
    assert choice.recommended is None and choice.candidates["other"].standing == "within"


@pytest.mark.parametrize(
    ("today", "other", "chosen"), [(1.0, 1.0, "other"), (0.0, 0.0, "other"), (1.0, 2.0, None)]
)
def test_a_better_candidate_is_recommended_if_it_is_no_dearer(today, other, chosen):
    choice, _ = choose(50, agent(today, range(20)), other=agent(other))
    assert (choice.candidates["other"].standing, choice.recommended) == ("better", chosen)


def test_the_order_of_cases_and_candidates_plays_no_part():
    candidates = {"a": agent(0.5, [1]), "b": agent(0.5, [2]), "c": agent(0.1, range(15))}
    backwards = choose(30, agent(1.0), order=lambda items: items[::-1], **candidates)
    assert choose(30, agent(1.0), **candidates) == backwards


def test_noisy_candidates_are_chosen_well_for_half_the_price_of_five_repeats():
    results = [contests("tau2 airline, GPT-4.1", 100, field, 4) for field in FIELDS.values()]
    right, bad, passes = map(fmean, zip(*results, strict=True))
    assert right >= 0.8 and bad == 0 and passes <= 17.5
