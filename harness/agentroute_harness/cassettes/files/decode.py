"""From a cassette's document to a `Transcript`."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, cast

from agentroute.limits import PastLimit
from agentroute.models.base import ListPrice, Message, Reply, RequestedCall, assistant_message, requested_call
from agentroute.tool_calls import tool_message
from agentroute.usage import LARGEST_TALLY, Usage, token_count

from ...transcript.model import (
    ANY_HEADER,
    DeadlineRecord,
    Exchange,
    Failure,
    FunctionRecord,
    Order,
    RequestConfig,
    RequestDelta,
    RunRecord,
    ToolResult,
    Transcript,
    Turn,
    WorkRecord,
)
from ...transcript.repeats import ChatLists
from ...transcript.shapes import check_message
from .document import (
    AgentEntry,
    CallEntry,
    DeadlineEntry,
    Document,
    FunctionEntry,
    MetaEntry,
    RunEntry,
    SentEntry,
    TurnEntry,
)
from .format_1 import infer_facts

ReadPart = Callable[[str, str], Any]
"""Given a kind of shared part and its name, its value."""

_MOST_MESSAGES = 20_000_000


def decode(
    document: Document, read_part: ReadPart, earlier: Callable[[int], list[Message]] | None = None
) -> Transcript:
    """Raises LookupError or ValueError when the document refers to something that is not there.

    `earlier` gives a run's conversation by its number, for runs that are not in this document.
    """
    return _Decoder(document, read_part, earlier).transcript


class _Decoder:
    """Decodes one document as it is made, and leaves the result in `transcript`."""

    def __init__(
        self, document: Document, read_part: ReadPart, earlier: Callable[[int], list[Message]] | None
    ) -> None:
        self._read_part = read_part
        self._is_format_1 = document["format"] == 1
        self._tools = document.get("tools", {})
        self._configs = {key: self._config(entry) for key, entry in document.get("agents", {}).items()}
        self._repeated = 0
        self._lists = ChatLists()
        runs: list[RunRecord] = []
        self._earlier = earlier or lru_cache(maxsize=16)(lambda number: runs[number].messages())
        for entry in document.get("runs", ()):
            runs.append(self._run(entry))
        toolsets = {name: self._tool_list(tools) for name, tools in document.get("toolsets", {}).items()}
        self.transcript = Transcript(
            runs, self._exchanges(document.get("http", [])), toolsets, document.get("owner")
        )
        self.transcript.functions = list(map(self._function, document.get("functions", ())))
        self.transcript.deadlines = list(map(_deadline, document.get("deadlines", ())))
        self.transcript.work = [
            WorkRecord(each["place"], each["seconds"], Order(*each["order"]))
            for each in document.get("work", ())
        ]

    def _config(self, entry: AgentEntry) -> RequestConfig:
        return RequestConfig(
            [entry["model"]] if isinstance(entry["model"], str) else entry["model"] or [""],
            self._inline_or_shared("instructions", entry.get("instructions", "")),
            self._tool_list(entry.get("tools", [])),
            self._inline_or_shared("output", entry.get("output")),
            entry.get("settings", {}),
        )

    def _tool_list(self, entry: Any) -> Any:
        if isinstance(entry, list):
            return [self._tools[key] for key in entry]
        return self._inline_or_shared("tools", entry)

    def _inline_or_shared(self, kind: str, entry: Any) -> Any:
        if isinstance(entry, dict) and entry.keys() == {"$shared"}:
            return self._read_part(kind, str(entry["$shared"]))
        return entry

    def _exchanges(self, entries: Any) -> list[Exchange]:
        if self._is_format_1:  # It stored no header of a request.
            return [entry | {"unmatched_headers": [ANY_HEADER]} for entry in entries]
        return cast(list[Exchange], entries)

    def _run(self, entry: RunEntry) -> RunRecord:
        run = RunRecord(
            entry["agent"],
            caller=entry.get("caller"),
            session=entry.get("session", ""),
            origin=entry.get("origin", ""),
            role=entry.get("role", "agent"),
            error=entry.get("error"),
            order=_order(entry),
        )
        config = self._configs[entry.get("setup", run.agent)]
        unanswered: list[RequestedCall] = []
        url = ""
        for turn in entry["turns"]:
            if "setup" in turn:
                config = self._configs[turn["setup"]]
            request = self._lists.request(
                config, self._sent(turn.get("send", []), unanswered), turn.get("keep")
            )
            run.turns.append(self._turn(turn, request))
            run.turns[-1].url = url = turn["meta"].get("url", url)
            unanswered = list(run.turns[-1].reply.tool_calls)
        if not run.turns:
            raise ValueError(f"a run of {run.agent} has no turns")
        if self._is_format_1:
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
                repeated = self._earlier(excerpt["run"])[excerpt["start"] : excerpt["stop"]]
                self._repeated += len(repeated)
                if self._repeated > _MOST_MESSAGES:
                    raise PastLimit(f"its history expands past the limit of {_MOST_MESSAGES:,} messages")
                messages += repeated
            else:
                message = self._inline_or_shared("message", entry["message"])
                check_message(message)
                messages.append(cast(Message, {"role": message["role"], **message}))
        return messages

    def _turn(self, entry: TurnEntry, request: RequestDelta) -> Turn:
        meta, calls = entry["meta"], entry.get("calls", [])
        ids = meta.get("ids", [])
        if len(ids) != len(calls):
            raise ValueError(f"a turn has {len(calls)} tool calls and {len(ids)} ids for them")
        requested = [
            requested_call(call_id, call["tool"], call["arguments"])
            for call_id, call in zip(ids, calls, strict=True)
        ]
        message = assistant_message(entry.get("reply"), requested)
        if "extra" in entry:
            message.update(cast(Message, entry["extra"]))
            check_message(message)
            if len(message.get("tool_calls", [])) != len(calls):
                raise ValueError("a turn's `extra` has other tool calls than the turn")
        reply = Reply(
            message,
            _usage(meta),
            entry.get("finish", "stop"),
            meta.get("model"),
            meta.get("provider"),
            meta.get("seconds", 0.0),
            list_price=cast(ListPrice, tuple(meta.get("list_price", ()))) or None,
        )
        return Turn(
            request,
            reply,
            recorded_at=meta["date"],
            failure=Failure(**entry["error"]) if "error" in entry else None,
            fallback=meta.get("fallback", 0),
            chunks=meta.get("chunks", []),
            tool_results=list(map(self._tool_result, calls)),
            wire=entry.get("wire"),
            is_answer=entry.get("answer", False),
            resumed=entry.get("resumed", False),
            order=_order(meta),
            arrivals={pair[0]: pair[1] for pair in meta.get("arrivals", [])},
        )

    def _function(self, entry: FunctionEntry) -> FunctionRecord:
        return FunctionRecord(
            entry["function"],
            entry.get("arguments", {}),
            entry.get("returned"),
            dict(entry["raised"]) if "raised" in entry else None,
            entry.get("cancelled_after"),
            list(map(self._run, entry.get("runs", ()))),
            entry["meta"].get("tool_call", ""),
            entry["meta"]["date"],
            _order(entry),
            entry.get("changed", []),
            is_suspect=entry.get("suspect", False),
            asker=entry.get("asker", ""),
        )

    def _tool_result(self, call: CallEntry) -> ToolResult:
        return ToolResult(
            returned=call.get("returned"),
            raised=(call["raised"]["type"], call["raised"]["message"]) if "raised" in call else None,
            runs=list(map(self._run, call.get("runs", ()))),
            http=self._exchanges(call.get("http", [])),
            ran=call.get("ran", None if self._is_format_1 else True),
            text=call.get("result"),
            order=_order(call),
            cancelled_after=call.get("cancelled_after"),
            changed=call.get("changed", []),
            is_suspect=call.get("suspect", False),
        )


def _deadline(entry: DeadlineEntry) -> DeadlineRecord:
    time_left = {int(ended): seconds for ended, seconds in entry["time_left"].items()}
    return DeadlineRecord(entry["place"], entry["seconds"], entry["after"], time_left, Order(*entry["order"]))


def _order(entry: RunEntry | MetaEntry | CallEntry | FunctionEntry) -> Order | None:
    return Order(*entry["order"]) if "order" in entry else None


def _usage(meta: MetaEntry) -> Usage:
    """A figure that cannot be true is read as not reported. The release stored whatever a server said."""
    cost = _dollars(meta["cost"])
    return Usage(
        token_count(meta.get("input", 0)),
        token_count(meta.get("output", 0)),
        cost or _dollars(meta.get("cost_at_least")) or 0.0,
        int(meta.get("billed", True)),
        token_count(meta.get("cached", 0)),
        token_count(meta.get("cache_write", 0)),
        token_count(meta.get("reasoning", 0)),
        int(cost is None),
    )


def _dollars(stored: float | None) -> float | None:
    return stored if stored is not None and 0 <= stored < LARGEST_TALLY else None
