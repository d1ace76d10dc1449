"""One sample of a case as the page's script shows it: its checks, its figures and its conversation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from agentroute.usage import Usage

from ...evals.outcome import CheckResult
from ...evals.results import Attempt
from ...evals.results.history import EarlierSample
from ...text import count, money, visible
from ...transcript.text import call_text, run_title
from ...transcript.view import TracedRun

_Entry = list[str]
"""Who spoke, what they said, and a note."""


def sample_data(attempt: Attempt, place: int, repeats: int) -> dict[str, Any]:
    """`place` counts from 0. Those beyond the repeats are the further samples that the gate asked for."""
    if place >= repeats:
        title = f"Further sample {place - repeats + 1}"
    else:
        title = f"Repeat {place + 1}" if repeats > 1 else "First sample"
    return {
        "title": title,
        "status": attempt.status,
        "output": visible(attempt.output or ""),
        "error": visible(attempt.error or ""),
        "checks": [_check(check) for check in attempt.checks],
        "facts": list(_facts(attempt)),
        "entries": _conversation(attempt.runs),
    }


def earlier_data(earlier: EarlierSample) -> dict[str, Any]:
    """The same fields as a sample has. A baseline keeps only the names of the checks that failed."""
    source = f"From commit {earlier.commit}" if earlier.commit else "From the cassette on disk"
    return {
        "title": "Baseline",
        "status": "" if earlier.passed is None else "passed" if earlier.passed else "failed",
        "output": "",
        "error": "",
        "checks": [["failed", visible(name), "", ""] for name in earlier.failed_checks],
        "facts": [_turns(Usage.total(run.usage for run in earlier.runs)), visible(source)],
        "entries": _conversation(earlier.runs),
    }


def _check(check: CheckResult) -> list[str]:
    """Its verdict, name and reason, and a note."""
    verdict = "ungraded" if not check.has_verdict else "passed" if check.passed else "failed"
    notes = [
        "critical" if check.is_critical else "",
        "" if check.score is None else f"score {check.score:.3g}",
    ]
    return [verdict, visible(check.name), visible(check.reason), " · ".join(filter(None, notes))]


def _facts(attempt: Attempt) -> Iterator[str]:
    if attempt.usage.model_calls:
        yield _turns(attempt.usage)
    if attempt.judge_usage.model_calls:
        yield f"Judge: {_turns(attempt.judge_usage)}"
    if attempt.user_usage.model_calls:
        yield f"Simulated user: {_turns(attempt.user_usage)}"
    if attempt.out_of_turns:
        yield "The simulated user ran out of turns."


def _conversation(runs: list[TracedRun]) -> list[_Entry]:
    """The runs one after another. An agent is named only where it takes over."""
    entries, speaking = [], None
    for run in runs:
        if run_title(run) != speaking:
            speaking = run_title(run)
            entries.append(["agent", speaking, ""])
        entries += _entries(run)
    return entries


def _entries(run: TracedRun) -> Iterator[_Entry]:
    yield ["user", visible(run.prompt), ""]
    for step in run.steps:
        note = " · ".join(
            filter(None, (visible(step.model or ""), _tokens(step.usage), f"{step.seconds:,.1f} s"))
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


def _turns(usage: Usage) -> str:
    return f"{count(usage.model_calls, 'turn')} · {_tokens(usage)}"


def _tokens(usage: Usage) -> str:
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    cost = "cost unknown" if usage.cost is None else money(usage.cost)
    return f"{usage.input_tokens:,} in{cached}, {usage.output_tokens:,} out · {cost}"
