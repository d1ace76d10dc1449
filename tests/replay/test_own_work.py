"""The project's own work keeps its place among the calls that went on beside it."""

import asyncio
import itertools
import select
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial

import openai
import pytest

from agentroute import Agent
from agentroute_harness import use_cassette
from tests.replay.sdks.apis import client
from tests.support.server import last_text

agent = Agent("a", model="m")


@pytest.fixture
def done(server):
    """An event for local work to set. The server answers a little after that."""
    done = threading.Event()

    def answer(request):
        if last_text(request) != "quick":
            assert done.wait(20)
            time.sleep(0.05)
        return "reply"

    server.answer = answer
    return done


def look_up(done):
    time.sleep(0.03)
    done.set()
    return "row"


def in_tasks(as_work):
    async def race(done):
        return [await each for each in asyncio.as_completed([ask(), as_work(done)])]

    return lambda done: asyncio.run(race(done))


async def own_task(done):
    await asyncio.sleep(0.03)
    done.set()
    return "row"


def in_a_pool(done):
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(lambda: agent.run("ask").output), pool.submit(look_up, done)]
        return [job.result() for job in as_completed(jobs)]


@pytest.mark.parametrize(
    "race", [in_tasks(own_task), in_tasks(partial(asyncio.to_thread, look_up)), in_a_pool]
)
def test_local_work_that_was_quicker_than_a_model_is_so_again(race, done, record, replay):
    assert record(lambda: race(done)) == replay(lambda: race(done)) == ["row", "reply"]


def test_work_that_ended_before_a_cold_client_had_sent_its_call_is_quicker_again(done, record, replay):
    def race(is_cold):
        def start_up_and_ask():
            while is_cold and not lookup.done():
                select.select([], [], [], 0.05)
            return agent.run("quick").output

        with ThreadPoolExecutor() as pool:
            lookup = pool.submit(look_up, done)
            return [job.result() for job in as_completed([lookup, pool.submit(start_up_and_ask)])]

    assert record(lambda: race(True)) == replay(lambda: race(False)) == ["row", "reply"]


async def ask(prompt="ask"):
    return (await agent.arun(prompt)).output


async def saving_after_a_call(done, log):
    async def save():
        await ask("quick")
        await asyncio.get_running_loop().run_in_executor(None, time.sleep, 0.03)
        done.set()
        return "row"

    for each in asyncio.as_completed([ask(), save()]):
        log.append(await each)


async def looking_after_a_sleep(done, log):
    asking = asyncio.create_task(agent.arun("ask"))
    await asyncio.sleep(0.03)
    log.append("reply" if asking.done() else "row")
    done.set()
    log.append((await asking).output)


async def looking_after_two_sleeps(done, log):
    async def query():
        await asyncio.sleep(0.02)

    asking = asyncio.create_task(agent.arun("ask"))
    await query()
    await query()
    log.append("reply" if asking.done() else "row")
    done.set()
    log.append((await asking).output)


async def looking_after_a_thread(done, log):
    asking = asyncio.create_task(agent.arun("ask"))
    row = await asyncio.to_thread(look_up, done)
    log.append("reply" if asking.done() else row)
    log.append((await asking).output)


def two_plain_threads(done, log):
    class LookUp(threading.Thread):
        def run(self):
            log.append(look_up(done))

    threads = [LookUp(), threading.Thread(target=lambda: log.append(agent.run("ask").output))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def working_beside_a_job(done, log):
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(lambda: log.append(agent.run("ask").output))
        log.append(look_up(done))
        asking.result()


def trying_a_lock(done, log):
    lock, is_locked = threading.Lock(), threading.Event()

    def ask_under_the_lock():
        with lock:
            is_locked.set()
            log.append(agent.run("ask").output)

    thread = threading.Thread(target=ask_under_the_lock)
    thread.start()
    is_locked.wait()
    log.append("free" if lock.acquire(timeout=0.1) else "row")
    done.set()
    thread.join()


@pytest.mark.parametrize(
    "code",
    [
        saving_after_a_call,
        looking_after_a_sleep,
        looking_after_two_sleeps,
        looking_after_a_thread,
        two_plain_threads,
        working_beside_a_job,
        trying_a_lock,
    ],
)
def test_what_the_code_did_while_it_waited_for_a_model_comes_first_again(code, done, record, replay):
    def run():
        log = []
        if coroutine := code(done, log):
            asyncio.run(coroutine)
        return log

    assert record(run) == replay(run) == ["row", "reply"]


def polling_a_job(done):
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(lambda: agent.run("ask"))
        for turn in itertools.count():
            if asking.done():
                return
            time.sleep(0.03)
            if turn == 8:
                done.set()


async def polling_a_task(done):
    asking = asyncio.create_task(agent.arun("ask"))
    for turn in itertools.count():
        if asking.done():
            return
        await asyncio.sleep(0.03)
        if turn == 8:
            done.set()


@pytest.mark.parametrize("poll", [polling_a_job, lambda done: asyncio.run(polling_a_task(done))])
def test_a_replay_does_not_wait_out_a_loop_that_polls(poll, done, record, path):
    record(lambda: poll(done))

    assert "work:" not in path.read_text()


def test_nor_one_that_reports_on_a_busy_batch(record, path):
    async def main():
        async def ask_many():
            for number in range(60):
                await ask(f"question {number}")

        batch = asyncio.gather(ask_many(), ask_many())
        while not batch.done():
            await asyncio.sleep(0.005)

    record(lambda: asyncio.run(main()))

    assert "sleep in" not in path.read_text()


def test_a_thread_that_asks_beside_its_job_is_not_held_up(server, record, path):
    server.delay = lambda request: 0.05 if last_text(request) == "job" else 0.1

    def ask_sdk(text):
        messages = [{"role": "user", "content": text}]
        return sdk.chat.completions.create(model="m", messages=messages).choices[0].message.content

    def both():
        with ThreadPoolExecutor() as pool:
            job = pool.submit(ask_sdk, "job")
            time.sleep(0.02)
            return ask_sdk("main"), job.result()

    with client(openai.OpenAI, server) as sdk:
        record(both)
        with use_cassette(path) as cassette:
            assert both() == ("echo: main", "echo: job")

    assert not cassette.session.timeline.has_stalled


def test_a_live_reply_is_not_held_by_a_thread_that_keeps_ending_work(record):
    def ask_and_produce():
        with ThreadPoolExecutor() as pool:
            asking = [pool.submit(agent.run, prompt) for prompt in "ab"]
            for _ in range(400):
                pool.submit(lambda: None).result()
                time.sleep(0.02)
                if all(each.done() for each in asking):
                    return True
        return False

    assert record(ask_and_produce)


def test_a_thread_is_left_as_it_is(record):
    class Retrying(threading.Thread):
        def run(self, tries=2):
            seen.append((tries, "run" in vars(self)))
            if tries > 1:
                self.run(tries - 1)

    def start_and_join():
        thread = Retrying()
        thread.start()
        thread.join()

    seen = []
    record(start_and_join)

    assert seen == [(2, False), (1, False)]


def test_a_cancellation_that_comes_while_a_reply_is_held_is_not_lost(done, record, replay):
    async def ask_and_idle():
        await ask()
        await asyncio.sleep(20)

    async def main(patience):
        asking = asyncio.create_task(ask_and_idle())
        lookup = asyncio.create_task(own_task(done))
        await asyncio.sleep(patience)
        asking.cancel()
        await asyncio.wait([asking, lookup])
        return asking.cancelled()

    assert record(lambda: asyncio.run(main(0.5)))
    assert replay(lambda: asyncio.run(main(0.02)))


def test_work_that_does_not_come_again_holds_nothing_up(done, record, path):
    record(lambda: in_tasks(own_task)(done))
    before = path.read_text()

    with use_cassette(path, record="missing") as cassette:
        assert agent.run("ask").output == "reply"

    assert not cassette.session.timeline.has_stalled
    assert "own_task" in before == path.read_text()


def test_nor_does_work_whose_function_also_makes_the_call(done, record, path):
    async def timed(work):
        return await work

    async def main(*others):
        return await asyncio.gather(*map(timed, [agent.arun("ask"), *others]))

    record(lambda: asyncio.run(main(own_task(done))))
    with use_cassette(path) as cassette:
        asyncio.run(main())

    assert not cassette.session.timeline.has_stalled


def test_the_tasks_of_a_heartbeat_are_not_stored(done, record, path):
    async def beat():
        await asyncio.sleep(0.04)

    async def main():
        asking = asyncio.create_task(agent.arun("ask"))
        for _ in range(10):
            await asyncio.create_task(beat())
        done.set()
        await asking

    record(lambda: asyncio.run(main()))

    assert "beat" not in path.read_text().partition("runs:")[2]


def test_work_that_began_before_a_tests_cassette_opens_counts(project, server):
    server.delay = lambda request: 0.3
    project.write(
        "test_app.py",
        """
        import asyncio
        from agentroute import Agent

        async def look_up():
            return await asyncio.sleep(0.03, "row")

        async def race():
            racing = asyncio.as_completed([look_up(), Agent("a", model="m").arun("Hi")])
            return [await each for each in racing]

        def test_the_lookup_wins():
            assert asyncio.run(race())[0] == "row"
        """,
    )

    project.pytest("--record").expect(0)
    project.pytest().expect(0)
