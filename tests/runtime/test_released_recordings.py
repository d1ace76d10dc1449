"""Requests that are now adapted for their provider still match what version 0.1.0 recorded of them.

That version wrote the cassettes in `released/`. They are never recorded again.
"""

from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel, ConfigDict, Field, Json

from agentroute import Agent, ErrorModel, EventText, HistorySlidingWindow, Memory
from agentroute_harness import use_cassette

CLAUDE = "claude-sonnet-4"
CONDITION = {"if": {"properties": {"n": {"const": 1, "title": "N"}}}, "then": {"required": ["p"]}}


class Stay(BaseModel):
    nights: int = Field(gt=0)


class Tree(BaseModel):
    kids: list["Tree"]


class Cat(BaseModel):
    kind: Literal["cat"]


class Dog(BaseModel):
    kind: Literal["dog"]
    t: Tree | None = None


class Odd(BaseModel):
    model_config = ConfigDict(json_schema_extra=CONDITION)
    p: Cat | Dog = Field(discriminator="kind")
    j: Json[Stay] | None = None
    title: str = ""
    d: dict[int, Stay] = {}


def dist(start: tuple[float, float], odd: Odd | None = None) -> float:
    return sum(start)


def released(name):
    return use_cassette(Path(__file__).parent / "released" / f"{name}.yaml", record="none")


OWN_SERVER = {"base_url": "http://127.0.0.1:9/v1", "settings": {"provider": {"zdr": True}, "max_tokens": 9}}
RUNS = {
    "typed": ({"output": Stay}, Stay(nights=2)),
    "tree": ({"output": Tree}, Tree(kids=[])),
    "odd": ({"output": Odd}, Odd(p=Cat(kind="cat"))),
    "rescue": ({"output": Stay, "tools": [dist], "parallel_tools": False}, Stay(nights=2)),
    "broken": ({"tools": [dist]}, "ok"),
    "think": ({"model": "m", "tools": [dist]}, "ok"),
    "settings": ({"model": "gpt-5", **OWN_SERVER}, "ok"),
    "fallback": ({"model": [CLAUDE, "mistral-large"], "tools": [dist]}, "ok"),
    "malformed": ({"model": [CLAUDE, "gpt-4o"]}, "ok"),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_replays(name):
    options, output = RUNS[name]
    with released(name):
        assert Agent("a", **{"model": CLAUDE} | options).run("x").output == output


def test_a_window_over_signed_reasoning_replays():
    with released("window"):
        agent = Agent("a", model=CLAUDE, memory=Memory(), history=HistorySlidingWindow(2))
        assert [agent.run(prompt).output for prompt in "abc"] == ["1", "2", "3"]


def test_a_recorded_empty_reply_is_not_asked_for_again():
    with released("empty"), pytest.raises(ErrorModel, match="neither text nor"):
        Agent("a", model=CLAUDE).run("x")


async def test_a_stream_replays():
    with released("stream"):
        events = [event async for event in Agent("a", model=CLAUDE, tools=[dist]).stream("x")]

    assert "".join(event.text for event in events if isinstance(event, EventText)) == "all done here"
