"""A trace as text for people."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator

from ..secrets import PLACEHOLDER
from ..text import visible
from .view import TracedCall, TracedRun

_SPENT = re.compile(r"The run cost \$\S+, which uses up")


def transcript(runs: Iterable[TracedRun]) -> str:
    return _SPENT.sub("The run used up", _joined(line for run in runs for line in _run_lines(run)))


def outline(runs: Iterable[TracedRun], *, args: bool) -> str:
    lines: list[str] = []
    for run in runs:
        lines.append(run_title(run))
        for call in run.tool_calls:
            text = call_text(call) if args else call.name
            lines += _entry("call", f"{text} (not run)" if call.ran is False else text)
    return _joined(lines)


def call_text(call: TracedCall) -> str:
    """`name(a=1, b="x")`, whatever order and spacing the model wrote the arguments in."""
    args = call.args
    if not args and "".join(call.arguments.split()) != "{}":
        return f"{call.name}({call.arguments})"
    pairs = (f"{name}={json.dumps(args[name], ensure_ascii=False, sort_keys=True)}" for name in sorted(args))
    return f"{call.name}({', '.join(pairs)})"


def run_title(run: TracedRun) -> str:
    return visible(f"{run.agent} (called by {run.caller})" if run.caller else run.agent)


def _joined(lines: Iterable[str]) -> str:
    # A label depends on how the secret was found, which may differ between machines.
    return PLACEHOLDER.sub("<redacted>", "\n".join(lines) or "(no agent ran)")


def _run_lines(run: TracedRun) -> Iterator[str]:
    yield run_title(run)
    yield from _entry("user", run.prompt)
    for step in run.steps:
        if step.text:
            yield from _entry("model", step.text)
        for call in step.tool_calls:
            yield from _entry("call", call_text(call))
            if call.result is not None:
                yield from _entry("result", call.result)
        if step.error:
            yield from _entry("error", step.error)
        if step.feedback:
            yield from _entry("user", step.feedback)
    if run.error and not (run.steps and run.steps[-1].error):
        yield from _entry("error", run.error)


def _entry(speaker: str, text: str) -> Iterator[str]:
    first, *rest = visible(text).split("\n")
    yield f"  {speaker}: {first}".rstrip()
    for line in rest:
        # The bar keeps a line of the text from passing for an entry, or for a CI command.
        yield f"    | {line}".rstrip()
