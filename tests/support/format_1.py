"""The program behind tests/replay/format_1.yaml. That file is never recorded again: it must keep opening."""

from agentroute import Agent, ErrorModel, Image, Memory, tool


@tool(recorded=True, parameters={"type": "object"}, description="Refund an order.")
def refund(order):
    return f"receipt for {order}: {Agent('clerk', model='small').run('Write a receipt.')}"


def exercise():
    agent = Agent(
        "support",
        model=["main", "spare"],
        instructions="Be kind.\nBe brief.",
        tools=[refund],
        memory=Memory(),
        settings={"temperature": 0.5},
    )
    plain = Agent("plain", model="main")
    outputs = [agent.run("Refund order 7.").output, agent.run("Thanks! ").output]
    outputs.append(plain.run(["What is this?", Image(b"\x89PNG" + bytes(range(256)))]).output)
    for prompt in ("Go on forever.", "Too long."):
        try:
            plain.run(prompt)
        except ErrorModel as error:
            outputs.append(error.kind)
    return outputs
