"""The agent as a plain loop over the openai SDK."""

import inspect
import json
from collections.abc import Callable
from typing import Any

from openai import OpenAI
from pydantic import TypeAdapter
from workload import INSTRUCTIONS, KEY, MODEL, TOOLS, URL


def _schema(tool: Callable[..., str]) -> Any:
    parameters = TypeAdapter(tool).json_schema()
    function = {"name": tool.__name__, "description": inspect.getdoc(tool), "parameters": parameters}
    return {"type": "function", "function": function}


_client = OpenAI(base_url=URL, api_key=KEY)
_schemas = list(map(_schema, TOOLS))
_by_name = {tool.__name__: tool for tool in TOOLS}


def run(prompt: str) -> str:
    messages: list[Any] = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": prompt}]
    while True:
        completion = _client.chat.completions.create(model=MODEL, messages=messages, tools=_schemas)
        reply = completion.choices[0].message
        if not reply.tool_calls:
            return reply.content
        messages.append(reply.model_dump(exclude_none=True))
        for call in reply.tool_calls:
            result = _by_name[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
