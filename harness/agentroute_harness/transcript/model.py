"""The transcript: what agents asked, what models answered and what tools did.

It is the one in-memory record of model calls, whether they were live, replayed or scripted. A cassette file
is its encoding, and a `Trace` is a view of it for people and checks.

    Transcript → RunRecord → Turn → RequestDelta, Reply, and a ToolResult for each tool call
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from agentroute.errors import FailureKind
from agentroute.models.base import Message, Reply, ToolSchema, message_text
from agentroute.usage import Usage

Role = Literal["agent", "judge", "user", "service", "unread"]
"""Whose run it is: the agent under test, a check that asks a model, or a simulated user.

The last two are single paid calls that are not turns: one for embeddings, images or the like, and one in an
API that cannot be read, behind which a model may have done anything."""

OTHER_CALLS: tuple[Role, ...] = ("service", "unread")

Exchange = dict[str, Any]
"""A plain HTTP request and its response, with the fields that a cassette file gives them."""

ANY_HEADER = "*"
"""In an exchange's `unmatched_headers`, it says that the request's headers are not known."""


class Order(NamedTuple):
    """When something began and ended among the things that went on at the same time.

    `began` and `ended` are positions in one sequence of events, not times. Each recording of a file is a
    `batch` with a sequence of its own.
    """

    batch: int
    began: int
    ended: int
    lead_since: int = 0
    """Where other work began that was going on as this ended, and that is to keep its lead."""
    lead_milliseconds: int = 0
    """How long that work had been going on by then."""

    def as_stored(self) -> list[int]:
        return list(self if self.lead_since else self[:3])


@dataclass(slots=True)
class RequestConfig:
    """Everything in a model request but its messages. `models` is the whole fallback chain."""

    models: list[str]
    instructions: str = ""
    tools: list[ToolSchema] = field(default_factory=list)
    output: dict[str, Any] | None = None
    settings: dict[str, Any] = field(default_factory=dict)


class RequestDelta:
    """A model request, given as what it adds to the conversation so far.

    Args:
        keep: How many of the earlier messages the request still holds, when that is not all of them.
        count: Only so many of `added` are this request's. The list is shared with later runs of its chat.
    """

    __slots__ = ("_count", "_messages", "config", "keep")

    def __init__(
        self, config: RequestConfig, added: list[Message], keep: int | None = None, count: int | None = None
    ) -> None:
        self.config, self.keep = config, keep
        self._messages, self._count = added, count

    @property
    def added(self) -> list[Message]:
        return self._messages if self._count is None else self._messages[: self._count]

    @added.setter
    def added(self, messages: list[Message]) -> None:
        self._messages, self._count = messages, None

    def adding(self, messages: list[Message]) -> RequestDelta:
        """The same request, with `messages` in place of what it adds."""
        return RequestDelta(self.config, messages, self.keep)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RequestDelta):
            return NotImplemented
        return (self.config, self.keep, self.added) == (other.config, other.keep, other.added)

    def __repr__(self) -> str:
        return f"RequestDelta({self.config!r}, {self.added!r}, keep={self.keep})"


@dataclass(slots=True)
class Failure:
    """Why a turn has no usable reply: the provider turned the request down, or the caller gave up on it."""

    kind: FailureKind | Literal["cancelled"]
    message: str
    status: int | None = None


class OutageSign(NamedTuple):
    """What suggests that a live tool or function met a failure of its service or account."""

    description: str
    is_certain: bool
    """If not, it counts only where the same call had a good result before."""


@dataclass(slots=True)
class ToolResult:
    """What became of one tool call, and whatever it did that a replay cannot do again."""

    returned: str | None = None
    """The result of a `recorded=True` tool."""
    raised: tuple[str, str] | None = None
    """The type and the text of a `recorded=True` tool's exception."""
    runs: list[RunRecord] = field(default_factory=list)
    """The runs that a `recorded=True` tool made."""
    http: list[Exchange] = field(default_factory=list)
    ran: bool | None = None
    """Whether the tool ran. None is unknown: another SDK asked for it, and sent no result back."""
    text: str | None = None
    """The result for the model to read, kept here only while no later turn's request holds it."""
    order: Order | None = None
    cancelled_after: float | None = None
    """If the run was cancelled during this call: the seconds from the cassette's opening until then."""
    changed: list[str] = field(default_factory=list)
    """The fields of the deps that changed while a `recorded=True` tool ran."""
    outage: OutageSign | None = None
    """Set only while recording, and not stored."""
    is_suspect: bool = False
    """Whether it was recorded with a sign of an outage that was not certain, and so may always show one."""

    @property
    def has_outcome(self) -> bool:
        """Whether a replay can give this result or exception in place of running the tool."""
        return self.returned is not None or self.raised is not None


@dataclass(slots=True)
class Turn:
    """One model call, and what came of the tool calls in its reply."""

    request: RequestDelta
    reply: Reply
    recorded_at: str = ""
    """When the reply was paid for, in ISO 8601 and UTC. A format 1 file has only the date."""
    url: str = field(default="", kw_only=True)
    """Where the request was sent, without credentials. It plays no part in matching."""
    failure: Failure | None = None
    fallback: int = 0
    """Which of the request's models was asked, from 0."""
    chunks: list[int] = field(default_factory=list)
    """The length of each piece in which the text was streamed."""
    tool_results: list[ToolResult] = field(default_factory=list)
    """One for each of the reply's tool calls, in their order."""
    wire: dict[str, Any] | None = None
    """What another SDK needs, beyond the reply, to get the same response back."""
    is_answer: bool = False
    """Whether the reply's one tool call is how the agent gives its typed answer, and so calls no tool."""
    order: Order | None = None
    arrivals: dict[int, int] = field(default_factory=dict, kw_only=True)
    """For a stream with an `order`: by a count of its pieces, where in the order that many had arrived."""
    resumed: bool = False
    """Whether this only holds the tool calls that a paused run took up again. No model was asked."""

    def __post_init__(self) -> None:
        if not self.tool_results:
            self.tool_results = [ToolResult() for _ in self.reply.tool_calls]

    @property
    def has_time(self) -> bool:
        """Whether `recorded_at` has the time of day, as it does in every format but the first."""
        return "T" in self.recorded_at

    @property
    def is_cancelled(self) -> bool:
        return self.failure is not None and self.failure.kind == "cancelled"


@dataclass(slots=True, eq=False)
class RunRecord:
    """One run of one agent: from a prompt, through any tool calls, to an answer or an error."""

    agent: str
    turns: list[Turn] = field(default_factory=list)
    caller: str | None = None
    """The agent of the parent run, whose tool started this one."""
    session: str = ""
    """A digest of the session id, which tells apart runs that begin alike."""
    origin: str = ""
    """Digests of the deps and of the run that led to this one, for the same purpose."""
    role: Role = "agent"
    error: str | None = None
    """The exception that ended the run, as `Type: text`."""
    order: Order | None = None
    pending_prompt: str = ""
    """The prompt of a run that has no turn yet. Such a run is never saved."""
    unbilled_calls: int = 0
    """How many of its calls were cancelled or are still in flight. This is not stored."""

    @property
    def prompt(self) -> str:
        return opening_text(self.turns[0].request) if self.turns else self.pending_prompt

    def messages(self) -> list[Message]:
        """The conversation as it stood at the end."""
        messages: list[Message] = []
        for turn in self.turns:
            advance(messages, turn.request, None if turn.failure else turn.reply.message)
        return messages


@dataclass(slots=True, eq=False)
class FunctionRecord:
    """One call of a function that is marked `recorded`. Values are plain data, with their types noted."""

    name: str
    arguments: dict[str, Any]
    returned: Any = None
    raised: dict[str, Any] | None = None
    """The exception's `type`, `message` and `fields`."""
    cancelled_after: float | None = None
    """If its caller gave up on it: the seconds from the cassette's opening until then."""
    runs: list[RunRecord] = field(default_factory=list)
    """The runs that it made."""
    tool_call_id: str = ""
    """The call of an `Agent`'s tool that it was part of, which tells apart calls that are alike."""
    recorded_at: str = ""
    """When it ended, in ISO 8601 and UTC. It is empty while the function runs."""
    order: Order | None = None
    changed: list[str] = field(default_factory=list)
    """The fields of an eval case's deps that changed while it ran. With no such deps, its arguments."""
    outage: OutageSign | None = None
    """Set only while recording, and not stored."""
    is_suspect: bool = False
    """Whether it was recorded with a sign of an outage that was not certain, and so may always show one."""
    asker: str = ""
    """The task, thread or job that made it, which also tells apart calls that are alike."""


@dataclass(slots=True, eq=False)
class DeadlineRecord:
    """A deadline of the code under test that ran out, and in which the latency of a call had a part."""

    place: str
    """The name of the function that set it."""
    seconds: float
    after: float
    """The seconds from the cassette's opening until it ran out."""
    time_left: dict[int, float]
    """The seconds that it had left when each reply came, by the position of that call's end."""
    order: Order | None = None


@dataclass(slots=True, eq=False)
class WorkRecord:
    """A task, a thread, a job or a sleep of the code under test, which ended while a call was in flight."""

    place: str
    """The name of its function."""
    seconds: float
    order: Order | None = None


@dataclass(slots=True)
class Transcript:
    """All that one cassette holds. Its runs stand in conversation order."""

    runs: list[RunRecord] = field(default_factory=list)
    http: list[Exchange] = field(default_factory=list)
    """The exchanges made outside any tool."""
    toolsets: dict[str, list[ToolSchema]] = field(default_factory=dict)
    owner: str | None = None
    """The test, fixture or eval case that recorded it."""
    functions: list[FunctionRecord] = field(default_factory=list)
    deadlines: list[DeadlineRecord] = field(default_factory=list)
    work: list[WorkRecord] = field(default_factory=list)


def opening_text(request: RequestDelta) -> str:
    """The prompt in a run's first request: the user's last message, which tool results may follow."""
    for message in reversed(request.added):
        if message["role"] == "user":
            return message_text(message)
    return message_text(request.added[-1]) if request.added else ""


def advance(messages: list[Message], request: RequestDelta, reply: Message | None) -> None:
    """Bring a conversation up to the end of one more turn."""
    if request.keep is not None:
        del messages[request.keep :]
    messages += request.added
    if reply is not None:
        messages.append(reply)


def with_nested(runs: Iterable[RunRecord]) -> Iterator[RunRecord]:
    """Each run, followed by those that its recorded tools made."""
    for run in runs:
        yield run
        for turn in run.turns:
            for result in turn.tool_results:
                if result.runs:
                    yield from with_nested(result.runs)


def tool_results_of(runs: Iterable[RunRecord]) -> list[ToolResult]:
    return [result for run in runs for turn in run.turns for result in turn.tool_results]


def usage_of(runs: Iterable[RunRecord]) -> Usage:
    """The usage of `runs` and of all that their recorded tools ran."""
    return Usage.total(turn.reply.usage for run in with_nested(runs) for turn in run.turns)
