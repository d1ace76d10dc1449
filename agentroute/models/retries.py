"""Getting one turn's reply: retries, the deadline, the fallback chain, and the bill."""

from __future__ import annotations

import asyncio
import random
import time
from collections.abc import Callable
from dataclasses import replace

from ..errors import ErrorAgent, ErrorModel
from ..events import Event, EventRestart, EventText
from ..run import ModelCall, Run
from ..usage import Usage
from .base import Model, Price, Reply, Request
from .prices import apply_price, apply_price_table
from .settings import Patience

__tracebackhide__ = True

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 30.0


async def ask(run: Run, request: Request, patience: Patience) -> Reply:
    """A usable reply from the first of the run's models that gives one."""
    wasted = Usage()
    earlier_failures = []
    try:
        for model in run.models[:-1]:
            try:
                reply = await _persist(ModelCall(run, model, request, wasted, patience.timeout), patience)
                break
            except ErrorModel as error:
                earlier_failures.append(f"Before that, {model.name} failed: {error}")
        else:
            reply = await _persist(
                ModelCall(run, run.models[-1], request, wasted, patience.timeout), patience
            )
    except ErrorAgent as error:
        run.charge(wasted)
        for failure in earlier_failures:
            error.add_note(failure)
        raise
    run.charge(reply.usage)
    _require_answer(reply, request)
    run.check_budget()
    return reply


async def _persist(call: ModelCall, patience: Patience) -> Reply:
    """Ask one model until it answers, fails for good, or runs out of attempts or time."""
    run = call.run
    attempt = 0
    while True:
        attempt += 1
        run.check_budget(about_to_spend=True, pending=call.wasted.total_cost_usd)
        started = time.monotonic()
        try:
            return await _attempt(call)
        except ErrorModel as error:
            if error.is_outage:
                call.wasted.add(replace(error.usage, model_calls=0, unpriced_calls=0))
            else:
                run.charge(error.usage)
            pause = error.retry_after
            if pause is None:
                pause = min(_FIRST_PAUSE * 2 ** (attempt - 1), _LONGEST_PAUSE) * random.uniform(0.75, 1)
            call.seconds_left -= time.monotonic() - started + pause
            if not error.transient or attempt >= patience.max_attempts or call.seconds_left <= 0:
                raise
            if pause > _LONGEST_PAUSE and call.model is not run.models[-1]:
                raise  # The next model can answer now.
        await run.through("wait", asyncio.sleep)(pause)


async def _attempt(call: ModelCall) -> Reply:
    run = call.run
    relay = _TextRelay(run.emit) if run.emit else None
    call.request.on_text = relay
    try:
        reply = await run.through("model", _complete)(call)
    except ErrorModel as error:
        if relay and relay.used:
            relay.emit(EventRestart(str(error)))
        raise
    if relay and not relay.used and reply.text:
        relay(reply.text)
    # A reply that an interceptor gave, such as an old recording, may not be priced yet.
    apply_price(reply.usage, _price(run, call.model))
    return reply


async def _complete(call: ModelCall) -> Reply:
    """The innermost step of the seam: really ask the model."""
    model, started = call.model, time.monotonic()
    try:
        async with asyncio.timeout(call.seconds_left):
            reply = await model.complete(call.request)
    except TimeoutError:
        raise ErrorModel(
            f"{model.name} gave no complete reply in time. Raise settings={{'timeout': ...}} to wait longer.",
            kind="timeout",
        ) from None
    except ErrorModel as error:
        _bill(call, error.usage, None)
        raise
    seconds = reply.seconds or round(time.monotonic() - started, 3)
    usage = replace(reply.usage, model_calls=1)
    _bill(call, usage, reply.model)
    usage.add(call.wasted)
    return replace(reply, usage=usage, seconds=seconds)


def _bill(call: ModelCall, usage: Usage, answered: str | None) -> None:
    apply_price(usage, _price(call.run, call.model))
    apply_price_table(usage, call.model.name, answered)


def _price(run: Run, model: Model) -> Price | None:
    return getattr(model, "price", None) or run.price


def _require_answer(reply: Reply, request: Request) -> None:
    who = reply.model or "The model"
    if reply.finish == "length":
        limit = request.settings.get("max_tokens")
        raise ErrorModel(
            f"{who} was cut off by the token limit ({f'max_tokens={limit}' if limit else 'its own'}) after "
            f"{reply.usage.output_tokens} tokens. Raise settings={{'max_tokens': ...}}, or ask for less.",
            kind="truncated",
        )
    if reply.finish == "refused":
        raise ErrorModel(f"{who} refused: {reply.text or 'a content filter stopped it'}", kind="refused")
    if not reply.tool_calls and not reply.text:
        raise ErrorModel(f"{who} replied with neither text nor a tool call.", kind="empty")


class _TextRelay:
    """Passes text on to a stream's reader, and knows whether there is any to take back."""

    def __init__(self, emit: Callable[[Event], None]) -> None:
        self.emit = emit
        self.used = False

    def __call__(self, text: str) -> None:
        self.used = True
        self.emit(EventText(text))
