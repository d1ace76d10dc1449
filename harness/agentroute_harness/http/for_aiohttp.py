"""The hook on aiohttp: an innermost middleware, which sees each hop of a redirect."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any, cast

from aiohttp import (
    BytesPayload,
    ClientConnectionError,
    ClientPayloadError,
    ClientResponse,
    ServerTimeoutError,
    StreamReader,
    UnixConnector,
)
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection

from ..calls.chain import Pause, with_pauses
from ..calls.drivers import drive_async, drive_without_waiting
from ..cassettes.errors import ErrorCassette
from ..providers.messages import HttpRequest, without
from .messages import Answer, Capture
from .traffic import route
from .watching import WatchedRequest, pass_through_async, watch

__tracebackhide__ = True


async def request(original: Any, session: Any, *args: Any, **options: Any) -> Any:
    if not hasattr(session, "_middlewares"):
        if route(args[0], str(session._build_url(args[1])), ()):
            raise ErrorCassette("Recording aiohttp's requests needs aiohttp 3.12 or later. Upgrade it.")
        return await original(session, *args, **options)
    theirs, decompresses = options.get("middlewares"), options.get("auto_decompress")
    ours = partial(_middleware, session, session.auto_decompress if decompresses is None else decompresses)
    options["middlewares"] = (*((session._middlewares or ()) if theirs is None else theirs), ours)
    return await original(session, *args, **options)


async def _middleware(session: Any, decompresses: bool, req: Any, handler: Any) -> Any:
    is_local = isinstance(session.connector, UnixConnector)
    found = route(req.method, str(req.url), req.headers.items(), is_local=is_local)
    outcome = await found.answer_async(await _body_of(req)) if found else None
    if outcome is None:
        in_memory = await req.body.as_bytes() if isinstance(req.body, BytesPayload) else None
        watched = watch(req.method, str(req.url), in_memory)
        return await pass_through_async(watched, partial(handler, req), _follow)
    if isinstance(outcome, Answer):
        return await _replayed(req, outcome, decompresses)
    with outcome.sending():
        response = await _send(req, handler, outcome.request)
        if outcome.may_resend(response.status):
            error = await response.read()
            if not outcome.must_resend(error):
                headers = without(response.headers.items(), "content-length")
                outcome.begin(response.status, response.reason, headers)
                answer = Answer(outcome.status, outcome.reason, headers, list(outcome.copying([error])))
                return await _replayed(req, answer, decompresses=False)
            response = await _send(req, handler, outcome.request)
    outcome.is_decoded = decompresses
    await _copy(response, outcome)
    if outcome.is_one_piece(outcome.status, outcome.headers):
        await _read_ahead(response)
    return response


async def _read_ahead(response: ClientResponse) -> None:
    """Read the body now, and put it back for the caller. A failure to read it is raised again for them."""
    content = response.content
    try:
        if body := await content.read():
            content._buffer.append(body)
            content._size = len(body)
    except BaseException as error:
        if error is not content.exception():
            response.close()
            raise


async def _body_of(req: Any) -> bytes:
    body = bytes(await req.body.as_bytes()) if req.body != b"" else b""
    if body and not isinstance(req.body, BytesPayload):  # Reading it has used up one that cannot seek.
        await req.update_body(BytesPayload(body, content_type=req.body.content_type))
    return body


def _follow(response: ClientResponse, watched: WatchedRequest) -> None:
    watched.begin(response.status, response.headers.items())
    for piece in getattr(response.content, "_buffer", []):  # These came with the headers.
        watched.add(piece)

    def feed_data(self: StreamReader, data: bytes, *args: Any) -> Any:
        watched.add(data)
        return StreamReader.feed_data(self, data, *args)

    def set_exception(self: StreamReader, error: BaseException, *args: Any) -> None:
        if isinstance(error, ClientPayloadError):
            watched.error = str(error)
        StreamReader.set_exception(self, error, *args)

    async def wait(self: StreamReader, *args: Any) -> None:
        with watched.noting_failure():
            await StreamReader._wait(self, *args)

    if error := response.content.exception():
        watched.error = str(error)
    elif not response.content.is_eof():
        _override(response.content, feed_data=feed_data, set_exception=set_exception, _wait=wait)


async def _send(req: Any, handler: Any, sent: HttpRequest) -> Any:
    if sent.is_changed:
        req.url = req.url.with_path(sent.url.path, encoded=True, keep_query=True)
        req.headers.update(sent.headers)
        await req.update_body(sent.body)
    return await handler(req)


async def _replayed(req: Any, answer: Answer, decompresses: bool) -> Any:
    """A real response, which aiohttp parses from a connection that leads nowhere."""
    if answer.is_timeout:
        raise ServerTimeoutError("Timeout on reading data from socket")
    protocol = ResponseHandler(req.loop)
    protocol.connection_made(_Nowhere())
    ending = answer.ending
    if answer.is_dropped:
        ending = partial(ClientPayloadError, "Response payload is not completed")
    head, *body = replace(answer, pauses=(), ending=None, is_dropped=bool(ending)).as_http(req.method)
    to_come = deque(with_pauses(body, answer.pauses))
    protocol.set_response_params(
        skip_payload=req.method == "HEAD", auto_decompress=decompresses, max_field_size=len(head)
    )
    connector = SimpleNamespace(force_close=False, _release=lambda *_, **__: None)
    connection = Connection(cast(Any, connector), req.connection_key, protocol, req.loop)
    response = await req.send(connection)
    protocol.data_received(head + _until_a_pause(to_come))
    await response.start(connection)

    async def wait(*_: Any) -> None:
        """Stands in for the reader's wait for more of the body."""
        while to_come and isinstance(to_come[0], Pause):
            await drive_async(cast(Pause, to_come.popleft()).wait())
        if to_come:
            protocol.data_received(_until_a_pause(to_come))
        elif ending:
            raise ending()

    def set_exception(self: StreamReader, *args: Any) -> None:
        """The response is released. Whatever had come by then when it was recorded has now come too."""
        for pause in [each for each in to_come if isinstance(each, Pause)][-1:]:
            to_come.clear()
            drive_without_waiting(pause.wait())
        StreamReader.set_exception(self, *args)

    if to_come and response.content.is_eof():  # Nothing will wait for more.
        await wait()
    elif to_come or ending:
        _override(response.content, _wait=wait, set_exception=set_exception)
    return response


def _until_a_pause(to_come: deque[bytes | Pause]) -> bytes:
    pieces = []
    while to_come and not isinstance(to_come[0], Pause):
        pieces.append(cast(bytes, to_come.popleft()))
    return b"".join(pieces)


async def _copy(response: ClientResponse, capture: Capture) -> None:
    headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in response.raw_headers]
    capture.begin(response.status, response.reason, headers)
    content = response.content
    # What came with the headers is in the reader's buffer already.
    arrived = getattr(content, "_buffer", [])
    if arrived:
        passed = b"".join(map(capture.add, arrived)) + (capture.rest() if content.is_eof() else b"")
        arrived.clear()
        arrived.extend([passed] if passed else [])
        content._size = len(passed)

    def feed_data(self: StreamReader, data: bytes, *args: Any) -> Any:
        return StreamReader.feed_data(self, capture.add(bytes(data)), *args)

    def feed_eof(self: StreamReader) -> None:
        if rest := capture.rest():
            StreamReader.feed_data(self, rest)
        StreamReader.feed_eof(self)

    def set_exception(self: StreamReader, error: BaseException, *args: Any) -> None:
        # Releasing a response sets an error too, which is no failure of the server's.
        if not self.is_eof():
            capture.end(error=None if type(error) is ClientConnectionError else error)
        StreamReader.set_exception(self, error, *args)

    is_awaited = False

    async def wait(self: StreamReader, *args: Any) -> None:
        """A reader that waits for the end of the body gets it in its turn."""
        nonlocal is_awaited
        is_awaited = True
        try:
            await StreamReader._wait(self, *args)
        except TimeoutError as error:  # The client's own time limit, of which the reader is not told.
            capture.end(error=error)
            raise
        finally:
            is_awaited = False
            if self.is_eof():
                await capture.end_async(is_whole=True)

    def end_unless_awaited() -> None:
        if not is_awaited:
            capture.end(is_whole=True)

    if content.is_eof() or content.exception():
        await capture.end_async(is_whole=content.is_eof(), error=content.exception())
    else:
        _override(content, feed_data=feed_data, feed_eof=feed_eof, set_exception=set_exception, _wait=wait)
        content.on_eof(end_unless_awaited)


def _override(reader: StreamReader, **methods: Callable[..., Any]) -> None:
    # A reader has slots, so its methods can be replaced only through a class of its own.
    reader.__class__ = type("StreamReader", (type(reader),), {"__slots__": (), **methods})


class _Nowhere(asyncio.Transport):
    """A connection that drops whatever is written to it."""

    def is_closing(self) -> bool:
        return False

    def _ignore(self, *args: Any, **kwargs: Any) -> None:
        pass

    write = writelines = close = abort = pause_reading = resume_reading = _ignore
