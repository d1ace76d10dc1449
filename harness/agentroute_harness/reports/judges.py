"""The words for what is not the agent: how far each judge can be trusted, and what they and the user cost."""

from __future__ import annotations

from collections.abc import Iterator

from ..evals.results import Figures, JudgeResult, RunResult, SuiteResult, Totals
from ..evals.statistics.agreement import Agreement
from ..text import count, money, one_line


def suite_lines(suite: SuiteResult) -> list[str]:
    """For each judge: its agreement with the labels and the corrected pass rate, or that it is unchecked."""
    if suite.figures.pass_rate is None:
        return []
    return [" ".join([agreement_text(judge), *_correction(judge)]) for judge in suite.judges]


def run_lines(run: RunResult, most: int) -> list[str]:
    """The lines of every suite, each after its title, up to `most` of them. They hold the user's names."""
    lines = [f"{one_line(suite.title, 80)}: {line}" for suite in run.suites for line in suite_lines(suite)]
    return lines[:most] + ([f"... and {count(len(lines) - most, 'more judge')}"] if lines[most:] else [])


def agreement_text(judge: JudgeResult) -> str:
    name, agreement = one_line(judge.name, 60), judge.agreement
    waiting = count(judge.unchecked_labels, "label")
    if not agreement.labels:
        if judge.unchecked_labels:
            return f"{name} is unchecked as it is now, and has {waiting}. Run: agentroute judge check"
        return f"{name} is unchecked: it has no labels. Run: agentroute judge label"
    labels = count(agreement.labels, "label")
    if judge.model_labels == agreement.labels:
        labels += " (model-labelled)"
    elif judge.model_labels:
        labels += f" ({judge.model_labels:,} model-labelled)"
    text = f"{name}, checked on {labels}: {_rates(agreement)}."
    return f"{text} Left out: {waiting} with no ruling yet." if judge.unchecked_labels else text


def costs_apart(figures: Figures | Totals) -> list[str]:
    """The turns and cost of the judges and of the simulated user, which are no part of the agent's."""
    parts = [
        ("Judge", figures.judge_turns, figures.judge_cost),
        ("Simulated user", figures.user_turns, figures.user_cost),
    ]
    return [
        f"{name}, on top of that: {money(cost)} ({round(turns, 1):,.10g} turn{'' if turns == 1 else 's'})."
        for name, turns, cost in parts
        if turns
    ]


def _rates(agreement: Agreement) -> str:
    sensitivity = _share(agreement.sensitivity, "no label is a pass")
    specificity = _share(agreement.specificity, "no label is a failure")
    kappa = "unknown" if agreement.kappa is None else f"{agreement.kappa:.2f}"
    return f"sensitivity {sensitivity}, specificity {specificity}, kappa {kappa}"


def _share(rate: float | None, why_unknown: str) -> str:
    return f"unknown ({why_unknown})" if rate is None else f"{rate:.2f}"


def _correction(judge: JudgeResult) -> Iterator[str]:
    if judge.corrected:
        rate, (low, high) = judge.corrected.rate, judge.corrected.interval
        yield f"Pass rate corrected for its errors: {rate:.0%} (95% CI {low:.0%} to {high:.0%})."
    elif (kappa := judge.agreement.kappa) is not None and kappa <= 0:
        yield "It does no better than chance, so the pass rate cannot be corrected."
