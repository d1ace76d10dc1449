"""Telling why a model call is not in a cassette, and what recording it would cost."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from agentroute.usage import Usage

from ..text import count, one_line
from ..transcript.contents import whole_usage
from ..transcript.model import RequestDelta, Transcript
from .cursor import RunCursor
from .errors import Difference, ErrorCassetteMiss
from .matching import Matcher
from .policy import CassettePolicy, Fits
from .recordings import Recordings

if TYPE_CHECKING:
    from .explain import Explainer


def explainer(matcher: Matcher) -> Explainer:
    from .explain import Explainer  # A replay that goes well never needs it.

    return Explainer(matcher)


def difference_of(
    cursor: RunCursor, request: RequestDelta, recordings: Recordings, matcher: Matcher, policy: CassettePolicy
) -> Difference:
    """The first thing in `request` that is not as recorded."""
    config, earlier = request.config, cursor.conversation.messages
    # What changed may be a secret that has its label elsewhere in the request.
    matcher.scrubber.data([config.instructions, config.settings, earlier, request.added])
    if cursor.upcoming:
        return explainer(matcher).turn(cursor.upcoming.request, request, earlier)
    if cursor.source:
        what = f"The run goes on past the {count(cursor.played, 'turn')} that it had when recorded."
        return _after_replayed_calls(Difference(what))
    if recordings.stored:
        index = recordings.index
        difference = explainer(matcher).opening(cursor.kept.agent, request, index.free(), index.taken())
        return _after_replayed_calls(difference) if index.taken() else difference
    if old := policy.predecessor and policy.predecessor(opens_with(request, matcher)):
        cure = f"It looks renamed from {one_line(old.owner or '', 200)}: recording it costs nothing."
        return Difference("There is no cassette under this name yet.", cure=cure)
    return Difference("There is no cassette yet.")


def _after_replayed_calls(difference: Difference) -> Difference:
    """Those calls took no time, so a loop that reads the clock may be going round once more."""
    from .clocks import advice_on_clock

    return difference if difference.cure else replace(difference, cure=advice_on_clock())


def opens_with(request: RequestDelta, matcher: Matcher) -> Fits:
    """A test of whether some run of a cassette begins with `request`."""
    return lambda other: any(matcher.same_ask(run.turns[0].request, request, {}) for run in other.runs)


def add_estimate(miss: ErrorCassetteMiss, stored: Transcript | None, unplayed: Usage) -> None:
    miss.calls, miss.cost = unplayed.model_calls, unplayed.cost
    if not miss.calls and stored and (whole := whole_usage(stored)).model_calls:
        # The call is new, so at least one is needed, at about what the others cost.
        miss.calls, miss.cost = 1, whole.cost and whole.cost / whole.model_calls
