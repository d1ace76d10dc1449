from agents import Agent, Runner, function_tool

from . import MODEL, get_weather


def ask(instructions, question):
    agent = Agent(
        name="Assistant", model=MODEL, instructions=instructions, tools=[function_tool(get_weather)]
    )
    return Runner.run_sync(agent, question).final_output
