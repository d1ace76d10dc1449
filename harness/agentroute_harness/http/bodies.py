"""A request as it is matched and stored, and a response as it is stored and given back."""

from __future__ import annotations

import base64
import hashlib
import json
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from email.message import Message
from email.parser import HeaderParser
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from agentroute.errors import ErrorModel

from ..providers.accounts import learn_account_ids
from ..providers.messages import Headers, HttpRequest, HttpResponse, header
from ..secrets import MARK, PLACEHOLDER, Scrubber
from ..secrets.labels import is_oauth_exchange, is_secret_number
from ..transcript.model import Exchange
from .messages import Capture, has_body

REQUEST_FIELDS = ("method", "url", "query", "send")

# How the response travelled, what only a browser reads, and what names the account or traces the request.
_DROPPED_HEADER = re.compile(
    r"connection|keep-alive|transfer-encoding|proxy-.*|alt-svc|via|nel|report(?:-to|ing-endpoints)"
    r"|(?:content-security|permissions|referrer|cross-origin-\w+)-policy.*|strict-transport-security"
    r"|x-(?:content-type-options|frame-options|xss-protection|generation-id)|cf-.*|x-amz-cf-.*"
    r"|access-control-.*"
    r"|(?:.*-)?(?:organization|project|workspace|account)(?:-id)?"
)
_PROVIDER_HOST = r"(?:.*\.)?(?:openrouter\.ai|openai\.com|anthropic\.com)"
_BOT_COOKIES = ("__cf_bm=", "_cfuvid=")
_STRING_OR_BARE_PLACEHOLDER = (
    rf'"(?:[^"\\]|\\.)*+"|(?P<bare>(?<![\d.])-?[\d.]*+(?:{PLACEHOLDER.pattern}[\d.]*)+)'
)
_WINDOW_BITS = {"gzip": 31, "deflate": 15}


def describe(request: HttpRequest) -> Exchange:
    """The parts of a request that must match. Secrets are still in it."""
    url = request.url
    described: Exchange = {"method": request.method, "url": url._replace(query="").geturl()}
    if url.query:
        described["query"] = _fields(url.query)
    if request.body:
        content = _decoded(request.body, header(request.headers, "content-encoding")) or request.body
        described["send"] = _sent(content, header(request.headers, "content-type"))
    return described


def scrub_request(described: Exchange, scrubber: Scrubber) -> Exchange:
    groups = [described.get("query"), *described.get("send", {}).values()]
    named = {name: item for group in groups if isinstance(group, dict) for name, item in group.items()}
    parameter = partial(scrubber.parameter, in_oauth=is_oauth_exchange(described["url"], named))

    def clean(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [clean(name, item) for item in value]
        if isinstance(value, dict) and value.keys() == {"text"}:  # A multipart field.
            return {"text": clean(name, value["text"])}
        return parameter(name, value) if isinstance(value, str) else scrubber.payload(value)

    def fields(values: Any) -> Any:
        return (
            {name: clean(name, item) for name, item in values.items()} if isinstance(values, dict) else values
        )

    scrubbed = dict(described)
    if "query" in described:
        scrubbed["query"] = fields(described["query"])
    if "send" in described:
        scrubbed["send"] = {kind: fields(content) for kind, content in described["send"].items()}
    result: Exchange = scrubber.payload(scrubbed)
    return result


def content_of(capture: Capture) -> tuple[bytes, str]:
    """The response's body, unpacked where possible, and the content-encoding that a replay should claim."""
    content, encoding = b"".join(capture.chunks), header(capture.headers, "content-encoding").lower()
    decoded = content if capture.is_decoded else _decoded(content, encoding)
    if decoded is None:
        return content, "" if encoding in _WINDOW_BITS else encoding
    return decoded, encoding if encoding in _WINDOW_BITS else ""


def response_of(capture: Capture) -> HttpResponse:
    """The response to a model call, unpacked. Raises ErrorModel if the connection failed."""
    if capture.error or not capture.status:
        cause = capture.error and (str(capture.error) or type(capture.error).__name__)
        message = (
            f"The connection to {capture.request.url.netloc} failed: {cause or 'no answer was waited for'}"
        )
        raise ErrorModel(message, kind="unavailable")
    return HttpResponse(capture.status, capture.headers, [content_of(capture)[0]], capture.is_whole)


def store_response(capture: Capture, scrubber: Scrubber) -> Exchange:
    content, encoding = content_of(capture)
    headers = _grouped(_kept_headers(capture.headers, scrubber))
    headers.pop("content-encoding", None)
    stored: Exchange = {"status": capture.status, "reason": capture.reason, "headers": headers}
    if encoding:
        headers["content-encoding"] = encoding
    if not content:
        return stored
    media = header(capture.headers, "content-type").partition(";")[0].strip().lower()
    if (text := _text(content)) is not None:
        request = capture.request
        if re.fullmatch(_PROVIDER_HOST, request.url.hostname or ""):
            scrubber.learn_accounts(text)
        learn_from_json(text, capture.status, scrubber, request.url.geturl() + request.body.decode("latin-1"))
        return stored | {"body": _still_json(text, scrubber.text(text))}
    # Latin-1 stands for the bytes one to one, whatever they mean.
    text = content.decode("latin-1")
    if media.startswith("text/") or media.endswith(("json", "xml")):
        return stored | {"body": scrubber.text(text), "charset": "latin-1"}
    packed = base64.b64encode(scrubber.without_known(text).encode("latin-1", errors="replace")).decode()
    return stored | {"binary": f"data:application/octet-stream;base64,{packed}"}


def restore_response(exchange: Exchange) -> tuple[Headers, bytes]:
    headers = dict(exchange.get("headers", {}))
    if "binary" in exchange:
        content = base64.b64decode(exchange["binary"].partition(",")[2])
    else:
        content = exchange.get("body", "").encode(exchange.get("charset", "utf-8"), errors="replace")
    if has_body(exchange["method"], exchange["status"]):
        is_cut = exchange.get("cut")
        if bits := _WINDOW_BITS.get(str(headers.get("content-encoding"))):
            packer = zlib.compressobj(1, wbits=bits)
            content = packer.compress(content) + packer.flush(zlib.Z_SYNC_FLUSH if is_cut else zlib.Z_FINISH)
        if promised := str(headers.get("content-length", "")):
            at_least = max(int(promised) if promised.isdecimal() else 0, len(content) + 1)
            headers["content-length"] = str(at_least if is_cut else len(content))
    return [(name, value) for name, values in headers.items() for value in _listed(values)], content


def learn_from_json(text: str, status: int, scrubber: Scrubber, asked: str = "") -> None:
    """Note the secrets that only a response's structure gives away. An id that was `asked` for is data."""
    parsed = _json(text)
    if status >= 400:
        learn_account_ids(text, scrubber, asked)
    with suppress(RecursionError):
        scrubber.payload(parsed)


def _still_json(text: str, scrubbed: str) -> str:
    """A placeholder that stands for a number needs quotes."""
    if scrubbed == text or _json(text) is None:
        return scrubbed
    return re.sub(
        _STRING_OR_BARE_PLACEHOLDER, lambda found: f'"{found[0]}"' if found["bare"] else found[0], scrubbed
    )


def _kept_headers(headers: Headers, scrubber: Scrubber) -> Iterable[tuple[str, str]]:
    for name, value in headers:
        name = name.lower()
        if name == "set-cookie":
            if not value.startswith(_BOT_COOKIES):
                pair, separator, attributes = value.partition(";")
                key, equals, secret = pair.partition("=")
                hidden = f"{key}={scrubber.cookie(secret)}" if equals else f"{MARK}cookie>"
                yield name, hidden + separator + attributes
        elif not _DROPPED_HEADER.fullmatch(name):
            yield name, scrubber.parameter(name, value)


def _sent(content: bytes, content_type: str) -> dict[str, Any]:
    kind = Message()
    kind["content-type"] = content_type
    if boundary := kind.get_boundary():
        return {"parts": _grouped(_parts(content, boundary))}
    text = _text(content)
    if text is not None and (parsed := _json(text)) is not None:
        return {"json": parsed}
    if text and "=" in text and kind.get_content_type() == "application/x-www-form-urlencoded":
        return {"form": _fields(text)}
    return _text_or_digest(content)


def _parts(content: bytes, boundary: str) -> Iterable[tuple[str, dict[str, Any]]]:
    for part in (b"\r\n" + content).split(b"\r\n--" + boundary.encode())[1:-1]:
        head, _, payload = part.partition(b"\r\n\r\n")
        headers = HeaderParser().parsestr(head.decode(errors="replace").lstrip())
        name, filename = headers.get_param("name", "", "content-disposition"), headers.get_filename()
        yield str(name), ({"filename": filename} if filename else {}) | _text_or_digest(payload)


def _text_or_digest(content: bytes) -> dict[str, Any]:
    """Bytes that were sent need only be recognised again."""
    text = _text(content)
    return {"sha256": hashlib.sha256(content).hexdigest()} if text is None else {"text": text}


def _text(content: bytes) -> str | None:
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None


def _json(text: str) -> dict[str, Any] | list[Any] | None:
    try:
        parsed = json.loads(text, parse_constant=str, object_hook=_passwords_as_text)
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict | list) else None


def _passwords_as_text(fields: dict[str, Any]) -> dict[str, Any]:
    """Only text is scrubbed, and matched with a placeholder."""
    return {name: str(value) if is_secret_number(name, value) else value for name, value in fields.items()}


def _decoded(content: bytes, encoding: str) -> bytes | None:
    """None when the encoding is unknown, or is not what the content has."""
    if not encoding or not content:
        return content

    import httpx

    try:
        decoded = httpx.Response(200, headers={"content-encoding": encoding}, content=content).content
    except httpx.DecodingError:
        return None
    return None if decoded == content else decoded


def _fields(encoded: str) -> dict[str, Any]:
    return _grouped(parse_qsl(encoded, keep_blank_values=True, errors="surrogateescape"))


def _grouped(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A mapping in which a name that comes more than once has a list."""
    lists: dict[str, list[Any]] = {}
    for name, value in pairs:
        lists.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in lists.items()}


def _listed(values: str | list[str]) -> list[str]:
    return [values] if isinstance(values, str) else values
