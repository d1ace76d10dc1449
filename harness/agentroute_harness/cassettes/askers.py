"""Telling apart equal requests, or equal calls of a recorded function, by the task, thread or job that asked.

Threads that each ask for a new id get there in another order in a replay, and each must still get its own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

from ..calls.work import current_work, name_of
from ..transcript.contents import every_run
from ..transcript.model import Transcript, tool_results_of

T = TypeVar("T")


def asker_name() -> str:
    """The name of the calling task, thread or job, such as "fetch 3". It is empty outside any."""
    work = current_work()
    return name_of(work) if work else ""


def own_first(recorded: Sequence[T], is_own: Callable[[T], bool]) -> Iterator[T]:
    """Those of `recorded` that the caller made, and then the rest, each in their order."""
    yield from filter(is_own, recorded)
    yield from (each for each in recorded if not is_own(each))


def drop_needless_askers(transcript: Transcript) -> None:
    """Keep an asker's name only where another has asked at the same address, or of the same function."""
    for exchanges in (transcript.http, *(result.http for result in tool_results_of(every_run(transcript)))):
        contested = _contested([((each["method"], each["url"]), each.get("asker", "")) for each in exchanges])
        for exchange in exchanges:
            if not (exchange.get("asker") and (exchange["method"], exchange["url"]) in contested):
                exchange.pop("asker", None)
    contested = _contested([(call.name, call.asker) for call in transcript.functions])
    for call in transcript.functions:
        if call.name not in contested:
            call.asker = ""


def _contested(asked: list[tuple[Hashable, str]]) -> set[Hashable]:
    """The subjects that have more than one asker, given each subject with its asker."""
    askers: defaultdict[Hashable, set[str]] = defaultdict(set)
    for subject, asker in asked:
        askers[subject].add(asker)
    return {subject for subject, names in askers.items() if len(names) > 1}
