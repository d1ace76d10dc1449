"""A case as the page's script shows it: words that are ready to read, and numbers only to sort by."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from agentroute.usage import Usage

from ...evals.baseline.entry import BaselineCase
from ...evals.results import Attempt, CaseResult
from ...text import count, money, visible
from ...transcript.text import call_text, run_title
from ...transcript.view import TracedRun
from ..changes import is_cut_short, passes
from ..wording import NOTHING, number, signed


def case_data(case: CaseResult) -> dict[str, Any]:
    is_decided = case.decision != "undecided"
    turns_moved = [f"{case.turns_delta:+.3g}" if case.turns_delta else "", _tone(case, case.turns_delta)]
    cost_moved = [signed(case.cost_change), _tone(case, case.cost_delta)]
    return {
        "id": visible(case.id),
        "tags": [visible(tag) for tag in case.tags],
        "decision": case.decision,
        "change": "" if case.change == "same" else case.change or "",
        "flaky": case.is_flaky,
        "passes": passes(case) if is_decided and (len(case.attempts) > 1 or case.basis == "sampled") else "",
        "reason": visible(case.reason) if case.decision != "passed" else "",
        "turns": [case.turns, number(case.turns), *turns_moved] if is_decided else [None, NOTHING],
        "cost": [case.cost, money(case.cost), *cost_moved] if is_decided else [None, NOTHING],
        "seconds": [case.seconds, f"{case.seconds:,.1f} s"] if is_decided else [None, NOTHING],
        "tools": visible(case.tools),
        "input": visible(case.input),
        "expected": case.expected and visible(case.expected),
        "attempts": [_attempt(attempt) for attempt in case.attempts],
        "baseline": case.baseline and _baseline(case.baseline),
    }


def _tone(case: CaseResult, delta: float | None) -> str:
    return "plain" if is_cut_short(case, delta) else "bad" if (delta or 0) > 0 else "good"


def _baseline(old: BaselineCase) -> dict[str, str]:
    return {
        "decision": "passed" if old.passed else "failed",
        "passes": f"passed {old.passes} of {old.repeats}" if old.repeats > 1 else "",
        "turns": number(old.turns),
        "cost": money(old.cost),
        "tools": visible(old.tools),
        "output": visible(old.output),
    }


def _attempt(attempt: Attempt) -> dict[str, Any]:
    return {
        "status": attempt.status,
        "output": visible(attempt.output or ""),
        "error": visible(attempt.error or ""),
        "checks": [
            [check.passed, visible(check.name), visible(check.reason), _score(check.score)]
            for check in attempt.checks
        ],
        "judge": _usage(attempt.judge_usage) if attempt.judge_usage.model_calls else "",
        "runs": [[run_title(run), _run_usage(run), list(_entries(run))] for run in attempt.runs],
    }


def _entries(run: TracedRun) -> Iterator[list[str]]:
    """Who spoke, what they said, and a note."""
    yield ["user", visible(run.prompt), ""]
    for step in run.steps:
        note = " · ".join(
            filter(None, (visible(step.model or ""), _usage(step.usage), f"{step.seconds:,.1f} s"))
        )
        if step.text or not step.tool_calls:
            yield ["model", visible(step.text), note]
            note = ""
        for call in step.tool_calls:
            yield ["call", visible(call_text(call)), note]
            note = ""
            if call.result is not None:
                yield ["result", visible(call.result), "The tool did not run." if call.ran is False else ""]
        if step.error:
            yield ["error", visible(step.error), ""]
        if step.feedback:
            yield ["retry", visible(step.feedback), ""]
    if run.error and not (run.steps and run.steps[-1].error):
        yield ["error", visible(run.error), ""]


def _run_usage(run: TracedRun) -> str:
    usage = run.usage
    return f"{count(usage.model_calls, 'turn')} · {_usage(usage)}"


def _usage(usage: Usage) -> str:
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    cost = "cost unknown" if usage.cost is None else money(usage.cost)
    return f"{usage.input_tokens:,} in{cached}, {usage.output_tokens:,} out · {cost}"


def _score(score: float | None) -> str:
    return "" if score is None else f"score {score:.3g}"
