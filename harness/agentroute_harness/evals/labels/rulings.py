"""Running a suite's judges on its labelled outcomes. They are given the evidence, and never the label."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from agentroute.blocking import run_blocking
from agentroute.errors import ErrorModel
from agentroute.intercept import Halt
from agentroute.usage import Usage

from ...calls.runs import acting_as
from ...cassettes.cassette import Cassette
from ...cassettes.policy import CassettePolicy
from ...config import Config
from ...files import safe_name
from ..outcome import NoVerdict, Verdict
from ..results import JudgeResult
from ..suite import Suite
from .files import Question, judge_results, questions_of, read_labels, write_rulings

CASSETTE_FOLDER = "judges"


@dataclass(frozen=True)
class Checked:
    """How one suite's judges did on its labels. With a `problem` they did not finish, and nothing changed."""

    suite: Suite
    questions: list[Question]
    answers: dict[str, Verdict | NoVerdict]
    """By `Question.id`, with reasons that are free of secrets."""
    judges: list[JudgeResult]
    spent: Usage
    problem: str | None


def check_judges(suite: Suite, config: Config, policy: CassettePolicy) -> Checked:
    """Replay or record the judges' rulings, as `config` says, and save them for the reports."""
    questions = questions_of(suite, read_labels(suite))
    fair = list({question.id: question for question in questions if question.is_fair}.values())
    if not fair:
        return Checked(suite, questions, {}, judge_results(suite), Usage(), None)
    path = config.cassettes / CASSETTE_FOLDER / f"{safe_name(suite.name)}.yaml"
    cassette = Cassette(path, **config.cassette_options(), policy=policy)
    try:
        answers = run_blocking(lambda: _ask_all(fair, cassette, config.concurrency))
    except (Halt, ErrorModel) as error:
        result = cassette.close("stopped")
        problem = cassette.scrubber.text(str(result.error or error))
        return Checked(suite, questions, {}, [], result.spent, problem)
    except BaseException:
        cassette.close("stopped")
        raise
    result = cassette.close("passed")
    if result.error:
        return Checked(suite, questions, {}, [], result.spent, str(result.error))
    write_rulings(suite, {key: each.passed for key, each in answers.items() if isinstance(each, Verdict)})
    return Checked(suite, questions, answers, judge_results(suite), result.spent, None)


async def _ask_all(
    questions: Sequence[Question], cassette: Cassette, concurrency: int
) -> dict[str, Verdict | NoVerdict]:
    answers: dict[str, Verdict | NoVerdict] = {}
    failures: list[Exception] = []
    waiting = iter(questions)

    async def take_questions() -> None:
        # After a failure no new call begins, and those in flight land in the journal.
        while not failures and (question := next(waiting, None)):
            try:
                verdict = await question.judge.rule_on(question.label.evidence)
                answers[question.id] = Verdict(verdict.passed, cassette.scrubber.text(verdict.reason))
            except NoVerdict as error:
                answers[question.id] = NoVerdict(cassette.scrubber.text(str(error)))
            except (Halt, ErrorModel) as error:
                failures.append(error)

    with cassette.in_use(), acting_as("judge"):
        await asyncio.gather(*(take_questions() for _ in range(concurrency)))
    if failures:
        raise failures[0]
    return answers
