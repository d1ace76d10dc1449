import asyncio
from contextlib import suppress
from dataclasses import replace

import pytest

from agentroute import Agent, ErrorModel, ErrorTool, EventRestart, EventText, tool
from agentroute_harness import ErrorFault, Faults, Script, call, use_cassette
from tests.support import server as wire

refunds = []


@tool(timeout=500, on_error="report", recorded=True)
def refund(amount: int) -> str:
    refunds.append(amount)
    return f"receipt {len(refunds)}"


def add(a: int, b: int) -> int:
    return a + b


agent = Agent("shop", model="m", tools=[refund, add])
ADD = call("add", a=1, b=2)


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """Every pause that was really taken."""
    taken, real_sleep = [], asyncio.sleep

    async def sleep(seconds):
        taken.extend([seconds] if seconds else [])
        await real_sleep(0)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    return taken


def test_transient_faults_are_retried_and_leave_the_same_trace(pauses):
    faults = Faults().rate_limit(retry_after=30).timeout(at=2).server_error(503, at=2)
    with Script(ADD, "3") as clean:
        agent.run("Go")
    with Script(ADD, "3") as faulted, faults:
        assert agent.run("Go").output == "3"

    assert faulted.trace == clean.trace
    assert faults.waits[0] == 30
    assert faults.waits[1] <= 0.5 < faults.waits[2] <= 1
    assert pauses == []


@pytest.mark.parametrize(
    ("faults", "kind", "waits"),
    [
        (Faults().rate_limit(times=3), "rate_limit", 2),
        (Faults().server_error(times=None), "unavailable", 2),
        (Faults().server_error(401), "auth", 0),
        (Faults().timeout(deadline=True), "timeout", 0),
        (Faults().cut_stream(times=3), "unavailable", 2),
        (Faults().truncate(), "truncated", 0),
    ],
)
def test_a_lasting_fault_reaches_the_caller(faults, kind, waits):
    for _ in range(2):
        with faults, Script(), pytest.raises(ErrorModel) as caught:
            agent.run("Go")
        assert (caught.value.kind, len(faults.waits)) == (kind, waits)


def test_a_model_that_is_down_gives_way_to_its_fallback():
    with Faults().server_error(model="first", times=None), Script(ADD, "3") as script:
        replace(agent, model=["first", "second"]).run("Go")

    assert [step.model for step in script.trace.runs[0].steps] == ["second", "second"]


def test_calls_are_counted_across_runs_for_the_agent_named():
    other = Agent("other", model="m")
    with Script("a", "b", "c"), Faults() as faults:
        faults.truncate(agent="other", at=2)
        assert [each.run("Go").output for each in (other, agent, agent)] == ["a", "b", "c"]
        with pytest.raises(ErrorModel, match="cut off"):
            other.run("Go")


def test_a_tool_raises_on_the_calls_named():
    with Faults().tool_raises("add", ConnectionError, at=2, times=2), Script(*[ADD] * 4, "3") as script:
        for _ in range(2):
            with pytest.raises(ErrorTool) as caught:
                agent.run("Go")
            assert isinstance(caught.value.__cause__, ConnectionError)
        agent.run("Go")

    assert [each.result for each in script.trace.tool_calls] == ["3", None, None, "3"]


def test_a_hanging_tool_trips_its_timeout_or_fails_the_block():
    with Faults().tool_hangs("refund"), Script(call("refund", amount=1), "Sorry") as script:
        agent.run("Go")
    assert script.trace.tool_calls[0].result.endswith("no result within its timeout of 500 s")

    hang = Faults().tool_hangs("add")
    with pytest.raises(ErrorFault, match="add has no timeout"), Script(ADD), hang, suppress(Exception):
        agent.run("Go")


def test_a_fault_that_never_fired_fails_the_block():
    faults = Faults().timeout(at=2, agent="shop").tool_raises("ad")
    with pytest.raises(ErrorFault) as caught, faults, Script("Hi"):
        agent.run("Go")

    assert str(caught.value).splitlines() == [
        "The fault timeout(at=2, agent='shop') never fired. The model had 1 call from shop.",
        "The fault tool_raises('ad', at=1) never fired. Tool ad had 0 calls.",
    ]


@pytest.mark.parametrize(
    ("add_fault", "complaint"),
    [
        (lambda faults: faults.timeout(at=0), "at counts from 1"),
        (lambda faults: faults.timeout(times=0), "times counts from 1"),
        (lambda faults: faults.server_error(2), "from 400 to 599"),
        (lambda faults: faults.tool_raises("add", "down"), "error is an exception"),
        (lambda faults: faults.tool_hangs(add), "tool's name"),
    ],
)
def test_bad_input_is_explained(add_fault, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        add_fault(Faults())


def test_a_real_failure_still_gets_its_pause(server, pauses):
    server.script(wire.fail(429, retry_after=7), "Hi")
    with Faults().rate_limit(retry_after=30) as faults:
        agent.run("Go")

    assert (faults.waits, pauses) == ([30], [7])


class TestOverACassette:
    @pytest.fixture(autouse=True)
    def recorded(self, server, tmp_path):
        self.path = tmp_path / "c.yaml"
        server.script(wire.call("refund", amount=5), "Refunded in full")
        with use_cassette(self.path, record="missing"):
            agent.run("Go")
        self.before = self.path.read_bytes()
        refunds.clear()

    async def test_a_retry_after_a_cut_stream_replays(self, server):
        with use_cassette(self.path) as cassette, Faults().cut_stream("Refun", at=2):
            events = [event async for event in agent.stream("Go")]

        cut, restart, whole = [event for event in events if isinstance(event, EventText | EventRestart)]
        assert (cut.text, type(restart), whole.text) == ("Refun", EventRestart, "Refunded in full")
        assert (cassette.replayed, len(server.requests)) == (2, 2)

    @pytest.mark.parametrize("mode", ["missing", "all"])
    @pytest.mark.parametrize(
        "faults", [Faults().rate_limit(), Faults().truncate(), Faults().server_error(at=2, times=None)]
    )
    def test_recording_with_a_fault_changes_nothing(self, server, mode, faults):
        with use_cassette(self.path, record=mode), faults, suppress(ErrorModel):
            agent.run("Go")

        assert self.path.read_bytes() == self.before
        assert (len(server.requests), refunds) == (2, [])

    @pytest.mark.filterwarnings("ignore::agentroute_harness.UnplayedWarning")
    @pytest.mark.parametrize("mode", ["missing", "all"])
    def test_the_reply_to_a_failed_tool_is_recorded_beside_the_old_one(self, server, mode):
        server.script("Try later")
        faults = Faults().tool_raises("refund")
        for record in (mode, "none"):
            with use_cassette(self.path, record=record), faults:
                assert agent.run("Go").output == "Try later"
        with use_cassette(self.path):
            assert agent.run("Go").output == "Refunded in full"

        assert (len(server.requests), refunds) == (3, [])

    @pytest.mark.filterwarnings("ignore::agentroute_harness.UnplayedWarning")
    def test_a_fault_that_comes_late_in_a_rerecording_still_keeps_the_old_runs(self):
        with use_cassette(self.path, record="all"):
            agent.run("Something else")
            with Faults().truncate(), pytest.raises(ErrorModel):
                agent.run("Go")
        with use_cassette(self.path):
            assert agent.run("Go").output == "Refunded in full"


@pytest.mark.parametrize("make", [lambda: Faults().server_error(400, at=1), lambda: Script("Scripted.")])
def test_a_block_inside_one_cassette_does_not_reach_a_run_in_another(make, server, tmp_path):
    async def with_a_fake(is_open, is_done):
        with use_cassette(tmp_path / "faked.yaml", record="missing"), make(), suppress(ErrorModel):
            is_open.set()
            await is_done.wait()
            await Agent("a", model="m").arun("Hi")

    async def with_none(is_open, is_done):
        await is_open.wait()
        try:
            with use_cassette(tmp_path / "plain.yaml", record="missing"):
                return (await Agent("a", model="m").arun("Hi")).output
        finally:
            is_done.set()

    async def both():
        events = asyncio.Event(), asyncio.Event()
        return await asyncio.gather(with_a_fake(*events), with_none(*events))

    assert asyncio.run(both()) == [None, "echo: Hi"]
