"""The hooks on urllib and urllib3, which serves requests too. Each sees one hop of a redirect or retry."""

from __future__ import annotations

from functools import partial
from typing import Any

from ..providers.messages import HttpRequest
from .messages import Answer
from .standard_library import (
    BLOCK,
    Live,
    bytes_of,
    read_strictly,
    response_of,
    sent_and_copied,
    target_of,
    text_pairs,
)
from .tapping import follow
from .traffic import route
from .watching import WatchedRequest, pass_through, watch

__tracebackhide__ = True

_UNREAD = {"preload_content": False, "decode_content": False, "response_conn": None}


def do_open(original: Any, handler: Any, http_class: Any, req: Any, **options: Any) -> Any:
    method = req.get_method()
    found = None if _is_mocked(http_class) else route(method, req.full_url, text_pairs(req.header_items()))
    if found and req.data is not None:
        req.data = bytes_of(req.data, "latin-1")
    outcome = found.answer(req.data or b"") if found else None
    if outcome is None:
        send_as_it_is = partial(original, handler, http_class, req, **options)
        return pass_through(watch(method, req.full_url, req.data), send_as_it_is, follow)
    if isinstance(outcome, Answer):
        if outcome.is_timeout:
            raise TimeoutError("timed out")
        response: Any = response_of(outcome, method)
    else:

        def send(sent: HttpRequest) -> Live:
            if sent.is_changed:
                req.data, req.headers, req.unredirected_hdrs = sent.body, dict(sent.headers), {}
                req.selector = target_of(req.selector, sent)
            live = original(handler, http_class, req, **options)
            return live, iter(partial(read_strictly, live), b"")

        response = sent_and_copied(outcome, send)
    response.url, response.msg = req.get_full_url(), response.reason
    return response


def put_off_tunnel(original: Any, pool: Any, conn: Any) -> None:
    """urllib3 connects to a proxy before it shows the request, and a replay must connect to nothing."""
    conn.agentroute_tunnel = partial(original, pool, conn)


def make_request(original: Any, pool: Any, conn: Any, method: str, url: str, **options: Any) -> Any:
    import urllib3

    tunnels = [vars(conn).pop("agentroute_tunnel")] if "agentroute_tunnel" in vars(conn) else []

    def send(**changes: Any) -> Any:
        if tunnels:
            tunnels.pop()()
        return original(pool, conn, method, url, **options | changes)

    host = f"[{pool.host}]" if ":" in pool.host else pool.host
    address = f"{pool.scheme}://{host}:{pool.port or ''}{url}" if url.startswith("/") else url
    headers = options.get("headers") or {}
    found = None if _is_mocked(type(conn)) else route(method, address, text_pairs(headers.items()))
    if found and options.get("body") is not None:
        options["body"] = bytes_of(options["body"])
    retries = options.get("retries")
    tries = len(retries.history) if found and retries else 0
    outcome = found.answer(options.get("body") or b"", retries=tries) if found else None
    if outcome is None:
        return pass_through(watch(method, address, options.get("body")), send, _follow)
    is_version_1 = "preload_content" not in options  # Its caller wraps the response.
    if isinstance(outcome, Answer):
        if outcome.is_timeout:
            raise urllib3.exceptions.ReadTimeoutError(pool, url, "Read timed out.")
        parsed = response_of(outcome, method)
    else:

        def send_unread(sent: HttpRequest) -> Live:
            nonlocal url
            if sent.is_changed:
                url = target_of(url, sent)
                options.update(body=sent.body, headers=dict(sent.headers))
            live = send() if is_version_1 else send(**_UNREAD)
            read = partial(read_strictly, live) if is_version_1 else partial(live.read1, BLOCK)
            return live, iter(read, b"")

        parsed = sent_and_copied(outcome, send_unread)
    if is_version_1:
        return parsed
    response = urllib3.HTTPResponse(
        body=parsed,
        headers=urllib3.HTTPHeaderDict(parsed.msg.items()),
        status=parsed.status,
        version=parsed.version,
        reason=parsed.reason,
        preload_content=options.get("preload_content", True),
        decode_content=options.get("decode_content", True),
        original_response=parsed,
        pool=pool,
        connection=options.get("response_conn"),
        retries=retries,
        request_method=method,
        request_url=url,
    )
    response.version_string = "HTTP/1.1"  # Older versions take no such argument.
    return response


def _follow(response: Any, watched: WatchedRequest) -> None:
    """From version 2, urllib3 wraps the response of `http.client`, and may have read it already."""
    follow(getattr(response, "_fp", response), watched)
    if body := getattr(response, "_body", None):
        watched.unframe = bytes
        watched.add(body)


def _is_mocked(connection_class: Any) -> bool:
    """vcrpy, like others, mocks the layer below these hooks, by swapping the connection's class."""
    return str(getattr(connection_class, "__module__", "")).startswith(("vcr.", "unittest.mock"))
