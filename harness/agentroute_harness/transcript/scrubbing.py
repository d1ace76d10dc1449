"""Copies of a transcript's parts with the secrets taken out, ready to be written down."""

from __future__ import annotations

from dataclasses import replace

from ..secrets import Scrubber
from .model import FunctionRecord, RequestConfig, RequestDelta, RunRecord, ToolResult, Turn


def scrub_run(run: RunRecord, scrubber: Scrubber) -> RunRecord:
    turns: list[Turn] = []
    for before, turn in zip([None, *run.turns], run.turns, strict=False):
        unchanged = before is not None and before.request.config == turn.request.config
        turns.append(scrub_turn(turn, scrubber, turns[-1].request.config if unchanged else None))
    return replace(run, turns=turns, error=scrubber.data(run.error))


def scrub_turn(turn: Turn, scrubber: Scrubber, scrubbed_config: RequestConfig | None = None) -> Turn:
    request, config, clean = turn.request, turn.request.config, scrubber.data
    config = scrubbed_config or RequestConfig(
        config.models,
        clean(config.instructions),
        clean({"tools": config.tools})["tools"],  # As one value, they are searched once for all cassettes.
        clean(config.output),
        scrubber.sent(config.settings),
    )
    return replace(
        turn,
        request=RequestDelta(config, clean(request.added), request.keep),
        reply=replace(turn.reply, message=clean(turn.reply.message)),
        failure=turn.failure and replace(turn.failure, message=clean(turn.failure.message)),
        tool_results=[_scrub_result(result, scrubber) for result in turn.tool_results],
        wire=clean(turn.wire, from_model=True),
    )


def scrub_function(call: FunctionRecord, scrubber: Scrubber) -> FunctionRecord:
    clean = scrubber.data
    return replace(
        call,
        arguments=clean(call.arguments),
        returned=scrubber.with_stand_ins(clean(call.returned)),
        raised=clean(call.raised),
        changed=clean(call.changed),
        runs=[scrub_run(nested, scrubber) for nested in call.runs],
    )


def _scrub_result(result: ToolResult, scrubber: Scrubber) -> ToolResult:
    clean = scrubber.data
    return replace(
        result,
        returned=scrubber.with_stand_ins(clean(result.returned)),
        raised=result.raised and (result.raised[0], clean(result.raised[1])),
        runs=[scrub_run(nested, scrubber) for nested in result.runs],
        changed=clean(result.changed),
        http=clean(result.http),
        text=clean(result.text),
    )
