"""Keeping the lead that one piece of the code's own work had over another.

Two candidates are each generated and then checked, and the first to pass wins. A replay answers both at once,
so the shorter check would win, even if it began much later. So a reply that starts such work while other
work is going on is stored with a `Lead`, and is held until that other work has run as long again. That takes
no longer than the other work does.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from time import monotonic_ns  # A test that mocks the clock counts on each call to `monotonic`.
from typing import NamedTuple

from ..calls.work import Work, current_work, lineage
from .order import Lead

_NOTICEABLE = 20_000_000
"""In nanoseconds. What happens this long after the latest reply has not simply waited for that reply."""


class _Moment(NamedTuple):
    """When a call began or ended."""

    time: int
    tick: int


@dataclass(slots=True, eq=False)
class _Stretch:
    """The time from a reply to the next call that comes of it, or to the end of the work that got it."""

    log: PaceLog
    reply: _Moment
    is_open: bool = True


class _Busy(NamedTuple):
    """A time in which the code was at work by itself."""

    since: _Moment
    until: int


_latest_stretch: ContextVar[_Stretch | None] = ContextVar("latest_stretch", default=None)


class PaceLog:
    """Notes when the code was at work by itself, and works out the leads from that.

    An event log has one, and calls it from any thread. Each change is one operation on a list or a dict.
    """

    def __init__(self) -> None:
        self._calls_begun: list[_Moment] = []
        self._latest_reply = 0
        self._stretches: dict[Work, _Stretch] = {}
        """For a reply that came in a context which its work does not keep, as `Agent.run` makes one."""
        self._after_replies: list[_Busy] = []
        self._other_starts: list[_Moment] = []
        """The replies that started work which was cancelled, or which may have been idle for long."""

    def note_call(self, tick: int) -> None:
        """Note that the calling task or thread begins a call."""
        now, work = monotonic_ns(), current_work()
        self._calls_begun.append(_Moment(now, tick))
        for stretch in (_latest_stretch.get(), *map(self._stretches.get, lineage(work))):
            if stretch and stretch.is_open and stretch.log is self:
                self._close(stretch, work, now)
                break

    def note_reply(self, tick: int, work: Work | None) -> None:
        self._latest_reply = monotonic_ns()
        stretch = _Stretch(self, _Moment(self._latest_reply, tick))
        _latest_stretch.set(stretch)
        if work:
            self._stretches[work] = stretch

    def note_end(self, work: Work, *, is_cancelled: bool) -> None:
        if (stretch := self._stretches.pop(work, None)) and stretch.is_open:
            self._close(stretch, work, monotonic_ns(), is_cancelled=is_cancelled)

    def leads(self, busy_work: Iterable[tuple[int, int]]) -> dict[int, Lead]:
        """By the tick of a reply. `busy_work` has the times at which work with no call began and ended."""
        begun, busy = sorted(self._calls_begun), self._after_replies.copy()
        for began, ended in busy_work:
            # A cassette does not have the beginning of such work, so the calls on either side stand for it.
            at = bisect_left(begun, (began - _NOTICEABLE,))
            if at > 0:
                busy.append(_Busy(_Moment(began, begun[at - 1].tick), ended))
            if at < len(begun):
                busy.append(_Busy(begun[at], ended))
        to_begin, going_on, leads = sorted(busy, reverse=True), [], {}
        for reply in sorted([*(each.since for each in self._after_replies), *self._other_starts]):
            while to_begin and to_begin[-1].since.time < reply.time - _NOTICEABLE:
                going_on.append(to_begin.pop())
            while going_on and going_on[-1].until < reply.time + _NOTICEABLE:
                going_on.pop()
            if going_on:
                since = going_on[-1].since
                leads[reply.tick] = Lead(since.tick, (reply.time - since.time) // 1_000_000)
        return leads

    def _close(self, stretch: _Stretch, work: Work | None, now: int, *, is_cancelled: bool = False) -> None:
        stretch.is_open = False
        has_waited_for_others = work and work.last_waited > stretch.reply.time
        if now - self._latest_reply < _NOTICEABLE:
            return
        if is_cancelled or has_waited_for_others:
            self._other_starts.append(stretch.reply)
        else:
            self._after_replies.append(_Busy(stretch.reply, now))
