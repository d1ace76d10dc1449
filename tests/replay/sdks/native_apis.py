"""For Gemini, Bedrock, Vertex and Ollama: what the server says, and an agent loop written with the real SDK.

Each server's responses are written here by hand, apart from the harness's own writers.
"""

import base64
import json
import struct
import uuid
import zlib
from contextlib import closing
from functools import cache

import anthropic
import boto3
import botocore.config
import botocore.exceptions
import httpx2
import ollama
from google import genai
from google.oauth2.credentials import Credentials

from tests.replay.http.clients import TLS
from tests.replay.sdks.apis import SCHEMA, Messages, fours
from tests.support.server import Raw

AWS_KEY, AWS_SECRET = "TESTKEYID", "not-a-real-signing-secret"
EVENT_STREAM = "application/vnd.amazon.eventstream"


def aws_frame(name, payload, kind="event"):
    fields = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    headers = b"".join(
        struct.pack(f">B{len(key)}sBH{len(value)}s", len(key), key.encode(), 7, len(value), value.encode())
        for key, value in fields.items()
    )
    body = json.dumps(payload).encode()
    frame = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    frame += struct.pack(">I", zlib.crc32(frame)) + headers + body
    return frame + struct.pack(">I", zlib.crc32(frame))


def origin(server):
    return server.url.removesuffix("/v1")


@cache
def aws_session():
    return boto3.Session(AWS_KEY, AWS_SECRET, region_name="us-east-1")


def aws_client(service, server):
    config = botocore.config.Config(retries={"total_max_attempts": 1})
    return closing(aws_session().client(service, endpoint_url=origin(server), config=config))


def gemini_client(server, **options):
    settings = {"client_args": {"verify": TLS}, "async_client_args": {"verify": TLS, "ssl": TLS}}
    return genai.Client(
        http_options={"base_url": origin(server), **settings}, **options or {"api_key": "test-key"}
    )


class NativeApi:
    """`ask` gives the text, the tool calls as (call, arguments), and the messages to add to the history.

    Each reply has 100 tokens in and 20 out, which cost `price`. `seen` is all that the SDK handed over.
    """

    def __init__(self, server):
        self.server = server
        self.seen = []

    def run(self, prompt, *, stream=False, instructions="Be brief.", reverse=False, limit=99):
        messages = [self.user(prompt)]
        while True:
            text, calls, said = self.ask(messages, stream, instructions, limit)
            if not calls:
                return text
            results = [(call, f"24C in {arguments.get('city')}") for call, arguments in calls]
            messages += said + self.results(results[::-1] if reverse else results)

    def user(self, prompt):
        return {"role": "user", "content": prompt}

    def is_streamed(self, request):
        return "stream" in self.server.paths[-1].lower() or request.get("stream")


class Gemini(NativeApi):
    agent, model, other_model = "gemini", "gemini-2.5-flash", "gemini-2.5-pro"
    price = 100 * 0.30e-6 + 20 * 2.50e-6
    error = genai.errors.APIError

    def client(self):
        return gemini_client(self.server)

    def says(self, text, *cities):
        calls = [{"functionCall": {"name": "weather", "args": {"city": city}}} for city in cities]
        if calls:
            calls[0]["thoughtSignature"] = "a+b/cw=="
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 15, "thoughtsTokenCount": 5}

        def response(parts, **ending):
            candidate = {"content": {"role": "model", "parts": parts}, "index": 0, **ending}
            return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": self.model}

        def answer(request):
            thought = {"text": "Thinking.", "thought": True}
            if not self.is_streamed(request):
                return Raw(response([thought, {"text": text}, *calls], finishReason="STOP"))
            chunks = [response([thought]), *(response([{"text": piece}]) for piece in fours(text))]
            chunks.append(response(calls or [{"text": ""}], finishReason="STOP"))
            return Raw(
                [f"data: {json.dumps(each)}\r\n\r\n" for each in chunks], content_type="text/event-stream"
            )

        return answer

    def rejects(self, status, message):
        return Raw({"error": {"code": status, "message": message, "status": "INVALID_ARGUMENT"}}, status)

    def status(self, error):
        return error.code

    def user(self, prompt):
        return {"role": "user", "parts": [{"text": prompt}]}

    def ask(self, messages, stream, instructions, limit):
        tool = {"name": "weather", "description": "The weather.", "parameters_json_schema": SCHEMA}
        config = {"system_instruction": instructions, "tools": [{"function_declarations": [tool]}]}
        request = {"model": self.model, "contents": messages, "config": config | {"max_output_tokens": limit}}
        with self.client() as sdk:
            models = sdk.models
            chunks = (
                list(models.generate_content_stream(**request))
                if stream
                else [models.generate_content(**request)]
            )
        self.seen += [chunk.model_dump(exclude={"sdk_http_response"}) for chunk in chunks]
        said = [chunk.candidates[0].content for chunk in chunks]
        parts = [part for content in said for part in content.parts]
        calls = [part.function_call for part in parts if part.function_call]
        for call in calls:
            call.id = uuid.uuid4().hex  # As pydantic-ai does, since Gemini gives none.
        text = "".join(part.text or "" for part in parts if not part.thought)
        return text, [(call, call.args) for call in calls], said

    def results(self, results):
        answers = [{"id": call.id, "name": call.name, "response": {"result": text}} for call, text in results]
        return [{"role": "user", "parts": [{"function_response": answer} for answer in answers]}]


class GeminiOnVertex(Gemini):
    def client(self):
        options = {"project": "shop", "location": "us-central1", "credentials": Credentials("test-token")}
        return gemini_client(self.server, vertexai=True, **options)


class Converse(NativeApi):
    agent, model, other_model = "bedrock", "amazon.nova-lite-v1:0", "amazon.nova-pro-v1:0"
    price = 100 * 0.06e-6 + 20 * 0.24e-6
    error = botocore.exceptions.ClientError

    def says(self, text, *cities):
        calls = [{"toolUseId": f"tooluse_{city}", "name": "weather"} for city in cities]
        stop = {"stopReason": "tool_use" if cities else "end_turn"}
        totals = {"usage": {"inputTokens": 100, "outputTokens": 20, "totalTokens": 120}}
        totals["metrics"] = {"latencyMs": 5}

        def events():
            def delta(index, **delta):
                return "contentBlockDelta", {"contentBlockIndex": index, "delta": delta, "p": "abc"}

            yield "messageStart", {"role": "assistant"}
            yield delta(0, reasoningContent={"text": "Thinking."})
            yield delta(0, reasoningContent={"signature": "c2lnbmVk"})
            yield from (delta(1, text=piece) for piece in fours(text))
            for index, (call, city) in enumerate(zip(calls, cities, strict=True), 2):
                yield "contentBlockStart", {"contentBlockIndex": index, "start": {"toolUse": call}}
                yield from (
                    delta(index, toolUse={"input": piece}) for piece in fours(json.dumps({"city": city}))
                )
                yield "contentBlockStop", {"contentBlockIndex": index}
            yield from (("messageStop", stop), ("metadata", totals))

        def answer(request):
            if self.is_streamed(request):
                return Raw([aws_frame(*event) for event in events()], content_type=EVENT_STREAM)
            blocks = [{"reasoningContent": {"reasoningText": {"text": "Thinking.", "signature": "c2lnbmVk"}}}]
            blocks.append({"text": text})
            blocks += [
                {"toolUse": call | {"input": {"city": city}}}
                for call, city in zip(calls, cities, strict=True)
            ]
            return Raw({"output": {"message": {"role": "assistant", "content": blocks}}} | stop | totals)

        return answer

    def rejects(self, status, message):
        name = {400: "ValidationException", 429: "ThrottlingException"}[status]
        return Raw({"message": message}, status, {"x-amzn-ErrorType": f"{name}:documentation"})

    def status(self, error):
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        names = {400: "ValidationException", 429: "ThrottlingException", 503: "ServiceUnavailableException"}
        assert type(error).__name__ == names[status]
        return status

    def user(self, prompt):
        return {"role": "user", "content": [{"text": prompt}]}

    def ask(self, messages, stream, instructions, limit):
        tool = {"name": "weather", "description": "The weather.", "inputSchema": {"json": SCHEMA}}
        request = {"modelId": self.model, "messages": messages, "system": [{"text": instructions}]}
        request |= {"toolConfig": {"tools": [{"toolSpec": tool}]}, "inferenceConfig": {"maxTokens": limit}}
        with aws_client("bedrock-runtime", self.server) as sdk:
            if stream:
                with closing(sdk.converse_stream(**request)["stream"]) as arriving:
                    events = list(arriving)
                self.seen += events
                blocks = self.gathered(events)
            else:
                response = sdk.converse(**request)
                self.seen.append(response | {"ResponseMetadata": None})
                blocks = response["output"]["message"]["content"]
        calls = [
            (block["toolUse"]["toolUseId"], block["toolUse"]["input"])
            for block in blocks
            if "toolUse" in block
        ]
        return (
            "".join(block.get("text", "") for block in blocks),
            calls,
            [{"role": "assistant", "content": blocks}],
        )

    def gathered(self, events):
        text, thought, calls = "", {}, []
        for event in events:
            delta = event.get("contentBlockDelta", {}).get("delta", {})
            text += delta.get("text", "")
            thought |= delta.get("reasoningContent", {})
            if "contentBlockStart" in event:
                calls.append(event["contentBlockStart"]["start"]["toolUse"] | {"input": ""})
            if "toolUse" in delta:
                calls[-1]["input"] += delta["toolUse"]["input"]
        blocks = [{"reasoningContent": {"reasoningText": thought}}] if thought else []
        return [
            *blocks,
            {"text": text},
            *({"toolUse": each | {"input": json.loads(each["input"])}} for each in calls),
        ]

    def results(self, results):
        blocks = [{"toolResult": {"toolUseId": id, "content": [{"text": text}]}} for id, text in results]
        return [{"role": "user", "content": blocks}]


class ClaudeOnVertex(NativeApi):
    agent, model, other_model = "anthropic", "claude-sonnet-4-5@20250929", "claude-haiku-4-5@20251001"
    price = 60 * 3e-6 + 40 * 0.3e-6 + 20 * 15e-6
    error = anthropic.APIStatusError

    def client(self, **options):
        account = {"project_id": "shop", "region": "us-east5", "access_token": "test-token"}
        return anthropic.AnthropicVertex(base_url=self.server.url, **account, **options)

    def says(self, text, *cities):
        answer = Messages(self.server).says(text, *cities, cost=None)
        return lambda request: answer(
            {"model": "claude-sonnet-4-5-20250929", "stream": self.is_streamed(request)}
        )

    def rejects(self, status, message):
        return Raw({"type": "error", "error": {"type": "invalid_request_error", "message": message}}, status)

    def status(self, error):
        return error.status_code

    def ask(self, messages, stream, instructions, limit):
        api = Messages(self.server)
        request = api.request(messages, instructions, "The weather.", model=self.model, max_tokens=limit)
        with self.client(http_client=httpx2.Client(verify=TLS), max_retries=0) as sdk:
            if stream:
                with sdk.messages.stream(**request) as events:
                    self.seen += map(api.shown, events)
                    return api.read(events.get_final_message())
            message = sdk.messages.create(**request)
        self.seen.append(api.shown(message))
        return api.read(message)

    def results(self, results):
        blocks = [{"type": "tool_result", "tool_use_id": id, "content": text} for id, text in results]
        return [{"role": "user", "content": blocks}]


class ClaudeOnBedrock(ClaudeOnVertex):
    model, other_model = "global.anthropic.claude-sonnet-4-5-20250929-v1:0", "anthropic.claude-haiku-4-5-v1:0"

    def client(self, **options):
        account = {"aws_access_key": AWS_KEY, "aws_secret_key": AWS_SECRET, "aws_region": "us-east-1"}
        return anthropic.AnthropicBedrock(base_url=origin(self.server), **account, **options)

    def says(self, text, *cities):
        as_anthropic = super().says(text, *cities)

        def answer(request):
            raw = as_anthropic(request)
            if not self.is_streamed(request):
                return raw
            events = [event.partition("data: ")[2].encode() for event in raw.body if "ping" not in event]
            frames = [
                aws_frame("chunk", {"bytes": base64.b64encode(each).decode(), "p": "a"}) for each in events
            ]
            return Raw(frames, content_type=EVENT_STREAM)

        return answer

    rejects = Converse.rejects


class Ollama(NativeApi):
    agent, model, other_model, price = "ollama", "gpt-oss:20b", "qwen3", 0
    error = ollama.ResponseError

    def says(self, text, *cities):
        calls = [{"function": {"name": "weather", "arguments": {"city": city}}} for city in cities]
        end = {"done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 20}

        def line(second, content="", **message):
            head = {"model": self.model, "created_at": f"2027-01-01T00:00:{second:02}Z", "done": False}
            return head | {"message": {"role": "assistant", "content": content, **message}}

        def answer(request):
            if not self.is_streamed(request):
                return Raw(line(0, text, thinking="Thinking.", tool_calls=calls) | end)
            lines = [line(0, thinking="Thinking."), *(line(*each) for each in enumerate(fours(text), 1))]
            lines += [*(line(58, tool_calls=[call]) for call in calls), line(59) | end]
            return Raw([json.dumps(each) + "\n" for each in lines], content_type="application/x-ndjson")

        return answer

    def rejects(self, status, message):
        return Raw({"error": message}, status)

    def status(self, error):
        return error.status_code

    def ask(self, messages, stream, instructions, limit):
        tool = {"name": "weather", "description": "The weather.", "parameters": SCHEMA}
        request = {"tools": [{"type": "function", "function": tool}], "options": {"num_predict": limit}}
        messages = [{"role": "system", "content": instructions}, *messages]
        with ollama.Client(origin(self.server), verify=TLS) as sdk:
            response = sdk.chat(self.model, messages, stream=stream, **request)
            lines = list(response) if stream else [response]
        self.seen += lines
        said = {
            key: "".join(getattr(line.message, key) or "" for line in lines)
            for key in ("content", "thinking")
        }
        calls = [call for line in lines for call in line.message.tool_calls or []]
        asked = [(call, call.function.arguments) for call in calls]
        return said["content"], asked, [{"role": "assistant", **said, "tool_calls": calls}]

    def results(self, results):
        return [{"role": "tool", "tool_name": call.function.name, "content": text} for call, text in results]


NATIVE_APIS = [Gemini, GeminiOnVertex, Converse, ClaudeOnVertex, ClaudeOnBedrock, Ollama]
