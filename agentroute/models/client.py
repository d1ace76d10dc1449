"""One chat-completions request over HTTP."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import urlsplit

import httpx

from ..errors import ErrorModel
from .base import Reply, Request
from .connections import borrow_client
from .failures import MISSING_KEY, provider_error
from .replies import parse_json, read_completion
from .resolve import OPENROUTER, Endpoint
from .streaming import EventSplitter, StreamAssembler

__tracebackhide__ = True

MAX_REPLY_BYTES = 128 * 2**20
_GRACE_SECONDS = 0.25
_OPENROUTER_ONLY = {"provider", "reasoning", "plugins", "cache_control", "top_k", "min_p"}
_OWN_SERVER_KEY = " This server gets one only from api_key= beside base_url=, never from the environment."


async def complete(endpoint: Endpoint, request: Request) -> Reply:
    key = (endpoint.key or "").strip()
    if not key and endpoint.base_url == OPENROUTER:
        raise ErrorModel(MISSING_KEY, kind="auth")
    if not (key.isascii() and key.isprintable()):
        raise ErrorModel(
            "The API key holds a line break or a non-ASCII character. Copy it again.", kind="auth"
        )
    headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {key}"} if key else {})}
    content = json.dumps(_body(endpoint, request), separators=(",", ":")).encode()
    url = f"{endpoint.base_url.rstrip('/')}/chat/completions"
    try:
        async with borrow_client(endpoint.base_url) as client:
            started = time.monotonic()  # Only now, so that start-up work is not taken for latency.
            async with client.stream("POST", url, content=content, headers=headers) as response:
                reply = read_completion(await _receive(response, request))
        reply.seconds = round(time.monotonic() - started, 3)
        return reply
    except ErrorModel as error:
        message = str(error)
        if error.kind == "auth" and not key:
            message += " No key was sent." + ("" if endpoint.is_openrouter else _OWN_SERVER_KEY)
        # Some servers quote the key they turned down.
        error.args = (message.replace(key, "<key>") if len(key) >= 8 else message,)
        raise
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        host = urlsplit(url).netloc.rpartition("@")[2]
        raise ErrorModel(
            f"The connection to {host} failed: {str(error) or type(error).__name__}",
            kind="unavailable",
            transient=not isinstance(error, httpx.InvalidURL | httpx.UnsupportedProtocol),
        ) from None


def _body(endpoint: Endpoint, request: Request) -> dict[str, Any]:
    instructions = request.instructions
    body: dict[str, Any] = {"model": endpoint.slug}
    if request.tools:
        body["tools"] = [{"type": "function", "function": schema} for schema in request.tools]
    if schema := request.output_schema:
        body["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
        # A host without structured output ignores response_format and says nothing.
        instructions += f"\n\nAnswer with only JSON that fits this schema:\n{json.dumps(schema)}"
        if request.tools:
            body["tool_choice"] = "none"
    system = [{"role": "system", "content": instructions.lstrip("\n")}] if instructions else []
    body["messages"] = [*system, *request.messages]
    if request.on_text:
        body.update(stream=True, stream_options={"include_usage": True})
    for name, value in request.settings.items():
        if name != "extra_body" and (endpoint.is_openrouter or name not in _OPENROUTER_ONLY):
            body[name] = value
    body.update(request.settings.get("extra_body", {}))
    return body


async def _receive(response: httpx.Response, request: Request) -> Any:
    """The completion that a response holds, whether it came whole or as a stream."""
    async with aclosing(_limited(response)) as chunks:
        if response.is_success and "text/event-stream" in response.headers.get("content-type", ""):
            return await _assemble(chunks, request)
        body = b"".join([chunk async for chunk in chunks]).decode("utf-8-sig", errors="replace")
    if response.is_success:
        return parse_json(body)
    raise provider_error(body, status=response.status_code, retry_after=response.headers.get("retry-after"))


async def _assemble(chunks: AsyncGenerator[bytes], request: Request) -> Any:
    splitter, assembler = EventSplitter(), StreamAssembler(request.on_text)
    # However the connection ends, what has arrived tells whether the reply is whole.
    with suppress(httpx.TransportError, TimeoutError):
        async with asyncio.timeout(None) as grace:
            async for chunk in chunks:
                for data in splitter.feed(chunk):
                    assembler.feed(data)
                if assembler.is_done and grace.when() is None:
                    # Reading to the end keeps the connection, but a server may never end it.
                    grace.reschedule(asyncio.get_running_loop().time() + _GRACE_SECONDS)
    with suppress(ErrorModel):  # Half an event.
        for data in splitter.finish():
            assembler.feed(data)
    return assembler.completion()


async def _limited(response: httpx.Response) -> AsyncGenerator[bytes]:
    size, announced = 0, int(response.headers.get("content-length", 0))
    async for chunk in response.aiter_bytes():
        size += len(chunk)
        if max(size, announced) > MAX_REPLY_BYTES:
            raise ErrorModel(f"The reply is past the limit of {MAX_REPLY_BYTES >> 20} MiB.", kind="too_large")
        yield chunk
