"""Keeping a cassette out of harm's way. Fakes do not import replay, so its parts are known by shape."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from agentroute.intercept import Interceptor, Layer
from agentroute.run import Run, ToolCall


def stop_recording(deck: Any) -> None:
    """From now on, HTTP that a scripted run's tool makes is replayed or refused, and never sent."""
    with deck.lock:
        deck.mode, deck.is_recording, deck.prunes = "none", False, False
        deck.terms.command = "mock the request or give its tool a stand-in, since a script records nothing"


def keep_recordings(run: Run) -> None:
    """A faulted run plays only part of its recording, so saving must neither drop nor renew any."""
    for playhead in playheads(run):
        deck = playhead.deck
        with deck.lock:
            deck.prunes = False
            if deck.mode == "all":
                deck.mode, deck.is_loaded = "missing", False
                deck.require_open()


def keep_effect(call: ToolCall) -> None:
    """If the run is recorded on from here, its copy of this turn must still serve a test with no fault."""
    for playhead in playheads(call.run):
        if playhead.used.turns and (effect := playhead.recorded_effect(call.position)):
            playhead.used.turns[-1].effects[call.position] = effect


def playheads(run: Run) -> Iterator[Any]:
    for owner, state in run.state.copy().items():
        if isinstance(owner, Interceptor) and owner.layer is Layer.RECORD:
            yield state
