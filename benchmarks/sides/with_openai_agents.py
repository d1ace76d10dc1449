from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool, set_tracing_disabled
from openai import AsyncOpenAI
from peer import blocking, recorder
from workload import INSTRUCTIONS, KEY, MAX_TURNS, MODEL, TOOLS, URL

set_tracing_disabled(True)
model = OpenAIChatCompletionsModel(MODEL, AsyncOpenAI(base_url=URL, api_key=KEY))
agent = Agent(name="clerk", model=model, instructions=INSTRUCTIONS, tools=list(map(function_tool, TOOLS)))


async def arun(prompt: str) -> str:
    return (await Runner.run(agent, prompt, max_turns=MAX_TURNS)).final_output


run = blocking(arun)
cassette = cassette_for_test = recorder("httpx2")
