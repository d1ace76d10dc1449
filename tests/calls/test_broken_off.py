"""A call that is broken off may have been billed. The cap takes an estimate, and totals say "at least"."""

import asyncio
import json
import socket
import subprocess
import sys
import threading
import urllib.request
from contextlib import suppress
from itertools import product
from types import SimpleNamespace

import aiohttp
import openai
import pytest
import requests

from agentroute import Agent
from agentroute_harness import ErrorSpendCap
from tests.calls.test_spend import HELLO, capped
from tests.replay.sdks.apis import client
from tests.support.server import Raw, fail, say, streamed

CHILD = f"""
import json, os, sys, urllib.error, urllib.request

body = json.dumps({HELLO} | {{"stream": "True" in sys.argv}}).encode()
try:
    urllib.request.urlopen(os.environ["AGENTROUTE_BASE_URL"] + "/chat/completions", body, 0.2).read()
except urllib.error.HTTPError as error:
    print(error.read())
"""


def by_an_agent(server, stream):
    async def ask():
        agent = Agent("a", model="m", settings={"timeout": 0.2, "max_attempts": 1})
        return [event async for event in agent.stream("Hello")] if stream else await agent.arun("Hello")

    asyncio.run(ask())


def by_openai(server, stream):
    with client(openai.OpenAI, server) as sdk:
        list(sdk.with_options(timeout=0.2, max_retries=0).chat.completions.create(**HELLO, stream=stream))


def by_openai_under_a_deadline(server, stream):
    async def ask():
        async with client(openai.AsyncOpenAI, server) as sdk, asyncio.timeout(0.3):
            reply = await sdk.with_options(max_retries=0).chat.completions.create(**HELLO, stream=stream)
            return [chunk async for chunk in reply] if stream else reply

    asyncio.run(ask())


def by_requests(server, stream):
    requests.post(f"{server.url}/chat/completions", json=HELLO | {"stream": stream}, timeout=0.2)


def by_urllib(server, stream):
    body = json.dumps(HELLO | {"stream": stream}).encode()
    with urllib.request.urlopen(f"{server.url}/chat/completions", body, 0.2) as response:
        response.read()


def by_aiohttp(server, stream):
    async def ask():
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(0.2)) as session:
            response = await session.post(f"{server.url}/chat/completions", json=HELLO | {"stream": stream})
            await response.read()

    asyncio.run(ask())


def by_a_subprocess(server, stream):
    child = subprocess.run([sys.executable, "-c", CHILD, str(stream)], capture_output=True, text=True)
    if "ErrorSpendCap" in child.stdout:
        raise ErrorSpendCap(child.stdout)


@pytest.fixture
def failures():
    """Ways for a server to leave a request that it has taken without a reply."""
    ended = threading.Event()

    def stalled_events():
        yield streamed(say("Hello")).body[0]
        ended.wait(30)

    def hang_up(request):
        raise ConnectionResetError

    yield {
        "silence": lambda request: ended.wait(30) and "Too late.",
        "a stalled stream": lambda request: Raw(stalled_events(), content_type="text/event-stream"),
        "a gateway's timeout": lambda request: fail(504),
        "a dropped connection": hang_up,
    }
    ended.set()


CLIENTS = [by_an_agent, by_openai, by_openai_under_a_deadline, by_requests, by_urllib, by_aiohttp]


@pytest.mark.parametrize(
    ("ask", "how"),
    [
        *product(CLIENTS, ["silence", "a stalled stream", "a gateway's timeout", "a dropped connection"]),
        (by_a_subprocess, "a gateway's timeout"),
    ],
)
def test_retries_stop_at_the_cap(server, path, failures, ask, how):
    is_streamed = how == "a stalled stream"
    with capped(path, 0.002) as cassette:
        Agent("a", model="m").run("Hello")
        server.answer = failures[how]
        with suppress(Exception):
            ask(server, is_streamed)
        with pytest.raises(
            ErrorSpendCap, match="with an estimate for calls that were cancelled or timed out"
        ):
            ask(server, is_streamed)

    assert (cassette.spent.total_cost_usd, cassette.spent.cost) == (0.001, None)


@pytest.mark.parametrize("ask", CLIENTS)
def test_a_call_that_found_no_server_costs_nothing(server, path, monkeypatch, ask):
    with socket.socket() as deaf, capped(path, 1) as cassette:
        deaf.bind(("127.0.0.1", 0))
        gone = SimpleNamespace(url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
        monkeypatch.setenv("AGENTROUTE_BASE_URL", gone.url)
        with pytest.raises(Exception, match=r"(?i)connect"):
            ask(gone, False)
        monkeypatch.setenv("AGENTROUTE_BASE_URL", server.url)
        ask(server, False)

    assert cassette.spent.cost == 0.001


@pytest.mark.parametrize("how", ["silence", "a stalled stream"])
def test_a_call_that_a_subprocess_gave_up_on_still_holds_its_retries_back(server, path, failures, how):
    with capped(path, 0.002) as cassette:
        Agent("a", model="m").run("Hello")
        server.answer = failures[how]
        for _ in range(3):
            by_a_subprocess(server, how == "a stalled stream")
        assert len(server.requests) == 2

    assert (cassette.spent.total_cost_usd, cassette.spent.cost) == (0.001, None)


APP = """
from agentroute import Agent
from agentroute_harness import Case, Suite, checks

agent = Agent("a", model="m")
suite = Suite("s", target=agent, cases=[Case("a", "Hello")], checks=[checks.Contains("Hello")])

def test_it():
    agent.run("Hello")

if __name__ == "__main__":
    test_it()
"""
COMMANDS = {
    "pytest": lambda project: project.pytest("app.py::test_it", "--record"),
    "eval": lambda project: project.command("eval", "app.py", "--record"),
    "proxy": lambda project: project.agentroute(
        "proxy", "--cassette", "c.yaml", "--record", "--", sys.executable, "app.py"
    ),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_total_says_that_it_is_a_lower_bound(project, server, command):
    project.write("app.py", APP)
    server.script(fail(504))

    assert "at least $0.001" in COMMANDS[command](project).expect(0).text
