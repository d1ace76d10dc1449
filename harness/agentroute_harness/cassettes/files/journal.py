"""What was paid for and is not in the cassette yet, and the lock that makes one process its only writer."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import fields, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...files import ignored_folder, shown
from ...secrets import MARK, Scrubber
from ...transcript.failures import is_passing_failure, reports_error
from ...transcript.model import (
    Exchange,
    FunctionRecord,
    RequestConfig,
    RequestDelta,
    RunRecord,
    ToolResult,
    Transcript,
    Turn,
)
from ...transcript.scrubbing import scrub_function, scrub_turn
from ..errors import ErrorCassette, ErrorCassetteWrite
from .decode import decode
from .document import FORMAT, validate, validate_config
from .encode import encode
from .history import History, conversation
from .journal_file import JournalFile
from .layout import journal_of

__tracebackhide__ = True

_NO_CONFIG = RequestConfig([])
_FINISHED = {"finished": True}
"""The line that a test leaves when it has run to its end, and failed."""


class Journal:
    """Keeps each reply from the moment it arrives until its cassette is saved.

    A recording opens one for its cassette, and closes it at the end. In between, it holds a lock that keeps
    other processes from recording that cassette. It is not safe for threads: its caller holds a lock.
    `runs`, `http` and `functions` are what earlier recordings left in it.

    A line of the file is a request's config, a turn, an exchange, a function's call or a note. A turn refers
    by number to its config and to the history that it repeats, so the file grows in line with the
    conversation.
    """

    def __init__(self, cassette: Path, scrubber: Scrubber, *, wait: float, renewing: bool) -> None:
        self._cassette = cassette
        self._scrubber = scrubber
        self.file = JournalFile(journal_of(cassette), scrubber)
        self._numbers: dict[RunRecord, int] = {}
        self._written: defaultdict[int, list[Turn]] = defaultdict(list)
        self._configs: dict[str, tuple[RequestConfig, int]] = {}
        """The config that was written last for each agent, and its number."""
        self._history = History()
        try:
            folder = ignored_folder(self.file.path.parent)
            self._lock = FileLock(folder / f"{cassette.name}.lock", thread_local=False)
            self._lock.acquire(timeout=wait)
        except Timeout:
            raise ErrorCassette(
                f"{shown(cassette)} is being recorded by another test or process. Let that finish first."
            ) from None
        except OSError as error:
            raise self._failure(error) from None
        try:
            lines = self._open(renewing)
        except BaseException:
            self._release()
            raise
        self._numbers = _runs_in(lines)
        self.runs = list(self._numbers)
        self.http = _exchanges_in(lines)
        self.functions = _functions_in(lines)
        if _FINISHED in lines:
            self._forget_calls_that_changed_things()

    @contextmanager
    def room_for(self, request: RequestDelta) -> Iterator[None]:
        """Hold back disk space for what `request` adds to the chat. Any thread may call this."""
        new = takewhile(lambda message: message["role"] != "assistant", reversed(request.added))
        with ExitStack() as room:
            try:
                room.enter_context(self.file.reserve.enlarged(len(json.dumps(list(new), default=str))))
            except OSError as error:
                raise self._failure(error) from None
            yield

    def save(self, run: RunRecord, index: int, *, continues: RunRecord | None = None) -> None:
        """Write a turn of `run`, after any before it that are not written yet. It outdates `continues`."""
        number = self._numbers.setdefault(run, _new_number())
        written = self._written[number]
        lines: list[dict[str, Any]] = []
        for position in range(min(index, len(written)), index + 1):
            turn = _without_failed_tools(run.turns[position])
            lines += self._turn_lines(run, number, position, turn)
            written[position : position + 1] = [turn]
            self._history.add(number, written)
        if continues is not None and continues in self._numbers:
            lines.append({"outdated": self._numbers[continues]})
        self._append(lines)

    def save_exchange(self, exchange: Exchange) -> None:
        """Write an exchange that was made outside any tool."""
        if _is_reusable(exchange):
            self._append([{"http": exchange}])

    def save_function(self, call: FunctionRecord) -> None:
        """Write the call of a `recorded` function. One that failed is left out, to be tried again."""
        if call.raised is None and call.cancelled_after is None and not call.outage:
            document = encode(Transcript(functions=[scrub_function(call, self._scrubber)]))
            self._append([{"function": document | {"end": True}}])

    def close(self, *, saved: bool, finished: bool) -> None:
        """`finished` says that the test ran to its own end, rather than being stopped from outside."""
        try:
            if saved:
                self.file.delete()
            else:
                # A failed write has been reported already, and the note can be done without.
                with suppress(OSError):
                    self.file.append([_FINISHED] if finished and self.file.path.exists() else [])
        finally:
            self._release()

    def _open(self, renewing: bool) -> list[Any]:
        try:
            self.file.open()
            lines = self.file.read()
            # An interrupted --rerecord carries on, but one whose test failed is asked for new answers.
            if renewing and lines[-1:] == [_FINISHED]:
                self.file.path.unlink()
                return []
        except OSError as error:
            raise self._failure(error) from None
        return lines

    def _forget_calls_that_changed_things(self) -> None:
        """The test may have failed on such a change, and would pass if the call were replayed without it."""
        self.functions = [call for call in self.functions if not call.changed]
        for turn in (turn for run in self.runs for turn in run.turns):
            turn.tool_results = [ToolResult() if result.changed else result for result in turn.tool_results]

    def _release(self) -> None:
        with suppress(OSError):
            self.file.close()
        self._lock.release()

    def _turn_lines(self, run: RunRecord, number: int, position: int, turn: Turn) -> list[dict[str, Any]]:
        turn = self._history.fold(turn)
        config, lines = turn.request.config, []
        known, config_number = self._configs.get(run.agent, (None, 0))
        if config == known:
            turn = scrub_turn(turn, self._scrubber, _NO_CONFIG)
        else:
            turn, config_number = scrub_turn(turn, self._scrubber), _new_number()
            self._configs[run.agent] = config, config_number
            scrubbed = {field.name: getattr(turn.request.config, field.name) for field in fields(config)}
            lines.append({"config": config_number, "fields": scrubbed})
            turn.request.config = _NO_CONFIG
        head = RunRecord(run.agent, [turn], run.caller, run.session, run.origin, run.role)
        document = encode(Transcript([head])) | {"end": True}
        return [*lines, {"run": number, "index": position, "config": config_number, "turn": document}]

    def _append(self, lines: list[dict[str, Any]]) -> None:
        try:
            self.file.append(lines)
        except OSError as error:
            raise self._failure(error) from None

    def _failure(self, error: OSError) -> ErrorCassetteWrite:
        message = f"{shown(self._cassette)} cannot be recorded: {error}."
        if self.file.has_lost_lines:
            message += " No disk had room for the latest reply, which is lost."
        return ErrorCassetteWrite(message, self.file.has_lost_lines)


def _new_number() -> int:
    """A number that no earlier recording has used in the same file."""
    return int.from_bytes(os.urandom(6))


def _runs_in(lines: list[Any]) -> dict[RunRecord, int]:
    """The runs that can be carried on, with their numbers."""
    runs: dict[int, RunRecord] = {}
    configs: dict[int, RequestConfig] = {}
    turns: defaultdict[int, list[Turn]] = defaultdict(list)
    for line in lines:
        with suppress(LookupError, TypeError, ValueError):  # Another version may have written it.
            if "outdated" in line:
                runs.pop(line["outdated"], None)
            elif "fields" in line:
                validate_config(line["fields"])
                configs[line["config"]] = RequestConfig(**line["fields"])
            elif line["index"] <= len(turns[line["run"]]):
                run = _decoded(line["turn"], turns).runs[0]
                run.turns[0].request.config = configs[line["config"]]
                turns[line["run"]][line["index"] : line["index"] + 1] = run.turns
                runs.setdefault(line["run"], run)
    for number, run in runs.items():
        # A stream that was left early may be read further this time.
        run.turns = list(takewhile(lambda turn: "cut" not in (turn.wire or {}), turns[number]))
    return {run: number for number, run in runs.items() if run.turns}


def _exchanges_in(lines: list[Any]) -> list[Exchange]:
    exchanges: list[Exchange] = []
    for line in lines:
        with suppress(LookupError, TypeError, ValueError):
            exchanges += _decoded({"format": FORMAT, "http": [line["http"]], "end": True}, {}).http
    return exchanges


def _functions_in(lines: list[Any]) -> list[FunctionRecord]:
    calls: list[FunctionRecord] = []
    for line in lines:
        with suppress(LookupError, TypeError, ValueError):
            calls += _decoded(line["function"], {}).functions
    return calls


def _decoded(document: object, turns: dict[int, list[Turn]]) -> Transcript:
    def no_part(kind: str, name: str) -> None:
        raise LookupError(name)

    return decode(validate(document), no_part, lambda number: conversation(turns[number]))


def _without_failed_tools(turn: Turn) -> Turn:
    """A tool's failure may pass, so the next recording tries the tool again."""
    results = [
        ToolResult()
        if result.raised or result.cancelled_after is not None or result.outage
        else replace(result, http=list(filter(_is_reusable, result.http)))
        for result in turn.tool_results
    ]
    return replace(turn, tool_results=results)


def _is_reusable(exchange: Exchange) -> bool:
    """Whether a later recording may take this exchange in place of making it.

    A login may not: its token is scrubbed, and the live requests that follow it would need the real one.
    """
    handed_out = exchange.get("body", "") + str(exchange.get("headers", {}).get("set-cookie"))
    is_unfinished = "cut" in exchange or "cancelled_after" in exchange
    has_failed = exchange.get("status", 0) >= 400 or is_passing_failure(exchange) or reports_error(exchange)
    return not (has_failed or is_unfinished or MARK in handed_out)
