import asyncio

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai import OpenAI

from . import MODEL, get_weather


def ask(instructions, question):
    async def main():
        agent = FunctionAgent(tools=[get_weather], llm=OpenAI(model=MODEL), system_prompt=instructions)
        return str(await agent.run(question))

    return asyncio.run(main())
