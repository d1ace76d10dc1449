"""A cassette's document as YAML that reads well and survives editors, and back."""

from __future__ import annotations

import json
import math
import os
import re
from typing import Any

import yaml12

from agentroute.json_text import check_depth

from ...files import digest
from ...transcript.model import Order
from ...yaml_text import parse_yaml
from .document import MAX_NESTING

_SPLICE = f"x{os.urandom(16).hex()}x"
"""Marks the place of a value that is written by hand. It is random, so that no stored text can hold it."""
_FILE_KEY = "$file"
_SHORTEST_ATTACHMENT = 256
_ATTACHMENT = re.compile(rf"(?:data:[\w.+/-]+;base64,)?[A-Za-z0-9+/]{{{_SHORTEST_ATTACHMENT},}}={{0,2}}")
# Editors, git hooks or YAML itself would change these if they stood raw in the file.
_FRAGILE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LARGEST_INTEGER = 2**63 - 1
_quoted = json.JSONEncoder(ensure_ascii=False).encode


class OneLine(dict[str, Any]):
    """A mapping to write on a single line."""


def emit(document: dict[str, Any]) -> str:
    """`document` as YAML, with each attachment moved to `files`, and `end: true` as the last line."""
    # The YAML library takes no orders on style, so such values are spliced in after it has run.
    spliced: list[str] = []
    files: dict[str, str] = {}

    def splice(text: str) -> str:
        spliced.append(text)
        return f"{_SPLICE}{len(spliced) - 1}"

    def styled(value: Any, may_file: bool = True) -> Any:
        if isinstance(value, str):
            return styled_text(value, may_file)
        if isinstance(value, (OneLine, Order)):
            return splice(_flow(value))
        if isinstance(value, dict):
            return {styled(key, may_file=False): styled(item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return [styled(item) for item in value]
        if isinstance(value, int) and abs(value) > _LARGEST_INTEGER:
            return splice(_flow(value))
        return value

    def styled_text(value: str, may_file: bool) -> Any:
        if len(value) < _SHORTEST_ATTACHMENT and _is_word(value):
            return value
        if may_file and _ATTACHMENT.fullmatch(value) and (value[:5] == "data:" or len(set(value)) > 32):
            name = digest(value)
            files[name] = value
            return {_FILE_KEY: name}
        has_trailing_space = " \n" in value or "\t\n" in value or value.endswith((" ", "\t"))
        if has_trailing_space or _FRAGILE.search(value):
            return splice(_flow(value))
        if '"' in value and value.isprintable():
            return splice("'" + value.replace("'", "''") + "'")
        return value

    styled_document = styled(document)
    ending = {"files": files, "end": True} if files else {"end": True}
    text = yaml12.format_yaml(styled_document | ending, width=None)
    return re.sub(rf"{_SPLICE}(\d+)", lambda found: spliced[int(found[1])], text) + "\n"


def parse(text: str) -> Any:
    """The reverse of `emit`. Raises ValueError with the cause."""
    document = parse_yaml(text)
    check_depth(document, MAX_NESTING)
    try:
        json.dumps(document)
    except TypeError:
        raise ValueError("it has a YAML tag or a key that no cassette has") from None
    if isinstance(document, dict) and isinstance(files := document.get("files"), dict):
        return _with_attachments(document, files)
    return document


def _with_attachments(value: Any, files: dict[str, str]) -> Any:
    if isinstance(value, list):
        return [_with_attachments(item, files) for item in value]
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and str(value.get(_FILE_KEY)) in files:
        return files[value[_FILE_KEY]]
    return {key: _with_attachments(item, files) for key, item in value.items()}


def _is_word(text: str) -> bool:
    return text.isascii() and text.isidentifier()


def _flow_key(key: object) -> str:
    if isinstance(key, str) and _is_word(key) and key.lower() not in ("null", "true", "false"):
        return key
    return _flow(key)


def _flow(value: Any) -> str:
    if isinstance(value, str):
        return _flow_text(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow_key(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, Order):
        value = value.as_stored()
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, int) and abs(value) > _LARGEST_INTEGER:
        return f"!json '{value}'"
    if isinstance(value, float) and not math.isfinite(value):
        return yaml12.format_yaml(value)
    return str(value) if type(value) is int else json.dumps(value)


def _flow_text(text: str) -> str:
    if not _FRAGILE.search(text):
        return _quoted(text)
    if _SURROGATE.search(text):  # YAML cannot spell half of a surrogate pair, and JSON can.
        return f"!json {json.dumps(json.dumps(text))}"
    return _FRAGILE.sub(lambda found: f"\\u{ord(found[0]):04x}", _quoted(text))
