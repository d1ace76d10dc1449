"""No reply is paid for and thrown away: not on a full disk, past the cap, or in a forked process."""

import asyncio
import errno
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from openai import AsyncOpenAI, OpenAI

from agentroute import Agent
from agentroute_harness import Cassette, ErrorCassette, ErrorSpendCap, use_cassette
from agentroute_harness.calls.spend import SpendCap
from agentroute_harness.cassettes.policy import CassettePolicy
from agentroute_harness.text import command_line
from tests.support.server import say

# From here on no file can grow, as on a full disk. Standard output is a pipe, which this does not limit.
FILL_THE_DISK = """
import atexit, resource

def fill_the_disk():
    # Coverage writes its data as the process ends.
    atexit.register(resource.setrlimit, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
"""
needs_posix = pytest.mark.skipif(os.name != "posix", reason="forks, or limits the size of files")


@pytest.fixture
def filling(shop):
    shop.write("disk.py", FILL_THE_DISK)
    shop.edit("evals/orders.py", "import os", "from disk import fill_the_disk")
    shop.edit("evals/orders.py", 'print("noise from a tool")', 'order == "order 2" and fill_the_disk()')
    return shop


@needs_posix
@pytest.mark.parametrize("workers", ["1", "2"])
def test_an_eval_stops_paying_at_the_first_write_that_fails(filling, server, workers):
    filling.edit("evals/orders.py", "range(12)", "range(60)")
    finished = filling.evaluate_apart("--record", "--concurrency", "1", "--workers", workers).expect(3)

    assert f"cannot be recorded: [Errno {errno.EFBIG}]" in " ".join(finished.text.split())
    assert "Traceback" not in finished.text
    assert "paid for is kept" not in finished.text  # The limit holds for every file, so a reply is lost.
    # Each process may have had one case under way.
    assert len(server.requests) <= 2 * (len(filling.cassettes()) + int(workers)) < 60


@needs_posix
@pytest.mark.parametrize("flags", [[], ["-p", "xdist", "-n", "1"]], ids=["alone", "xdist"])
def test_pytest_stops_paying_too_and_ends_in_order(filling, server, flags):
    finished = filling.pytest("evals", "--rerecord", "--capture=sys", *flags, is_forked=False).expect(3)

    assert "Recording has stopped, and nothing more was paid for" in finished.text
    assert "1 failed, 2 passed" in finished.text and "INTERNALERROR" not in finished.text
    assert "No disk had room for the latest reply" in finished.text  # The limit holds for every file.
    assert "paid for is kept" not in finished.text
    assert len(server.requests) == 6


def test_a_hundred_sdk_calls_at_once_keep_to_the_cap(server, tmp_path):
    server.answer = lambda request: say("ok")
    options = {"base_url": server.url, "api_key": "none", "max_retries": 0}

    def asking(number):
        return {"model": "m", "messages": [{"role": "user", "content": str(number)}]}

    def in_threads():
        with OpenAI(**options) as client, ThreadPoolExecutor(100) as threads:
            for number in range(100):
                threads.submit(client.chat.completions.create, **asking(number))

    async def in_tasks():
        async with AsyncOpenAI(**options) as client:
            calls = (client.chat.completions.create(**asking(number)) for number in range(100))
            await asyncio.gather(*calls, return_exceptions=True)

    for name, ask in {"threads": in_threads, "tasks": lambda: asyncio.run(in_tasks())}.items():
        server.requests.clear()
        cassette = Cassette(tmp_path / name, record="missing", policy=CassettePolicy(spend=SpendCap(0.003)))
        with cassette.in_use():
            ask()
        assert isinstance(cassette.close("passed").error, ErrorSpendCap)
        assert 3 <= len(server.requests) <= 4


def ask(text):
    return Agent("clerk", model="m").run(text).output


def ask_in_a_block(path):
    with use_cassette(path, record="missing"):
        return ask("hello")


@needs_posix
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_process_needs_a_cassette_of_its_own(server, tmp_path):
    fork = multiprocessing.get_context("fork")
    with use_cassette(tmp_path / "parent.yaml", record="missing"), ProcessPoolExecutor(1, fork) as pool:
        with pytest.raises(ErrorCassette, match="This is a forked process"):
            pool.submit(ask, "hello").result()
        assert not server.requests
        assert pool.submit(ask_in_a_block, tmp_path / "child.yaml").result() == "echo: hello"
    assert ask_in_a_block(tmp_path / "child.yaml") == "echo: hello" and len(server.requests) == 1


@needs_posix
def test_a_tests_forked_process_is_refused_and_cannot_get_round_the_cap(project, server):
    test = """
    import multiprocessing, pytest
    from concurrent.futures import ProcessPoolExecutor
    from agentroute import Agent
    from agentroute_harness import use_cassette

    def ask():
        Agent("clerk", model="m").run("hello")

    def ask_in_a_block():
        with use_cassette("own.yaml"):
            ask()

    @pytest.mark.parametrize("function", [ask, ask_in_a_block])
    def test_it(function):
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            pool.submit(function).result()
    """
    project.write("tests/test_it.py", test)
    text = project.pytest("--record", "--max-spend", "1").expect(1).text

    assert "This is a forked process" in text and "cannot be kept in a forked process" in text
    assert not server.requests


def test_a_suggested_command_is_quoted_for_the_systems_shell():
    words = ["pytest", "tests\\a.py::test_it", "test_it[a b&c]", 'say "hi"', "my evals\\"]

    assert command_line(words[2:4], "linux") == """'test_it[a b&c]' 'say "hi"'"""
    assert command_line(words, "win32") == (
        'pytest tests\\a.py::test_it "test_it[a b&c]" "say ""hi""" "my evals\\\\"'
    )
