"""For each wire API: what its server says, and an agent loop written with the real SDK."""

import asyncio
import json
from itertools import count

import anthropic
import httpx2
import openai

from tests.replay.http.clients import TLS
from tests.support.server import Raw, say

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
_ids = count(1)


def client(kind, server, key="test-key", **options):
    is_async = kind.__name__.startswith("Async")
    http = (httpx2.AsyncClient if is_async else httpx2.Client)(verify=TLS)
    url = server.url.removesuffix("/v1") if "Anthropic" in kind.__name__ else server.url
    return kind(base_url=url, api_key=key, http_client=http, **options)


def named_events(events):
    lines = [f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events]
    return Raw(lines, content_type="text/event-stream")


def fours(text):
    return [text[at : at + 4] for at in range(0, len(text), 4)]


class Api:
    """`ask` gives the text, the tool calls as (id, arguments), and the messages to add to the history."""

    def __init__(self, server):
        self.server = server
        self.events = []

    def run(self, prompt, *, tool=lambda city: f"24C in {city}", history=None, how="sync", **options):
        options = {"model": "m", "instructions": "Be brief.", "description": "The weather."} | options
        messages = [] if history is None else history
        messages.append({"role": "user", "content": prompt})
        while True:
            text, calls, said = self.ask(how, messages, **options)
            messages += said
            if not calls:
                return text
            messages += self.results([(id, tool(**args)) for id, args in calls])

    def ask(self, how, messages, *, key="test-key", retries=2, **options):
        async def ask_async():
            async with client(self.sdks[1], self.server, key, max_retries=retries) as sdk:
                if "stream" not in how:
                    return await self.endpoint(sdk).create(**request)
                async with self.endpoint(sdk).stream(**request) as stream:
                    self.events += [self.shown(event) async for event in stream]
                    return await getattr(stream, self.final)()

        request = self.request(messages, **options)
        if how.startswith("async"):
            return self.read(asyncio.run(ask_async()))
        with client(self.sdks[0], self.server, key, max_retries=retries) as sdk:
            if "stream" not in how:
                return self.read(self.endpoint(sdk).create(**request))
            with self.endpoint(sdk).stream(**request) as stream:
                self.events += map(self.shown, stream)
                return self.read(getattr(stream, self.final)())

    def shown(self, event):
        return event.model_dump_json(warnings=False)


class Chat(Api):
    sdks, final, agent = (openai.OpenAI, openai.AsyncOpenAI), "get_final_completion", "openai"

    def says(self, text, *cities, cost=0.001):
        return say(text, *(("weather", {"city": city}) for city in cities), cost=cost)

    def endpoint(self, sdk):
        return sdk.chat.completions

    def request(self, messages, instructions, description, **options):
        function = {"name": "weather", "description": description, "parameters": SCHEMA, "strict": True}
        messages = [{"role": "system", "content": instructions}, *messages]
        return {"messages": messages, "tools": [{"type": "function", "function": function}], **options}

    def read(self, completion):
        message = completion.choices[0].message
        calls = [(call.id, json.loads(call.function.arguments)) for call in message.tool_calls or []]
        return message.content, calls, [message.model_dump(warnings=False)]

    def results(self, results):
        return [{"role": "tool", "tool_call_id": id, "content": result} for id, result in results]


class Responses(Api):
    sdks, final, agent = (openai.OpenAI, openai.AsyncOpenAI), "get_final_response", "openai"

    def says(self, text, *cities, cost=0.001):
        summary = [{"type": "summary_text", "text": "Thinking."}]
        items = [{"type": "reasoning", "id": f"rs_{next(_ids)}", "summary": summary}]
        if text:
            part = {"type": "output_text", "text": text, "annotations": []}
            items.append(
                {"type": "message", "id": f"msg_{next(_ids)}", "role": "assistant", "content": [part]}
            )
        for city in cities:
            ids = {"id": f"fc_{next(_ids)}", "call_id": f"call_{next(_ids)}"}
            items.append(
                {"type": "function_call", **ids, "name": "weather", "arguments": json.dumps({"city": city})}
            )

        def answer(request):
            usage = {"input_tokens": 100, "output_tokens": 20, "cost": cost}
            echo = {name: request[name] for name in ("instructions", "tools", "user") if name in request}
            body = {"id": f"resp_{next(_ids)}", "object": "response", "model": request["model"], **echo}
            body |= {"status": "completed", "output": items, "usage": usage}
            if not request.get("stream"):
                return Raw(body)
            events = self.stream(body)
            return named_events([each | {"sequence_number": at} for at, each in enumerate(events)])

        return answer

    def stream(self, body):
        yield {"type": "response.created", "response": body | {"output": [], "usage": None}}
        for index, item in enumerate(body["output"]):
            place = {"output_index": index, "item_id": item["id"]}
            empty = {"message": {"content": []}, "function_call": {"arguments": ""}}.get(item["type"], {})
            yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
            for part in item.get("content", []):
                place["content_index"] = 0
                yield {"type": "response.content_part.added", **place, "part": part | {"text": ""}}
                for piece in fours(part["text"]):
                    yield {"type": "response.output_text.delta", **place, "delta": piece, "logprobs": []}
                yield {"type": "response.output_text.done", **place, "text": part["text"], "logprobs": []}
            for piece in fours(item.get("arguments", "")):
                yield {"type": "response.function_call_arguments.delta", **place, "delta": piece}
            yield {"type": "response.output_item.done", "output_index": index, "item": item}
        yield {"type": "response.completed", "response": body}

    def endpoint(self, sdk):
        return sdk.responses

    def request(self, messages, description, **options):
        tool = {"type": "function", "name": "weather", "description": description, "parameters": SCHEMA}
        return {"input": list(messages), "tools": [tool], **options}

    def read(self, response):
        calls = [
            (each.call_id, json.loads(each.arguments)) for each in response.output if "call" in each.type
        ]
        return response.output_text, calls, [each.model_dump(warnings=False) for each in response.output]

    def results(self, results):
        return [{"type": "function_call_output", "call_id": id, "output": result} for id, result in results]


class Messages(Api):
    sdks, final, agent = (anthropic.Anthropic, anthropic.AsyncAnthropic), "get_final_message", "anthropic"

    def says(self, text, *cities, cost=0.001):
        blocks = [{"type": "thinking", "thinking": "Thinking.", "signature": "c2lnbmVk"}]
        blocks += [{"type": "text", "text": text}] if text else []
        blocks += [
            {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": "weather", "input": {"city": city}}
            for city in cities
        ]

        def answer(request):
            usage = {"input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 20, "cost": cost}
            body = {"id": "msg_1", "type": "message", "role": "assistant", "model": request["model"]}
            body |= {"content": blocks, "stop_reason": "tool_use" if cities else "end_turn", "usage": usage}
            return named_events(self.stream(body)) if request.get("stream") else Raw(body)

        return answer

    def stream(self, body):
        usage = body["usage"] | {"output_tokens": 1}
        yield {
            "type": "message_start",
            "message": body | {"content": [], "stop_reason": None, "usage": usage},
        }
        yield {"type": "ping"}
        for index, block in enumerate(body["content"]):
            fields = {name: block[name] for name in ("text", "thinking") if name in block}
            deltas = [
                {"type": f"{name}_delta", name: piece} for name in fields for piece in fours(block[name])
            ]
            begun = block | dict.fromkeys(fields, "")
            if "signature" in block:
                deltas.append({"type": "signature_delta", "signature": begun.pop("signature")})
            if "input" in block:
                pieces, begun["input"] = fours(json.dumps(block["input"])), {}
                deltas += [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
            yield {"type": "content_block_start", "index": index, "content_block": begun}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        stop = {"stop_reason": body["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 20}}
        yield {"type": "message_stop"}

    def endpoint(self, sdk):
        return sdk.messages

    def request(self, messages, instructions, description, **options):
        tool = {"name": "weather", "description": description, "input_schema": SCHEMA}
        return {
            "messages": list(messages),
            "system": instructions,
            "tools": [tool],
            "max_tokens": 99,
            **options,
        }

    def read(self, message):
        text = "".join(block.text for block in message.content if block.type == "text")
        calls = [(block.id, block.input) for block in message.content if block.type == "tool_use"]
        return text, calls, [{"role": "assistant", "content": message.content}]

    def results(self, results):
        blocks = [{"type": "tool_result", "tool_use_id": id, "content": result} for id, result in results]
        return [{"role": "user", "content": blocks[::-1]}]
