"""Keeping a cassette out of harm's way while a fake is in use."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentroute.intercept import Interceptor, Layer
from agentroute.run import Run, ToolCall

if TYPE_CHECKING:
    from ..replay.deck import Deck
    from ..replay.playhead import Playhead


def stop_recording(deck: Deck) -> None:
    """From now on, HTTP that a scripted run's tool makes is replayed or refused, and never sent."""
    deck.stop_recording("mock the request or give its tool a stand-in, since a script records nothing")


def keep_recordings(run: Run) -> None:
    """A faulted run plays only part of its recording, so saving must neither drop nor renew any."""
    for playhead in playheads(run):
        playhead.deck.only_add()


def keep_effect(call: ToolCall) -> None:
    """If the run is recorded on from here, its copy of this turn must still serve a test with no fault."""
    for playhead in playheads(call.run):
        playhead.keep_recorded_effect(call.position)


def playheads(run: Run) -> Iterator[Playhead]:
    for owner, state in run.state.copy().items():
        if isinstance(owner, Interceptor) and owner.layer is Layer.RECORD:
            yield state
