"""Whether a plain HTTP request is the one recorded, and which of its values differs if it is not."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from ..cassettes.matching import Matcher, Revealed
from ..secrets import MARK, PLACEHOLDER
from ..secrets.placeholders import parse_placeholder
from ..transcript.model import ANY_HEADER, Exchange
from .bodies import with_last_values
from .part_types import changed_part_type
from .request_headers import as_compared


def is_same_request(
    matcher: Matcher, recorded: Exchange, live: Exchange, scrubbed: Exchange, found: Revealed
) -> bool:
    """Whether `live` is the recorded request. `scrubbed` is `live` without secrets, and `found` may grow."""
    same = partial(_is_same, matcher, found=found)
    if recorded["method"] != live["method"] or not same(recorded["url"], live["url"]):
        return False
    if recorded.get("operation") not in (None, live.get("operation")):  # Format 1 did not store it.
        return False
    if changed_part_type(recorded, live):
        return False
    if recorded.get("unmatched_headers") == [ANY_HEADER]:
        if recorded.get("send") == {"parts": {}}:  # Format 1 could not read this form.
            return same(recorded.get("query"), live.get("query"))
        if "json" in recorded.get("send", {}):
            live, scrubbed = with_last_values(live), with_last_values(scrubbed)
    old, new = map(_named_values, as_compared(recorded, live))
    hidden = _named_values(as_compared(recorded, scrubbed)[1])
    new = dict(zip(hidden, new.values(), strict=False))  # A name may itself be a secret.
    # With no key at hand a client may leave its field out, or send null.
    return all(
        (name in old and name in new and same(old[name], new[name]))
        or (new.get(name) is None and _is_secret(old.get(name)))
        or (old.get(name) in (None, "") and _is_secret(hidden.get(name)))
        for name in old.keys() | new.keys()
    )


def changed_value(matcher: Matcher, recorded: Exchange, scrubbed: Exchange) -> tuple[str, Any, Any] | None:
    """The first parameter, header or field that differs: its name, and its value then and now."""
    was, now = map(_named_values, as_compared(recorded, scrubbed))
    for name in sorted(was.keys() | now.keys()):
        before, after = was.get(name, "(not sent)"), now.get(name, "(not sent)")
        if not (_is_same(matcher, before, after, {}) or _is_secret(before) or _is_secret(after)):
            return name, before, after
    return None


def _is_same(matcher: Matcher, recorded: Any, live: Any, found: Revealed) -> bool:
    """1.0 is not 1 here, since a server that wants an integer may refuse it."""
    return matcher.same(recorded, live, found, in_body=True) and all(
        matcher.without_ignored(str(old)) == matcher.without_ignored(str(new))
        for old, new in _retyped_numbers(recorded, live)
    )


def _named_values(exchange: Exchange) -> dict[str, Any]:
    values = {f"parameter {name}": value for name, value in exchange.get("query", {}).items()}
    for kind, content in exchange.get("send", {}).items():
        if isinstance(content, dict):
            noun = {"json": "JSON field", "form": "form field", "headers": "header"}.get(kind, "part")
            values |= {f"{noun} {name}": value for name, value in content.items()}
        else:
            values["body"] = content
    if isinstance(exchange.get("send", {}).get("json"), dict):  # Even with no fields, it is a body.
        values["body"] = "(a JSON object)"
    return {PLACEHOLDER.sub(f"{MARK}{at}>", name): value for at, (name, value) in enumerate(values.items())}


def _retyped_numbers(recorded: Any, live: Any) -> Iterator[tuple[float, float]]:
    """The places in two pieces of JSON that match where one has an integer and the other a float."""
    if isinstance(recorded, dict) and isinstance(live, dict):
        for name in recorded.keys() & live.keys():
            yield from _retyped_numbers(recorded[name], live[name])
    elif isinstance(recorded, list) and isinstance(live, list):
        for old, new in zip(recorded, live, strict=True):
            yield from _retyped_numbers(old, new)
    elif {type(recorded), type(live)} == {int, float}:
        yield recorded, live


def _is_secret(value: Any) -> bool:
    """Whether `value` stands for a machine's own secret, which another machine may lack."""
    return (
        isinstance(value, str) and bool(PLACEHOLDER.fullmatch(value)) and not parse_placeholder(value).is_data
    )
