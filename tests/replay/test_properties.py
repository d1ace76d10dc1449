"""Any conversation replays as it was recorded, and any change to a request is a miss."""

import asyncio
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentroute import Agent, Reply, Tool, Usage
from agentroute_harness import ErrorCassetteMiss, use_cassette

AWKWARD = [
    *"\n\r\t :#-'\"\\&*!|>%{}[]\x00\x85\u2028\ufeff\ud800é😀",
    "- ",
    "\n...\n",
    "null",
    "1e3",
    "&a ",
    "*a ",
    "!json ",
]
texts = st.lists(st.sampled_from(AWKWARD) | st.text(st.characters(), max_size=6), max_size=6).map("".join)
words = texts.filter(bool)


@dataclass(frozen=True)
class Conversation:
    instructions: str
    prompt: str
    description: str
    results: tuple[str, ...]
    said: str
    model: str = "m"
    stop: str = ""

    @property
    def name(self):
        return self.model

    async def complete(self, request):
        turn = len(request.messages) // 2
        message = {"role": "assistant", "content": self.said, "reasoning_details": [{"text": self.said}]}
        if turn < len(self.results):
            function = {"name": "look", "arguments": "{}"}
            message["tool_calls"] = [{"id": self.said, "type": "function", "function": function}]
        await asyncio.sleep(0)
        return Reply(message, Usage(1, 1, 1e-7))

    async def play(self, session, pauses=0):
        results = iter(self.results)

        async def look():
            for _ in range(pauses):
                await asyncio.sleep(0)
            return next(results)

        tool = Tool(look, description=self.description, parameters={"type": "object"})
        agent = Agent(
            "a", model=self, instructions=self.instructions, tools=[tool], settings={"stop": [self.stop]}
        )
        return (await agent.arun(self.prompt, session_id=str(session))).messages


conversations = st.builds(
    Conversation,
    st.just("same") | texts,
    st.just("same") | texts,
    texts,
    st.lists(texts, max_size=3).map(tuple),
    texts.filter(str.strip),  # A blank reply is asked for again.
)


def under(path, mode, plays):
    async def together():
        return await asyncio.gather(*plays)

    with use_cassette(path, record=mode):
        return asyncio.run(together())


@given(st.lists(conversations, min_size=1, max_size=4), st.randoms(use_true_random=False))
def test_any_conversations_replay_equal_in_any_interleaving(talks, rolls):
    order = rolls.sample(range(len(talks)), len(talks))
    pauses = [rolls.randint(0, 3) for _ in range(2 * len(talks))]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "c.yaml")
        live = under(path, "missing", [talk.play(n, pauses.pop()) for n, talk in enumerate(talks)])
        silent = [replace(talk, said="not from the cassette") for talk in talks]
        replayed = under(path, "none", [silent[n].play(n, pauses.pop()) for n in order])

    assert replayed == [live[n] for n in order]


@given(
    conversations,
    st.sampled_from(["instructions", "prompt", "description", "results", "model", "stop"]),
    words,
    st.data(),
)
def test_any_single_change_is_a_miss(talk, part, insertion, data):
    def edited(text):
        at = data.draw(st.integers(0, len(text)))
        return text[:at] + insertion + text[at:]

    talk = replace(talk, results=(*talk.results, "last"))
    if part == "results":
        results = list(talk.results)
        at = data.draw(st.integers(0, len(results) - 1))
        results[at] = edited(results[at])
        changed = replace(talk, results=tuple(results))
    else:
        changed = replace(talk, **{part: edited(getattr(talk, part))})

    with tempfile.TemporaryDirectory() as folder:
        under(Path(folder, "c.yaml"), "missing", [talk.play(0)])
        with pytest.raises(ErrorCassetteMiss) as raised:
            under(Path(folder, "c.yaml"), "none", [changed.play(0)])
    assert len(str(raised.value).splitlines()) <= 5
