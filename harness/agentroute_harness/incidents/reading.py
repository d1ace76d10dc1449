"""Opening a log of any kind that we know, and giving the conversations in it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentroute.json_text import json_at
from agentroute.models.base import Message

from ..cassettes.files.storage import read_transcript
from ..evals.errors import ErrorSuite
from ..files import read_text, shown
from ..transcript.model import RunRecord
from .conversation import Conversation
from .langfuse import langfuse_spans
from .messages import first_of, messages_in, unpacked
from .otlp import otlp_spans
from .spans import Span, conversations_of

_KNOWN_KINDS = "chat messages as JSON, OTLP JSON, a Langfuse export or a cassette"
_SPACE = re.compile(r"\s*")


def read_conversations(path: Path) -> list[Conversation]:
    """The conversations in a file. Raises ErrorSuite, which names the file and the cause."""
    try:
        conversations = _from_cassette(path) if path.suffix.lower() in (".yaml", ".yml") else _from_json(path)
    except UnicodeDecodeError:
        cause = f"it is not UTF-8 text. If it is compressed, unpack it. It must be {_KNOWN_KINDS}"
    except json.JSONDecodeError as error:
        cause = f"it is not JSON ({error.msg} at line {error.lineno}). It must be {_KNOWN_KINDS}"
    except (OSError, ValueError) as error:
        cause = str(getattr(error, "strerror", None) or error)
    except (AttributeError, LookupError, TypeError, OverflowError, RecursionError) as error:
        cause = f"a part of it does not have the shape that its format gives it ({error!r})"
    else:
        for conversation in conversations:
            conversation.source = path.name
        return conversations
    raise ErrorSuite(f"{shown(path)} cannot be read: {cause}.")


def _from_json(path: Path) -> list[Conversation]:
    documents = list(_documents(read_text(path)))
    if not documents:
        raise ValueError("it is empty")
    spans: list[Span] = []
    chats = [Conversation(messages) for messages in _chats(documents, spans) if messages]
    found = [each for each in (*chats, *conversations_of(spans)) if each.last_turn is not None]
    if found:
        return found
    if spans:
        raise ValueError("no span in it holds a user's message. Have the instrumentation capture content")
    raise ValueError("no message in it is from the user" if chats else f"it is not {_KNOWN_KINDS}")


def _documents(text: str) -> Iterator[Any]:
    """One JSON document, or several one after another, as JSON Lines has them."""
    position = 0
    while (gap := _SPACE.match(text, position)) and gap.end() < len(text):
        document, position = json_at(text, gap.end())
        yield document


def _chats(document: Any, spans: list[Span]) -> Iterator[list[Message]]:
    """Each list of messages in a document. What it has of traces goes into `spans`."""
    if isinstance(document, list):
        if any(map(_is_message, document)):
            yield messages_in([item for item in document if isinstance(item, dict)], "user")
        else:
            for item in document:
                yield from _chats(item, spans)
    elif not isinstance(document, dict):
        return
    elif (found := otlp_spans(document)) is not None or (found := langfuse_spans(document)) is not None:
        spans += found
    elif isinstance(listed := first_of(document, "data", "traces", "spans", "conversations"), list):
        yield from _chats(listed, spans)
    else:  # A request, perhaps beside its response.
        request = unpacked(first_of(document, "request", "body")) or document
        response = first_of(document, "response", "output")
        yield messages_in(request, "user") + messages_in(response, "assistant")


def _is_message(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    return "role" in item or "lc" in item or "parts" in item or item.get("type") in ("human", "ai")


def _from_cassette(path: Path) -> list[Conversation]:
    transcript = read_transcript(path)
    if transcript is None:
        raise ValueError("there is no such file")
    runs = [run for run in transcript.runs if run.role == "agent" and run.turns and not run.caller]
    found = [each for each in map(_from_run, runs) if each.last_turn is not None]
    if not found:
        raise ValueError("it holds no run of an agent")
    return found


def _from_run(run: RunRecord) -> Conversation:
    messages, last = run.messages(), run.turns[-1]
    for call, result in zip(last.reply.tool_calls, last.tool_results, strict=False):
        if result.text is not None:  # The run ended before a model was sent it.
            messages.append(Message(role="tool", tool_call_id=call["id"], content=result.text))
    # A validator's complaint is sent as the user's, later in the run.
    opening = messages_in(run.turns[0].request.added, "user")
    return Conversation(messages_in(messages, "user"), history_length=len(opening))
