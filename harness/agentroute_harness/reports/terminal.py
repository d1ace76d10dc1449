"""The report for a terminal: the verdict first, then only what needs attention."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..evals.results import RunResult
from ..text import count
from . import wording
from .changes import Group, changes
from .columns import WIDTH, clip, inert, table, width, wrap

_MOST_FINDINGS = 8
_MOST_ROWS = 16
_MOST_DETAILED = 6
_MOST_CAUSES = 4
_LONGEST_NAME = 44

_RED, _GREEN, _YELLOW, _BOLD = 31, 32, 33, 1
_COLOURS = {
    **dict.fromkeys(("FAILED", "failed", "broken", "missing"), _RED),
    **dict.fromkeys(("PASSED", "ACCEPTED", "fixed"), _GREEN),
    **dict.fromkeys(("NO VERDICT", "flaky", "unpriced"), _YELLOW),
}

Paint = Callable[[str], str]


def render_terminal(run: RunResult, *, colour: bool = False) -> str:
    def paint(text: str) -> str:
        return f"\x1b[{_COLOURS.get(text, _BOLD)}m{text}\x1b[0m" if colour else text

    blocks = [_verdict(run, paint), _scores(run), *_details(run, paint), _stale(run), _closing(run, paint)]
    return "\n\n".join(text for block in blocks if (text := "\n".join(block)))


def _verdict(run: RunResult, paint: Paint) -> Iterator[str]:
    yield f"{paint(wording.verdict(run))}: {wording.headline(run)}"
    findings = [
        (suite, finding)
        for suite in wording.worst_first(run)
        for finding in suite.findings
        if not (run.accepted and finding.rule == "failing")
        # With many suites, the causes below say it in fewer lines.
        and not (finding.rule == "stale" and len(run.suites) > _MOST_CAUSES)
    ]
    for suite, finding in findings[:_MOST_FINDINGS]:
        yield from _indented(f"{_name(suite.title)}: {inert(finding.message)}", 3)
    yield from _more(len(findings) - _MOST_FINDINGS, "finding")
    if scope := wording.scope(run):
        yield f"  {scope}"


def _scores(run: RunResult) -> Iterator[str]:
    suites = run.suites if len(run.suites) <= _MOST_ROWS else wording.worst_first(run)
    suites = [suite for suite in suites if suite.figures.total]
    if not suites:
        return
    names = ["suite", "model"] if any(suite.model for suite in suites) else ["suite"]
    rows = [
        [*[inert(suite.name), inert(suite.model or "(own)")][: len(names)], *wording.scores(suite).values()]
        for suite in suites[:_MOST_ROWS]
    ]
    yield from table(rows, [*names, *wording.scores(suites[0])], names=len(names))
    yield from _more(len(suites) - _MOST_ROWS, "row")


def _details(run: RunResult, paint: Paint) -> Iterator[list[str]]:
    suites = [
        suite for suite in wording.worst_first(run) if any(changes(suite, 0)) or any(wording.remarks(suite))
    ]
    for suite in suites[:_MOST_DETAILED]:
        groups = list(changes(suite, 10 if len(suites) == 1 else 5 if len(suites) <= 3 else 3))
        lines = [*_cases(groups, paint), *wording.remarks(suite)]
        yield [paint(clip(inert(suite.title), WIDTH)), *(f"  {line}" for line in lines)]
    yield list(_more(len(suites) - _MOST_DETAILED, "suite"))


def _cases(groups: list[Group], paint: Paint) -> list[str]:
    if not groups:
        return []
    kinds = max(len(group.kind) for group in groups)
    ids = max(width(_name(mention.case_id)) for group in groups for mention in group.mentions)
    rows = []
    for group in groups:
        for mention in group.mentions:
            words = inert(": ".join(filter(None, (mention.figures, mention.reason))))
            first, *rest = wrap(words, WIDTH - kinds - ids - 6, 3 if len(group.mentions) <= 3 else 2)
            rows += [[paint(group.kind), _name(mention.case_id), first], *(["", "", line] for line in rest)]
        if group.left_out:
            rows.append(["", "...", f"and {group.left_out:,} more"])
    return table(rows)


def _stale(run: RunResult) -> Iterator[str]:
    for cause in run.stale[:_MOST_CAUSES]:
        yield from wrap(f"{wording.stale_title(cause)}: {inert(cause.what)}", WIDTH, 1 if cause.diff else 3)
        for text in filter(None, (cause.diff, cause.cure)):
            yield from _indented(inert(text), 3 if len(run.stale) <= 2 else 2)
        yield from _indented(inert(f"in {', '.join(cause.affected[:20])}"), 1)
    yield from _more(len(run.stale) - _MOST_CAUSES, "cause")


def _closing(run: RunResult, paint: Paint) -> Iterator[str]:
    yield from wrap(" ".join(wording.accounts(run)), WIDTH, 2)
    for path in run.accepted[:_MOST_ROWS]:
        yield f"Wrote {clip(inert(path), WIDTH - 6, keep_end=True)}"
    yield from _more(len(run.accepted) - _MOST_ROWS, "file")
    for step in wording.next_steps(run):
        # A command is never cut or wrapped, so that it can be copied.
        command = step.command and paint(inert(step.command, 20_000))
        parts = list(filter(None, (step.advice, command, step.note and f"({step.note})")))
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
