"""In a replay, tools, context variables, errors and cancellation behave as they do live."""

import asyncio
import contextvars
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel, Field

from agentroute import Agent, ErrorMaxTurns, ErrorTool, Retry, tool
from agentroute_harness import use_cassette
from tests.support.server import call, say

note = contextvars.ContextVar("note", default="none")


def place():
    on_loop = asyncio._get_running_loop() is not None
    return {(True, True): "loop", (False, False): "worker"}[
        on_loop, threading.current_thread() is threading.main_thread()
    ]


def step() -> str:
    return f"{place()} {note.get()}"


@pytest.fixture
def long_run(server):
    """An agent whose model calls `step` three times before `middle`, and three times after."""

    def long_run(*tools, middle=None, **options):
        agent = Agent("a", model="m", tools=[step, *tools], **options)
        middle = middle or (call(agent.tools[1].name) if tools else call("step"))
        server.script(*(call("step") for _ in range(3)), middle, *(call("step") for _ in range(3)), "done")
        return agent

    return long_run


def results(result):
    return [message["content"] for message in result.messages if message["role"] == "tool"]


async def is_async():
    await asyncio.sleep(0)
    return place()


def wraps_async():
    return is_async()


def validated(where: Annotated[str, AfterValidator(lambda _: place())]):
    return where


class Built(BaseModel):
    where: str = ""

    def __init__(self, **fields):
        super().__init__(where=place())


class Finished(BaseModel):
    where: str = ""

    def model_post_init(self, context):
        self.where = place()


class Defaulted(BaseModel):
    where: str = Field(default_factory=place)


@dataclass
class Record:
    where: str = ""

    def __post_init__(self):
        self.where = place()


class Nested(BaseModel):
    metadata: Defaulted
    where = property(lambda self: self.metadata.where)


def taking(shape, **fields):
    def take(value: shape):
        return value.where

    return take, call("take", value=fields), "loop"


def asks_again():
    raise Retry(place())


def runs_dry():
    return next(iter(()))


class Lazy(Exception):
    def __str__(self):
        return place()


def is_lazy():
    return {"rows": (place() for _ in "a"), "more": [Lazy()]}


def fails_lazily():
    raise Lazy


async def approve(call):
    return place() == "loop"


KINDS = {
    "async": (is_async, None, "loop"),
    "wrapper": (wraps_async, None, "loop"),
    "validator": (validated, call("validated", where=""), "loop"),
    **{shape.__name__: taking(shape) for shape in (Built, Finished, Defaulted, Record)},
    "Nested": taking(Nested, metadata={}),
    "timeout": (tool(place, timeout=30), None, "worker"),
    "approval": (tool(place, needs_approval=True), None, "worker"),
    "recorded": (tool(place, recorded=True), None, "worker"),
    "parallel": (place, say(None, ("place", {}), ("place", {})), "worker"),
    "retry": (asks_again, None, "worker"),
    "reported": (tool(runs_dry, on_error="report"), None, "The tool failed: RuntimeError"),
    "data": (tool(lambda: {"at": [place()]}, name="data"), None, '{"at":["worker"]}'),
    "lazy result": (is_lazy, None, '{"rows":["loop"],"more":["loop"]}'),
    "lazy error": (tool(fails_lazily, on_error="report"), None, "The tool failed: Lazy: loop"),
    "unknown": (place, call("nothing"), "Not run: there is no tool"),
    "invalid": (place, call("place", extra=1), "Not run: invalid arguments"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_call_runs_where_it_did_live(long_run, path, kind):
    function, middle, told = KINDS[kind]
    agent = long_run(function, middle=middle, approve=approve)

    @agent.output_validator
    async def sign(output):
        return f"{output} on the {place()}"

    with use_cassette(path, record="missing") as recording:
        live = agent.run("go")
    for run in (agent.run, lambda prompt: asyncio.run(agent.arun(prompt), debug=True)):
        with use_cassette(path) as cassette:
            assert run("go") == live
        assert cassette.trace == recording.trace

    assert live.output == "done on the loop"
    assert results(live)[2] == results(live)[-1] == "worker none"
    assert results(live)[3].startswith(told)


def test_context_variables_flow_as_they_do_live(long_run, record, replay):
    tokens = []

    async def sets():
        tokens.append(note.set("from the tool"))

    agent = long_run(sets)

    async def main():
        note.set("from the caller")
        told, after = results(await agent.arun("go")), note.get()
        note.reset(tokens.pop())
        return told[0], told[-1], after, note.get()

    live = record(lambda: asyncio.run(main()))

    assert live == ("worker from the caller", "worker from the tool", "from the tool", "from the caller")
    assert replay(lambda: asyncio.run(main())) == live


def test_a_long_run_inside_a_tool_of_another(server, record, replay):
    inner = Agent("inner", model="m", tools=[step])

    def delegate() -> list[str]:
        return results(inner.run("go"))

    outer = Agent("outer", model="m", tools=[step, delegate, inner.as_tool()])
    inside = [*(call("step") for _ in range(4)), "done"]
    server.script(call("step"), call("delegate"), *inside, call("inner", prompt="on"), *inside, "done")
    live = record(lambda: outer.run("go"))

    assert replay(lambda: outer.run("go")) == live
    assert live.usage.model_calls == 14


def test_errors_reach_the_caller(long_run, record, replay, miss):
    outcome = ["fine"]

    def middle() -> str:
        if isinstance(outcome[0], BaseException):
            raise outcome[0]
        return outcome[0]

    agent = long_run(middle)
    record(lambda: agent.run("go"))

    outcome[0] = "changed"
    assert "a, turn 5," in miss(lambda: agent.run("go"))
    outcome[0] = KeyError("gone")
    with pytest.raises(ErrorTool, match="KeyError") as raised:
        replay(lambda: agent.run("go"))
    assert raised.value.usage.model_calls == 4
    outcome[0] = SystemExit(3)
    with pytest.raises(SystemExit):
        replay(lambda: agent.run("go"))
    outcome[0], agent.max_turns = "fine", 6
    with pytest.raises(ErrorMaxTurns):
        replay(lambda: agent.run("go"))


@pytest.fixture
def stuck(long_run, record):
    """A recorded agent whose middle tool now hangs until `released`."""

    class Stuck:
        entered, released, left = threading.Event(), threading.Event(), threading.Event()

    def hangs() -> str:
        Stuck.entered.set()
        Stuck.released.wait(30)
        Stuck.left.set()
        return "at last"

    Stuck.agent = long_run(hangs)
    Stuck.released.set()
    record(lambda: Stuck.agent.run("go"))
    for event in (Stuck.entered, Stuck.released, Stuck.left):
        event.clear()
    yield Stuck
    Stuck.released.set()


def test_the_loop_goes_on_while_a_tool_blocks(stuck, replay):
    async def main():
        task = asyncio.create_task(stuck.agent.arun("go"))
        await asyncio.to_thread(stuck.entered.wait, 30)
        was_stuck = not stuck.left.is_set()
        stuck.released.set()
        return was_stuck, (await task).output

    assert replay(lambda: asyncio.run(main())) == (True, "done")


@pytest.mark.filterwarnings("ignore::agentroute_harness.UnplayedWarning")
def test_a_cancelled_run_goes_no_further(stuck, path):
    async def main():
        task = asyncio.create_task(stuck.agent.arun("go"))
        await asyncio.to_thread(stuck.entered.wait, 30)
        task.cancel()
        # The tool ends before the loop has had a chance to deliver the cancellation.
        stuck.released.set()
        stuck.left.wait(30)
        threading.Event().wait(0.02)
        with pytest.raises(asyncio.CancelledError):
            await task

    with use_cassette(path) as cassette:
        asyncio.run(main())

    assert cassette.replayed == 4


@pytest.mark.skipif(sys.platform == "win32", reason="needs pthread_kill")
def test_ctrl_c_leaves_a_tool_that_hangs(stuck, path):
    def interrupt():
        stuck.entered.wait(30)
        stuck.left.wait(0.1)  # Python misses a signal that comes just as it begins to wait.
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    thread = threading.Thread(target=interrupt)
    thread.start()
    with pytest.raises(KeyboardInterrupt), use_cassette(path) as cassette:
        stuck.agent.run("go")
    thread.join()

    assert not stuck.left.is_set()
    assert cassette.replayed == 4
    stuck.released.set()
    with use_cassette(path):
        assert stuck.agent.run("go").output == "done"


def test_a_late_call_that_its_caller_gave_up_on(server, record, replay):
    released = threading.Event()
    agent = Agent("a", model="m", tools=[step])
    server.script(*(call("step") for _ in range(4)), lambda request: str(released.wait(30)))

    async def main():
        task = asyncio.create_task(agent.arun("go"))
        while len(server.requests) < 5:
            await asyncio.sleep(0.005)
        await asyncio.wait([task], timeout=0.2)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    try:
        assert record(lambda: asyncio.run(main())) is replay(lambda: asyncio.run(main())) is True
    finally:
        released.set()


@pytest.mark.parametrize("schedule", ["call_soon", "call_later"])
def test_a_callback_that_is_due_runs_before_the_run_returns(using, record, replay, schedule):
    fired = []

    async def later() -> str:
        delay = [0] * (schedule == "call_later")
        getattr(asyncio.get_running_loop(), schedule)(*delay, fired.append, 1)
        return "scheduled"

    agent = using(later)
    record(lambda: agent.run("go"))
    with ThreadPoolExecutor(1) as fresh:  # Its loop has no timers left over from the recording.
        replay(lambda: fresh.submit(agent.run, "go").result())
        assert fired == [1, 1]
