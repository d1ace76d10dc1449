"""Asking a chat-completions server for one reply, over HTTP."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any

import httpx

from ..errors import ErrorModel
from .base import Receipt, Reply, Request
from .connections import borrow_client
from .endpoints import Endpoint
from .failures import MISSING_KEY, provider_error
from .near_names import near_names
from .replies import parse_json, raw_message, read_completion
from .streaming import EventSplitter, StreamAssembler
from .wire.body import build_body
from .wire.reasoning import keep_notes
from .wire.workarounds import Workarounds

__tracebackhide__ = True

MAX_REPLY_BYTES = 128 * 2**20
_GRACE_SECONDS = 0.25
_OWN_SERVER_KEY = " This server gets one only from api_key= beside base_url=, never from the environment."


async def complete(endpoint: Endpoint, request: Request) -> Reply:
    """The server's reply to `request`, or an `ErrorModel` that quotes no key."""
    if not endpoint.key and endpoint.is_hosted_by_openrouter:
        raise ErrorModel(MISSING_KEY, kind="auth")
    if not (endpoint.key.isascii() and endpoint.key.isprintable()):
        raise ErrorModel(
            "The API key holds a line break or a non-ASCII character. Copy it again.", kind="auth"
        )
    try:
        return await _ask_until_accepted(endpoint, request)
    except ErrorModel as error:
        error.args = (_explained(error, endpoint),)
        raise
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ErrorModel(
            f"The connection to {endpoint.address} failed: {str(error) or type(error).__name__}",
            kind="unavailable",
            transient=not isinstance(error, httpx.InvalidURL | httpx.UnsupportedProtocol),
        ) from None


async def _ask_until_accepted(endpoint: Endpoint, request: Request) -> Reply:
    """Send the request, and send it again in another form if the server turns down its form."""
    workarounds = Workarounds(endpoint, request)
    while True:
        body, origin = build_body(endpoint, request, workarounds.in_use)
        assembler = StreamAssembler(request.on_text, request.on_arguments)
        try:
            completion, seconds = await _post(endpoint, body, assembler)
            reply = read_completion(completion)
        except ErrorModel as error:
            has_begun = assembler.has_output or error.usage.input_tokens
            if has_begun or not workarounds.add_for(error, body):
                raise
            continue
        workarounds.remember()
        keep_notes(reply.message, raw_message(completion), origin, has_tools=bool(request.tools))
        reply.seconds = seconds
        reply.receipt = Receipt(completion, endpoint.base_url)
        return reply


async def _post(endpoint: Endpoint, body: dict[str, Any], assembler: StreamAssembler) -> tuple[Any, float]:
    """The parsed completion, and the seconds that it took."""
    headers = {"Content-Type": "application/json", "Accept-Encoding": "gzip"}
    if endpoint.key:
        headers["Authorization"] = f"Bearer {endpoint.key}"
    # Half a surrogate pair becomes "?". Providers turn it down even when it is escaped.
    content = json.dumps(body, separators=(",", ":"), ensure_ascii=False).encode(errors="replace")
    url = f"{endpoint.base_url}/chat/completions"
    async with borrow_client(endpoint.base_url) as client:
        started = time.monotonic()  # Only now, so that start-up work is not taken for latency.
        async with client.stream("POST", url, content=content, headers=headers) as response:
            completion = await _receive(response, assembler)
    # The stream refers back to its response, so only the garbage collector would free a large request.
    response.stream = httpx.ByteStream(b"")
    return completion, round(time.monotonic() - started, 3)


def _explained(error: ErrorModel, endpoint: Endpoint) -> str:
    """The error's message, with what only the endpoint can tell."""
    message = str(error)
    if error.kind == "auth" and not endpoint.key:
        message += " No key was sent." + ("" if endpoint.is_openrouter else _OWN_SERVER_KEY)
    if error.kind == "unknown_model" and endpoint.is_openrouter and (names := near_names(endpoint.slug)):
        message += f" Did you mean {' or '.join(names)}?"
    # Some servers quote the key they turned down.
    return message.replace(endpoint.key, "<key>") if len(endpoint.key) >= 8 else message


async def _receive(response: httpx.Response, assembler: StreamAssembler) -> Any:
    """The completion that a response holds, whether it came whole or as a stream."""
    async with aclosing(_limited(response)) as chunks:
        if response.is_success and "text/event-stream" in response.headers.get("content-type", ""):
            return await _assemble(chunks, assembler)
        body = b"".join([chunk async for chunk in chunks]).decode("utf-8-sig", errors="replace")
    if response.is_success:
        return parse_json(body)
    raise provider_error(body, status=response.status_code, retry_after=response.headers.get("retry-after"))


async def _assemble(chunks: AsyncGenerator[bytes], assembler: StreamAssembler) -> Any:
    splitter = EventSplitter()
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
    """The response's bytes, up to the size limit."""
    # httpx unpacks each piece whole. One of gzip stays under the limit, and one of brotli need not.
    encoding = response.headers.get("content-encoding", "").lower()
    if encoding in ("br", "zstd") or "," in encoding:
        message = f"The reply is packed with {encoding:.40}, and only gzip was asked for."
        raise ErrorModel(message, kind="unavailable", transient=False)
    size, announced = 0, int(response.headers.get("content-length", 0))
    async for chunk in response.aiter_bytes():
        size += len(chunk)
        if max(size, announced) > MAX_REPLY_BYTES:
            raise ErrorModel(f"The reply is past the limit of {MAX_REPLY_BYTES >> 20} MiB.", kind="too_large")
        yield chunk
