"""A request as it is matched and stored, and a response as it is stored and given back."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable
from decimal import Context, Decimal
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

from agentroute.errors import ErrorModel
from agentroute.json_text import load_json

from ..providers.accounts import learn_account_ids, learn_quoted_accounts
from ..providers.content import as_text, form_parts, restored_bytes, stored_bytes, text_or_digest
from ..providers.messages import Headers, HttpRequest, HttpResponse, header, media_type_of
from ..secrets import MARK, Scrubber
from ..secrets.encoded import is_text
from ..secrets.finding.values import is_random, is_secret_cookie
from ..secrets.placeholders import hides_a_weak_secret
from ..transcript.model import Exchange
from .compression import WINDOW_BITS, Decompressor, NotCompressed, UnstorableBody
from .messages import Capture, has_body
from .part_types import part_types
from .request_headers import matched_headers

REQUEST_FIELDS = ("method", "url", "operation", "query", "send")

# How the response travelled, what only a browser reads, and what names the account or traces the request.
_DROPPED_HEADER = re.compile(
    r"connection|keep-alive|transfer-encoding|proxy-.*|alt-svc|via|nel|report(?:-to|ing-endpoints)"
    r"|(?:content-security|permissions|referrer|cross-origin-\w+)-policy.*|strict-transport-security"
    r"|x-(?:content-type-options|frame-options|xss-protection|generation-id)|cf-.*|x-amz-cf-.*"
    r"|access-control-.*"
    r"|(?:.*-)?(?:organization|project|workspace|account)(?:-id)?"
)
_DIGEST_HEADER = r"content-md5|(?:content-|repr-)?digest|x-amz-checksum-.*|x-goog-hash|x-checksum.*"
_SHORTEST_DIGEST = 16
_PROVIDER_HOST = r"(?:.*\.)?(?:openrouter\.ai|openai\.com|anthropic\.com)"
_OAUTH_FIELDS = ("grant_type", "client_id", "client_secret", "redirect_uri", "code_verifier", "id_token")
_BETWEEN_PARTS = b"\r\n--"
_BOT_COOKIES = ("__cf_bm=", "_cfuvid=")


def describe(request: HttpRequest) -> Exchange:
    """The parts of a request that must match. Secrets are still in it."""
    url = request.url
    described: Exchange = {"method": request.method, "url": url._replace(query="").geturl()}
    if operation := header(request.headers, "x-amz-target"):
        described["operation"] = operation
    if url.query:
        described["query"] = _fields(url.query)
    if request.body:
        content = _unpacked(request.body, header(request.headers, "content-encoding")) or request.body
        described |= _sent(content, header(request.headers, "content-type"))
    if headers := matched_headers(request.headers, sends_json="json" in described.get("send", {})):
        described["send"] = {"headers": _grouped(headers)} | described.get("send", {})
    return described


def scrub_request(described: Exchange, scrubber: Scrubber) -> Exchange:
    groups = [described.get("query"), *described.get("send", {}).values()]
    named = {name: item for group in groups if isinstance(group, dict) for name, item in group.items()}
    parameter = partial(scrubber.parameter, in_oauth=_is_oauth_exchange(described["url"], named))

    def clean(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [clean(name, item) for item in value]
        if isinstance(value, dict) and value.keys() == {"text"}:  # A multipart field.
            return {"text": clean(name, value["text"])}
        return parameter(name, value) if isinstance(value, str) else value

    def fields(values: Any) -> Any:
        return (
            {name: clean(name, item) for name, item in values.items()} if isinstance(values, dict) else values
        )

    scrubbed = dict(described)
    if "query" in described:
        scrubbed["query"] = fields(described["query"])
    if "send" in described:
        scrubbed["send"] = {kind: fields(content) for kind, content in described["send"].items()}
    result: Exchange = scrubber.sent(scrubbed)
    return result


def with_last_values(described: Exchange) -> Exchange:
    """A request whose JSON repeats a name as format 1 stored it: with only the last value of each."""
    try:
        return described | {"send": {"json": load_json(described["send"]["text"])}}
    except (KeyError, ValueError):
        return described


def content_of(capture: Capture) -> tuple[bytes, str]:
    """The response's body, unpacked, and the content-encoding that a replay should claim."""
    if isinstance(capture.error, UnstorableBody):
        raise capture.error
    content, encoding = b"".join(capture.chunks), header(capture.headers, "content-encoding").lower()
    if not Decompressor(encoding).is_needed:
        return content, encoding
    unpacked = content if capture.is_decoded else _unpacked(content, encoding)
    if unpacked is None:
        return content, ""
    # Only these are packed again, for a client that unpacks by itself and counts on it.
    return unpacked, encoding if encoding in WINDOW_BITS else ""


def response_of(capture: Capture) -> HttpResponse:
    """The response to a model call, unpacked. Raises ErrorModel if the connection failed."""
    content = content_of(capture)[0]
    if capture.error or not capture.status:
        cause = capture.error and (str(capture.error) or type(capture.error).__name__)
        message = (
            f"The connection to {capture.request.url.netloc} failed: {cause or 'no answer was waited for'}"
        )
        raise ErrorModel(message, kind="unavailable")
    return HttpResponse(capture.status, capture.headers, [content], capture.is_whole)


def store_response(capture: Capture, scrubber: Scrubber) -> Exchange:
    """The fields of an exchange that hold its response, without secrets."""
    content, encoding = content_of(capture)
    headers = _grouped(_kept_headers(capture.headers, scrubber))
    headers.pop("content-encoding", None)
    stored: Exchange = {"status": capture.status, "reason": capture.reason, "headers": headers}
    if encoding:
        headers["content-encoding"] = encoding
    if not content:
        return stored
    media = media_type_of(capture.headers)
    if (text := as_text(content)) is not None:
        request = capture.request
        if re.fullmatch(_PROVIDER_HOST, request.url.hostname or ""):
            learn_quoted_accounts(text, scrubber)
        if capture.status >= 400:
            learn_account_ids(text, scrubber, request.url.geturl() + request.body.decode("latin-1"))
        stored["body"] = scrubber.body(text)
    elif media.startswith("text/") or media.endswith(("json", "xml")) or _is_text_with_secret(content):
        # Latin-1 stands for the bytes one to one, whatever they mean.
        stored |= {"body": scrubber.body(content.decode("latin-1")), "charset": "latin-1"}
    else:
        return stored | {"binary": stored_bytes(content, scrubber)}
    if hides_a_weak_secret(stored["body"]):
        stored["headers"] = _without_measures(headers, len(stored_content(stored)), scrubber)
    return stored


def stored_content(exchange: Exchange) -> bytes:
    """The body of a recorded response, unpacked."""
    if "binary" in exchange:
        return restored_bytes(exchange["binary"])
    text: str = exchange.get("body", "")
    return text.encode(exchange.get("charset", "utf-8"), errors="replace")


def restore_response(exchange: Exchange) -> tuple[Headers, bytes]:
    """The headers and the body of a recorded response, as the server would have sent them."""
    headers = dict(exchange.get("headers", {}))
    content = stored_content(exchange)
    if has_body(exchange["method"], exchange["status"]):
        is_cut = exchange.get("cut")
        if bits := WINDOW_BITS.get(str(headers.get("content-encoding"))):
            packer = zlib.compressobj(1, wbits=bits)
            content = packer.compress(content) + packer.flush(zlib.Z_SYNC_FLUSH if is_cut else zlib.Z_FINISH)
        if promised := str(headers.get("content-length", "")):
            at_least = max(int(promised) if promised.isdecimal() else 0, len(content) + 1)
            headers["content-length"] = str(at_least if is_cut else len(content))
    return [(name, value) for name, values in headers.items() for value in _listed(values)], content


def _is_oauth_exchange(url: str, fields: dict[str, Any]) -> bool:
    """Whether a request's `code` is an authorization code, and not a parcel's or a product's."""
    is_callback = isinstance(state := fields.get("state"), str) and is_random(state)
    # No product code is this long, and an Azure function's key is.
    is_key = isinstance(code := fields.get("code"), str) and len(code) >= 40 and is_random(code)
    return is_callback or is_key or "oauth" in url.lower() or not fields.keys().isdisjoint(_OAUTH_FIELDS)


def _hidden_cookie(value: str, scrubber: Scrubber) -> str:
    """A cookie's placeholder. One that may be a preference is not looked for elsewhere."""
    if is_secret_cookie(value):
        return scrubber.learn(value, "cookie")
    return f"{MARK}cookie>" if value else ""


def _kept_headers(headers: Headers, scrubber: Scrubber) -> Iterable[tuple[str, str]]:
    for name, value in headers:
        name = name.lower()
        if name == "set-cookie":
            if not value.startswith(_BOT_COOKIES):
                pair, separator, attributes = value.partition(";")
                key, equals, secret = pair.partition("=")
                hidden = f"{key}={_hidden_cookie(secret, scrubber)}" if equals else f"{MARK}cookie>"
                yield name, hidden + separator + attributes
        elif not _DROPPED_HEADER.fullmatch(name):
            yield name, scrubber.parameter(name, value)


def _without_measures(headers: dict[str, Any], length: int, scrubber: Scrubber) -> dict[str, Any]:
    """`headers` without the body's real length and digests, against which a password could be guessed."""
    kept = {name: value for name, value in headers.items() if not re.fullmatch(_DIGEST_HEADER, name)}
    if "content-length" in kept:
        kept["content-length"] = str(length)
    if isinstance(tag := kept.get("etag"), str) and len(tag) >= _SHORTEST_DIGEST:  # It may be sent back.
        kept["etag"] = scrubber.learn(tag, "etag")
    return kept


def _is_text_with_secret(content: bytes) -> bool:
    """Whether `content` is text in an encoding other than UTF-8, and has a secret in it."""
    is_other_text = as_text(content) is None and is_text(content)  # The quicker test first.
    return is_other_text and bool(Scrubber().locate(content.decode("latin-1")))


def _sent(content: bytes, content_type: str) -> Exchange:
    """The fields of an exchange that hold its request's body. In `send`, it is under the name of its kind."""
    # Other encodings are stored as a digest, against which a password could be guessed.
    content = _BETWEEN_PARTS.join(
        part.decode("latin-1").encode() if _is_text_with_secret(part) else part
        for part in content.split(_BETWEEN_PARTS)
    )
    if (parts := form_parts(content, content_type)) is not None:
        named = _grouped((part.name, part.stored) for part in parts)
        return {"send": {"parts": named}, "part_types": part_types(parts)}
    text = as_text(content)
    if text is not None and (parsed := _json(text)) is not None:
        return {"send": {"json": parsed}}
    if text and "=" in text and content_type.lower().startswith("application/x-www-form-urlencoded"):
        return {"send": {"form": _fields(text)}}
    return {"send": text_or_digest(content)}


def _json(text: str) -> dict[str, Any] | list[Any] | None:
    try:
        parsed = load_json(text, parse_constant=str, parse_float=_exact_number, object_pairs_hook=_object)
    except (ValueError, ArithmeticError):
        return None
    return parsed if isinstance(parsed, dict | list) else None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Servers differ on which value of a repeated name they take, so such JSON is matched as text."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError("a name is repeated")
    return fields


def _exact_number(written: str) -> float | str:
    """A float, or text if a float would lose digits and so match another amount."""
    number = float(written)
    if repr(number) == written or Decimal(repr(number)) == Decimal(written):
        return number
    return str(Decimal(written).normalize(Context(prec=len(written))))


def _unpacked(content: bytes, encoding: str) -> bytes | None:
    """`content` without its content-encoding, or None if it is not in the encoding that is claimed."""
    try:
        return Decompressor(encoding).feed(content)
    except NotCompressed:
        return None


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
