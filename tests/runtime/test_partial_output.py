"""A typed answer that streams as it fills in."""

import json
import threading

import pytest
from pydantic import BaseModel

from agentroute import Agent, EventOutput, EventRestart, Reply
from tests.support.server import call, say, sse


class Stay(BaseModel):
    city: str
    nights: int


ANSWER = '{"city": "Vila Real", "nights": 120}'
STEPS = [{"city": ""}, {"city": "Vila "}, {"city": "Vila Real"}, {"city": "Vila Real", "nights": 120}]


def count() -> int:
    return 4


def in_pieces(arguments, size):
    deltas = [{"index": 0, "id": "call_1", "function": {"name": "final_answer", "arguments": ""}}]
    deltas += [
        {"index": 0, "function": {"arguments": arguments[at : at + size]}}
        for at in range(0, len(arguments), size)
    ]
    chunks = [{"choices": [{"index": 0, "delta": {"tool_calls": [delta]}}]} for delta in deltas]
    return sse(*chunks, {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]})


async def outputs(agent):
    events = [event async for event in agent.stream("go")]
    kept = [event for event in events if isinstance(event, EventOutput | EventRestart)]
    return [getattr(event, "output", "restart") for event in kept]


@pytest.mark.parametrize(
    "reply",
    [
        ANSWER,
        f"```json\n{ANSWER}\n```",
        f"<think>{{}}</think>{ANSWER}",
        in_pieces(ANSWER, 1),
        in_pieces(ANSWER, 9),
    ],
    ids=["text", "fenced", "after thinking", "call by the letter", "call in pieces"],
)
async def test_the_events_are_the_same_however_the_answer_arrives(server, reply):
    server.script(call("count"), reply)

    assert await outputs(Agent("a", model="m", output=Stay, tools=[count])) == STEPS


async def test_a_part_is_shown_before_the_rest_has_been_sent(server):
    seen = threading.Event()
    stream = in_pieces(ANSWER, 22)
    pieces = stream.body

    def slowly():
        yield from pieces[:2]
        assert seen.wait(30)
        yield from pieces[2:]

    stream.body = slowly()
    server.script(stream)

    async for event in Agent("a", model="m", output=Stay, tools=[count]).stream("go"):
        if event == EventOutput({"city": "Vila Real"}):
            seen.set()

    assert event.result.output == Stay(city="Vila Real", nights=120)


async def test_a_list_is_shown_without_its_wrapper_and_text_has_no_such_events(server):
    server.script('{"value": [10, 20]}', '{"a": 1}')

    assert await outputs(Agent("a", model="m", output=list[int])) == [[10], [10, 20]]
    assert await outputs(Agent("a", model="m")) == []


@pytest.mark.parametrize(
    "wrong",
    [call("final_answer", nights=1), say(None, ("final_answer", {"nights": 1}), ("count", {}))],
    ids=["invalid", "not alone"],
)
async def test_what_is_not_the_answer_is_taken_back(server, wrong):
    server.script(wrong, in_pieces(ANSWER, 5))

    assert await outputs(Agent("a", model="m", output=Stay, tools=[count])) == [
        {"nights": 1},
        "restart",
        *STEPS,
    ]


async def test_a_long_answer_gives_far_fewer_events_than_it_has_words():
    words = ["word"] * 20_000

    class Wordy:
        name = "wordy"

        async def complete(self, request):
            return Reply({"role": "assistant", "content": json.dumps({"value": words})})

    shown = await outputs(Agent("a", model=Wordy(), output=list[str]))

    assert shown[-1] == words
    assert 100 < len(shown) < 600
