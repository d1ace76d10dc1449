"""Reading a vcrpy cassette through vcrpy's own loader, which builds only plain data and runs no code."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from vcr.serialize import deserialize
from vcr.serializers import jsonserializer, yamlserializer

from ..files import read_text
from ..providers.messages import Headers
from ..providers.reading import WRONG_SHAPE, text
from ..yaml_text import check_expansion

_HAS_INTERACTIONS = re.compile(r'^interactions:|"interactions"\s*:', re.MULTILINE)
# Older releases of vcrpy wrote the names of aiohttp's headers as objects, which are only text.
_YAML = yamlserializer.with_custom_tags(
    {
        f"tag:yaml.org,2002:python/object/{how}:multidict._multidict.istr": (
            lambda loader, node: "".join(loader.construct_sequence(node))
        )
        for how in ("new", "apply")
    }
)


class NotVcrpy(ValueError):
    """The file is something other than a vcrpy cassette."""


@dataclass(frozen=True, slots=True)
class Interaction:
    """One request and its response."""

    method: str
    url: str
    request_headers: Headers
    request_body: bytes
    status: int
    reason: str
    headers: Headers
    body: bytes


def read_interactions(source: Path) -> list[Interaction]:
    """Raises ValueError with the cause."""
    content = read_text(source)
    if not _HAS_INTERACTIONS.search(content):
        raise NotVcrpy("it is not a vcrpy cassette")
    try:
        if source.suffix != ".json":
            check_expansion(content)
        requests, responses, *_ = deserialize(content, jsonserializer if source.suffix == ".json" else _YAML)
        return list(map(_interaction, requests, responses))
    except RecursionError:
        raise ValueError("it nests too deeply") from None
    except (yaml.YAMLError, ValueError) as error:
        # vcrpy wraps the parser's error in advice to delete the file.
        raise ValueError(" ".join(str(error.__cause__ or error).split())) from None
    except WRONG_SHAPE as error:
        if error.args == ("interactions",):  # Some other JSON, with that key further down.
            raise NotVcrpy("it is not a vcrpy cassette") from None
        raise ValueError(f"an interaction is not as vcrpy writes them ({error!r})") from None


def _interaction(request: Any, response: Any) -> Interaction:
    if "status" in response:
        status, reason = response["status"]["code"], response["status"].get("message")
        body = response["body"].get("string")
    else:  # As vcrpy 4 and 5 wrote down httpx's responses.
        status, reason, body = response["status_code"], "", response["content"]
    return Interaction(
        text(request.method).upper(),
        text(request.uri),
        _headers(request.headers),
        _bytes(request.body),
        int(status),
        text(reason or ""),
        _headers(response.get("headers") or {}),
        _bytes(body),
    )


def _headers(headers: Any) -> Headers:
    return [
        (str(name), value.decode("latin-1") if isinstance(value, bytes) else str(value))
        for name, values in headers.items()
        for value in (values if isinstance(values, list) else [values])
    ]


def _bytes(body: Any) -> bytes:
    """A body in any form that vcrpy keeps: bytes, text, a file, pieces, or data to send as JSON."""
    if body is None or isinstance(body, bytes):
        return body or b""
    if hasattr(body, "read"):
        return _bytes(body.read())
    if isinstance(body, Iterator):
        return b"".join(map(_bytes, body))
    return (body if isinstance(body, str) else json.dumps(body)).encode(errors="replace")
