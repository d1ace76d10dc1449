"""Nothing paid for is lost, and a good cassette is never replaced by a worse one."""

import asyncio
import re
import subprocess
import threading
from contextlib import suppress

import pytest

from agentroute import Agent, ErrorModel, EventText, Reply, Usage, tool
from agentroute_harness import ErrorCassette, use_cassette
from agentroute_harness.calls.current import Runner
from tests.support.server import fail, last_text, say

agent = Agent("a", model="m")


def ask(*prompts):
    return lambda: [agent.run(prompt).output for prompt in prompts]


def test_recording_again_keeps_exactly_what_was_used(record, path, server):
    record(ask("OLD", "kept"))
    record(ask("NEW", "kept"))

    assert "OLD" not in path.read_text()
    assert [last_text(request) for request in server.requests] == ["OLD", "kept", "NEW"]


def test_a_run_that_changes_nothing_leaves_the_bytes_alone(record, path):
    record(ask("one"))
    path.write_bytes(saved := path.read_bytes().replace(b"\n", b"\r\n"))

    record(ask("one"))

    assert path.read_bytes() == saved


def test_only_the_turns_after_a_change_are_paid_for(using, record, server):
    results = iter("ab")

    def look() -> str:
        return next(results)

    record(lambda: using(look).run("go"))

    assert record(lambda: using(look).run("go").output) == "got b"
    assert len(server.requests) == 3


def test_the_environment_sets_the_mode(path, server, monkeypatch):
    monkeypatch.setenv("AGENTROUTE_RECORD", "missing")
    monkeypatch.setattr("agentroute_harness.calls.current.runner", Runner())
    with use_cassette(path):
        agent.run("go")

    assert path.exists()


@pytest.mark.parametrize("outage", [fail(429), fail(503), fail(401), fail(402)])
@pytest.mark.parametrize("resumed_as", ["missing", "all"])
def test_an_outage_half_way_keeps_the_cassette_and_the_paid_calls(
    record, replay, path, server, outage, resumed_as
):
    record(ask("one", "two"))
    good = path.read_bytes()
    server.script("fresh one")
    server.answer = outage
    with pytest.raises(ErrorModel):
        record(ask("one", "two"), record="all")
    assert path.read_bytes() == good
    assert replay(ask("one", "two")) == ["echo: one", "echo: two"]

    server.answer = "fresh two"
    assert record(ask("one", "two"), record=resumed_as)[0] == "fresh one"
    assert "it broke" not in path.read_text()


def test_an_outage_that_the_application_swallows_saves_nothing(record, path, server):
    record(ask("one"))
    good = path.read_bytes()
    server.answer = fail(429)

    def tolerant():
        with suppress(ErrorModel):
            agent.run("one")

    with pytest.raises(ErrorCassette, match="was not saved"):
        record(tolerant, record="all")
    assert path.read_bytes() == good


def test_an_outage_that_the_application_retries_is_left_out_of_the_next_recording(
    using, record, replay, server
):
    looker = using(tool(lambda: "x", name="look"))
    server.script(server.answer, *[fail(500)] * 3)

    def persistent():
        with suppress(ErrorModel):
            return looker.run("go").output
        return looker.run("go").output

    with pytest.raises(ErrorCassette, match="Record again"):
        record(persistent)
    assert record(persistent) == replay(persistent) == "got x"


def test_a_retried_429_stores_only_the_success(record, replay, path, server):
    server.script(fail(429), "fine")

    assert record(ask("go")) == replay(ask("go")) == ["fine"]
    assert "it broke" not in path.read_text()


def test_a_failed_test_leaves_its_replies_for_the_next_recording(record, path, server):
    def failing():
        agent.run("go")
        raise AssertionError

    with pytest.raises(AssertionError):
        record(failing)
    assert not path.exists()

    assert record(ask("go")) == ["echo: go"]
    assert len(server.requests) == 1
    assert not list(path.parent.rglob("*.jsonl"))


def test_rerecording_after_a_failed_test_asks_anew(record, server):
    def picky():
        assert agent.run("go").output == "good"

    server.script("bad", "good")
    with pytest.raises(AssertionError):
        record(picky)

    record(picky, record="all")
    assert len(server.requests) == 2


def test_replay_never_reads_the_journal(record, miss):
    with pytest.raises(ZeroDivisionError):
        record(lambda: agent.run("go") and 1 / 0)

    assert "no cassette yet" in miss(ask("go"))


def test_git_ignores_the_journal(record, tmp_path):
    with pytest.raises(ZeroDivisionError):
        record(lambda: agent.run("go") and 1 / 0)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)

    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b""


RECORDER = """
    import sys
    from agentroute import Agent
    from agentroute_harness import use_cassette

    with use_cassette("cassettes/test.yaml", record="all"):
        for prompt in ("one", "two", "three"):
            Agent("a", model="m").run(prompt)
"""


@pytest.mark.parametrize("paid", [0, 1, 2])
def test_a_kill_keeps_the_cassette_and_the_paid_calls(project, record, path, server, paid):
    record(ask("one", "two", "three"))
    good = path.read_bytes()
    reached, killed = threading.Event(), threading.Event()
    server.script(*["fresh"] * paid, lambda request: reached.set() or str(killed.wait(30)))
    project.write("recorder.py", RECORDER)

    with project.start("recorder.py") as process:
        assert reached.wait(30)
        with pytest.raises(ErrorCassette, match="being recorded by another"):
            record(ask("one"))
        process.kill()
    killed.set()

    assert path.read_bytes() == good
    for journal in path.parent.rglob("*.jsonl"):
        journal.write_text(journal.read_text() + '\n{"run": "cut sho')
    before = len(server.requests)
    assert record(ask("one", "two", "three"), record="all")[:paid] == ["fresh"] * paid
    assert len(server.requests) - before == 3 - paid


def test_a_kill_while_saving_keeps_the_cassette_and_the_paid_calls(project, record, path, server):
    record(ask("one", "two", "three"))
    good = path.read_bytes()
    server.answer = "fresh"
    project.write(
        "recorder.py",
        RECORDER.replace("import sys", "import os; os.fsync = lambda _: os.kill(os.getpid(), 9)"),
    )

    project.python("recorder.py").expect(-9)

    assert path.read_bytes() == good
    assert record(ask("one", "two", "three")) == ["fresh"] * 3
    assert len(server.requests) == 6


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (say("half an ans", finish="length"), "truncated"),
        (say(None, refusal="No."), "refused"),
        (fail(400, "This exceeds the maximum context length"), "context_length"),
    ],
)
def test_a_reply_that_ends_in_an_error_replays_as_that_error(record, replay, server, answer, kind):
    def failure():
        with pytest.raises(ErrorModel) as raised:
            agent.run("go")
        return raised.value.kind, str(raised.value), raised.value.usage

    server.answer = answer
    first = record(failure)

    assert first[0] == kind
    assert replay(failure) == first


@pytest.mark.parametrize("first", [fail(503), fail(400, "no such feature")])
@pytest.mark.parametrize("second", ["spare's answer", fail(400, "nor this input")])
def test_a_fallback_chain_replays_alike(path, server, first, second):
    server.answer = lambda request: first if request["model"] == "main" else second
    seen = []
    for mode in ("missing", "none"):
        with use_cassette(path, record=mode) as cassette:
            try:
                ending = Agent("a", model=["main", "spare"]).run("go").output
            except ErrorModel as error:
                ending = str(error)
        seen.append((ending, cassette.trace))

    assert seen[0] == seen[1]


def test_what_a_failed_attempt_was_billed_is_part_of_the_recorded_cost(path, server):
    billed = say("partial", cost=0.5)
    billed["choices"][0]["error"] = {"code": 502, "message": "lost", "availability": {"retry_after": 0}}
    server.script(billed, say("fine", cost=0.25))
    for mode, spent in (("missing", 0.75), ("none", 0)):
        with use_cassette(path, record=mode) as cassette:
            assert agent.run("go").usage.cost == 0.75
        assert (cassette.trace.usage.cost, cassette.trace.turns, cassette.spent.cost) == (0.75, 1, spent)


def test_a_stream_is_stored_assembled_and_replays_as_the_same_events(using, record, replay, path):
    def look() -> str:
        return "a long result"

    async def events():
        return [event async for event in using(look).stream("go")]

    live = record(lambda: asyncio.run(events()))

    assert sum(isinstance(event, EventText) for event in live) == 5
    assert "reply: got a long result" in path.read_text()
    assert replay(lambda: asyncio.run(events())) == live
    assert replay(lambda: using(look).run("go").output) == "got a long result"


class Custom:
    name = "custom"

    def __init__(self, offline):
        self.offline, self.calls = offline, 0

    async def complete(self, request):
        self.calls += 1
        return Reply({"role": "assistant", "content": "mine"}, Usage(1, 1))


@pytest.mark.parametrize(("offline", "calls"), [(False, 1), (True, 2)])
def test_a_custom_model_is_recorded_unless_it_is_offline(record, replay, path, offline, calls):
    model = Custom(offline)
    for under in (record, replay):
        assert under(lambda: Agent("a", model=model).run("go").output) == "mine"

    assert (model.calls, path.exists()) == (calls, not offline)


def test_model_swaps_every_agents_model(record, server, path):
    record(ask("go"), model="vendor/other")

    assert server.requests[0]["model"] == "vendor/other"
    assert re.search(r"model: vendor/other\n", path.read_text())
