import json
import re
import signal
import threading
import time
from collections import Counter
from contextlib import suppress
from subprocess import TimeoutExpired

import pytest

from tests.support.project import Project
from tests.support.server import call, say

SUITE = """
    import os
    from agentroute import Agent
    from agentroute_harness import Case, Suite, checks

    agent = Agent("clerk", model="vendor/model", instructions="Be brief.")

    @agent.tool
    def look_up(order: str) -> str:
        "Find an order."
        print("noise from a tool")
        return f"{order} has shipped"

    CASES = [Case(f"order-{n}", f"order {n}", expected="shipped") for n in range(12)]
    suite = Suite("orders", target=agent, cases=CASES, checks=[checks.Contains()])
"""


def clerk(request):
    last = request["messages"][-1]
    if last["role"] == "tool" or "tools" not in request:
        return say(last["content"])
    reply = call("look_up", order=last["content"])
    reply["choices"][0]["message"]["tool_calls"][0]["id"] = "call_1"
    return reply


class Shop(Project):
    """A project with twelve cases of two calls, at $0.001 a call."""

    def __init__(self, root):
        super().__init__(root)
        self.write("evals/orders.py", SUITE)

    def keep_cases(self, count):
        self.edit("evals/orders.py", "range(12)", f"range({count})")

    def evaluate(self, *args):
        return self.command("eval", "--report", "run.json", *args)

    def evaluate_apart(self, *args, env=None):
        """In a process of its own, which is slower."""
        return self.agentroute("eval", "--report", "run.json", *args, env=env)

    def begin(self, *args):
        return self.start("-m", "agentroute_harness.cli", "eval", "--report", "run.json", *args)

    def begin_pytest(self, *args):
        return self.start("-m", "pytest", "-p", "agentroute", "-p", "xdist", *args)

    def use_own_cassettes(self):
        """Have the target record in files of its own."""
        target = (
            "def ask(order):\n    with use_cassette(f'own/{order}.yaml'):\n        return agent.run(order)\n"
        )
        self.edit("evals/orders.py", "Suite, checks", "Suite, checks, use_cassette")
        self.edit("evals/orders.py", "CASES = ", f"{target}CASES = ")
        self.edit("evals/orders.py", "target=agent", "target=ask")

    def report(self, name="run.json"):
        """Without the times, which no two recordings share."""
        timeless = {"seconds": None, "recording": None}
        return json.loads(self.read(name), object_hook=lambda found: found | timeless)

    def cases(self):
        return {case["id"]: case for suite in self.report()["suites"] for case in suite["cases"]}

    def recordings(self):
        timing = r"(?m)\b(seconds|date|recorded|recorded_at): [^,}\n]+"
        return {name: re.sub(timing, "", self.read(f"cassettes/{name}")) for name in self.cassettes()}

    def journals(self):
        return list(self.root.glob("cassettes/**/*.jsonl"))


class Barrier:
    """Holds back the server's answer to every second call, so that a test can strike in mid-run."""

    def __init__(self, server):
        self._server = server
        self._held = threading.Semaphore(0)
        self._lifted = threading.Event()
        server.answer = self._answer

    def interrupt(self, process, *, twice=False):
        """Press Ctrl-C. The held calls are answered once it waits for them, or else pressed again."""
        process.send_signal(signal.SIGINT)
        assert any("Waiting for the calls in flight" in line for line in process.stderr)
        if twice:
            _press_until_it_ends(process)
        else:
            time.sleep(0.5)  # The word has to reach the workers.
            self.lift()
        text = "".join(process.communicate(timeout=60))
        assert "Traceback" not in text and "INTERNALERROR" not in text, text
        return text

    def wait_for(self, calls):
        for _ in range(calls):
            assert self._held.acquire(timeout=60)

    def lift(self):
        self._lifted.set()

    def paid_twice(self):
        """The turn of each call that was asked more than once."""
        asked = Counter(json.dumps(request["messages"]) for request in self._server.requests)
        return [len(json.loads(text)) // 2 for text, times in asked.items() for _ in range(times - 1)]

    def _answer(self, request):
        if request["messages"][-1]["role"] == "tool":
            self._held.release()
            self._lifted.wait(60)
        return clerk(request)


def _press_until_it_ends(process):
    """Python drops an interrupt that strikes inside a finalizer, and then a user presses again."""
    for _ in range(3):
        process.send_signal(signal.SIGINT)
        with suppress(TimeoutExpired):
            process.wait(timeout=15)
            return


@pytest.fixture
def shops(tmp_path, server):
    server.answer = clerk
    return lambda name: Shop(tmp_path / name)


@pytest.fixture
def shop(shops):
    return shops("shop")


@pytest.fixture
def barrier(shop, server):
    barrier = Barrier(server)
    yield barrier
    barrier.lift()
