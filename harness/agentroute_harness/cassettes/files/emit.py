"""Writing a cassette's document as YAML that reads well and survives editors."""

from __future__ import annotations

import json
import re
import uuid
from typing import Any

import yaml12

from ...files import digest
from .decode import FILE_KEY

_ATTACHMENT = re.compile(r"(?:data:[\w.+/-]+;base64,)?[A-Za-z0-9+/]{256,}={0,2}")
# Editors, git hooks or YAML itself would change these if they stood raw in the file.
_FRAGILE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]|[ \t]$", re.MULTILINE)
_SURROGATE = re.compile("[\ud800-\udfff]")
_LARGEST_INTEGER = 2**63 - 1


class OneLine(dict[str, Any]):
    """A mapping to write on a single line."""


def emit(document: dict[str, Any]) -> str:
    """The emitter has no say over a value's style, so special values are spliced in after it has run."""
    token = f"x{uuid.uuid4().hex}x"
    spliced: list[str] = []
    files: dict[str, str] = {}

    def splice(text: str) -> str:
        spliced.append(text)
        return f"{token}{len(spliced) - 1}"

    def styled(value: Any, may_file: bool = True) -> Any:
        if isinstance(value, OneLine):
            return splice(_flow(value))
        if isinstance(value, dict):
            return {styled(key, may_file=False): styled(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [styled(item) for item in value]
        if isinstance(value, int) and abs(value) > _LARGEST_INTEGER:
            return splice(_flow(value))
        if not isinstance(value, str):
            return value
        if may_file and _ATTACHMENT.fullmatch(value) and (value[:5] == "data:" or len(set(value)) > 32):
            files[digest(value)] = value
            return {FILE_KEY: digest(value)}
        if _FRAGILE.search(value) or _SURROGATE.search(value):
            return splice(_flow(value))
        if '"' in value and value.isprintable():
            return splice("'" + value.replace("'", "''") + "'")
        return value

    styled_document = styled(document)
    ending = {"files": files, "end": True} if files else {"end": True}
    text = yaml12.format_yaml(styled_document | ending, width=None)
    return re.sub(rf"{token}(\d+)", lambda found: spliced[int(found[1])], text) + "\n"


def _flow_key(key: str) -> str:
    is_plain = key.isascii() and key.isidentifier() and key.lower() not in ("null", "true", "false")
    return key if is_plain else _flow(key)


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow_key(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    if isinstance(value, int) and abs(value) > _LARGEST_INTEGER:
        return f"!json '{value}'"
    if not isinstance(value, str):
        return yaml12.format_yaml(value) if isinstance(value, float) else json.dumps(value)
    if _SURROGATE.search(value):  # YAML cannot spell half of a surrogate pair, and JSON can.
        return f"!json {json.dumps(json.dumps(value))}"
    return _FRAGILE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))
