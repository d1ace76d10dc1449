"""What a cassette holds, in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from agentroute.errors import FailureKind
from agentroute.models.base import Message, Reply, ToolSchema, message_text
from agentroute.usage import Usage

from ..secrets import Scrubber
from ..transcript.model import Step, TracedRun

Exchange = dict[str, Any]
"""An HTTP request and its response, as `document.ExchangeEntry` has them."""


@dataclass(slots=True)
class Setup:
    """Everything in a request but its messages."""

    models: list[str]
    instructions: str = ""
    tools: list[ToolSchema] = field(default_factory=list)
    output: dict[str, Any] | None = None
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(slots=True)
class Ask:
    """A request, given as what it adds to the conversation so far."""

    setup: Setup
    added: list[Message]
    keep: int | None = None
    """How many of the earlier messages it still holds, when that is not all of them."""


@dataclass(slots=True)
class Failure:
    kind: FailureKind | Literal["cancelled"]
    message: str
    status: int | None = None


@dataclass(slots=True)
class Effect:
    """What one tool call did that a replay cannot do again."""

    returned: str | None = None
    raised: tuple[str, str] | None = None
    """The exception's type and text."""
    runs: list[Recording] = field(default_factory=list)
    http: list[Exchange] = field(default_factory=list)
    is_outage: bool = field(default=False, compare=False)
    """Whether what it raised just now was a lost connection or a timeout. This is not stored."""

    @property
    def has_outcome(self) -> bool:
        """Whether this is of a `recorded=True` tool."""
        return self.returned is not None or self.raised is not None


@dataclass(slots=True)
class Turn:
    ask: Ask
    reply: Reply
    date: str
    failure: Failure | None = None
    fallback: int = 0
    """Which of the setup's models was asked."""
    chunks: list[int] = field(default_factory=list)
    """The length of each piece in which the text was streamed."""
    effects: dict[int, Effect] = field(default_factory=dict)
    """By the tool call's position in the reply."""
    wire: dict[str, Any] | None = None
    """The response as another SDK needs it back."""


@dataclass(slots=True, eq=False)
class Recording:
    """One agent run."""

    agent: str
    turns: list[Turn] = field(default_factory=list)
    caller: str | None = None
    session: str = ""
    origin: str = ""
    """Like `session`, a digest that tells apart runs which begin alike."""

    @property
    def prompt(self) -> str:
        return opening_text(self.turns[0].ask)

    def messages(self) -> list[Message]:
        """The conversation as it stood at the end."""
        messages: list[Message] = []
        for turn in self.turns:
            advance(messages, turn.ask, None if turn.failure else turn.reply.message)
        return messages

    def traced(self) -> TracedRun:
        run = TracedRun(self.agent, self.prompt, self.caller)
        for turn in self.turns:
            if run.steps:
                run.steps[-1].take_answers(turn.ask.added)
            run.steps.append(Step.of(turn.reply, turn.failure.message if turn.failure else None))
        return run


@dataclass(slots=True)
class Tape:
    runs: list[Recording] = field(default_factory=list)
    http: list[Exchange] = field(default_factory=list)
    """Exchanges made outside any tool."""
    toolsets: dict[str, list[ToolSchema]] = field(default_factory=dict)
    owner: str | None = None
    """The test, fixture or eval case that recorded it."""


def opening_text(ask: Ask) -> str:
    return message_text(ask.added[-1]) if ask.added else ""


def advance(messages: list[Message], ask: Ask, reply: Message | None) -> None:
    """Bring a conversation up to the end of one more turn."""
    if ask.keep is not None:
        del messages[ask.keep :]
    messages += ask.added
    if reply is not None:
        messages.append(reply)


def with_nested(runs: Iterable[Recording]) -> Iterator[Recording]:
    """Each run, followed by those that its recorded tools made."""
    for run in runs:
        yield run
        for turn in run.turns:
            for position in sorted(turn.effects):
                yield from with_nested(turn.effects[position].runs)


def effects_of(runs: Iterable[Recording]) -> list[Effect]:
    return [effect for run in runs for turn in run.turns for effect in turn.effects.values()]


def usage_of(runs: Iterable[Recording]) -> Usage:
    return Usage.total(turn.reply.usage for run in with_nested(runs) for turn in run.turns)


def is_passing_failure(exchange: Exchange) -> bool:
    """Whether the same request may well fare better next time."""
    status = exchange.get("status", 0)
    return "raised" in exchange or status in (401, 402, 403, 408, 429) or status >= 500


def scrub_run(run: Recording, scrubber: Scrubber) -> Recording:
    turns: list[Turn] = []
    for before, turn in zip([None, *run.turns], run.turns, strict=False):
        unchanged = before is not None and before.ask.setup == turn.ask.setup
        turns.append(scrub_turn(turn, scrubber, turns[-1].ask.setup if unchanged else None))
    return replace(run, turns=turns)


def scrub_turn(turn: Turn, scrubber: Scrubber, scrubbed_setup: Setup | None = None) -> Turn:
    ask, clean = turn.ask, scrubber.data
    setup = scrubbed_setup or Setup(
        ask.setup.models,
        *map(clean, (ask.setup.instructions, ask.setup.tools, ask.setup.output, ask.setup.settings)),
    )
    return replace(
        turn,
        ask=Ask(setup, clean(ask.added), ask.keep),
        reply=replace(turn.reply, message=clean(turn.reply.message)),
        failure=turn.failure and replace(turn.failure, message=clean(turn.failure.message)),
        effects={
            position: Effect(
                clean(effect.returned),
                effect.raised and (effect.raised[0], clean(effect.raised[1])),
                [scrub_run(nested, scrubber) for nested in effect.runs],
                clean(effect.http),
            )
            for position, effect in turn.effects.items()
        },
        wire=clean(turn.wire, from_model=True),
    )
