"""Our features that have no command. Usage: features.py set-up|use NAME SIZE

Each is first used on a small input, so that imports are not in the time.
"""

import asyncio
import random
import sys
import time
from collections.abc import Callable
from functools import wraps

import side
import texts
import workload
from workload import answer, prompt

from agentroute import Agent, Image, Memory, MemorySQLite
from agentroute_harness import ErrorCassetteMiss, use_cassette

SMALL = 2
QUERIES = 100
WORDS = [f"word{number}" for number in range(5000)]


def converse(turns: int, record: str = "none", agent: Agent = side.agent) -> None:
    with use_cassette(f"turns-{turns}.yaml", record=record):
        assert agent.run(prompt(1, turns)).output == answer(1)


def record(turns: int) -> None:
    converse(turns, "all")


def record_chat(prompts: list[str] | list[list[str | Image]]) -> None:
    agent = Agent("clerk", model=workload.MODEL, api_key=workload.KEY, memory=Memory())
    with use_cassette("chat.yaml", record="all"):
        for said in prompts:
            agent.run(said)


def chat(messages: int) -> None:
    record_chat([prompt(number, 1) for number in range(messages // 2)])


def images(count: int) -> None:
    pictures = (b"\x89PNG" + random.Random(number).randbytes(1_000_000) for number in range(count))
    record_chat([[prompt(1, 1), Image(picture)] for picture in pictures])


def large_result(kilobytes: int) -> None:
    def find_parcel(order: int, page: int) -> str:
        return texts.prose(order, 1000 * kilobytes)

    with use_cassette("large.yaml", record="all"):
        side.make_agent([find_parcel]).run(prompt(1))


def late_miss(turns: int) -> None:
    def changed(tool: Callable[..., str]) -> Callable[..., str]:
        @wraps(tool)
        def read(order: int, page: int) -> str:
            return tool(order, page) + (" And more." if page == turns - 1 else "")

        return read

    agent = side.make_agent(list(map(changed, workload.TOOLS)))
    expect_miss(lambda: converse(turns, agent=agent), f"turn {turns}")


def record_runs(runs: int) -> None:
    with use_cassette(f"runs-{runs}.yaml", record="all"):
        for order in range(runs):
            side.run(prompt(order))


def opening_miss(runs: int) -> None:
    def ask() -> None:
        with use_cassette(f"runs-{runs}.yaml"):
            side.run(prompt(runs - 1).replace("Where", "Whither"))

    expect_miss(ask, "Whither")


def expect_miss(work: Callable[[], None], words: str) -> None:
    try:
        work()
    except ErrorCassetteMiss as miss:
        assert words in str(miss), miss
    else:
        raise AssertionError("There was no miss.")


def stream(chunks: int) -> None:
    async def count_events() -> int:
        return sum([1 async for _ in side.agent.stream(prompt(1, 1, f" and {chunks} words"))])

    assert asyncio.run(count_events()) > chunks


def replayed_stream(chunks: int, record: str = "none") -> None:
    with use_cassette(f"stream-{chunks}.yaml", record=record):
        stream(chunks)


async def remember(facts: int) -> None:
    memory, chance = MemorySQLite(f"facts-{facts}.db"), random.Random(0)
    for number in range(facts):
        await memory.remember(f"fact {number}", f"The customer likes {' '.join(chance.sample(WORDS, 8))}.")


async def recall(facts: int) -> None:
    """Like most questions, each has a word that is in every fact."""
    memory, chance = MemorySQLite(f"facts-{facts}.db"), random.Random(1)
    for _ in range(QUERIES):
        assert await memory.recall(f"Which customer likes {chance.choice(WORDS)}?")


FEATURES: dict[str, tuple[Callable[[int], None], Callable[[int], None]]] = {
    "record": (lambda size: None, record),
    "chat": (lambda size: None, chat),
    "images": (lambda size: None, images),
    "large_result": (lambda size: None, large_result),
    "load": (record, converse),
    "late_miss": (record, late_miss),
    "opening_miss": (record_runs, opening_miss),
    "stream": (lambda size: None, stream),
    "replayed_stream": (lambda size: replayed_stream(size, "all"), replayed_stream),
    "recall": (lambda size: asyncio.run(remember(size)), lambda size: asyncio.run(recall(size))),
}

step, name, size = sys.argv[1], sys.argv[2], int(sys.argv[3])
set_up, use = FEATURES[name]
work = set_up if step == "set-up" else use
work(SMALL)
began, cpu_began = time.perf_counter(), time.process_time()
work(size)
uses = QUERIES if name == "recall" else 1
print("seconds:", (time.perf_counter() - began) / uses, (time.process_time() - cpu_began) / uses)
