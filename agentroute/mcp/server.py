"""`MCPServer`: a toolset that keeps one connection for all runs."""

from __future__ import annotations

import os
import threading
import weakref
import zlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal, Self

from ..errors import ErrorTool
from ..models.base import LONGEST_TOOL_NAME, ToolSchema, as_tool_name
from ..tools import Approver, Tool, Toolset
from ..workers import in_thread
from .arguments import CheckedTool

if TYPE_CHECKING:
    from .connection import Connection

__tracebackhide__ = True


class _SelectedTool(ToolSchema):
    """A tool that is on offer, and whether another would reach the model under the same name."""

    name_clashes: bool


@dataclass(eq=False, repr=False)
class MCPServer(Toolset):
    """The tools of an MCP server, for `Agent(tools=[...])`. It connects on first use.

    >>> files = MCPServer("files", command=["python", "files_server.py"], exclude=["delete"])

    Args:
        name: What cassettes and errors call it. Unlike a path or a port, it is the same on every machine.
        command: A program and its arguments, spoken to over stdio.
        url: A streamable HTTP endpoint, in place of `command`.
        env: Variables for the program, beside a few harmless ones such as PATH.
        include: Offer only these tools. Like `exclude` and `needs_approval`, it takes the server's names.
        prefix: Put before each tool's name, with an underscore.
        needs_approval: True, the names of the tools that do, or a predicate of the call.
        timeout: Seconds that one call may take.
        start_timeout: Seconds that connecting and listing the tools may take.
    """

    name: str
    _: KW_ONLY
    command: Sequence[str | os.PathLike[str]] | None = None
    url: str | None = None
    env: Mapping[str, str] | None = None
    cwd: str | os.PathLike[str] | None = None
    headers: Mapping[str, str] | None = None
    include: Collection[str] | None = None
    exclude: Collection[str] = ()
    prefix: str = ""
    needs_approval: bool | Collection[str] | Approver = False
    on_error: Literal["raise", "report"] = "raise"
    timeout: float | None = 300
    start_timeout: float = 60

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name or bool(self.command) == bool(self.url):
            raise ValueError(
                "An MCPServer takes a name and either a command or a URL: "
                "MCPServer('files', command=['python', 'server.py']) or MCPServer('docs', url='https://...')."
            )
        for option in ("command", "include", "exclude", "needs_approval"):
            if isinstance(getattr(self, option), str):
                raise TypeError(f"{option} takes a list of strings, not one string.")
        if self.url and not self.url.startswith(("http://", "https://")):
            raise ValueError("url must begin with http:// or https://.")
        if (self.env or self.cwd) if self.url else self.headers:
            raise ValueError("env and cwd go with command, and headers with url.")
        if not self.start_timeout > 0:
            raise ValueError(f"start_timeout must be above 0 seconds, not {self.start_timeout!r}.")
        self.make_tool(ToolSchema(name="check", description="", parameters={}))  # Refuses bad options now.
        self._lock = threading.Lock()
        self._connection: Connection | None = None

    def __repr__(self) -> str:
        return f"MCPServer({self.name!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await in_thread(self.close)

    def close(self) -> None:
        """Disconnect, and wait for the program to end. A later run connects again."""
        with self._lock:
            connection, self._connection = self._connection, None
        if connection:
            connection.close()

    async def list_tools(self) -> list[ToolSchema]:
        was_connected = self._connection is not None and self._connection.is_usable
        try:
            return await (await self._connect()).list_tools()
        except ConnectionError as error:
            if was_connected and not (self._connection and self._connection.is_usable):
                return await self.list_tools()  # It went away between runs.
            raise ErrorTool(self.name, str(error)) from None

    def select(self, listed: list[ToolSchema]) -> list[ToolSchema]:
        names = [schema["name"] for schema in listed]
        guarded = self.needs_approval if isinstance(self.needs_approval, Collection) else ()
        # A misspelt name would leave a dangerous tool on offer, or unguarded.
        if unknown := {*(self.include or ()), *self.exclude, *guarded}.difference(names):
            raise ValueError(
                f"MCP server {self.name} has no tool named {min(unknown)!r}. It has: {', '.join(names)}."
            )
        offered = set(names if self.include is None else self.include).difference(self.exclude)
        # `files.read` and `files_read` would both be offered as `files_read`.
        uses = Counter(self._name_for_model(name) for name in offered)
        return [
            _SelectedTool(**schema, name_clashes=uses[self._name_for_model(schema["name"])] > 1)
            for schema in listed
            if schema["name"] in offered
        ]

    def make_tool(self, schema: ToolSchema) -> Tool[..., Any]:
        name, guard = schema["name"], self.needs_approval

        async def call(**arguments: Any) -> str:
            return await (await self._connect()).call_tool(name, arguments)

        return CheckedTool(
            call,
            name=self._name_for_model(name, clashes=bool(schema.get("name_clashes"))),
            description=schema["description"],
            parameters=schema["parameters"],
            needs_approval=name in guard if isinstance(guard, Collection) else guard,
            timeout=self.timeout,
            on_error=self.on_error,
            recorded=True,
        )

    def _name_for_model(self, name: str, *, clashes: bool = False) -> str:
        """A tool's name with the prefix, and without the dots, slashes and length that only MCP allows."""
        name = f"{self.prefix.removesuffix('_')}_{name}" if self.prefix else name
        safe = as_tool_name(name)
        if len(safe) > LONGEST_TOOL_NAME or not name.isascii() or (clashes and safe != name):
            return f"{safe[: LONGEST_TOOL_NAME - 9]}_{zlib.crc32(name.encode()):08x}"
        return safe

    async def _connect(self) -> Connection:
        connection = self._connection
        return connection if connection and connection.is_usable else await in_thread(self._open)

    def _open(self) -> Connection:
        try:
            from .connection import Connection
        except ImportError as error:
            raise ImportError(
                f"MCP server {self.name} needs the MCP SDK: pip install 'agentroute-harness[mcp]'"
            ) from error
        with self._lock:
            if not (self._connection and self._connection.is_usable):
                self._connection = Connection(self)
                weakref.finalize(self, self._connection.close)
            return self._connection
