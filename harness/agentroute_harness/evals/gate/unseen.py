"""A suite in which the harness saw no model call. Its target may have made any number, out of our sight.

One case with no call proves nothing of the kind, since an agent may answer from a cache or a rule. So this is
decided for the suite as a whole, and decided again when its shards are merged.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from agentroute.usage import Usage

from ..errors import ErrorSuite
from ..grading import status_of
from ..outcome import HOW_TO_BE_SEEN, CheckResult
from ..results import Attempt, Finding, SuiteResult

_GRADED = ("passed", "failed", "ungraded")


def withhold_blind_verdicts(suite: SuiteResult) -> None:
    """Set `suite.is_unseen`, and take back the verdicts on its calls if so. Otherwise they are restored."""
    suite.is_unseen = _is_unseen(suite)
    advice = f"Run the whole suite. If that shows none either: {HOW_TO_BE_SEEN}"
    if suite.is_partial:
        reason = f"no model call was seen in these cases. {advice}"
    else:
        reason = f"no model call was seen in the whole suite. {HOW_TO_BE_SEEN}"
    for case in suite.cases:
        case.attempts = [_regraded(attempt, reason if suite.is_unseen else None) for attempt in case.attempts]


def unseen_findings(suite: SuiteResult, *, is_fresh: bool) -> Iterator[Finding]:
    """A finding for an unseen suite if a flag or the baseline, and not only a check, depends on its calls."""
    if not suite.is_unseen:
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


def _regraded(attempt: Attempt, reason: str | None) -> Attempt:
    """`attempt` with no verdict on its calls, for `reason`. With None it is as it was first graded."""
    was_withheld = any(check.withheld for check in attempt.checks)
    if attempt.status not in _GRADED or attempt.error or not (reason or was_withheld):
        return attempt
    checks = [_restored(check) for check in attempt.checks]
    if reason:
        checks = [_withheld(check, reason) if check.reads_calls else check for check in checks]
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
