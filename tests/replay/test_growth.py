"""A conversation costs journal and memory in line with its length."""

import random
import tracemalloc
from contextlib import suppress

import pytest

from agentroute import Agent, HistorySlidingWindow, Image, Memory
from agentroute_harness import use_cassette
from tests.support.server import call


def chat(prompts, history=None):
    agent = Agent(
        "a", model="m", instructions="Be kind to each customer. " * 100, memory=Memory(), history=history
    )
    return [agent.run(prompt, session_id=str(number % 2)).output for number, prompt in enumerate(prompts)]


def journal_bytes(path):
    return sum(file.stat().st_size for file in path.parent.rglob("*.jsonl"))


@pytest.mark.parametrize("history", [None, HistorySlidingWindow(8)])
def test_a_chat_is_journalled_once_and_carried_on_from_there(server, path, history):
    prompts = [f"<message {number}>" for number in range(60)]
    with suppress(KeyboardInterrupt), use_cassette(path, record="missing"):
        first = chat(prompts, history)
        raise KeyboardInterrupt
    (journal,) = path.parent.rglob("*.jsonl")

    assert journal.read_text().count("Be kind to each customer. " * 100) == 1
    assert all(journal.read_text().count(f'"{prompt}"') == 1 for prompt in prompts)
    for mode in ("missing", "none"):
        with use_cassette(path, record=mode):
            assert chat(prompts, history) == first
    assert len(server.requests) == len(prompts)


def test_a_chat_with_images_holds_each_in_memory_only_a_few_times(server, path):
    size, count = 100_000, 24
    prompts = [["Look", Image(b"\x89PNG" + random.Random(number).randbytes(size))] for number in range(count)]

    def answer(request):
        server.requests.clear()
        return "Seen."

    server.answer = answer
    chat(prompts[:1])  # So that imports are not counted.
    tracemalloc.start()
    try:
        with use_cassette(path, record="missing"):
            chat(prompts)
            held, _ = tracemalloc.get_traced_memory()
            assert journal_bytes(path) < 1.5 * size * count
    finally:
        tracemalloc.stop()

    assert held < 5 * size * count


def test_a_tool_result_of_15_megabytes_is_recorded_and_replayed(server, record, replay):
    def dump() -> str:
        return "A line of an ordinary log file\n" * 500_000

    agent = Agent("a", model="m", tools=[dump])
    server.script(call("dump"), "Read.")

    assert record(lambda: agent.run("go").output) == replay(lambda: agent.run("go").output) == "Read."
