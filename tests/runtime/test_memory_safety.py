"""What a memory keeps of a run that was cut short, and how an eval is kept out of it."""

import asyncio
import gc
import tracemalloc
from contextlib import aclosing

import pytest

from agentroute import Agent, ErrorAgent, EventToolEnd, Image, Memory, MemorySQLite, Reply
from agentroute.memory.isolation import ErrorSharedMemory, private_memories
from tests.support.server import call, fail, say


def refund() -> str:
    return "refunded"


async def hang() -> str:
    await asyncio.Event().wait()


def crash() -> str:
    raise KeyError("no")


async def stored(agent):
    return [(message["role"], message["content"]) for message in await agent.memory.get_messages()]


@pytest.mark.parametrize("parallel", [True, False])
async def test_a_stream_that_is_closed_keeps_the_calls_that_ran(server, tmp_path, parallel):
    memory = MemorySQLite(tmp_path / "m.db")
    agent = Agent("a", model="m", tools=[refund, hang], memory=memory, parallel_tools=parallel)
    server.script(say(None, ("refund", {}), ("hang", {}), ("hang", {})))

    async with aclosing(agent.stream("Refund me.")) as events:
        async for event in events:
            if isinstance(event, EventToolEnd):
                break
    await agent.arun("Well?")

    told = [message["content"] for message in server.requests[1]["messages"] if message["role"] == "tool"]
    assert told[0] == "refunded"
    assert "may have taken effect" in told[1]
    assert told[2] == (told[1] if parallel else "Not run: the run was stopped first.")


@pytest.mark.parametrize("then", [fail(400), call("crash"), "not a number"], ids=["model", "tool", "output"])
async def test_a_run_that_fails_keeps_them_too(server, then):
    agent = Agent("a", model="m", tools=[refund, crash], memory=Memory(), output=int, retries=0)
    server.script(call("refund"))
    server.answer = then

    with pytest.raises(ErrorAgent):
        await agent.arun("go")

    kept = await stored(agent)
    assert kept[:3] == [("user", "go"), ("assistant", None), ("tool", "refunded")]
    assert kept[-1][0] == "tool"


class InAList(Memory):
    def __init__(self, rows):
        super().__init__()
        self.rows = rows

    async def get_messages(self, session_id=None):
        return list(self.rows)

    async def add_messages(self, messages, session_id=None):
        self.rows += messages


class Copyable(InAList):
    def copy(self):
        return Copyable(list(self.rows))


class Unrelated:
    get_messages, add_messages, rows = InAList.get_messages, InAList.add_messages, ()


@pytest.mark.parametrize("memory", [InAList([]), Unrelated()], ids=["subclass", "no subclass"])
def test_an_eval_refuses_a_store_that_it_cannot_copy(server, memory):
    with private_memories(), pytest.raises(ErrorSharedMemory, match=r"Give it a copy\(\) method"):
        Agent("a", model="m", memory=memory).run("go")

    assert (len(memory.rows), server.requests) == (0, [])


def test_an_eval_uses_one_copy_of_a_store_that_has_copy(server):
    agent = Agent("a", model="m", memory=Copyable([]))
    agent.run("real")

    for _ in range(2):
        with private_memories():
            assert [len(agent.run("go").messages) for _ in range(2)] == [4, 6]

    assert len(agent.memory.rows) == 2


async def test_ram_grows_in_line_with_a_chat():
    class Terse:
        name = "terse"

        async def complete(self, request):
            return Reply({"role": "assistant", "content": "ok"})

    agent, size, turns = Agent("a", model=Terse(), memory=Memory()), 200_000, 20
    gc.disable()  # A reference cycle would keep each run's copy of the history.
    tracemalloc.start()
    try:
        for _ in range(turns):
            await agent.arun(["Look.", Image(b"\x89PNG" + bytes(size * 3 // 4))])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        gc.enable()

    assert peak < 3 * size * turns
