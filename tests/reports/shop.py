"""A small project whose agent refunds orders, for reports of real runs."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

from tests.support.server import call, say

SUITE = """
    from agentroute import Agent
    from agentroute_harness import Case, Suite, checks

    def refund(dollars: int) -> str:
        return f"Refunded {{dollars}}."

    # The instructions are long enough to be stored as a part that the cassettes share.
    agent = Agent("shop", model="m", instructions="Version {version}. " * 300, tools=[refund])
    cases = [Case(name, name, expected="50.") for name in ("lamp", "steady")]
    suite = Suite("shop", target=agent, cases=cases, checks=[checks.Contains()], repeats={repeats})
"""


def command(project, *args):
    """`agentroute` on another thread, since a browser keeps an event loop running on this one."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(project.command, *args).result()


class Shop:
    """The case "steady" always refunds 50 dollars, as both should. What "lamp" refunds can be changed."""

    def __init__(self, project, server, repeats=1):
        self.project, self.server, self.repeats = project, server, repeats
        self.version = 0

    def refunds(self, dollars):
        """From now on the model refunds this sum for the lamp, or each of a list in turn."""
        sums = cycle(dollars if isinstance(dollars, list) else [dollars])

        def answer(request):
            last = request["messages"][-1]
            if last["role"] == "tool":
                return say(last["content"])
            return call("refund", dollars=next(sums) if last["content"] == "lamp" else 50)

        self.server.answer = answer

    def record(self, dollars, *flags, code=0):
        """Edit the instructions, and record again."""
        self.version += 1
        self.project.write("evals/shop.py", SUITE.format(version=self.version, repeats=self.repeats))
        self.refunds(dollars)
        self.run(code, "--record", *flags)

    def run(self, code, *flags):
        finished = command(self.project, "eval", *flags)
        if code is not None:
            finished.expect(code)

    def cases(self, code, *flags):
        """Replay, and return the JSON report's cases by id."""
        self.run(code, "--report", "run.json", *flags)
        (suite,) = json.loads(self.project.read("run.json"))["suites"]
        self.history = suite["history"]
        return {case["id"]: case for case in suite["cases"]}
