"""The `Model` protocol and the types that cross it. Messages are chat-completions dicts."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, Protocol, TypedDict

from ..usage import Usage

OUTPUT_TOOL = "final_answer"
"""The tool through which an agent that also has other tools gives its typed answer."""

Price = tuple[float, float]
"""USD per million input tokens and per million output tokens."""

Finish = Literal["stop", "length", "refused"]


class FunctionCall(TypedDict):
    name: str
    arguments: str


class RequestedCall(TypedDict):
    id: str
    type: Literal["function"]
    function: FunctionCall


class Message(TypedDict):
    role: str
    content: str | list[dict[str, Any]] | None
    tool_calls: NotRequired[list[RequestedCall]]
    tool_call_id: NotRequired[str]
    reasoning_details: NotRequired[list[dict[str, Any]]]


class ToolSchema(TypedDict):
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(slots=True)
class Request:
    instructions: str
    messages: list[Message]
    tools: list[ToolSchema] = field(default_factory=list)
    output_schema: dict[str, Any] | None = None
    """When set, the reply must be JSON of this shape, and no tool may be called."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    on_text: Callable[[str], None] | None = None
    """Set when the caller streams: pass it each piece of text as it arrives."""


@dataclass(slots=True)
class Reply:
    message: Message
    usage: Usage = field(default_factory=lambda: Usage(model_calls=1, unpriced_calls=1))
    finish: Finish = "stop"
    model: str | None = None
    """The model that answered, in the provider's words."""
    provider: str | None = None
    seconds: float = 0.0

    @property
    def text(self) -> str:
        return message_text(self.message)

    @property
    def tool_calls(self) -> list[RequestedCall]:
        return self.message.get("tool_calls") or []


class Model(Protocol):
    """Anything that answers a `Request`, or raises `ErrorModel`.

    Two attributes are optional: `price`, and `offline = True` for a fake that cassettes should leave alone.
    """

    @property
    def name(self) -> str: ...

    async def complete(self, request: Request) -> Reply: ...


ModelChoice = str | Model | Sequence[str | Model]


def requested_call(id: str, name: str, arguments: str) -> RequestedCall:
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def assistant_message(text: str | None, calls: Sequence[RequestedCall] = ()) -> Message:
    # Providers want null, not "", as the content of a turn that only calls tools.
    message: Message = {"role": "assistant", "content": text or None}
    if calls:
        message["tool_calls"] = list(calls)
    return message


def message_text(message: Message) -> str:
    """The text of a message, with a mark where an image or a file stands."""
    content = message.get("content")
    if isinstance(content, list):
        return "\n".join(str(part.get("text", f"[{part.get('type')}]")) for part in content)
    return content or ""
