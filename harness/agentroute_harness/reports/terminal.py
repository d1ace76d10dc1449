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


class _Layout(NamedTuple):
    """How many of each thing to show. The report takes the first layout in which it is short enough."""

    findings: int
    rows: int
    suites: int
    cases: int
    causes: int
    name_lines: int
    """For each list of the grave cases that have no row of their own."""
    has_lesser: bool = False
    """Whether fixed, noisy and flaky cases, and those that moved cost or turns, are listed."""

    @property
    def names_every_grave_case(self) -> bool:
        return self.name_lines == _MOST_LINES


_LAYOUTS = (
    _Layout(findings=12, rows=30, suites=8, cases=10, causes=5, name_lines=4),
    _Layout(findings=8, rows=16, suites=6, cases=5, causes=4, name_lines=4),
    _Layout(findings=6, rows=10, suites=3, cases=3, causes=3, name_lines=3),
    _Layout(findings=5, rows=6, suites=2, cases=2, causes=2, name_lines=2),
    _Layout(findings=3, rows=4, suites=1, cases=1, causes=2, name_lines=1),
    _Layout(findings=2, rows=2, suites=0, cases=0, causes=1, name_lines=0),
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
    for layout in _layouts(any(group.kind in GRAVE for groups in groups_of(0) for group in groups)):
        details = _details(suites, groups_of(layout.cases), layout, paint)
        opening = [_verdict(run, layout, paint), _against(run, layout, paint)]
        opening += _contest(run, run.contest, layout) if run.contest else [_scores(run, layout)]
        blocks = [*opening, *details, _stale(run, layout), closing]
        report = "\n\n".join(text for block in blocks if (text := "\n".join(block)))
        if report.count("\n") < (_MOST_LINES_WHEN_STALE if run.stale else _MOST_LINES):
            break
    return report


def _layouts(has_grave: bool) -> Iterator[_Layout]:
    """The layouts to try until one is short enough. Lesser cases wait until all grave ones are named."""
    for layout in _LAYOUTS[:-1]:
        yield layout._replace(name_lines=_MOST_LINES, has_lesser=True)
        if has_grave:
            yield layout._replace(name_lines=_MOST_LINES)
    yield from _LAYOUTS


def _verdict(run: RunResult, layout: _Layout, paint: Paint) -> Iterator[str]:
    yield f"{paint(verdict.verdict(run))}: {verdict.headline(run)}"
    findings = verdict.findings(run)
    for suite, finding in findings[: layout.findings]:
        yield from _indented(f"{_name(suite.title)}: {inert(wording.flowing(finding.message))}", 3)
    yield from _more(len(findings) - layout.findings, "finding")
    yield from (f"  {sentence}" for sentence in verdict.scope(run))
    for line in unused.run_lines(run):
        yield from _indented(inert(line), 4)


def _against(run: RunResult, layout: _Layout, paint: Paint) -> Iterator[str]:
    against = run.against
    if against and against.problem:
        yield from wrap(inert(f"Not compared with {against.revision}: {against.problem}."), WIDTH, 2)
    elif against and against.suites:
        yield f"The baseline, against {_name(against.revision)}:"
        for each in baseline_diff.worst_first(against)[: max(layout.suites, 1)]:
            yield from _indented(f"{_name(each.title)}: {baseline_diff.summary(each)}", 3)
            groups = list(baseline_diff.groups(each, layout.cases)) if layout.cases else []
            yield from (f"  {line}" for line in _cases(groups, layout, paint))
        yield from _more(len(against.suites) - max(layout.suites, 1), "suite")


def _contest(run: RunResult, contest: ContestResult, layout: _Layout) -> list[Iterator[str]]:
    rows = [[inert(name), *figures] for name, *figures in choice.rows(contest)]
    notes = [*choice.sentences(run, contest), *judges.run_lines(run, layout.causes)]
    return [
        iter(table(rows, choice.HEADINGS, names=1) if rows else []),
        (line for note in notes for line in wrap(inert(note), WIDTH, 3)),
    ]


def _scores(run: RunResult, layout: _Layout) -> Iterator[str]:
    suites = wording.measured(run, layout.rows)
    if not suites:
        return
    has_models = any(suite.model for suite in suites)
    names = ["suite", "model"] if has_models else ["suite"]
    rows = []
    for suite in suites[: layout.rows]:
        model = [inert(suite.model or "(own)")] if has_models else []
        rows.append([inert(suite.name), *model, *wording.scores(suite).values()])
    yield from table(rows, [*names, *wording.scores(suites[0])], names=len(names))
    yield from _more(len(suites) - layout.rows, "row")
    for line in judges.run_lines(run, layout.causes):
        yield from wrap(inert(line), WIDTH, 3)


def _details(
    suites: list[SuiteResult], groups: list[list[Group]], layout: _Layout, paint: Paint
) -> Iterator[list[str]]:
    unlisted = 0
    for at, (suite, own) in enumerate(zip(suites, groups, strict=True)):
        grave = [group for group in own if group.kind in GRAVE]
        if at < layout.suites:
            shown = [group for group in own if layout.has_lesser or group.kind not in _LESSER]
            lines = _cases(shown, layout, paint)
            if lesser := [f"{len(group.ids):,} {group.kind}" for group in own if group not in shown]:
                lines.append(f"Not listed: {', '.join(lesser)}.")
            remarks = filter(None, [*wording.remarks(suite), inert(wording.new_providers(suite))])
            lines += [line for text in remarks for line in wrap(text, WIDTH - 2, 3)]
        elif layout.names_every_grave_case and grave:
            lines = [
                line for group in grave for line in _listed(f"{group.kind}:", group.ids, WIDTH - 2, layout)
            ]
        else:
            unlisted += 1
            continue
        yield [paint(clip(inert(suite.title), WIDTH)), *(f"  {line}" for line in lines)]
    yield list(_more(unlisted, "suite"))


def _cases(groups: list[Group], layout: _Layout, paint: Paint) -> list[str]:
    if not groups:
        return []
    kinds = max(len(group.kind) for group in groups)
    ids = max(width(_name(mention.case_id)) for group in groups for mention in group.mentions)
    columns, rows = WIDTH - kinds - max(ids, len("...")) - 6, []
    for group in groups:
        for_names = layout if group.kind in GRAVE else layout._replace(name_lines=1)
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


def _listed(opening: str, ids: Sequence[str], columns: int, layout: _Layout) -> list[str]:
    """`opening` and then the ids, none of them split between lines, with "…" if the lines run out."""
    lines = [opening]
    for at, case_id in enumerate(ids):
        name = clip(_name(case_id), columns - 3, keep_end=True) + ("," if at + 1 < len(ids) else "")
        if width(f"{lines[-1]} {name} …") <= columns:
            lines[-1] += f" {name}"
        elif len(lines) < layout.name_lines:
            lines.append(name)
        else:
            lines[-1] += " …"
            break
    return lines


def _stale(run: RunResult, layout: _Layout) -> Iterator[str]:
    for cause in run.stale[: layout.causes]:
        yield from wrap(f"{wording.stale_title(cause)}: {inert(cause.what)}", WIDTH, 1 if cause.diff else 3)
        for text in filter(None, (cause.diff, cause.cure)):
            yield from _indented(inert(text), 3 if len(run.stale) <= 2 else 2)
        yield from _indented(inert(f"in {', '.join(cause.affected[:20])}"), 1)
    yield from _more(len(run.stale) - layout.causes, "cause")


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
