"""The figures on people's labels use those of ehsk/OpenQA-eval (MIT), beside GPT-4's verdicts."""

import csv
import random
from statistics import fmean

import pytest

from agentroute_harness.evals.statistics.agreement import Agreement, corrected_rate


@pytest.fixture(scope="module")
def pairs(public_data):
    with (public_data / "judge-labels.csv").open(encoding="utf-8") as file:
        return [(row["human"] == "1", row["verdict"] == "1") for row in csv.DictReader(file)]


def test_a_worked_example():
    agreement = Agreement(true_passes=45, false_failures=5, false_passes=10, true_failures=40)

    corrected = corrected_rate(agreement, 200, passed=0.55, failed=0.45)

    assert (agreement.sensitivity, agreement.specificity, agreement.kappa) == pytest.approx((0.9, 0.8, 0.7))
    assert corrected.rate == pytest.approx(0.5)
    assert corrected.interval == pytest.approx((0.3510, 0.6425), abs=1e-4)


@pytest.mark.parametrize("counts", [(5, 5, 5, 5), (1, 9, 9, 1), (9, 1, 0, 0), (0, 0, 0, 0)])
def test_no_rate_is_corrected_by_a_judge_that_is_not_shown_to_beat_chance(counts):
    assert corrected_rate(Agreement(*counts), 50, passed=0.5, failed=0.5) is None


def test_a_rate_stays_within_what_the_other_checks_allow():
    corrected = corrected_rate(Agreement(8, 2, 0, 10), 100, passed=0.4, failed=0.0, unjudged=0.1)

    assert corrected.rate == 0.5


def test_the_agreement_of_a_real_judge(pairs):
    agreement = Agreement.of(pairs)

    rates = (agreement.sensitivity, agreement.specificity, agreement.kappa)
    assert (agreement.labels, *(round(rate, 2) for rate in rates)) == (1487, 0.83, 0.87, 0.70)


@pytest.mark.parametrize(
    ("labels", "cases", "other_checks_pass"), [(20, 50, 1), (50, 500, 1), (300, 100, 1), (100, 200, 0.7)]
)
@pytest.mark.parametrize("labels_are_of_this_run", [False, True])
def test_the_interval_covers_the_truth(pairs, labels, cases, other_checks_pass, labels_are_of_this_run):
    truth, draw, covered = fmean(label for label, _ in pairs) * other_checks_pass, random.Random(0), []
    for _ in range(1000):
        sample = draw.choices(pairs, k=cases + labels)
        labelled = sample[:labels] if labels_are_of_this_run else sample[cases:]
        rulings = [ruling for _, ruling in sample[:cases] if draw.random() < other_checks_pass]
        passed, failed = rulings.count(True) / cases, rulings.count(False) / cases
        if corrected := corrected_rate(Agreement.of(labelled), cases, passed=passed, failed=failed):
            covered.append(corrected.interval[0] <= truth <= corrected.interval[1])

    assert len(covered) > 990
    assert fmean(covered) >= 0.93
