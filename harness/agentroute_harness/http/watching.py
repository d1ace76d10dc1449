"""Noticing an outage in the requests of a recorded tool or function, which are sent unread and not stored."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from urllib.parse import SplitResult

from ..calls import current
from ..calls.chain import in_live_call
from ..cassettes.outages import failed_requests, is_outage_status, is_service_failure
from .ignored import is_listed, passes_by_default
from .traffic import covering_cassette, is_loopback, split_url

__tracebackhide__ = True


@contextmanager
def watching(method: str, url: str) -> Iterator[Callable[[int], None]]:
    """Surround a request that passes through. Call what this gives with the response's status."""
    failures = failed_requests.get()
    if failures is None or in_live_call.get() or not _is_part_of_the_test(method, parts := split_url(url)):
        yield lambda status: None
        return
    request = f"{method} {parts._replace(query='').geturl()}"

    def note(status: int) -> None:
        if is_outage_status(status):
            failures[request] = f"HTTP {status}"
        else:
            failures.pop(request, None)  # A retry has made it good.

    try:
        yield note
    except Exception as error:
        if is_service_failure(error):
            failures[request] = str(error) or type(error).__name__
        raise


def _is_part_of_the_test(method: str, url: SplitResult) -> bool:
    """Whether a request would be stored, if it were made by a tool that is not recorded."""
    with suppress(current.NoActiveBlock):
        if (cassette := covering_cassette()) and is_listed(url, cassette.ignore_hosts):
            return False
    is_passed = is_loopback(url.hostname or "") or passes_by_default(method, url)
    return not is_passed or is_listed(url, current.record_hosts())
