"""Runs keep their own conversations, and their order, whatever the latency."""

import asyncio
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from multiprocessing.pool import ThreadPool

import pytest

from agentroute import Agent, Context, Memory
from agentroute_harness import ErrorCassette, use_cassette
from tests.support.server import fail, last_text


def in_tasks(agent, jobs):
    async def gather():
        return await asyncio.gather(*(agent.arun(**job) for job in jobs))

    return [result.output for result in asyncio.run(gather())]


def in_threads(agent, jobs):
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(lambda job: agent.run(**job).output, jobs))


fan_outs = pytest.mark.parametrize("fan_out", [in_tasks, in_threads])


@pytest.fixture(autouse=True)
def random_latency(server):
    rolls = random.Random(1)
    server.delay = lambda request: rolls.random() / 50


def whose(ctx: Context) -> str:
    return str(ctx.deps)


@fan_outs
def test_fifty_conversations_keep_their_own_answers(using, record, replay, fan_out):
    agent = using(whose)
    jobs = [{"prompt": f"question {n}", "deps": n} for n in range(50)]
    expected = [f"got {n}" for n in range(50)]

    assert record(lambda: fan_out(agent, jobs)) == expected
    assert replay(lambda: fan_out(agent, jobs[::-1])) == expected[::-1]


@dataclass
class User:
    name: str


class Opaque:
    def __init__(self, name):
        self.name = name

    def __str__(self):
        return self.name


@fan_outs
@pytest.mark.parametrize("deps", [User, Opaque])
def test_one_prompt_with_different_deps(using, record, replay, fan_out, deps):
    agent = using(whose)
    jobs = [{"prompt": "who am I?", "deps": deps(f"user {n}")} for n in range(12)]

    first = record(lambda: fan_out(agent, jobs))

    assert replay(lambda: fan_out(agent, jobs[::-1])) == first[::-1]


@fan_outs
def test_runs_that_begin_alike_bind_by_session(server, record, replay, fan_out):
    numbers = count()
    server.answer = lambda request: f"sample {next(numbers)}"
    agent = Agent("a", model="m")
    jobs = [{"prompt": "hi", "session_id": f"s{n}"} for n in range(8)]

    first = record(lambda: fan_out(agent, jobs))

    assert len(set(first)) == 8
    assert replay(lambda: fan_out(agent, jobs[::-1])) == first[::-1]


def test_runs_that_are_wholly_alike_bind_in_start_order(server, record, replay):
    numbers = count()
    server.answer = lambda request: f"sample {next(numbers)}"
    jobs = [{"prompt": "hi"}] * 8

    first = record(lambda: in_tasks(Agent("a", model="m"), jobs))

    assert replay(lambda: in_tasks(Agent("a", model="m"), jobs)) == first


def test_a_second_stage_with_one_prompt_stays_with_its_chain(server, record, replay):
    numbers = count()
    server.answer = lambda request: f"{last_text(request)} {next(numbers)}"
    agent = Agent("a", model="m")

    async def chain(topic):
        return [(await agent.arun(prompt)).output for prompt in (topic, "pick a number")]

    async def chains(topics):
        return await asyncio.gather(*map(chain, topics))

    first = record(lambda: asyncio.run(chains("abcdef")))

    assert replay(lambda: asyncio.run(chains("fedcba"))) == first[::-1]


@fan_outs
def test_the_file_has_the_same_order_whatever_the_latency(using, path, record, fan_out):
    agent = using(whose)
    jobs = [{"prompt": f"question {n}", "deps": n} for n in range(10)]
    texts = []
    for _ in range(2):
        record(lambda: fan_out(agent, jobs), record="all")
        texts.append(re.sub(r"(meta|order): .*|work:\n(  - .*\n)+", "", path.read_text()))

    assert texts[0] == texts[1]


def test_the_trace_keeps_each_conversation_together_live_and_replayed(path, server):
    async def chat(agent, name):
        for turn in ("hello", "bye"):
            await agent.arun(f"{name} {turn}", session_id=name)

    async def workflow():
        agent = Agent("a", model="m", memory=Memory())
        await agent.arun("plan")
        await asyncio.gather(*(chat(agent, name) for name in "zyx"))
        await agent.arun("write")

    traces = []
    for mode in ("missing", "none"):
        with use_cassette(path, record=mode) as cassette:
            asyncio.run(workflow())
        traces.append(cassette.trace)

    chats = [f"{name} {turn}" for name in "zyx" for turn in ("hello", "bye")]
    assert [run.prompt for run in traces[0].runs] == ["plan", *chats, "write"]
    assert traces[0] == traces[1]


async def test_cassettes_in_concurrent_tasks_stay_apart(tmp_path, server):
    async def one(name, mode):
        with use_cassette(tmp_path / f"{name}.yaml", record=mode) as cassette:
            await Agent("a", model="m").arun(name)
        return [run.prompt for run in cassette.trace.runs]

    for mode in ("missing", "none"):
        assert await asyncio.gather(*(one(name, mode) for name in "abc")) == [["a"], ["b"], ["c"]]


def test_a_thread_with_no_context_is_refused_when_several_are_open(tmp_path, server):
    with (
        ThreadPool(1) as older,
        pytest.raises(ErrorCassette, match="Several cassettes are open"),
        use_cassette(tmp_path / "a.yaml", record="missing"),
        use_cassette(tmp_path / "b.yaml", record="missing"),
        suppress(ErrorCassette),
    ):
        older.apply(Agent("a", model="m").run, ["go"])
    assert server.requests == []


def test_a_run_that_outlives_its_cassette_is_refused(using, path, server):
    in_tool, closed = threading.Event(), threading.Event()

    def wait() -> bool:
        in_tool.set()
        return closed.wait(10)

    with ThreadPoolExecutor(1) as pool:
        with use_cassette(path, record="missing"):
            late = pool.submit(using(wait).run, "go")
            in_tool.wait(10)
        closed.set()
        with pytest.raises(ErrorCassette, match="was closed"):
            late.result()
    assert len(server.requests) == 1


def test_a_replayed_trace_has_the_order_in_which_the_runs_happen_now(path, server):
    for mode, prompts in (("missing", ["verify", "refund"]), ("none", ["refund", "verify"])):
        with use_cassette(path, record=mode) as cassette:
            for prompt in prompts:
                Agent("a", model="m").run(prompt)

        assert [run.prompt for run in cassette.trace.runs] == prompts


def test_sessions_whose_prompts_differ_only_in_ignored_text_keep_their_answers(server, record, replay):
    server.script("for ann", "for bob")

    def ask(*names):
        agent = Agent("a", model="m")
        return {name: agent.run(f"It is {at}.", session_id=name).output for at, name in enumerate(names)}

    assert record(lambda: ask("ann", "bob"), ignore=[r"\d"]) == replay(
        lambda: ask("bob", "ann"), ignore=[r"\d"]
    )


@dataclass
class Workspace:
    user: str
    folder: str

    def __str__(self):
        return self.user


def test_deps_bind_by_the_fields_that_stay_the_same(using, record, replay):
    agent = using(whose)

    def ask(folder, *users):
        return {user: agent.run("who am I?", deps=Workspace(user, folder)).output for user in users}

    assert record(lambda: ask("/tmp/1", "ann", "bob")) == replay(lambda: ask("/tmp/2", "bob", "ann"))


def test_an_outage_in_one_of_several_identical_runs_is_not_forgiven(server, record, path):
    server.script(fail(402))

    async def vote():
        return await asyncio.gather(
            *(Agent("a", model="m").arun("go") for _ in range(3)), return_exceptions=True
        )

    with pytest.raises(ErrorCassette, match="was not saved"):
        record(lambda: asyncio.run(vote()))
    assert not path.exists()
