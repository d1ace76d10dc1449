"""Making JSON Schemas self-contained, and validation errors readable, for any model.

A cassette matches on what `portable` returns, so a change to it makes recordings stale. What one provider
needs belongs in `models/wire/schemas.py`.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

if TYPE_CHECKING:
    from pydantic_core import ValidationError

Schema = dict[str, Any]

# Keywords whose value is a schema or a list of them, and those whose value gives schemas names.
_HOLDS_SCHEMAS = {
    *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
    *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    *("anyOf", "oneOf", "allOf", "not", "if", "then", "else"),
}
_NAMES_SCHEMAS = {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs"}
# Only a schema written by hand has these. They are left as written, unless they hold a reference.
_RARE = {
    *("if", "then", "else", "dependentSchemas", "dependencies"),
    *("additionalItems", "unevaluatedItems", "unevaluatedProperties"),
}
_DROPPED = {"title", "discriminator", "$defs", "definitions"}
_MOST_INLINED = 5000
_MOST_PROBLEMS = 10


def map_subschemas(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """A copy of `schema` with `change` applied to each schema directly inside it."""

    def changed(value: Any) -> Any:
        if isinstance(value, list):
            return [changed(item) for item in value]
        return change(value) if isinstance(value, dict) else value

    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword in _HOLDS_SCHEMAS:
            copy[keyword] = changed(value)
        elif keyword in _NAMES_SCHEMAS and isinstance(value, dict):
            copy[keyword] = {name: changed(inner) for name, inner in value.items()}
    return copy


def portable(schema: Schema) -> Schema:
    """Inline every reference that is not recursive, and drop what some providers reject."""
    return _Inliner(schema).run()


def merged_root(schema: Schema) -> Schema:
    """An object schema that also lists the properties of the `allOf`, `anyOf` and `oneOf` at its root.

    A property is required if it is so whichever alternative is chosen.
    """
    properties = dict(schema.get("properties") or {})
    required = list(schema.get("required") or [])
    for keyword in ("allOf", "anyOf", "oneOf"):
        branches = [merged_root(branch) for branch in schema.get(keyword) or [] if isinstance(branch, dict)]
        options: dict[str, list[Any]] = {}
        for branch in branches:
            for name, option in branch["properties"].items():
                if option not in options.setdefault(name, []):
                    options[name].append(option)
        for name, found in options.items():
            properties.setdefault(name, found[0] if len(found) == 1 else {"anyOf": found})
        needs = [branch.get("required") or [] for branch in branches]
        for name in (name for names in needs for name in names):
            if name not in required and (keyword == "allOf" or all(name in names for names in needs)):
                required.append(name)
    merged = {**schema, "type": "object", "properties": properties}
    return merged | {"required": required} if required else merged


class _Inliner:
    """Rewrites one schema. A reference that cannot be inlined is kept, and its target put under `$defs`."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        self._kept: dict[str, str] = {}
        """The name under `$defs` for each reference that is kept."""
        self._inlined = 0

    def run(self) -> Schema:
        result = self._clean(self._root, ())
        written = 0
        while written < len(self._kept):  # It grows when one recursive type holds another.
            reference, name = list(self._kept.items())[written]
            result.setdefault("$defs", {})[name] = self._clean(self._target(reference), (reference,))
            written += 1
        return result

    def _clean(self, node: Schema, inside: tuple[str, ...]) -> Schema:
        if isinstance(reference := node.get("$ref"), str):
            # References that each name the next twice would double the schema at every step.
            if reference in inside or self._inlined >= _MOST_INLINED:
                node = {**node, "$ref": f"#/$defs/{self._keep(reference)}"}
            else:
                self._inlined += 1
                siblings = {keyword: value for keyword, value in node.items() if keyword != "$ref"}
                return self._clean({**self._target(reference), **siblings}, (*inside, reference))
        tidy: Schema = {}
        for keyword, value in node.items():
            if keyword == "const":
                tidy["enum"] = [value]
            elif keyword == "oneOf" and "anyOf" not in node:
                tidy["anyOf"] = value
            elif keyword not in _DROPPED:
                tidy[keyword] = value
        as_written = {key: tidy[key] for key in _RARE & tidy.keys() if "$ref" not in str(tidy[key])}
        return map_subschemas(tidy, lambda inner: self._clean(inner, inside)) | as_written

    def _keep(self, reference: str) -> str:
        if reference not in self._kept:
            name = re.sub(r"[^\w.-]", "_", reference.rpartition("/")[2])
            while name in self._kept.values():
                name += "_"
            self._kept[reference] = name
        return self._kept[reference]

    def _target(self, reference: str) -> Schema:
        """What a JSON pointer leads to. One that leads nowhere in this schema allows any value."""
        document, _, pointer = reference.partition("#")
        if document not in ("", self._root.get("$id")) or pointer[:1] not in ("", "/"):
            return {}
        found: Any = self._root
        try:
            for step in unquote(pointer).split("/")[1:]:
                key = step.replace("~1", "/").replace("~0", "~")
                found = found[int(key)] if isinstance(found, list) else found[key]
        except (LookupError, TypeError, ValueError):
            return {}
        return found if isinstance(found, dict) else {}


def describe_problems(error: ValidationError) -> str:
    """One line in pydantic's words, without the links that change with its version."""
    problems = [
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" if problem["loc"] else problem["msg"]
        for problem in error.errors(include_url=False)
    ]
    return "; ".join(problems[:_MOST_PROBLEMS])
