"""The `Model` protocol and the types that cross it. Messages are chat-completions dicts."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, Protocol, TypedDict

from ..usage import Usage
from .thinking import without_thinking

OUTPUT_TOOL = "final_answer"
"""The tool through which an agent that also has other tools gives its typed answer."""

LONGEST_TOOL_NAME = 64
"""The most characters that providers take in a tool's name."""

Price = tuple[float, float]
"""USD per million input tokens and per million output tokens."""
ListPrice = tuple[float, float, float, float]
"""The price table's USD per million tokens: of input, cached input, input written to a cache, and output."""

Finish = Literal["stop", "length", "refused"]


class FunctionCall(TypedDict):
    """A tool's name, and its arguments as the model wrote them, which may not be valid JSON."""

    name: str
    arguments: str


class RequestedCall(TypedDict):
    """One tool call in an assistant message."""

    id: str
    type: Literal["function"]
    function: FunctionCall
    extra_content: NotRequired[dict[str, Any]]


class Message(TypedDict):
    """One message of a conversation, such as `{"role": "user", "content": "Hello"}`.

    The fields from `reasoning_details` on are a provider's notes on its own reply, which it needs back on
    later turns. Store them with the message, unchanged.

    Example:
        history: list[Message] = agent.run("I am going to Porto.").messages
        agent.run("What should I pack?", messages=history)
    """

    role: str
    content: str | list[dict[str, Any]] | None
    tool_calls: NotRequired[list[RequestedCall]]
    tool_call_id: NotRequired[str]
    reasoning_details: NotRequired[list[dict[str, Any]]]
    reasoning_content: NotRequired[str]
    reasoning: NotRequired[str]
    extra_content: NotRequired[dict[str, Any]]
    annotations: NotRequired[list[dict[str, Any]]]
    origin: NotRequired[str]
    """A digest of where the reasoning came from, so that it goes back nowhere else. It is never sent."""


class ToolSchema(TypedDict):
    """A tool as a model is told of it. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(slots=True)
class Request:
    """What a model is asked in one turn, before it is adapted to any provider. Cassettes match on this.

    >>> request = Request("Be brief.", [{"role": "user", "content": "Name a river."}])
    """

    instructions: str
    messages: list[Message]
    tools: list[ToolSchema] = field(default_factory=list)
    output_schema: dict[str, Any] | None = None
    """When set, the reply should be JSON of this shape, and not a call to one of `tools`."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    on_text: Callable[[str], None] | None = None
    """Set when the caller streams: pass it each piece of text as it arrives."""
    on_arguments: Callable[[int, str, str], None] | None = None
    """May be set beside `on_text`: pass it a tool call's position, its name, and each piece of arguments."""


@dataclass(slots=True)
class Receipt:
    """A response, with what is needed to read its token counts and to find its prices."""

    body: dict[str, Any] = field(default_factory=dict)
    url: str = ""
    """Where the call went. Companies sell the same model at different prices."""
    api: tuple[str, str] = ("openai", "chat")
    """The company that defined the response's shape, and that shape, as genai-prices names them."""
    seller: str = ""
    """Whose prices apply when `url` does not tell."""
    web_searches: int = 0
    """Searches that are billed, and that the token counts leave out."""
    is_whole: bool = True
    """False when a part of the bill cannot be priced, so that the cost is unknown."""


@dataclass(slots=True)
class Reply:
    """A model's answer to one `Request`.

    >>> Reply({"role": "assistant", "content": "<think>Oslo? No.</think>Bergen."}).answer
    'Bergen.'
    """

    message: Message
    usage: Usage = field(default_factory=lambda: Usage(model_calls=1, unpriced_calls=1))
    finish: Finish = "stop"
    model: str | None = None
    """The model that answered, in the provider's words."""
    provider: str | None = None
    seconds: float = 0.0
    receipt: Receipt | None = field(default=None, compare=False, repr=False)
    """The server's whole response, kept only until the call has been priced."""
    list_price: ListPrice | None = field(default=None, compare=False, repr=False)
    """Set when the cost came from the price table, which a later version may change."""

    @property
    def text(self) -> str:
        """All the text, as the model wrote it."""
        return message_text(self.message)

    @property
    def answer(self) -> str:
        """The text that is meant for the reader: all but a leading think block."""
        return without_thinking(self.text)

    @property
    def tool_calls(self) -> list[RequestedCall]:
        return self.message.get("tool_calls") or []


class Model(Protocol):
    """Anything that answers a `Request`, or raises `ErrorModel`.

    Two attributes are optional: `price`, and `offline = True` for a fake that cassettes should leave alone.

    Example:
        class Echo:
            name = "echo"

            async def complete(self, request: Request) -> Reply:
                return Reply({"role": "assistant", "content": request.messages[-1]["content"]})

        model: Model = Echo()
    """

    @property
    def name(self) -> str: ...

    async def complete(self, request: Request) -> Reply: ...


ModelChoice = str | Model | Sequence[str | Model]


def as_tool_name(text: str) -> str:
    """`text` with an underscore for each character that providers refuse in a tool's name."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", text)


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
