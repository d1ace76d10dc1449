import json

import litellm

from . import MODEL, WEATHER_TOOL, get_weather


def ask(instructions, question):
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": question}]
    tools = [{"type": "function", "function": WEATHER_TOOL}]
    while True:
        message = (
            litellm.completion(model=f"openai/{MODEL}", messages=messages, tools=tools).choices[0].message
        )
        if not message.tool_calls:
            return message.content
        messages.append(message)
        for call in message.tool_calls:
            result = get_weather(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
