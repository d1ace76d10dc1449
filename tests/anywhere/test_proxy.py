"""Subprocesses reach the cassette through the proxy.

Most tests start a process only to learn its variables, and then play its part themselves, which is quicker.
"""

import asyncio
import http.client
import json
import multiprocessing
import os
import queue
import signal
import socket
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from urllib.parse import urlsplit

import pytest

from agentroute import Agent, recorded
from agentroute_harness import (
    ErrorCassette,
    ErrorCassetteMiss,
    ErrorScript,
    Faults,
    Script,
    call,
    use_cassette,
)
from agentroute_harness.calls.chain import in_live_call
from agentroute_harness.proxy.variables import full_url, upstreams
from tests.support.server import Raw, Server, fail, say, streamed

ASK = """
import http.client, json, os, sys, urllib.parse

def ask(text):
    url = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"])
    connection = http.client.HTTPConnection(url.netloc)
    body = {"model": "m", "messages": [{"role": "user", "content": text}]}
    connection.request("POST", url.path + "/chat/completions", json.dumps(body))
    reply = json.load(connection.getresponse())
    return reply["choices"][0]["message"]["content"] if "choices" in reply else reply["error"]["message"]
"""
PROGRAM = f"{ASK}\nprint(ask(sys.argv[1]), end='')\nsys.exit(int(os.environ.get('CODE', 0)))"
SERVICE = f"""{ASK}
import http.server

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        answer = ask(self.path[1:]).encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(answer)

server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
"""


@pytest.fixture(autouse=True)
def openai_on_loopback(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)


def child_variable(name="OPENAI_BASE_URL", **options):
    return subprocess.run(["printenv", name], capture_output=True, text=True, **options).stdout.strip()


def send(base, text="Hello", *, chunked=False, key="a-key-of-the-child", **fields):
    url = urlsplit(base)
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}], **fields}).encode()
    connection = http.client.HTTPConnection(url.netloc, timeout=30)
    headers = {"Authorization": f"Bearer {key}"}
    token = in_live_call.set(True)  # A child's own client has no hooks.
    try:
        pieces = [body[:9], body[9:]] if chunked else body
        connection.request("POST", f"{url.path}/chat/completions", pieces, headers)
    finally:
        in_live_call.reset(token)
    return closing(connection)


def post(base, text="Hello", **options):
    with send(base, text, **options) as connection:
        response = connection.getresponse()
        return response.status, json.load(response)


def answer_of(base, text="Hello", **options):
    return post(base, text, **options)[1]["choices"][0]["message"]["content"]


def test_records_replays_and_misses(server, path):
    with use_cassette(path, record="missing") as recorded:
        base = child_variable()
        assert [answer_of(base, "Zebra", chunked=True), answer_of(base, "Ant")] == [
            "echo: Zebra",
            "echo: Ant",
        ]
    assert [run.prompt for run in recorded.trace.runs] == ["Zebra", "Ant"]
    assert server.headers[0]["Authorization"] == "Bearer a-key-of-the-child"
    assert "a-key-of-the-child" not in path.read_text()
    assert base.split("/")[3] not in path.read_text()

    server.stop()
    with use_cassette(path) as replayed:
        base = child_variable()
        assert [answer_of(base, "Zebra"), answer_of(base, "Ant")] == ["echo: Zebra", "echo: Ant"]
    assert replayed.trace == recorded.trace

    with pytest.raises(ErrorCassetteMiss, match="Zebras"), use_cassette(path):
        status, body = post(child_variable(), "Zebras")
    assert (status, body["error"]["type"]) == (400, "ErrorCassetteMiss")


def test_a_base_url_in_the_childs_env_file_is_where_its_calls_go(server, path, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    # Were the file not read, the call would go here, and never to the default host.
    monkeypatch.setenv("OPENAI_API_BASE", "http://127.0.0.1:9/v1")
    (tmp_path / ".env").write_text(f'# Our gateway\nexport OPENAI_BASE_URL="{server.url}"\n')

    with use_cassette(path, record="missing") as recorded:
        answer = subprocess.check_output([sys.executable, "-c", PROGRAM, "Zebra"], cwd=tmp_path, text=True)

    assert (answer, recorded.trace.turns) == ("echo: Zebra", 1)


def test_a_stream_arrives_as_it_is_sent(server, path):
    first_was_read = threading.Event()

    def events():
        first, *rest = streamed(say("It is a fine day.")).body
        yield first
        assert first_was_read.wait(30)
        yield from rest

    def stream():
        with send(child_variable(), stream=True) as connection:
            response = connection.getresponse()
            first = response.readline()
            first_was_read.set()
            lines = [first, *response.read().splitlines()]
        chunks = [json.loads(line[5:]) for line in lines if line.startswith(b"data: {")]
        return [choice["delta"].get("content") for chunk in chunks for choice in chunk["choices"]]

    server.script(Raw(events(), content_type="text/event-stream"))
    with use_cassette(path, record="missing"):
        live = stream()
    with use_cassette(path):
        assert stream() == live == ["It i", "s a ", "fine", " day", ".", None]


def test_only_a_live_token_is_served(server, path):
    with use_cassette(path, record="missing"):
        base = child_variable()
        origin, token, variable = base.rsplit("/", 2)
        assert urlsplit(base).hostname == "127.0.0.1"
        assert child_variable() != base
        for wrong in (origin, f"{origin}/{'0' * len(token)}/{variable}", f"{origin}/{token}/HOME"):
            assert post(wrong)[0] == 403
    status, body = post(base)
    assert status == 403
    assert "outlived" in body["error"]["message"]
    assert not server.requests


@pytest.mark.parametrize(
    ("rest_of_head", "status"),
    [
        ("HTTP/2.0", 505),
        ("HTTP/1.1\r\nUpgrade: websocket", 501),
        ("HTTP/1.1\r\nContent-Length: many", 400),
        ("HTTP/1.1\r\nContent-Length: 999999999", 413),
    ],
)
def test_a_request_that_cannot_be_recorded_is_refused(rest_of_head, status, server, path):
    with use_cassette(path, record="missing"):
        url = urlsplit(child_variable())
        with socket.create_connection((url.hostname, url.port)) as sock, sock.makefile() as response:
            sock.sendall(f"POST {url.path}/chat/completions {rest_of_head}\r\n\r\n".encode())
            assert response.readline().startswith(f"HTTP/1.1 {status} ")
    assert not server.requests


def test_an_outage_is_passed_on_and_not_stored(server, path):
    server.stop()
    with pytest.raises(Exception, match="was not saved"), use_cassette(path, record="missing"):
        status, _ = post(child_variable())
    assert status == 502
    assert not path.exists()


def test_scripts_faults_and_model_reach_a_subprocess(server, path):
    with Script(call("search", q="x")), Faults().server_error(503):
        base = child_variable()
        assert post(base)[0] == 503
        _, body = post(base, tools=[{"type": "function", "function": {"name": "search"}}])
    assert body["choices"][0]["message"]["tool_calls"][0]["function"]["name"] == "search"
    with pytest.raises(ErrorScript), Script():
        post(child_variable())
    assert not server.requests

    with use_cassette(path, record="missing", model="other"):
        answer_of(child_variable())
    assert server.requests[0]["model"] == "other"


def test_every_way_to_start_a_process_gets_the_variables(server, path, tmp_path):
    async def by_asyncio():
        process = await asyncio.create_subprocess_shell("printenv OPENAI_BASE_URL", stdout=subprocess.PIPE)
        return (await process.communicate())[0].decode().strip()

    assert child_variable() == server.url
    with use_cassette(path, record="missing"):
        assert os.waitstatus_to_exitcode(os.system(f"printenv OPENAI_BASE_URL > {tmp_path}/url; exit 4")) == 4
        for base in (asyncio.run(by_asyncio()), (tmp_path / "url").read_text().strip()):
            assert base != server.url
            answer_of(base)
        own = {"PATH": os.environ["PATH"], "OPENAI_BASE_URL": f"{server.url}/own", "http_proxy": server.url}
        answer_of(child_variable(env=own))
        assert child_variable("no_proxy", env=own) == "127.0.0.1"
        assert os.environ["OPENAI_BASE_URL"] == server.url
    assert server.paths == ["/v1/chat/completions"] * 2 + ["/v1/own/chat/completions"]


def test_each_variable_stands_for_the_address_that_the_child_would_have_used():
    given = {
        "OPENAI_API_BASE": "http://gateway.example/v1/",
        "OLLAMA_HOST": "0.0.0.0",
        "AZURE_OPENAI_ENDPOINT": "https://acme.openai.azure.com/",
        "SHOP_API_BASE": "https://shop.example",
    }
    found = upstreams(given)
    assert found["OPENAI_BASE_URL"] == found["OPENAI_API_BASE"] == "http://gateway.example/v1"
    assert found["OLLAMA_HOST"] == "http://0.0.0.0:11434"
    assert found["AZURE_OPENAI_ENDPOINT"] == "https://acme.openai.azure.com"
    assert found["AGENTROUTE_BASE_URL"] == "https://openrouter.ai/api/v1"
    assert "SHOP_API_BASE" not in found
    for target in ("/messages", "/v1/messages"):
        assert full_url(found["ANTHROPIC_BASE_URL"], target) == "https://api.anthropic.com/v1/messages"


def test_the_command_records_replays_and_passes_on_the_exit_code(project, server, monkeypatch, capfd):
    def run(text, *flags):
        return project.command(
            "proxy", "--cassette", "c.yaml", *flags, "--", sys.executable, "-c", PROGRAM, text
        )

    assert "1 recorded for $0.001" in run("Hello", "--record").expect(0).stderr
    server.stop()
    assert "1 call replayed" in run("Hello").expect(0).stderr
    assert capfd.readouterr().out == "echo: Hello" * 2
    missed = run("Goodbye").expect(3).stderr
    assert "[-Hello-]{+Goodbye+}" in missed
    assert "agentroute proxy --cassette c.yaml --record --" in missed
    monkeypatch.setenv("CODE", "7")
    run("Hello").expect(7)


def test_the_command_says_what_it_could_not_do(project):
    start = ["proxy", "--cassette", "c.yaml"]
    assert "cannot be started" in project.command(*start, "--", "no-such-program").expect(2).stderr
    project.command(*start, "--record", "--", sys.executable, "-c", PROGRAM, "Hello").expect(0)
    assert "no model call came through" in project.command(*start, "--record", "--", "true").expect(0).stderr
    assert "echo: Hello" in project.read("c.yaml")
    project.command(*start, "--record", "--max-spend", "1", "--", "true").expect(3)


def test_a_call_that_the_provider_refuses_did_come_through(project, server):
    server.script(fail(400))
    child = f"import contextlib\nwith contextlib.suppress(Exception): exec({PROGRAM!r})"
    flags = ["--cassette", "c.yaml", "--record", "--max-spend", "1"]
    finished = project.command("proxy", *flags, "--", sys.executable, "-c", child, "Hello").expect(0)

    assert len(server.requests) == 1 and "no model call came through" not in finished.stderr


@pytest.mark.parametrize("is_full_at_first", [True, False])
def test_on_a_full_disk_the_command_exits_with_3_whatever_the_childs_code(project, is_full_at_first):
    if not hasattr(pytest.importorskip("resource"), "prlimit"):
        pytest.skip("sets a limit of another process")
    fill = "import os, resource; resource.prlimit(os.{}(), resource.RLIMIT_FSIZE, (0, -1))"
    child = f"{ASK}\n{fill.format('getppid')}\nask('Hello')\nsys.exit(1)"
    main = f"from agentroute_harness.cli import main\n{fill.format('getpid') * is_full_at_first}\nmain()"
    command = ["proxy", "--cassette", "c.yaml", "--record", "--", sys.executable, "-c", child]

    assert "c.yaml cannot be" in project.python("-Bc", main, *command).expect(3).stderr


def test_a_service_that_is_stopped_keeps_its_recording(project, server):
    command = ["proxy", "--cassette", "c.yaml", "--record", "--", sys.executable, "-c", SERVICE]
    with project.start("-m", "agentroute_harness.cli", *command) as process:
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", int(process.stdout.readline()))) as service:
                service.request("GET", "/Hello")
                assert service.getresponse().read() == b"echo: Hello"
        finally:
            process.terminate()
            process.communicate()
    assert process.returncode == 128 + signal.SIGTERM
    assert "echo: Hello" in project.read("c.yaml")


PER_CASE = f"""
def target(text):
    return subprocess.run([sys.executable, "-Sc", {PROGRAM!r}, text], capture_output=True, text=True).stdout
"""
STARTS_SERVICE = f"subprocess.Popen([sys.executable, '-Sc', {SERVICE!r}], stdout=subprocess.PIPE, stderr=-3)"
FOR_ALL_CASES = f"""
service = {STARTS_SERVICE}
url = f"http://127.0.0.1:{{int(service.stdout.readline())}}/"
atexit.register(lambda: (service.terminate(), service.communicate()))

def target(text):
    with urllib.request.urlopen(url + text) as response:
        return response.read().decode()
"""


BY_THE_FIRST_CASE = f"""
import functools, threading

starting = threading.Lock()

@functools.cache
def url():
    service = {STARTS_SERVICE}
    atexit.register(lambda: (service.terminate(), service.communicate()))
    return f"http://127.0.0.1:{{int(service.stdout.readline())}}/"

def target(text):
    with starting:
        address = url()
    with urllib.request.urlopen(address + text) as response:
        return response.read().decode()
"""


@pytest.mark.parametrize(
    "target",
    [PER_CASE, FOR_ALL_CASES, BY_THE_FIRST_CASE],
    ids=["a process each", "one service", "one that the first case starts"],
)
def test_concurrent_cases_are_kept_apart(target, project, server):
    suite = """
cases = [Case(word, word, expected=f"echo: {word}") for word in ("ant", "bee", "cat", "dog")]
suite = Suite("s", target=target, cases=cases, checks=[checks.Equals(), checks.MaxTurns(1)])
"""
    imports = (
        "import atexit, subprocess, sys, urllib.request\nfrom agentroute_harness import Case, Suite, checks\n"
    )
    project.write("evals/s.py", imports + target + suite)
    server.delay = lambda request: 0.05
    project.agentroute("eval", "--record").expect(0)
    for name in project.cassettes():
        assert f"echo: {name[-8:-5]}" in project.read(f"cassettes/{name}")
    assert len(project.cassettes()) == 4
    server.stop()
    project.pytest("evals").expect(0)


def test_a_service_in_a_wide_fixture_serves_each_test_from_its_own_cassette(project, server):
    project.write(
        "test_app.py",
        f"""
        import subprocess, sys, urllib.request
        import pytest

        @pytest.fixture(scope="session")
        def url():
            with {STARTS_SERVICE} as service:
                yield f"http://127.0.0.1:{{int(service.stdout.readline())}}/"
                service.terminate()

        @pytest.mark.parametrize("word", ["ant", "bee"])
        @pytest.mark.cassette
        def test_asks(word, url):
            with urllib.request.urlopen(url + word) as response:
                assert response.read().decode() == f"echo: {{word}}"
        """,
    )
    project.pytest("--record").expect(0)
    assert ["echo: bee" in project.read(f"cassettes/{name}") for name in project.cassettes()] == [False, True]
    server.stop()
    project.pytest("-k", "bee").expect(0)


KEY = "sk-proj-4fQ9xLm2Rt7Vb1Nc8Zk3Hw6Yp0Sd5Ja"


@pytest.mark.parametrize("is_in_file", [False, True])
def test_a_childs_key_works_only_through_the_proxy(server, path, tmp_path, monkeypatch, is_in_file):
    (tmp_path / "app").mkdir()
    monkeypatch.chdir(tmp_path / "app")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    if is_in_file:
        (tmp_path / ".env").write_text(f"OPENAI_API_KEY={KEY}\n", encoding="utf-8-sig")
    else:
        monkeypatch.setenv("OPENAI_API_KEY", KEY)

    @recorded
    def has_own_key():
        return child_variable("OPENAI_API_KEY") == os.environ.get("OPENAI_API_KEY", "")

    with use_cassette(path, record="missing"):
        given = subprocess.check_output("env", text=True)
        variables = dict(line.partition("=")[::2] for line in given.splitlines())
        answer_of(variables["OPENAI_BASE_URL"], key=variables["OPENAI_API_KEY"])
        assert has_own_key()

    assert KEY not in given + path.read_text()
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"


def test_a_key_is_not_sent_where_a_file_of_the_child_may_not_mean_it_to_go(server, path, tmp_path):
    environment = {"PATH": os.environ["PATH"], "OPENAI_API_BASE": server.url}
    (tmp_path / ".env.example").write_text("OPENAI_BASE_URL=http://127.0.0.1:9/v1")
    with use_cassette(path, record="missing"):
        assert answer_of(child_variable(cwd=tmp_path, env=environment)) == "echo: Hello"
        (tmp_path / ".env.example").rename(tmp_path / ".env.staging")
        status, body = post(child_variable(cwd=tmp_path, env=environment))
    assert (status, len(server.requests)) == (400, 1)
    assert ".env.staging. Set OPENAI_BASE_URL in the environment" in body["error"]["message"]


def workers_variable(pool):
    return pool.submit(os.getenv, "OPENAI_BASE_URL").result()


@pytest.mark.parametrize(
    "method", [each for each in multiprocessing.get_all_start_methods() if each != "fork"]
)
def test_a_pools_worker_serves_the_block_that_is_open(server, tmp_path, method):
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        for record in ("missing", "none"):
            for word in ("ant", "bee"):
                with use_cassette(tmp_path / word, record=record) as cassette:
                    assert answer_of(workers_variable(pool), word) == f"echo: {word}"
                assert cassette.trace.turns == 1
    assert len(server.requests) == 2


def in_another_case(path, work):
    def case():
        with use_cassette(path, record="missing"):
            work()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(case).result()


def test_a_pool_that_two_cases_use_at_once_is_refused(server, tmp_path):
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        pytest.raises(ErrorCassette, match="Several cassettes are open"),
        use_cassette(tmp_path / "first", record="missing"),
    ):
        base = workers_variable(pool)
        in_another_case(tmp_path / "second", lambda: post(workers_variable(pool) and base))
    assert not server.requests


def test_a_server_on_a_thread_of_one_case_is_refused_the_calls_of_another(server, tmp_path):
    def ask_service():
        with suppress(OSError), urllib.request.urlopen(f"{service.url}/ask", b"{}") as response:
            response.read()

    def answer(request):
        with suppress(ErrorCassette):
            Agent("a", model="m").run("Hello")
        return "Done."

    with (
        pytest.raises(ErrorCassette, match="Several cassettes are open"),
        use_cassette(tmp_path / "first", record="missing"),
    ):
        service = Server()
        service.answer = answer
        try:
            ask_service()
            in_another_case(tmp_path / "second", ask_service)
        finally:
            service.stop()
    assert len(server.requests) == 1


@pytest.mark.skipif(os.name != "posix", reason="It forks.")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_low_level_ways_to_start_a_process_cannot_pay_either(server, path, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    command = ["sh", "-c", f"echo $OPENAI_BASE_URL $OPENAI_API_KEY > {tmp_path}/given"]

    def given():
        return (tmp_path / "given").read_text().split()

    with use_cassette(path, record="missing"):
        os.waitpid(os.posix_spawnp("sh", command, os.environ), 0)
        assert answer_of(given()[0], key=given()[1]) == "echo: Hello"
        subprocess.run(["/bin/sh", *command[1:]], close_fds=False)  # This goes through posix_spawn.
        assert answer_of(given()[0], key=given()[1]) == "echo: Hello"
        os.spawnvp(os.P_WAIT, "sh", command)
        assert given()[1].endswith("works-only-through-the-agentroute-proxy")
    assert [headers["Authorization"] for headers in server.headers] == [f"Bearer {KEY}"] * 2
    assert path.read_text().count("reply: ") == 2


@pytest.mark.parametrize("start", ["exec", "shell"])
def test_a_process_that_uvloop_starts_gets_the_proxy(server, path, monkeypatch, start):
    uvloop = pytest.importorskip("uvloop")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    command = "echo $OPENAI_BASE_URL $OPENAI_API_KEY"

    async def variables():
        arguments = ["sh", "-c", command] if start == "exec" else [command]
        process = await getattr(asyncio, f"create_subprocess_{start}")(*arguments, stdout=subprocess.PIPE)
        return (await process.communicate())[0].decode().split()

    for record in ("missing", "none"):
        with use_cassette(path, record=record):
            url, key = uvloop.run(variables())
            assert answer_of(url, key=key) == "echo: Hello" and key != KEY
    assert [headers["Authorization"] for headers in server.headers] == [f"Bearer {KEY}"]


@pytest.mark.parametrize("seller", ["AI_GATEWAY", "DEEPINFRA", "MOONSHOT", "NVIDIA", "SAMBANOVA", "ZAI"])
def test_a_seller_with_no_variable_for_its_address_cannot_be_paid(path, monkeypatch, seller):
    monkeypatch.setenv(f"{seller}_API_KEY", KEY)
    command = [sys.executable, "-c", f"import os; print(os.environ['{seller}_API_KEY'])"]

    with use_cassette(path):
        assert KEY not in subprocess.check_output(command, text=True)


def test_so_is_a_queues_worker(server, tmp_path):
    prompts = queue.Queue()

    def serve():
        for prompt in iter(prompts.get, None):
            with suppress(ErrorCassette):
                Agent("a", model="m").run(prompt)
            prompts.task_done()

    def ask(prompt):
        prompts.put(prompt)
        prompts.join()

    with (
        pytest.raises(ErrorCassette, match="Several cassettes are open"),
        use_cassette(tmp_path / "first", record="missing"),
    ):
        threading.Thread(target=serve).start()
        try:
            ask("Its own")
            in_another_case(tmp_path / "second", lambda: ask("Another's"))
        finally:
            prompts.put(None)
    assert [request["messages"][0]["content"] for request in server.requests] == ["Its own"]


def test_two_cases_that_each_start_a_service_and_call_both_take_turns(server, tmp_path):
    ports, both_started = [], threading.Barrier(2)

    def case(word):
        with use_cassette(tmp_path / word, record="missing") as cassette:
            service = subprocess.Popen([sys.executable, "-Sc", SERVICE], stdout=subprocess.PIPE, stderr=-3)
            stack.callback(lambda: (service.terminate(), service.communicate()))
            ports.append(int(service.stdout.readline()))
            both_started.wait(30)
            for port in ports:
                with urllib.request.urlopen(f"http://127.0.0.1:{port}/{word}") as response:
                    response.read()
        return [run.prompt for run in cassette.trace.runs]

    with ExitStack() as stack, ThreadPoolExecutor(2) as threads:
        assert list(threads.map(case, ["ant", "bee"])) == [["ant", "ant"], ["bee", "bee"]]


def test_a_replay_that_no_call_came_through_has_no_verdict(project, server):
    def run(code, *flags):
        return project.agentroute("proxy", "--cassette", "c.yaml", *flags, "--", sys.executable, "-c", code)

    run(f"{ASK}\nask('Hello')", "--record").expect(0)

    assert "no model call came through" in run("pass").expect(3).stderr
