from smolagents import CodeAgent, OpenAIModel, tool

from . import ANSWER, MODEL, get_weather

STEPS = [
    "Thought: I will look.\n<code>\nprint(get_weather('Lisbon'))\n</code>",
    f"Thought: I know.\n<code>\nfinal_answer({ANSWER!r})\n</code>",
]
RUNS = 2  # The code's output goes back to the model as a user's message, and each of those begins a run.


def ask(instructions, question, weather=get_weather):
    agent = CodeAgent(
        tools=[tool(weather)], model=OpenAIModel(MODEL), instructions=instructions, verbosity_level=-1
    )
    return str(agent.run(question))
