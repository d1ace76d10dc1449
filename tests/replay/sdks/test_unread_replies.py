"""Code that asks a model, and reads the reply late or never."""

import asyncio
import http.client
import json
import urllib.request
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import aiohttp
import httpx
import pytest
import requests

from agentroute_harness import ErrorCassetteMiss, use_cassette
from tests.replay.http.clients import TLS
from tests.support.server import Raw, fail

CHAT = "/v1/chat/completions"


def asking(word="Hello", **fields):
    return json.dumps({"model": "m", "messages": [{"role": "user", "content": word}], **fields}).encode()


def connect(server):
    return closing(http.client.HTTPConnection(urlsplit(server.url).netloc))


@pytest.fixture
def replays(path, server):
    """Check that a function gives the same result and trace when recorded and replayed, with no stall."""

    def replays(function):
        def run(mode):
            with use_cassette(path, record=mode) as cassette:
                result = function()
            assert not cassette.session.timeline.has_stalled
            return result, cassette.trace.turns, path.read_text()

        recorded = run("missing")
        server.stop()
        assert recorded == run("none") == run("missing")
        return recorded[0]

    return replays


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("is_closed", [True, False])
def test_a_reply_that_is_never_asked_for(server, replays, stream, is_closed):
    def ask():
        unread = connections.enter_context(connect(server))
        unread.request("POST", CHAT, asking(stream=stream))
        if is_closed:
            unread.close()
        with connect(server) as connection:
            connection.request("POST", CHAT, asking("Again"))
            return json.load(connection.getresponse())["choices"][0]["message"]["content"]

    with ExitStack() as connections:
        assert replays(ask) == "echo: Again"


def test_to_ask_for_it_after_all_is_a_miss_that_recording_cures(server, path, record):
    def ask(*, reads):
        with connect(server) as connection:
            connection.request("POST", CHAT, asking())
            return reads and connection.getresponse().read()

    record(lambda: ask(reads=False))

    with pytest.raises(ErrorCassetteMiss), use_cassette(path):
        ask(reads=True)
    assert b"echo: Hello" in record(lambda: ask(reads=True))


def with_http_client(server, body):
    with connect(server) as connection:
        connection.request("POST", CHAT, body)
        return connection.getresponse().status


def with_urllib(server, body):
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.HTTPHandler())
    with opener.open(f"{server.url}/chat/completions", body) as response:
        return response.status


def with_requests(server, body):
    with requests.post(f"{server.url}/chat/completions", body, stream=True) as response:
        return response.status_code


def with_httpx(server, body):
    with httpx.stream("POST", f"{server.url}/chat/completions", content=body, verify=TLS) as response:
        return response.status_code


async def with_async_httpx(server, body):
    url = f"{server.url}/chat/completions"
    async with httpx.AsyncClient(verify=TLS) as client, client.stream("POST", url, content=body) as response:
        return response.status_code


async def with_aiohttp(server, body):
    url = f"{server.url}/chat/completions"
    async with aiohttp.ClientSession() as session, session.post(url, data=body) as response:
        return response.status


@pytest.mark.parametrize(
    "status_of", [with_http_client, with_urllib, with_requests, with_httpx, with_async_httpx, with_aiohttp]
)
@pytest.mark.parametrize("kind", ["long reply", "stream", "rejection"])
def test_a_reply_of_which_only_the_status_is_read(server, replays, status_of, kind):
    def ask():
        status = status_of(server, asking(stream=kind != "long reply"))
        return asyncio.run(status) if asyncio.iscoroutine(status) else status

    server.script({"long reply": "word " * 200_000, "stream": "Hi", "rejection": fail(400)}[kind])

    assert replays(ask) == (400 if kind == "rejection" else 200)


@pytest.mark.parametrize("kind", ["chat", "stream", "embeddings", "speech"])
def test_replies_that_are_read_in_reverse_order(server, replays, kind):
    target = {"embeddings": "/v1/embeddings", "speech": "/v1/audio/speech"}.get(kind, CHAT)
    if kind == "embeddings":
        server.answer = Raw({"data": [{"index": 0, "embedding": [0.5]}], "usage": {"prompt_tokens": 2}})
    if kind == "speech":
        server.answer = Raw(b"\xff\xfb\0", content_type="audio/mpeg")

    def ask():
        with ExitStack() as stack:
            connections = [stack.enter_context(connect(server)) for _ in range(3)]
            for at, connection in enumerate(connections):
                fields = {"stream": kind == "stream"} if target == CHAT else {"input": "Hi"}
                connection.request("POST", target, asking(f"word{at}", **fields))
            responses = [connection.getresponse() for connection in connections]
            return [bool(response.read()) for response in reversed(responses)]

    assert replays(ask) == [True] * 3
