"""Two MCP servers over stdio: one on the official SDK, and with `plain` a small one of the older protocol."""

import json
import os
import sys


def build():
    import anyio
    from mcp.server.mcpserver import Image, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
    from pydantic import BaseModel

    server = MCPServer("shop", log_level="CRITICAL")

    class Parcel(BaseModel):
        kilos: float

    @server.tool()
    def add(a: int, b: int = 1) -> int:
        """Add two numbers."""
        return a + b

    @server.tool(name="parcel.weigh")
    def weigh(parcel: Parcel) -> str:
        return f"{parcel.kilos} kg"

    @server.tool()
    def whoami() -> str:
        return json.dumps({"pid": os.getpid(), "env": sorted(os.environ)})

    @server.tool()
    def photo():
        return ["A cat:", Image(data=b"GIF89a", format="gif")]

    @server.tool()
    def parcels() -> list[Parcel]:
        return [Parcel(kilos=1), Parcel(kilos=2)]

    @server.tool()
    def sell_out() -> str:
        raise ToolError("None left. Try pears.")

    @server.tool()
    async def hang() -> None:
        await anyio.sleep_forever()

    return server


def serve_plainly():
    """It starts at once, so tests of starting and stopping use it. It lists one tool a page."""
    results = {
        "pid": {"content": [{"type": "text", "text": str(os.getpid())}]},
        "structured": {"content": [], "structuredContent": {"ok": True}},
        "rows": {"content": [{"type": "text", "text": "Found 1 row."}], "structuredContent": {"rows": [1]}},
        "files.read": {"content": [{"type": "text", "text": "dotted"}]},
        "files_read": {"content": [{"type": "text", "text": "plain"}]},
        "resources": {
            "content": [
                {"type": "resource_link", "name": "a", "uri": "file:///a"},
                {"type": "resource", "resource": {"uri": "file:///b", "text": "B"}},
            ]
        },
    }
    errors = {"picky": -32602, "broken": -32603}
    names = [*results, *errors, "die", "long/" * 20]
    cursors = [None, "", *names[2:]]  # An empty cursor is a cursor like any other.
    for request in map(json.loads, sys.stdin):
        params = request.get("params") or {}
        match request["method"], params.get("name"):
            case "initialize", _:
                about = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "plain", "version": "1"}}
                answer = {"result": about | {"capabilities": {"tools": {}}}}
            case "tools/list", _:
                at = cursors.index(params.get("cursor"))
                page = {"tools": [{"name": names[at], "inputSchema": {"type": "object", "$schema": "x"}}]}
                answer = {"result": page | ({"nextCursor": cursors[at + 1]} if names[at + 1 :] else {})}
            case "tools/call", "die":
                return
            case "tools/call", name if name in results:
                answer = {"result": results[name]}
            case _, name:
                answer = {"error": {"code": errors.get(name, -32601), "message": f"{name} says no"}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)


if __name__ == "__main__":
    serve_plainly() if "plain" in sys.argv else build().run()
