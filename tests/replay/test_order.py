"""Unchanged concurrent code gives the same result in a replay, and changed code does not hang."""

import asyncio
import itertools
import os
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import partial

import aiohttp
import httpx
import openai
import pytest

from agentroute import Agent, ErrorTool, Memory, recorded, tool
from agentroute_harness import ErrorCassetteMiss, use_cassette
from agentroute_harness.cassettes.activity import busy_threads
from tests.replay.http.clients import TLS
from tests.replay.sdks.apis import client
from tests.replay.workflows import World, make_workflow
from tests.support.server import Raw, call, last_text

agent = Agent("a", model="m")
WORKFLOWS = int(os.environ.get("AGENTROUTE_TEST_WORKFLOWS", "25"))


@pytest.fixture
def last_first(server):
    """Make the server answer "2", then "1", then "0", each only once the caller has had the one before."""
    got = {word: threading.Event() for word in "0123"}
    got["3"].set()

    def answer(request):
        word = last_text(request) if isinstance(request, dict) else str(request)
        assert got[str(int(word) + 1)].wait(20)
        return word if isinstance(request, dict) else Raw(word)

    server.answer = answer
    return lambda word: got[word].set() or word


def asking(source, server):
    """An async function that gives the reply to a word."""

    async def by_agent(word):
        return (await agent.arun(word)).output

    async def by_stream(word):
        return "".join([event.text async for event in agent.stream(word) if hasattr(event, "text")])

    async def by_sdk(word, **options):
        async with client(openai.AsyncOpenAI, server) as sdk:
            messages = [{"role": "user", "content": word}]
            reply = await sdk.chat.completions.create(model="m", messages=messages, **options)
            if options:
                return "".join(
                    [chunk.choices[0].delta.content or "" async for chunk in reply if chunk.choices]
                )
            return reply.choices[0].message.content

    async def by_http(word):
        async with httpx.AsyncClient(verify=TLS) as http:
            return (await http.post(f"{server.url}/words", content=word)).text

    async def by_aiohttp(word):
        async with aiohttp.ClientSession() as http, http.post(f"{server.url}/words", data=word) as response:
            return await response.text()

    return {
        "agent": by_agent,
        "agent stream": by_stream,
        "sdk": by_sdk,
        "sdk stream": lambda word: by_sdk(word, stream=True),
        "http": by_http,
        "aiohttp": by_aiohttp,
        "function": recorded(by_agent),
    }[source]


SOURCES = pytest.mark.parametrize(
    "source", ["agent", "agent stream", "sdk", "sdk stream", "http", "aiohttp", "function"]
)
LOOPBACK = {"record_hosts": ["127.0.0.1"]}


@pytest.mark.parametrize("seed", range(WORKFLOWS))
def test_a_random_workflow_replays_with_the_same_result(seed, path):
    workflow, passes = make_workflow(seed), []
    for mode in ("missing", "none", "missing"):
        world = World()
        with use_cassette(path, record=mode) as cassette:
            result = asyncio.run(world.run(workflow))
        passes.append((result, sorted(map(repr, cassette.trace.runs)), path.read_text()))
        assert len(passes) == 1 or (world.model.calls, cassette.session.timeline.has_stalled) == (0, False)

    assert passes[1] == passes[2] == passes[0]


@SOURCES
def test_replies_that_came_together_are_drained_from_a_queue_as_they_were(source, server, record, replay):
    together, ask = threading.Barrier(6), asking(source, server)

    def answer(request):
        together.wait(20)
        return last_text(request) if isinstance(request, dict) else Raw(str(request))

    async def batches():
        queue, drained = asyncio.Queue(), []

        async def put(word):
            queue.put_nowait(await ask(word))

        putting = asyncio.gather(*map(put, "012345"))
        while len("".join(drained)) < 6:
            drained.append(await queue.get() + "".join(queue.get_nowait() for _ in range(queue.qsize())))
        await putting
        return drained

    server.answer = answer
    recorded = record(lambda: asyncio.run(batches()), **LOOPBACK)

    assert replay(lambda: asyncio.run(batches()), **LOOPBACK) == recorded


@SOURCES
def test_of_replies_that_came_together_the_same_ones_are_cancelled(source, server, record, replay):
    together, ask = threading.Barrier(4), asking(source, server)

    def answer(request):
        together.wait(20)
        return last_text(request) if isinstance(request, dict) else Raw(str(request))

    async def race():
        tasks = [asyncio.create_task(ask(word)) for word in "0123"]
        winners, losers = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in losers:
            task.cancel()
        await asyncio.wait(tasks)
        return [(task in winners, task.cancelled()) for task in tasks]

    server.answer = answer
    recorded = record(lambda: asyncio.run(race()), **LOOPBACK)

    assert replay(lambda: asyncio.run(race()), **LOOPBACK) == recorded


def test_a_status_comes_in_its_turn_though_the_body_is_not_read(server, last_first, record, replay):
    async def main():
        seen = []

        async def ask(word):
            body = {"model": "m", "messages": [{"role": "user", "content": word}]}
            async with http.post(f"{server.url}/chat/completions", json=body):
                seen.append(word)
                await asyncio.sleep(0.02)  # The body comes meanwhile.
            last_first(word)

        async with aiohttp.ClientSession() as http:
            await asyncio.gather(*map(ask, "012"))
        return seen

    assert record(lambda: asyncio.run(main())) == replay(lambda: asyncio.run(main())) == list("210")


@SOURCES
def test_tasks_get_their_replies_in_the_recorded_order(source, server, last_first, record, replay):
    async def in_order_of_arrival():
        tasks = [asyncio.create_task(asking(source, server)(word)) for word in "012"]
        return [last_first(await done) for done in asyncio.as_completed(tasks)]

    for run in (record, replay):
        assert run(lambda: asyncio.run(in_order_of_arrival()), **LOOPBACK) == ["2", "1", "0"]


@pytest.mark.parametrize("source", ["agent", "sdk", "sdk stream", "http"])
def test_threads_get_their_replies_in_the_recorded_order(source, server, last_first, record, replay):
    def ask(word):
        if source == "agent":
            return agent.run(word).output
        if source == "http":
            return httpx.post(f"{server.url}/words", content=word, verify=TLS).text
        with client(openai.OpenAI, server) as sdk:
            options = {"model": "m", "messages": [{"role": "user", "content": word}]}
            if source == "sdk":
                return sdk.chat.completions.create(**options).choices[0].message.content
            with sdk.chat.completions.stream(**options) as stream:
                return stream.get_final_completion().choices[0].message.content

    def in_order_of_arrival():
        with ThreadPoolExecutor(3) as pool:
            return [
                last_first(done.result()) for done in as_completed([pool.submit(ask, word) for word in "012"])
            ]

    for run in (record, replay):
        assert run(in_order_of_arrival, **LOOPBACK) == ["2", "1", "0"]


@SOURCES
def test_the_first_answer_wins_again(source, server, record, replay):
    has_begun, is_over = threading.Event(), threading.Event()

    def answer(request):
        word = last_text(request) if isinstance(request, dict) else str(request, "ascii")
        if word == "slow":
            has_begun.set()
        assert (is_over if word == "slow" else has_begun).wait(20)
        return word if isinstance(request, dict) else Raw(word)

    async def race():
        tasks = [asyncio.create_task(asking(source, server)(word)) for word in ("slow", "quick")]
        done, waiting = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in waiting:
            task.cancel()
        await asyncio.wait(waiting)
        return [task.result() for task in done]

    server.answer = answer
    assert record(lambda: asyncio.run(race()), **LOOPBACK) == ["quick"]
    is_over.set()
    assert replay(lambda: asyncio.run(race()), **LOOPBACK) == ["quick"]


def test_an_sdk_stream_that_a_deadline_cuts_off_is_cut_off_again(server, record, replay):
    def stalling():
        yield 'data: {"choices": [{"index": 0, "delta": {"role": "assistant", "content": "Half"}}]}\n\n'
        is_over.wait(20)

    async def read():
        text, messages = "", [{"role": "user", "content": "Hi"}]
        async with client(openai.AsyncOpenAI, server) as sdk:
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(None) as deadline:
                    async for chunk in await sdk.chat.completions.create(
                        model="m", messages=messages, stream=True
                    ):
                        text += chunk.choices[0].delta.content
                        deadline.reschedule(asyncio.get_running_loop().time() + 0.02)
        return text

    is_over = threading.Event()
    server.script(Raw(stalling(), content_type="text/event-stream"))
    assert record(lambda: asyncio.run(read())) == "Half"
    is_over.set()
    assert replay(lambda: asyncio.run(read())) == "Half"


def test_two_prompts_at_once_on_one_memory_replay(server, last_first, record, replay):
    async def together():
        chatty = Agent("chatty", model="m", memory=Memory())

        async def ask(word):
            return last_first((await chatty.arun(word)).output)

        await asyncio.gather(ask("1"), ask("2"))
        return [message["content"] for message in (await chatty.arun("0")).messages]

    for run in (record, replay):
        assert run(lambda: asyncio.run(together())) == ["2", "2", "1", "1", "0", "0"]


@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_tool_that_a_deadline_cut_off_is_cut_off_again(server, record, replay, path, is_recorded):
    """In the replay the ordinary tool finishes in time, as it may with no latency before it."""
    runs = []

    async def attempt(seconds):
        @tool(recorded=is_recorded)
        async def book() -> str:
            """Book."""
            runs.append(seconds)
            deadline.reschedule(asyncio.get_running_loop().time() + 0.02)
            await asyncio.sleep(seconds)
            return "booked"

        with pytest.raises(TimeoutError):
            async with asyncio.timeout(20 if seconds else 0.2) as deadline:
                await Agent("a", model="m", tools=[book]).arun("Book it.")

    server.script(call("book"))
    record(lambda: asyncio.run(attempt(30)))
    replay(lambda: asyncio.run(attempt(0)))

    assert runs == ([30] if is_recorded else [30, 0])


def test_a_deadline_that_struck_in_an_sdks_tool_strikes_again(server, record, replay, miss):
    async def attempt(tool_seconds, deadline_after):
        messages = [{"role": "user", "content": "Book it."}]
        async with client(openai.AsyncOpenAI, server) as sdk, asyncio.timeout(None) as deadline:
            asked = (await sdk.chat.completions.create(model="m", messages=messages)).choices[0].message
            if deadline_after:
                deadline.reschedule(asyncio.get_running_loop().time() + deadline_after)
            await asyncio.sleep(tool_seconds)
            result = {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": "booked"}
            await sdk.chat.completions.create(model="m", messages=[*messages, asked, result])

    def timed_out(tool_seconds):
        with pytest.raises(TimeoutError):
            asyncio.run(attempt(tool_seconds, 0.2))

    server.script(call("book"))
    record(lambda: timed_out(30))
    replay(lambda: timed_out(0))
    record(lambda: timed_out(0))

    assert len(server.requests) == 1
    assert "goes on past the 1 turn" in miss(lambda: asyncio.run(attempt(0, None)))


def test_a_recorded_tool_that_is_no_longer_cancelled_is_a_miss(server, record, replay):
    async def attempt(cancels):
        @tool(recorded=True)
        async def book() -> str:
            """Book."""
            if cancels:
                asyncio.current_task().cancel()
            await asyncio.sleep(0)
            return "booked"

        run = asyncio.create_task(Agent("a", model="m", tools=[book]).arun("Book it."))
        await asyncio.wait([run])
        return run.cancelled() or run.result().output

    server.script(call("book"))
    assert record(lambda: asyncio.run(attempt(True))) is True

    with pytest.raises(ErrorCassetteMiss, match="cancelled when it was recorded"):
        replay(lambda: asyncio.run(attempt(False)))
    assert record(lambda: asyncio.run(attempt(False))) == "echo: booked"


def test_a_recorded_tool_that_raised_keeps_its_place_beside_another_call(server, record, replay):
    async def both():
        was_asked, has_finished, order = asyncio.Event(), asyncio.Event(), []

        async def fail() -> str:
            await has_finished.wait()
            raise LookupError

        async def approve(*_):
            was_asked.set()
            return True

        async def ask():
            failing = tool(fail, recorded=True, needs_approval=True)
            with pytest.raises(ErrorTool):
                await Agent("a", model="m", tools=[failing], approve=approve).arun("Go")
            order.append("tool")

        async def meanwhile():
            await was_asked.wait()
            await asyncio.sleep(0.05)
            await recorded(asyncio.sleep)(0)
            order.append("function")
            has_finished.set()

        await asyncio.gather(ask(), meanwhile())
        return order

    server.script(call("fail"))
    for run in (record, replay):
        assert run(lambda: asyncio.run(both())) == ["function", "tool"]


def test_a_pools_idle_thread_does_not_look_busy(record):
    def idle_thread():
        with ThreadPoolExecutor() as pool:
            thread = pool.submit(threading.get_ident).result()
            return any(thread not in busy_threads() or time.sleep(0.01) for _ in range(500))

    assert record(idle_thread)


def test_a_jobs_exception_comes_out_as_it_is(record):
    @dataclass(frozen=True)
    class Refused(Exception):
        code: int

    def refuse():
        raise Refused(7)

    def failure():
        with ThreadPoolExecutor() as pool:
            return pool.submit(refuse).exception()

    assert record(failure) == Refused(7)


def by_pool(jobs, workers=None):
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(lambda job: job(), jobs))


def by_threads(jobs):
    results = {}
    threads = [threading.Thread(target=lambda job=job: results.update({job: job()})) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return [results[job] for job in jobs]


def by_to_thread(jobs):
    async def gathered():
        return await asyncio.gather(*map(asyncio.to_thread, jobs))

    return asyncio.run(gathered())


@pytest.mark.parametrize("spread", [by_pool, partial(by_pool, workers=2), by_threads, by_to_thread])
@pytest.mark.parametrize("source", ["agent", "sdk"])
def test_samples_of_one_prompt_on_threads_come_back_in_their_places(spread, source, server, record, replay):
    numbers, ask = itertools.count(), asking(source, server)
    server.answer = lambda request: f"sample {next(numbers)}"

    def samples(delays):
        return spread([lambda delay=delay: time.sleep(delay) or asyncio.run(ask("Go")) for delay in delays])

    assert record(lambda: samples([0.04, 0, 0.02, 0])) == replay(lambda: samples([0.02, 0.04, 0, 0]))


def test_a_hold_does_not_run_out_a_deadline_that_the_recording_met(server, record, replay):
    """The second call waits its turn behind a slow tool, for longer than its own deadline."""

    async def both(deadline):
        has_slept = asyncio.Event()

        async def slow():
            await asyncio.sleep(0.1)
            await agent.arun("after the sleep")
            has_slept.set()

        def answer(request):
            if last_text(request) == "early":
                asyncio.run_coroutine_threadsafe(has_slept.wait(), loop).result(20)
            return last_text(request)

        loop, server.answer = asyncio.get_running_loop(), answer
        return (await asyncio.gather(asyncio.wait_for(agent.arun("early"), deadline), slow()))[0].output

    assert record(lambda: asyncio.run(both(20))) == "early"
    assert replay(lambda: asyncio.run(both(0.03))) == "early"


def test_a_thread_that_is_left_waiting_is_left_waiting_again(server, record, replay):
    is_over, pools = threading.Event(), []

    def impatient():
        pools.append(pool := ThreadPoolExecutor(1))
        slow = pool.submit(agent.run, "slow")
        while not (server.requests or slow.done()):
            time.sleep(0.001)
        return agent.run("quick").output, slow.done()

    server.answer = lambda request: (last_text(request) == "slow" and is_over.wait(20) and "late") or "now"
    assert record(impatient) == ("now", False)
    is_over.set()
    pools[0].shutdown()
    assert replay(impatient) == ("now", False)
    pools[1].shutdown()


def test_code_that_no_longer_overlaps_replays_and_recording_drops_the_order(last_first, record, replay, path):
    async def together():
        async def ask(word):
            return last_first((await agent.arun(word)).output)

        return await asyncio.gather(ask("1"), ask("2"))

    record(lambda: asyncio.run(together()))
    assert "order" in path.read_text()

    for run in (replay, record):
        assert run(lambda: [agent.run(word).output for word in "12"]) == ["1", "2"]
    assert "order" not in path.read_text()


async def test_two_replies_with_one_place_in_the_order_are_both_given(path, server, last_first):
    """A merge or an edit can leave a file so. Neither may wait for a turn that the other has taken."""

    async def ask(word):
        return last_first((await agent.arun(word)).output)

    with use_cassette(path, record="missing"):
        await asyncio.gather(*map(ask, "012"))
    text = path.read_text(encoding="utf-8")
    first, second, _ = re.findall(r"order: (\[\d+, \d+, \d+\]), url", text)
    path.write_text(text.replace(f"{second}, url", f"{first}, url"), encoding="utf-8")

    with use_cassette(path):
        assert await asyncio.wait_for(asyncio.gather(*map(ask, "012")), 30) == list("012")
