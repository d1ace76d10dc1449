"""A LangGraph node that makes no call keeps its place beside one that does."""

import asyncio
import operator
import time
from typing import Annotated, TypedDict

import pytest
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph

from agentroute_harness import use_cassette
from tests.support.server import Server


class State(TypedDict):
    found: Annotated[list, operator.add]


def stream(graph):
    return list(graph.stream({"found": []}))


def stream_async(graph):
    async def updates():
        return [update async for update in graph.astream({"found": []})]

    return asyncio.run(updates())


@pytest.mark.parametrize("run", [stream, stream_async])
def test_a_node_that_was_quicker_than_the_model_is_so_again(run, tmp_path):
    server = Server()
    server.delay = lambda request: 0.5
    model = ChatOpenAI(model="m", base_url=server.url)

    def look_up(state):
        time.sleep(0.1)
        return {"found": ["row"]}

    graph = StateGraph(State)
    graph.add_node("ask", lambda state: {"found": [model.invoke("Hi").content]})
    graph.add_node("look_up", look_up)
    graph.add_edge(START, "ask")
    graph.add_edge(START, "look_up")

    try:
        with use_cassette(tmp_path / "graph.yaml", record="missing"):
            recorded = run(graph.compile())
    finally:
        server.stop()
    with use_cassette(tmp_path / "graph.yaml"):
        assert run(graph.compile()) == recorded

    assert recorded == [{"look_up": {"found": ["row"]}}, {"ask": {"found": ["echo: Hi"]}}]
