"""Doing what the chain's handlers yield: once for callers that block, and once for those that await.

An adapter runs a call with `drive(until_sent(flow))` or `await drive_async(until_sent(flow))`. If that
gives a `Send`, it asks the real model in its own way and, when the reply is whole, calls `resume`.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import time
from typing import Any, cast

from agentroute.blocking import run_blocking

from .chain import Await, Flow, Response, Send, T, Wait
from .starters import waiting

__tracebackhide__ = True


def until_sent(flow: Flow[Response]) -> Flow[Response | Send]:
    """The part of `flow` up to its end, or up to the moment when it wants the real model asked."""
    try:
        wanted = next(flow)
        while not isinstance(wanted, Send):
            try:
                result = yield wanted
            except BaseException as error:
                wanted = flow.throw(error)
            else:
                wanted = flow.send(result)
    except StopIteration as end:
        response: Response = end.value
        return response
    return wanted


def resume(flow: Flow[Response], response: Response) -> Response:
    """Hand the real model's response back up through the handlers."""
    try:
        wanted = flow.send(response)
    except StopIteration as end:
        return cast(Response, end.value)
    raise RuntimeError(f"A handler yielded {wanted!r} after its call was sent.")


def drive(flow: Flow[T]) -> T:
    """Run `flow` to its end, blocking this thread wherever it waits."""
    try:
        wanted = next(flow)
        while True:
            try:
                result = _block_on(wanted)
            except BaseException as error:
                wanted = flow.throw(error)
            else:
                wanted = flow.send(result)
    except StopIteration as end:
        value: T = end.value
        return value


async def drive_async(flow: Flow[T]) -> T:
    """Run `flow` to its end. A cancellation is raised inside it, at the point where it waits."""
    try:
        wanted = next(flow)
        while True:
            try:
                result = await _await(wanted)
            except BaseException as error:
                wanted = flow.throw(error)
            else:
                wanted = flow.send(result)
    except StopIteration as end:
        value: T = end.value
        return value


def drive_without_waiting(flow: Flow[object]) -> None:
    """Run `flow` as far as its first wait, and then only its clean-up. This is for a loop's callbacks."""
    next(flow, None)
    flow.close()


def _block_on(wanted: Wait | Await | Send) -> Any:
    if not isinstance(wanted, Wait):
        return run_blocking(lambda: _await(wanted))
    if wanted.until is None:
        time.sleep(wanted.seconds)
    else:
        with waiting(wanted.until, is_for_a_reply=True):
            concurrent.futures.wait([wanted.until], wanted.seconds)
    return None


async def _await(wanted: Wait | Await | Send) -> Any:
    assert not isinstance(wanted, Send), "A flow that may send goes through until_sent first."
    if isinstance(wanted, Await):
        return await wanted.awaitable
    if wanted.until is None:
        return await asyncio.sleep(wanted.seconds)
    signal = asyncio.wrap_future(wanted.until)
    try:
        await asyncio.wait([signal], timeout=wanted.seconds)
    finally:
        signal.cancel()  # Or else a late signal would be sent to a loop that may have closed.
    return None
