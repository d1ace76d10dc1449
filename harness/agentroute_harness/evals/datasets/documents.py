"""JSON, JSON Lines and YAML, with the line on which each case begins."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from agentroute.json_text import load_json

from ...yaml_text import check_expansion, quickest_loader
from .row_checks import CHECK_COLUMNS
from .rows import BadLine

Records = Iterator[tuple[int, Any]]
"""Each record, after the number of its first line."""

_CONSTANT = re.compile(r"(?i:true|false|null)|~|-?(?:0|[1-9]\d*)(?:\.\d*[1-9]|\.0)?|")
_JSON_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()
_NOT_A_LIST = "a dataset is a list of cases, alone or under one key"
# Beside the list, these would look as if they applied to every case.
_NOT_NOTES = {"input", "expected", "checks", "defaults", *CHECK_COLUMNS}


def jsonl_records(text: str) -> Records:
    for line, record in enumerate(text.split("\n"), 1):
        if record.strip():
            try:
                yield line, load_json(record)
            except json.JSONDecodeError as error:
                problem = f"this is not one JSON object ({error.msg} at column {error.colno})"
                raise BadLine(line, problem) from None


def json_records(text: str, key: str | None) -> Records:
    try:
        document = load_json(text) if text.strip() else []
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and text.lstrip().partition("\n")[0].rstrip().endswith("}"):
            yield from jsonl_records(text)  # Many public files of JSON Lines are named .json.
            return
        raise BadLine(error.lineno, f"this is not valid JSON ({error.msg} at column {error.colno})") from None
    # The text is known to be valid, so walking it again only finds where each record begins.
    position = _next_value(text, 0)
    if isinstance(document, dict):
        key = _key_of_cases({name: _holds_records(value) for name, value in document.items()}, key)
        document, position = document[key], _start_of_member(text, position, key)
    if not isinstance(document, list):
        raise BadLine(1, _NOT_A_LIST)
    position, counted, line = position + 1, 0, 1
    for record in document:
        position = _next_value(text, position)
        line, counted = line + text.count("\n", counted, position), position
        yield line, record
        position = _DECODER.raw_decode(text, position)[1]


def _holds_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _next_value(text: str, position: int) -> int:
    gap = _JSON_GAP.match(text, position)
    return gap.end() if gap else position


def _start_of_member(text: str, start_of_object: int, key: str) -> int:
    """Where the value of `key` begins. Of two with that key, JSON means the last."""
    position, found = _next_value(text, start_of_object + 1), 0
    while text[position] != "}":
        name, position = _DECODER.raw_decode(text, position)
        position = _next_value(text, position)
        if name == key:
            found = position
        position = _next_value(text, _DECODER.raw_decode(text, position)[1])
    return found


def yaml_records(text: str, key: str | None) -> Records:
    """Read with PyYAML, which gives each node's line and each scalar's text as it was typed."""
    import yaml

    check_expansion(text)
    loader = quickest_loader()(text)
    merged: set[yaml.Node] = set()

    def members(node: yaml.MappingNode) -> dict[str, yaml.Node]:
        if node not in merged:  # Once `<<` is merged in, a key may rightly stand twice.
            merged.add(node)
            names: set[str] = set()
            for name, _ in node.value:
                if str(name.value) in names:
                    raise BadLine(name.start_mark.line + 1, f"the key {name.value!r} stands twice")
                names.add(str(name.value))
            loader.flatten_mapping(node)
        return {str(name.value): item for name, item in node.value}

    def value_of(node: yaml.Node, as_typed: bool = False) -> Any:
        if isinstance(node, yaml.MappingNode):
            return {name: value_of(item, name.lower() == "id") for name, item in members(node).items()}
        if isinstance(node, yaml.SequenceNode):
            return [value_of(item) for item in node.value]
        # Only what JSON would also read as a number or a constant is one: 007, no and 12:30 stay text.
        if not node.style and not as_typed and _CONSTANT.fullmatch(node.value):  # type: ignore[attr-defined]
            return json.loads(node.value.lower()) if node.value not in ("", "~") else None
        return node.value

    def holds_records(node: yaml.Node) -> bool:
        first = node.value[0] if isinstance(node, yaml.SequenceNode) and node.value else None
        return isinstance(first, yaml.MappingNode)

    try:
        root = loader.get_single_node()
        if isinstance(root, yaml.MappingNode):
            top = members(root)
            root = top[_key_of_cases({name: holds_records(item) for name, item in top.items()}, key)]
        if root is not None and not isinstance(root, yaml.SequenceNode):
            raise BadLine(1, _NOT_A_LIST)
        for node in root.value if root else []:
            yield node.start_mark.line + 1, value_of(node)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadLine(line, f"this is not valid YAML ({error.problem})") from None
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
    finally:
        loader.dispose()


def _key_of_cases(holds_records: Mapping[str, bool], chosen: str | None) -> str:
    """Which key of a document's top-level object holds the cases. The others are notes."""
    if chosen is not None:
        if chosen not in holds_records:
            raise ValueError(f"it has no key {chosen!r}. It has: {', '.join(holds_records):.200}")
        return chosen
    keys = ["cases"] if "cases" in holds_records else [key for key, holds in holds_records.items() if holds]
    if not keys:
        raise BadLine(1, _NOT_A_LIST)
    if misplaced := _NOT_NOTES.intersection(holds_records):
        raise BadLine(1, f"{_NOT_A_LIST}, and {min(misplaced)!r} belongs in each case or in the suite")
    if len(keys) > 1:
        raise ValueError(f"{', '.join(keys):.200} may each hold cases. Add one to the path, as in #{keys[0]}")
    return keys[0]
