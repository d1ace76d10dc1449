"""Model calls that the harness did not see: those of a whole suite, or of one attempt.

One case with no call proves nothing, since an agent may answer from a rule. It takes the other attempts to
tell, so this is decided for the suite as a whole, and decided again when its shards are merged.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from agentroute.usage import Usage

from ...text import count, one_line
from ...transcript.view import TracedRun
from ..answers import is_passage
from ..cached import TURN_IT_OFF
from ..errors import ErrorSuite
from ..grading import status_of
from ..outcome import HOW_TO_BE_SEEN, CheckResult
from ..results import Attempt, CaseResult, Finding, SuiteResult

_GRADED = ("passed", "failed", "ungraded")


class _Blindness(NamedTuple):
    """Why some of an attempt's verdicts cannot be trusted."""

    reason: str
    is_total: bool = False
    """Whether that goes for every check, and not only those on calls."""


_CACHED = _Blindness(f"it gave another sample's answer with no model call. {TURN_IT_OFF}", True)


def withhold_blind_verdicts(suite: SuiteResult) -> None:
    """Set `suite.is_unseen`, and take back each verdict that rests on unseen calls. Others are restored."""
    suite.is_unseen = _is_unseen(suite)
    if suite.is_unseen:
        blind = dict.fromkeys((case.id for case in suite.cases), _Blindness(_why_unseen(suite)))
    else:
        blind = _mixed_up_cases(suite.cases)
    for case in suite.cases:
        answers = {attempt.output for attempt in case.attempts if attempt.runs}
        case.attempts = [
            _regraded(attempt, _CACHED if _is_among(answers, attempt) else blind.get(case.id))
            for attempt in case.attempts
        ]


def unseen_findings(suite: SuiteResult, *, is_fresh: bool) -> Iterator[Finding]:
    """A finding if a flag or the baseline, and not only a check, depends on calls that were not seen."""
    if not suite.is_unseen:
        if cached := [case.id for case in suite.cases if _repeats_its_baseline(case)]:
            message = (
                f"{count(len(cached), 'case')} called no model, yet gave the model's answer in the baseline. "
                f"{TURN_IT_OFF} or, if a rule now gives that answer, --accept"
            )
            yield Finding("doubt", "undecided", message, cached)
        return
    has_called = not suite.is_partial and any(line.turns for line in (suite.baseline or {}).values())
    for applies, consequence in (
        (suite.model is not None, f"nothing was run on {suite.model}"),
        (suite.has_spend_cap, "--max-spend cannot be kept"),
        (is_fresh, "nothing shows that --fresh reached a live model"),
        (has_called, "its turns and cost cannot be compared with the baseline's"),
    ):
        if applies:
            yield Finding(
                "unseen", "undecided", f"no model call was seen, so {consequence}. {HOW_TO_BE_SEEN}"
            )
            return


def require_swapped_agents(suites: Sequence[SuiteResult]) -> None:
    """Refuse `--model AGENT=NAME` if no such agent ran in any suite, since it changed nothing."""
    swapped = {suite.swapped_agent for suite in suites if suite.swapped_agent}
    cases = [case for suite in suites for case in suite.cases]
    if not swapped or any(case.is_cut_short for case in cases):
        return
    ran = {run.agent for case in cases for attempt in case.attempts for run in attempt.runs}
    if absent := swapped - ran:
        raise no_such_agent(min(absent), ran)


def no_such_agent(name: str, ran: set[str]) -> ErrorSuite:
    names = ", ".join(sorted(ran)) or "none"
    return ErrorSuite(f"--model {name}=...: no agent of that name ran. Those that did: {names}.")


def _is_among(answers: set[str | None], attempt: Attempt) -> bool:
    """Whether `attempt` gave one of the model's `answers` without asking it."""
    return attempt.output in answers and _is_without_a_model(attempt)


def _why_unseen(suite: SuiteResult) -> str:
    if suite.is_partial:
        advice = f"Run the whole suite. If that shows none either: {HOW_TO_BE_SEEN}"
        return f"no model call was seen in these cases. {advice}"
    return f"no model call was seen in the whole suite. {HOW_TO_BE_SEEN}"


def _mixed_up_cases(cases: Sequence[CaseResult]) -> dict[str, _Blindness]:
    """By id, each case with no call whose call seems to be another's, and those that hold another's call."""
    silent = [case for case in cases if all(map(_is_without_a_model, case.attempts))]
    if not silent:
        return {}
    asked = [(case, attempt) for case in cases for attempt in case.attempts if attempt.runs]
    strays = [(case, run.prompt) for case, attempt in asked for run in _runs_on_another_input(case, attempt)]
    found = {}
    for case in silent:
        for holder, prompt in strays:
            if prompt == case.input or (is_passage(case.input) and case.input in prompt):
                found[case.id] = found[holder.id] = _Blindness(
                    f"the model call of {case.id} was recorded under {holder.id}, as when cases share a "
                    "process through a pipe. Start one in each case"
                )
    return found


def _runs_on_another_input(case: CaseResult, attempt: Attempt) -> list[TracedRun]:
    runs = [run for run in attempt.runs if not run.caller]
    # A simulated user may happen to say what is another case's input.
    if len(runs) < 2 or attempt.user_usage.model_calls:
        return []
    strays, own_texts = [], [case.input]
    for run in runs:
        if not any(text in run.prompt or run.prompt in text for text in own_texts):
            strays.append(run)
        elif run.output:  # A step of a pipeline may put the input into other words.
            own_texts.append(run.output)
    return strays


def _repeats_its_baseline(case: CaseResult) -> bool:
    line, first = case.baseline, case.attempts[0]
    if not (
        line and line.turns and is_passage(line.output or "") and all(map(_is_without_a_model, case.attempts))
    ):
        return False
    return one_line(first.output or "", len(line.output or "")) == line.output


def _is_without_a_model(attempt: Attempt) -> bool:
    """With a simulated user that tells nothing, since each conversation goes its own way."""
    return not (_shows_a_call(attempt) or attempt.error or attempt.user_usage.model_calls)


def _is_unseen(suite: SuiteResult) -> bool:
    attempts = [attempt for case in suite.cases for attempt in case.attempts]
    if any(map(_shows_a_call, attempts)):
        return False
    if suite.is_partial and (lines := suite.baseline) and any(line.turns for line in lines.values()):
        # The baseline shows that calls are seen, and may show that these cases make none.
        return any(case.id not in lines or lines[case.id].turns for case in suite.cases)
    return any(attempt.status in _GRADED for attempt in attempts)


def _shows_a_call(attempt: Attempt) -> bool:
    # A miss, an outage or the cap means that a call was seen, though it got no reply.
    return bool(attempt.runs) or attempt.usage != Usage() or attempt.status not in (*_GRADED, "error")


def _regraded(attempt: Attempt, blind: _Blindness | None) -> Attempt:
    """`attempt` without the verdicts that are `blind`. With None it is as it was first graded."""
    was_withheld = any(check.withheld for check in attempt.checks)
    if attempt.status not in _GRADED or attempt.error or not (blind or was_withheld):
        return attempt
    checks = [_restored(check) for check in attempt.checks]
    if blind:
        checks = [
            _withheld(check, blind.reason) if blind.is_total or check.reads_calls else check
            for check in checks
        ]
    return replace(attempt, checks=checks, status=status_of(checks))


def _withheld(check: CheckResult, reason: str) -> CheckResult:
    if not check.has_verdict:
        return check
    return replace(
        check, passed=False, has_verdict=False, reason=reason, withheld=(check.passed, check.reason)
    )


def _restored(check: CheckResult) -> CheckResult:
    if check.withheld is None:
        return check
    passed, reason = check.withheld
    return replace(check, passed=passed, has_verdict=True, reason=reason, withheld=None)
