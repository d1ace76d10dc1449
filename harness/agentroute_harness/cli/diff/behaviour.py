"""What an agent does differently in two recordings, with none of the noise of ids, dates and wording."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from ...text import one_line
from ...transcript.contents import every_exchange, every_run
from ...transcript.model import Transcript
from ...transcript.view import TracedCall, view_of

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_ABSENT = object()


class Kind(IntEnum):
    """The kinds of change, from the one that a reviewer most needs to see."""

    OUTCOME = 0
    TOOLS = 1
    ARGUMENTS = 2
    TURNS = 3
    WORDING = 4
    NONE = 5


@dataclass(frozen=True, slots=True)
class Change:
    """One change of behaviour. Equal ones, from different cassettes, are counted together."""

    kind: Kind
    what: str
    example: str = field(default="", compare=False)


WORDING = Change(Kind.WORDING, "only the wording changed")
OTHER_NUMBERS = Change(Kind.WORDING, "only the wording changed, and the answer has other numbers")
NO_CHANGE = Change(Kind.NONE, "says and does the same")


class Behaviour:
    """What the agents under test did in one cassette. Judges and simulated users are left out."""

    def __init__(self, transcript: Transcript) -> None:
        records = [run for run in every_run(transcript) if run.role == "agent"]
        self.runs = list(map(view_of, records))
        self.turns = sum(run.turns for run in self.runs)
        self.calls = [call for run in self.runs for call in run.tool_calls]
        self.answers = [run.output or "" for run in self.runs]
        self.texts = [step.text for run in self.runs for step in run.steps]
        self.endings: dict[str, str] = {}
        """Each way in which a run ended badly, with the message of one."""
        for record in records:
            last = record.turns[-1]
            if record.error:
                name, _, message = record.error.partition(": ")
                self.endings[name] = message
            elif last.failure:
                self.endings[f"a {last.failure.kind} error"] = last.failure.message
            elif last.reply.finish != "stop":
                self.endings["a refusal" if last.reply.finish == "refused" else "a reply cut short"] = ""
        self.exchanges = every_exchange(transcript)
        self.functions = transcript.functions


def changes_between(old: Behaviour, new: Behaviour) -> list[Change]:
    """Never empty: a change of wording, or none at all, is given as such."""
    changes = [*_outcome_changes(old, new), *_tool_changes(old, new), *_argument_changes(old, new)]
    if not changes:  # A change of calls brings these with it.
        changes += [*_agent_changes(old, new), *_function_changes(old, new), *_http_changes(old, new)]
    if not changes and old.turns != new.turns:
        what = f"takes {'more' if new.turns > old.turns else 'fewer'} turns"
        changes.append(Change(Kind.TURNS, what, f"{old.turns} → {new.turns}"))
    if changes:
        return list(dict.fromkeys(changes))
    if old.texts == new.texts:
        return [NO_CHANGE]
    was, now = (set(_NUMBER.findall("\n".join(side.answers))) for side in (old, new))
    return [OTHER_NUMBERS if was - now and now - was else WORDING]


def _outcome_changes(old: Behaviour, new: Behaviour) -> Iterator[Change]:
    for ending, message in new.endings.items():
        if ending not in old.endings:
            yield Change(Kind.OUTCOME, f"now ends in {one_line(ending, 60)}", one_line(message, 80))
    for ending in old.endings:
        if ending not in new.endings:
            yield Change(Kind.OUTCOME, f"no longer ends in {one_line(ending, 60)}")
    for was, now in zip(map(_fields, old.answers), map(_fields, new.answers), strict=False):
        for name, example in _changed_values(was, now) if was and now else ():
            # A field of prose is worded anew each time, like any answer.
            if not (_is_prose(was.get(name)) and _is_prose(now.get(name))):
                yield Change(Kind.OUTCOME, f"answers with another {one_line(name, 40)}", example)


def _tool_changes(old: Behaviour, new: Behaviour) -> Iterator[Change]:
    was, now = _calls_by_tool(old), _calls_by_tool(new)
    for name in sorted(was.keys() | now.keys()):
        before, after, tool = was.get(name, []), now.get(name, []), one_line(name, 60)
        if not before:
            yield Change(Kind.TOOLS, f"now calls {tool}", _shown_call(after[0]))
        elif not after:
            yield Change(Kind.TOOLS, f"no longer calls {tool}", _shown_call(before[0]))
        elif len(before) != len(after):
            how = "more" if len(after) > len(before) else "less"
            yield Change(Kind.TOOLS, f"calls {tool} {how} often", f"{len(before)} → {len(after)} times")
        elif (refused := _not_run(after) - _not_run(before)) != 0:
            yield Change(Kind.TOOLS, f"a call of {tool} {'no longer runs' if refused > 0 else 'now runs'}")
    names = [[call.name for call in side.calls] for side in (old, new)]
    if names[0] != names[1] and Counter(names[0]) == Counter(names[1]):
        example = " → ".join(one_line(", ".join(each), 50) for each in names)
        yield Change(Kind.TOOLS, "calls the same tools in another order", example)


def _argument_changes(old: Behaviour, new: Behaviour) -> Iterator[Change]:
    now = _calls_by_tool(new)
    for name, calls in _calls_by_tool(old).items():
        before, after = [call.args for call in calls], [call.args for call in now.get(name, [])]
        gone = [arguments for arguments in before if arguments not in after]
        come = [arguments for arguments in after if arguments not in before]
        for was, arguments in zip(gone, come, strict=False):
            for parameter, example in _changed_values(was, arguments):
                what = f"calls {one_line(name, 60)} with another {one_line(parameter, 40)}"
                yield Change(Kind.ARGUMENTS, what, example)
        if not gone and not come and len(before) == len(after) and before != after:
            yield Change(Kind.ARGUMENTS, f"makes its calls of {one_line(name, 60)} in another order")


def _agent_changes(old: Behaviour, new: Behaviour) -> Iterator[Change]:
    was, now = ([run.agent for run in side.runs] for side in (old, new))
    for agent in sorted(set(was) ^ set(now)):
        yield Change(Kind.TOOLS, f"{'now' if agent in now else 'no longer'} runs {one_line(agent, 60)}")


def _function_changes(old: Behaviour, new: Behaviour) -> Iterator[Change]:
    for name in sorted({call.name for call in (*old.functions, *new.functions)}):
        was, now = ([call for call in side.functions if call.name == name] for side in (old, new))
        function = one_line(name, 60)
        if [call.arguments for call in was] != [call.arguments for call in now]:
            yield Change(Kind.ARGUMENTS, f"calls the recorded function {function} differently")
        elif [(call.returned, call.raised) for call in was] != [(call.returned, call.raised) for call in now]:
            yield Change(Kind.ARGUMENTS, f"gets another result from the recorded function {function}")


def _http_changes(old: Behaviour, new: Behaviour) -> Iterator[Change]:
    was, now = (
        {_http_text(each, "method", "url", "query", "send") for each in side.exchanges} for side in (old, new)
    )
    if was != now:
        example = min(now - was) if now - was else f"was {min(was - now)}"
        yield Change(Kind.ARGUMENTS, "makes other HTTP requests", one_line(example, 80))
        return
    was, now = (
        {_http_text(each, "status", "body", "binary") for each in side.exchanges} for side in (old, new)
    )
    if was != now:
        yield Change(Kind.ARGUMENTS, "gets other HTTP responses")


def _http_text(exchange: dict[str, Any], *names: str) -> str:
    return " ".join(str(exchange[name]) for name in names if name in exchange)


def _calls_by_tool(behaviour: Behaviour) -> dict[str, list[TracedCall]]:
    calls = defaultdict(list)
    for call in behaviour.calls:
        calls[call.name].append(call)
    return dict(calls)


def _not_run(calls: list[TracedCall]) -> int:
    return sum(call.ran is False for call in calls)


def _changed_values(old: dict[str, Any], new: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The name of each field that differs, and its two values."""
    for name in old | new:
        was, now = old.get(name, _ABSENT), new.get(name, _ABSENT)
        if was != now:
            yield name, f"{_shown_value(was)} → {_shown_value(now)}"


def _fields(answer: str) -> dict[str, Any]:
    """The fields of a typed answer. Any other answer has none."""
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(answer), dict):
            return fields
    return {}


def _is_prose(value: object) -> bool:
    return isinstance(value, str) and value.count(" ") >= 3


def _shown_call(call: TracedCall) -> str:
    arguments = ", ".join(f"{name}={_shown_value(value)}" for name, value in call.args.items())
    return one_line(f"{call.name}({arguments})", 80)


def _shown_value(value: object) -> str:
    return "(absent)" if value is _ABSENT else one_line(json.dumps(value, ensure_ascii=False), 40)
