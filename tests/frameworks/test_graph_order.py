"""A replay of LangGraph's parallel nodes streams them in the order of the recording."""

import asyncio
import operator
import random
import select
import time
from typing import Annotated, TypedDict

import pytest

from agentroute_harness import use_cassette
from tests.support.server import Server, last_text, say, streamed

pytestmark = pytest.mark.live

STEP = 0.04


class State(TypedDict):
    found: Annotated[list, operator.add]


@pytest.fixture
def server():
    """Takes as many steps to answer as the prompt says."""

    def slowly(events, seconds):
        for event in events:
            time.sleep(seconds / len(events))
            yield event

    def answer(request):
        reply = say("Here are a few words.") | {"id": "1", "object": "chat.completion", "created": 1}
        seconds = STEP * int(last_text(request))
        if not request.get("stream"):
            time.sleep(seconds)
            return reply
        stream = streamed(reply)
        stream.body = slowly(stream.body, seconds)
        return stream

    server = Server()
    server.strict, server.answer = False, answer
    yield server
    server.stop()


def query(steps):
    """Waits as a database's driver does, where no hook sees it."""
    select.select([], [], [], STEP * steps)


def graph_of(server, seed, *, is_async):
    from langchain_openai import ChatOpenAI
    from langgraph.graph import START, StateGraph

    model = ChatOpenAI(model="m", base_url=server.url, api_key="test")

    def node(steps, asks):
        def run(state):
            model.invoke(str(steps)) if asks else query(steps)
            return {"found": [steps]}

        async def run_async(state):
            loop = asyncio.get_running_loop()
            await (model.ainvoke(str(steps)) if asks else loop.run_in_executor(None, query, steps))
            return {"found": [steps]}

        return run_async if is_async else run

    graph = StateGraph(State)
    for number, steps in enumerate(random.Random(seed).sample([1, 3, 5], 3)):
        graph.add_node(f"node{number}", node(steps, asks=number < 2))
        graph.add_edge(START, f"node{number}")
    return graph.compile()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("way", ["sync", "sync nodes in a loop", "async"])
def test_parallel_nodes_end_in_the_recorded_order(server, tmp_path, way, seed):
    graph = graph_of(server, seed, is_async=way == "async")

    async def updates():
        return [update async for update in graph.astream({"found": []})]

    async def record_and_replay():
        results = []
        for record in ("missing", "none"):
            with use_cassette(tmp_path / "graph.yaml", record=record):
                results.append(list(graph.stream({"found": []})) if way == "sync" else await updates())
        return results

    recorded, replayed = asyncio.run(record_and_replay())

    assert replayed == recorded
    assert len(server.requests) == 2
