"""Random concurrent workflows, as trees of small steps, and running them with real asyncio and threads.

A step gives a value that shows in what order things came back, so a replay in another order gives another.
"""

import asyncio
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

import anyio

from agentroute import Agent, Memory, Usage, tool
from agentroute.models.base import Reply, assistant_message, requested_call

TICK = 0.004
NEVER = 30
KINDS = [
    "gather",
    "as_completed",
    "first",
    "queue",
    "drain",
    "chain",
    "deadline",
    "peek",
    "own_step",
    "merge",
    "local",
    "nap",
    "save",
    "workers",
]


class SlowModel:
    """Takes as long as the prompt says, calls the tool that it names, and never says the same twice."""

    name = "slow"

    def __init__(self):
        self.calls = 0

    async def complete(self, request):
        self.calls += 1
        serial, messages = self.calls, request.messages
        prompt = next(message["content"] for message in reversed(messages) if message["role"] == "user")
        _, seconds, tool_name = prompt.split()[:3]
        if prompt.endswith(" slowly") and request.on_text:
            for word in "abc":
                await asyncio.sleep(float(seconds))
                request.on_text(word)
            return Reply(assistant_message("abc"), Usage(1, 1, 1e-6))
        await asyncio.sleep(float(seconds))
        if tool_name != "-" and messages[-1]["role"] == "user":
            message = assistant_message(None, [requested_call(f"c{serial}", tool_name, "{}")])
        else:
            message = assistant_message(f"reply {serial} to {len(messages)} messages")
        if request.on_text and message["content"]:
            request.on_text(message["content"])
        return Reply(message, Usage(1, 1, 1e-6))


@dataclass(frozen=True)
class Step:
    kind: str
    children: tuple = ()
    prompt: str = ""


def dawdle():
    """Take a time that is another in each pass, as a query does."""
    time.sleep(random.SystemRandom().uniform(0, 2 * TICK))


def make_workflow(seed):
    rolls, names = random.Random(seed), count()

    def ask(seconds=None, tools=("-", "-", "look", "book"), kinds=("ask", "ask", "stream", "chat")):
        seconds = rolls.choice([0, 1, 3, 6]) * TICK if seconds is None else seconds
        return Step(rolls.choice(kinds), prompt=f"q{next(names)} {seconds} {rolls.choice(tools)}")

    def grow(depth):
        if depth == 0 or (depth < 2 and rolls.random() < 0.3):
            return ask()
        kind = rolls.choice(KINDS + ["threads", "tickets"] * (depth == 2))
        width = rolls.randint(2, 3)
        if kind == "deadline":
            return Step(kind, (ask(NEVER) if rolls.random() < 0.5 else ask(0, tools=["hang"]),))
        if kind in ("peek", "nap"):
            return Step(kind, (ask(rolls.choice([0, 30]) * TICK),))
        if kind == "own_step":
            return Step(kind, (ask(40 * TICK, tools=["-"]),))
        if kind == "first":
            return Step(kind, tuple(rolls.sample([ask(), ask(NEVER), ask(0, tools=["hang"])], 3)))
        if kind == "merge":
            return Step(kind, tuple(ask(tools=["-"]) for _ in range(width)))
        if kind == "save":
            return Step(kind, (ask(0, tools=["-"]), ask(20 * TICK)))
        if kind == "local":
            return Step(kind, (ask(20 * TICK),))
        if kind in ("threads", "tickets"):
            return Step(kind, tuple(ask(kinds=["ask"]) for _ in range(width + 1)))
        return Step(kind, tuple(grow(depth - 1) for _ in range(width + (kind in ("queue", "workers")))))

    return grow(2)


class World:
    """The agents of one pass through a workflow."""

    def __init__(self):
        self.model = SlowModel()
        bookings = count()

        def look() -> str:
            """Look."""
            return "seen"

        @tool(recorded=True)
        async def book() -> str:
            """Book."""
            await asyncio.sleep(2 * TICK)
            return f"booking {next(bookings)}"

        @tool(recorded=True)
        async def hang() -> str:
            """Hang."""
            await asyncio.sleep(NEVER)

        self.agent = Agent("plain", model=self.model, tools=[look, book, hang])
        self.chatty = self.agent.clone(name="chatty", memory=Memory())

    async def run(self, step):
        return await getattr(self, step.kind)(step)

    async def ask(self, step):
        return (await self.agent.arun(step.prompt)).output

    async def chat(self, step):
        return (await self.chatty.arun(step.prompt)).output

    async def stream(self, step):
        return "".join(
            [event.text async for event in self.agent.stream(step.prompt) if hasattr(event, "text")]
        )

    async def gather(self, step):
        return await asyncio.gather(*map(self.run, step.children))

    async def as_completed(self, step):
        tasks = [asyncio.create_task(self.run(child)) for child in step.children]
        return [await done for done in asyncio.as_completed(tasks)]

    async def first(self, step):
        tasks = [asyncio.create_task(self.run(child)) for child in step.children]
        done, waiting = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in waiting:
            task.cancel()
        await asyncio.wait(waiting)
        return done.pop().result()

    async def queue(self, step):
        jobs, log = list(step.children), []

        async def worker(name):
            while jobs:
                log.append((name, await self.run(jobs.pop())))

        await asyncio.gather(worker("a"), worker("b"))
        return log

    async def workers(self, step):
        """Each takes what it can from one queue, once it is ready."""
        jobs, log = asyncio.Queue(), []

        async def worker(name):
            await asyncio.to_thread(dawdle)
            while child := await jobs.get():
                log.append((name, await self.run(child)))

        for child in (*step.children, None, None):
            jobs.put_nowait(child)
        async with anyio.create_task_group() as group:
            group.start_soon(worker, "a")
            group.start_soon(worker, "b")
        return log

    async def tickets(self, step):
        """Threads draw numbers under a lock before they ask."""
        lock, numbers = threading.Lock(), count()

        def draw(child):
            dawdle()
            with lock:
                number = next(numbers)
            return number, self.agent.run(child.prompt).output

        return await asyncio.gather(*(asyncio.to_thread(draw, child) for child in step.children))

    async def drain(self, step):
        """Each batch is whatever has come by the time that the reader looks."""
        results, batches = asyncio.Queue(), []

        async def put(child):
            results.put_nowait(await self.run(child))

        putting = asyncio.gather(*map(put, step.children))
        while sum(map(len, batches)) < len(step.children):
            batches.append([await results.get(), *(results.get_nowait() for _ in range(results.qsize()))])
        await putting
        return batches

    async def chain(self, step):
        return [await self.run(child) for child in step.children]

    async def threads(self, step):
        def in_pool():
            # Not `as_completed`, which gives the jobs that are already done in no fixed order.
            log = []
            with ThreadPoolExecutor(3) as pool:
                list(pool.map(lambda child: log.append(self.agent.run(child.prompt).output), step.children))
            return log

        return await asyncio.to_thread(in_pool)

    async def merge(self, step):
        log = []

        async def read(child):
            async for event in self.agent.stream(f"{child.prompt} slowly"):
                if hasattr(event, "text"):
                    log.append((child.prompt, event.text))

        await asyncio.gather(*map(read, step.children))
        return log

    async def local(self, step):
        """Work of the code's own, which is quicker than the model but slower than a replay."""

        async def look_up():
            return await asyncio.sleep(8 * TICK, "row")

        return [await done for done in asyncio.as_completed([self.run(step.children[0]), look_up()])]

    async def nap(self, step):
        task = asyncio.create_task(self.run(step.children[0]))
        await asyncio.sleep(8 * TICK)
        return task.done(), await task

    async def save(self, step):
        """A quick call with slow work after it, beside a slower call."""

        async def ask_and_save():
            return await asyncio.sleep(6 * TICK, await self.run(step.children[0]))

        return [await done for done in asyncio.as_completed([ask_and_save(), self.run(step.children[1])])]

    async def deadline(self, step):
        try:
            return await asyncio.wait_for(self.run(step.children[0]), 10 * TICK)
        except TimeoutError:
            return "too late"

    async def peek(self, step):
        """A deadline that cancels nothing."""
        task = asyncio.create_task(self.run(step.children[0]))
        done, _ = await asyncio.wait([task], timeout=15 * TICK)
        return bool(done), await task

    async def own_step(self, step):
        """A deadline that runs out between two calls, but only if the first takes its time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(60 * TICK):
                await self.run(step.children[0])
                await asyncio.sleep(50 * TICK)
                return await self.run(step.children[0])
        return "too late"
