"""JSON, JSON Lines and YAML, with the line on which each case begins."""

from __future__ import annotations

import json
import re
from typing import Any

from ...yaml_text import check_expansion
from .rows import BadLine, Rows

_CONSTANT = re.compile(r"(?i:true|false|null)|~|-?(?:0|[1-9]\d*)(?:\.\d*[1-9]|\.0)?|")


def jsonl_rows(text: str) -> Rows:
    for line, record in enumerate(text.split("\n"), 1):
        if record.strip():
            try:
                yield line, json.loads(record)
            except json.JSONDecodeError as error:
                raise BadLine(
                    line, f"this is not one JSON object ({error.msg} at column {error.colno})"
                ) from None


def json_rows(text: str) -> Rows:
    try:
        records = _records(json.loads(text)) if text.strip() else []
    except json.JSONDecodeError as error:
        raise BadLine(error.lineno, f"this is not valid JSON ({error.msg} at column {error.colno})") from None
    # The text is known to be valid, so walking it again only finds where each record begins.
    position, counted, line = text.find("[") + 1, 0, 1
    gap, decoder = re.compile(r"[\s,]*"), json.JSONDecoder()
    for record in records:
        position = gap.match(text, position).end()  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, position), position
        yield line, record
        position = decoder.raw_decode(text, position)[1]


def yaml_rows(text: str) -> Rows:
    """Read with PyYAML, which gives each node's line and each scalar's text as it was typed."""
    import yaml

    check_expansion(text)
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(text)

    def value_of(node: yaml.Node, as_typed: bool = False) -> Any:
        if isinstance(node, yaml.MappingNode):
            keys = [key.value for key, _ in node.value]
            if repeated := [key for key, _ in node.value if keys.count(key.value) > 1]:
                raise BadLine(
                    repeated[-1].start_mark.line + 1, f"the key {repeated[-1].value!r} stands twice"
                )
            loader.flatten_mapping(node)
            return {
                str(key.value): value_of(item, str(key.value).lower() == "id") for key, item in node.value
            }
        if isinstance(node, yaml.SequenceNode):
            return [value_of(item) for item in node.value]
        # Only what JSON would also read as a number or a constant is one: 007, no and 12:30 stay text.
        if not node.style and not as_typed and _CONSTANT.fullmatch(node.value):  # type: ignore[attr-defined]
            return json.loads(node.value.lower()) if node.value not in ("", "~") else None
        return node.value

    try:
        root = loader.get_single_node()
        if isinstance(root, yaml.MappingNode):
            root = _records({key.value: item.value for key, item in root.value})
        for node in _records(getattr(root, "value", root)) if root else []:
            yield node.start_mark.line + 1, value_of(node)
    except yaml.MarkedYAMLError as error:
        raise BadLine(
            error.problem_mark.line + 1 if error.problem_mark else 1,
            f"this is not valid YAML ({error.problem})",
        ) from None
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
    finally:
        loader.dispose()


def _records(document: Any) -> list[Any]:
    if isinstance(document, dict) and list(document) == ["cases"]:
        document = document["cases"]
    if not isinstance(document, list):
        raise BadLine(1, "a dataset is a list of cases, alone or under the one key 'cases'")
    return document
