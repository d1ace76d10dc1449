"""A recorded call's result stands for what it does in other threads too."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import pytest

from agentroute import Agent, recorded, tool
from agentroute_harness import ErrorCassette, use_cassette
from tests.replay.http.clients import TLS
from tests.support.server import fail

LOCAL = {"record_hosts": ["127.0.0.1"]}


def in_a_pool(work):
    with ThreadPoolExecutor() as pool:
        return pool.submit(work).result()


def in_a_thread(work):
    results = []
    thread = threading.Thread(target=lambda: results.append(work()))
    thread.start()
    thread.join()
    return results[0]


def in_a_threads_pool(work):
    return in_a_thread(lambda: in_a_pool(work))


def in_a_threads_thread(work):
    return in_a_thread(lambda: in_a_thread(work))


@pytest.fixture(params=[in_a_pool, in_a_thread, in_a_threads_pool, in_a_threads_thread])
def elsewhere(request):
    return request.param


@pytest.mark.parametrize("is_tool", [True, False], ids=["tool", "function"])
def test_its_requests_are_watched_and_not_stored(site, using, record, replay, path, elsewhere, is_tool):
    def look() -> str:
        return elsewhere(lambda: httpx.post(site.url, verify=TLS).text)

    run = partial(using(tool(look, recorded=True)).run, "Go") if is_tool else recorded(look)
    assert str(record(run, **LOCAL)) == str(replay(run, **LOCAL))
    assert "POST" not in path.read_text()

    site.answer = fail(503)
    with pytest.raises(ErrorCassette, match="holds a good answer"):
        record(run, record="all", **LOCAL)


def test_its_runs_stay_in_the_trace_and_the_cost(server, path, elsewhere):
    ask = recorded(lambda: elsewhere(lambda: Agent("a", model="m").run("Hi").output))

    for mode in ("missing", "none", "missing", "none"):
        with use_cassette(path, record=mode) as cassette:
            assert ask() == "echo: Hi"
        assert cassette.trace.turns == 1
    assert len(server.requests) == 1


def test_a_thread_that_outlives_it_is_recorded_as_any_other(site, record, path):
    jobs = queue.Queue()
    worker = threading.Thread(target=lambda: jobs.get()())

    def run():
        recorded(lambda: worker.start())()
        jobs.put(lambda: httpx.post(site.url, verify=TLS))
        worker.join()

    record(run, **LOCAL)

    assert "POST" in path.read_text()
