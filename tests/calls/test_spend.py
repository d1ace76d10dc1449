"""The spend cap, for every source of calls."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import openai
import pytest

from agentroute import Agent
from agentroute_harness import Cassette, ErrorSpendCap
from agentroute_harness.calls.spend import SpendCap
from agentroute_harness.cassettes.policy import CassettePolicy
from tests.replay.sdks.apis import client

HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}


@contextmanager
def capped(path, limit):
    cassette = Cassette(path, record="missing", policy=CassettePolicy(spend=SpendCap(limit)))
    try:
        with cassette.in_use():
            yield cassette
    finally:
        cassette.result = cassette.close("passed")


def test_the_cap_holds_sdk_calls_on_threads(api, server, path):
    server.answer, server.delay = api.says("Hi."), lambda request: 0.02

    with capped(path, 0.002) as cassette, ThreadPoolExecutor(12) as pool:
        errors = [job.exception() for job in [pool.submit(api.run, f"Hello {n}") for n in range(12)]]

    assert len(server.requests) == cassette.spent.model_calls == errors.count(None) == 2
    assert all(isinstance(error, ErrorSpendCap) for error in filter(None, [*errors, cassette.result.error]))
    assert not path.exists()


@pytest.mark.parametrize("is_streamed", [False, True])
def test_the_cap_holds_agents_and_sdk_tasks_together(server, path, is_streamed):
    async def ask(sdk):
        reply = await sdk.chat.completions.create(**HELLO, stream=is_streamed)
        return [chunk async for chunk in reply] if is_streamed else reply

    async def together():
        async with client(openai.AsyncOpenAI, server) as sdk:
            calls = [each for _ in range(20) for each in (ask(sdk), Agent("a", model="m").arun("Hello"))]
            return await asyncio.gather(*calls, return_exceptions=True)

    with capped(path, 0.003):
        results = asyncio.run(together())

    assert len(server.requests) == 3
    assert sum(isinstance(result, ErrorSpendCap) for result in results) == 37


def test_a_caller_never_waits_for_its_own_open_stream(server, path):
    with capped(path, 1.0) as cassette, client(openai.OpenAI, server) as sdk:
        stream = sdk.chat.completions.create(**HELLO, stream=True)
        sdk.chat.completions.create(**HELLO)
        list(stream)

    assert (cassette.result.error, cassette.spent.model_calls) == (None, 2)


def test_a_sync_call_on_the_loop_never_waits_for_the_loops_tasks(server, path):
    server.delay = lambda request: 0.05

    async def both(sdk):
        task = asyncio.create_task(Agent("a", model="m").arun("Hello"))
        while not server.requests:
            await asyncio.sleep(0.001)
        sdk.chat.completions.create(**HELLO)
        await task

    with capped(path, 1.0) as cassette, client(openai.OpenAI, server) as sdk:
        asyncio.run(both(sdk))

    assert (cassette.result.error, cassette.spent.model_calls) == (None, 2)
