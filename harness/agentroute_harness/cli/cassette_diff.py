"""What an agent does differently in two recordings, with none of the noise of ids, dates and latency."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import unified_diff

from agentroute.usage import Usage

from ..cassettes.explain import Explainer
from ..cassettes.matching import Matcher
from ..secrets import Scrubber
from ..text import count, money, one_line
from ..transcript.model import RequestConfig, RequestDelta, Transcript, usage_of
from .cassette_views import setups_of, transcript_of

_SETUP_PARTS = ("models", "instructions", "tools", "output", "settings")


def differences(pairs: Iterable[tuple[str, Transcript | None, Transcript | None]]) -> Iterator[str]:
    before, after, compared = Usage(), Usage(), 0
    for name, old, new in pairs:
        was, now = (usage_of(tape.runs if tape else []) for tape in (old, new))
        before.add(was)
        after.add(now)
        compared += 1
        yield one_line(name, 600) + ("" if old and new else " (new)" if new else " (deleted)")
        yield f"  {_totals(was, now)}"
        if old and new:
            changes = [*_setup_changes(old, new), *_transcript_changes(old, new)]
            yield from changes or ["  The agent says and does the same."]
        yield ""
    if compared != 1:
        yield f"{count(compared, 'cassette')} changed" + (f": {_totals(before, after)}" if compared else ".")


def _totals(old: Usage, new: Usage) -> str:
    rise = f" ({new.cost / old.cost - 1:+.0%})" if old.cost and new.cost else ""
    return f"turns {old.model_calls} → {new.model_calls}, cost {money(old.cost)} → {money(new.cost)}{rise}"


def _setup_changes(old: Transcript, new: Transcript) -> Iterator[str]:
    explainer, earlier = Explainer(Matcher(Scrubber(), [])), setups_of(old)
    for agent, now in setups_of(new).items():
        was: RequestConfig = earlier.get(agent, now)
        # A miss names only the first change, so each part is changed on its own.
        for part in _SETUP_PARTS:
            if getattr(was, part) != getattr(now, part):
                changed = replace(was, **{part: getattr(now, part)})
                difference = explainer.turn(RequestDelta(was, []), RequestDelta(changed, []), [])
                yield f"  {one_line(agent, 80)}: {difference.what}" + (":" if difference.diff else "")
                if difference.diff:
                    yield f"    {difference.diff}"


def _transcript_changes(old: Transcript, new: Transcript) -> Iterator[str]:
    was, now = (transcript_of(tape).split("\n") for tape in (old, new))
    lines = list(unified_diff(was, now, lineterm="", n=2))[3:]
    return ("   …" if line.startswith("@@") else f"  {line}" for line in lines)
