"""The two requests that we make of an MCP server, and how their answers are read."""

from __future__ import annotations

import json
from typing import Any

from mcp import Client, types
from mcp.shared.exceptions import MCPError

from ..errors import Retry
from ..json_text import load_json
from ..models.base import ToolSchema
from ..schema import portable

__tracebackhide__ = True


async def list_tools(client: Client) -> list[ToolSchema]:
    """Every tool on every page of the server's list."""
    page = await client.list_tools()
    tools = {tool.name: tool for tool in page.tools}
    followed: set[str] = set()
    # By the protocol an empty cursor leads to a page like any other. A server that means "no more" by it
    # starts again from the top, or refuses it.
    while (cursor := page.next_cursor) is not None and cursor not in followed:
        followed.add(cursor)
        try:
            page = await client.list_tools(cursor=cursor)
        except MCPError as error:
            if cursor or error.code != types.INVALID_PARAMS:
                raise
            break
        tools |= {tool.name: tool for tool in page.tools}
    return [_schema(tool) for tool in tools.values()]


async def call_tool(client: Client, name: str, arguments: dict[str, Any]) -> str:
    """A tool's result as text for the model. Raises `Retry` for an error that the model should read."""
    try:
        result = await client.call_tool(name, arguments)
    except MCPError as error:
        if error.code == types.INVALID_PARAMS:
            raise Retry(error.message) from None
        raise
    texts = [text for text in map(_block_text, result.content) if text]
    if result.structured_content is not None and not _is_spelled_out(result.structured_content, texts):
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    text = "\n".join(texts)
    if result.is_error:  # By the protocol, this text is written for the model, so that it can do better.
        raise Retry(text or "The tool failed.")
    return text


def _schema(tool: types.Tool) -> ToolSchema:
    parameters = {"type": "object", "properties": {}, **portable(tool.input_schema)}
    parameters.pop("$schema", None)
    return ToolSchema(name=tool.name, description=tool.description or "", parameters=parameters)


def _block_text(block: types.ContentBlock) -> str:
    if isinstance(block, types.ResourceLink):
        return f"[resource {block.uri}]"
    content = block.resource if isinstance(block, types.EmbeddedResource) else block
    if isinstance(content, types.TextContent | types.TextResourceContents):
        return content.text
    return f"[{content.mime_type or 'binary'} content, not shown]"


def _is_spelled_out(structured: Any, texts: list[str]) -> bool:
    """Whether a result's text already says all that its structured content does."""
    if any(_says(text, structured) for text in texts):
        return True
    # SDKs wrap a value that is no object in one, as {"result": ...}, and give a list a text for each item.
    if not (texts and isinstance(structured, dict) and len(structured) == 1):
        return False
    (value,) = structured.values()
    if isinstance(value, list) and len(value) == len(texts) and all(map(_says, texts, value)):
        return True
    return len(texts) == 1 and _says(texts[0], value)


def _says(text: str, value: Any) -> bool:
    try:
        return bool(text == value or load_json(text) == value)
    except ValueError:
        return False
