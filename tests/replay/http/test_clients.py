"""Each HTTP client records and replays, whatever it sends and gets."""

import asyncio
import gzip
import io
import json
import threading
import urllib.request

import aiohttp
import httpx
import pytest
import requests
import urllib3

from agentroute import tool
from agentroute_harness import ErrorCassette, ErrorCassetteMiss
from tests.replay.http.clients import CLIENTS, TLS
from tests.support.server import Raw

LOCAL = {"record_hosts": ["127.0.0.1"]}
BINARY = bytes(range(256)) * 4


def test_a_tool_s_requests_replay(using, record, replay, site, fetch, path):
    site.script(
        Raw("Grüße".encode(), headers={"ETag": '"v1"'}, content_type="text/plain"),
        Raw(BINARY, content_type="image/png"),
        Raw(gzip.compress(b"packed words"), headers={"Content-Encoding": "gzip"}),
        Raw("moved", 302, {"Location": "/v1/there"}),
        Raw(["in ", "three ", "pieces"]),
        Raw("gone", 404),
        Raw("café".encode("latin-1"), content_type="text/html; charset=latin-1"),
    )
    seen = []

    def browse():
        responses = [
            fetch("GET", f"{site.url}/text?q=a+b&q=%C3%A9"),
            fetch("PUT", f"{site.url}/binary", BINARY),
            fetch("POST", f"{site.url}/gzip", b'{"a": 1}'),
            fetch("GET", f"{site.url}/redirect"),
            fetch("DELETE", f"{site.url}/missing"),
            fetch("GET", f"{site.url}/latin"),
        ]
        seen.append([(status, headers.get("etag"), body) for status, headers, body in responses])

    agent = using(browse)
    record(lambda: agent.run("go"), **LOCAL)
    assert site.requests[1:3] == [BINARY, {"a": 1}]
    site.stop()
    replay(lambda: agent.run("go"), **LOCAL)

    expected = [
        (200, '"v1"', "Grüße".encode()),
        (200, None, BINARY),
        (200, None, b"packed words"),
        (200, None, b"in three pieces"),
        (404, None, b"gone"),
        (200, None, b"caf\xe9"),
    ]
    assert seen == [expected, expected]
    assert "body: packed words" in path.read_text()


def test_another_host_is_recorded_through_a_proxy_and_replays_with_any_client(record, replay, site, fetch):
    def ask(fetch):
        return fetch("GET", "http://api.example:80/now?city=Oslo", proxy=site.root)[::2]

    assert record(lambda: ask(fetch)) == (200, b'{"temp_c": 24}')

    assert replay(lambda: ask(fetch)) == replay(lambda: ask(CLIENTS["urllib"])) == (200, b'{"temp_c": 24}')
    assert site.paths in (["http://api.example/now?city=Oslo"], ["http://api.example:80/now?city=Oslo"])


def test_a_miss_connects_to_nothing_not_even_a_proxy(miss, site, fetch):
    message = miss(lambda: fetch("GET", "https://api.example/now", proxy=site.root))

    assert message.startswith("GET https://api.example/now is not in")
    assert site.connections == 0


def test_a_tunnel_is_still_opened_when_recording(record, site):
    with pytest.raises(requests.exceptions.ProxyError, match="501"):  # Ours refuses CONNECT.
        record(lambda: CLIENTS["requests"]("GET", "https://api.example/now", proxy=site.root))


def test_loopback_passes_through(record, replay, site, fetch, path):
    def ask():
        return fetch("POST", f"{site.url}/messages", b'{"text": "no model"}')[0], fetch("GET", site.url)[0]

    assert record(ask) == replay(ask) == (200, 200)
    assert site.requests == [{"text": "no model"}, b""] * 2
    assert not path.exists()


def test_a_failed_connection_replays_as_the_same_error(record, replay, site, fetch):
    site.stop()

    def ask():
        with pytest.raises(Exception, match=r"(?i)connect") as raised:
            fetch("GET", site.url)
        return raised.value

    live, replayed = record(ask, **LOCAL), replay(ask, **LOCAL)

    assert isinstance(replayed, type(live))
    assert str(replayed) == str(live)
    assert str(getattr(replayed, "reason", "")) == str(getattr(live, "reason", ""))


def test_a_body_that_breaks_off_replays_as_the_same_error(record, replay, site, fetch):
    def pieces():
        yield "half"
        raise ConnectionError

    site.answer = Raw(pieces())

    def ask():
        with pytest.raises(Exception, match=r"(?i)incomplete|not completed|prematurely") as raised:
            CLIENTS["requests"]("GET", site.url) if fetch is CLIENTS["urllib3"] else fetch("GET", site.url)
        return raised.value

    live = record(ask, **LOCAL)

    assert isinstance(replay(ask, **LOCAL), type(live))


def upload_with_httpx(url, content):
    with httpx.Client(verify=TLS) as client:
        return client.post(url, data={"title": "cat"}, files={"photo": ("cat.png", io.BytesIO(content))}).text


def upload_with_requests(url, content):
    return requests.post(url, data={"title": "cat"}, files={"photo": ("cat.png", io.BytesIO(content))}).text


def upload_with_aiohttp(url, content):
    async def upload():
        form = aiohttp.FormData({"title": "cat"})
        form.add_field("photo", io.BytesIO(content), filename="cat.png")
        async with aiohttp.ClientSession() as session, session.post(url, data=form) as response:
            return await response.text()

    return asyncio.run(upload())


@pytest.mark.parametrize("upload", [upload_with_httpx, upload_with_requests, upload_with_aiohttp])
def test_multipart_matches_whatever_its_boundary(record, replay, miss, site, upload):
    answer = record(lambda: upload(site.url, BINARY), **LOCAL)

    assert BINARY in site.requests[0]
    assert replay(lambda: upload(site.url, BINARY), **LOCAL) == answer
    assert "The request's part photo changed" in miss(lambda: upload(site.url, BINARY[1:]), **LOCAL)


@pytest.mark.parametrize("body", [lambda: io.BytesIO(b"one two"), lambda: iter([b"one ", b"two"])])
@pytest.mark.parametrize("client", ["httpx", "urllib3", "urllib", "http.client"])
def test_a_body_that_can_be_read_only_once(record, replay, site, client, body):
    def send():
        return CLIENTS[client]("POST", site.url, body(), {"Content-Length": "7"})[0]

    assert record(send, **LOCAL) == replay(send, **LOCAL) == 200
    assert site.requests == [b"one two"]


def lines_with_httpx(url, wanted):
    with httpx.Client(verify=TLS) as client, client.stream("GET", url) as response:
        return [line for _, line in zip(range(wanted), response.iter_lines(), strict=False)]


def lines_with_requests(url, wanted):
    with requests.get(url, stream=True) as response:
        return [line.decode() for _, line in zip(range(wanted), response.iter_lines(), strict=False)]


def lines_with_urllib(url, wanted):
    with urllib.request.urlopen(url) as response:
        return [response.readline().decode().strip() for _ in range(wanted)]


def lines_with_aiohttp(url, wanted):
    async def read():
        async with aiohttp.ClientSession() as session, session.get(url) as response:
            return [(await response.content.readline()).decode().strip() for _ in range(wanted)]

    return asyncio.run(read())


@pytest.mark.parametrize(
    "lines", [lines_with_httpx, lines_with_requests, lines_with_urllib, lines_with_aiohttp]
)
def test_an_endless_stream_is_kept_as_far_as_it_was_read(record, replay, site, lines):
    done = threading.Event()

    def ticks():
        yield from ("tick 1\n", "tick 2\n")
        done.wait(10)

    site.answer = Raw(ticks(), content_type="text/plain")

    assert record(lambda: lines(site.url, 2), **LOCAL) == ["tick 1", "tick 2"]
    done.set()
    assert replay(lambda: lines(site.url, 2), **LOCAL) == ["tick 1", "tick 2"]
    with pytest.raises(ErrorCassetteMiss, match="read further than when it was recorded"):
        replay(lambda: lines(site.url, 3), **LOCAL)


def test_a_response_that_is_never_read_or_closed(using, record, replay, site):
    left_open = []

    def ping():
        left_open.append(urllib.request.urlopen(site.url))
        return left_open[-1].status

    agent = using(ping)

    assert record(lambda: agent.run("go").output, **LOCAL) == "got 200"
    assert replay(lambda: agent.run("go").output, **LOCAL) == "got 200"
    for response in left_open:
        response.close()


def test_a_connection_is_kept_alive_and_a_warm_one_does_not_escape(record, miss, site):
    with requests.Session() as session:
        record(lambda: [session.get(f"{site.url}/{page}").json() for page in "abc"], **LOCAL)
        miss(lambda: session.get(f"{site.url}/d"), **LOCAL)

    assert (site.connections, len(site.requests)) == (1, 3)


def test_an_encoding_that_cannot_be_undone_is_kept(record, replay, site):
    site.answer = Raw(BINARY, headers={"Content-Encoding": "rot13"})

    def ask():
        _, headers, body = CLIENTS["urllib"]("GET", site.url)
        return headers["content-encoding"], body

    assert record(ask, **LOCAL) == replay(ask, **LOCAL) == ("rot13", BINARY)


def test_a_websocket_handshake_passes_through_unless_its_host_is_guarded(replay, site):
    def shake_hands():
        return CLIENTS["httpx"]("GET", site.url, headers={"Upgrade": "websocket"})

    replay(shake_hands)
    with pytest.raises(ErrorCassette, match="was refused"):
        replay(shake_hands, **LOCAL)

    assert len(site.requests) == 1


def test_a_client_s_own_retries_are_not_stored(record, replay, site, path):
    site.script(Raw("busy", 503))

    def ask():
        with urllib3.PoolManager(retries=urllib3.Retry(2, status_forcelist=[503])) as pool:
            return pool.request("GET", site.url).json()

    assert record(ask, **LOCAL) == replay(ask, **LOCAL) == {"temp_c": 24}
    assert "busy" not in path.read_text()


def test_aiohttp_s_own_middlewares_and_cookies_still_work(using, record, replay, site):
    site.answer = Raw({}, headers={"Set-Cookie": "session=0123456789abcdef0123; Path=/"})

    async def sign(request, handler):
        request.url = request.url.with_query(signed="yes")
        return await handler(request)

    async def visit():
        jar = aiohttp.CookieJar(unsafe=True)
        async with aiohttp.ClientSession(middlewares=[sign], cookie_jar=jar) as session:
            async with session.get(site.url) as response:
                await response.read()
            return json.dumps([cookie.key for cookie in jar])

    agent = using(tool(visit))

    assert record(lambda: agent.run("go").output, **LOCAL) == 'got ["session"]'
    assert replay(lambda: agent.run("go").output, **LOCAL) == 'got ["session"]'
    assert site.paths == ["/v1?signed=yes"]
