"""Keeping a cassette out of harm's way while a fake is in use."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from agentroute.intercept import Interceptor, Layer
from agentroute.run import Run, ToolCall

from .hosts import cassette_finders

if TYPE_CHECKING:
    from ..cassettes.deck import Deck
    from ..cassettes.playhead import Playhead

_running_tools: WeakKeyDictionary[Deck, list[str]] = WeakKeyDictionary()
"""For each deck that a script has stopped."""


def cover_http(*, may_record: bool) -> None:
    """No fake reaches another SDK, whose calls would be sent and paid for unless the cassette took them."""
    for find in cassette_finders:
        if cassette := find():
            cassette.covers_http = True
            if not may_record:
                stop_recording(cassette.deck)


def stop_recording(deck: Deck) -> None:
    """From now on, a request is replayed or refused, and never sent."""
    with deck.lock:
        deck.stop_recording(_cure(_running_tools.setdefault(deck, [])))


@contextmanager
def naming_tool(call: ToolCall) -> Iterator[None]:
    """Have a request that is refused during `call` say which tool needs a stand-in."""
    decks = [playhead.deck for playhead in playheads(call.run) if playhead.deck in _running_tools]
    for deck in decks:
        _running_tools[deck].append(call.name)
        stop_recording(deck)
    try:
        yield
    finally:
        for deck in decks:
            _running_tools[deck].remove(call.name)
            stop_recording(deck)


def _cure(tools: list[str]) -> str:
    if not tools:
        return (
            "a test with a script sends no requests.\n"
            "  Scripts are for agentroute's agents, and do not answer another SDK.\n"
            "  Mock the request, or record it in a test that has the `cassette` fixture and no script."
        )
    names = list(dict.fromkeys(reversed(tools)))
    return (
        f"tool {' or '.join(names)} asked for it, and a test with a script sends no requests.\n"
        f'  Give the script stand_ins={{"{names[0]}": a result or a function}}, or mock the request.'
    )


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
