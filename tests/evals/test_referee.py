"""The gate's statistics, driven as the runner drives them."""

from itertools import cycle, islice
from random import Random

import pytest

from agentroute_harness.evals.statistics import Evidence, Referee, Rules, Sample, Spread, Tally, evidence_from

GOOD = Sample(True, {"answer": True, "tone": True}, 2, 0.01)
BAD = Sample(False, {"answer": False, "tone": True}, 2, 0.01)
WORSE = Sample(False, {"answer": False, "tone": False}, 2, 0.01)
CRASH = Sample(False, {}, 2, 0.01)


def priced(cost, turns=2):
    return Sample(True, GOOD.checks, turns, cost)


def baseline_of(size, samples=5, **special):
    """Cases c0, c1... that always passed, but for those given their own samples."""
    return {f"c{index}": evidence_from(special.get(f"c{index}", [GOOD] * samples)) for index in range(size)}


def take(wanted_of, samples, usual=GOOD, **scripts):
    """Give each case what is wanted from its script, which repeats."""
    while wanted := wanted_of(samples):
        for case_id, more in wanted.items():
            script = cycle(scripts.get(case_id, [usual]))
            samples[case_id] = list(islice(script, len(samples[case_id]) + more))
    return samples


def gate(baseline, rules=None, usual=GOOD, **scripts):
    referee = Referee(baseline, rules or Rules())
    samples = take(referee.wanted, {case_id: [] for case_id in baseline}, usual, **scripts)
    return referee, samples, referee.verdict(samples)


@pytest.mark.parametrize("held", [1, 2, 5, 40])
@pytest.mark.parametrize("size", [1, 2, 10, 30, 300])
class TestDeterministicAgent:
    def test_no_change_costs_one_pass(self, size, held):
        _, samples, verdict = gate(baseline_of(size, held))
        assert verdict.is_complete and not verdict.failed
        assert {len(own) for own in samples.values()} == {1}
        assert {case.change for case in verdict.cases.values()} == {"same"}
        assert verdict.solid_cases == size

    def test_a_break_is_named_with_its_check_and_no_other_case_pays(self, size, held):
        _, samples, verdict = gate(baseline_of(size, held), c0=[BAD])
        assert verdict.failed and verdict.broken == ["c0"] and not verdict.pass_rate.failed
        case = verdict.cases["c0"]
        assert (case.passed.before, case.passed.after) == (Tally(held, held), Tally(0, len(samples["c0"])))
        assert {name: check.change for name, check in case.checks.items()} == {
            "answer": "broken",
            "tone": "same",
        }
        assert sum(map(len, samples.values())) == size - 1 + case.samples

    def test_a_fix_takes_five_samples_at_most(self, size, held):
        _, samples, verdict = gate(baseline_of(size, held, c0=[BAD] * held))
        assert verdict.fixed == ["c0"] and not verdict.failed
        assert len(samples["c0"]) <= 5

    def test_a_failing_case_can_break_in_a_new_way(self, size, held):
        *_, verdict = gate(baseline_of(size, held, c0=[BAD] * held), c0=[WORSE])
        assert verdict.broken == ["c0"]
        assert verdict.cases["c0"].checks["tone"].change == "broken"

    @pytest.mark.parametrize(("cost", "failed"), [(0.011, False), (0.0111, True), (0.005, False)])
    def test_cost_fails_just_past_its_tolerance(self, size, held, cost, failed):
        *_, verdict = gate(baseline_of(size, held), usual=priced(cost))
        assert (verdict.failed, verdict.cost.failed, verdict.turns.failed) == (failed, failed, False)
        assert (verdict.cost.before, verdict.cost.after) == pytest.approx((0.01 * size, cost * size))

    def test_one_case_that_takes_far_more_turns_is_the_only_one_sampled_again(self, size, held):
        _, samples, verdict = gate(baseline_of(size, held), c0=[priced(0.01, turns=2 + size)])
        assert verdict.turns.failed and verdict.turns.movers == ["c0"]
        assert all(len(own) == 1 for case_id, own in samples.items() if case_id != "c0")


@pytest.mark.parametrize(("held", "most"), [(5, 5), (1, 8)])
def test_a_suite_that_fell_names_its_cases_without_long_runs(held, most):
    _, samples, verdict = gate(baseline_of(100, held), usual=BAD)
    assert verdict.pass_rate.failed and len(verdict.broken) == 100
    assert {len(own) for own in samples.values()} == {most}


def test_one_failure_is_noise_and_its_extra_samples_do_not_move_the_rate():
    referee, samples, verdict = gate(baseline_of(100), c0=[BAD] + [GOOD] * 9)
    assert not verdict.failed and verdict.cases["c0"].change == "noise" and len(samples["c0"]) > 1
    assert (verdict.pass_rate.before, verdict.pass_rate.after) == pytest.approx((1.0, 0.99))
    assert referee.absorb(samples)["c0"].passed == Tally(5, 6)


def test_a_change_is_noise_only_where_something_varies():
    varied = [priced(cost) for cost in (0.008, 0.012, 0.01, 0.009, 0.011)]
    *_, verdict = gate(baseline_of(50, c0=varied), c0=[priced(0.0105)], c1=[BAD] + [GOOD] * 9)
    assert verdict.cost.is_noise and verdict.pass_rate.is_noise and not verdict.turns.is_noise
    *_, verdict = gate(baseline_of(2), c0=[priced(0.0105)], c1=[BAD])
    assert not verdict.cost.is_noise and not verdict.pass_rate.is_noise


def test_a_case_that_crashes_is_broken():
    *_, verdict = gate(baseline_of(3), c0=[CRASH])
    assert verdict.broken == ["c0"] and verdict.cases["c0"].checks == {}


def test_a_released_baseline_has_no_checks_and_no_spread():
    released = {"c0": Evidence(Tally(3, 3), {}, Spread(2, None, 3), Spread(0.01, None, 3))}
    assert gate(released, usual=BAD)[2].broken == ["c0"]
    assert gate(released, usual=priced(0.02))[2].cost.failed
    referee, samples, _ = gate(released)
    evidence = referee.absorb(samples)["c0"]
    assert (evidence.passed, evidence.checks["tone"]) == (Tally(4, 4), Tally(1, 1))


@pytest.mark.parametrize(("broken", "failed"), [(2, False), (4, False), (5, True)])
def test_broken_cases_that_are_allowed_fail_the_pass_rate_only_when_many(broken, failed):
    scripts = {f"c{index}": [BAD] for index in range(broken)}
    *_, verdict = gate(baseline_of(20), Rules(max_broken=None), **scripts)
    assert (len(verdict.broken), verdict.failed) == (broken, failed)


def test_rules_that_are_off_never_fail():
    off = Rules(alpha=None, max_broken=None, max_cost_increase=None, max_turns_increase=None)
    *_, verdict = gate(baseline_of(20), off, usual=Sample(False, BAD.checks, 9, 1.0))
    assert not verdict.failed and len(verdict.broken) == 20 and verdict.noticeable_drop is None


def test_a_strict_alpha_still_catches_what_never_varies():
    strict = Rules(alpha=1e-6)
    assert gate(baseline_of(1), strict, usual=BAD)[2].broken == ["c0"]
    assert gate(baseline_of(1), strict, usual=priced(0.02))[2].cost.failed


def test_an_unknown_cost_leaves_out_only_its_own_case():
    *_, verdict = gate(baseline_of(10), usual=priced(0.02), c0=[priced(None)])
    assert verdict.cost.failed and verdict.cost.before == pytest.approx(0.09)
    assert gate(baseline_of(2), usual=priced(None))[2].cost is None


def test_a_cost_that_was_nothing_can_rise():
    assert gate(baseline_of(1, c0=[priced(0.0)] * 5))[2].cost.failed


def test_cases_that_were_not_sampled_count_as_unchanged():
    referee = Referee(baseline_of(10), Rules())
    verdict = referee.verdict(take(referee.wanted, {"c0": []}, priced(0.015)))
    assert not verdict.failed and verdict.cost.after == pytest.approx(0.105)
    assert referee.verdict(take(referee.wanted, {"c0": []}, priced(0.03))).cost.failed
    assert referee.verdict({}).is_complete and referee.absorb({}) == {}


def test_repeats_are_taken_of_every_case():
    _, samples, verdict = gate(baseline_of(10), Rules(repeats=4), c0=[GOOD, GOOD, BAD, GOOD])
    assert len(samples["c1"]) == 4 and verdict.cases["c0"].rate == 0.75


def test_samples_that_are_cut_short_give_no_pass_but_keep_a_certain_break():
    referee = Referee(baseline_of(3), Rules())
    assert not referee.verdict({"c0": [BAD], "c1": [GOOD], "c2": [GOOD]}).is_complete
    verdict = referee.verdict({"c0": [BAD] * 13, "c1": [GOOD], "c2": []})
    assert verdict.broken == ["c0"] and not verdict.is_complete


def test_shards_of_a_deterministic_suite_take_all_that_the_merge_wants():
    baseline, scripts = baseline_of(8), {"c0": [BAD], "c1": [priced(0.018)], "c6": [priced(0.011)]}
    merged = {}
    for ids in (["c0", "c1", "c2", "c3"], ["c4", "c5", "c6", "c7"]):
        referee = Referee(baseline, Rules())
        merged |= take(
            lambda own, shard=referee: shard.wanted(own, partial=True), {key: [] for key in ids}, **scripts
        )
    assert Referee(baseline, Rules()).verdict(merged) == gate(baseline, **scripts)[2]


@pytest.mark.parametrize(("cost", "most"), [(0.0101, 1), (0.005, 2)])
def test_a_shard_pays_little_for_a_steady_change_in_cost_that_cannot_fail(cost, most):
    referee = Referee(baseline_of(20), Rules())
    samples = take(lambda own: referee.wanted(own, partial=True), {"c0": [], "c1": []}, priced(cost))
    assert len(samples["c0"]) == most


@pytest.mark.parametrize("seed", range(12))
def test_the_verdict_ignores_order_surplus_samples_and_earlier_questions(seed):
    random = Random(seed)

    def runs(rate, count):
        passes = [random.random() < rate for _ in range(count)]
        return [
            Sample(one, {"answer": one}, random.randint(1, 5), random.lognormvariate(0, 1)) for one in passes
        ]

    rates = {f"c{index}": random.choice([0.3, 0.8, 1.0]) for index in range(15)}
    baseline = {case_id: evidence_from(runs(rate, 5)) for case_id, rate in rates.items()}
    scripts = {case_id: runs(rate * random.choice([0.1, 1, 1, 1, 1]), 40) for case_id, rate in rates.items()}
    referee, samples, verdict = gate(baseline, **scripts)
    assert (
        Referee(dict(reversed(baseline.items())), Rules()).verdict(dict(reversed(scripts.items()))) == verdict
    )
    assert not referee.verdict({case_id: [] for case_id in rates}).is_complete
    assert referee.verdict(samples) == verdict


class TestAccepting:
    def accept(self, baseline, usual=GOOD, top_up=True, **scripts):
        referee, samples, _ = gate(baseline, usual=usual, **scripts)
        if top_up:
            take(referee.wanted_to_accept, samples, usual, **scripts)
        return referee.absorb(samples)

    def test_evidence_grows_up_to_a_limit(self):
        baseline = baseline_of(2, samples=1)
        sizes = []
        for _ in range(40):
            baseline = self.accept(baseline)
            sizes.append(baseline["c0"].passed.samples)
        assert sizes[:3] == [5, 6, 7] and sizes[-2:] == [40, 40]
        assert baseline["c0"].cost == Spread(0.01, 0.0, 40)

    def test_a_confirmed_change_starts_only_that_case_afresh(self):
        accepted = self.accept(baseline_of(3, c1=[BAD] * 5), c0=[BAD])
        assert [evidence.passed.rate for evidence in accepted.values()] == [0, 1, 1]
        assert accepted["c2"].passed == Tally(6, 6)

    @pytest.mark.parametrize("top_up", [True, False])
    @pytest.mark.parametrize("usual", [BAD, priced(0.02), priced(0.01, turns=3)])
    def test_an_accepted_failure_does_not_stay_red(self, usual, top_up):
        baseline = baseline_of(30, samples=20)
        assert gate(baseline, usual=usual)[2].failed
        assert not gate(self.accept(baseline, usual, top_up), usual=usual)[2].failed

    def test_a_saving_is_locked_in(self):
        assert gate(self.accept(baseline_of(1), priced(0.005), top_up=False))[2].cost.failed

    @pytest.mark.parametrize("top_up", [True, False])
    @pytest.mark.parametrize("cost", [0.005, 0.015])
    def test_one_case_whose_cost_moved_starts_its_cost_afresh(self, cost, top_up):
        accepted = self.accept(baseline_of(100), top_up=top_up, c0=[priced(cost)])
        assert accepted["c0"].cost.mean == cost and accepted["c0"].passed.samples > 5
        assert accepted["c1"].cost.samples == 6

    def test_a_freak_run_does_not_replace_a_spread(self):
        usual = [priced(cost) for cost in (0.009, 0.01, 0.011, 0.01, 0.01)]
        accepted = self.accept(baseline_of(100, c0=usual), c0=[priced(0.04), *usual])
        assert (accepted["c0"].cost.mean, accepted["c0"].cost.samples) == (pytest.approx(0.015), 6)

    def test_a_case_accepted_by_name_keeps_its_new_cost(self):
        referee = Referee(baseline_of(9, c0=[priced(0.01), priced(0.02)] * 3), Rules())
        assert referee.absorb({"c0": [priced(10.0)]}, partial=True)["c0"].cost.mean == 10.0

    def test_small_rises_cannot_creep_past_the_tolerance(self):
        baseline = self.accept(baseline_of(3), priced(0.0108))
        assert gate(baseline, usual=priced(0.0116))[2].cost.failed

    def test_pooled_spreads_are_those_of_all_the_samples(self):
        samples = [priced(cost) for cost in (1.0, 2.0, 4.0, 8.0, 3.0)]
        pooled = evidence_from(samples[:4]).cost + evidence_from(samples[4:]).cost
        assert (pooled.mean, pooled.sd, pooled.samples) == pytest.approx((3.6, 7.3**0.5, 5))
