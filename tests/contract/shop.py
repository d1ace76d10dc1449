"""One application, written three ways: with our Agent, the sync openai SDK and the async one."""

import asyncio
import dataclasses
import json
import os
from contextlib import nullcontext
from pathlib import Path

import httpx2
import openai

from agentroute import Agent, ErrorModel
from agentroute_harness import Faults

SOURCES = ("agent", "sync_sdk", "async_sdk")
TASKS = ("one_tool", "parallel", "odd_result", "odd_name", "sub_agent", "streamed", "rejected", "faulted")


def look_up(text: str) -> str:
    """Find an order."""
    return f"{text} has shipped"


def run_ci(text: str) -> str:
    """Run the tests."""
    return "Not run: 3 tests. Passed: 9."


def final_answer(text: str) -> str:
    """File the report."""
    return "filed"


def consult(text: str) -> str:
    """Ask a colleague."""
    return Agent("colleague", model="m").run(text).output


TOOLS = {tool.__name__: tool for tool in (look_up, run_ci, final_answer, consult)}
PARAMETERS = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
SCHEMAS = [{"type": "function", "function": {"name": name, "parameters": PARAMETERS}} for name in TOOLS]


def agent(task):
    clerk = Agent("clerk", model="m", tools=list(TOOLS.values()))

    async def streamed():
        return "".join([event.text async for event in clerk.stream(task) if hasattr(event, "text")])

    return asyncio.run(streamed()) if task == "streamed" else clerk.run(task).output


def sync_sdk(task):
    messages = [{"role": "user", "content": task}]
    with openai.OpenAI(**_options(httpx2.Client)) as client:
        while True:
            if task == "streamed":
                with client.chat.completions.stream(**_request(messages)) as stream:
                    completion = stream.get_final_completion()
            else:
                completion = client.chat.completions.create(**_request(messages))
            if not _use_tools(completion, messages):
                return completion.choices[0].message.content


def async_sdk(task):
    async def converse():
        messages = [{"role": "user", "content": task}]
        async with openai.AsyncOpenAI(**_options(httpx2.AsyncClient)) as client:
            while True:
                if task == "streamed":
                    async with client.chat.completions.stream(**_request(messages)) as stream:
                        completion = await stream.get_final_completion()
                else:
                    completion = await client.chat.completions.create(**_request(messages))
                if not await asyncio.to_thread(_use_tools, completion, messages):
                    return completion.choices[0].message.content

    return asyncio.run(converse())


def serve(name):
    """Do the task that `name`, as in "sync_sdk-parallel", stands for."""
    source, task = name.split("-")
    with Faults().rate_limit(at=2, retry_after=20) if task == "faulted" else nullcontext():
        try:
            return globals()[source](task)
        except (ErrorModel, openai.BadRequestError):
            return "sorry"


def write_down(name, output, trace):
    """Leave what a run gave, and its whole trace, for the test to compare."""
    runs = [dataclasses.asdict(run) for run in trace.runs]
    seen = {"output": output, "runs": runs, "offered": sorted(trace.offered)}
    Path(os.environ["SHOP_NOTES"], f"{name}.json").write_text(json.dumps(seen))
    return True


def _options(http_client):
    # Loading the certificates would take longer than all the rest, and loopback needs none.
    return {
        "base_url": os.environ["AGENTROUTE_BASE_URL"],
        "api_key": "-",
        "http_client": http_client(verify=False),
    }


def _request(messages):
    strict = [tool | {"function": tool["function"] | {"strict": True}} for tool in SCHEMAS]
    return {"model": "m", "messages": messages, "tools": strict}


def _use_tools(completion, messages):
    calls = completion.choices[0].message.tool_calls or []
    asked = [
        {"id": call.id, "type": "function", "function": {"name": f.name, "arguments": f.arguments}}
        for call in calls
        for f in [call.function]
    ]
    messages.append({"role": "assistant", "content": None, "tool_calls": asked})
    for call in calls:
        result = TOOLS[call.function.name](**json.loads(call.function.arguments))
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
    return bool(calls)
