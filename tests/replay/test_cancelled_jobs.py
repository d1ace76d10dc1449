"""A replay cancels the same of a pool's jobs as the recording did, however far the pool has got by then."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentroute import Agent
from agentroute_harness import use_cassette

agent = Agent("a", model="m")


def ask(number):
    return agent.run(f"q{number}").output


def shut_down(pool, jobs):
    pool.shutdown(cancel_futures=True)


def cancel_each(pool, jobs):
    for job in jobs:
        job.cancel()


def first_answer(cancel, *, is_pool_quicker, size=4):
    """Which jobs were cancelled. After the first, either the pool or the code that cancels is slow."""
    submitted, second_began = threading.Event(), threading.Event()

    def one(number):
        submitted.wait()
        if number == 1:
            second_began.set()
            time.sleep(0.1)
        return ask(number)

    with ThreadPoolExecutor(1) as pool:
        jobs = [pool.submit(one, number) for number in range(size)]
        jobs[0].add_done_callback(lambda _: time.sleep(0 if is_pool_quicker else 0.3))
        submitted.set()
        jobs[0].result()
        if is_pool_quicker:
            second_began.wait(0.3)
        cancel(pool, jobs)
    return [job.cancelled() for job in jobs]


@pytest.mark.parametrize("cancel", [shut_down, cancel_each])
def test_a_job_that_was_cancelled_in_the_queue_does_not_start(cancel, record, replay):
    recorded = record(lambda: first_answer(cancel, is_pool_quicker=False))

    assert replay(lambda: first_answer(cancel, is_pool_quicker=True)) == recorded == [False, True, True, True]


@pytest.mark.parametrize("size", [2, 4])
@pytest.mark.parametrize("cancel", [shut_down, cancel_each])
def test_a_job_that_had_started_is_not_cancelled(cancel, size, record, replay):
    recorded = record(lambda: first_answer(cancel, is_pool_quicker=True, size=size))

    assert replay(lambda: first_answer(cancel, is_pool_quicker=False, size=size)) == recorded
    assert recorded == [False, False, True, True][:size]


def test_jobs_that_a_loop_cancels(server, record, replay):
    async def main(pool):
        jobs = [asyncio.get_running_loop().run_in_executor(pool, ask, number) for number in range(9)]
        first = await jobs[0]
        time.sleep(0.05)
        cancel_each(pool, jobs)
        return first

    def run():
        with ThreadPoolExecutor(1) as pool:
            return asyncio.run(main(pool))

    server.delay = lambda request: 0.2

    assert record(run) == replay(run)


def test_jobs_that_the_code_no_longer_cancels_run_after_all(record):
    record(lambda: first_answer(shut_down, is_pool_quicker=False))

    assert not any(record(lambda: first_answer(lambda *_: None, is_pool_quicker=True)))


def test_an_abandoned_job_that_gets_further_in_a_replay_is_no_miss(server, path):
    def run(mode):
        began, may_ask = threading.Event(), threading.Event()

        def late():
            began.set()
            may_ask.wait()
            return ask(1)

        with ThreadPoolExecutor(1) as pool:
            try:
                with use_cassette(path, record=mode):
                    first = pool.submit(ask, 0)
                    pool.submit(late)
                    first.result()
                    began.wait()
                    pool.shutdown(wait=False, cancel_futures=True)
                    if mode == "none":
                        may_ask.set()
                        time.sleep(0.1)
            finally:
                may_ask.set()

    run("missing")
    run("none")
