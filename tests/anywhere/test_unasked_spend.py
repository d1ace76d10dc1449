"""No test pays for a model call unasked. `record_hosts` makes loopback count as remote."""

import asyncio
import http.client
import json
import socket
import ssl
from contextlib import closing, suppress

import pytest

from agentroute import recorded
from agentroute_harness import ErrorCassette, use_cassette
from agentroute_harness.http.guard import sells_models
from tests.anywhere.test_proxy import PROGRAM
from tests.replay.http.clients import CLIENTS
from tests.support.server import Server

BODY = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}


def by_own_http(host, port):
    body = json.dumps(BODY).encode()
    with socket.create_connection((host, port)) as sock:
        sock.sendall(
            b"POST /v1/chat/completions HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
        )
        with http.client.HTTPResponse(sock) as response:
            response.begin()
            return json.load(response)["choices"][0]["message"]["content"]


def by_socket(host, port):
    with socket.socket() as sock:
        sock.connect((host, port))


def by_connect_ex(host, port):
    with socket.socket() as sock:
        sock.connect_ex((host, port))


def by_asyncio(host, port):
    async def connect():
        _, writer = await asyncio.open_connection(host, port)
        writer.close()
        await writer.wait_closed()

    asyncio.run(connect())


def by_grpc(host, port):
    grpc = pytest.importorskip("grpc")
    with grpc.insecure_channel(f"{host}:{port}") as channel:
        channel.unary_unary("/Models/Generate")(b"Hello", timeout=1)


def by_async_grpc(host, port):
    grpc = pytest.importorskip("grpc")

    async def ask():
        async with grpc.aio.insecure_channel(f"dns:///{host}:{port}") as channel:
            await channel.unary_stream("/Models/Generate")(b"Hello", timeout=1).read()

    asyncio.run(ask())


def by_pycurl(host, port):
    pycurl = pytest.importorskip("pycurl")
    with closing(pycurl.Curl()) as curl:
        curl.setopt(curl.URL, f"http://{host}:{port}/v1/chat/completions")
        curl.setopt(curl.POSTFIELDS, json.dumps(BODY))
        return json.loads(curl.perform_rs())["choices"][0]["message"]["content"]


@pytest.fixture
def port(address):
    return int(address.partition(":")[2])


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize(
    "connect", [by_own_http, by_socket, by_connect_ex, by_asyncio, by_grpc, by_async_grpc, by_pycurl]
)
def test_a_client_with_no_hook_is_refused_even_if_it_hides_that(connect, host, server, port, path):
    with (
        pytest.raises(ErrorCassette, match=f"A connection to {host}:{port} was refused"),
        use_cassette(path, record="missing", record_hosts=[f"{host}:{port}"]),
        suppress(Exception),
    ):
        connect(host, port)
    assert server.connections == 0


def test_a_host_behind_a_tunnel_is_known_by_its_name_in_tls(path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with pytest.raises(ErrorCassette, match="was refused"), use_cassette(path, record_hosts=["localhost"]):
        context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_hostname="localhost")


def test_other_connections_and_listening_are_left_alone(server, port, path):
    async def listen():
        (await asyncio.start_server(lambda *_: None, "localhost", 0)).close()

    database = Server()
    with use_cassette(path, record_hosts=[database.url.split("/")[2]]):
        assert by_own_http("127.0.0.1", port) == "echo: Hello"
    database.stop()
    with use_cassette(path, record_hosts=["localhost"]):
        asyncio.run(listen())


@pytest.mark.parametrize("client", CLIENTS)
def test_a_hooked_client_may_connect_for_a_request_that_passes_through(client, server, port, path):
    server.answer = "ok"
    with use_cassette(path, record_hosts=["localhost"], ignore_hosts=["localhost"]):
        CLIENTS[client]("POST", f"http://localhost:{port}/traces")
    assert server.paths == ["/traces"]


@pytest.mark.parametrize("client", [by_own_http, by_pycurl])
def test_a_recorded_function_may_use_any_client(client, server, address, port, path):
    ask = recorded(client)
    for record in ("missing", "none"):
        with use_cassette(path, record=record, record_hosts=[address]):
            assert ask("127.0.0.1", port) == "echo: Hello"
    assert len(server.requests) == 1


def test_the_hosts_of_models_are_known():
    assert all(
        map(sells_models, ["api.openai.com", "API.anthropic.com.", "bedrock-runtime.eu-west-1.amazonaws.com"])
    )
    assert not any(map(sells_models, ["db", "localhost", "10.0.0.5", "db.acme.example", "s3.amazonaws.com"]))


def test_a_test_with_no_fixture_is_covered(project, server, address):
    project.write("pyproject.toml", f'[tool.agentroute]\nrecord_hosts = ["{address}"]')
    project.write(
        "test_app.py",
        f"""
        import json, socket, urllib.request
        import pytest

        def ask(text, path="chat/completions"):
            body = json.dumps({{"model": "m", "messages": [{{"role": "user", "content": text}}]}}).encode()
            with urllib.request.urlopen("{server.url}/" + path, body) as response:
                return json.load(response)["choices"][0]["message"]["content"]

        def test_forgets_the_fixture():
            assert ask("covered") == "echo: covered"

        def test_bare_socket():
            socket.create_connection("{address}".split(":")).close()

        def test_other_http():
            ask("untouched", "orders")

        @pytest.mark.live
        def test_live():
            socket.create_connection("{address}".split(":")).close()
            ask("live")
        """,
    )

    def asked(*flags):
        server.requests.clear()
        run = project.pytest(*flags).expect(1)
        assert f"A connection to {address} was refused" in run.text
        return run.text, [request["messages"][0]["content"] for request in server.requests]

    text, sent = asked()
    assert "2 failed, 2 passed" in text
    assert "pytest test_app.py::test_forgets_the_fixture --record" in text
    assert sent == ["untouched", "live"]
    assert asked("--record")[1] == ["covered", "untouched", "live"]
    text, sent = asked()
    assert "1 failed, 3 passed" in text
    assert sent == ["untouched", "live"]


def test_a_project_with_no_agent_loads_next_to_nothing(project, server, address):
    project.write(
        "test_app.py",
        f"""
        import socket, subprocess, sys, threading

        def test_database():
            socket.create_connection("{address}".split(":")).close()
            threading.Thread().start()
            assert "OLLAMA_HOST" not in subprocess.run("env", capture_output=True, text=True).stdout
            heavy = ("pydantic", "httpx", "agentroute_harness.providers", "agentroute_harness.transcript")
            assert [name for name in heavy if name in sys.modules] == []
        """,
    )
    project.pytest(is_forked=False).expect(0)


def test_a_subprocess_of_a_test_with_no_fixture_is_covered(project, server, address):
    project.write("pyproject.toml", f'[tool.agentroute]\nrecord_hosts = ["{address}"]')
    project.write(
        "test_app.py",
        f"""
        import subprocess, sys
        import pytest

        def ask(text):
            return subprocess.check_output([sys.executable, "-Sc", {PROGRAM!r}, text], text=True)

        def test_forgets_the_fixture():
            assert ask("covered") == "echo: covered"

        @pytest.fixture(scope="module")
        def for_live_tests():
            return ask("live")

        @pytest.mark.live
        def test_live(for_live_tests):
            assert for_live_tests == "echo: live"
        """,
    )

    def asked(code, *flags, **keys):
        server.requests.clear()
        project.pytest(*flags, env={"OPENAI_BASE_URL": server.url, **keys}).expect(code)
        return [request["messages"][0]["content"] for request in server.requests]

    assert asked(1, OPENAI_API_KEY="any") == asked(1, GOOGLE_API_KEY="any") == ["live"]
    assert asked(0, "--record") == ["covered", "live"]
    assert asked(0) == ["live"]
