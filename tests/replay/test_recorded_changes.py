"""A replay repeats what a recorded tool changed in the deps, or a recorded function in its arguments."""

import asyncio
import threading
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal

import httpx
import pytest
from pydantic import BaseModel

from agentroute import Agent, Context, Retry, recorded, tool
from agentroute_harness import ErrorCassette
from agentroute_harness.cassettes.changes import deps_queue
from tests.support.server import call, last_text, say


class Ticket:
    def __init__(self, subject):
        self.subject, self.notes = subject, []

    def close(self):
        pass

    def __repr__(self):
        return f"Ticket({vars(self)})"


class Customer(BaseModel):
    points: int = 5


@dataclass(slots=True)
class Shop:
    orders: dict = field(default_factory=lambda: {101: {"paid": Decimal(40)}, 102: {"paid": Decimal(65)}})
    waiting: list = field(default_factory=lambda: [Ticket("a"), Ticket("b"), Ticket("c")])
    log: list = field(default_factory=list)
    tags: set = field(default_factory=lambda: {"new"})
    latest: deque = field(default_factory=lambda: deque([1, 2], maxlen=2))
    sold: Counter = field(default_factory=Counter)
    by_day: dict = field(default_factory=lambda: defaultdict(list))
    customer: Customer = field(default_factory=Customer)
    lock: object = field(default_factory=threading.Lock, repr=False)


@pytest.fixture
def run_with(server):
    """Make a function that runs an agent on new deps, and gives them. All its tools are called at once."""

    def run_with(*tools, deps=Shop):
        agent = Agent("a", model="m", tools=tools)
        calls = say(None, *((each.name, {}) for each in agent.tools))
        server.answer = lambda request: calls if len(request["messages"]) == 1 else last_text(request)

        def run():
            agent.run("go", deps=(given := deps()))
            return given

        return run

    return run_with


def changing(change, **options):
    def act(ctx: Context) -> str:
        change(ctx.deps)
        return "ok"

    return tool(act, recorded=True, **options)


@pytest.mark.parametrize(
    "change",
    [
        lambda shop: shop.log.append({"order": 12, "on": date(2027, 1, 2)}),
        lambda shop: shop.orders[101].update(paid=Decimal(25), reason=None),
        lambda shop: shop.orders.pop(102),
        lambda shop: shop.waiting.reverse(),
        lambda shop: (shop.log.append(shop.waiting.pop(1)), shop.log[0].notes.append("moved")),
        lambda shop: shop.orders.update({103: Ticket("new")}),
        lambda shop: shop.tags.symmetric_difference_update({"new", "refunded"}),
        lambda shop: shop.latest.append(3),
        lambda shop: shop.sold.update(["lamp"]),
        lambda shop: shop.by_day[date(2027, 1, 2)].append(0),
        lambda shop: setattr(shop.customer, "points", 0),
        lambda shop: setattr(shop, "log", [False]),
    ],
)
def test_a_change_to_the_deps_is_made_again(run_with, record, replay, path, change):
    live = repr(record(run_with(changing(change))))
    written = path.read_text()
    never_runs = run_with(changing(None))

    assert repr(replay(never_runs)) == repr(record(never_runs)) == live != repr(Shop())
    assert path.read_text() == written


def test_an_object_that_stands_in_two_places_is_still_one(run_with, record, replay):
    def file(shop):
        shop.orders[103] = ticket = Ticket("new")
        shop.log += ticket, shop.waiting[0]

    record(run := run_with(changing(file)))
    shop = replay(run)

    assert shop.log[0] is shop.orders[103]
    assert shop.log[1] is shop.waiting[0]


def test_only_the_change_is_written_and_no_secret(run_with, record, replay, written, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "sk-or-v1-" + "a1b2c3d4" * 8)
    log_in = changing(lambda deps: deps.update(used=key, password="hunter2-horse"))
    record(run := run_with(log_in, deps=lambda: {"catalogue": ["espresso"]}))

    assert not any(text in written() for text in (key, "hunter2", "espresso"))
    assert replay(run)["used"] == key


def test_a_change_is_kept_when_the_tool_raises_or_the_test_fails(run_with, record, replay):
    def refuse(shop):
        shop.log.append("tried")
        raise Retry("no")

    record(run := run_with(changing(refuse)))
    assert replay(run).log == ["tried"]

    with pytest.raises(ZeroDivisionError):
        record(lambda: run_with(changing(lambda shop: shop.log.append(1)))() and 1 / 0, record="all")
    assert replay(run).log == ["tried"]


def test_a_change_is_kept_when_the_tool_is_cancelled(server, record, replay):
    async def hang(ctx: Context) -> str:
        ctx.deps.append("began")
        await asyncio.Event().wait()

    async def give_up():
        deps = []
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(agent.arun("go", deps=deps), 0.5)
        return deps

    agent = Agent("a", model="m", tools=[tool(hang, recorded=True)])
    server.script(call("hang"))

    assert record(lambda: asyncio.run(give_up())) == replay(lambda: asyncio.run(give_up())) == ["began"]


def test_a_change_that_no_longer_fits_is_a_miss_and_is_recorded_again(run_with, record, miss):
    pay = changing(lambda deps: deps["account"].update(balance=deps["account"]["balance"] - 10))
    record(run_with(pay, deps=lambda: {"account": {"balance": 100}}))
    richer = run_with(pay, deps=lambda: {"account": {"balance": 500}})

    assert "there is no deps.account" in miss(run_with(pay, deps=dict))
    assert "deps.account.balance was 100" in miss(richer)
    assert record(richer) == {"account": {"balance": 490}}


def test_a_clock_a_counter_and_a_client_made_on_first_use_are_no_obstacle(run_with, record, replay):
    def connect(deps):
        deps.update(seen=time.time(), calls=deps["calls"] + 1, client=threading.Lock())

    numbers = iter([1, 7])
    record(run := run_with(changing(connect), deps=lambda: {"seen": time.time(), "calls": next(numbers)}))

    assert "client" not in replay(run)


def test_a_change_that_cannot_be_stored_fails_while_it_is_recorded(run_with, record, path):
    keep = changing(lambda shop: shop.log.append(httpx.Response(200)), on_error="report")

    with pytest.raises(ErrorCassette, match=r"Tool act is recorded, and put a Response in deps\.log"):
        record(run_with(keep))

    assert not path.exists()


def logging(name, seconds, **options):
    def log(ctx: Context) -> str:
        ctx.deps.log.append(f"{name} began")
        time.sleep(seconds)
        ctx.deps.log.append(f"{name} ended")
        return str(len(ctx.deps.log))

    return tool(log, name=name, **options)


@pytest.mark.parametrize("kinds", ["rp", "pr", "rr", "prp", "rpr"])
def test_parallel_tools_leave_the_deps_as_they_did(run_with, record, replay, kinds):
    run = run_with(*(logging(f"t{n}", 0.03 / (n + 1), recorded=kind == "r") for n, kind in enumerate(kinds)))

    assert record(run).log == replay(run).log


def test_a_plain_tool_beside_it_is_still_tested(run_with, record, replay):
    def note(ctx: Context) -> str:
        ctx.deps.log += notes
        return "ok"

    notes = ["noted"]
    record(run := run_with(logging("slow", 0.03, recorded=True), note))
    notes.clear()

    assert replay(run).log == ["slow began", "slow ended"]


def test_tools_that_wait_for_each_other_fail_while_they_are_recorded(run_with, record, monkeypatch):
    monkeypatch.setattr(deps_queue, "PATIENCE", 0.01)
    noted = threading.Event()

    def note(ctx: Context) -> str:
        ctx.deps.log.append("noted")
        noted.set()
        return "ok"

    with pytest.raises(ErrorCassette, match="parallel_tools=False"):
        record(run_with(changing(lambda shop: noted.wait()), note))


@pytest.mark.parametrize("outer", ["plain", "recorded", "function"])
def test_a_change_by_a_sub_agents_tool_is_made_once(server, record, replay, outer):
    clerk = Agent("clerk", model="m", tools=[changing(lambda deps: deps.append("filed"))])

    async def ask(ctx: Context, prompt: str) -> str:
        return (await clerk.arun(prompt, deps=ctx.deps)).output

    asking = ask if outer == "function" else clerk.as_tool(name="ask", recorded=outer == "recorded")
    boss = Agent("boss", model="m", tools=[asking])
    first = {
        "go": say(None, ("ask", {"prompt": "a"}), ("ask", {"prompt": "b"})),
        "a": call("act"),
        "b": call("act"),
    }
    server.answer = lambda request: first.get(last_text(request), "done")

    def run():
        boss.run("go", deps=(deps := []))
        return deps

    assert record(run) == replay(run) == ["filed", "filed"]


def test_an_eval_that_failed_on_the_deps_fails_in_a_replay_too(project, server):
    project.write(
        "evals/shop.py",
        """
        from agentroute import Agent, Context
        from agentroute_harness import Case, Suite, checks

        agent = Agent("a", model="m")

        @agent.tool(recorded=True)
        def refund(ctx: Context, order: int) -> str:
            ctx.deps.append(order)
            return "ok"

        def nothing_refunded(outcome):
            return outcome.deps == []

        cases, check = [Case("worn", "Refund my worn shoes")], checks.Critical(nothing_refunded)
        suite = Suite("shop", target=agent, cases=cases, deps=lambda case: [], checks=[check])
        """,
    )
    server.answer = lambda request: call("refund", order=12) if len(request["messages"]) == 1 else "Done."

    project.agentroute("eval", "--record").expect(1)
    project.agentroute("eval").expect(1)


def test_a_functions_change_to_an_argument_is_made_again_and_counts_in_later_calls(record, replay, miss):
    reserve, charge = recorded(lambda order: order.update(id=7)), recorded(lambda order: order["amount"])

    def buy(amount):
        reserve(order := {"amount": 30})
        order["amount"] = amount
        return charge(order), order

    assert record(lambda: buy(30)) == replay(lambda: buy(30)) == (30, {"amount": 30, "id": 7})
    assert "{+3000+}" in miss(lambda: buy(3000))


def test_a_function_changes_the_deps_of_the_tool_that_called_it(run_with, record, replay):
    class Till:
        def __init__(self):
            self.refunded = []

        @recorded
        def refund(self):
            self.refunded.append(12)

    def refund(ctx: Context) -> str:
        return str(ctx.deps.refund())

    run = run_with(refund, deps=Till)

    assert record(run).refunded == replay(run).refunded == [12]


def test_a_function_is_not_given_the_change_of_a_tool_beside_it(run_with, record, replay):
    wait = recorded(lambda shop: time.sleep(0.03))

    def send(ctx: Context) -> str:
        return str(wait(ctx))

    def note(ctx: Context) -> str:
        time.sleep(0.01)
        ctx.deps.log.append("noted")
        return "ok"

    run = run_with(send, note)

    assert record(run).log == replay(run).log == ["noted"]


def test_a_function_is_not_given_the_change_of_a_task_beside_it(record, replay):
    @recorded
    async def send(sent, seconds):
        await asyncio.sleep(seconds)

    async def notify(sent, seconds):
        await send(sent, seconds)
        sent.append(seconds)

    async def main():
        await asyncio.gather(notify(sent := [], 0.01), notify(sent, 0.03))
        return sent

    assert record(lambda: asyncio.run(main())) == replay(lambda: asyncio.run(main())) == [0.01, 0.03]


def test_a_function_changes_the_deps_in_another_frameworks_context(server, record, replay):
    import pydantic_ai
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    @recorded
    def refund(ctx: pydantic_ai.RunContext[list], order: int) -> str:
        ctx.deps.append(order)
        return "ok"

    async def ask():
        provider, refunded = OpenAIProvider(base_url=server.url, api_key="none"), []
        async with provider.client:
            await pydantic_ai.Agent(OpenAIChatModel("m", provider=provider), tools=[refund]).run(
                "go", deps=refunded
            )
        return refunded

    def answer(request):
        twice = say(None, *[("refund", {"order": 12})] * 2)
        reply = twice if len(request["messages"]) == 1 else say("Done.")
        return reply | {"id": "1", "object": "chat.completion", "created": 1, "usage": None}

    server.answer = answer

    assert record(lambda: asyncio.run(ask())) == replay(lambda: asyncio.run(ask())) == [12, 12]
