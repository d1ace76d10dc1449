"""The text of a diff: a summary of at most 60 lines, and on request each conversation's own diff."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import unified_diff

from agentroute.usage import Usage

from ...cassettes.files.owners import FURTHER_MARK
from ...text import count, money, one_line
from ...transcript.contents import every_run
from ...transcript.model import Transcript
from ..cassette_views import transcript_of
from .behaviour import NO_CHANGE, Behaviour, Change, Kind, changes_between
from .edits import Edit, edits_between

Pair = tuple[str, Transcript | None, Transcript | None]
"""A cassette's name, and its content before and after. None stands for no file."""

MOST_LINES = 60
_LINES_AROUND_CAUSES = 8
"""The first line, two each for the new, deleted and moved cassettes, and the hint at the end."""
_MOST_CAUSES = 5
_MOST_EDIT_LINES = 6
_MOST_NAMES = 3


@dataclass
class _Totals:
    """The usage before and after: of the agents, and apart from it that of judges and simulated users."""

    agents: tuple[Usage, Usage] = field(default_factory=lambda: (Usage(), Usage()))
    others: tuple[Usage, Usage] = field(default_factory=lambda: (Usage(), Usage()))

    def add(self, old: Transcript | None, new: Transcript | None) -> None:
        for side, transcript in enumerate((old, new)):
            for run in every_run(transcript) if transcript else []:
                totals = self.agents if run.role == "agent" else self.others
                totals[side].add(Usage.total(turn.reply.usage for turn in run.turns))

    def __str__(self) -> str:
        old, new = self.agents
        text = f"turns {old.model_calls:,} → {new.model_calls:,}, cost {_cost_change(old, new)}"
        if any(usage.model_calls for usage in self.others):
            text += f"; other calls {_cost_change(*self.others)}"
        return text


@dataclass
class _Cause:
    """The cassettes that were recorded again after the same edits."""

    cassettes: int = 0
    totals: _Totals = field(default_factory=_Totals)
    changes: defaultdict[Change, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The names of the cassettes that show each change. The key has the example from the first."""

    def add(self, name: str, old: Transcript, new: Transcript) -> None:
        self.cassettes += 1
        self.totals.add(old, new)
        for change in changes_between(Behaviour(old), Behaviour(new)):
            self.changes[change].append(name)


def differences(pairs: Iterable[Pair], *, full: bool) -> Iterator[str]:
    """The lines of the diff. The conversations follow the summary if `full`, or if they fit."""
    causes: defaultdict[tuple[Edit, ...], _Cause] = defaultdict(_Cause)
    names: dict[str, list[str]] = {"new": [], "deleted": [], "moved or saved again": []}
    totals, compared = _Totals(), 0
    details: list[str] = []
    for name, old, new in pairs:
        compared += 1
        # The gate's further samples come and go, and would pass for a change in the agent's cost.
        if FURTHER_MARK not in name:
            totals.add(old, new)
        if old is None or new is None:
            names["new" if new else "deleted"].append(name)
        elif _is_same_recording(old, new):
            names["moved or saved again"].append(name)
        else:
            causes[edits_between(old, new)].add(name, old, new)
        if full or len(details) <= MOST_LINES:
            details += _details(name, old, new)

    summary = [f"{count(compared, 'cassette')} changed" + (f": {totals}" if compared else ".")]
    summary += _cause_lines(causes, compared, room=MOST_LINES - _LINES_AROUND_CAUSES)
    for label, listed in names.items():
        if listed:
            summary += ["", f"{len(listed):,} {label}: {_some(listed)}"]
    yield from summary
    has_differences = any(change is not NO_CHANGE for cause in causes.values() for change in cause.changes)
    if full or compared == 1 or (has_differences and len(summary) + len(details) <= MOST_LINES):
        yield from details
    elif has_differences:
        yield "Pass --full to see each conversation."


def _is_same_recording(old: Transcript, new: Transcript) -> bool:
    was, now = (
        (
            [(run.turns, run.error) for run in every_run(side)],
            side.http,
            [call.recorded_at for call in side.functions],
        )
        for side in (old, new)
    )
    return was == now


def _cause_lines(causes: dict[tuple[Edit, ...], _Cause], compared: int, room: int) -> list[str]:
    """The causes that changed behaviour most come first, and each gets a share of `room` lines."""

    def weight(item: tuple[tuple[Edit, ...], _Cause]) -> tuple[int, int]:
        return min(change.kind for change in item[1].changes), -item[1].cassettes

    ranked = sorted(causes.items(), key=weight)
    shown, rest = ranked[:_MOST_CAUSES], ranked[_MOST_CAUSES:]
    tail = []
    if rest:
        cassettes = count(sum(cause.cassettes for _, cause in rest), "cassette")
        tail = ["", f"{count(len(rest), 'other edit')} changed {cassettes}."]
    lines: list[str] = []
    for position, (edits, cause) in enumerate(shown):
        share = (room - len(tail) - len(lines)) // (len(shown) - position)
        heading = ["", *_edit_lines(edits)]
        if cause.cassettes < compared:
            heading.append(f"  {count(cause.cassettes, 'cassette')}: {cause.totals}")
        lines += [*heading, *_change_lines(cause.changes, share - len(heading), with_names=compared > 1)]
    return lines + tail


def _edit_lines(edits: tuple[Edit, ...]) -> list[str]:
    lines = []
    for edit in edits:
        lines.append(edit.what + (":" if edit.lines else ""))
        lines += [f"    {line}" for line in edit.lines]
    if len(lines) > _MOST_EDIT_LINES:
        return [*lines[: _MOST_EDIT_LINES - 1], "and further edits"]
    return lines or ["Recorded again with no edit to what the model is sent"]


def _change_lines(changes: dict[Change, list[str]], room: int, *, with_names: bool) -> list[str]:
    """Two lines for a change of behaviour, and one for a count of wording, in at most `room` lines."""
    ranked = sorted(changes, key=lambda change: (change.kind, -len(changes[change]), change.what))
    behaviours = [change for change in ranked if change.kind < Kind.WORDING]
    counts = [f"  {len(changes[change]):>5,}  {change.what}" for change in ranked[len(behaviours) :]]
    if 2 * len(behaviours) + len(counts) > room:
        kept = max(0, (room - len(counts) - 1) // 2)
        behaviours, rest = behaviours[:kept], behaviours[kept:]
        if rest:
            cassettes = len({name for change in rest for name in changes[change]})
            counts.insert(0, f"  {cassettes:>5,}  {count(len(rest), 'other change')} of behaviour")
    lines = []
    for change in behaviours:
        example = f", such as {change.example}" if len(changes[change]) > 1 else f": {change.example}"
        lines.append(f"  {len(changes[change]):>5,}  {change.what}{example if change.example else ''}")
        if with_names:
            lines.append(f"         in {_some(changes[change])}")
    return (lines + counts)[: max(room, 1)]


def _some(names: list[str]) -> str:
    """The first few names, each in full unless it is in the same folder as the one before it."""
    shown, folder = [], None
    for name in names[:_MOST_NAMES]:
        is_beside = posixpath.dirname(name) == folder
        shown.append(one_line(posixpath.basename(name) if is_beside else name, 200))
        folder = posixpath.dirname(name)
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def _details(name: str, old: Transcript | None, new: Transcript | None) -> list[str]:
    totals = _Totals()
    totals.add(old, new)
    state = "" if old and new else " (new)" if new else " (deleted)"
    lines = ["", one_line(name, 600) + state, f"  {totals}"]
    if old and new:
        was, now = (transcript_of(transcript).split("\n") for transcript in (old, new))
        diff = list(unified_diff(was, now, lineterm="", n=2))[3:]
        lines += ["   …" if line.startswith("@@") else f"  {line}" for line in diff]
        if not diff:
            lines.append("  The agent says and does the same.")
    return lines


def _cost_change(old: Usage, new: Usage) -> str:
    text = f"{money(old.cost)} → {money(new.cost)}"
    if old.cost and new.cost and (percent := round(100 * (new.cost / old.cost - 1))):
        text += f" ({percent:+}%)"
    return text
