"""A deadline that ran out in the recording runs out in the replay, and one that was met is met."""

import _queue
import asyncio
import queue
import signal
import threading
import time
from concurrent import futures
from contextlib import suppress
from multiprocessing import TimeoutError as PoolTimeout
from multiprocessing.pool import ThreadPool

import anyio
import openai
import pytest

from agentroute import Agent, recorded
from tests.replay.sdks.apis import client
from tests.support.server import last_text

agent = Agent("a", model="m")
LIMIT = 0.1


@pytest.fixture
def too_late(server):
    """Make the server answer "slow" only once the caller has given up on it, and has called this."""
    given_up = threading.Event()

    def answer(request):
        while last_text(request) == "slow" and not given_up.is_set():
            time.sleep(0.005)
        return last_text(request)

    server.answer = answer
    return lambda: given_up.set() or "too late"


def ask_sdk(server, word):
    with client(openai.OpenAI, server) as sdk:
        messages = [{"role": "user", "content": word}]
        return sdk.chat.completions.create(model="m", messages=messages).choices[0].message.content


def by_result(work):
    with futures.ThreadPoolExecutor() as pool:
        future = pool.submit(work)
        try:
            yield future.result(timeout=LIMIT)
        except TimeoutError:
            yield None


def by_wait(work):
    with futures.ThreadPoolExecutor() as pool:
        done, _ = futures.wait([pool.submit(work)], timeout=LIMIT)
        yield done.pop().result() if done else None


def by_join(work):
    results = []
    thread = threading.Thread(target=lambda: results.append(work()))
    thread.start()
    thread.join(LIMIT)
    yield results[0] if results else None
    thread.join()


def by_simple_queue(work):
    return by_queue(work, queue.SimpleQueue)


def by_queue(work, kind=queue.Queue):
    results = kind()
    with futures.ThreadPoolExecutor() as pool:
        pool.submit(lambda: results.put(work()))
        try:
            yield results.get(timeout=LIMIT)
        except queue.Empty:
            yield None


def by_asking_three_times(work):
    with futures.ThreadPoolExecutor() as pool:
        future, result = pool.submit(work), None
        for _ in range(3):
            try:
                result = future.result(timeout=LIMIT / 3)
            except TimeoutError:
                continue
        yield result


def by_asyncio(work):
    with asyncio.Runner() as runner:
        try:
            yield runner.run(asyncio.wait_for(asyncio.to_thread(work), LIMIT))
        except TimeoutError:
            yield None


def by_thread_pool(work):
    with ThreadPool(1) as pool:
        pending = pool.apply_async(work)
        try:
            yield pending.get(LIMIT)
        except PoolTimeout:
            yield None
        pending.wait()


def by_timer(work):
    results = queue.Queue()
    with futures.ThreadPoolExecutor() as pool:
        timer = threading.Timer(LIMIT, lambda: results.put(None))
        timer.start()
        pool.submit(lambda: results.put(work()))
        yield results.get()
        timer.cancel()


def by_racing_a_sleep(work):
    async def race():
        tasks = [asyncio.create_task(each) for each in (asyncio.to_thread(work), asyncio.sleep(LIMIT))]
        return await next(asyncio.as_completed(tasks))

    with asyncio.Runner() as runner:
        yield runner.run(race())


ON_THREADS = [by_result, by_wait, by_join, by_queue, by_asking_three_times, by_thread_pool, by_timer]


@pytest.mark.parametrize("waiting", [*ON_THREADS, by_simple_queue, by_asyncio, by_racing_a_sleep])
def test_a_thread_that_answered_too_late_is_too_late_again(waiting, server, too_late, record, replay):
    def impatient():
        ask_sdk(server, "warm")
        return [result or too_late() for result in waiting(lambda: ask_sdk(server, "slow"))]

    assert record(impatient) == replay(impatient) == record(impatient) == ["too late"]
    assert len(server.requests) == 2


def test_a_queue_from_before_the_hooks_is_still_a_simple_queue():
    class Mine(queue.SimpleQueue):
        pass

    assert isinstance(_queue.SimpleQueue(), queue.SimpleQueue)
    assert isinstance(Mine(), queue.SimpleQueue) and not isinstance(queue.SimpleQueue(), Mine)


def test_a_task_that_outlasts_a_wait_outlasts_it_again(too_late, record, replay):
    async def impatient():
        await agent.arun("warm")
        task = asyncio.create_task(agent.arun("slow"))
        done, _ = await asyncio.wait([task], timeout=LIMIT)
        return len(done) or too_late(), (await task).output

    for run in (record, replay):
        assert run(lambda: asyncio.run(impatient())) == ("too late", "slow")


def test_a_loop_over_several_tasks_is_not_taken_for_polling(too_late, record, replay):
    async def output_in_time(future):
        with suppress(TimeoutError):
            return (await asyncio.wait_for(future, LIMIT)).output

    async def impatient():
        tasks = [asyncio.create_task(agent.arun(prompt)) for prompt in ("slow", "slow", "quick")]
        await tasks[-1]
        outputs = [await output_in_time(asyncio.shield(task)) for task in tasks]
        too_late()
        await asyncio.gather(*tasks)
        return outputs

    for run in (record, replay):
        assert run(lambda: asyncio.run(impatient())) == [None, None, "quick"]


def test_a_cancellation_by_anyio_stays_inside_its_scope(too_late, record, replay):
    async def ask(number, late):
        with anyio.move_on_after(3 * LIMIT):
            await agent.arun("slow", session_id=str(number))
        await anyio.sleep(0)
        late.add(number)

    async def impatient():
        late = set()
        await agent.arun("warm")
        async with anyio.create_task_group() as group:
            for number in range(3):
                group.start_soon(ask, number, late)
        too_late()
        return late

    for run in (record, replay):
        assert run(lambda: asyncio.run(impatient())) == {0, 1, 2}


@pytest.mark.parametrize("stays", [True, False])
def test_a_timeout_that_strikes_as_a_reply_is_handed_over_stays_inside_its_block(record, replay, stays):
    """The first task ends the second's time limit, whose reply has arrived too and is next in line."""

    @recorded
    async def answer(arrived):
        await arrived.wait()

    async def first(arrived, limit):
        await answer(arrived)
        limit.reschedule(0)

    async def second(arrived, limit):
        try:
            async with limit:
                await answer(arrived)
                if stays:
                    await asyncio.sleep(60)
        except TimeoutError:
            return "too late"
        await asyncio.sleep(0)
        return "in time"

    async def both():
        arrived, limit = asyncio.Event(), asyncio.timeout(None)
        tasks = asyncio.gather(first(arrived, limit), second(arrived, limit))
        asyncio.get_running_loop().call_soon(arrived.set)
        return (await tasks)[1]

    for run in (record, replay):
        assert run(lambda: asyncio.run(both())) == ("too late" if stays else "in time")


async def ask_then_work(limit=0.6):
    """The call takes 0.4 s and the work as long, so the work runs over only if the call took its time."""
    try:
        async with asyncio.timeout(limit):
            await agent.arun("first")
            await asyncio.sleep(0.4)
            return "in time"
    except TimeoutError:
        return "too late"


@pytest.fixture
def slow_server(server):
    server.answer = lambda request: time.sleep(0.4) or "ok"


def test_a_deadline_that_ran_out_in_the_callers_own_step_does_so_again(slow_server, record, replay):
    async def renamed():
        async with asyncio.timeout(0.6):
            await agent.arun("first")
            await asyncio.sleep(0.4)

    for run in (record, replay):
        assert run(lambda: asyncio.run(ask_then_work())) == "too late"
    with pytest.raises(TimeoutError):
        replay(lambda: asyncio.run(renamed()))


def test_a_deadline_that_was_met_is_met_though_it_now_begins_sooner(server, record, replay):
    """With no latency, the second call is ready at once. It waits its turn for longer than its deadline."""

    async def impatient(limit):
        await agent.arun("0.1")
        done, _ = await asyncio.wait([asyncio.create_task(agent.arun("0.4"))], timeout=limit)
        return len(done)

    async def sleepy():
        await asyncio.sleep(0.25)
        await agent.arun("0")

    async def both(limit):
        return (await asyncio.gather(impatient(limit), sleepy()))[0]

    server.answer = lambda request: time.sleep(float(last_text(request))) or "ok"
    assert record(lambda: asyncio.run(both(20))) == 1
    assert replay(lambda: asyncio.run(both(0.05))) == 1


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="The system has no alarms.")
def test_an_alarm_that_rang_between_two_calls_rings_again(slow_server, project):
    project.write(
        "app.py",
        """
        import signal, sys, time
        from agentroute import Agent
        from agentroute_harness import use_cassette

        def ring(*_):
            raise TimeoutError

        signal.signal(signal.SIGALRM, ring)
        agent = Agent("a", model="m")
        with use_cassette("alarm.yaml", record=sys.argv[1]):
            agent.run("warm")
            signal.setitimer(signal.ITIMER_REAL, 0.7)
            try:
                agent.run("first")
                time.sleep(0.5)
                agent.run("second")
            except TimeoutError:
                print("too late")
            finally:
                signal.alarm(0)
        """,
    )

    assert [project.python("app.py", mode).expect(0).text for mode in ("all", "none")] == ["too late\n"] * 2


def test_an_idle_flush_that_runs_out_twice_in_a_row_keeps_its_batches(server, record, replay):
    async def batched():
        answers, batches = asyncio.Queue(), [[]]

        async def ask(seconds):
            answers.put_nowait((await agent.arun(seconds)).output)

        async with asyncio.TaskGroup() as group:
            for seconds in ("0", "0.5", "0.51"):
                group.create_task(ask(seconds))
            while sum(map(len, batches)) < 3:
                try:
                    batches[-1].append(await asyncio.wait_for(answers.get(), 0.2))
                except TimeoutError:
                    batches.append([])
        return [batch for batch in batches if batch]

    server.answer = lambda request: time.sleep(float(last_text(request))) or last_text(request)
    recorded = record(lambda: asyncio.run(batched()))

    assert replay(lambda: asyncio.run(batched())) == recorded
    assert len(recorded) > 1


def test_a_deadline_that_has_been_lengthened_is_met(slow_server, record, replay):
    assert record(lambda: asyncio.run(ask_then_work())) == "too late"
    assert replay(lambda: asyncio.run(ask_then_work(600))) == "in time"


def test_a_deadline_that_is_gone_holds_nothing_up_and_recording_drops_it(
    server, too_late, record, replay, path
):
    record(lambda: [result or too_late() for result in by_result(lambda: agent.run("slow").output)])
    assert "deadlines" in path.read_text()

    assert record(lambda: agent.run("slow").output) == "slow"
    assert "deadlines" not in path.read_text()


def test_deadlines_that_were_met_and_a_loop_that_polls_are_not_stored(server, too_late, record, path):
    def patient():
        with futures.ThreadPoolExecutor() as pool:
            future = pool.submit(agent.run, "slow")
            polls = 0
            while not future.done():
                with suppress(TimeoutError):
                    future.result(timeout=0.01)
                polls += bool(server.requests)
                if polls == 3:
                    too_late()
            return future.result().output

    assert record(patient) == "slow"
    assert "deadlines" not in path.read_text()


def test_a_heartbeat_that_is_slower_than_the_calls_is_not_stored(server, record, path):
    stop, beats = threading.Event(), queue.Queue()
    server.answer = lambda request: beats.get()

    def beat():
        while not stop.wait(3 * LIMIT):
            beats.put("ok")

    def chat():
        thread = threading.Thread(target=beat)
        thread.start()
        outputs = [agent.run(prompt).output for prompt in ("one", "two")]
        stop.set()
        thread.join()
        return outputs

    assert record(chat) == ["ok", "ok"]
    assert "deadlines" not in path.read_text()


def test_a_deadline_that_is_set_before_a_tests_cassette_opens_counts(project, too_late, server):
    server.answer = lambda request: time.sleep(0.3) or "ok"
    project.write(
        "test_app.py",
        """
        import asyncio
        from agentroute import Agent

        async def impatient():
            task = asyncio.create_task(Agent("a", model="m").arun("Hi"))
            done, _ = await asyncio.wait([task], timeout=0.2)
            await task
            return done

        def test_is_late():
            assert not asyncio.run(impatient())
        """,
    )

    project.pytest("--record").expect(0)
    project.pytest().expect(0)
