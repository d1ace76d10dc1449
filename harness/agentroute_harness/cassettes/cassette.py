"""`use_cassette`, and the `Cassette` that it gives."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from agentroute.intercept import Interceptor
from agentroute.models.base import ModelChoice
from agentroute.usage import Usage

from ..calls.override import ModelOverride
from ..config import Config, Mode, check_mode, check_texts, compile_ignores, mode_from_environment
from ..files import shown
from ..secrets import Scrubber
from ..text import count
from ..transcript.trace import Trace
from ..transcript.tracer import Tracer
from . import scope
from .deck import Deck
from .matching import Matcher
from .policy import CassettePolicy
from .recorder import Recorder

__tracebackhide__ = True

_UNHOSTED = Config(Path(), Path())


class UnplayedWarning(UserWarning):
    """A cassette holds calls that the code no longer makes."""


class Cassette:
    """One use of a cassette file."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        record: Mode = "none",
        ignore: Sequence[str] = (),
        record_hosts: Sequence[str] = (),
        model: ModelChoice | None = None,
        policy: CassettePolicy | None = None,
    ) -> None:
        self.record_hosts = check_texts(record_hosts, "record_hosts")
        self.covers_http = True
        """Whether HTTP made outside any agent is recorded too."""
        self.model = model
        scrubber = Scrubber()
        matcher = Matcher(scrubber, compile_ignores(ignore))
        file = path if isinstance(path, Path) and path.is_absolute() else os.path.join(os.getcwd(), path)
        self.deck = Deck(file, check_mode(record), matcher, Tracer(scrubber), policy or CassettePolicy())
        self.interceptors: list[Interceptor] = [self.deck.tracer, Recorder(self.deck)]
        if model is not None:
            self.interceptors.append(ModelOverride(model))

    @property
    def path(self) -> Path:
        return self.deck.path

    @property
    def trace(self) -> Trace:
        """What has happened so far."""
        return self.deck.tracer.trace

    @property
    def replayed(self) -> int:
        """The number of model calls answered from a recording."""
        return self.deck.replayed()

    @property
    def spent(self) -> Usage:
        """The model calls paid for now."""
        return self.deck.spent

    @property
    def unplayed(self) -> int:
        """The number of recorded model calls that nothing has asked for."""
        return self.deck.unplayed().model_calls

    def close(self, *, passed: bool, interrupted: bool = False) -> None:
        """End this use. A recording replaces the file only if `passed`; else it waits in the journal."""
        try:
            self.deck.close(passed=passed, interrupted=interrupted)
        finally:
            if self.deck.terms.on_close:
                self.deck.terms.on_close(self)

    def __repr__(self) -> str:
        return f"Cassette({shown(self.path)!r}, record={self.deck.mode!r})"


@contextmanager
def use_cassette(
    path: str | os.PathLike[str],
    *,
    record: Mode | None = None,
    ignore: Sequence[str] = (),
    record_hosts: Sequence[str] = (),
    model: ModelChoice | None = None,
) -> Iterator[Cassette]:
    """Replay the block's model calls from `path`, or record them there.

    Args:
        record: "none" only replays, "missing" pays for what no longer matches, and "all" for everything.
            The default is what pytest's flags or AGENTROUTE_RECORD say, else "none".
        ignore: Regular expressions for text that plays no part in matching.
        record_hosts: Loopback hosts whose HTTP is recorded rather than passed through.
        model: Replaces the model of every agent.
    """
    config, terms = scope.host.defaults() if scope.host else (_UNHOSTED, None)
    if not scope.host:
        record = record or mode_from_environment()
    cassette = Cassette(
        path, **config.cassette_options(record, ignore, record_hosts), model=model, policy=terms
    )
    deck = cassette.deck
    try:
        deck.require_open()
        with scope.inserted(cassette):
            yield cassette
    except BaseException as error:
        cassette.close(passed=False, interrupted=not isinstance(error, Exception))
        if deck.problems and isinstance(error, Exception) and (problem := deck.verdict()):
            # Whatever else went wrong came of this, and the frames in between are the library's.
            raise problem.with_traceback(None) from None
        raise
    has_failed = deck.terms.has_failed is not None and deck.terms.has_failed()
    cassette.close(passed=not has_failed)
    if has_failed:
        return
    if problem := deck.verdict():
        raise problem.with_traceback(None)
    if deck.prunes and not deck.is_recording and (unplayed := cassette.unplayed):
        message = (
            f"{shown(cassette.path)} has {count(unplayed, 'unplayed call')}. Recording again drops them."
        )
        warnings.warn(message, UnplayedWarning, stacklevel=3)
