"""From a cassette's document to a `Transcript`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from agentroute.models.base import Message, Reply, RequestedCall, assistant_message, requested_call
from agentroute.tool_calls import tool_message
from agentroute.usage import Usage

from ...transcript.model import Failure, RequestConfig, RequestDelta, RunRecord, ToolResult, Transcript, Turn
from .format_1 import infer_facts

if TYPE_CHECKING:
    from .document import CallEntry, Document, MetaEntry, RunEntry, SentEntry, TurnEntry

FILE_KEY = "$file"
_MOST_MESSAGES = 20_000_000


def decode(document: Document) -> Transcript:
    """Raises LookupError or ValueError when one part refers to another that is not there."""
    return _Decoder(document).tape


def restore_files(value: Any, files: dict[str, str]) -> Any:
    if isinstance(value, list):
        return [restore_files(item, files) for item in value]
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and str(value.get(FILE_KEY)) in files:
        return files[value[FILE_KEY]]
    return {key: restore_files(item, files) for key, item in value.items()}


class _Decoder:
    def __init__(self, document: Document) -> None:
        tools = document.get("tools", {})
        self._setups = {
            key: RequestConfig(
                [entry["model"]] if isinstance(entry["model"], str) else entry["model"],
                entry.get("instructions", ""),
                [tools[name] for name in entry.get("tools", ())],
                entry.get("output"),
                entry.get("settings", {}),
            )
            for key, entry in document.get("agents", {}).items()
        }
        self._conversations: dict[int, list[Message]] = {}
        self._repeated = 0
        toolsets = {name: [tools[key] for key in keys] for name, keys in document.get("toolsets", {}).items()}
        http: Any = document.get("http", [])
        self.tape = Transcript([], http, cast(Any, toolsets), document.get("owner"))
        for entry in document.get("runs", ()):
            self.tape.runs.append(self._run(entry))

    def _run(self, entry: RunEntry) -> RunRecord:
        run = RunRecord(
            entry["agent"], [], entry.get("caller"), entry.get("session", ""), entry.get("origin", "")
        )
        setup = self._setups[entry.get("setup", run.agent)]
        unanswered: list[RequestedCall] = []
        for turn in entry["turns"]:
            setup = self._setups[turn["setup"]] if "setup" in turn else setup
            ask = RequestDelta(setup, self._sent(turn.get("send", []), unanswered), turn.get("keep"))
            run.turns.append(self._turn(turn, ask))
            unanswered = list(run.turns[-1].reply.tool_calls)
        if not run.turns:
            raise ValueError(f"a run of {run.agent} has no turns")
        infer_facts(run)
        return run

    def _sent(self, entries: list[SentEntry], unanswered: list[RequestedCall]) -> list[Message]:
        messages: list[Message] = []
        for entry in entries:
            if "result" in entry:
                messages.append(tool_message(unanswered.pop(0), entry["result"]))
            elif "user" in entry:
                messages.append({"role": "user", "content": entry["user"]})
            elif "earlier" in entry:
                excerpt = entry["earlier"]
                if excerpt["run"] not in self._conversations:
                    self._conversations[excerpt["run"]] = self.tape.runs[excerpt["run"]].messages()
                repeated = self._conversations[excerpt["run"]][excerpt["start"] : excerpt["stop"]]
                self._repeated += len(repeated)
                if self._repeated > _MOST_MESSAGES:
                    raise ValueError(f"its history expands past the limit of {_MOST_MESSAGES:,} messages")
                messages += repeated
            else:
                messages.append(cast(Message, {"role": entry["message"]["role"], **entry["message"]}))
        return messages

    def _turn(self, entry: TurnEntry, ask: RequestDelta) -> Turn:
        meta, effects = entry["meta"], []
        requested: list[RequestedCall] = []
        for call_id, call in zip(meta.get("ids", ()), entry.get("calls", ()), strict=True):
            effects.append(self._effect(call))
            requested.append(requested_call(call_id, call["tool"], call["arguments"]))
        message = assistant_message(entry.get("reply"), requested)
        if "extra" in entry:
            message.update(cast(Message, entry["extra"]))
        reply = Reply(
            message,
            _usage(meta),
            entry.get("finish", "stop"),
            meta.get("model"),
            meta.get("provider"),
            meta.get("seconds", 0.0),
        )
        return Turn(
            ask,
            reply,
            meta["date"],
            Failure(**entry["error"]) if "error" in entry else None,
            meta.get("fallback", 0),
            meta.get("chunks", []),
            effects,
            cast(Any, entry.get("wire")),
        )

    def _effect(self, call: CallEntry) -> ToolResult:
        raised = (call["raised"]["type"], call["raised"]["message"]) if "raised" in call else None
        runs = [self._run(run) for run in call.get("runs", ())]
        return ToolResult(call.get("returned"), raised, runs, cast(Any, call.get("http", [])))


def _usage(meta: MetaEntry) -> Usage:
    cost = meta["cost"]
    return Usage(
        meta.get("input", 0),
        meta.get("output", 0),
        meta.get("cost_at_least", 0.0) if cost is None else cost,
        int(meta.get("billed", True)),
        meta.get("cached", 0),
        meta.get("cache_write", 0),
        meta.get("reasoning", 0),
        int(cost is None),
    )
