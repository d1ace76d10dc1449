"""A FastAPI service with an agent loop on the openai SDK. It knows nothing of agentroute."""

import json

from fastapi import FastAPI
from openai import AsyncOpenAI
from pydantic import BaseModel

from . import MODEL, WEATHER_TOOL, get_weather

app = FastAPI()
client = AsyncOpenAI()


class Query(BaseModel):
    instructions: str
    question: str


@app.post("/ask")
async def ask(query: Query) -> str:
    messages = [
        {"role": "system", "content": query.instructions},
        {"role": "user", "content": query.question},
    ]
    tools = [{"type": "function", "function": WEATHER_TOOL}]
    while True:
        completion = await client.chat.completions.create(model=MODEL, messages=messages, tools=tools)
        messages.append(message := completion.choices[0].message)
        if not message.tool_calls:
            return message.content
        for call in message.tool_calls:
            result = get_weather(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
