"""Turning pydantic's schemas and errors into what every model provider can read."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic_core import ValidationError

Schema = dict[str, Any]

_ONE_SCHEMA = {"items", "additionalProperties", "not", "contains", "propertyNames"}
_MANY_SCHEMAS = {"anyOf", "oneOf", "allOf", "prefixItems"}
_NAMED_SCHEMAS = {"properties", "patternProperties"}
_DROPPED = {"title", "discriminator", "$defs"}
_MOST_PROBLEMS = 10


def portable(schema: Schema) -> Schema:
    """Inline every definition that is not recursive, and drop what some providers reject."""
    definitions = schema.get("$defs", {})
    recursive: list[str] = []

    def clean(node: Any, inside: tuple[str, ...]) -> Any:
        if not isinstance(node, dict):
            return node
        name = node.get("$ref", "").rpartition("/")[2]
        if name in inside:
            recursive.append(name)
        elif name in definitions:
            siblings = {key: value for key, value in node.items() if key != "$ref"}
            return clean({**definitions[name], **siblings}, (*inside, name))
        cleaned: Schema = {}
        for key, value in node.items():
            if key in _ONE_SCHEMA:
                cleaned[key] = clean(value, inside)
            elif key in _MANY_SCHEMAS:
                cleaned["anyOf" if key == "oneOf" else key] = [clean(item, inside) for item in value]
            elif key in _NAMED_SCHEMAS:
                cleaned[key] = {field: clean(item, inside) for field, item in value.items()}
            elif key == "const":
                cleaned["enum"] = [value]
            elif key not in _DROPPED:
                cleaned[key] = value
        return cleaned

    root: Schema = clean(schema, ())
    for name in recursive:  # Grows as it is walked, when one recursive type holds another.
        if name not in root.setdefault("$defs", {}):
            root["$defs"][name] = clean(definitions[name], (name,))
    return root


def describe_problems(error: ValidationError) -> str:
    """One line in pydantic's words, without the links that change with its version."""
    problems = [
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" if problem["loc"] else problem["msg"]
        for problem in error.errors(include_url=False)
    ]
    return "; ".join(problems[:_MOST_PROBLEMS])
