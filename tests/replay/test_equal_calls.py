"""Threads that make equal requests, or equal calls of a recorded function, each get their own answers."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx
import pytest

from agentroute import recorded
from agentroute_harness import use_cassette
from tests.replay.http.clients import TLS
from tests.support.server import Raw, Server


@pytest.fixture(params=["function", "request"])
def new_id(request):
    """A function that gives another id each time, through a recorded function or through a server."""
    ids, site = count(), Server()
    site.answer = lambda _: Raw(f"id{next(ids)}")

    @recorded
    def from_function():
        return f"id{next(ids)}"

    with httpx.Client(proxy=site.url.removesuffix("/v1"), verify=TLS) as client:
        yield (
            from_function
            if request.param == "function"
            else lambda: client.post("http://api.example/id").text
        )
    site.stop()


def ids_of_jobs(new_id, delays):
    def job(delay):
        time.sleep(delay)
        return [new_id(), new_id()]

    with ThreadPoolExecutor(len(delays)) as pool:
        return list(pool.map(job, delays))


def test_jobs_that_arrive_in_another_order(new_id, path):
    with use_cassette(path, record="all"):
        ids = ids_of_jobs(new_id, [0, 0.004, 0.008])

    with use_cassette(path, record="none"):
        assert ids_of_jobs(new_id, [0.008, 0.004, 0]) == ids


def test_a_job_that_is_added_to_the_recording(new_id, path):
    with use_cassette(path, record="all"):
        ids_of_jobs(new_id, [0])
    assert "asker" not in path.read_text()
    with use_cassette(path, record="missing"):
        ids = ids_of_jobs(new_id, [0, 0.008])

    with use_cassette(path, record="none"):
        assert ids_of_jobs(new_id, [0.008, 0]) == ids


def test_code_that_no_longer_uses_threads_gets_them_all(new_id, path):
    with use_cassette(path, record="all"):
        first, second = ids_of_jobs(new_id, [0, 0.004])

    with use_cassette(path, record="none"):
        assert sorted(new_id() for _ in range(4)) == sorted(first + second)
