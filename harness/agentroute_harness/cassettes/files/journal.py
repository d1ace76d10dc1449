"""What was paid for and is not in the cassette yet, and the lock that makes one process its only writer."""

from __future__ import annotations

import json
import uuid
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...files import ignored_folder, private, replace_file, shown
from ...secrets import MARK, Scrubber
from ...transcript.model import Exchange, RunRecord, ToolResult, Transcript, Turn, is_passing_failure
from ...transcript.scrubbing import scrub_turn
from ..errors import ErrorCassette
from .decode import decode
from .document import FORMAT, validate
from .encode import encode
from .storage import WORK_FOLDER, journal_of

__tracebackhide__ = True


class Journal:
    """A file of JSON lines, each written whole as its reply arrives, so a kill can cut only the last."""

    def __init__(self, cassette: Path, scrubber: Scrubber, *, wait: float, renewing: bool) -> None:
        self._scrubber = scrubber
        self._names: dict[RunRecord, str] = {}
        self._checked_for = 0
        """How many secrets were known when the file was last searched for them."""
        try:
            folder = ignored_folder(cassette.parent / WORK_FOLDER)
            self._lock = FileLock(folder / f"{cassette.name}.lock", thread_local=False)
            self._lock.acquire(timeout=wait)
        except Timeout:
            raise ErrorCassette(
                f"{shown(cassette)} is being recorded by another test or process. Let that finish first."
            ) from None
        except OSError as error:
            raise ErrorCassette(f"{shown(cassette)} cannot be recorded: {error}") from None
        self._path = journal_of(cassette)
        lines = self._read()
        # An interrupted --rerecord carries on, but one whose test failed is asked for new answers.
        if renewing and lines[-1:] == [{"finished": True}]:
            self._path.unlink()
            lines = []
        self.runs = self._recordings(lines)
        self.http = _exchanges(lines)

    def save(self, run: RunRecord, index: int, *, continues: RunRecord | None = None) -> None:
        """Write a turn of `run`, after those before it if this is its first. It outdates `continues`."""
        lines: list[dict[str, Any]] = []
        indexes = [index]
        if run not in self._names:
            self._names[run] = uuid.uuid4().hex
            indexes = list(range(len(run.turns)))
        for position in indexes:
            turn = scrub_turn(_without_failed_tools(run.turns[position]), self._scrubber)
            tape = encode(Transcript([RunRecord(run.agent, [turn])])) | {"end": True}
            head = {"agent": run.agent, "caller": run.caller, "session": run.session, "origin": run.origin}
            lines.append({"run": self._names[run], "head": head, "index": position, "tape": tape})
        if continues is not None and continues in self._names:
            lines.append({"outdated": self._names[continues]})
        self._append(lines)

    def save_exchange(self, exchange: Exchange) -> None:
        """Write an exchange that was made outside any tool."""
        if _is_reusable(exchange):
            self._append([{"http": exchange}])

    def close(self, *, saved: bool, finished: bool) -> None:
        """`finished` says that the test ran to its own end, rather than being stopped from outside."""
        try:
            if saved:
                self._path.unlink(missing_ok=True)
            elif self._path.exists():
                self._remove_late_secrets()
                if finished:
                    self._append([{"finished": True}])
        finally:
            self._lock.release()

    def _append(self, lines: list[dict[str, Any]]) -> None:
        text = self._scrubbed_text(lines)
        with open(self._path, "a", encoding="ascii", opener=private) as file:
            file.write(text)
        self._remove_late_secrets()

    def _remove_late_secrets(self) -> None:
        """A secret that is recognised only now may stand in an earlier line, unlabelled."""
        if self._checked_for != self._scrubber.count:
            self._checked_for = self._scrubber.count
            lines = self._read()
            if (text := self._scrubbed_text(lines)) != _text(lines):
                replace_file(self._path, text)
                self._path.chmod(0o600)

    def _scrubbed_text(self, lines: list[Any]) -> str:
        text = _text(lines)
        if self._scrubber.without_known(text) == text:
            return text
        return _text(self._scrubber.data(lines, from_model=True))

    def _read(self) -> list[Any]:
        lines = []
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            for line in file:
                with suppress(ValueError):
                    lines.append(json.loads(line))
        return lines

    def _recordings(self, lines: list[Any]) -> list[RunRecord]:
        runs: dict[str, RunRecord] = {}
        turns: defaultdict[str, dict[int, Turn]] = defaultdict(dict)
        for line in lines:
            with suppress(LookupError, TypeError, ValueError):  # Another version may have written it.
                if "outdated" in line:
                    runs.pop(line["outdated"], None)
                else:
                    turns[line["run"]][line["index"]] = decode(validate(line["tape"])).runs[0].turns[0]
                    runs.setdefault(line["run"], RunRecord(**line["head"]))
        for name, run in runs.items():
            # A stream that was left early may be read further this time.
            while (turn := turns[name].get(len(run.turns))) and "cut" not in (turn.wire or {}):
                run.turns.append(turn)
            self._names[run] = name
        return [run for run in runs.values() if run.turns]


def _text(lines: list[Any]) -> str:
    # The newline comes first, to close any line that a kill left open.
    return "".join(f"\n{json.dumps(line)}" for line in lines)


def _exchanges(lines: list[Any]) -> list[Exchange]:
    exchanges: list[Exchange] = []
    for line in lines:
        with suppress(LookupError, TypeError, ValueError):
            exchanges += decode(validate({"format": FORMAT, "http": [line["http"]], "end": True})).http
    return exchanges


def _without_failed_tools(turn: Turn) -> Turn:
    """A tool's failure may pass, so the next recording tries the tool again."""
    results = [
        ToolResult() if result.raised else replace(result, http=list(filter(_is_reusable, result.http)))
        for result in turn.tool_results
    ]
    return replace(turn, tool_results=results)


def _is_reusable(exchange: Exchange) -> bool:
    """A login is not: the live requests that follow it would need the real token."""
    handed_out = exchange.get("body", "") + str(exchange.get("headers", {}).get("set-cookie"))
    return not (is_passing_failure(exchange) or "cut" in exchange or MARK in handed_out)
