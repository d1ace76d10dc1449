"""The shape of a cassette file. docs/cassette-format.md describes each field.

Format 2 only adds fields to format 1, so one shape serves for both.
"""

from functools import partial
from typing import Annotated, Any, Literal, Required

from pydantic import Field, TypeAdapter
from typing_extensions import TypedDict  # Before Python 3.12, pydantic needs this one.

from agentroute.errors import FailureKind
from agentroute.json_text import MAX_DEPTH
from agentroute.models.base import Finish
from agentroute.usage import LARGEST_TALLY

from ...transcript.model import Role

FORMAT = 2
MAX_NESTING = 2 * MAX_DEPTH
"""How deep a file may nest: as deep as any JSON that it stores, with room for the runs around that."""

Seconds = Annotated[float, Field(ge=0, lt=LARGEST_TALLY)]
OrderEntry = Annotated[list[int], Field(min_length=3, max_length=5)]
SharedEntry = TypedDict("SharedEntry", {"$shared": str})


class ToolEntry(TypedDict):
    name: str
    description: str
    parameters: dict[str, Any]


class AgentEntry(TypedDict, total=False):
    model: Required[str | list[str]]
    instructions: str | SharedEntry
    tools: list[str] | SharedEntry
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
    operation: str
    query: dict[str, str | list[str]]
    send: dict[str, Any]
    part_types: list[str]
    unmatched_headers: list[str]
    status: int
    reason: str
    headers: dict[str, str | list[str]]
    body: str
    charset: Literal["latin-1"]
    binary: str
    cut: bool
    raised: RaisedEntry
    date: Required[str]
    asker: str
    order: OrderEntry
    cancelled_after: Seconds


class CallEntry(TypedDict, total=False):
    tool: Required[str]
    arguments: Required[str]
    ran: bool | None
    result: str
    order: OrderEntry
    cancelled_after: Seconds
    returned: str
    raised: RaisedEntry
    changed: list[str]
    suspect: bool
    http: list[ExchangeEntry]
    runs: "list[RunEntry]"


class ErrorEntry(TypedDict):
    kind: FailureKind | Literal["cancelled"]
    message: str
    status: int | None


class MetaEntry(TypedDict, total=False):
    model: str
    provider: str
    url: str
    input: int
    output: int
    cached: int
    cache_write: int
    reasoning: int
    cost: Required[float | None]
    cost_at_least: float
    list_price: Annotated[list[Annotated[float, Field(ge=0, le=1e9)]], Field(min_length=4, max_length=4)]
    billed: bool
    seconds: Seconds
    date: Required[str]
    fallback: int
    ids: list[str]
    chunks: list[int]
    order: OrderEntry
    arrivals: list[Annotated[list[int], Field(min_length=2, max_length=2)]]
    check: str


class TurnEntry(TypedDict, total=False):
    setup: str
    keep: int
    send: list[SentEntry]
    reply: str
    calls: list[CallEntry]
    answer: bool
    resumed: bool
    finish: Finish
    error: ErrorEntry
    extra: dict[str, Any]
    meta: Required[MetaEntry]
    wire: dict[str, Any]


class RunEntry(TypedDict, total=False):
    agent: Required[str]
    setup: str
    caller: str
    session: str
    origin: str
    role: Role
    order: OrderEntry
    turns: Required[list[TurnEntry]]
    error: str


class ErrorResponseEntry(TypedDict):
    status: int
    headers: dict[str, str]
    body: str


class FunctionErrorEntry(TypedDict, total=False):
    type: Required[str]
    message: Required[str]
    fields: dict[str, Any]
    members: list["FunctionErrorEntry"]
    response: ErrorResponseEntry


class FunctionMetaEntry(TypedDict, total=False):
    date: Required[str]
    tool_call: str


class FunctionEntry(TypedDict, total=False):
    function: Required[str]
    arguments: dict[str, Any]
    returned: Any
    raised: FunctionErrorEntry
    changed: list[str]
    suspect: bool
    asker: str
    cancelled_after: Seconds
    order: OrderEntry
    runs: list[RunEntry]
    meta: Required[FunctionMetaEntry]


class DeadlineEntry(TypedDict):
    place: str
    seconds: float
    after: Seconds
    time_left: dict[Annotated[str, Field(pattern=r"^\d{1,9}$")], float]
    order: OrderEntry


class WorkEntry(TypedDict):
    place: str
    seconds: Seconds
    order: OrderEntry


class Document(TypedDict, total=False):
    format: Required[Literal[1, 2]]
    owner: str
    agents: dict[str, AgentEntry]
    tools: dict[str, ToolEntry]
    toolsets: dict[str, list[str] | SharedEntry]
    runs: list[RunEntry]
    http: list[ExchangeEntry]
    functions: list[FunctionEntry]
    deadlines: list[DeadlineEntry]
    work: list[WorkEntry]
    files: dict[str, str]
    end: Required[bool]


class ConfigEntry(TypedDict):
    """A request's config, as a line of the journal has it."""

    models: list[str]
    instructions: str
    tools: list[ToolEntry]
    output: dict[str, Any] | None
    settings: dict[str, Any]


class Part(TypedDict, total=False):
    """The file of a shared part, which has one of the first four fields."""

    instructions: str
    tools: list[ToolEntry]
    output: dict[str, Any]
    message: dict[str, Any]
    files: dict[str, str]
    end: Required[bool]


# A field that is not understood might change the meaning of the rest, so none is passed over.
validate = partial(TypeAdapter(Document).validate_python, strict=True, extra="forbid")
validate_part = partial(TypeAdapter(Part).validate_python, strict=True, extra="forbid")
validate_config = partial(TypeAdapter(ConfigEntry).validate_python, strict=True, extra="forbid")
