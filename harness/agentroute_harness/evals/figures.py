"""Working out the figures of a case and of a suite from the attempts."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from statistics import fmean, mode
from typing import NamedTuple

from agentroute.usage import Usage

from ..cassettes.causes import total_cost
from .baseline.entry import is_majority
from .results import (
    Attempt,
    CaseResult,
    Figures,
    JudgeResult,
    RunResult,
    Spending,
    SuiteResult,
    Totals,
)
from .statistics import pass_all_k, pass_at_k, wilson_interval
from .statistics.agreement import CorrectedRate, corrected_rate


class Passes(NamedTuple):
    """How many samples passed, of those that count towards a suite's pass rate."""

    passes: int
    samples: int

    @property
    def rate(self) -> float | None:
        return self.passes / self.samples if self.samples else None


def settle_case(case: CaseResult, *, is_in_doubt: bool) -> None:
    """Fill in a case's own figures. It passes when more than half of its samples do."""
    attempts = case.attempts
    samples, usage = len(attempts), Usage.total(attempt.usage for attempt in attempts)
    open_attempts = [attempt for attempt in attempts if not attempt.has_verdict]
    case.passes = sum(attempt.passed for attempt in attempts)
    reasons = [_reason(each) for each in open_attempts or attempts if not each.passed]
    case.reason = mode(reasons) if reasons else ""
    if critical := case.critical_failure:
        case.decision, case.reason = "failed", f"{critical.name}: {critical.reason}"
    elif open_attempts or is_in_doubt:
        case.decision = "undecided"
    else:
        case.decision = "passed" if is_majority(case.passes, samples) else "failed"
    case.is_flaky = case.decision != "undecided" and not open_attempts and 0 < case.passes < samples
    case.turns = usage.model_calls / samples
    case.cost = _divide(usage.cost, samples)
    case.seconds = round(sum(attempt.seconds for attempt in attempts) / samples, 3)
    case.tools = attempts[0].tools


def suite_figures(cases: list[CaseResult]) -> Figures:
    decided = [case for case in cases if case.decision != "undecided"]
    passed = sum(case.decision == "passed" for case in decided)
    figures = Figures(len(cases), passed, len(decided) - passed, len(cases) - len(decided))
    if not decided:
        return figures
    rounds = figures.rounds = min(len(case.attempts) for case in decided)
    attempts = [attempt for case in decided for attempt in case.attempts[:rounds]]
    by_passes = Counter(sum(each.passed for each in case.attempts[:rounds]) for case in decided)
    figures.passes = sum(by_passes.elements())
    passes_per_round = figures.passes / rounds
    figures.pass_rate = passes_per_round / len(decided)
    figures.interval = wilson_interval(figures.pass_rate, len(decided))
    figures.pass_at_k = _mean_chances(pass_at_k, by_passes, rounds)
    figures.pass_all_k = _mean_chances(pass_all_k, by_passes, rounds)
    figures.flaky = [case.id for case in decided if case.is_flaky]
    whole = Usage.total(attempt.usage for attempt in attempts)
    figures.total = _spending("all", whole, whole, rounds)
    figures.turns, figures.cost = figures.total.turns, figures.total.cost
    figures.cost_per_case = _divide(figures.cost, len(decided))
    figures.cost_per_pass = _divide(figures.cost, passes_per_round)
    figures.seconds = round(sum(case.seconds for case in decided), 3)
    judges = Usage.total(attempt.judge_usage for attempt in attempts)
    users = Usage.total(attempt.user_usage for attempt in attempts)
    figures.judge_cost, figures.judge_turns = _divide(judges.cost, rounds), judges.model_calls / rounds
    figures.user_cost, figures.user_turns = _divide(users.cost, rounds), users.model_calls / rounds
    figures.unplayed = sum(attempt.unplayed for attempt in attempts)
    by_agent: defaultdict[str, Usage] = defaultdict(Usage)
    for attempt in attempts:
        for run in attempt.runs:
            by_agent[run.agent].add(run.usage)
    figures.by_agent = [_spending(agent, usage, whole, rounds) for agent, usage in by_agent.items()]
    return figures


def counted_passes(case: CaseResult, suite: SuiteResult) -> Passes:
    """A case's part in its suite's pass rate, which leaves further samples out."""
    counted = [] if case.decision == "undecided" else case.attempts[: suite.figures.rounds]
    return Passes(sum(attempt.passed for attempt in counted), len(counted))


def passes_by_tag(suite: SuiteResult) -> dict[str, Passes]:
    """The pass rate of each tag that a decided case has, from the same samples as the suite's."""
    passes, samples = Counter[str](), Counter[str]()
    for case in suite.cases:
        own = counted_passes(case, suite)
        for tag in set(case.tags):
            passes[tag] += own.passes
            samples[tag] += own.samples
    return {tag: Passes(passes[tag], number) for tag, number in samples.items() if number}


def rate_without_errors(judge: JudgeResult, suite: SuiteResult) -> CorrectedRate | None:
    """The suite's pass rate, corrected for the errors of one judge. The suite's figures must be there."""
    figures = suite.figures
    if figures.pass_rate is None or not judge.agreement.labels:
        return None
    decided = [case for case in suite.cases if case.decision != "undecided"]
    attempts = [attempt for case in decided for attempt in case.attempts[: figures.rounds]]
    failures = ([name for name, passed in each.verdicts.items() if not passed] for each in attempts)
    return corrected_rate(
        judge.agreement,
        len(decided),
        passed=fmean(each.passed and judge.name in each.verdicts for each in attempts),
        failed=fmean(names == [judge.name] for names in failures),
        unjudged=fmean(each.passed and judge.name not in each.verdicts for each in attempts),
    )


def run_totals(run: RunResult) -> Totals:
    parts = [suite.figures for suite in run.suites]
    decided = (case for suite in run.suites for case in suite.cases if case.decision != "undecided")
    attempts = [attempt for case in decided for attempt in case.attempts]
    return Totals(
        cases=sum(part.cases for part in parts),
        passed=sum(part.passed for part in parts),
        failed=sum(part.failed for part in parts),
        undecided=sum(part.undecided for part in parts),
        cost=total_cost(attempt.usage.cost for attempt in attempts),
        judge_cost=total_cost(attempt.judge_usage.cost for attempt in attempts),
        judge_turns=sum(attempt.judge_usage.model_calls for attempt in attempts),
        user_cost=total_cost(attempt.user_usage.cost for attempt in attempts),
        user_turns=sum(attempt.user_usage.model_calls for attempt in attempts),
        unplayed=sum(part.unplayed for part in parts),
    )


def _mean_chances(
    chance: Callable[[int, int, int], float], by_passes: Counter[int], rounds: int
) -> list[float]:
    """pass@k or pass^k for each k, as a mean over the cases. `by_passes` counts those by their passes."""
    return [
        fmean([chance(rounds, passes, k) for passes in by_passes], list(by_passes.values()))
        for k in range(1, rounds + 1)
    ]


def _reason(attempt: Attempt) -> str:
    return attempt.error or "; ".join(
        f"{check.name}: {check.reason}" for check in attempt.checks if not check.passed
    )


def _spending(agent: str, usage: Usage, whole: Usage, rounds: int) -> Spending:
    return Spending(
        agent,
        turns=usage.model_calls / rounds,
        fresh_input_tokens=max(usage.input_tokens - usage.cached_tokens, 0) / rounds,
        cached_tokens=usage.cached_tokens / rounds,
        output_tokens=usage.output_tokens / rounds,
        cost=_divide(usage.cost, rounds),
        share=_divide(usage.cost, whole.cost),
    )


def _divide(cost: float | None, by: float | None) -> float | None:
    return round(cost / by, 12) if cost is not None and by else None
