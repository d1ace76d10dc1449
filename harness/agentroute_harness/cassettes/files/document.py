"""The shape of a format 1 cassette. docs/cassette-format.md describes each field."""

from typing import Any, Literal, Required

from pydantic import TypeAdapter
from typing_extensions import TypedDict  # Before Python 3.12, pydantic needs this one.

from agentroute.errors import FailureKind
from agentroute.models.base import Finish

FORMAT = 1


class ToolEntry(TypedDict):
    name: str
    description: str
    parameters: dict[str, Any]


class AgentEntry(TypedDict, total=False):
    model: Required[str | list[str]]
    instructions: str
    tools: list[str]
    output: dict[str, Any]
    settings: dict[str, Any]


class Excerpt(TypedDict):
    run: int
    start: int
    stop: int


class SentEntry(TypedDict, total=False):
    user: str | list[dict[str, Any]]
    tool: str
    result: str
    message: dict[str, Any]
    earlier: Excerpt


class RaisedEntry(TypedDict):
    type: str
    message: str


class ExchangeEntry(TypedDict, total=False):
    method: Required[str]
    url: Required[str]
    query: dict[str, str | list[str]]
    send: dict[str, Any]
    status: int
    reason: str
    headers: dict[str, str | list[str]]
    body: str
    charset: Literal["latin-1"]
    binary: str
    cut: bool
    raised: RaisedEntry
    date: Required[str]


class CallEntry(TypedDict, total=False):
    tool: Required[str]
    arguments: Required[str]
    returned: str
    raised: RaisedEntry
    http: list[ExchangeEntry]
    runs: "list[RunEntry]"


class ErrorEntry(TypedDict):
    kind: FailureKind | Literal["cancelled"]
    message: str
    status: int | None


class MetaEntry(TypedDict, total=False):
    model: str
    provider: str
    input: int
    output: int
    cached: int
    cache_write: int
    reasoning: int
    cost: Required[float | None]
    cost_at_least: float
    billed: bool
    seconds: float
    date: Required[str]
    fallback: int
    ids: list[str]
    chunks: list[int]


class EventEntry(TypedDict, total=False):
    data: Required[str | dict[str, Any]]
    times: int


class WireEntry(TypedDict, total=False):
    status: int
    body: Any
    events: list[EventEntry]
    texts: dict[str, str | dict[str, str | int]]
    pieces: dict[str, list[int]]
    cut: bool


class TurnEntry(TypedDict, total=False):
    setup: str
    keep: int
    send: list[SentEntry]
    reply: str
    calls: list[CallEntry]
    finish: Finish
    error: ErrorEntry
    extra: dict[str, Any]
    meta: Required[MetaEntry]
    wire: WireEntry


class RunEntry(TypedDict, total=False):
    agent: Required[str]
    setup: str
    caller: str
    session: str
    origin: str
    turns: Required[list[TurnEntry]]


class Document(TypedDict, total=False):
    format: Required[Literal[1]]
    owner: str
    agents: dict[str, AgentEntry]
    tools: dict[str, ToolEntry]
    toolsets: dict[str, list[str]]
    runs: list[RunEntry]
    http: list[ExchangeEntry]
    files: dict[str, str]
    end: Required[bool]


_DOCUMENT = TypeAdapter(Document)


def validate(document: object) -> Document:
    """Check a parsed file against `Document`, and raise pydantic's ValidationError if it does not fit."""
    # A field that is not understood might change the meaning of the rest, so none is passed over.
    return _DOCUMENT.validate_python(document, strict=True, extra="forbid")
