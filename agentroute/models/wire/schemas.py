"""JSON Schemas in the subset that a provider accepts.

What has to be left out of a schema is told to the model in its description. The reply is validated against
the whole type in any case.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from ...schema import Schema, map_subschemas, merged_root

_NOT_AT_THE_ROOT = ("anyOf", "oneOf", "allOf", "enum", "not")

# https://platform.claude.com/docs/en/build-with-claude/structured-outputs
_CLAUDE_KEYWORDS = {
    *("type", "description", "title", "enum", "const", "anyOf", "allOf"),
    *("properties", "required", "additionalProperties", "items"),
}
_CLAUDE_FORMATS = (
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "uri",
    "ipv4",
    "ipv6",
    "uuid",
)
_CLAUDE_MOST_OPTIONAL = 24
_CLAUDE_MOST_UNIONS = 16


def sent_schema(schema: Schema, vendor: str | None) -> Schema:
    """A copy of `schema` in which every array has `items`, and Gemini's enums hold only strings."""
    node = map_subschemas(schema, lambda inner: sent_schema(inner, vendor))
    if isinstance(node.get("items"), list):  # How older drafts write a tuple.
        node["prefixItems"] = node.pop("items")
    if positions := node.pop("prefixItems", None):
        _replace_positions(node, positions)
    if "array" in _types(node) and not isinstance(node.get("items"), dict):
        node["items"] = {}
    if vendor == "google" and not all(isinstance(value, str) for value in node.get("enum") or []):
        _move_to_description(node, ["enum"])
    if "contentSchema" in node:
        _move_to_description(node, ["contentSchema"])
    return node


def tool_parameters(schema: Schema, vendor: str | None) -> Schema:
    """A tool's parameters as one plain object. Claude and OpenAI refuse a union at the root."""
    root = merged_root(schema)
    _move_to_description(root, [keyword for keyword in _NOT_AT_THE_ROOT if keyword in root])
    return sent_schema(root, vendor)


def claude_output_schema(schema: Schema) -> Schema | None:
    """`schema` as Claude's structured output takes it, or None if that would rule out a right answer.

    Claude needs every object closed, so it cannot write a dict with free keys, or a value of any type. Nor
    does it take a recursive schema, or more than a few optional fields and unions.
    """
    nodes: list[Schema] = []

    def close(original: Schema) -> Schema:
        node = map_subschemas(original, close)
        nodes.append(original)
        if "object" in _types(node):
            node["additionalProperties"] = False
        _move_to_description(node, [name for name, value in node.items() if not _claude_takes(name, value)])
        return node

    closed = close(schema)
    optional = sum(len(node.get("properties", {}).keys() - node.get("required", [])) for node in nodes)
    unions = sum("anyOf" in node or len(_types(node)) > 1 for node in nodes)
    if any(map(_is_open_ended, nodes)) or optional > _CLAUDE_MOST_OPTIONAL or unions > _CLAUDE_MOST_UNIONS:
        return None
    return closed


def _claude_takes(keyword: str, value: Any) -> bool:
    if keyword == "format":
        return value in _CLAUDE_FORMATS
    if keyword == "minItems":
        return value in (0, 1)
    return keyword in _CLAUDE_KEYWORDS


def _is_open_ended(node: Schema) -> bool:
    """Whether a schema allows values that it does not spell out, or refers to itself."""
    if "$ref" in node or not node.keys() & {"type", "anyOf", "allOf", "enum", "const"}:
        return True
    if any(isinstance(value, dict | list) for value in node.get("enum", [])):
        return True
    has_free_keys = node.get("additionalProperties", "properties" not in node) is not False
    return "object" in _types(node) and (has_free_keys or "patternProperties" in node)


def _replace_positions(node: Schema, positions: list[Any]) -> None:
    """Write a tuple as a list of any of its members' types."""
    rest = [node["items"]] if isinstance(node.get("items"), dict) else []
    kinds: list[Any] = []
    for kind in [*positions, *rest]:
        if kind not in kinds:
            kinds.append(kind)
    if len(kinds) == 1:
        node["items"] = kinds[0]
    else:
        node["items"] = {"anyOf": kinds}
        _describe(node, f"Items in order: {json.dumps(positions, ensure_ascii=False)}")


def _move_to_description(node: Schema, keywords: Iterable[str]) -> None:
    if moved := {keyword: node.pop(keyword) for keyword in keywords}:
        _describe(node, json.dumps(moved, ensure_ascii=False))


def _describe(node: Schema, note: str) -> None:
    node["description"] = f"{node['description']}\n{note}" if node.get("description") else note


def _types(node: Schema) -> list[Any]:
    declared = node.get("type", [])
    return declared if isinstance(declared, list) else [declared]
