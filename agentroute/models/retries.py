"""Getting one turn's reply: retries, the deadline, the fallback chain, and the bill."""

from __future__ import annotations

import asyncio
import random
import time
from dataclasses import replace

from ..errors import ErrorAgent, ErrorModel
from ..run import ModelCall, Run
from ..usage import Usage
from .base import ListPrice, Model, Price, Receipt, Reply, Request
from .prices import apply_price, apply_price_table
from .relay import Relay
from .resolve import request_for
from .settings import RetryPolicy

__tracebackhide__ = True

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 30.0


async def ask(run: Run, request: Request, policy: RetryPolicy) -> Reply:
    """A usable reply from the first of the run's models that gives one."""
    wasted = Usage()
    earlier_failures = []
    try:
        for model in run.models[:-1]:
            try:
                reply = await _persist(ModelCall(run, model, request, wasted, policy.timeout), policy)
                break
            except ErrorModel as error:
                earlier_failures.append(f"Before that, {model.name} failed: {error}")
        else:
            reply = await _persist(ModelCall(run, run.models[-1], request, wasted, policy.timeout), policy)
    except ErrorAgent as error:
        run.charge(wasted)
        for failure in earlier_failures:
            error.add_note(failure)
        raise
    run.charge(reply.usage)
    _require_answer(reply, request)
    run.check_budget()
    return reply


async def _persist(call: ModelCall, policy: RetryPolicy) -> Reply:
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
            if not error.transient or attempt >= policy.max_attempts or call.seconds_left <= 0:
                raise
            if pause > _LONGEST_PAUSE and call.model is not run.models[-1]:
                raise  # The next model can answer now.
        await run.through("wait", asyncio.sleep)(pause)


async def _attempt(call: ModelCall) -> Reply:
    """Ask once, through the interceptors, and keep a stream's reader in step with the outcome."""
    run = call.run
    relay = Relay(run.emit, call.request.on_arguments) if run.emit else None
    if relay:
        request = replace(call.request, on_text=relay.text, on_arguments=relay.arguments)
        call = replace(call, request=request)
    try:
        reply = await run.through("model", _complete)(call)
    except ErrorModel as error:
        if relay:
            relay.take_back(str(error))
        raise
    if relay:
        relay.finish(reply)
    # A reply that an interceptor gave, such as an old recording, may not be priced yet.
    apply_price(reply.usage, _price(run, call.model))
    return reply


async def _complete(call: ModelCall) -> Reply:
    """Really ask the model. This runs below every interceptor, so a replay never comes here."""
    model, started = call.model, time.monotonic()
    try:
        async with asyncio.timeout(call.seconds_left):
            reply = await model.complete(request_for(model, call.run.models, call.request))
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
    list_price = _bill(call, usage, reply.model, reply.receipt)
    if reply.finish == "stop" and _is_empty(reply):
        # Hosts answer so while they start up. Raised here, it is asked for again and never recorded.
        raise ErrorModel(_empty_message(reply), kind="empty", transient=True, usage=usage)
    usage.add(call.wasted)
    return replace(reply, usage=usage, seconds=seconds, receipt=None, list_price=list_price)


def _bill(
    call: ModelCall, usage: Usage, answered: str | None, receipt: Receipt | None = None
) -> ListPrice | None:
    apply_price(usage, _price(call.run, call.model) or call.price)
    return apply_price_table(usage, call.model.name, answered, receipt)


def _price(run: Run, model: Model) -> Price | None:
    return getattr(model, "price", None) or run.price


def _require_answer(reply: Reply, request: Request) -> None:
    """Raise for a reply that arrived whole, and yet is no answer."""
    who = reply.model or "The model"
    if reply.finish == "length":
        limit = request.settings.get("max_tokens")
        raise ErrorModel(
            f"{who} was cut off by the token limit ({f'max_tokens={limit}' if limit else 'its own'}) after "
            f"{reply.usage.output_tokens} tokens. Raise settings={{'max_tokens': ...}}, or ask for less.",
            kind="truncated",
        )
    if reply.finish == "refused":
        raise ErrorModel(f"{who} refused: {reply.answer or 'a content filter stopped it'}", kind="refused")
    if _is_empty(reply):  # From a recording or a script, which would only say the same again.
        raise ErrorModel(_empty_message(reply), kind="empty")


def _is_empty(reply: Reply) -> bool:
    return not reply.tool_calls and not reply.answer.strip()


def _empty_message(reply: Reply) -> str:
    return f"{reply.model or 'The model'} replied with neither text nor a tool call."
