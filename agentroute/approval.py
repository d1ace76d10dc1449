"""Deciding whether a tool call may run: yes, no, or not until a person has looked at it."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager
from contextvars import ContextVar
from enum import Enum

from .errors import Retry
from .run import Run, ToolCall
from .tools import Approver
from .workers import call_any

__tracebackhide__ = True


class Undecided(Enum):
    """The answer of an approver that leaves the decision for later."""

    PAUSE = "pause"


Decision = bool | str | Undecided
"""True approves a call. False refuses it, and so does a text, which the model is given as the reason."""

# The runs whose approver is at work in this task. An agent that the approver starts must not ask it back.
_asking: ContextVar[tuple[Run, ...]] = ContextVar("agentroute_asking", default=())
_queue_lock = threading.Lock()


def pause(call: ToolCall) -> Undecided:
    """An approver that stops the run with `ErrorPaused`, so that a person can decide later.

    Give it as `approve`, or return its result from an approver of your own.

    Example:
        Agent("support", model=..., tools=[refund], approve=pause)
        Agent("support", model=..., tools=[refund], approve=lambda call: is_small(call) or pause(call))
    """
    return Undecided.PAUSE


async def needs_approval(call: ToolCall) -> bool:
    """Whether the call's tool wants this call approved."""
    rule = call.tool.needs_approval
    return bool(await call_any(rule, call) if callable(rule) else rule)


async def ask_approver(call: ToolCall) -> Decision:
    """The decision of the nearest agent that has `approve`: the call's own, or one that led to it."""
    for run in call.run.lineage():
        if run in _asking.get():
            break
        for agent in (run.agent, *reversed(run.handed_from)):
            if agent.approve:
                async with _one_question_at_a_time(run):
                    return await _ask(agent.approve, call)
    return False


async def _ask(approve: Approver, call: ToolCall) -> Decision:
    try:
        answer = await call_any(approve, call)
    except Retry as refusal:
        return refusal.message
    if answer is Undecided.PAUSE or answer is pause:
        return Undecided.PAUSE
    # Only a plain True approves: a prompt's answer of "no" is truthy too.
    return answer is True


@asynccontextmanager
async def _one_question_at_a_time(run: Run) -> AsyncIterator[None]:
    """Wait until `run`'s approver is free, since it may be a person at a prompt.

    Sub-agents may ask from several threads, so each question waits on a future of those before it.
    """
    answered: Future[None] = Future()
    answered.set_running_or_notify_cancel()  # Now a waiter that is cancelled cannot cancel it too.
    with _queue_lock:
        questions = run.state.setdefault(_one_question_at_a_time, [])
        earlier = list(questions)
        questions.append(answered)
    token = _asking.set((*_asking.get(), run))
    try:
        for question in earlier:
            await asyncio.wrap_future(question)
        yield
    finally:
        _asking.reset(token)
        with _queue_lock:
            questions.remove(answered)
        answered.set_result(None)
