"""Replaying and recording plain HTTP: that of one tool call, or that made outside any tool."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.error import URLError
from urllib.parse import unquote, urlsplit

from ..calls.chain import Flow, Pause
from ..cassettes.askers import asker_name, own_first
from ..cassettes.errors import NOT_CANCELLED, Difference, ErrorCassette, ErrorCassetteMiss, look_alike
from ..cassettes.matching import Revealed, reveal
from ..cassettes.misses import explainer
from ..cassettes.outages import was_answered
from ..cassettes.service_errors import may_be_outage
from ..cassettes.session import CassetteSession
from ..cassettes.spans import Span
from ..cassettes.tools import ToolScope
from ..files import shown
from ..providers.messages import HttpRequest, header
from ..secrets.restoring import has_stand_in
from ..text import count, one_line
from ..transcript.failures import is_passing_failure
from ..transcript.model import Exchange
from .bodies import (
    REQUEST_FIELDS,
    describe,
    restore_response,
    scrub_request,
    store_response,
)
from .comparing import changed_value, is_same_request
from .compression import UnstorableBody, refusal
from .messages import Answer, Capture, Replay
from .part_types import changed_part_type
from .request_headers import as_stored, headers_of

__tracebackhide__ = True


class HttpReplayer:
    """Each recorded exchange plays once. Among equal requests, each task or thread gets its own, in order.

    There is one for each tool call that makes a request, and one for the rest of the cassette. The session's
    lock guards its lists.
    """

    def __init__(self, session: CassetteSession, tool: ToolScope | None = None) -> None:
        self._session = session
        self._tool = tool
        self._revealed: Revealed = tool.cursor.revealed if tool else {}
        self._offered: list[Exchange] = []
        self._unplayed: list[Exchange] = []
        self._used: list[Exchange] = []
        """In the order in which the requests began. One in flight has no date yet."""
        self._open: set[Capture] = set()
        self._offer((tool.recorded.http if tool.recorded else []) if tool else session.exchanges())

    def answer(self, request: HttpRequest, *, is_imported: bool) -> Answer | Capture | Replay:
        session = self._session
        live, scrubbed = self._described(request)
        with session.lock:
            recorded = self._take(live, scrubbed)
            if not recorded and not self._tool and self._inherit(live, scrubbed):
                recorded = self._take(live, scrubbed)
            if not recorded and request.method == "CONNECT" and self._has_unplayed_at(request):
                return Answer(200, "OK", [], [])  # The recorded request shows that the host was up.

        def capture_or_miss() -> Capture:
            with session.lock:
                self._used = [each for each in self._used if each is not recorded] if recorded else self._used
                if session.is_recording:
                    return self._capture(request, live, as_stored(scrubbed, live, is_imported=is_imported))
                why = Difference(NOT_CANCELLED) if recorded else self._explain(live, scrubbed)
                raise session.miss(self._subject(scrubbed), why)

        def play(exchange: Exchange, span: Span) -> Flow[Answer | Capture]:
            return (yield from self._play(exchange, span)) or capture_or_miss()

        if not recorded:
            return capture_or_miss()
        error = _exception(recorded["raised"]) if "raised" in recorded and "status" not in recorded else None
        return Replay(play(recorded, session.timeline.begin(recorded)), error)

    def take(self, request: HttpRequest) -> Exchange | None:
        """Use up the exchange that is recorded for `request`, if there is one. Its absence is no miss."""
        with self._session.lock:
            if not self._has_unplayed_at(request):
                return None
            recorded = self._take(*self._described(request))
        return reveal(recorded, self._revealed) if recorded else None

    def finish(self) -> list[Exchange]:
        """All that was used, taking responses that are still open as far as they were read."""
        for capture in list(self._open):
            capture.end()
        used = [exchange for exchange in self._used if "date" in exchange]
        # Threads race, and a new order alone is no reason to rewrite the file.
        return list(self._offered) if set(map(id, used)) == set(map(id, self._offered)) else used

    def _has_unplayed_at(self, request: HttpRequest) -> bool:
        origin = f"{request.url.scheme}://{request.url.netloc}/"
        return any(each["url"].startswith(origin) for each in self._unplayed)

    def _described(self, request: HttpRequest) -> tuple[Exchange, Exchange]:
        """The parts of a request that must match, with its secrets and without."""
        try:
            live = describe(request)
        except UnstorableBody as why:
            raise self._session.problem(refusal(request, why)) from None
        return live, scrub_request(live, self._session.matcher.scrubber)

    def _offer(self, exchanges: list[Exchange]) -> None:
        self._offered += exchanges
        self._unplayed += [each for each in exchanges if not self._is_left_by_an_outage(each)]

    def _is_left_by_an_outage(self, exchange: Exchange) -> bool:
        """Whether this is from the journal of a recording that could not be saved because of it."""
        session = self._session
        if not (session.is_recording and may_be_outage(exchange)):
            return False
        session.runs_in_file()  # This reads the file, if renewing has skipped it.
        stored = session.stored
        return bool(
            stored and exchange not in stored.http and was_answered(exchange, stored, session.matcher)
        )

    def _inherit(self, live: Exchange, scrubbed: Exchange) -> bool:
        self._session.adopt(
            lambda other: any(
                is_same_request(self._session.matcher, each, live, scrubbed, {}) for each in other.http
            )
        )
        offered = {id(exchange) for exchange in self._offered}
        more = [exchange for exchange in self._session.exchanges() if id(exchange) not in offered]
        self._offer(more)
        return bool(more)

    def _take(self, live: Exchange, scrubbed: Exchange) -> Exchange | None:
        asker = asker_name()
        candidates: Iterable[Exchange] = own_first(
            self._unplayed, lambda each: each.get("asker", "") == asker
        )
        if headers_of(live):  # An exchange with no headers may fit any, so it is tried last.
            candidates = sorted(candidates, key=lambda each: -len(headers_of(each)))
        for recorded in candidates:
            found: Revealed = {}
            if is_same_request(self._session.matcher, recorded, live, scrubbed, found):
                self._session.matcher.accept(found, self._revealed)
                self._used.append(recorded)
                recorded["asker"] = asker  # A request that is added later may need telling from this one.
                del self._unplayed[next(at for at, each in enumerate(self._unplayed) if each is recorded)]
                return recorded
        return None

    def _play(self, recorded: Exchange, span: Span) -> Flow[Answer | None]:
        """The recorded answer, in its turn. None if the request was cancelled then, and now is not."""
        timeline = self._session.timeline

        def wait() -> Flow[None]:
            try:
                if "cancelled_after" in recorded:
                    yield from timeline.await_cancellation(span, recorded["cancelled_after"])
                    self._session.open()  # The wait may have ended because the block has.
                else:
                    yield from timeline.hold(span)
            finally:
                timeline.end(span, recorded)

        if "cancelled_after" in recorded and "status" in recorded:
            return replace(self.replay(reveal(recorded, self._revealed)), pauses=[Pause(1, wait)])
        yield from wait()
        return None if "cancelled_after" in recorded else self.replay(reveal(recorded, self._revealed))

    def replay(self, exchange: Exchange) -> Answer:
        raised = exchange.get("raised")
        if "status" not in exchange:
            raise _exception(raised or {"type": "Exception", "message": "The recording has no response."})
        ending = None
        if raised:
            ending = partial(_exception, raised)
        elif exchange.get("cut"):
            ending = partial(read_past_the_end, self._session, self._subject(exchange))
        headers, content = restore_response(exchange)
        return Answer(exchange["status"], exchange.get("reason", ""), headers, [content], ending)

    def _capture(self, request: HttpRequest, live: Exchange, exchange: Exchange) -> Capture:
        headers = [value for name, value in request.headers if name.lower() != "cookie"]
        if self._session.mode == "missing" and has_stand_in(unquote(json.dumps([live, headers]))):
            raise self._lacks_secret(exchange)
        exchange["asker"] = asker_name()
        self._used.append(exchange)
        span = self._session.timeline.begin()
        capture = Capture(request, partial(self._keep, exchange, span))
        capture.on_begin = partial(self._session.timeline.hand_over, span, exchange)
        self._open.add(capture)
        return capture

    def _keep(self, exchange: Exchange, span: Span, capture: Capture) -> Flow[None] | None:
        self._open.discard(capture)
        session, error = self._session, capture.error
        scrubber = session.matcher.scrubber
        if capture.status:
            try:
                response = scrubber.with_stand_ins(store_response(capture, scrubber))
                exchange |= response | ({} if capture.is_whole else {"cut": True})
            except UnstorableBody as why:
                raise session.problem(refusal(capture.request, why)) from None
        if capture.is_cancelled:
            exchange["cancelled_after"] = session.timeline.elapsed()
        if error:
            kind = f"{type(error).__module__}.{type(error).__name__}"
            exchange["raised"] = {"type": kind, "message": scrubber.text(str(error))}
        exchange["date"] = session.policy.clock()[:10]
        if capture.status in (401, 403) and has_stand_in(header(capture.request.headers, "cookie")):
            self._lacks_secret(exchange)
        if capture.request.retries and not is_passing_failure(exchange):
            self._drop_failed_tries(exchange, capture.request.retries)
        if not self._tool:
            session.journal_exchange(exchange)
        if span.is_ended and not capture.is_cancelled:  # A replay waits for a cancellation in its own place.
            return None
        return session.timeline.end_live(span, exchange)

    def _drop_failed_tries(self, success: Exchange, tries: int) -> None:
        """Only the success is stored, so that a replay does not sleep."""
        with self._session.lock:
            alike = (each for each in self._used if _request_of(each) == _request_of(success))
            failed = [id(each) for each in alike if is_passing_failure(each)][-tries:]
            self._used = [each for each in self._used if id(each) not in failed]

    def _lacks_secret(self, exchange: Exchange) -> ErrorCassette:
        return self._session.problem(
            ErrorCassette(
                f"{one_line(self._subject(exchange), 200)} needs a secret from a replayed response, "
                f"and {shown(self._session.path)} holds no secrets.\n  Record it anew with --rerecord."
            )
        )

    def _subject(self, exchange: Exchange) -> str:
        request = self._session.matcher.comparable(f"{exchange['method']} {exchange['url']}")
        if not self._tool:
            return request
        run = self._tool.cursor.kept
        return f"{run.agent}, turn {len(run.turns)}, {request} by {self._tool.call.name},"

    def _explain(self, live: Exchange, scrubbed: Exchange) -> Difference:
        if self._session.stored is None:
            return Difference("There is no cassette yet.")
        host = urlsplit(scrubbed["url"]).hostname
        cure = f'If it is no part of the test, such as tracing or a download, add "{host}" to ignore_hosts.'
        if repeats := sum(
            is_same_request(self._session.matcher, each, live, scrubbed, {}) for each in self._used
        ):
            return Difference(
                f"It is asked more often than the {count(repeats, 'time')} it was recorded.", cure=cure
            )
        if not self._unplayed:
            where = "this tool call has" if self._tool else "outside its tools, the cassette has"
            return Difference(f"This request is new: {where} no unplayed request.", cure=cure)
        nearest = max(
            self._unplayed,
            key=lambda each: [each.get(name) == scrubbed.get(name) for name in ("url", *REQUEST_FIELDS)],
        )
        changed = partial(
            explainer(self._session.matcher).changed, tool=self._tool.call.name if self._tool else None
        )
        old, new = (f"{each['method']} {each['url']}" for each in (nearest, scrubbed))
        if not self._session.matcher.same(old, new):
            difference = changed("The address of the request changed", old, new)
            is_new_host = urlsplit(nearest["url"]).hostname != host
            return replace(difference, cure=cure) if is_new_host else difference
        if (operation := nearest.get("operation")) not in (None, scrubbed.get("operation")):
            return changed("The operation changed", operation, scrubbed.get("operation", "(not sent)"))
        if value := changed_value(self._session.matcher, nearest, scrubbed):
            name, before, after = value
            return changed(f"The request's {one_line(name, 80)} changed", before, after)
        if types := changed_part_type(nearest, scrubbed):
            return changed("The Content-Type of a part changed", *types)
        return Difference("The request changed, inside a value that looks like a secret.")


def read_past_the_end(session: CassetteSession, subject: str) -> Exception:
    miss = session.miss(subject, Difference("Its response is now read further than when it was recorded."))
    # Recording only what is missing would replay it again.
    if isinstance(miss, ErrorCassetteMiss):
        miss.command = re.sub(r'(?<=[="])missing', "all", miss.command.replace(" --record", " --rerecord"))
    return miss


def _request_of(exchange: Exchange) -> list[Any]:
    return [exchange.get(name) for name in REQUEST_FIELDS]


def _exception(raised: dict[str, str]) -> Exception:
    """Of the recorded class, if its module is loaded: a cassette never has anything imported."""
    module, _, name = raised["type"].rpartition(".")
    base = vars(sys.modules[module]).get(name) if module in sys.modules else None
    is_known = isinstance(base, type) and issubclass(base, Exception) and not issubclass(base, ExceptionGroup)
    error = look_alike(base if is_known and base else Exception, name, raised["message"])
    if isinstance(error, URLError):
        error.reason = raised["message"].removeprefix("<urlopen error ").removesuffix(">")
    return error
