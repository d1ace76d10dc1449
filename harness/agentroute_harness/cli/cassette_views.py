"""Cassettes as text: a transcript of one, and a table of many."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from agentroute.usage import Usage

from ..cassettes.errors import ErrorCassette
from ..cassettes.files.storage import read_transcript
from ..files import shown
from ..text import count, money, one_line, visible
from ..transcript.contents import every_exchange, every_run
from ..transcript.model import RequestConfig, Transcript, Turn
from ..transcript.trace import Trace


def turns_of(transcript: Transcript) -> list[Turn]:
    return [turn for run in every_run(transcript) for turn in run.turns]


def transcript_of(transcript: Transcript) -> str:
    return repr(Trace.of(every_run(transcript)))


def configs_of(transcript: Transcript) -> dict[str, RequestConfig]:
    """How each agent was first set up."""
    setups: dict[str, RequestConfig] = {}
    for run in every_run(transcript):
        setups.setdefault(run.agent, run.turns[0].request.config)
    return setups


def describe(transcript: Transcript) -> str:
    """What `cassette show` prints: the figures, how each agent was set up, and the conversations."""
    usage, turns = _usage(transcript), turns_of(transcript)
    facts = [
        count(usage.model_calls, "turn"),
        f"{usage.input_tokens:,} tokens in",
        f"{usage.output_tokens:,} out",
    ]
    facts.append("cost unknown" if usage.cost is None else money(usage.cost))
    if turns:
        facts.append(
            f"answered by {_models(turns)} on {one_line(min(turn.recorded_at for turn in turns)[:10], 10)}"
        )
    lines = [", ".join(facts), ""]
    for agent, setup in configs_of(transcript).items():
        lines += _setup_lines(agent, setup)
    lines += ["", transcript_of(transcript)]
    if exchanges := len(every_exchange(transcript)):
        lines += ["", f"It also holds {count(exchanges, 'HTTP exchange')}."]
    if transcript.functions:
        names = one_line(", ".join(dict.fromkeys(call.name for call in transcript.functions)), 200)
        lines += [
            "",
            f"It also holds {count(len(transcript.functions), 'call')} to recorded functions: {names}.",
        ]
    return "\n".join(lines)


def listing(files: Iterable[Path]) -> tuple[str, list[str]]:
    """The table that `cassette list` prints, and the reason for each file that could not be read."""
    from tabulate import tabulate

    rows, problems, total = [], [], Usage()
    for file in files:
        try:
            transcript = read_transcript(file) or Transcript()
        except ErrorCassette as error:
            problems.append(visible(str(error)))
            continue
        usage, turns = _usage(transcript), turns_of(transcript)
        total.add(usage)
        rows.append(
            [one_line(shown(file), 300), _models(turns), _age(turns), usage.model_calls, money(usage.cost)]
        )
    footer = f"{count(len(rows), 'cassette')}, {count(total.model_calls, 'turn')}, cost {money(total.cost)}"
    if not rows:
        return footer, problems
    headers = ["cassette", "model", "age", "turns", "cost"]
    alignment = ["left", "left", "right", "right", "right"]
    return f"{tabulate(rows, headers, disable_numparse=True, colalign=alignment)}\n\n{footer}", problems


def _usage(transcript: Transcript) -> Usage:
    return Usage.total(turn.reply.usage for turn in turns_of(transcript))


def _setup_lines(agent: str, setup: RequestConfig) -> Iterator[str]:
    yield one_line(f"agent {agent}, on {', '.join(setup.models)}", 200)
    if setup.tools:
        yield one_line(f"  tools: {', '.join(tool['name'] for tool in setup.tools)}", 2000)
    if setup.instructions:
        yield "  instructions: " + visible(setup.instructions.rstrip()).replace("\n", "\n    | ")


def _models(turns: list[Turn]) -> str:
    answered = (turn.reply.model or turn.request.config.models[0] for turn in turns if not turn.failure)
    return one_line(", ".join(dict.fromkeys(answered)), 80)


def _age(turns: list[Turn]) -> str:
    """How many days ago the oldest of `turns` was recorded."""
    try:
        oldest = datetime.fromisoformat(min(turn.recorded_at for turn in turns)).date()
    except ValueError:
        return ""
    return f"{(datetime.now(UTC).date() - oldest).days}d"
