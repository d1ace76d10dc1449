"""Tools from an MCP server. The SDK is imported only once a server is really needed."""

from .server import MCPServer

__all__ = ["MCPServer"]
