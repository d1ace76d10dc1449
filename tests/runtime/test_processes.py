"""`run()` from threads, loops and forks, and what it leaves behind."""

import asyncio
import contextvars
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentroute import Agent, ErrorTool, blocking
from tests.support.server import call


def test_runs_in_a_row_share_a_connection(server):
    agent = Agent("a", model="m")

    assert [agent.run(word).output for word in "ab"] == ["echo: a", "echo: b"]
    assert server.connections == 1


def test_eight_threads(server):
    agent, prompts = Agent("a", model="m"), list(map(str, range(32)))

    with ThreadPoolExecutor(8) as pool:
        assert list(map(str, pool.map(agent.run, prompts))) == [f"echo: {prompt}" for prompt in prompts]


async def test_run_inside_a_loop_names_arun():
    with pytest.raises(RuntimeError, match="arun"):
        Agent("a", model="m").run("hi")


def test_each_run_has_its_callers_context_and_leaves_no_task(server):
    tenant, tasks = contextvars.ContextVar("tenant"), []

    async def spawn() -> None:
        tasks.append(asyncio.create_task(asyncio.sleep(60)))
        raise LookupError(tenant.get())

    server.answer = call("spawn")
    for name in ("first", "second"):
        tenant.set(name)
        with pytest.raises(ErrorTool, match=name):
            Agent("a", model="m", tools=[spawn]).run("go")
        assert tasks[-1].cancelled()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_and_an_exit_with_a_stuck_tool(project, server):
    server.answer = lambda request: call("ping") if request["messages"][-1]["role"] == "user" else "ok"
    script = """
        import os, sys, threading, warnings
        import agentroute
        assert not {"pydantic", "httpx", "asyncio"} & sys.modules.keys()
        from agentroute import Agent, MemorySQLite, tool

        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        stuck = tool(lambda: threading.Event().wait(), name="ping", timeout=0.01, on_error="report")
        agent = Agent("a", model="m", tools=[stuck], memory=MemorySQLite("chat.db"))
        agent.run("before")
        if not os.fork():
            agent.run("child")
            sys.exit()
        assert os.wait()[1] == 0
        print([m["content"] for m in agent.run("after").messages if m["role"] == "user"])
    """

    done = project.python("-W", "error", project.write("forks.py", script)).expect(0)

    assert done.text == "['before', 'child', 'after']\n"
    assert server.connections == 2


def test_ctrl_c_does_not_wait_for_ever_on_a_task_that_cannot_end(server, monkeypatch):
    monkeypatch.setattr(blocking, "_GRACE_SECONDS", 0.05)

    def press():
        raise KeyboardInterrupt

    async def stubborn() -> None:
        asyncio.get_running_loop().call_soon(press)
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.Event().wait()

    agent = Agent("a", model="m", tools=[stubborn])
    server.script(call("stubborn"))

    with pytest.raises(KeyboardInterrupt):
        agent.run("go")
    assert agent.run("again").output == "echo: again"


def test_a_ctrl_c_just_as_a_run_ends_does_not_break_the_next(server):
    def interrupt():
        raise KeyboardInterrupt

    agent = Agent("a", model="m")

    @agent.output_validator
    async def interrupt_once(output: str) -> str:
        if output == "echo: first":
            asyncio.get_running_loop().call_soon(interrupt)
        return output

    with pytest.raises(KeyboardInterrupt):
        agent.run("first")

    assert agent.run("second").output == "echo: second"
