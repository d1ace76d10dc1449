"""The hooks on the network transports of httpx and httpx2, whose classes are alike but distinct."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, closing, suppress
from functools import cache, partial
from typing import Any

from .messages import Answer, Capture
from .traffic import Route, route
from .watching import WatchedRequest, pass_through, pass_through_async, watch

__tracebackhide__ = True


def send(original: Any, transport: Any, request: Any) -> Any:
    found = _route(transport, request)
    if found and _is_under_respx(transport):
        with suppress(_PassedThrough):
            return original(transport, _traced(request, request.read(), _stop))
    outcome = found.answer(request.read()) if found else None
    if outcome is None:
        return pass_through(_watch(request), partial(original, transport, request), _follow)
    if isinstance(outcome, Answer):
        return _response(request, outcome)
    response = send_captured(partial(original, transport), request, outcome)
    if outcome.is_one_piece(outcome.status, outcome.headers):
        with closing(response.stream) as stream:
            answer = Answer(outcome.status, "", [], stream).read_ahead()
        return _with_body(response, answer)
    return response


def send_captured(send: Callable[[Any], Any], request: Any, capture: Capture) -> Any:
    """Send `request` for real, and give a response whose body is copied to `capture` as it is read."""
    with capture.sending():
        response = send(_as_sent(request, capture))
        if capture.may_resend(response.status_code):
            error = b"".join(response.iter_raw())
            is_objection = capture.must_resend(error)
            response = send(_as_sent(request, capture)) if is_objection else _unread(response, error)
        return _copied(_library(request), capture, response)


async def send_async(original: Any, transport: Any, request: Any) -> Any:
    found = _route(transport, request)
    if found and _is_under_respx(transport):
        with suppress(_PassedThrough):
            return await original(transport, _traced(request, await request.aread(), _stop_async))
    outcome = await found.answer_async(await request.aread()) if found else None
    if outcome is None:
        return await pass_through_async(_watch(request), partial(original, transport, request), _follow)
    if isinstance(outcome, Answer):
        return _response(request, outcome)
    with outcome.sending():
        response = await original(transport, _as_sent(request, outcome))
        if outcome.may_resend(response.status_code):
            error = b"".join([chunk async for chunk in response.aiter_raw()])
            is_objection = outcome.must_resend(error)
            response = (
                await original(transport, _as_sent(request, outcome))
                if is_objection
                else _unread(response, error)
            )
        response = _copied(_library(request), outcome, response)
    return await _read_ahead(response) if outcome.is_one_piece(outcome.status, outcome.headers) else response


async def _read_ahead(response: Any) -> Any:
    chunks: list[bytes] = []
    answer = Answer(response.status_code, "", [], chunks)
    async with aclosing(response.stream) as stream:
        try:
            async for chunk in stream:
                chunks.append(chunk)
        except Exception as error:
            answer = answer.cut_short(chunks, error)
    return _with_body(response, answer)


def _with_body(response: Any, answer: Answer) -> Any:
    response.stream = _stream_class(_library(response), _Replayed)(response, answer)
    return response


def _route(transport: Any, request: Any) -> Route | None:
    is_local = bool(getattr(getattr(transport, "_pool", None), "_uds", None))
    return route(request.method, str(request.url), request.headers.multi_items(), is_local=is_local)


def _watch(request: Any) -> WatchedRequest | None:
    return watch(request.method, str(request.url), getattr(request, "_content", None))


def _follow(response: Any, watched: WatchedRequest) -> None:
    watched.begin(response.status_code, response.headers.multi_items())
    response.stream = _stream_class(_library(response), _Watched)(response.stream, watched)


def _is_under_respx(transport: Any) -> bool:
    """respx mocks the layer below these hooks, so it is offered a request before the cassette is."""
    pool = getattr(transport, "_pool", None)
    handler = getattr(pool, "handle_request", None) or getattr(pool, "handle_async_request", None)
    return str(getattr(handler, "__module__", "")).startswith("respx")


class _PassedThrough(Exception):
    """respx did not answer a request, which was stopped before any of it was sent."""


def _traced(request: Any, body: bytes, trace: Callable[[str, Any], Any]) -> Any:
    """A copy of `request` for which httpcore calls `trace` before each step on the network."""
    return type(request)(
        request.method,
        request.url,
        headers=request.headers,
        stream=_library(request).ByteStream(body),
        extensions={**request.extensions, "trace": trace},
    )


def _stop(step: str, _details: Any) -> None:
    if ".response_closed." not in step:  # That step gives the connection back to its pool.
        raise _PassedThrough


async def _stop_async(step: str, details: Any) -> None:
    _stop(step, details)


def _as_sent(request: Any, capture: Capture) -> Any:
    """The client's own request, or a new one if the cassette changed it."""
    sent = capture.request
    if not sent.is_changed:
        return request
    url = request.url.copy_with(raw_path=sent.target.encode())
    return type(request)(
        sent.method, url, headers=sent.headers, content=sent.body, extensions=request.extensions
    )


def _response(request: Any, answer: Answer) -> Any:
    library = _library(request)
    if answer.is_timeout:
        raise library.ReadTimeout("The read operation timed out", request=request)
    if answer.is_dropped:
        answer.ending = partial(library.RemoteProtocolError, "The connection was closed mid-response")
    response = library.Response(
        answer.status,
        headers=[(name, value.encode("latin-1", errors="replace")) for name, value in answer.headers],
        stream=library.ByteStream(b""),
        extensions={"http_version": b"HTTP/1.1", "reason_phrase": answer.reason.encode(errors="replace")},
    )
    return _with_body(response, answer)


def _unread(response: Any, content: bytes) -> Any:
    """A response like one whose `content` has been read, for the client to read again."""
    stream = _library(response).ByteStream(content)
    return type(response)(
        response.status_code, headers=response.headers, stream=stream, extensions=response.extensions
    )


def _copied(library: Any, capture: Capture, response: Any) -> Any:
    headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in response.headers.raw]
    capture.begin(response.status_code, response.reason_phrase, headers)
    response.stream = _stream_class(library, _Copying)(response, capture)
    return response


def _drop_stream(response: Any) -> None:
    """Break the cycle between a closed response and its stream, which holds the request: a whole chat."""
    response.stream = _library(response).ByteStream(b"")


def _library(message: Any) -> Any:
    """httpx or httpx2, whichever a request or a response is of."""
    *_, own_class, _object = type(message).__mro__  # An SDK may have made a subclass of it.
    return sys.modules[own_class.__module__.partition(".")[0]]


@cache
def _stream_class(library: Any, behaviour: type) -> type:
    """`behaviour` with the base classes by which `library` knows a stream."""
    return type(behaviour.__name__, (behaviour, library.SyncByteStream, library.AsyncByteStream), {})


class _Replayed:
    """The body of an `Answer`, as a stream for either kind of client."""

    def __init__(self, response: Any, answer: Answer) -> None:
        self._response, self._answer = response, answer

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._answer)

    def __aiter__(self) -> AsyncIterator[bytes]:
        return aiter(self._answer)

    def close(self) -> None:
        _drop_stream(self._response)

    async def aclose(self) -> None:
        self.close()


class _Watched:
    """Wraps the stream of a response that passes through, and shows a watch what the client reads."""

    def __init__(self, stream: Any, watched: WatchedRequest) -> None:
        self._stream, self._watched = stream, watched

    def __iter__(self) -> Iterator[bytes]:
        with self._watched.noting_failure():
            for chunk in self._stream:
                self._watched.add(chunk)
                yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with self._watched.noting_failure():
            async for chunk in self._stream:
                self._watched.add(chunk)
                yield chunk

    def close(self) -> None:
        self._stream.close()

    async def aclose(self) -> None:
        await self._stream.aclose()


class _Copying:
    """Wraps a live response's stream, and passes what the client reads through a `Capture`."""

    def __init__(self, response: Any, capture: Capture) -> None:
        self._response, self._stream, self._capture = response, response.stream, capture

    def __iter__(self) -> Iterator[bytes]:
        return self._capture.copying(self._stream)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._stream:
                if passed := self._capture.add(chunk):
                    yield passed
        except (Exception, asyncio.CancelledError) as error:
            self._capture.end(error=error)
            raise
        await self._capture.end_async(is_whole=True)
        if rest := self._capture.rest():
            yield rest

    def close(self) -> None:
        try:
            self._capture.end()
        finally:
            _drop_stream(self._response)
            self._stream.close()

    async def aclose(self) -> None:
        try:
            await self._capture.end_async()
        finally:
            _drop_stream(self._response)
            await self._stream.aclose()
