"""Walking all that a transcript holds, however deep it lies."""

from __future__ import annotations

from agentroute.usage import Usage

from .model import Exchange, RunRecord, Transcript, tool_results_of, with_nested


def every_run(transcript: Transcript) -> list[RunRecord]:
    """The runs at the top, and those that recorded tools and functions made."""
    in_functions = (run for call in transcript.functions for run in call.runs)
    return list(with_nested([*transcript.runs, *in_functions]))


def whole_usage(transcript: Transcript) -> Usage:
    """The usage of every model call that a transcript holds."""
    return Usage.total(turn.reply.usage for run in every_run(transcript) for turn in run.turns)


def every_exchange(transcript: Transcript) -> list[Exchange]:
    """The plain HTTP that was made outside tools, and inside them."""
    results = tool_results_of(every_run(transcript))
    return [*transcript.http, *(exchange for result in results for exchange in result.http)]
