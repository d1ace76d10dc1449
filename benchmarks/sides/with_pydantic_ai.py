from openai import AsyncOpenAI
from peer import blocking, recorder
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from workload import INSTRUCTIONS, KEY, MODEL, TOOLS, URL

# It sends no telemetry unless it is instrumented.
provider = OpenAIProvider(openai_client=AsyncOpenAI(base_url=URL, api_key=KEY))
agent = Agent(OpenAIChatModel(MODEL, provider=provider), name="clerk", instructions=INSTRUCTIONS, tools=TOOLS)


async def arun(prompt: str) -> str:
    return (await agent.run(prompt)).output


run = blocking(arun)
cassette = cassette_for_test = recorder("httpx2")
