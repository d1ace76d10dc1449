"""Keeping a cassette whole under faults. Fakes do not import replay, so its playhead is known by shape."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from agentroute.intercept import Layer
from agentroute.run import Run, ToolCall


def keep_recordings(run: Run) -> None:
    """A faulted run plays only part of its recording, so saving must neither drop nor renew any."""
    for playhead in _playheads(run):
        deck = playhead.deck
        with deck.lock:
            deck.prunes = False
            if deck.mode == "all":
                deck.mode, deck.is_loaded = "missing", False
                deck.require_open()


def keep_effect(call: ToolCall) -> None:
    """If the run is recorded on from here, its copy of this turn must still serve a test with no fault."""
    for playhead in _playheads(call.run):
        if effect := playhead.recorded_effect(call.position):
            playhead.used.turns[-1].effects[call.position] = effect


def _playheads(run: Run) -> Iterator[Any]:
    return (run.state[each] for each in run.interceptors if each.layer is Layer.RECORD and each in run.state)
