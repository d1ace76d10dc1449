from langchain.agents import create_agent

from . import MODEL, get_weather


def ask(instructions, question):
    agent = create_agent(model=f"openai:{MODEL}", tools=[get_weather], system_prompt=instructions)
    return agent.invoke({"messages": [{"role": "user", "content": question}]})["messages"][-1].text
