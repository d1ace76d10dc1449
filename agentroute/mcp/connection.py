"""One session with an MCP server, on a thread of its own.

The SDK's session belongs to the task that opened it, while runs come and go on many loops and threads.
"""

from __future__ import annotations

import asyncio
import contextvars
import os
import re
import sys
import threading
import weakref
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from ..errors import Retry
from ..models.base import ToolSchema
from ..run import current_run
from ..tool_calls import MAX_RESULT_CHARS
from . import protocol

if TYPE_CHECKING:
    from .server import MCPServer

__tracebackhide__ = True

T = TypeVar("T")

_SHUTDOWN_SECONDS = 10


class Connection:
    """One open session with an MCP server, which any thread or event loop may use.

    An `MCPServer` makes it on first use, and replaces it once it is no longer usable. Its own thread runs the
    SDK's session, and requests cross to that thread as futures. Every failure of the server or the transport
    is a `ConnectionError` that quotes no credential.
    """

    def __init__(self, server: MCPServer) -> None:
        # Nothing here may hold `server`, whose collection is what closes a forgotten connection.
        self._name, self._url, self._headers = server.name, server.url, dict(server.headers or {})
        self._command = [os.fspath(word) for word in server.command or ()]
        self._env, self._cwd = dict(server.env or {}), os.fspath(server.cwd) if server.cwd else None
        self._start_timeout = server.start_timeout
        self._pid = os.getpid()
        self._is_stopping = False
        self._loop = _context_without_run().run(asyncio.new_event_loop)
        self._scope: anyio.CancelScope | None = None
        # Futures that any loop can wait for, and that no waiter's cancellation can cancel.
        self._client: Future[Client] = Future()
        self._ended: Future[str] = Future()
        for future in (self._client, self._ended):
            future.set_running_or_notify_cancel()
        self._waiting: set[Future[Any]] = set()
        self._thread = threading.Thread(
            target=_context_without_run().run, args=(self._serve,), name="agentroute-mcp", daemon=True
        )
        self._thread.start()

    @property
    def is_usable(self) -> bool:
        # After a fork, the thread and the session are the parent's.
        return not self._is_stopping and self._pid == os.getpid()

    def close(self) -> None:
        """End the session, and wait for its thread."""
        if self._pid == os.getpid():
            self._stop()
            if threading.current_thread() is not self._thread:
                self._thread.join(_SHUTDOWN_SECONDS)

    async def list_tools(self) -> list[ToolSchema]:
        try:
            async with asyncio.timeout(self._start_timeout):
                return await self._ask(protocol.list_tools)
        except TimeoutError:
            if not self._client.done():
                self._stop()
            raise self._error(f"no answer within start_timeout={self._start_timeout:g} s") from None

    async def call_tool(self, name: str, arguments: dict[str, Any]) -> str:
        return await self._ask(lambda client: protocol.call_tool(client, name, arguments))

    async def _ask(self, request: Callable[[Client], Awaitable[T]]) -> T:
        """Run `request` on the session's thread, once the session is open."""

        async def send() -> T:
            return await request(await asyncio.wrap_future(self._client))

        sending = send()
        try:
            sent = _context_without_run().run(asyncio.run_coroutine_threadsafe, sending, self._loop)
        except RuntimeError:  # The loop has closed.
            sending.close()
            raise self._error(await asyncio.wrap_future(self._ended)) from None
        # A loop that is closing may never start it, and Python would warn of that.
        weakref.finalize(sent, sending.close).atexit = False
        self._waiting.add(sent)
        sent.add_done_callback(self._waiting.discard)
        if self._ended.done():
            sent.cancel()
        try:
            return await asyncio.wrap_future(sent)
        except asyncio.CancelledError:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise self._error(await asyncio.wrap_future(self._ended)) from None
        except Retry:
            raise
        except Exception as error:
            if isinstance(error, ConnectionClosedError | SessionNotFoundError):
                self._stop()
            raise self._error(_describe(error)) from None

    def _error(self, problem: str) -> ConnectionError:
        if self._url:
            address = urlsplit(self._url)
            where = address.netloc.rpartition("@")[2]
            given = " ".join([self._url, address.query, address.password or "", *self._headers.values()])
            for secret in (self._url, *re.split(r"[\s&=;]", given)):
                problem = problem.replace(secret, "...") if len(secret) >= 8 else problem
        else:
            where = os.path.basename(self._command[0])
        return ConnectionError(f"MCP server {self._name} ({where}): {problem}")

    def _stop(self) -> None:
        self._is_stopping = True
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(lambda: self._scope.cancel() if self._scope else None)

    def _serve(self) -> None:
        """The thread's whole life: hold the session, and then tell those who wait why it ended."""
        why = "the connection was closed"
        try:
            # As it closes, the runner cancels every request that is still waiting.
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                try:
                    runner.run(self._hold_session())
                finally:
                    self._is_stopping = True
        except Exception as error:
            why = _describe(error)
            if self._command and not self._client.done() and not isinstance(error, OSError):
                why += ". The program ended as it started; its own words are on stderr"
        finally:
            self._ended.set_result(why)
            for unseen in self._waiting.copy():  # Sent as the loop was closing.
                unseen.cancel()

    async def _hold_session(self) -> None:
        with anyio.CancelScope() as self._scope:
            if self._is_stopping:
                return
            async with AsyncExitStack() as stack:
                if self._url:
                    timeout = httpx2.Timeout(None, connect=self._start_timeout)
                    http = httpx2.AsyncClient(headers=self._headers, timeout=timeout)
                    transport = streamable_http_client(
                        self._url,
                        http_client=await stack.enter_async_context(http),
                        max_sse_event_size=4 * MAX_RESULT_CHARS,
                    )
                else:
                    program, *args = self._command
                    launch = StdioServerParameters(command=program, args=args, env=self._env, cwd=self._cwd)
                    # A notebook or a test runner may have swapped sys.stderr for something that is no file.
                    transport = stdio_client(launch, sys.__stderr__ or sys.stderr)
                self._client.set_result(await stack.enter_async_context(Client(transport)))
                await anyio.sleep_forever()


def _context_without_run() -> contextvars.Context:
    """The caller's context, by which recorders and tracers know the session's own traffic.

    The loop and the SDK keep it, so the run in it would keep the `MCPServer` from ever being collected.
    """
    context = contextvars.copy_context()
    context.run(current_run.set, None)
    return context


def _describe(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
