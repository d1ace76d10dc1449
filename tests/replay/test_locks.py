"""Threads get the project's own locks in the recorded order, and such a lock is otherwise as it was."""

import copy
import pickle
import queue
import threading
import time
import weakref
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from unittest import mock

import pytest

from agentroute import Agent, recorded
from agentroute_harness import use_cassette
from agentroute_harness.calls.locks import OrderedLock
from tests.support.server import last_text, say

agent = Agent("a", model="m")
RISING = [0.0, 0.02, 0.04]
FALLING = RISING[::-1]


@pytest.fixture(params=["Lock", "RLock"])
def lock(request):
    return getattr(threading, request.param)()


@pytest.fixture(autouse=True)
def slow_model(server):
    server.delay = lambda request: 0.1


def chat(lock, pauses):
    history = []

    def user(number):
        for _ in range(2):
            time.sleep(pauses[number])
            with lock:
                history.append(agent.run(f"q{number} after {len(history)}").output)

    with ThreadPoolExecutor(len(pauses)) as pool:
        list(pool.map(user, range(len(pauses))))
    return history


def test_threads_share_a_history_in_the_recorded_order_whoever_asks_first(lock, record, replay):
    assert record(lambda: chat(lock, RISING)) == replay(lambda: chat(lock, FALLING))


def test_a_module_s_lock_in_a_test_with_no_fixture(project, server, monkeypatch):
    project.write(
        "test_app.py",
        """
        import os, threading, time
        from concurrent.futures import ThreadPoolExecutor
        from agentroute import Agent

        lock, log = threading.RLock(), []

        def one(number):
            time.sleep(0.03 * (number != int(os.environ["FIRST"])))
            with lock, lock:
                log.append(Agent("a", model="m").run(f"q{number} after {len(log)}"))

        def test_in_turn():
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(one, range(2)))
        """,
    )

    monkeypatch.setenv("FIRST", "0")
    project.pytest("--record").expect(0)
    monkeypatch.setenv("FIRST", "1")
    project.pytest().expect(0)


def test_a_busy_lock_does_not_use_up_the_permits_of_another(lock, record, replay):
    counting = threading.Lock()

    def count():
        for _ in range(500):
            with counting:
                pass

    def run(pauses):
        history = []

        def user(number):
            count()
            time.sleep(pauses[number])
            with lock:
                history.append(agent.run(f"q{number} after {len(history)}").output)

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(user, range(3)))
        return history

    assert record(lambda: run(RISING)) == replay(lambda: run(FALLING))


def test_tools_of_one_reply_that_share_a_lock_do_not_wait_for_one_turn(lock, server, record, replay):
    def consult() -> str:
        with lock:
            return agent.run("Advise").output

    def answer(request):
        return say(None, *[("consult", {})] * 3) if last_text(request) == "Go" else "Done"

    def go_first():
        with lock:
            time.sleep(0.4)
            agent.run("First")

    def run():
        with ThreadPoolExecutor() as pool:
            pool.submit(go_first)
            return pool.submit(lambda: Agent("lead", model="m", tools=[consult]).run("Go").output).result()

    server.answer = answer
    record(run)
    began = time.monotonic()

    assert replay(run) == "Done"
    assert time.monotonic() - began < 20


def test_a_lock_in_a_tool_that_several_jobs_agents_share(lock, using, record, replay):
    def run(pauses):
        history = []

        def one(number):
            def consult() -> str:
                time.sleep(5 * pauses[number])
                with lock:
                    history.append(agent.run(f"q{number} after {len(history)}").output)
                return "noted"

            return using(consult).run(f"Go {number}").output

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(one, range(3)))
        return history

    assert record(lambda: run([0, 0.01, 0.02])) == replay(lambda: run([0.02, 0.01, 0]))


def test_a_lock_takes_no_turn_of_a_semaphore_s(lock, record, path):
    def run(lock):
        semaphore, answers = threading.Semaphore(), []

        def one(number):
            with semaphore, lock:
                answers.append(agent.run(f"q{number} after {len(answers)}").output)

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(one, range(3)))
        return answers

    first = record(lambda: run(mock.MagicMock()))
    with use_cassette(path) as cassette:
        assert run(lock) == first

    assert not cassette.session.timeline.has_stalled


def test_a_lock_that_nobody_waited_for_is_not_stored(lock, record, path):
    record(lambda: chat(lock, [0]))

    assert "permit" not in path.read_text()


def test_a_lock_that_the_code_no_longer_has_costs_no_call(lock, path):
    def run(lock):
        def one(number):
            with lock:
                return agent.run(f"q{number}").output

        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(one, range(2)))

    with use_cassette(path, record="missing"):
        first = run(lock)
    with use_cassette(path):
        assert run(mock.MagicMock()) == first


def test_only_the_project_s_locks_are_wrapped():
    @dataclass
    class Chat:
        lock: object = field(default_factory=threading.Lock)
        make_lock = threading.Lock

    ours = [Chat().lock, Chat().make_lock(), threading.RLock(), threading.Condition()._lock]
    pythons = [queue.Queue().mutex, Future()._condition._lock]

    assert all(isinstance(lock, OrderedLock) for lock in ours)
    assert not any(isinstance(lock, OrderedLock) for lock in pythons)
    assert isinstance(ours[0], type(pythons[0]))
    assert isinstance(ours[0], threading.Lock)
    assert isinstance(ours[2], type(pythons[1]))


def test_a_wrapped_lock_is_still_a_lock(lock):
    assert isinstance(lock._lock, type(lock)) and not isinstance(threading.Event(), type(lock))
    with ThreadPoolExecutor() as pool, lock:
        assert not pool.submit(lock.acquire, timeout=0.01).result()
        assert not pool.submit(lock.acquire, False).result()
    with (condition := threading.Condition(lock)):
        assert not condition.wait(0.01)
    with pytest.raises(RuntimeError):
        lock.release()
    with pytest.raises(TypeError, match=r"cannot pickle '_thread\."):
        copy.deepcopy(lock)

    assert weakref.ref(lock)() is lock
    assert repr(lock).startswith("<unlocked _thread.")


@pytest.mark.parametrize("name", ["Lock", "RLock"])
def test_what_makes_a_lock_can_be_pickled_and_mocked(name, lock):
    make = getattr(threading, name)

    assert pickle.loads(pickle.dumps(make)) is make
    assert mock.Mock(spec=lock).release()


def test_a_cassette_knows_a_lock_by_the_plain_lock_s_name(record, replay):
    @recorded
    def look_up(lock) -> int:
        return 1

    record(lambda: look_up(queue.Queue().mutex))

    assert replay(lambda: look_up(threading.Lock())) == 1
