"""A conversation as its user had it, in chat-completions messages, worked out from the agents' runs.

It holds what the user said, the tool calls of the agents that they spoke to, and the replies. A sub-agent's
run, and an answer that a validator turned down, never reached the user and are left out.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from agentroute.messages import read_messages
from agentroute.models.base import Message, assistant_message, message_text
from agentroute.models.thinking import without_thinking
from agentroute.prompt import PDF, Image, user_message

from ..transcript.model import RunRecord
from ..transcript.view import view_of
from .answers import holds_an_answer
from .cases import is_chat
from .values import as_text


class Chat(NamedTuple):
    """A whole conversation, as `Outcome` holds it."""

    messages: list[Message]
    earlier_replies: list[Any]
    """The replies before the last one. Those in a history that the case gave are not among them."""


def is_list_of_turns(given: Any) -> bool:
    """Whether an input is a list of user turns, as opposed to one prompt made of text and attachments."""
    return isinstance(given, list | tuple) and bool(given) and all(map(_is_prompt, given))


def opening_messages(given: Any) -> list[Message]:
    """Any input but a list of turns, as messages. What is neither a prompt nor a chat becomes its JSON."""
    if is_chat(given):
        try:
            return read_messages(given)
        except (TypeError, ValueError):  # A function target may take any list of dicts.
            return [user_message(as_text(given))]
    return [user_message(given if _is_prompt(given) else as_text(given))]


def reply_messages(records: Iterable[RunRecord], output: Any) -> list[Message]:
    """What followed one turn of the user: the tool calls in `records` with their results, and the reply."""
    return [*tool_messages(records), Message(role="assistant", content=as_text(output))]


def tool_messages(records: Iterable[RunRecord]) -> list[Message]:
    messages: list[Message] = []
    for turn in (turn for record in records if not record.caller for turn in record.turns):
        calls = turn.reply.tool_calls
        if not calls or turn.is_answer or turn.failure:
            continue
        if not turn.resumed:  # A resumed run repeats the calls that were waiting, and adds their results.
            messages.append(assistant_message(turn.reply.answer, calls))
        for call, result in zip(calls, turn.tool_results, strict=True):
            if result.text is not None:
                messages.append(Message(role="tool", tool_call_id=call["id"], content=result.text))
    return messages


def retold(records: Sequence[RunRecord], given: Any, output: Any) -> Chat:
    """The conversation behind `output`, where the user's own code ran the agents.

    Args:
        given: What that code was given, or None if that is unknown.
    """
    runs = [record for record in records if not record.caller and record.turns]
    turns = list(given) if is_list_of_turns(given) else []
    answered = _earlier_answers(runs, turns, output)
    if not answered:
        if given is None:
            opening = [user_message(runs[0].prompt)] if runs else []
        else:
            opening = [*map(user_message, turns)] or opening_messages(given)
        return Chat([*opening, *reply_messages(runs, output)], [])

    chat, start = Chat([], []), 0
    for end, reply in [*answered, (len(runs) - 1, output)]:
        # The code may have answered the last turn with no run.
        chat.messages.append(user_message(runs[end].prompt if start <= end else turns[-1]))
        chat.messages.extend(reply_messages(runs[start : end + 1], reply))
        start = end + 1
    chat.earlier_replies.extend(reply for _, reply in answered)
    return chat


def _earlier_answers(runs: Sequence[RunRecord], turns: Sequence[Any], output: Any) -> list[tuple[int, str]]:
    """The position and answer of each run that is an earlier turn of the conversation.

    Such a run's answer is in the history of a later turn, or it is the answer to one of the user's `turns`.
    The other runs are steps of a pipeline, whose answers no user saw.
    """
    if not runs or (len(runs) < 2 and not turns):
        return []
    history = _said_by_the_model(runs[-1])
    answering = _runs_that_answer(runs, [message_text(user_message(turn)) for turn in turns], output)
    found = []
    for position in reversed(range(len(runs))):
        run, answer = runs[position], view_of(runs[position]).output
        if answer and (position in answering or (answer in history and run is not runs[-1])):
            found.append((position, answer))
            history |= _said_by_the_model(run)
    return found[::-1]


def _runs_that_answer(runs: Sequence[RunRecord], turns: Sequence[str], output: Any) -> set[int]:
    """The position of the run that answers each of the user's turns but the last.

    A turn's runs begin with the first whose prompt quotes it. Of those, the agent that gave `output` answers
    if it ran. Else the last one does, unless its agent was a mere step of the last turn, as a guard is.
    """
    if len(turns) < 2 or (runs[0].prompt not in turns and all(_quotes(runs[0], turn) for turn in turns)):
        return set()  # They were sent as one prompt.
    starts: list[int] = []
    for turn in turns:
        later = range(starts[-1] + 1 if starts else 0, len(runs))
        start = next((at for at in later if _quotes(runs[at], turn)), None)
        if start is not None:
            starts.append(start)
    speaker = next((run for run in reversed(runs) if holds_an_answer(output, [view_of(run)])), None)
    if start is None and speaker is None:  # The last turn reached no model, so every run is an earlier one's.
        starts.append(len(runs))
    agent = (speaker or runs[-1]).agent
    steps = {run.agent for run in runs[starts[-1] :]} - {agent} if starts else set()
    lasts = (max(range(*span), key=lambda at: (runs[at].agent == agent, at)) for span in pairwise(starts))
    return {at for at in lasts if runs[at].agent not in steps}


def _quotes(run: RunRecord, turn: str) -> bool:
    """A template may put its own words round the turn, but "ok" is not quoted by "book"."""
    pattern = rf"(?<![A-Za-z0-9]){re.escape(turn.strip())}(?![A-Za-z0-9])"
    return re.search(pattern, run.prompt, re.IGNORECASE) is not None


def _said_by_the_model(run: RunRecord) -> set[str]:
    """The model's own texts in the history with which a run began. A typed answer may be a tool call."""
    replies = [message for message in run.turns[0].request.added if message["role"] == "assistant"]
    calls = (call for message in replies for call in message.get("tool_calls") or [])
    texts = {without_thinking(message_text(message)) for message in replies}
    return texts | {call["function"]["arguments"] for call in calls}


def _is_prompt(given: Any) -> bool:
    if isinstance(given, list):
        return all(isinstance(part, str | Image | PDF) for part in given)
    return isinstance(given, str)
