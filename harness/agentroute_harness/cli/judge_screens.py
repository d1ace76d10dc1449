"""What `agentroute judge` shows: an outcome to label, and the judges' agreement with the labels."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from textwrap import indent
from typing import Any, TextIO

import click

from agentroute.usage import Usage

from ..evals.judge.evidence import LISTS_OF_ENTRIES, JudgeEvidence
from ..evals.labels.backlog import Backlog, Unlabelled
from ..evals.labels.files import Question, labels_path
from ..evals.labels.rulings import Checked
from ..evals.outcome import NoVerdict
from ..evals.values import as_text
from ..files import shown
from ..reports.judges import agreement_text
from ..text import count, money_spent, one_line, visible

_KEYS = "ynsbq"
_PROMPT = "Does the agent meet the rubric? [y]es [n]o [s]kip [b]ack [q]uit "
_TITLES = {"input": "user", "output": "agent"}
_WIDTH = 200


def ask_for_labels(backlog: Backlog, screen: TextIO, *, by_model: bool) -> int:
    """Show one outcome after another until they run out or the user quits. Returns how many got a label."""
    waiting = iter(backlog)
    seen: list[Unlabelled] = []
    saved: dict[int, Unlabelled] = {}
    at = 0
    while True:
        if at == len(seen):
            if (following := next(waiting, None)) is None:
                click.echo("No recorded outcome is left to label.", screen)
                break
            seen.append(following)
        click.echo("\n".join(_outcome_lines(seen[at], seen[at - 1] if at else None)), screen)
        click.echo(_PROMPT, screen, nl=False)
        click.echo(key := _read_key(), screen)
        if key == "q":
            break
        if key in "yn":
            seen[at].save(key == "y", by_model=by_model)
            saved[at] = seen[at]
        at = max(at - 1, 0) if key == "b" else at + 1
    files = dict.fromkeys(shown(labels_path(item.suite)) for item in saved.values())
    click.echo(f"Saved {count(len(saved), 'label')}{' in ' if files else ''}{', '.join(files)}.", screen)
    if backlog.unrecorded:
        left_out = count(backlog.unrecorded, "case")
        click.echo(f"Left out: {left_out} with no recording that replays to an answer.", screen)
    if backlog.raised:
        click.echo(f"Left out: {count(backlog.raised, 'case')} that ended in an error.", screen)
    return len(saved)


def agreement_lines(results: Sequence[Checked]) -> Iterator[str]:
    """For each suite that has a judge: the agreement, and each label that the judge does not share."""
    for checked in results:
        if checked.problem:
            yield visible(f"{checked.suite.name}: no verdict. {checked.problem}")
        for judge in checked.judges:
            yield visible(f"{checked.suite.name}: {agreement_text(judge)}")
            yield from _findings([each for each in checked.questions if each.name == judge.name], checked)
    spent = Usage.total(checked.spent for checked in results)
    yield f"Spent now: {money_spent(spent)} on {count(spent.model_calls, 'call')}."


def _findings(questions: Sequence[Question], checked: Checked) -> Iterator[str]:
    fair = [question for question in questions if question.is_fair]
    if examples := len(questions) - len(fair):
        yield f"  Not counted: {count(examples, 'label')} of an outcome that is among the judge's examples."
    if reworded := sum(question.label.rubric != question.judge.rubric for question in fair):
        yield f"  The rubric was worded otherwise for {count(reworded, 'label')}."
    for question in fair:
        label, answer = question.label, checked.answers[question.id]
        case = one_line(label.case, _WIDTH)
        if isinstance(answer, NoVerdict):
            yield f"  {case}: {one_line(str(answer), _WIDTH)}"
        elif answer.passed != label.passed:
            given, ruled = ("pass", "failed") if label.passed else ("fail", "passed")
            yield f"  {case}: labelled {given}, and the judge {ruled} it"
            yield f"    output: {one_line(as_text(label.evidence['output']), _WIDTH)}"
            yield f"    judge:  {one_line(answer.reason, _WIDTH)}"


def _outcome_lines(item: Unlabelled, previous: Unlabelled | None) -> Iterator[str]:
    yield ""
    yield click.style(one_line(f"{item.suite.name}: {item.case}", _WIDTH), bold=True)
    evidence = item.evidence
    instructions = evidence.get("agent_instructions")
    if instructions and previous and instructions == previous.evidence.get("agent_instructions"):
        evidence = evidence | {"agent_instructions": "(as before)"}
    for title, value in _parts(evidence):
        yield _titled(title, value)
    yield _titled(f"rubric of {item.name}", item.judge.rubric)


def _parts(evidence: JudgeEvidence) -> Iterator[tuple[str, Any]]:
    for name, value in evidence.items():
        if name in LISTS_OF_ENTRIES:
            prefix = "" if name == "conversation" else "sub-agent's "
            yield from ((prefix + title, text) for entry in value for title, text in entry.items())
        else:
            yield _TITLES.get(name, name), value


def _titled(title: str, value: Any) -> str:
    # Further lines are indented, so that no text can pass for another speaker's.
    text = indent(visible(as_text(value)), "    ").lstrip(" ")
    return f"{click.style(visible(title.replace('_', ' ')) + ':', fg='cyan')} {text}"


def _read_key() -> str:
    """The next key that means something. Ctrl-C, and the end of the input, mean quit."""
    while True:
        try:
            key = click.getchar() if sys.stdin.isatty() else sys.stdin.read(1)
        except (EOFError, KeyboardInterrupt):
            return "q"
        if not key:
            return "q"
        if len(key) == 1 and key.lower() in _KEYS:
            return key.lower()
