"""Code that writes its requests to `http.client` itself, as Google's API clients do through httplib2."""

import http.client
import json
import socket
import threading
import xmlrpc.client
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import httplib2
import pytest

from agentroute_harness import ErrorCassette, use_cassette
from tests.replay.http.clients import TLS
from tests.support.server import Raw

LOCAL = {"record_hosts": ["127.0.0.1"]}


@pytest.fixture
def connect(site):
    return lambda: closing(http.client.HTTPConnection(urlsplit(site.url).netloc))


def test_httplib2_sends_a_tools_mail_only_while_recording(using, record, replay, site):
    def send_mail():
        with closing(httplib2.Http(proxy_info=None)) as client:
            return [
                client.request(f"{site.url}/{step}", "POST", "Hi")[1].decode() for step in ("draft", "send")
            ]

    site.script(Raw("drafted"), Raw("sent"))
    agent = using(send_mail)
    recorded = record(lambda: agent.run("go").output, **LOCAL)

    assert replay(lambda: agent.run("go").output, **LOCAL) == recorded
    assert "drafted" in recorded and "sent" in recorded
    assert (site.connections, site.requests) == (1, [b"Hi", b"Hi"])


def test_httplib2_still_connects_for_a_request_that_passes_through(replay, site):
    with closing(httplib2.Http(proxy_info=None)) as client:
        assert replay(lambda: client.request(site.url)[1]) == b'{"temp_c": 24}'


def test_xml_rpc(record, replay, site):
    def add():
        with xmlrpc.client.ServerProxy(site.url) as service:
            return service.add(1, 2)

    site.answer = Raw(xmlrpc.client.dumps((3,), methodresponse=True), content_type="text/xml")

    assert record(add, **LOCAL) == replay(add, **LOCAL) == 3
    assert len(site.requests) == 1


def test_a_body_that_is_written_piece_by_piece(record, replay, miss, site, connect):
    def upload(last):
        with connect() as connection:
            connection.putrequest("PUT", "/file")
            connection.putheader("Content-Length", "7")
            connection.endheaders()
            connection.send(b"one ")
            connection.send(last)
            return connection.getresponse().read()

    assert record(lambda: upload(b"two"), **LOCAL) == replay(lambda: upload(b"two"), **LOCAL)
    assert "body changed" in miss(lambda: upload(b"six"), **LOCAL)
    assert site.requests == [b"one two"]


def test_a_chunk_that_ends_as_the_last_one_does(record, replay, site, connect):
    def upload():
        with connect() as connection:
            connection.request("PUT", "/file", iter([b"one\r\n0\r\n", b"two"]))
            return connection.getresponse().read()

    assert record(upload, **LOCAL) == replay(upload, **LOCAL)
    assert site.requests == [b"one\r\n0\r\ntwo"]


def test_a_request_whose_response_nobody_asks_for(record, replay, site, connect):
    def notify():
        with connect() as connection:
            connection.request("POST", "/ping", b"hello")

    def answer_late(request):
        arrived.set()
        may_answer.wait(5)
        return Raw("pong")

    arrived, may_answer, site.answer = threading.Event(), threading.Event(), answer_late

    record(notify, **LOCAL)
    assert arrived.wait(5)
    may_answer.set()
    replay(notify, **LOCAL)
    record(notify, **LOCAL)

    assert site.requests == [b"hello"]


def test_such_a_request_may_be_closed_after_its_cassette(record, replay, connect):
    for use in (record, replay):
        with connect() as connection:
            use(lambda: connection.request("POST", "/ping", b"hello"), **LOCAL)


def test_a_connection_goes_from_replayed_requests_to_new_ones(record, site, connect):
    def fetch(*pages):
        with connect() as connection:
            for page in pages:
                connection.request("GET", page)
                assert connection.getresponse().read() == b'{"temp_c": 24}'

    record(lambda: fetch("/a"), **LOCAL)
    record(lambda: fetch("/a", "/b", "/c"), **LOCAL)

    assert (site.connections, site.paths) == (2, ["/a", "/b", "/c"])


def test_a_timeout_is_raised_where_the_response_is_asked_for(record, replay, site):
    def fetch():
        with closing(http.client.HTTPConnection(urlsplit(site.url).netloc)) as connection:
            connection.timeout = 0.05
            connection.request("GET", "/slow")
            connection.sock.settimeout(0.05)
            with pytest.raises(TimeoutError):
                connection.getresponse()

    site.delay = lambda request: 0.5

    record(fetch, **LOCAL)
    replay(fetch, **LOCAL)

    assert site.paths == ["/slow"]


def test_a_connection_is_used_again_after_the_server_has_dropped_it(record, replay, site, connect):
    def fetch():
        with connect() as connection:
            connection.request("GET", "/")
            with pytest.raises(http.client.RemoteDisconnected):
                connection.getresponse()
            connection.request("GET", "/")
            return connection.getresponse().read()

    def hang_up(request):
        raise ConnectionResetError

    site.script(hang_up, Raw("back"))

    assert record(fetch, **LOCAL) == replay(fetch, **LOCAL) == b"back"


def test_a_subclass_has_its_say_once(record, replay, site):
    class Response(http.client.HTTPResponse):
        def text(self):
            return self.read().decode()

    class Connection(http.client.HTTPConnection):
        response_class = Response

        def putrequest(self, method, url, **options):
            super().putrequest(method, f"/api{url}", **options)

    def fetch():
        with closing(Connection(urlsplit(site.url).netloc)) as connection:
            connection.request("GET", "/a")
            return connection.getresponse().text()

    assert record(fetch, **LOCAL) == replay(fetch, **LOCAL) == '{"temp_c": 24}'
    assert site.paths == ["/api/a"]


def fetch_after_connecting(connection, *pages):
    connection.connect()
    connection.sock.settimeout(5)
    bodies = []
    for page in pages:
        connection.request("GET", page)
        bodies.append(connection.getresponse().read())
        assert connection.sock
    return bodies


def test_the_codes_own_connect_opens_nothing_in_a_replay(using, record, replay, site, connect, path):
    def fetch():
        with connect() as connection:
            return str(fetch_after_connecting(connection, "/a"))

    agent = using(fetch)
    recorded, text = record(lambda: agent.run("go").output, **LOCAL), path.read_text()
    site.stop()

    assert replay(lambda: agent.run("go").output, **LOCAL) == recorded
    assert record(lambda: agent.run("go").output, **LOCAL) == recorded
    assert "temp_c" in recorded and site.connections == 1 and path.read_text() == text


def test_a_replayed_connect_is_made_for_real_when_a_request_is_new(record, site, connect):
    def fetch(*pages):
        with connect() as connection:
            fetch_after_connecting(connection, *pages)
            return connection.sock.gettimeout()

    record(lambda: fetch("/a"), **LOCAL)

    assert record(lambda: fetch("/a", "/b"), **LOCAL) == 5
    assert (site.connections, site.paths) == (2, ["/a", "/b"])


def test_a_recording_with_no_connect_serves_code_that_has_one(record, replay, site, connect, fetch):
    record(lambda: fetch("GET", f"{site.root}/a"), **LOCAL)
    site.stop()

    with connect() as connection:
        assert replay(lambda: fetch_after_connecting(connection, "/a"), **LOCAL) == [b'{"temp_c": 24}']


def test_a_connect_that_probes_a_server_gives_what_it_gave(record, replay, site, connect):
    def is_up():
        with connect() as connection:
            try:
                connection.connect()
            except ConnectionRefusedError:
                return False
            return True

    def probe_twice():
        return is_up(), site.stop(), is_up()

    assert record(probe_twice, **LOCAL) == replay(probe_twice, **LOCAL) == (True, None, False)


def test_a_connect_to_a_host_that_passes_through_is_real(replay, connect):
    with connect() as connection:
        replay(connection.connect)
        assert isinstance(connection.sock, socket.socket)


def test_a_connect_to_a_models_host_is_put_off_and_its_socket_is_guarded(path, site):
    with closing(http.client.HTTPSConnection(urlsplit(site.url).netloc, context=TLS)) as connection:
        connection.set_tunnel("api.openai.com")
        with pytest.raises(ErrorCassette, match="was refused"), use_cassette(path):
            connection.connect()
            connection.sock.settimeout(5)
            site.stop()
            connection.sock.sendall(b"Hello")

    assert site.connections == 0


def test_a_refused_request_fails_where_it_is_sent(record, replay, site, connect):
    def fetch():
        with connect() as connection, pytest.raises(ConnectionRefusedError):
            connection.request("GET", "/")

    site.stop()

    record(fetch, **LOCAL)
    replay(fetch, **LOCAL)


def overlapping(connect, target, order, *, reads_last=False):
    """Send three requests, and then take their responses in `order`."""
    with ExitStack() as stack:
        connections = [stack.enter_context(connect()) for _ in range(3)]
        for at, connection in enumerate(connections):
            body = {"model": "m", "messages": [{"role": "user", "content": f"word{at}"}]}
            connection.request("POST", target, json.dumps(body))
        responses = (connections[at].getresponse() for at in order)
        return [
            each.read().split(b"word")[1][:1] for each in ([*responses][::-1] if reads_last else responses)
        ]


@pytest.mark.parametrize(
    ("target", "reads_last"), [("/search", False), ("/search", True), ("/v1/chat/completions", False)]
)
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_one_threads_connections_overlap(path, site, connect, target, order, reads_last):
    def run(**options):
        with use_cassette(path, **LOCAL, **options) as cassette:
            words = overlapping(connect, target, order, reads_last=reads_last)
        assert not cassette.session.timeline.has_stalled
        return words, path.read_text()

    all_arrived = threading.Barrier(3, timeout=2)
    site.delay = lambda request: all_arrived.wait() * 0
    site.answer = lambda request: request["messages"][0]["content"]

    assert run(record="missing") == run() == run(record="missing")
    assert len(site.requests) == 3
