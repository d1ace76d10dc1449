"""A conversation costs journal, memory and time in line with its length."""

import asyncio
import base64
import gc
import random
import sys
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai import OpenAI

from agentroute import Agent, HistorySlidingWindow, Image, Memory, MemorySQLite, Reply
from agentroute_harness import ErrorCassetteMiss, use_cassette
from agentroute_harness.cassettes.files.storage import read_transcript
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


def test_an_sdks_chat_does_not_hold_every_request_that_it_has_made(server, path):
    size, count = 400_000, 36

    def answer(request):
        server.requests.clear()
        return "Seen."

    server.answer, messages = answer, []
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000)  # As the command has it.
    tracemalloc.start()
    try:
        with use_cassette(path, record="missing"), OpenAI(base_url=server.url, api_key="none") as client:
            for number in range(count):
                data = base64.b64encode(random.Random(number).randbytes(size * 3 // 4)).decode()
                image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
                messages.append({"role": "user", "content": [image]})
                client.chat.completions.create(model="m", messages=messages)
                messages.append({"role": "assistant", "content": "Seen."})
            held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.set_threshold(*thresholds)

    assert held < 12 * size * count


def test_a_tool_result_of_15_megabytes_is_recorded_and_replayed(server, record, replay):
    def dump() -> str:
        return "A line of an ordinary log file\n" * 500_000

    agent = Agent("a", model="m", tools=[dump])
    server.script(call("dump"), "Read.")

    assert record(lambda: agent.run("go").output) == replay(lambda: agent.run("go").output) == "Read."


class Counting:
    """A model that says how many messages it was sent."""

    name, price = "counting", (0, 0)

    async def complete(self, request):
        return Reply({"role": "assistant", "content": f"{len(request.messages)} so far"})


def steps_of_a_chat(path, mode, length, opening):
    """The number of function calls that it takes, which stands for its time."""
    agent, steps = Agent("a", model=Counting(), memory=Memory()), []
    sys.setprofile(lambda frame, event, argument: steps.append(event))
    try:
        with use_cassette(path, record=mode):
            for number in range(length):
                agent.run(f"message {number}" if number else opening)
    finally:
        sys.setprofile(None)
    return len(steps)


@pytest.mark.parametrize("opening", ["Hello", "My password is set with DB_PASSWORD=x7Kq9mZp2LwR4t"])
def test_a_chat_three_times_as_long_takes_three_times_the_work(tmp_path, opening):
    def steps(length):
        path = tmp_path / f"{length}.yaml"
        return [steps_of_a_chat(path, mode, length, opening) for mode in ("missing", "none")]

    steps(3)  # So that imports are not counted.
    assert all(long < 3.3 * short for short, long in zip(steps(20), steps(60), strict=True))


def test_a_chat_twice_as_long_is_held_in_twice_the_memory(tmp_path):
    def held(length):
        agent, path = Agent("a", model=Counting(), memory=Memory()), tmp_path / f"{length}.yaml"
        with use_cassette(path, record="missing"):
            for number in range(length):
                agent.run(f"message {number}")
        parts = gc.get_referents(*(run.turns[0].request for run in read_transcript(path).runs))
        return sum({id(part): len(part) for part in parts if isinstance(part, list)}.values())

    assert held(60) < 2.2 * held(30)


def ask_with(history):
    messages = [
        {"role": ("user", "assistant")[position % 2], "content": word}
        for position, word in enumerate(history)
    ]
    return Agent("a", model=Counting()).run("And now?", messages=messages).output


@settings(max_examples=25)
@given(st.lists(st.text("ab", min_size=2, max_size=9), min_size=1, max_size=6))
def test_histories_that_overlap_in_any_way_replay_and_a_change_to_one_is_a_miss(tmp_path_factory, histories):
    path = tmp_path_factory.mktemp("chats") / "chats.yaml"
    with suppress(KeyboardInterrupt), use_cassette(path, record="missing"):
        answers = list(map(ask_with, histories))
        raise KeyboardInterrupt
    for mode in ("missing", "none"):  # From the journal, and then from the file.
        with use_cassette(path, record=mode) as cassette:
            assert list(map(ask_with, histories)) == answers
        assert cassette.replayed == len(histories)
    with pytest.raises(ErrorCassetteMiss), use_cassette(path):
        list(map(ask_with, [*histories[:-1], "c" + histories[-1][1:]]))


def test_a_memory_that_has_read_a_chat_sees_every_later_change_and_none_to_its_copies(tmp_path):
    def said(text):
        return {"role": "user", "content": [{"type": "text", "text": text}]}

    async def check(memory, other):
        await memory.add_messages([said("one")])
        (await memory.get_messages())[0]["content"][0]["text"] = "edited"
        await other.add_messages([said("two")])
        assert await memory.get_messages() == [said("one"), said("two")]
        for clearing in (memory, other):
            await clearing.clear_messages()
            await clearing.add_messages([said(str(id(clearing)))] * 2)
            assert await memory.get_messages() == [said(str(id(clearing)))] * 2
        for session in map(str, range(20)):
            assert await memory.get_messages(session) == []

    asyncio.run(check(MemorySQLite(tmp_path / "a.db"), MemorySQLite(tmp_path / "a.db")))


def test_an_attachment_past_the_limit_is_refused(tmp_path):
    with open(tmp_path / "huge.png", "wb") as file:
        file.truncate(3 * 2**30)
    with pytest.raises(ValueError, match="larger than the limit of 64 MiB"):
        Image(tmp_path / "huge.png")
