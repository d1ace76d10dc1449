"""Finding the reply in what a function target returns.

A framework's result often holds the whole conversation, with ids and finish reasons. A check that searched
all of that would find the user's own words, and pass whatever the agent said.
"""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any

from agentroute.result import Result
from agentroute.workers import call_any

_ASSISTANT = ("assistant", "ai", "AIMessageChunk")
_OTHER_SPEAKERS = ("user", "human", "system", "developer", "tool")


def reply_in(returned: Any) -> Any:
    """What the agent answered, if `returned` is a message, a conversation or a known framework's result.

    Anything else is its own reply. A conversation that does not end with the assistant has an empty one,
    unless it is part of a state, whose other members are then the reply.
    """
    match returned:
        case Result(output=output) | object(output=output, all_messages=_):  # Ours, or Pydantic AI's.
            return output
        case object(final_output=output, new_items=_):  # The OpenAI Agents SDK's.
            return output
        case object(raw=text, tasks_output=_):  # CrewAI's.
            return text
        case object(output_text=text, object="response") | object(text=text, candidates=_, usage_metadata=_):
            return text  # Of OpenAI's Responses API, or of Gemini.
        case {"messages": _, "structured_response": output}:  # LangGraph's state, with a typed answer.
            return output
        case {"messages": [*_, last], **rest} if rest and _speaker(last) in _OTHER_SPEAKERS:
            return rest  # A graph may put its answer beside the messages.
        case {"messages": [*_, last]} | [*_, last] if _speaker(last) in (*_ASSISTANT, *_OTHER_SPEAKERS):
            return _text_of(last) if _speaker(last) in _ASSISTANT else ""
    for message in _possible_messages(returned):
        if _speaker(message) in _ASSISTANT:
            return _text_of(message)
    return returned


async def read_to_the_end(returned: Any) -> Any:
    """`returned`, once its work is done. A stream works only as it is read, and comes to its joined text."""
    if inspect.isawaitable(returned):  # An async target may return a run without awaiting it.
        returned = await returned
    if isinstance(returned, AsyncIterator):
        pieces = [piece async for piece in returned]
    elif isinstance(returned, Iterator):
        pieces = await call_any(list, returned)
    else:
        return returned
    if odd := [piece for piece in pieces if not isinstance(piece, str)]:
        raise TypeError(
            f"The target returned a stream of {type(odd[0]).__name__}. Yield text, or return the whole reply."
        )
    return "".join(pieces)


def _possible_messages(returned: Any) -> Iterator[Any]:
    """`returned` itself, and where a chat API's response would have its message."""
    yield returned
    yield _field(returned, "message")
    match _field(returned, "choices"):
        case [first, *_]:
            yield _field(first, "message")


def _speaker(message: Any) -> str | None:
    """The role of a chat message, which LangChain calls its type. None for what is no message."""
    has_content = "content" in message if isinstance(message, Mapping) else hasattr(message, "content")
    speaker = _field(message, "role") if has_content else None
    if has_content and speaker is None:
        speaker = _field(message, "type")
    return speaker if isinstance(speaker, str) else None


def _text_of(message: Any) -> str:
    content = _field(message, "content")
    parts = content if isinstance(content, list) else [content]
    texts = (part if isinstance(part, str) else _field(part, "text") for part in parts)
    return "".join(text for text in texts if isinstance(text, str))


def _field(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
