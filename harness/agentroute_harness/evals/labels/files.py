"""A suite's labels, and its judges' rulings on them. Both files lie in `labels/`, beside the suite.

A label holds all that was shown to whoever gave it, so it stays true when the case is recorded again.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from agentroute.json_text import readable_json

from ...conflicts import conflict_sides, first_conflict_line
from ...files import digest, read_text, replace_file, safe_name, shown
from ..errors import ErrorSuite
from ..judge import Judge, judges_among
from ..judge.evidence import JudgeEvidence, is_evidence
from ..results import JudgeResult
from ..statistics.agreement import Agreement
from ..suite import Suite

T = TypeVar("T")

FOLDER = "labels"


@dataclass(frozen=True)
class Label:
    """Whether one outcome meets one judge's rubric, in the view of a person or, with `by_model`, a model."""

    case: str
    judge: str
    passed: bool
    by_model: bool
    rubric: str
    """The rubric as it was worded when the label was given."""
    evidence: JudgeEvidence

    @cached_property
    def outcome_id(self) -> str:
        return outcome_id(self.evidence)

    @property
    def key(self) -> tuple[str, str, str]:
        """Two labels with one key are about the same thing."""
        return self.outcome_id, self.judge, self.rubric


@dataclass(frozen=True)
class Question:
    """A label, and the present judge whose ruling is to be compared with it."""

    name: str
    judge: Judge
    label: Label

    @property
    def id(self) -> str:
        """Changes with the judge or the outcome, and not with the label."""
        return f"{self.judge.fingerprint} {self.label.outcome_id}"

    @property
    def is_fair(self) -> bool:
        """False if the outcome is among the judge's examples, where agreement would prove nothing."""
        return not self.judge.was_shown(self.label.evidence)


def outcome_id(evidence: JudgeEvidence) -> str:
    return digest(json.dumps(evidence, sort_keys=True))


def labels_path(suite: Suite) -> Path:
    return suite.file.parent / FOLDER / f"{safe_name(suite.name)}.jsonl"


def rulings_path(suite: Suite) -> Path:
    return labels_path(suite).with_suffix(".rulings.json")


def read_labels(suite: Suite) -> list[Label]:
    """The labels of a suite. Of a file with merge conflict markers, those of both sides."""
    labels = [label for side in _read(labels_path(suite), _parse_labels) for label in side]
    by_key: dict[tuple[str, str, str], Label] = {}
    for label in labels:
        if by_key.setdefault(label.key, label).passed != label.passed:
            raise ErrorSuite(
                f"{shown(labels_path(suite))} has two labels that disagree, for one outcome of case "
                f"{label.case}. Delete one of the lines."
            )
    return list(by_key.values())


def write_labels(suite: Suite, labels: Iterable[Label]) -> None:
    """One line a label, in the order of the cases' ids, so that two branches seldom conflict."""
    ordered = sorted(labels, key=lambda label: (label.case, label.key))
    replace_file(labels_path(suite), "".join(map(_line, ordered)))


def read_rulings(suite: Suite) -> dict[str, bool]:
    """Whether the judge passed each outcome, by `Question.id`."""
    return {
        key: passed for side in _read(rulings_path(suite), _parse_rulings) for key, passed in side.items()
    }


def write_rulings(suite: Suite, rulings: dict[str, bool]) -> None:
    path, text = rulings_path(suite), json.dumps(rulings, indent=1, sort_keys=True) + "\n"
    if _read(path, lambda old: old.replace("\r\n", "\n")) != [text]:
        replace_file(path, text)


def judges_by_case(suite: Suite) -> dict[str, dict[str, Judge]]:
    """Each case's judges by name: the suite's, and then its own."""
    shared = judges_among(suite.checks)
    return {
        case.id: judges_among([*suite.checks, *case.checks]) if case.checks else shared
        for case in suite.loaded_cases
    }


def questions_of(suite: Suite, labels: Iterable[Label]) -> list[Question]:
    """Pair each label with the judge that has its rubric or, since rubrics get reworded, its name."""
    by_case, shared = judges_by_case(suite), judges_among(suite.checks)
    questions: dict[tuple[str, str], Question] = {}
    for label in labels:
        judges = by_case.get(label.case, shared)
        same_rubric = [name for name, judge in judges.items() if judge.rubric == label.rubric]
        name = same_rubric[0] if same_rubric and label.judge not in same_rubric else label.judge
        # Where an outcome was labelled under two wordings, the present one counts.
        if name in judges and (same_rubric or (name, label.outcome_id) not in questions):
            questions[name, label.outcome_id] = Question(name, judges[name], label)
    return list(questions.values())


def judge_results(suite: Suite) -> list[JudgeResult]:
    """What the two files say of each of a suite's judges. No model is asked."""
    names = dict.fromkeys(name for judges in judges_by_case(suite).values() for name in judges)
    if not names:
        return []
    rulings = read_rulings(suite)
    by_name: defaultdict[str, list[Question]] = defaultdict(list)
    for question in questions_of(suite, read_labels(suite)):
        if question.is_fair:
            by_name[question.name].append(question)
    return [judge_result(name, by_name[name], rulings) for name in names]


def judge_result(name: str, questions: list[Question], rulings: dict[str, bool]) -> JudgeResult:
    answered = [question for question in questions if question.id in rulings]
    return JudgeResult(
        name,
        Agreement.of((question.label.passed, rulings[question.id]) for question in answered),
        unchecked_labels=len(questions) - len(answered),
        model_labels=sum(question.label.by_model for question in answered),
    )


def _read(path: Path, parse: Callable[[str], T]) -> list[T]:
    """What a file holds: nothing if it is absent, and two versions if git has left a conflict in it."""
    try:
        text = read_text(path)
        return list(map(parse, conflict_sides(text) if first_conflict_line(text) else [text]))
    except FileNotFoundError:
        return []
    except (OSError, ValueError, RecursionError) as error:
        raise ErrorSuite(f"{shown(path)} cannot be read: {error}.") from None


def _parse_labels(text: str) -> list[Label]:
    lines = enumerate(text.split("\n"), 1)
    return [_parse_label(line, number) for number, line in lines if line.strip()]


def _parse_label(line: str, number: int) -> Label:
    try:
        fields = json.loads(line)
    except ValueError:
        raise ValueError(f"line {number} is not JSON") from None
    match fields:
        case {
            "case": str(case),
            "judge": str(judge),
            "passed": bool(passed),
            "rubric": str(rubric),
            "evidence": dict(evidence),
        } if is_evidence(evidence):
            by_model = fields.get("source") == "model-labelled"
            return Label(case, judge, passed, by_model, rubric, evidence)
    raise ValueError(
        f"line {number} is not a label, which has case, judge, passed (true or false), rubric, and evidence "
        "with an output"
    )


def _line(label: Label) -> str:
    fields: dict[str, Any] = {"case": label.case, "judge": label.judge, "passed": label.passed}
    if label.by_model:
        fields["source"] = "model-labelled"
    return readable_json(fields | {"rubric": label.rubric, "evidence": label.evidence}) + "\n"


def _parse_rulings(text: str) -> dict[str, bool]:
    rulings = json.loads(text)
    if not isinstance(rulings, dict) or not all(isinstance(passed, bool) for passed in rulings.values()):
        raise ValueError("it is not as `agentroute judge check` writes it. Delete it, and run that again")
    return rulings
