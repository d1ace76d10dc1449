"""Finding the recorded outcomes that have no label yet. No judge is run, so no verdict can be shown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from agentroute.blocking import run_blocking

from ...cassettes.policy import CassettePolicy
from ...config import Config
from ...files import digest
from ..attempt import run_attempt
from ..errors import ErrorSuite
from ..job import Job
from ..judge import Judge
from ..judge.evidence import JudgeEvidence, evidence_of
from ..outcome import Check, CheckResult, Outcome
from ..results import Status
from ..suite import Suite
from .files import Label, judges_by_case, outcome_id, questions_of, read_labels, write_labels


@dataclass(frozen=True)
class Unlabelled:
    """One recorded outcome, and one judge whose rubric it has not been labelled against."""

    suite: Suite
    case: str
    name: str
    judge: Judge
    evidence: JudgeEvidence

    def save(self, passed: bool, *, by_model: bool) -> None:
        """Write the label to its file, in place of any earlier answer to the same question."""
        label = Label(self.case, self.name, passed, by_model, self.judge.rubric, self.evidence)
        others = [other for other in read_labels(self.suite) if other.key != label.key]
        write_labels(self.suite, [*others, label])


class Backlog:
    """The outcomes of some jobs that wait for a label. Each job is replayed only as its turn comes.

    The order looks random and is the same each time, so that whoever stops early has labelled a fair sample.
    """

    def __init__(self, jobs: Sequence[Job], config: Config) -> None:
        suites = list(dict.fromkeys(job.suite for job in jobs))
        self._judges = {suite: judges_by_case(suite) for suite in suites}
        judged = [job for job in jobs if self._judges[job.suite][job.case.id]]
        self._jobs = sorted(judged, key=lambda job: (job.repeat, digest(job.owner)))
        self._config = config
        self._done = {
            (suite, question.name, question.label.outcome_id)
            for suite in suites
            for question in questions_of(suite, read_labels(suite))
        }
        self.unrecorded = 0
        """How many of the jobs so far had no recording that replays."""
        self.raised = 0
        """How many ended in an error. A judge is not asked about those, so they need no label."""

    @property
    def has_judges(self) -> bool:
        return bool(self._jobs)

    def __iter__(self) -> Iterator[Unlabelled]:
        for job in self._jobs:
            evidence = self._replay(job)
            if evidence is None:
                continue
            for name, judge in self._judges[job.suite][job.case.id].items():
                if (key := (job.suite, name, outcome_id(evidence))) not in self._done:
                    self._done.add(key)
                    yield Unlabelled(job.suite, job.case.id, name, judge, evidence)

    def _replay(self, job: Job) -> JudgeEvidence | None:
        found: list[JudgeEvidence] = []

        async def keep(outcome: Outcome, checks: Sequence[Check]) -> tuple[Status, list[CheckResult]]:
            found.append(evidence_of(outcome))
            return "passed", []

        attempt = run_blocking(lambda: run_attempt(job, self._config, "none", CassettePolicy(), grader=keep))
        if attempt.passed:
            return found[0]
        if attempt.cause and not attempt.cause.is_recordable:
            raise ErrorSuite(f"{job.case.id}: {attempt.error}")
        if attempt.status == "error":
            self.raised += 1
        else:
            self.unrecorded += 1
        return None
