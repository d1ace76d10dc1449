"""Replies and pieces that come within a few steps of the event loop are seen in the same way in a replay."""

import asyncio
import random

import pytest

from agentroute import Agent, EventText, Usage
from agentroute.models.base import Reply, assistant_message
from agentroute_harness import use_cassette


class QuickModel:
    """Its latency is a random number of steps of the loop."""

    name = "quick"

    def __init__(self, seed):
        self._rolls = random.Random(seed)

    async def complete(self, request):
        for word in "abcd":
            for _ in range(self._rolls.choice([0, 1, 2, 3, 8, 25])):
                await asyncio.sleep(0)
            if request.on_text:
                request.on_text(word)
        return Reply(assistant_message("abcd"), Usage(1, 1, 1e-6))


async def guarding_a_stream(agent):
    guard = asyncio.create_task(agent.arun("guard"))
    seen = [guard.done() async for event in agent.stream("story") if isinstance(event, EventText)]
    await guard
    return seen


async def taking_what_is_done(agent):
    waiting = {asyncio.create_task(agent.arun(prompt), name=prompt) for prompt in "12345"}
    batches = []
    while waiting:
        done, waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
        batches.append({task.get_name() for task in done})
    return batches


@pytest.mark.parametrize("code", [guarding_a_stream, taking_what_is_done])
def test_the_replay_gives_what_the_recording_did(code, tmp_path):
    for seed in range(60):
        results = []
        for mode in ("missing", "none"):
            with use_cassette(tmp_path / f"{seed}.yaml", record=mode):
                results.append(asyncio.run(code(Agent("a", model=QuickModel(seed)))))

        assert results[0] == results[1], seed
