"""Who gets a permit, and which of two pieces of the code's own work ends first, is the same in a replay."""

import asyncio
import itertools
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from agentroute import Agent
from agentroute_harness import use_cassette
from tests.support.server import last_text

agent = Agent("a", model="m")
RISING = [0.0, 0.02, 0.04, 0.06]
FALLING = RISING[::-1]


@pytest.fixture(autouse=True)
def numbered_replies(server):
    numbers = itertools.count()
    server.answer = lambda request: f"{last_text(request)}: {next(numbers)}"
    server.delay = lambda request: 0.4 if last_text(request) == "slow" else 0.1


async def ask(prompt):
    return (await agent.arun(prompt)).output


def in_tasks(lock, pauses):
    log = []

    async def one(number):
        await asyncio.to_thread(time.sleep, pauses[number])
        async with lock:
            log.append(await ask(f"q{number} after {len(log)}"))

    async def main():
        await asyncio.gather(*map(one, range(len(pauses))))

    asyncio.run(main())
    return log


def in_threads(semaphore, pauses):
    log = []

    def one(number):
        time.sleep(pauses[number])
        with semaphore:
            log.append(agent.run(f"q{number} after {len(log)}").output)

    with ThreadPoolExecutor(len(pauses)) as pool:
        list(pool.map(one, range(len(pauses))))
    return log


@pytest.mark.parametrize(
    ("run", "kind"),
    [
        (in_tasks, asyncio.Lock),
        (in_tasks, asyncio.Semaphore),
        (in_threads, threading.Semaphore),
        (in_threads, threading.BoundedSemaphore),
    ],
)
def test_permits_go_in_the_recorded_order_whoever_asks_first(run, kind, record, replay):
    assert record(lambda: run(kind(), RISING)) == replay(lambda: run(kind(), FALLING))


def test_coroutines_given_to_as_completed_get_their_permits_as_recorded(record, replay):
    async def main():
        semaphore = asyncio.Semaphore(2)

        async def one(number):
            async with semaphore:
                return await ask(f"q{number}")

        return [await each for each in asyncio.as_completed([one(number) for number in range(6)])]

    recorded = record(lambda: asyncio.run(main()))

    assert [replay(lambda: asyncio.run(main())) for _ in range(5)] == [recorded] * 5


def test_permits_that_nobody_waited_for_are_not_stored(record, path):
    record(lambda: in_tasks(asyncio.Semaphore(9), [0, 0]))

    assert "permit" not in path.read_text()


def test_a_semaphore_that_the_code_no_longer_has_costs_no_call(record, replay):
    async def main(semaphore):
        async def one(number):
            if semaphore is None:
                return await ask(f"q{number}")
            async with semaphore:
                return await ask(f"q{number}")

        return await asyncio.gather(*map(one, range(3)))

    assert record(lambda: asyncio.run(main(asyncio.Semaphore()))) == replay(lambda: asyncio.run(main(None)))


def test_tasks_that_are_cancelled_just_after_getting_a_permit(record, replay, path):
    async def main():
        semaphore = asyncio.Semaphore(2)

        async def one(prompt):
            async with semaphore:
                return await ask(prompt)

        tasks = [asyncio.create_task(one(prompt)) for prompt in ("slow", "q1", "q2", "q3")]
        done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            task.cancel()
        await asyncio.gather(*pending, return_exceptions=True)
        return [task.result() for task in done]

    recorded = record(lambda: asyncio.run(main()))
    stored = path.read_text()

    assert replay(lambda: asyncio.run(main())) == record(lambda: asyncio.run(main())) == recorded
    assert path.read_text() == stored


def test_replays_that_share_a_semaphore_each_keep_their_order(tmp_path, server):
    server.delay = lambda request: 0.15 if last_text(request).endswith(".0") else 0.03

    async def case(name, semaphore, mode):
        arrived = []

        async def one(number):
            async with semaphore:
                arrived.append(await ask(f"{name}.{number}"))

        with use_cassette(tmp_path / f"{name}.yaml", record=mode):
            await asyncio.gather(*map(one, range(4)))
            return await ask(" ".join(arrived))

    async def suite(mode):
        semaphore = asyncio.Semaphore(3)
        return await asyncio.gather(*(case(name, semaphore, mode) for name in "abcdef"))

    assert asyncio.run(suite("missing")) == asyncio.run(suite("none"))


def test_a_busy_loop_s_permits_are_not_all_stored(record, replay, path):
    async def main():
        lock, total = asyncio.Lock(), 0

        async def call():
            async with lock:
                return await ask("q")

        async def count():
            nonlocal total
            for _ in range(5000):
                async with lock:
                    total += 1

        return await asyncio.gather(call(), count()), total

    assert record(lambda: asyncio.run(main())) == replay(lambda: asyncio.run(main()))
    assert 0 < path.read_text().count("permit") <= 101


def test_the_first_permits_of_a_test_are_in_order_too(project, server):
    project.write(
        "test_app.py",
        """
        import asyncio, os
        from agentroute import Agent

        async def main():
            lock, log = asyncio.Lock(), []

            async def one(number):
                await asyncio.sleep(0.03 * (number != int(os.environ["FIRST"])))
                async with lock:
                    log.append(await Agent("a", model="m").arun(f"q{number} after {len(log)}"))

            await asyncio.gather(one(0), one(1))

        def test_in_turn():
            asyncio.run(main())
        """,
    )

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FIRST", "0")
        project.pytest("--record").expect(0)
        patch.setenv("FIRST", "1")
        project.pytest().expect(0)


def test_samples_of_one_prompt_keep_their_places_after_lookups_of_any_length(record, replay):
    async def main(pauses):
        async def sample(pause):
            await asyncio.to_thread(time.sleep, pause)
            return await ask("same")

        return await asyncio.gather(*map(sample, pauses))

    assert record(lambda: asyncio.run(main(RISING))) == replay(lambda: asyncio.run(main(FALLING)))


async def ask_and_check(prompt, seconds):
    await ask(prompt)
    await asyncio.to_thread(time.sleep, seconds)
    return prompt


async def look_up():
    await asyncio.to_thread(time.sleep, 0.55)
    return "quick"


@pytest.mark.parametrize("rival", [lambda: ask_and_check("quick", 0.45), look_up])
def test_longer_work_that_began_earlier_still_ends_first(rival, record, replay):
    async def main():
        return [await each for each in asyncio.as_completed([ask_and_check("slow", 0.3), rival()])]

    record(lambda: agent.run("warm up"))

    assert record(lambda: asyncio.run(main())) == replay(lambda: asyncio.run(main())) == ["quick", "slow"]


def test_work_that_a_thread_starts_counts_too(record, path):
    def query():
        time.sleep(0.1)
        return "row"

    def race():
        with ThreadPoolExecutor() as pool:
            jobs = [pool.submit(agent.run, "slow"), pool.submit(query)]
            return [job.result() == "row" for job in as_completed(jobs)]

    def on_a_thread():
        with ThreadPoolExecutor() as pool:
            return pool.submit(race).result()

    recorded = record(on_a_thread)
    with use_cassette(path):
        assert on_a_thread() == recorded == [True, False]


def test_calls_with_no_work_between_them_have_no_lead_to_wait_out(record, path):
    async def main():
        async def chain(prompt):
            return [await ask(prompt), await ask(f"{prompt} again")]

        await asyncio.gather(chain("slow"), chain("quick"))

    record(lambda: asyncio.run(main()))

    orders = re.findall(r"order: \[(.*?)\]", path.read_text())
    assert {order.count(",") for order in orders} == {2}
