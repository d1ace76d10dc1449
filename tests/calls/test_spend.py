"""The spend cap, for every source of calls."""

import asyncio
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress

import openai
import pytest

from agentroute import Agent, ErrorModel
from agentroute_harness import Cassette, ErrorSpendCap, use_cassette
from agentroute_harness.calls.spend import SpendCap
from agentroute_harness.cassettes.policy import CassettePolicy
from tests.replay.sdks.apis import client
from tests.support.server import last_text, say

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


def by_the_token(request):
    """The model "cheap" costs next to nothing. Any other costs $0.001 for 1,000 tokens."""
    read = 1 + len(last_text(request)) // 4
    written = 1000 if last_text(request).startswith("Essay") else 1
    cost = (read + written) * (1e-12 if request["model"] == "cheap" else 1e-6)
    return say("Done.", cost=cost, usage={"prompt_tokens": read, "completion_tokens": written})


@pytest.mark.parametrize(
    ("first_model", "prompt"),
    [("cheap", "Essay"), ("m", "Essay"), ("m", "long " * 800)],
    ids=["another model", "a short answer", "a short prompt"],
)
def test_a_cheap_call_does_not_open_the_cap_to_dear_ones(server, path, first_model, prompt):
    async def many():
        calls = [Agent("a", model="m").arun(f"{prompt} {number}") for number in range(40)]
        await asyncio.gather(*calls, return_exceptions=True)

    server.answer, server.delay = by_the_token, lambda request: 0.05
    with capped(path, 0.003) as cassette:
        Agent("router", model=first_model).run("Hi")
        asyncio.run(many())

    assert 0.003 <= cassette.spent.total_cost_usd < 0.0045


@pytest.mark.parametrize(
    ("settings", "length"),
    [
        ({}, 4000),
        ({}, 100_000),
        ({"max_tokens": 4000}, 4000),
        ({"max_tokens": 64_000}, 64_000),
        ({"max_tokens": 4000, "extra_body": {"n": 8}}, 32_000),
    ],
)
def test_a_short_reply_does_not_open_the_cap_to_long_and_dearer_ones(server, path, settings, length):
    def answer(request):
        read, written = (20, length) if last_text(request).startswith("Essay") else (5000, 20)
        cost = (3 * read + 15 * written) / 1e6
        return say("Done.", cost=cost, usage={"prompt_tokens": read, "completion_tokens": written})

    async def many():
        calls = [Agent("a", model="m", settings=settings).arun(f"Essay {number}") for number in range(40)]
        await asyncio.gather(*calls, return_exceptions=True)

    server.answer, server.delay = answer, lambda request: 0.05
    one_call = (3 * 20 + 15 * length) / 1e6
    with capped(path, 4 * one_call) as cassette:
        Agent("a", model="m").run("Sum this up")
        asyncio.run(many())

    assert 4 <= cassette.spent.total_cost_usd / one_call < 5


@pytest.mark.parametrize("source", ["tasks", "threads"])
def test_a_slow_reply_holds_the_others_back_for_as_long_as_it_takes(server, path, monkeypatch, source):
    monkeypatch.setattr("agentroute_harness.calls.callers._STUCK_SECONDS", 0.3)
    server.delay = lambda request: 1

    with capped(path, 0.001), client(openai.OpenAI, server) as sdk, ThreadPoolExecutor(4) as pool:
        if source == "tasks":
            with suppress(ErrorSpendCap):
                asyncio.run(ask_together(*"abcd"))
        else:
            wait([pool.submit(sdk.chat.completions.create, **HELLO) for _ in range(4)])

    assert len(server.requests) == 1


def test_a_thread_does_not_wait_for_ever_for_a_task_whose_loop_waits_for_it(server, path, monkeypatch):
    async def blocked_by_a_thread(pool):
        task = asyncio.create_task(Agent("a", model="m").arun("In a task"))
        while not server.requests:
            await asyncio.sleep(0.001)
        pool.submit(Agent("a", model="m").run, "On a thread").result(20)
        await task

    monkeypatch.setattr("agentroute_harness.calls.callers._STUCK_SECONDS", 0.1)
    server.delay = lambda request: 0.1
    with capped(path, 1.0) as cassette, ThreadPoolExecutor(1) as pool:
        asyncio.run(blocked_by_a_thread(pool))

    assert cassette.spent.model_calls == 2


def test_the_first_calls_of_models_with_prices_go_together(server, path):
    async def each_model():
        await asyncio.gather(*(Agent("a", model=f"m{n}", price=(3, 15)).arun("Hello") for n in range(5)))

    together = threading.Barrier(5)
    server.answer = lambda request: f"{together.wait(20)}"
    with capped(path, 100.0) as cassette:
        asyncio.run(each_model())

    assert cassette.spent.model_calls == 5


@pytest.mark.parametrize(
    ("limit", "settings"),
    [(10, {}), (0.1, {"max_tokens": 1000}), (0.1, {"extra_body": {"maxOutputTokens": 1000}})],
)
def test_far_from_the_cap_calls_go_together(server, path, limit, settings):
    async def many():
        await asyncio.gather(*(Agent("a", model="m", settings=settings).arun(str(n)) for n in range(20)))

    together, server.answer = threading.Barrier(20), by_the_token
    with capped(path, limit) as cassette:
        Agent("a", model="m").run("Hello")
        server.answer = lambda request: f"{together.wait(20)}"
        asyncio.run(many())

    assert cassette.spent.model_calls == 21


def test_a_caller_never_waits_for_its_own_open_stream(server, path):
    with capped(path, 1.0) as cassette, client(openai.OpenAI, server) as sdk:
        stream = sdk.chat.completions.create(**HELLO, stream=True)
        sdk.chat.completions.create(**HELLO)
        list(stream)

    assert (cassette.result.error, cassette.spent.model_calls) == (None, 2)


@pytest.mark.parametrize(("has_seen_a_cost", "paid"), [(True, 3), (False, 4)])
def test_streams_that_are_opened_before_any_is_read_keep_to_the_cap(server, path, has_seen_a_cost, paid):
    with capped(path, 0.003), client(openai.OpenAI, server) as sdk:
        if has_seen_a_cost:
            sdk.chat.completions.create(**HELLO)
        with ExitStack() as streams, pytest.raises(ErrorSpendCap, match="opened and not read"):
            for _ in range(20):
                streams.enter_context(sdk.chat.completions.create(**HELLO, stream=True))

    assert len(server.requests) == paid


@pytest.mark.parametrize("has_seen_a_cost", [False, True])
def test_a_stream_that_waits_for_its_reader_holds_no_other_call_up(server, path, has_seen_a_cost):
    async def gathered():
        async with client(openai.AsyncOpenAI, server) as sdk, asyncio.timeout(20):
            opening = [sdk.chat.completions.create(**HELLO, stream=True) for _ in range(6)]
            for stream in await asyncio.gather(*opening):
                [chunk async for chunk in stream]

    with capped(path, 15) as cassette:
        if has_seen_a_cost:
            Agent("a", model="m").run("Hello")
        asyncio.run(gathered())

    assert (cassette.result.error, cassette.spent.model_calls) == (None, 6 + has_seen_a_cost)


def test_an_agent_never_waits_for_the_stream_in_whose_loop_it_runs(server, path):
    with capped(path, 100) as cassette, client(openai.OpenAI, server) as sdk:
        stream = sdk.chat.completions.create(**HELLO, stream=True)
        asyncio.run(asyncio.wait_for(Agent("a", model="m").arun("Hello"), 20))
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


def cancelled(server, **options):
    async def ask():
        asked, task = len(server.requests), asyncio.create_task(Agent("a", model="m", **options).arun("Hi"))
        while len(server.requests) == asked and not task.done():
            await asyncio.sleep(0.001)
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(ask())


class Silent:
    name = "m"

    async def complete(self, request):
        await asyncio.Event().wait()


def timed_out(server):
    with suppress(ErrorModel):
        Agent("a", model=Silent(), settings={"timeout": 0.01, "max_attempts": 1}).run("Hi")


def timed_out_in_an_sdk(server):
    with client(openai.OpenAI, server) as sdk, suppress(openai.APITimeoutError):
        sdk.with_options(timeout=openai.Timeout(9, read=0.02), max_retries=0).chat.completions.create(**HELLO)


@pytest.fixture
def silence(server):
    """Once this is called, the server answers no more."""
    ended = threading.Event()
    yield lambda: setattr(server, "answer", lambda request: ended.wait(30) and "Too late.")
    ended.set()


def calls_until_the_cap(break_off):
    for calls in range(6):
        try:
            break_off()
        except ErrorSpendCap as error:
            assert "with an estimate for calls that were cancelled or timed out" in str(error)
            return calls
    return None


@pytest.mark.parametrize("break_off", [cancelled, timed_out, timed_out_in_an_sdk])
def test_a_call_that_is_broken_off_counts_as_the_dearest_so_far(server, path, silence, break_off):
    with capped(path, 0.003):
        Agent("a", model="m").run("Hello")
        silence()
        assert calls_until_the_cap(lambda: break_off(server)) == 2


@pytest.mark.parametrize(("price", "calls"), [((0, 1), 3), (None, 4), ((0, 0), None)])
def test_before_any_bill_it_counts_at_its_price_or_as_a_part_of_the_cap(server, path, silence, price, calls):
    silence()
    with capped(path, 0.003):
        assert calls_until_the_cap(lambda: cancelled(server, price=price)) == calls


def test_a_call_that_never_reached_a_model_counts_for_nothing(server, path):
    def fail_to_connect():
        with suppress(openai.APIConnectionError):
            timed_out_in_an_sdk(server)

    server.stop()
    with capped(path, 0.003):
        assert calls_until_the_cap(fail_to_connect) is None


async def ask_together(*prompts):
    return await asyncio.gather(*map(Agent("a", model="m").arun, prompts))


def test_a_refusal_waits_for_the_calls_that_it_would_cancel(server, path):
    async def refused_beside_a_slow_call(cap):
        slow = asyncio.create_task(ask_together("Slow"))
        while not server.requests:
            await asyncio.sleep(0.001)
        cap.stop(ErrorSpendCap("No more."))
        await asyncio.gather(slow, ask_together("Refused"))

    server.delay = lambda request: 0.1
    with capped(path, None) as cassette, pytest.raises(ErrorSpendCap):
        asyncio.run(refused_beside_a_slow_call(cassette.session.policy.spend))
    with capped(path, None) as cassette:
        asyncio.run(ask_together("Slow"))
    assert (cassette.replayed, len(server.requests)) == (1, 1)


def test_in_a_plain_script_the_first_ctrl_c_lets_the_calls_land(server, project):
    def answer_after_ctrl_c(request):
        if all_asked.wait(30) == 0:
            process.send_signal(signal.SIGINT)
        time.sleep(0.3)
        return "Landed."

    project.write(
        "app.py",
        """
        import asyncio, signal
        from agentroute import Agent
        from agentroute_harness import use_cassette

        async def ask_together():
            await asyncio.gather(*map(Agent("a", model="m").arun, "abc"))

        signal.signal(signal.SIGINT, signal.default_int_handler)
        with use_cassette("together.yaml", record="missing") as cassette:
            asyncio.run(ask_together())
        print(cassette.replayed)
        """,
    )
    all_asked, server.answer = threading.Barrier(3), answer_after_ctrl_c
    with project.start("app.py") as process:
        _, errors = process.communicate(timeout=60)

    assert "Waiting for the calls in flight" in errors and "KeyboardInterrupt" in errors
    server.stop()
    assert project.python("app.py").expect(0).stdout == "3\n"


def test_a_ctrl_c_that_strikes_in_a_finalizer_is_not_dropped(path):
    class Garbage:
        def __del__(self):
            self.release()

        def release(self):
            signal.raise_signal(signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), use_cassette(path, record="missing"):
            Garbage()
            time.sleep(30)
    finally:
        signal.signal(signal.SIGINT, handler)


def test_the_flag_caps_live_tests_too(project, server):
    test = """
    import json, os, pytest, urllib.request
    from agentroute import Agent

    @pytest.mark.live
    @pytest.mark.parametrize("number", range(3))
    def test_it(number):
        Agent("a", model="m").run("Hello")
        body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "Hello"}]}).encode()
        with urllib.request.urlopen(os.environ["AGENTROUTE_BASE_URL"] + "/chat/completions", body) as reply:
            reply.read()
    """
    project.write("test_it.py", test)

    text = project.pytest("--max-spend", "0.003").expect(1).text

    assert "2 failed, 1 passed" in text and "at the spend cap of $0.003" in text
    assert len(server.requests) == 3
