"""A branch of LangChain's `RunnableParallel` that makes no call keeps its place beside one that does."""

import asyncio
import threading
import time

import anyio
import httpx
import pytest
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnableLambda, RunnableParallel
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from agentroute_harness import use_cassette
from tests.support.server import Server

found = []


def look_up(query: str) -> str:
    """Look a row up."""
    time.sleep(0.15)
    found.append("row")
    return "row"


async def look_up_async(query):
    await anyio.to_thread.run_sync(time.sleep, 0.15)
    found.append("row")


class Retriever(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        look_up(query)
        return []


async def read(stream):
    return [piece async for piece in stream]


WAYS = {
    "invoke": lambda chain: chain.invoke("Hi"),
    "stream": lambda chain: list(chain.stream("Hi")),
    "ainvoke": lambda chain: asyncio.run(chain.ainvoke("Hi")),
    "astream": lambda chain: asyncio.run(read(chain.astream("Hi"))),
}
BRANCHES = {
    "function": RunnableLambda(look_up),
    "coroutine": RunnableLambda(look_up, afunc=look_up_async),
    "retriever": Retriever(),
    "tool": tool(look_up),
}


@pytest.fixture
def chat():
    server = Server()
    server.delay = lambda request: 0.5
    yield ChatOpenAI(model="m", base_url=server.url)
    server.stop()


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("branch", BRANCHES)
def test_a_branch_that_was_quicker_than_the_model_is_so_again(branch, way, chat, tmp_path):
    chain = RunnableParallel(rows=BRANCHES[branch], answer=chat | (lambda reply: found.append(reply.content)))

    for mode in ("missing", "none"):
        found.clear()
        with use_cassette(tmp_path / "chain.yaml", record=mode):
            WAYS[way](chain)

        assert found == ["row", "echo: Hi"], mode


def test_branches_get_a_lock_in_the_recorded_order(chat, tmp_path):
    def run(pauses):
        lock, history = threading.Lock(), []

        def ask(name):
            time.sleep(pauses[name])
            with lock:
                history.append(chat.invoke(f"{name} after {len(history)}").content)

        def first(_):
            ask("a")

        def second(_):
            ask("b")

        RunnableParallel(first=first, second=second).invoke("Hi")
        return history

    with use_cassette(tmp_path / "chain.yaml", record="missing"):
        recorded = run({"a": 0, "b": 0.05})
    with use_cassette(tmp_path / "chain.yaml"):
        assert run({"a": 0.05, "b": 0}) == recorded


@pytest.mark.parametrize("way", WAYS)
def test_a_branch_that_was_over_before_a_slow_client_had_made_its_call(way, chat, tmp_path):
    def run(pause):
        async def start_slowly(request):
            await anyio.sleep(pause)

        slow = ChatOpenAI(
            model="m",
            base_url=chat.openai_api_base,
            http_client=httpx.Client(event_hooks={"request": [lambda request: time.sleep(pause)]}),
            http_async_client=httpx.AsyncClient(event_hooks={"request": [start_slowly]}),
        )
        found.clear()
        WAYS[way](RunnableParallel(rows=look_up, answer=slow | (lambda reply: found.append(reply.content))))
        return found

    for mode, pause in [("missing", 0.4), ("none", 0)]:
        with use_cassette(tmp_path / "chain.yaml", record=mode):
            assert run(pause) == ["row", "echo: Hi"]
