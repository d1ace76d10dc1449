"""Any change to a request is a miss that names the change."""

import uuid
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

import httpx
import pytest
from pydantic import BaseModel

from agentroute import Agent, Context, HistorySlidingWindow, Image, Memory, recorded, tool
from agentroute_harness import ErrorCassetteMiss, UnplayedWarning, use_cassette
from tests.support.server import call


def nights(first: int = 12) -> int:
    """Count the nights."""
    return 4


def nights_as_text(first: str = "12") -> int:
    return 4


def weather() -> str:
    return "sun"


class Answer(BaseModel):
    text: str


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"instructions": "Be kind."}, "The instructions changed:\n    Be [-brief-]{+kind+}."),
        ({"instructions": "Be  brief."}, "Be[- -]{+  +}brief."),
        ({"model": "other"}, "The model changed:\n    [-m-]{+other+}"),
        ({"model": ["m", "spare"]}, "m{+, spare+}"),
        ({"settings": {"temperature": 0}}, "The setting temperature changed:\n    [-(not set)-]{+0+}"),
        ({"tools": [nights, weather]}, "Tool weather was added."),
        ({"tools": []}, "Tool nights was removed."),
        ({"tools": [tool(nights, description="Count the days.")]}, "Count the [-nights-]{+days+}."),
        (
            {"tools": [tool(nights_as_text, name="nights", description="Count the nights.")]},
            "schema of tool nights",
        ),
        ({"output": Answer}, "Tool final_answer was added."),
    ],
)
def test_a_changed_agent(using, record, miss, change, expected):
    agent = using(nights)
    record(lambda: agent.run("How long?"))

    message = miss(lambda: replace(agent, **change).run("How long?"))

    assert expected in message
    assert message.startswith("helper, turn 1, is not in ")
    assert message.endswith("(2 calls, about $0.002)")
    assert len(message.splitlines()) <= 5


def test_a_changed_tool_result(using, record, miss):
    results = iter([4, 5])
    agent = using(tool(lambda: next(results), name="nights"))
    record(lambda: agent.run("How long?"))

    message = miss(lambda: agent.run("How long?"))

    assert "turn 2" in message
    assert "The result of tool nights changed:\n    [-4-]{+5+}\n" in message
    assert message.endswith("(1 call, about $0.001)")


def test_a_changed_output_schema(server, record, miss):
    server.answer = '{"value": [1]}'
    record(lambda: Agent("a", model="m", output=list[int]).run("go"))

    assert "[-integer-]{+number+}" in miss(lambda: Agent("a", model="m", output=list[float]).run("go"))


def test_a_changed_prompt_is_compared_with_the_nearest(record, miss):
    agent = Agent("a", model="m")
    record(lambda: [agent.run(prompt) for prompt in ("Tell me about cats", "Book a flight to Oslo", "Hi")])

    assert "Book a flight to [-Oslo-]{+Rome+}" in miss(lambda: agent.run("Book a flight to Rome"))


def test_a_changed_image(record, miss):
    agent = Agent("a", model="m")
    record(lambda: agent.run(["See", Image(b"\x89PNG one")]))

    assert "The prompt changed:\n    See\\n[image_url [-" in miss(
        lambda: agent.run(["See", Image(b"\x89PNG two")])
    )


def test_a_changed_history(record, miss):
    def chat(history):
        agent = Agent("a", model="m", memory=Memory(), history=history)
        return [agent.run(prompt) for prompt in ("one", "two")]

    record(lambda: chat(None))

    assert "The history changed from 2 messages to 0." in miss(lambda: chat(HistorySlidingWindow(0)))


def test_a_message_edited_in_place(server, record, miss):
    wording = iter(["first", "second"])

    def rewrite(ctx: Context) -> str:
        ctx.messages[0]["content"] = next(wording)
        return "done"

    agent = Agent("a", model="m", tools=[rewrite])
    server.script(call("rewrite"), "ok")
    record(lambda: agent.run("go"))

    assert "[-first-]{+second+}" in miss(lambda: agent.run("go"))


def test_one_word_in_a_long_text_gives_a_short_diff(record, miss):
    words = [f"word{number}" for number in range(50_000)]
    record(lambda: Agent("a", model="m", instructions=" ".join(words)).run("go"))
    words[30_000] = "changed"

    message = miss(lambda: Agent("a", model="m", instructions=" ".join(words)).run("go"))

    assert "…word29996 word29997 word29998 word29999 [-word30000-]{+changed+} word30001" in message
    assert len(message.splitlines()[2]) < 120


def test_recorded_once_and_asked_twice(record, miss):
    agent = Agent("a", model="m")
    record(lambda: agent.run("go"))

    assert "asked more often than the 1 time it was recorded" in miss(
        lambda: [agent.run("go"), agent.run("go")]
    )


def test_a_new_agent(record, miss):
    record(lambda: Agent("a", model="m").run("go"))

    assert "This run of b is new" in miss(lambda: Agent("b", model="n").run("other"))


def test_a_caught_miss_still_fails_the_block(path, server):
    with pytest.raises(ErrorCassetteMiss, match="no cassette yet"), use_cassette(path):
        try:
            Agent("a", model="m").run("go")
        except Exception:
            fallback = "sorry"
    assert fallback == "sorry"


def test_a_sub_agents_miss_is_not_reported_to_the_model(using, record, miss):
    inner = Agent("inner", model="m", instructions="Old.")
    agent = using(inner.as_tool(on_error="report"), args={"prompt": "hi"})
    record(lambda: agent.run("go"))
    inner.instructions = "New."

    assert miss(lambda: agent.run("go")).startswith("inner, turn 1,")


def test_a_fresh_uuid_suggests_recorded_and_replays_with_it(using, record, replay, miss):
    def new_id() -> str:
        return f"ticket {uuid.uuid4()}"

    record(lambda: using(new_id).run("go"))
    assert "looks like a UUID, new on each run: mark new_id with recorded=True" in miss(
        lambda: using(new_id).run("go")
    )

    agent = using(tool(new_id, recorded=True))
    assert "has no recorded result" in miss(lambda: agent.run("go"))
    first = record(lambda: agent.run("go").output)
    assert replay(lambda: agent.run("go").output) == first


def test_a_time_suggests_the_ignore_pattern_that_cures_it(record, replay, miss):
    def run(moment):
        return Agent("a", model="m", instructions=f"It is {moment}.").run(f"at {moment.isoformat()}").output

    then = datetime(2026, 5, 1, 9, 30, 15, 123)
    now = then + timedelta(minutes=7)
    first = record(lambda: run(then))

    pattern = miss(lambda: run(now)).split('ignore=[r"')[1].split('"]')[0]

    assert replay(lambda: run(now), ignore=[pattern]) == first


def test_key_host_streaming_and_timing_play_no_part(server, record, replay):
    record(lambda: Agent("a", model="m", base_url=server.url, api_key="first-key-123").run("go"))
    elsewhere = Agent("renamed", model="m", base_url="http://127.0.0.1:9/v1", settings={"timeout": 1})

    assert replay(lambda: elsewhere.run("go").output) == "echo: go"


@pytest.mark.parametrize("is_in_tool", [False, True])
@pytest.mark.parametrize("kind", ["function", "request"])
def test_a_function_or_request_that_is_no_longer_made_is_reported(
    server, using, record, replay, kind, is_in_tool
):
    post = partial(httpx.post, f"{server.url}/audit", json={"messages": [{"role": "user", "content": "x"}]})
    to_do = [recorded(lambda: 1) if kind == "function" else post]

    def audit() -> str:
        for step in to_do:
            step()
        return "ok"

    run = partial(using(audit).run, "go") if is_in_tool else audit
    record(run, record_hosts=["127.0.0.1"])
    replay(run, record_hosts=["127.0.0.1"])
    to_do.clear()

    with pytest.warns(UnplayedWarning, match="1 unplayed call"):
        replay(run, record_hosts=["127.0.0.1"])
    record(run, record_hosts=["127.0.0.1"])
    replay(run, record_hosts=["127.0.0.1"])


def test_unplayed_recordings_are_reported(record, replay):
    agent = Agent("a", model="m")
    record(lambda: [agent.run("one"), agent.run("two")])

    with pytest.warns(UnplayedWarning, match="1 unplayed call"):
        replay(lambda: agent.run("two"))
