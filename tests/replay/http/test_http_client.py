"""Code that writes its requests to `http.client` itself, as Google's API clients do through httplib2."""

import http.client
import xmlrpc.client
from contextlib import closing
from urllib.parse import urlsplit

import httplib2
import pytest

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

    record(notify, **LOCAL)
    replay(notify, **LOCAL)

    assert site.requests == [b"hello"]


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
