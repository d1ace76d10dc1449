from pydantic_ai import Agent

from . import MODEL, get_weather


def ask(instructions, question):
    agent = Agent(f"openai:{MODEL}", instructions=instructions, tools=[get_weather])
    return agent.run_sync(question).output
