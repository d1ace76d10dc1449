"""Whether a request is the one recorded: equal, but for credentials and what `ignore` covers."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any

from ..secrets import MARK, PLACEHOLDER, Scrubber
from ..secrets.finding.found import in_order
from ..secrets.placeholders import parse_placeholder
from ..secrets.restoring import fill, is_any_password, restore
from ..transcript.model import RequestConfig, RequestDelta
from .equality import equal, same_flags
from .histories import MatchedHistories
from .ignoring import rename, renamed
from .leeway import comparable_requests

Revealed = dict[str, str]
"""What a live run has in place of each placeholder in its recording, and of each ignored path or id."""


class Matcher:
    """Compares live requests with recorded ones. Each use of a cassette has one, beside its scrubber.

    A comparison also finds what the live request has for the recording's placeholders. Once a request has
    matched, `accept` keeps those values, and `reveal` puts them into the recorded reply.
    """

    def __init__(
        self, scrubber: Scrubber, ignore: Sequence[re.Pattern[str]], ignore_fields: Sequence[str] = ()
    ) -> None:
        self.scrubber = scrubber
        self.ignore = ignore
        self.ignore_fields = ignore_fields
        self._histories = MatchedHistories()

    def same_ask(self, recorded: RequestDelta, live: RequestDelta, revealed: Revealed) -> bool:
        """Whether two model requests match. If they do, `revealed` gains what this one shows."""
        # The whole requests decide, unless it is enough to compare what follows a history that has matched.
        for old, new, known in filter(None, [self._histories.rest(recorded, live), (recorded, live, {})]):
            found = known | revealed
            if known.items() <= found.items() and self._same_request(old, new, found):
                self._histories.note(recorded, live, found)
                if found != revealed:
                    self.accept(found, revealed)
                return True
        return False

    def accept(self, found: Revealed, revealed: Revealed) -> None:
        """Keep what a request that matched has for placeholders. Those values are this run's secrets."""
        revealed.update(found)
        for recorded, live in found.items():
            if PLACEHOLDER.fullmatch(recorded) and not parse_placeholder(recorded).escape:
                self.scrubber.learn_recorded(live, recorded)

    def same(
        self, recorded: Any, live: Any, revealed: Revealed | None = None, *, in_body: bool = False
    ) -> bool:
        """Whether two pieces of JSON-like data match. Either way, `revealed` may gain values.

        `in_body` is for an HTTP request. There `ignore` covers a number too, such as a timestamp.
        """
        # What equals a scrubbed recording holds no secret, so the usual case needs no scrubbing.
        if equal(recorded, live):
            return True
        if in_body and self._is_ignored_number(recorded) and self._is_ignored_number(live):
            return True
        revealed = {} if revealed is None else revealed
        same = partial(self.same, revealed=revealed, in_body=in_body)
        if isinstance(recorded, str) and type(live) is int and MARK in recorded:
            live = str(live)
        if isinstance(recorded, str) and isinstance(live, str):
            return self._same_text(recorded, live, revealed)
        if isinstance(recorded, list) and isinstance(live, list | tuple) and len(recorded) == len(live):
            return all(same(old, new) for old, new in zip(recorded, live, strict=True))
        if not (isinstance(recorded, dict) and isinstance(live, dict)):
            return False
        if recorded.keys() == live.keys():
            return all(same(recorded[key], live[key]) for key in live)
        has_secret_key = any(MARK in str(key) for key in recorded)
        return has_secret_key and same(list(map(list, recorded.items())), list(live.items()))

    def comparable(self, text: str) -> str:
        """`text` with no secret and nothing that is ignored, to show in a miss or to take a digest of."""
        # By a scrubber of its own, since looking at a text must not decide how the cassette stores a secret.
        return self.without_ignored(Scrubber().sent(self.scrubber.without_known(text)))

    def without_ignored(self, text: str) -> str:
        for pattern in self.ignore:
            text = pattern.sub(lambda found: found[0] and "<ignored>", text)
        return text

    def _is_ignored_number(self, value: object) -> bool:
        return type(value) in (int, float) and any(pattern.fullmatch(str(value)) for pattern in self.ignore)

    def _same_request(self, recorded: RequestDelta, live: RequestDelta, revealed: Revealed) -> bool:
        recorded, live = comparable_requests(recorded, live, self.ignore_fields)
        return (
            recorded.keep == live.keep
            and self._same_config(recorded.config, live.config, revealed)
            and self.same(recorded.added, live.added, revealed)
        )

    def _same_config(self, recorded: RequestConfig, live: RequestConfig, revealed: Revealed) -> bool:
        if recorded == live and same_flags(recorded.tools, live.tools):
            if not (recorded.output or recorded.settings):
                return True
            rest = [recorded.output, recorded.settings], [live.output, live.settings]
            return self.same(*rest, revealed)
        return self.same(_parts(recorded), _parts(live), revealed)

    def _same_text(self, recorded: str, live: str, revealed: Revealed) -> bool:
        if is_any_password(recorded):
            revealed[parse_placeholder(recorded).secret] = live
            return True
        if MARK in recorded:
            if not self._same_but_for_secrets(recorded, live, revealed):
                return False
        elif not self.ignore or self.without_ignored(recorded) != self.without_ignored(live):
            return False
        revealed.update(renamed(recorded, live, self.ignore))
        return True

    def _same_but_for_secrets(self, recorded: str, live: str, revealed: Revealed) -> bool:
        for old, new, ignored_secrets in self._readings(recorded, live):
            found = revealed.copy()
            if fill(old, new, found, self.scrubber.locate, ignored_secrets):
                revealed.update(found)
                return True
        return False

    def _readings(self, recorded: str, live: str) -> Iterator[tuple[str, str, Collection[str]]]:
        """The two texts as they may be compared, with the live secrets that `ignore` covers."""
        yield recorded, live, ()
        if self.ignore:
            # A pattern such as `\d+` must spare the secrets, or the model could not be given the live ones.
            secrets = in_order(self.scrubber.locate(live))
            covered = "\n".join(found[0] for pattern in self.ignore for found in pattern.finditer(live))
            yield (
                self._ignored_between(recorded, [place.span() for place in PLACEHOLDER.finditer(recorded)]),
                self._ignored_between(live, [(found.start, found.end) for found in secrets]),
                {found.value for found in secrets if live[found.start : found.end] in covered},
            )
            yield self.without_ignored(recorded), self.without_ignored(live), ()

    def _ignored_between(self, text: str, spared: list[tuple[int, int]]) -> str:
        pieces: list[str] = []
        done = 0
        for start, end in spared:
            pieces += self.without_ignored(text[done:start]), text[start:end]
            done = end
        return "".join(pieces) + self.without_ignored(text[done:])


def reveal(value: Any, revealed: Revealed, *, is_json: bool = False) -> Any:
    """A copy of recorded data with this run's own secrets, paths and ids put back."""
    if isinstance(value, str):
        if revealed:
            value = rename(value, revealed)
        if MARK not in value:
            return value
        restored = restore(value, revealed, in_json=is_json)
        was_number = PLACEHOLDER.fullmatch(value) and parse_placeholder(value).is_number
        return int(restored) if was_number else restored
    if isinstance(value, list):
        return [reveal(item, revealed) for item in value]
    if isinstance(value, dict):
        return {key: reveal(item, revealed, is_json=key == "arguments") for key, item in value.items()}
    return value


def as_recorded(value: Any, revealed: Revealed) -> Any:
    """A copy of a live reply with each ignored path or id as the turns replayed before it have it."""
    return reveal(value, {live: recorded for recorded, live in revealed.items() if MARK not in recorded})


def _parts(config: RequestConfig) -> list[Any]:
    return [config.models, config.instructions, config.tools, config.output, config.settings]
