"""The facts that a format 1 cassette did not store, inferred as well as its contents allow."""

from __future__ import annotations

from agentroute.models.base import OUTPUT_TOOL, message_text

from ...transcript.model import RunRecord, Turn

_NOT_RUN = "Not run: "
"""How the release's agent began its answer to a call whose tool never ran."""
_JUDGE_OPENING = "You grade the output of an AI system against a rubric.\n"
"""How the instructions of the release's judge began."""


def infer_facts(run: RunRecord) -> None:
    """Fill in whether the run is a judge's, which turns are typed answers, and which tools ran."""
    if run.agent == "judge" and run.turns[0].request.config.instructions.startswith(_JUDGE_OPENING):
        run.role = "judge"
    for turn, following in zip(run.turns, [*run.turns[1:], None], strict=True):
        if not turn.tool_results:
            continue
        calls = turn.reply.tool_calls
        turn.is_answer = not turn.wire and len(calls) == 1 and calls[0]["function"]["name"] == OUTPUT_TOOL
        answers = _answers(following)
        for call, result in zip(calls, turn.tool_results, strict=True):
            if turn.is_answer:
                result.ran = False
            elif result.has_outcome or result.http:
                result.ran = True
            elif call["id"] in answers:
                result.ran = bool(turn.wire) or not answers[call["id"]].startswith(_NOT_RUN)


def _answers(turn: Turn | None) -> dict[str | None, str]:
    """The tool results that a turn's request sends, by the id of their call."""
    added = turn.request.added if turn else []
    return {each.get("tool_call_id"): message_text(each) for each in added if each["role"] == "tool"}
