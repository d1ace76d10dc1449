from collections.abc import Callable
from contextlib import nullcontext

from workload import INSTRUCTIONS, KEY, MAX_TURNS, MODEL, TOOLS

from agentroute import Agent


def make_agent(tools: list[Callable[..., str]]) -> Agent:
    return Agent(
        "clerk", model=MODEL, instructions=INSTRUCTIONS, tools=tools, max_turns=MAX_TURNS, api_key=KEY
    )


agent = make_agent(TOOLS)


def run(prompt: str) -> str:
    return agent.run(prompt).output


async def arun(prompt: str) -> str:
    return (await agent.arun(prompt)).output


cassette_for_test = nullcontext  # The plugin gives each test its cassette.
