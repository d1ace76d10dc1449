"""A dozen cheap calls to OpenRouter, which check what no loopback server can: `make test-live`.

It needs OPENROUTER_API_KEY. Each reply is capped at 2,000 tokens, nothing is retried, and no call starts
after 16 calls or $0.25.
"""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable
from dataclasses import replace

from pydantic import BaseModel, Field

from agentroute import Agent, ErrorModel, EventText, Memory, Message, Reply, Request, Usage, resolve_model
from agentroute.models.base import ToolSchema, assistant_message, requested_call
from agentroute.models.endpoints import KEY_VARIABLES

CLAUDE = "anthropic/claude-haiku-5.5"
GPT = "openai/gpt-5.4-mini"
GEMINI = "google/gemini-3.5-flash-lite"
MISTRAL = "mistralai/ministral-8b-2512"

MOST_TOKENS = 2000
MOST_CALLS = 16
MOST_USD = 0.25


class CapReached(Exception):
    """The checks have made as many calls, or spent as much, as they may."""


class Meter:
    """Counts the calls and the cost of one run of the checks, for all the models that it hands out."""

    def __init__(self) -> None:
        self.calls = 0
        self.usage = Usage()

    def model(self, name: str) -> MeteredModel:
        return MeteredModel(name, self)


class MeteredModel:
    """A model that keeps to the caps."""

    def __init__(self, name: str, meter: Meter) -> None:
        self.name = name
        self._meter = meter

    async def complete(self, request: Request) -> Reply:
        meter = self._meter
        if meter.calls >= MOST_CALLS or meter.usage.total_cost_usd >= MOST_USD:
            raise CapReached(f"not run, at the cap of {MOST_CALLS} calls or ${MOST_USD}")
        meter.calls += 1
        capped = replace(request, settings={**request.settings, "max_tokens": MOST_TOKENS})
        try:
            async with asyncio.timeout(120):
                reply = await resolve_model(self.name).complete(capped)
        except ErrorModel as error:
            meter.usage.add(error.usage)
            error.transient = False
            raise
        meter.usage.add(reply.usage)
        return reply


class Stay(BaseModel):
    nights: int = Field(gt=0, le=30)


def nights_between(days: tuple[int, int]) -> int:
    """Count the nights between a day of arrival and a day of departure."""
    return days[1] - days[0]


NIGHTS = "I arrive on day 12 and leave on day 16. How many nights is that?"
USE_TOOLS = "Always use a tool for arithmetic."


async def a_reply_reports_its_cost(meter: Meter) -> None:
    await Agent("plain", model=meter.model(CLAUDE)).arun("Say hello.")
    assert meter.usage.cost, "no cost was reported"


async def a_reply_streams(meter: Meter) -> None:
    events = [event async for event in Agent("stream", model=meter.model(GPT)).stream("Count to five.")]
    text = "".join(event.text for event in events if isinstance(event, EventText))
    assert events[-1].result and text == events[-1].result.output, "the pieces are not the whole"


async def claude_takes_a_type_with_bounds(meter: Meter) -> None:
    result = await Agent("typed", model=meter.model(CLAUDE), output=Stay, retries=0).arun(NIGHTS)
    assert result.output.nights == 4, result.output


async def claude_writes_a_dict(meter: Meter) -> None:
    agent = Agent("dict", model=meter.model(CLAUDE), output=dict[str, int], retries=0)
    assert (await agent.arun("Map two animals to their number of legs.")).output, "the dict is empty"


async def claude_takes_back_its_reasoning_until_the_instructions_change(meter: Meter) -> None:
    agent = Agent(
        "reasoning",
        model=meter.model(CLAUDE),
        instructions=USE_TOOLS,
        tools=[nights_between],
        settings={"reasoning": {"effort": "low"}},
        memory=Memory(),
    )
    result = await agent.arun(NIGHTS)
    assert any(message["role"] == "tool" for message in result.messages), "no tool was called"
    agent.instructions = "Be brief."
    await agent.arun("Thank you.")


async def gemini_takes_a_tuple_and_its_own_signature(meter: Meter) -> None:
    agent = Agent("tools", model=meter.model(GEMINI), instructions=USE_TOOLS, tools=[nights_between])
    result = await agent.arun(NIGHTS)
    assert any(message["role"] == "tool" for message in result.messages), "no tool was called"


async def mistral_takes_another_models_broken_call(meter: Meter) -> None:
    call = requested_call("functions.add:0", "add", "{'a': 1}")
    messages: list[Message] = [
        {"role": "user", "content": "Add 1 and 2."},
        assistant_message(None, [call]),
        {"role": "tool", "tool_call_id": call["id"], "content": "Not run: invalid arguments."},
        {"role": "user", "content": "Never mind. Say goodbye."},
    ]
    await meter.model(MISTRAL).complete(Request("", messages))


async def claude_and_gpt_take_a_tool_that_is_a_union(meter: Meter) -> None:
    choices = [{"properties": {name: {"type": "string"}}, "required": [name]} for name in ("id", "title")]
    tool = ToolSchema(name="find", description="Find a page.", parameters={"anyOf": choices})
    for name in (CLAUDE, GPT):
        await meter.model(name).complete(Request("", [{"role": "user", "content": "Say hello."}], [tool]))


CHECKS: list[Callable[[Meter], Awaitable[None]]] = [
    a_reply_reports_its_cost,
    a_reply_streams,
    claude_takes_a_type_with_bounds,
    claude_writes_a_dict,
    claude_takes_back_its_reasoning_until_the_instructions_change,
    gemini_takes_a_tuple_and_its_own_signature,
    mistral_takes_another_models_broken_call,
    claude_and_gpt_take_a_tool_that_is_a_union,
]


async def main() -> int:
    """Run every check, and give the exit code: 0 if all passed, 1 if any failed, 2 if none could run."""
    if os.environ.get("CI") or not any(map(os.environ.get, KEY_VARIABLES)):
        print("These checks spend money. They need OPENROUTER_API_KEY, and do not run where CI is set.")
        return 2
    meter, failures = Meter(), 0
    for check in CHECKS:
        claim = check.__name__.replace("_", " ")
        try:
            await check(meter)
        except Exception as error:
            failures += 1
            print(f"FAILED  {claim}: {type(error).__name__}: {error}")
        else:
            print(f"passed  {claim}")
    print(f"{meter.calls} calls, ${meter.usage.total_cost_usd:.4f}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
