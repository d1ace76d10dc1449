"""One run's place in its recording."""

from __future__ import annotations

import weakref
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from agentroute.models.base import Message, Reply

from ..files import digest
from ..secrets import MARK
from ..text import count, steady_text
from ..transcript.model import RequestConfig, RequestDelta, RunRecord, ToolResult, Turn, advance
from ..transcript.tracer import Node
from .errors import Difference, ErrorCassette
from .matching import Revealed, reveal

if TYPE_CHECKING:
    from .deck import Deck

__tracebackhide__ = True

_MOST_FIELDS = 20


class Playhead:
    """Plays a run's turns for as long as they match, and collects all that the run used."""

    def __init__(self, deck: Deck, node: Node, deps: object = None) -> None:
        self._deck = weakref.ref(deck)  # With no cycle, all that a use read is freed as it ends.
        self.node = node
        self.used = RunRecord(node.run.agent, caller=node.run.caller)
        self.source: RunRecord | None = None
        self.played = 0
        self.step = 0
        """The run's step at its latest request."""
        self.revealed: Revealed = {}
        self.outage: Exception | None = None
        """Why the latest live call brought nothing to store."""
        self.messages: list[Message] = []
        """The conversation so far, as the live run has it."""
        self._deps = deps
        self._is_identified = False
        if deck.is_recording:
            self.identity()  # Before any tool can change the deps.

    @property
    def deck(self) -> Deck:
        deck = self._deck()
        assert deck, "A run's interceptors keep its deck alive."
        return deck

    @property
    def is_replaying(self) -> bool:
        """Whether every turn so far came from a recording."""
        return self.played == len(self.used.turns)

    @property
    def used_up(self) -> RunRecord | None:
        """The recording that this run took, if it has played all of it."""
        return self.source if self.source and self.played == len(self.source.turns) else None

    def identity(self) -> RunRecord:
        """This run's recording, marked with what tells it from others that begin alike."""
        if not self._is_identified:
            node, deps = self.node, self._deps
            # A digest for each field, so that one which differs on every run leaves the others to go by.
            fields = deps if isinstance(deps, dict) else getattr(deps, "__dict__", None)
            named = list((fields or ({} if deps is None else {"deps": deps})).items())[:_MOST_FIELDS]
            parts = [f"{name}={value!r}" for name, value in named]
            if node.above and node.above.above:
                parts.append(
                    repr((node.above.run.agent, node.above.run.prompt, node.above.session, node.place))
                )
            scrub = self.deck.matcher.comparable
            self.used.session = node.session and digest(node.session)
            self.used.origin = " ".join(digest(scrub(steady_text(part)))[:6] for part in parts)
            self._is_identified = True
        return self.used

    def ask(self, setup: RequestConfig, messages: list[Message]) -> RequestDelta:
        """A request, as what it adds to the conversation so far."""
        known, keep = len(self.messages), None
        if messages[:known] != self.messages:
            pairs = enumerate(zip(messages, self.messages, strict=False))
            known = keep = next((position for position, (new, old) in pairs if new != old), len(messages))
        # Copies, so that a later edit to a message is seen as one.
        return RequestDelta(setup, [message.copy() for message in messages[known:]], keep)

    def find(self, ask: RequestDelta) -> Turn | None:
        """The recorded turn that answers `ask`. Without one: None when recording, else a miss."""
        deck, index = self.deck, len(self.used.turns)
        deck.require_open()
        if self.is_replaying:
            source = self.source
            turn = source.turns[index] if source and index < len(source.turns) else None
            if turn and deck.matcher.same_ask(turn.request, ask, self.revealed):
                return turn
            if other := deck.take(self, ask):
                self.source = other
                return other.turns[index]
        if not deck.is_recording:
            raise self._miss(ask)
        return None

    def play(self, ask: RequestDelta, turn: Turn) -> Reply:
        """Use up a turn that `find` gave, and return its reply."""
        reply, deck = turn.reply, self.deck
        # What will be saved again is copied in depth too, out of reach of the caller's edits.
        is_plain = MARK not in _note_arguments(reply, deck) and not (deck.is_recording or MARK in reply.text)
        message: Message = reply.message.copy() if is_plain else reveal(reply.message, self.revealed)
        self.used.turns.append(
            Turn(
                turn.request, reply, turn.recorded_at, turn.failure, turn.fallback, turn.chunks, [], turn.wire
            )
        )
        self.played += 1
        advance(self.messages, ask, None if turn.failure else message.copy())
        return Reply(message, reply.usage.copy(), reply.finish, reply.model, reply.provider, reply.seconds)

    def record(self, ask: RequestDelta, reply: Reply, **details: Any) -> None:
        """Keep a reply that was just paid for. `details` are further fields of its `Turn`."""
        kept = replace(reply, message=reveal(reply.message, {}), usage=reply.usage.copy())
        turn = Turn(ask, kept, self.deck.today(), **details)
        self.used.turns.append(turn)
        _note_arguments(reply, self.deck)
        self.outage = None
        advance(self.messages, ask, None if turn.failure else reply.message.copy())
        if turn.failure and turn.failure.kind == "cancelled":
            self.deck.is_changed = True  # Not for the journal: Ctrl-C cancels calls too.
        else:
            self.deck.save_turn(self)

    def recorded_effect(self, position: int) -> ToolResult | None:
        """What a tool call of the latest turn did when recorded, if that turn was replayed."""
        if not self.source or not self.is_replaying:
            return None
        result = self.source.turns[self.played - 1].tool_results[position]
        return result if result.has_outcome or result.http else None

    def keep_recorded_effect(self, position: int) -> None:
        """Have a tool call's recorded effect saved again, although this run did not use it."""
        if self.used.turns and (effect := self.recorded_effect(position)):
            self.used.turns[-1].tool_results[position] = effect

    def _miss(self, ask: RequestDelta) -> ErrorCassette:
        # What changed may be a secret that has its label elsewhere in the request.
        self.deck.matcher.scrubber.data(
            [ask.config.instructions, ask.config.settings, self.messages, ask.added]
        )
        index, source = len(self.used.turns), self.source
        if source is None:
            difference = self.deck.explain_opening(self.used.agent, ask)
        elif index >= len(source.turns):
            difference = Difference(
                f"The run goes on past the {count(index, 'turn')} that it had when recorded."
            )
        else:
            difference = self.deck.explainer().turn(source.turns[index].request, ask, self.messages)
        return self.deck.miss(f"{self.used.agent}, turn {index + 1},", difference)


def _note_arguments(reply: Reply, deck: Deck) -> str:
    """Tell the scrubber what the model passed to tools, and return it all."""
    written = ""
    for call in reply.tool_calls:
        deck.matcher.scrubber.note_model_arguments(arguments := call["function"]["arguments"])
        written += arguments
    return written
