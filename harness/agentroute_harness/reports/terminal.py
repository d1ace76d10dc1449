"""The report for a terminal: the verdict first, then only what needs attention."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..evals.results import ContestResult, RunResult, SuiteResult
from ..text import count
from . import choice, drift, judges, unused, verdict, wording
from .changes import Group, changes, noteworthy
from .columns import WIDTH, clip, inert, table, width, wrap

_LONGEST_NAME = 44
_MOST_FILES = 12
_MOST_LINES = 60
_MOST_LINES_WHEN_STALE = 39


class _Room(NamedTuple):
    """How many of each to show."""

    findings: int
    rows: int
    suites: int
    cases: int
    causes: int


# The first that keeps the report short enough is used.
_ROOMS = (
    _Room(findings=12, rows=30, suites=8, cases=10, causes=5),
    _Room(findings=8, rows=16, suites=6, cases=5, causes=4),
    _Room(findings=6, rows=10, suites=3, cases=3, causes=3),
    _Room(findings=5, rows=6, suites=2, cases=2, causes=2),
    _Room(findings=3, rows=4, suites=1, cases=1, causes=2),
    _Room(findings=2, rows=2, suites=0, cases=0, causes=1),
)

_RED, _GREEN, _YELLOW, _BOLD = 31, 32, 33, 1
_COLOURS = {
    **dict.fromkeys(("FAILED", "failed", "critical", "broken", "fell", "missing"), _RED),
    **dict.fromkeys(("PASSED", "SWITCH", "ACCEPTED", "fixed"), _GREEN),
    **dict.fromkeys(("NO VERDICT", "ACCEPTED REGRESSION", "flaky", "in doubt", "unpriced"), _YELLOW),
}

Paint = Callable[[str], str]


def render_terminal(run: RunResult, *, colour: bool = False) -> str:
    def paint(text: str) -> str:
        return f"\x1b[{_COLOURS.get(text, _BOLD)}m{text}\x1b[0m" if colour else text

    closing, suites = list(_closing(run, paint)), noteworthy(run)
    for room in _ROOMS:
        details = _details(suites, room, paint)
        opening = [_verdict(run, room, paint), _against(run, room, paint)]
        opening += _contest(run, run.contest, room) if run.contest else [_scores(run, room)]
        blocks = [*opening, *details, _stale(run, room), closing]
        report = "\n\n".join(text for block in blocks if (text := "\n".join(block)))
        if report.count("\n") < (_MOST_LINES_WHEN_STALE if run.stale else _MOST_LINES):
            break
    return report


def _verdict(run: RunResult, room: _Room, paint: Paint) -> Iterator[str]:
    yield f"{paint(verdict.verdict(run))}: {verdict.headline(run)}"
    findings = verdict.findings(run)
    for suite, finding in findings[: room.findings]:
        yield from _indented(f"{_name(suite.title)}: {inert(wording.flowing(finding.message))}", 3)
    yield from _more(len(findings) - room.findings, "finding")
    yield from (f"  {sentence}" for sentence in verdict.scope(run))
    for line in unused.run_lines(run):
        yield from _indented(inert(line), 4)


def _against(run: RunResult, room: _Room, paint: Paint) -> Iterator[str]:
    against = run.against
    if against and against.problem:
        yield from wrap(inert(f"Not compared with {against.revision}: {against.problem}."), WIDTH, 2)
    elif against and against.suites:
        yield f"The baseline, against {_name(against.revision)}:"
        for each in drift.worst_first(against)[: max(room.suites, 1)]:
            yield from _indented(f"{_name(each.title)}: {drift.summary(each)}", 3)
            groups = list(drift.groups(each, room.cases)) if room.cases else []
            yield from (f"  {line}" for line in _cases(groups, paint))
        yield from _more(len(against.suites) - max(room.suites, 1), "suite")


def _contest(run: RunResult, contest: ContestResult, room: _Room) -> list[Iterator[str]]:
    rows = [[inert(name), *figures] for name, *figures in choice.rows(contest)]
    notes = [*choice.sentences(run, contest), *judges.run_lines(run, room.causes)]
    return [
        iter(table(rows, choice.HEADINGS, names=1) if rows else []),
        (line for note in notes for line in wrap(inert(note), WIDTH, 3)),
    ]


def _scores(run: RunResult, room: _Room) -> Iterator[str]:
    suites = wording.measured(run, room.rows)
    if not suites:
        return
    names = ["suite", "model"] if any(suite.model for suite in suites) else ["suite"]
    rows = [
        [*[inert(suite.name), inert(suite.model or "(own)")][: len(names)], *wording.scores(suite).values()]
        for suite in suites[: room.rows]
    ]
    yield from table(rows, [*names, *wording.scores(suites[0])], names=len(names))
    yield from _more(len(suites) - room.rows, "row")
    for line in judges.run_lines(run, room.causes):
        yield from wrap(inert(line), WIDTH, 3)


def _details(suites: list[SuiteResult], room: _Room, paint: Paint) -> Iterator[list[str]]:
    for suite in suites[: room.suites]:
        groups = list(changes(suite, room.cases))
        remarks = filter(None, [*wording.remarks(suite), inert(wording.new_providers(suite))])
        lines = [*_cases(groups, paint), *(line for text in remarks for line in wrap(text, WIDTH - 2, 3))]
        yield [paint(clip(inert(suite.title), WIDTH)), *(f"  {line}" for line in lines)]
    yield list(_more(len(suites) - room.suites, "suite"))


def _cases(groups: list[Group], paint: Paint) -> list[str]:
    if not groups:
        return []
    kinds = max(len(group.kind) for group in groups)
    ids = max(width(_name(mention.case_id)) for group in groups for mention in group.mentions)
    room, rows = WIDTH - kinds - ids - 6, []
    for group in groups:
        for mention in group.mentions:
            words = inert(": ".join(filter(None, (mention.figures, mention.reason))))
            first, *rest = wrap(words, room, 3 if len(group.mentions) <= 3 else 2)
            rows += [[paint(group.kind), _name(mention.case_id), first], *(["", "", line] for line in rest)]
            if mention.alike:
                names = ", ".join(map(_name, mention.alike[:20]))
                rows.append(["", "", clip(f"{wording.same_reason(mention.alike)} {names}", room)])
        if group.left_out:
            rows.append(["", "...", f"and {group.left_out:,} more"])
    return table(rows)


def _stale(run: RunResult, room: _Room) -> Iterator[str]:
    for cause in run.stale[: room.causes]:
        yield from wrap(f"{wording.stale_title(cause)}: {inert(cause.what)}", WIDTH, 1 if cause.diff else 3)
        for text in filter(None, (cause.diff, cause.cure)):
            yield from _indented(inert(text), 3 if len(run.stale) <= 2 else 2)
        yield from _indented(inert(f"in {', '.join(cause.affected[:20])}"), 1)
    yield from _more(len(run.stale) - room.causes, "cause")


def _closing(run: RunResult, paint: Paint) -> Iterator[str]:
    yield from wrap(" ".join(verdict.accounts(run)), WIDTH, 2)
    for path in run.accepted[:_MOST_FILES]:
        yield f"Wrote {clip(inert(path), WIDTH - 6, keep_end=True)}"
    yield from _more(len(run.accepted) - _MOST_FILES, "file")
    for step in verdict.next_steps(run):
        # A command is never cut or wrapped, so that it can be copied.
        command = step.command and paint(inert(step.command, 20_000))
        note = wrap(f"({inert(step.note)})", WIDTH - 2, 2) if step.note else []
        parts = list(filter(None, (step.advice, command, *note)))
        yield (" " if width(" ".join(parts)) <= WIDTH else "\n  ").join(parts)


def _name(text: str) -> str:
    return clip(inert(text), _LONGEST_NAME, keep_end=True)


def _indented(text: str, most_lines: int) -> Iterator[str]:
    first, *rest = wrap(text, WIDTH - 4, most_lines)
    yield f"  {first}"
    yield from (f"    {line}" for line in rest)


def _more(number: int, noun: str) -> Iterator[str]:
    if number > 0:
        yield f"  ... and {count(number, f'more {noun}')}"
