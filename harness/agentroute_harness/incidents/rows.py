"""From a logged conversation to the row of a dataset, with no secret in it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from agentroute.models.base import Message, RequestedCall, message_text

from ..evals.cases import is_chat
from ..evals.tool_answers import ToolAnswer
from ..files import digest
from ..secrets import PLACEHOLDER, Scrubber
from .conversation import Conversation
from .messages import tool_answer


@dataclass(frozen=True)
class Incident:
    """What a case holds of a conversation."""

    history: list[Message]
    """The messages up to the user's last turn, without the instructions: the agent has its own."""
    answers: list[ToolAnswer]
    reply: str
    """What the agent said in the end. It is a note, since it may well be what was wrong."""
    source: str

    @cached_property
    def identity(self) -> str:
        return identity(self.history, self.answers)

    @cached_property
    def id(self) -> str:
        words = re.findall("[a-z0-9]+", message_text(self.history[-1])[:300].lower())
        return f"{'-'.join(words[:4])[:30]}-{self.identity[:6]}".lstrip("-")


def incident_of(conversation: Conversation) -> Incident:
    assert conversation.last_turn is not None
    end = conversation.last_turn + 1
    history, earlier = _paired(conversation.messages[:end])
    rest, answers = _paired(conversation.messages[end:])
    # A call that was made more than once gets what followed the user's last turn, or else the latest before.
    asked = set(map(_call_key, answers))
    for answer in (*reversed(earlier), *conversation.other_answers):
        if _call_key(answer) not in asked:
            asked.add(_call_key(answer))
            answers.append(answer)
    replies = [message_text(message) for message in rest if message["role"] == "assistant"]
    history, listed, reply, source = _scrubbed(
        [history, [answer._asdict() for answer in answers], "".join(replies[-1:]), conversation.source],
        [*history, *rest],
    )
    spoken = [message for message in history if message["role"] != "system"]
    return Incident(spoken, [ToolAnswer(**answer) for answer in listed], reply, source)


def identity(given: Any, answers: list[ToolAnswer]) -> str:
    """A digest of a case's input and answers, which is the same however they were logged or stored."""
    messages = given if is_chat(given) else [{"role": "user", "content": given}]
    said = [(each["role"], _loosely(each.get("content"))) for each in messages]
    answered = sorted((*_call_key(answer), _loosely(answer.result)) for answer in answers)
    return digest(json.dumps([said, answered]))


def _loosely(content: Any) -> str:
    return " ".join(re.sub(r'(?<=[":,]) ', "", str(content or "")).split())


def _call_key(answer: ToolAnswer) -> tuple[str, str]:
    return answer.name, json.dumps(answer.arguments, sort_keys=True)


def _paired(messages: list[Message]) -> tuple[list[Message], list[ToolAnswer]]:
    """The messages as a provider takes them, each call followed by its result, and those results.

    A call that has no result is left out, and so is a result that has no call.
    """
    kept: list[Message] = []
    answers: list[ToolAnswer] = []
    for message, results in _with_results(messages):
        calls: list[RequestedCall] = []
        sent: list[Message] = []
        for call, result in _pairs(message.get("tool_calls") or [], results):
            call_id = call["id"] or f"call_{len(kept)}_{len(calls)}"
            calls.append(call | {"id": call_id})
            sent.append(Message(role="tool", tool_call_id=call_id, content=message_text(result)))
            if answer := tool_answer(
                call["function"]["name"], call["function"]["arguments"], message_text(result)
            ):
                answers.append(answer)
        if calls or message["content"]:
            fields = {"role": message["role"], "content": message["content"]}
            kept.append(cast(Message, fields | ({"tool_calls": calls} if calls else {})))
            kept += sent
    return kept, answers


def _with_results(messages: list[Message]) -> list[tuple[Message, list[Message]]]:
    """Each message with the tool results after it. A reply that a log has in several pieces is made one."""
    groups: list[tuple[Message, list[Message]]] = []
    for message in messages:
        last, results = groups[-1] if groups else (None, [])
        if message["role"] == "tool":
            results.append(message)
        elif last and last["role"] == message["role"] == "assistant" and not (results or message["content"]):
            last["tool_calls"] = [*last.get("tool_calls", []), *message.get("tool_calls", [])]
        else:
            groups.append((message.copy(), []))
    return groups


def _pairs(calls: list[RequestedCall], results: list[Message]) -> Iterator[tuple[RequestedCall, Message]]:
    """Calls with their results: by id, or where a log has none, by name and order."""
    ids = {call["id"] for call in calls if call["id"]}
    free = list(results)
    for call in calls:
        by_id = [result for result in free if call["id"] and result["tool_call_id"] == call["id"]]
        names = ("", call["function"]["name"])
        by_name = [each for each in free if each["tool_call_id"] not in ids and each.get("name") in names]
        if fitting := by_id or by_name:
            free.remove(fitting[0])
            yield call, fitting[0]


def _scrubbed(data: Any, messages: list[Message]) -> Any:
    """`data` without any secret that it or the whole conversation shows."""
    scrubber = Scrubber()
    # A label counts even in the model's words here: what told it the secret may not be in the log.
    scrubber.text(json.dumps([messages, data]))
    scrubber.data(messages)
    # A dataset is never matched with a live secret, so its placeholders need say nothing.
    return json.loads(PLACEHOLDER.sub("<redacted>", scrubber.until_stable(scrubber.text, json.dumps(data))))
