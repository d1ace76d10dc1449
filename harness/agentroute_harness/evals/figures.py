"""Working out the figures of a case and of a suite from the attempts."""

from __future__ import annotations

from collections import Counter, defaultdict
from statistics import fmean

from agentroute.usage import Usage

from ..cassettes.causes import total_cost
from .results import UNDECIDED, Attempt, CaseResult, Figures, RunResult, Spending, Totals, is_majority
from .statistics import pass_all_k, pass_at_k, wilson_interval


def settle_case(case: CaseResult) -> None:
    attempts = case.attempts
    repeats, usage = len(attempts), Usage.total(attempt.usage for attempt in attempts)
    open_attempts = [attempt for attempt in attempts if attempt.status in UNDECIDED]
    case.passes = sum(attempt.status == "passed" for attempt in attempts)
    case.decision = (
        "undecided" if open_attempts else "passed" if is_majority(case.passes, repeats) else "failed"
    )
    case.is_flaky = not open_attempts and 0 < case.passes < repeats
    case.reason = next((_reason(each) for each in open_attempts or attempts if each.status != "passed"), "")
    case.turns = usage.model_calls / repeats
    case.cost = _divide(usage.cost, repeats)
    case.seconds = round(sum(attempt.seconds for attempt in attempts) / repeats, 3)
    case.tools = ", ".join(call.name for run in attempts[0].runs for call in run.tool_calls)


def suite_figures(cases: list[CaseResult], repeats: int) -> Figures:
    decided = [case for case in cases if case.decision != "undecided"]
    passed = sum(case.decision == "passed" for case in decided)
    figures = Figures(len(cases), passed, len(decided) - passed, len(cases) - len(decided))
    if not decided:
        return figures
    attempts = [attempt for case in decided for attempt in case.attempts]
    by_passes = Counter(case.passes for case in decided)
    passes_per_round = sum(case.passes for case in decided) / repeats
    figures.pass_rate = passes_per_round / len(decided)
    figures.interval = wilson_interval(figures.pass_rate, len(decided))
    figures.pass_at_k, figures.pass_all_k = (
        [
            fmean([chance(repeats, passes, k) for passes in by_passes], list(by_passes.values()))
            for k in range(1, repeats + 1)
        ]
        for chance in (pass_at_k, pass_all_k)
    )
    figures.flaky = [case.id for case in decided if case.is_flaky]
    whole = Usage.total(attempt.usage for attempt in attempts)
    figures.total = _spending("all", whole, whole, repeats)
    figures.turns, figures.cost = figures.total.turns, figures.total.cost
    figures.cost_per_case = _divide(figures.cost, len(decided))
    figures.cost_per_pass = _divide(figures.cost, passes_per_round)
    figures.seconds = round(sum(case.seconds for case in decided), 3)
    figures.judge_cost = _divide(total_cost(attempt.judge_usage.cost for attempt in attempts), repeats)
    figures.unplayed = sum(attempt.unplayed for attempt in attempts)
    by_agent: defaultdict[str, Usage] = defaultdict(Usage)
    for attempt in attempts:
        for run in attempt.runs:
            by_agent[run.agent].add(run.usage)
    figures.by_agent = [_spending(agent, usage, whole, repeats) for agent, usage in by_agent.items()]
    return figures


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
        unplayed=sum(part.unplayed for part in parts),
    )


def _reason(attempt: Attempt) -> str:
    return attempt.error or "; ".join(
        f"{check.name}: {check.reason}" for check in attempt.checks if not check.passed
    )


def _spending(agent: str, usage: Usage, whole: Usage, repeats: int) -> Spending:
    return Spending(
        agent,
        turns=usage.model_calls / repeats,
        fresh_input_tokens=max(usage.input_tokens - usage.cached_tokens, 0) / repeats,
        cached_tokens=usage.cached_tokens / repeats,
        output_tokens=usage.output_tokens / repeats,
        cost=_divide(usage.cost, repeats),
        share=_divide(usage.cost, whole.cost),
    )


def _divide(cost: float | None, by: float | None) -> float | None:
    return round(cost / by, 12) if cost is not None and by else None
