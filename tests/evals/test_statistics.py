"""The fixed expected values come from scipy and statsmodels."""

from fractions import Fraction
from math import comb

import pytest

from agentroute_harness.evals.statistics import paired_p_value, pass_all_k, pass_at_k, wilson_interval
from tests.support.server import last_text


def close(value):
    return pytest.approx(value, abs=1e-6)


@pytest.mark.parametrize(
    ("passes", "cases", "interval"),
    [
        (8, 10, (0.490162, 0.943318)),
        (10, 10, (0.722467, 1)),
        (0, 10, (0, 0.277533)),
        (45, 50, (0.786398, 0.956524)),
    ],
)
def test_wilson_interval(passes, cases, interval):
    assert wilson_interval(passes / cases, cases) == close(interval)


@pytest.mark.parametrize(
    ("counts", "chances"), [((10, 7, 3), (0.991667, 0.291667)), ((5, 2, 2), (0.7, 0.1)), ((5, 4, 5), (1, 0))]
)
def test_pass_at_k_and_pass_all_k(counts, chances):
    assert (pass_at_k(*counts), pass_all_k(*counts)) == close(chances)


@pytest.mark.parametrize(
    ("broken", "fixed", "p"), [(4, 0, 0.0625), (5, 0, 0.03125), (8, 1, 0.01953125), (0, 0, 1)]
)
def test_the_paired_test_with_one_repeat(broken, fixed, p):
    assert paired_p_value(map(Fraction, [1] * broken + [-1] * fixed + [0] * 20)) == close(p)


def test_a_large_paired_test_is_sampled_with_a_fixed_seed():
    drops = [Fraction(1)] * 1040 + [Fraction(-1)] * 960
    exact = sum(comb(2000, k) for k in range(1040, 2001)) / 2**2000

    assert paired_p_value(drops) == paired_p_value(drops[::-1]) == pytest.approx(exact, abs=0.002)


def test_the_figures_of_repeats_through_the_command(evals, server):
    def passing(counts):
        left = {f"say {n}": passes for n, passes in enumerate(counts)}

        def answer(request):
            left[last_text(request)] -= 1
            return last_text(request) if left[last_text(request)] >= 0 else "no"

        return answer

    evals.suite(cases="echoes(8)", repeats=5)
    server.answer = passing([4, 5, 2, 3, 3, 4, 5, 2])

    evals.run(1, "--rerecord", "--concurrency", "1")

    figures = evals.figures
    assert [figures["pass_rate"], *figures["interval"], figures["pass_all_k"][1]] == close(
        [0.7, 0.366166, 0.904071, 0.5]
    )
    assert (figures["passes"], figures["rounds"], evals.findings) == (28, 5, {"failing": ["c2", "c7"]})
