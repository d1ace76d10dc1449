"""What goes into the file when a cassette is saved. Nothing here touches the disk."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection

from ..secrets import PLACEHOLDER
from ..transcript.model import RunRecord, Transcript, with_nested
from .matching import Matcher


def merged(
    old: Transcript, new: Transcript, continued: Collection[RunRecord], matcher: Matcher, oldest: str
) -> Transcript:
    """`new`, followed by all of `old` that it does not replace.

    Args:
        continued: The runs of `old` that a run of `new` has played to their end, and so holds.
        oldest: A recording from before this date is dropped if `new` has made it again.
    """

    def is_renewed(run: RunRecord) -> bool:
        return any(turn.recorded_at < oldest for turn in run.turns) and any(
            matcher.same_ask(run.turns[0].request, other.turns[0].request, {}) for other in new.runs
        )

    used, addresses = set(map(id, new.http)), {(each["method"], each["url"]) for each in new.http}
    http = [
        each
        for each in old.http
        if id(each) not in used and not (each["date"] < oldest and (each["method"], each["url"]) in addresses)
    ]
    kept = [run for run in old.runs if run not in continued and not is_renewed(run)]
    called, names = set(new.functions), {each.name for each in new.functions}
    functions = [
        each
        for each in old.functions
        if each not in called and not (each.recorded_at < oldest and each.name in names)
    ]
    toolsets, owner = old.toolsets | new.toolsets, new.owner or old.owner
    functions, deadlines, work = new.functions + functions, new.deadlines + old.deadlines, new.work + old.work
    return Transcript(new.runs + kept, new.http + http, toolsets, owner, functions, deadlines, work)


def drop_needless_marks(transcript: Transcript, matcher: Matcher) -> None:
    """Clear the session and origin of each run whose prompt is unique. They may be new at each recording."""
    runs = list(with_nested(transcript.runs))
    openings = [PLACEHOLDER.sub("", matcher.comparable(run.prompt)) for run in runs]
    alike = Counter(openings)
    for run, opening in zip(runs, openings, strict=True):
        if alike[opening] == 1:
            run.session = run.origin = ""
