"""Whoever asks for a lock, a permit or a queue's item gets it in the recorded order.

Each workflow takes the pauses that its askers make first. A replay is given them the other way round.
"""

import asyncio
import itertools
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import partial

import anyio
import pytest

from agentroute import Agent, Memory, Usage
from agentroute.models.base import Reply, assistant_message
from agentroute_harness import use_cassette
from agentroute_harness.calls import permits
from tests.support.server import last_text, say

agent = Agent("a", model="m")
RISING = [0.0, 0.03, 0.06]
FALLING = RISING[::-1]
THREADS_LOCKS = pytest.mark.parametrize("kind", ["Lock", "RLock", "Semaphore", "Condition"])


@pytest.fixture(autouse=True)
def slow_model(server):
    """It answers "use a b" by calling those tools, and never says the same twice."""
    numbers = itertools.count()

    def answer(request):
        first, *names = last_text(request).split()
        if first == "use":
            return say(None, *[(name, {"number": number}) for number, name in enumerate(names)])
        return f"reply {next(numbers)}"

    server.answer = answer
    server.delay = lambda request: 0.5 if last_text(request) == "slow" else 0.1


@pytest.fixture
def both_ways(record, path):
    """Record a workflow, and check that it replays alike with no stall. Returns its result."""

    def both_ways(workflow):
        recorded = record(lambda: workflow(RISING))
        with use_cassette(path) as cassette:
            assert workflow(FALLING) == recorded
        assert not cassette.session.timeline.has_stalled
        return recorded

    return both_ways


def in_jobs(function):
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(function, range(3)))


def in_tools(function):
    def work(number: int) -> str:
        return str(function(number))

    return Agent("lead", model="m", tools=[work]).run("use work work work").output


def in_tools_of_several_runs(function):
    async def one(prompt, own_number):
        def work(number: int) -> str:
            return str(function(own_number))

        return (await Agent("lead", model="m", tools=[work]).arun(prompt, session_id=str(own_number))).output

    async def main():
        return await asyncio.gather(*(one("use work", number) for number in range(3)))

    return asyncio.run(main())


def on_this_thread_too(function):
    with ThreadPoolExecutor(2) as pool:
        others = pool.map(function, [1, 2])
        return [function(0), *others]


ASKERS = pytest.mark.parametrize("run", [in_jobs, in_tools, in_tools_of_several_runs, on_this_thread_too])


@ASKERS
@THREADS_LOCKS
def test_a_lock_that_is_held_over_a_call(kind, run, both_ways):
    def workflow(pauses):
        lock, history = getattr(threading, kind)(), []

        def chat(number):
            time.sleep(pauses[number])
            with lock:
                history.append(agent.run(f"q{number} after {len(history)}").output)

        return run(chat), history

    both_ways(workflow)


@ASKERS
def test_a_lock_that_nobody_waits_for_hands_out_the_same_tickets(run, both_ways):
    def workflow(pauses):
        lock, tickets = threading.Lock(), itertools.count()

        def take(number):
            time.sleep(pauses[number])
            with lock:
                ticket = next(tickets)
            return agent.run(f"q{number} has ticket {ticket}").output

        return run(take)

    both_ways(workflow)


def test_the_main_thread_sees_as_much_as_it_saw(both_ways):
    def workflow(pauses):
        lock, answers = threading.Lock(), []

        def ask():
            answer = agent.run("slow").output
            with lock:
                answers.append(answer)

        with ThreadPoolExecutor() as pool:
            pool.submit(ask)
            time.sleep(0.1)
            with lock:
                seen = answers.copy()
            time.sleep(0.6)
        return seen

    assert both_ways(workflow) == []


def test_the_main_thread_may_poll_under_the_lock_of_the_others(both_ways, path):
    def workflow(pauses):
        lock, history = threading.Lock(), []

        def locked(function):
            with lock:
                return function()

        def chat(number):
            time.sleep(0.05 + pauses[number])
            locked(lambda: history.append(agent.run(f"q{number} after {len(history)}").output))

        with ThreadPoolExecutor(3) as pool:
            pool.map(chat, range(3))
            while locked(history.__len__) < 3:
                time.sleep(0.025)
        return history

    both_ways(workflow)


def test_the_main_thread_s_permits_do_not_depend_on_the_tests_before(project, server, monkeypatch):
    project.write(
        "test_app.py",
        """
        import os, threading, time
        import pytest
        from agentroute import Agent

        lock = threading.Lock()

        def chat(log, number):
            time.sleep(0.05 * (number != int(os.environ["FIRST"])))
            with lock:
                log.append(Agent("a", model="m").run(f"q{number} after {len(log)}"))

        @pytest.mark.parametrize("name", ["one", "two"])
        def test_in_turn(name):
            log = []
            chat(log, 2)
            other = threading.Thread(target=chat, args=(log, 1))
            other.start()
            chat(log, 0)
            other.join()
        """,
    )

    monkeypatch.setenv("FIRST", "0")
    project.pytest("--record").expect(0)
    monkeypatch.setenv("FIRST", "1")
    project.pytest().expect(0)
    project.pytest("-k", "two").expect(0)


def test_a_tool_that_makes_no_call_keeps_its_place_beside_one_that_does(both_ways):
    def workflow(pauses):
        log = []

        def look_up(number: int) -> str:
            time.sleep(0.15)
            log.append("row")
            return "found"

        def consult(number: int) -> str:
            log.append(agent.run("slow").output)
            return "asked"

        Agent("lead", model="m", tools=[look_up, consult]).run("use look_up consult")
        return log

    assert both_ways(workflow)[0] == "row"


def test_tools_that_take_a_lock_one_after_another_store_no_order(record, path):
    lock = threading.Lock()

    def work(number: int) -> str:
        with lock:
            return "done"

    lead = Agent("lead", model="m", tools=[work], parallel_tools=False)
    record(lambda: lead.run("use work work"))

    assert "order" not in path.read_text()


def test_a_lock_that_only_the_first_use_in_a_process_takes_causes_no_stall(both_ways):
    lock, made = threading.Lock(), []

    def one(number):
        if not made:
            with lock:
                time.sleep(0.05)
                made.append(True)
        return agent.run(f"q{number}").output

    both_ways(lambda pauses: in_jobs(one))


@pytest.mark.parametrize("kind", ["Queue", "SimpleQueue", "PriorityQueue"])
@pytest.mark.parametrize("options", [{"block": False}, {"timeout": 0.05}])
def test_each_worker_thread_gets_the_same_items(kind, options, both_ways):
    def workflow(pauses):
        items = getattr(queue, kind)()
        for item in range(5):
            items.put(item)

        def work(number):
            time.sleep(pauses[number])
            done = []
            with suppress(queue.Empty):
                while True:
                    done.append(agent.run(f"worker {number} has {items.get(**options)}").output)
            return done

        return in_jobs(work)

    both_ways(workflow)


def test_a_worker_that_got_nothing_gets_nothing_again(both_ways):
    async def main(pauses):
        items, done = asyncio.Queue(), []

        async def work(number):
            await asyncio.to_thread(time.sleep, pauses[number])
            while True:
                item = await items.get()
                try:
                    done.append((await agent.arun(f"worker {number} has {item}")).output)
                finally:
                    items.task_done()

        items.put_nowait("a")
        items.put_nowait("b")
        workers = [asyncio.create_task(work(number)) for number in range(3)]
        await items.join()
        for worker in workers:
            worker.cancel()
        return done

    both_ways(lambda pauses: asyncio.run(main(pauses)))


def test_a_queue_with_one_reader_is_not_stored(record, path):
    async def main():
        answers = asyncio.Queue()

        async def put(prompt):
            await answers.put(await agent.arun(prompt))

        await asyncio.gather(put("a"), put("b"), read(answers))

    async def read(answers):
        return [await answers.get() for _ in "ab"]

    record(lambda: asyncio.run(main()))

    assert "permit" not in path.read_text()


def test_workers_that_now_share_out_the_items_otherwise_do_not_hang(record, replay):
    def workflow(workers):
        items = queue.Queue()
        for item in [*range(4), *[None] * workers]:
            items.put(item)

        def work(_):
            return [agent.run(f"q{item}").output for item in iter(items.get, None)]

        with ThreadPoolExecutor(workers) as pool:
            return sorted(itertools.chain(*pool.map(work, range(workers))))

    assert record(partial(workflow, 3)) == replay(partial(workflow, 1)) == replay(partial(workflow, 4))


@pytest.mark.parametrize(
    "make", [anyio.Lock, partial(anyio.Semaphore, 1), partial(anyio.CapacityLimiter, 1), asyncio.Lock]
)
def test_the_tasks_of_an_anyio_group_get_their_permits_in_order(make, both_ways):
    async def main(pauses):
        lock, history = make(), []

        async def chat(number):
            await anyio.to_thread.run_sync(time.sleep, pauses[number])
            async with lock:
                history.append((await agent.arun(f"q{number} after {len(history)}")).output)

        async with anyio.create_task_group() as group:
            for number in range(3):
                group.start_soon(chat, number)
        return history

    both_ways(partial(anyio.run, main))


def test_a_deadline_runs_out_in_the_task_in_which_it_did(both_ways):
    async def main(pauses):
        async def attempt(number, prompt):
            await asyncio.sleep(pauses[number] / 2)
            with suppress(TimeoutError):
                async with asyncio.timeout(0.3):
                    return (await agent.arun(prompt, session_id=str(number))).output

        return await asyncio.gather(*map(attempt, range(3), ["slow", "slow", "quick"]))

    both_ways(lambda pauses: asyncio.run(main(pauses)))


@pytest.mark.parametrize("kind", ["Semaphore", "Lock"])
def test_a_busy_loop_does_not_look_at_the_stack_for_each_permit(kind, record, monkeypatch):
    looks, look, lock = [], permits.projects_caller, getattr(threading, kind)()
    monkeypatch.setattr(permits, "projects_caller", lambda modules: looks.append(1) or look(modules))

    def count(_):
        for _ in range(1000):
            with lock:
                pass

    record(lambda: in_jobs(count))

    assert len(looks) <= 300


def test_jobs_that_racing_jobs_start_keep_their_places(both_ways):
    def workflow(pauses):
        semaphore = threading.Semaphore(4)

        def sample(_):
            with semaphore:
                return agent.run("same").output

        def team(number):
            time.sleep(pauses[number])
            return in_jobs(sample)

        return in_jobs(team)

    both_ways(workflow)


def test_a_lock_causes_no_stall_where_workers_share_out_a_list_by_chance(both_ways):
    def workflow(pauses):
        lock, items, answers = threading.Lock(), list("abc"), []

        def work(number):
            time.sleep(pauses[number] / 2)
            item = items.pop()
            with lock:
                prompt = f"q{item}"
            answers.append(agent.run(prompt).output)

        in_jobs(work)
        return sorted(answers)

    both_ways(workflow)


def test_a_worker_that_gave_up_before_the_last_item_came_causes_no_stall(both_ways):
    def workflow(pauses):
        items, answers = queue.Queue(), []

        def work(_):
            with suppress(queue.Empty):
                while True:
                    answers.append(agent.run(item := items.get(timeout=0.2)).output)
                    if item == "slow":
                        items.put("next")

        items.put("slow")
        in_jobs(work)
        return answers

    both_ways(workflow)


def test_a_memory_is_read_before_a_reply_that_came_just_after_is_stored(record, replay):
    class Together:
        """Answers "second" two steps of the loop after "first"."""

        name = "together"

        def __init__(self):
            self.has_answered = asyncio.Event()

        async def complete(self, request):
            if request.messages[-1]["content"] == "second":
                await self.has_answered.wait()
                await asyncio.sleep(0)
            else:
                await asyncio.sleep(0.05)
                self.has_answered.set()
            return Reply(assistant_message("Yes"), Usage(1, 1, 1e-6))

    async def main():
        plain = Agent("plain", model=Together())
        chatty = plain.clone(name="chatty", memory=Memory())

        async def ask_and_chat():
            await plain.arun("first")
            for _ in range(5):
                await asyncio.sleep(0)
            return await chatty.arun("later")

        return [each.messages for each in await asyncio.gather(ask_and_chat(), chatty.arun("second"))]

    assert record(lambda: asyncio.run(main())) == replay(lambda: asyncio.run(main()))


def test_the_main_thread_collects_under_the_lock_in_its_recorded_turns(both_ways):
    def workflow(pauses):
        lock, history, seen = threading.Lock(), [], []

        def chat(number):
            time.sleep(0.3 * number)
            with lock:
                history.append(agent.run(f"q{number} after {len(history)}").output)

        def watch():
            agent.run("slow")
            agent.run("slow")

        with ThreadPoolExecutor() as pool:
            pool.submit(watch)
            for _ in as_completed([pool.submit(chat, number) for number in range(3)]):
                time.sleep(pauses[0] * 6)
                with lock:
                    seen.append(len(history))
        return seen

    both_ways(workflow)
