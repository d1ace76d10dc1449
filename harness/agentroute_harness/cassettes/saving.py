"""What goes into the file when a use of a cassette is saved."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from ..secrets import PLACEHOLDER
from ..transcript.model import RunRecord, Transcript, with_nested
from .matching import Matcher

if TYPE_CHECKING:
    from .playhead import Playhead


def added_to(
    old: Transcript, new: Transcript, heads: list[Playhead], matcher: Matcher, oldest: str
) -> Transcript:
    """`old` with what is new, less only the recordings from before `oldest` that were made again."""
    whole = {head.used_up for head in heads if head.used_up}
    runs = [head.used for head in heads if head.source in whole or not head.is_replaying]

    def is_renewed(run: RunRecord) -> bool:
        return any(turn.recorded_at < oldest for turn in run.turns) and any(
            matcher.same_ask(run.turns[0].request, other.turns[0].request, {}) for other in runs
        )

    used, addresses = set(map(id, new.http)), {(each["method"], each["url"]) for each in new.http}
    http = [
        each
        for each in old.http
        if id(each) not in used and not (each["date"] < oldest and (each["method"], each["url"]) in addresses)
    ]
    kept = [run for run in old.runs if run not in whole and not is_renewed(run)]
    return Transcript(runs + kept, new.http + http, old.toolsets | new.toolsets, new.owner or old.owner)


def drop_needless_marks(tape: Transcript, matcher: Matcher) -> None:
    """Only runs that begin alike need their session and origin, which may be new at each recording."""
    openings = {run: PLACEHOLDER.sub("", matcher.comparable(run.prompt)) for run in with_nested(tape.runs)}
    alike = Counter(openings.values())
    for run, opening in openings.items():
        if alike[opening] == 1:
            run.session = run.origin = ""
