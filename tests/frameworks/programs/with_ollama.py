from ollama import chat

from . import get_weather


def ask(instructions, question):
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": question}]
    while True:
        messages.append(message := chat(model="qwen3", messages=messages, tools=[get_weather]).message)
        if not message.tool_calls:
            return message.content
        for call in message.tool_calls:
            result = get_weather(**call.function.arguments)
            messages.append({"role": "tool", "tool_name": call.function.name, "content": result})
