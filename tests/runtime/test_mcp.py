"""Tools from real MCP servers that these tests start."""

import asyncio
import gc
import json
import os
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from agentroute import Agent, ErrorTool
from agentroute.mcp import MCPServer
from agentroute_harness import ErrorCassetteMiss, use_cassette
from tests.support import mcp_server
from tests.support.server import Raw, call, last_text

PLAIN = [sys.executable, "-S", mcp_server.__file__, "plain"]


@pytest.fixture(scope="module")
def shop():
    command = [sys.executable, mcp_server.__file__]
    with MCPServer("shop", command=command, env={"SHOP": "1"}) as shop:
        yield shop


@pytest.fixture(autouse=True)
def model_calls_the_tool_in_its_prompt(server):
    def answer(request):
        if request["messages"][-1]["role"] == "tool":
            return last_text(request)
        name, args = json.loads(last_text(request))
        return call(name, **args)

    server.answer = answer


def use(toolset, name, approve=None, /, **args):
    return Agent("a", model="m", tools=[toolset], approve=approve).run(json.dumps([name, args])).output


def offered(server):
    return {each["function"]["name"]: each["function"] for each in server.requests[-1]["tools"]}


def is_running(pid):
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return False
    return True


def test_schemas_and_results(shop, server, monkeypatch):
    monkeypatch.setenv("AGENTROUTE_API_KEY", "not for the server")

    assert use(shop, "add", a="2", b=3) == "5"
    assert use(shop, "parcel_weigh", parcel={"kilos": 2}) == "2.0 kg"
    assert use(shop, "photo") == "A cat:\n[image/gif content, not shown]"
    assert "None left. Try pears." in use(shop, "sell_out")
    assert use(shop, "add").startswith("Not run: invalid arguments: a: Field required")
    assert "kilos" in use(shop, "parcel_weigh", parcel={})
    environment = json.loads(use(shop, "whoami"))["env"]
    assert "SHOP" in environment and "AGENTROUTE_API_KEY" not in environment
    assert offered(server)["add"]["description"] == "Add two numbers."
    assert "$ref" not in json.dumps(offered(server))


def test_one_process_serves_every_thread_and_loop():
    async def at_once():
        async with plain:
            return await asyncio.gather(*(agent.arun('["pid", {}]') for _ in range(4)))

    plain = MCPServer("plain", command=PLAIN)
    agent = Agent("a", model="m", tools=[plain])
    with ThreadPoolExecutor(4) as pool:
        results = [*pool.map(agent.run, ['["pid", {}]'] * 4), *asyncio.run(at_once())]

    (pid,) = {result.output for result in results}
    assert not is_running(pid)


def test_a_timeout_leaves_the_server_usable(shop, monkeypatch):
    before = use(shop, "whoami")
    with monkeypatch.context() as patch, pytest.raises(ErrorTool, match=r"timeout of 0\.05 s"):
        patch.setattr(shop, "timeout", 0.05)
        use(shop, "hang")

    assert use(shop, "whoami") == before


def test_approval_sees_typed_arguments(shop, monkeypatch):
    monkeypatch.setattr(shop, "needs_approval", lambda call: call.args["a"] > 100)

    assert use(shop, "add", a="5") == "6"
    assert "needs approval" in use(shop, "add", a="500")
    assert use(shop, "add", lambda call: call.args == {"a": 500}, a="500") == "501"


def test_filters_a_prefix_and_approval_by_name(server):
    options = {"include": ["pid", "die", "broken"], "exclude": ["broken"], "needs_approval": ["die"]}
    with MCPServer("plain", command=PLAIN, prefix="os", **options) as plain:
        assert "needs approval" in use(plain, "os_die")
        assert use(plain, "os_pid").isdigit()
        assert list(offered(server)) == ["os_pid", "os_die"]
        plain.needs_approval = ["dye"]
        with pytest.raises(ValueError, match=r"no tool named 'dye'\. It has: pid, structured"):
            use(plain, "os_die")


def test_a_server_of_the_older_protocol(server):
    with MCPServer("plain", command=PLAIN) as plain:
        assert use(plain, "structured") == '{"ok": true}'
        assert use(plain, "resources") == "[resource file:///a]\nB"
        assert use(plain, "picky") == "picky says no"
        with pytest.raises(ErrorTool, match="broken says no"):
            use(plain, "broken")

    assert offered(server)["pid"]["parameters"] == {"type": "object", "properties": {}}
    assert max(map(len, offered(server))) == 64


def test_no_tool_or_result_is_lost(server, shop):
    with MCPServer("plain", command=PLAIN) as plain:
        assert use(plain, "rows") == 'Found 1 row.\n{"rows": [1]}'
        assert len(offered(server)) == 10
        (dotted,) = (name for name in offered(server) if name.startswith("files_read_"))
        assert (use(plain, "files_read"), use(plain, dotted)) == ("plain", "dotted")

    assert use(shop, "parcels").count("kilos") == 2


def test_a_server_that_dies_is_started_again():
    with MCPServer("plain", command=PLAIN) as plain:
        first = use(plain, "pid")
        with pytest.raises(ErrorTool, match="MCP server plain"):
            use(plain, "die")
        second = use(plain, "pid")
        os.kill(int(second), signal.SIGTERM)

        assert use(plain, "pid") not in (first, second)


def test_a_forgotten_server_is_stopped():
    agent = Agent("a", model="m", tools=[MCPServer("plain", command=PLAIN)])
    pid = asyncio.run(agent.arun('["pid", {}]')).output

    del agent
    gc.collect()

    assert not is_running(pid)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"command": ["/no/such/program", "--token=hunter2hunter2"]}, "No such file"),
        ({"command": [sys.executable, "-S", "-c", ""]}, "its own words are on stderr"),
        (
            {"command": [sys.executable, "-S", "-c", "open(0).read()"], "start_timeout": 0.1},
            "start_timeout=0.1",
        ),
    ],
)
def test_a_server_that_does_not_start(server, options, words):
    with MCPServer("bad", **options) as bad, pytest.raises(ErrorTool, match=words) as raised:
        use(bad, "pid")

    assert "hunter2" not in str(raised.value) + repr(bad)
    assert server.requests == []


@contextmanager
def served_over_http(headers_seen):
    import uvicorn

    app = mcp_server.build().streamable_http_app()

    async def noting(scope, receive, send):
        headers_seen.update(scope.get("headers", []))
        await app(scope, receive, send)

    http = uvicorn.Server(uvicorn.Config(noting, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=http.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            http.should_exit = True
            thread.join()


def test_a_server_at_a_url_records_and_replays(tmp_path):
    path, seen, headers = tmp_path / "c.yaml", {}, {"Authorization": "Bearer hunter2hunter2"}
    with served_over_http(seen) as url, MCPServer("shop", url=url, headers=headers) as remote:
        with use_cassette(path, record="missing", record_hosts=[url.split("/")[2]]):
            assert use(remote, "add", a=1) == "2"
        assert use(remote, "add", a=2) == "3"

    with use_cassette(path):
        assert use(remote, "add", a=1) == "2"
    assert seen[b"authorization"] == b"Bearer hunter2hunter2"
    assert "jsonrpc" not in path.read_text()
    with remote, pytest.raises(ErrorTool, match=r"MCP server shop \(127\.0\.0\.1:"):
        use(remote, "add", a=1)


def test_a_refusal_quotes_no_credential(server):
    refusal = {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": "bad token hunter2hunter2"}}
    server.answer = Raw(refusal, 401)
    remote = MCPServer("docs", url=server.url, headers={"Authorization": "Bearer hunter2hunter2"})

    with remote, pytest.raises(ErrorTool, match="bad token") as raised:
        use(remote, "add")

    assert "hunter2" not in str(raised.value)


def test_a_replay_needs_no_server_and_no_sdk(shop, project):
    path = project.root / "shop.yaml"
    with use_cassette(path, record="missing"):
        recorded = [use(shop, "add", a=1), use(shop, "sell_out")]
    script = """
        import json, sys
        sys.modules["mcp"] = None
        from agentroute import Agent
        from agentroute.mcp import MCPServer
        from agentroute_harness import use_cassette

        agent = Agent("a", model="m", tools=[MCPServer("shop", command=["/on/another/machine"])])
        with use_cassette("shop.yaml"):
            print(json.dumps([agent.run(p).output for p in ('["add", {"a": 1}]', '["sell_out", {}]')]))
        agent.run("live")
    """

    done = project.python(project.write("replay.py", script)).expect(1)

    assert json.loads(done.stdout) == recorded
    assert "pip install 'agentroute-harness[mcp]'" in done.stderr
    with pytest.raises(ErrorCassetteMiss, match="hang"), use_cassette(path):
        use(MCPServer("shop", command=["unused"], exclude=["hang"]), "add", a=1)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "either a command or a URL"),
        ({"command": "python server.py"}, "list of strings"),
        ({"url": "127.0.0.1:9"}, "http://"),
        ({"command": PLAIN, "headers": {"a": "b"}}, "headers with url"),
        ({"command": PLAIN, "timeout": 0}, "positive"),
        ({"command": PLAIN, "start_timeout": 0}, "start_timeout"),
    ],
)
def test_bad_options(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        MCPServer("bad", **options)


def test_arguments_get_their_json_types():
    properties = {
        "price": {"type": "number"},
        "count": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "force": {"type": ["boolean", "null"]},
        "code": {"type": ["integer", "string"]},
        "free": True,
    }
    schema = {"name": "t", "description": "", "parameters": {"properties": properties}}
    made = MCPServer("unused", command=PLAIN).make_tool(schema)

    args = made.validate(
        '{"price": "2.5", "count": null, "force": "true", "code": "007", "free": [], "more": 1}'
    )

    assert args == {"price": 2.5, "count": None, "force": True, "code": "007", "free": [], "more": 1}
