"""The report for a terminal: the verdict first, then only what needs attention."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ..evals.results import ContestResult, RunResult, SuiteResult
from ..text import count
from . import baseline_diff, choice, judges, unused, verdict, wording
from .changes import GRAVE, Group, changes, noteworthy
from .columns import WIDTH, clip, inert, table, width, wrap

_LONGEST_NAME = 44
_MOST_FILES = 12
_MOST_LINES = 60
_MOST_LINES_WHEN_STALE = 39
_LESSER = ("fixed", "cost", "turns", "noise", "flaky")


class _Room(NamedTuple):
    """How many of each to show."""

    findings: int
    rows: int
    suites: int
    cases: int
    causes: int
    name_lines: int
    """For each list of the grave cases that have no row of their own."""
    has_lesser: bool = False
    """Whether fixed, noisy and flaky cases, and those that moved cost or turns, are listed."""


_ROOMS = (
    _Room(findings=12, rows=30, suites=8, cases=10, causes=5, name_lines=4),
    _Room(findings=8, rows=16, suites=6, cases=5, causes=4, name_lines=4),
    _Room(findings=6, rows=10, suites=3, cases=3, causes=3, name_lines=3),
    _Room(findings=5, rows=6, suites=2, cases=2, causes=2, name_lines=2),
    _Room(findings=3, rows=4, suites=1, cases=1, causes=2, name_lines=1),
    _Room(findings=2, rows=2, suites=0, cases=0, causes=1, name_lines=0),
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
    groups_of = cache(lambda most: [list(changes(suite, most)) for suite in suites])
    for room in _rooms(any(group.kind in GRAVE for groups in groups_of(0) for group in groups)):
        details = _details(suites, groups_of(room.cases), room, paint)
        opening = [_verdict(run, room, paint), _against(run, room, paint)]
        opening += _contest(run, run.contest, room) if run.contest else [_scores(run, room)]
        blocks = [*opening, *details, _stale(run, room), closing]
        report = "\n\n".join(text for block in blocks if (text := "\n".join(block)))
        if report.count("\n") < (_MOST_LINES_WHEN_STALE if run.stale else _MOST_LINES):
            break
    return report


def _rooms(has_grave: bool) -> Iterator[_Room]:
    """The layouts to try until one is short enough. Lesser cases wait until all grave ones are named."""
    for room in _ROOMS[:-1]:
        yield room._replace(name_lines=_MOST_LINES, has_lesser=True)
        if has_grave:
            yield room._replace(name_lines=_MOST_LINES)
    yield from _ROOMS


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
        for each in baseline_diff.worst_first(against)[: max(room.suites, 1)]:
            yield from _indented(f"{_name(each.title)}: {baseline_diff.summary(each)}", 3)
            groups = list(baseline_diff.groups(each, room.cases)) if room.cases else []
            yield from (f"  {line}" for line in _cases(groups, room, paint))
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


def _details(
    suites: list[SuiteResult], groups: list[list[Group]], room: _Room, paint: Paint
) -> Iterator[list[str]]:
    unlisted = 0
    for at, (suite, own) in enumerate(zip(suites, groups, strict=True)):
        if at < room.suites:
            shown = [group for group in own if room.has_lesser or group.kind not in _LESSER]
            lines = _cases(shown, room, paint)
            if lesser := [f"{len(_ids(group)):,} {group.kind}" for group in own if group not in shown]:
                lines.append(f"Not listed: {', '.join(lesser)}.")
            remarks = filter(None, [*wording.remarks(suite), inert(wording.new_providers(suite))])
            lines += [line for text in remarks for line in wrap(text, WIDTH - 2, 3)]
        elif room.name_lines == _MOST_LINES and (grave := [group for group in own if group.kind in GRAVE]):
            lines = [
                line for group in grave for line in _listed(f"{group.kind}:", _ids(group), WIDTH - 2, room)
            ]
        else:
            unlisted += 1
            continue
        yield [paint(clip(inert(suite.title), WIDTH)), *(f"  {line}" for line in lines)]
    yield list(_more(unlisted, "suite"))


def _cases(groups: list[Group], room: _Room, paint: Paint) -> list[str]:
    if not groups:
        return []
    kinds = max(len(group.kind) for group in groups)
    ids = max(width(_name(mention.case_id)) for group in groups for mention in group.mentions)
    columns, rows = WIDTH - kinds - max(ids, len("...")) - 6, []
    for group in groups:
        for_names = room if group.kind in GRAVE else room._replace(name_lines=1)
        for mention in group.mentions:
            words = inert(": ".join(filter(None, (mention.figures, mention.reason))))
            first, *rest = wrap(words, columns, 3 if len(group.mentions) <= 3 else 2)
            if mention.alike:
                rest += _listed(wording.same_reason(mention.alike), mention.alike, columns, for_names)
            rows += [[paint(group.kind), _name(mention.case_id), first], *(["", "", line] for line in rest)]
        if group.left_out:
            first, *rest = _listed(f"and {len(group.left_out):,} more:", group.left_out, columns, for_names)
            rows += [["", "...", first], *(["", "", line] for line in rest)]
    return table(rows)


def _listed(opening: str, ids: Sequence[str], columns: int, room: _Room) -> list[str]:
    """`opening` and then the ids, none of them split between lines, with "…" if the lines run out."""
    lines = [opening]
    for at, case_id in enumerate(ids):
        name = clip(_name(case_id), columns - 3, keep_end=True) + ("," if at + 1 < len(ids) else "")
        if width(f"{lines[-1]} {name} …") <= columns:
            lines[-1] += f" {name}"
        elif len(lines) < room.name_lines:
            lines.append(name)
        else:
            lines[-1] += " …"
            break
    return lines


def _ids(group: Group) -> list[str]:
    mentioned = (case_id for mention in group.mentions for case_id in (mention.case_id, *mention.alike))
    return [*mentioned, *group.left_out]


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
