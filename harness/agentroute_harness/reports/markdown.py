"""The report for a pull request comment or a job summary.

Whatever is not our own words stands in a code span, where GitHub makes no markup, link or mention of it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from ..evals.results import ContestResult, Finding, RunResult, SuiteResult
from ..text import count
from . import baseline_diff, choice, judges, unused, verdict, wording
from .changes import Group, changes, noteworthy
from .columns import inert

LIMIT = 60_000
"""In bytes. GitHub takes 65,536 characters in a comment, and the rest is for what a workflow adds."""

_SIGNS = {
    "SWITCH": "💡",
    "KEEP": "✅",
    "PASSED": "✅",
    "ACCEPTED": "✅",
    "FAILED": "❌",
    "NO VERDICT": "⚠️",
    "ACCEPTED REGRESSION": "⚠️",
}
_LONGEST_NAME = 100


def render_markdown(run: RunResult) -> str:
    for most in (25, 12, 6, 3, 1):
        blocks = [
            _verdict(run, most),
            _against(run, most),
            _contest(run, run.contest) if run.contest else _scores(run, most),
            _details(run, most),
            _stale(run, most),
            _closing(run),
        ]
        text = "\n\n".join(paragraph for block in blocks for paragraph in block if paragraph) + "\n"
        if len(text.encode()) <= LIMIT:
            break
    return text


def _verdict(run: RunResult, most: int) -> Iterator[str]:
    word = verdict.verdict(run)
    yield f"## {_SIGNS[word]} Evals: {word.lower()}"
    headline = verdict.headline(run)
    yield " ".join([f"{headline[0].upper()}{headline[1:]}.", *verdict.scope(run)])
    yield from (f"⚠️ {_code(line, 400)}" for line in unused.run_lines(run))
    findings = verdict.findings(run)
    yield "\n".join(f"- {_title(suite)}: {_message(finding)}" for suite, finding in findings[: 2 * most])
    yield _more(len(findings) - 2 * most, "finding")


def _against(run: RunResult, most: int) -> Iterator[str]:
    against = run.against
    if against and against.problem:
        yield f"Not compared with {_code(against.revision)}: {against.problem}."
    elif against and against.suites:
        yield f"### The baseline, against {_code(against.revision)}"
        for each in baseline_diff.worst_first(against)[:most]:
            yield f"{_code(each.title)}: {baseline_diff.summary(each)}."
            yield _cases(baseline_diff.groups(each, most))
        yield _more(len(against.suites) - most, "suite")


def _contest(run: RunResult, contest: ContestResult) -> Iterator[str]:
    if rows := [[_code(name), *figures] for name, *figures in choice.rows(contest)]:
        yield _table(choice.HEADINGS, rows, [":--", ":--", *["--:"] * (len(choice.HEADINGS) - 2)])
    yield "\n".join(f"- {_code(sentence, 800)}" for sentence in choice.sentences(run, contest))


def _scores(run: RunResult, most: int) -> Iterator[str]:
    suites = wording.measured(run, 4 * most)
    if suites:
        scores = [wording.scores(suite) for suite in suites[: 4 * most]]
        rows = [[_title(suite), *row.values()] for suite, row in zip(suites, scores, strict=False)]
        yield _table(["suite", *scores[0]], rows, [":--", *["--:"] * len(scores[0])])
        yield _more(len(suites) - len(rows), "row")
    yield "\n".join(f"- {_code(line, 400)}" for line in judges.run_lines(run, most))


def _details(run: RunResult, most: int) -> Iterator[str]:
    suites = noteworthy(run)
    for suite in suites[:most]:
        yield f"### {_title(suite)}"
        yield _cases(changes(suite, most))
        yield " ".join(wording.remarks(suite))
        yield _code(wording.new_providers(suite), 600)
    yield _more(len(suites) - most, "suite")


def _cases(groups: Iterable[Group]) -> str:
    rows = []
    for group in groups:
        for mention in group.mentions:
            words = ": ".join(filter(None, (mention.figures, _code(mention.reason, 300))))
            rows.append([group.kind, _code(mention.case_id), words])
            if mention.alike:
                rows.append([group.kind, "", f"{wording.same_reason(mention.alike)} {_ids(mention.alike)}"])
        if group.left_out:
            rows.append([group.kind, f"and {len(group.left_out):,} more", ""])
    return _table(["change", "case", "detail"], rows, [":--"] * 3) if rows else ""


def _stale(run: RunResult, most: int) -> Iterator[str]:
    if run.stale:
        yield "### Stale recordings"
    for cause in run.stale[:most]:
        lines = [_code(cause.diff, 500), _code(cause.cure, 300), f"in {_ids(cause.affected)}"]
        yield "\n  - ".join(
            [f"- **{wording.stale_title(cause)}**: {_code(cause.what, 400)}", *filter(None, lines)]
        )
    yield _more(len(run.stale) - most, "cause")


def _closing(run: RunResult) -> Iterator[str]:
    yield " ".join(verdict.accounts(run))
    if run.accepted:
        yield f"Wrote {', '.join(map(_code, run.accepted[:20]))}{', …' if run.accepted[20:] else '.'}"
    for step in verdict.next_steps(run):
        yield wording.aside(f"{step.advice} {_code(step.command, 2000)}".rstrip(), _note(step.note))


def _note(note: str) -> str:
    """A forecast may end with the ids of cases."""
    words, colon, ids = note.partition(": ")
    return f"{words}{colon}{_code(ids, 600)}"


def _title(suite: SuiteResult) -> str:
    return _code(suite.name) + (f" on {_code(suite.model)}" if suite.model else "")


def _message(finding: Finding) -> str:
    quotes_others = finding.rule in ("outage", "capped", "ungraded", "unseen")
    return _code(wording.flowing(finding.message), 500) if quotes_others else finding.message


def _ids(ids: Sequence[str]) -> str:
    return ", ".join(map(_code, ids[:5])) + (", …" if ids[5:] else "")


def _code(text: str, most: int = _LONGEST_NAME) -> str:
    text = inert(text, most)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " if "`" in text else ""
    return text and f"{fence}{space}{text}{space}{fence}"


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]], alignment: Sequence[str]) -> str:
    escaped = ([cell.replace("|", "\\|") for cell in row] for row in (headings, alignment, *rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in escaped)


def _more(number: int, noun: str) -> str:
    return f"And {count(number, f'more {noun}')}." if number > 0 else ""
