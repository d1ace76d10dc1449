"""The package called agentroute on PyPI, which is another project."""

from peer import blocking, recorder
from workload import INSTRUCTIONS, KEY, MAX_TURNS, MODEL, TOOLS, URL

from agentroute import Agent, resolve_model

model = resolve_model(MODEL, api_key=KEY, base_url=URL)
agent = Agent("clerk", model=model, instructions=INSTRUCTIONS, tools=TOOLS, max_turns=MAX_TURNS)


async def arun(prompt: str) -> str:
    return (await agent.arun(prompt)).output


run = blocking(arun)
cassette = cassette_for_test = recorder("httpx")
