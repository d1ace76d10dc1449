"""Server-sent events: splitting the bytes, and assembling the chunks into one completion."""

from __future__ import annotations

from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ..json_text import load_json
from .error_bodies import as_dict
from .replies import arguments_text, content_text, expecting_completion, is_bad_ending, parse_json

_TEXT_FIELDS = {"reasoning.text": "text", "reasoning.summary": "summary"}


class EventSplitter:
    """Cuts one response's bytes into server-sent events, however they were divided on the way.

    It holds the unfinished line and event between calls of `feed`. It splits bytes and not text, since JSON
    may hold Unicode line breaks raw.
    """

    def __init__(self) -> None:
        self._partial: list[bytes] = []
        self._data: list[bytes] = []
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[str]:
        """The data of each event that `chunk` completes."""
        events: list[str] = []
        for piece in chunk.splitlines(keepends=True):
            ends_split_crlf = self._after_cr and piece == b"\n"
            self._after_cr = piece.endswith(b"\r")
            if ends_split_crlf:
                continue
            self._partial.append(piece)
            if not piece.endswith((b"\n", b"\r")):
                continue
            line = b"".join(self._partial).rstrip(b"\r\n").removeprefix(BOM_UTF8)
            self._partial.clear()
            if line.startswith(b"data:"):
                self._data.append(line[5:].removeprefix(b" "))
            elif line.startswith(b"error:"):  # llama.cpp's own field.
                self._data.append(b'{"error":%b}' % line[6:])
            elif not line and self._data:
                events.append(b"\n".join(self._data).decode(errors="replace"))
                self._data.clear()
        return events

    def finish(self) -> list[str]:
        """The last event, when the stream ended without a blank line after it."""
        return self.feed(b"\r\n\r\n")


@dataclass
class _Call:
    """A tool call whose pieces are still arriving."""

    position: int
    id: str | None = None
    name: str | None = None
    extra_content: Any = None
    arguments: list[str] = field(default_factory=list)

    def is_followed_by(self, id: str | None, name: str | None, arguments: str) -> bool:
        """Whether a piece under this call's index begins another: some servers send 0 for all, or none."""
        if id and self.id:
            return id != self.id and bool(name or not arguments)
        if not (name and self.name and arguments.startswith("{")):
            return False
        try:
            load_json("".join(self.arguments))
        except ValueError:
            return False
        return True


def with_error_field(chunk: dict[str, Any]) -> dict[str, Any]:
    """A stream's chunk, moved under `error` if it is a bare error, as vLLM and some gateways send."""
    is_bare = "message" in chunk and not chunk.keys() & {"choices", "error"}
    return {"error": chunk} if is_bare else chunk


class StreamAssembler:
    """Builds the completion that the same request would have had without streaming.

    Make one for each response, `feed` it the data of every event, and then take its `completion`. Text and
    tool arguments go to the callbacks as they arrive, as `Request` describes.
    """

    def __init__(
        self,
        on_text: Callable[[str], None] | None = None,
        on_arguments: Callable[[int, str, str], None] | None = None,
    ) -> None:
        self._on_text = on_text
        self._on_arguments = on_arguments
        self._body: dict[str, Any] = {}
        self._choice: dict[str, Any] = {}
        self._text: list[str] = []
        self._other_texts: dict[str, list[str]] = {}
        self._notes: dict[str, Any] = {}
        self._calls: list[_Call] = []
        self._call_at: dict[Any, _Call] = {}
        self._reasoning: list[tuple[dict[str, Any], list[str]]] | None = None
        self.is_done = False

    @property
    def has_output(self) -> bool:
        """Whether any text or any piece of a tool call has arrived."""
        return bool(self._text or self._calls)

    def feed(self, data: str) -> None:
        self.is_done = self.is_done or data.strip() == "[DONE]"
        if self.is_done or not data.strip():
            return
        chunk = parse_json(data)
        with expecting_completion():
            self._body.update({key: value for key, value in with_error_field(chunk).items() if value})
            for choice in chunk.get("choices") or []:
                if choice.get("index"):
                    continue
                for key in ("finish_reason", "native_finish_reason", "error"):
                    # The usage chunk repeats a finish reason, and a good one must not hide a bad one.
                    if (value := choice.get(key)) and (key not in self._choice or is_bad_ending(value)):
                        self._choice[key] = value
                self._add_delta(as_dict(choice.get("delta")))

    def completion(self) -> dict[str, Any]:
        """The completion so far. If the stream was cut short, it holds an error that says so."""
        message: dict[str, Any] = {"role": "assistant", "content": "".join(self._text) or None, **self._notes}
        message |= {name: "".join(pieces) for name, pieces in self._other_texts.items()}
        if self._calls:
            message["tool_calls"] = [
                {
                    "id": call.id,
                    "type": "function",
                    "function": {"name": call.name, "arguments": "".join(call.arguments)},
                    **({"extra_content": call.extra_content} if call.extra_content else {}),
                }
                for call in self._calls
            ]
        if self._reasoning is not None:
            message["reasoning_details"] = [
                {**detail, _TEXT_FIELDS[detail["type"]]: "".join(pieces)} if pieces else detail
                for detail, pieces in self._reasoning
            ]
        body = {**self._body, "choices": [{"index": 0, **self._choice, "message": message}]}
        if not self.is_done and not self._choice:
            body.setdefault("error", {"code": "server_error", "message": "the stream was cut before its end"})
        return body

    def _add_delta(self, delta: dict[str, Any]) -> None:
        if text := content_text(delta.get("content")):
            self._text.append(text)
            if self._on_text:
                self._on_text(text)
        for name in ("refusal", "reasoning_content", "reasoning"):
            if delta.get(name):
                self._other_texts.setdefault(name, []).append(str(delta[name]))
        if delta.get("annotations"):
            self._notes.setdefault("annotations", []).extend(delta["annotations"])
        if delta.get("extra_content"):
            self._notes["extra_content"] = delta["extra_content"]
        for piece in delta.get("tool_calls") or []:
            self._add_call_piece(piece)
        if delta.get("reasoning_details") is not None:
            self._reasoning = self._reasoning or []
            for detail in delta["reasoning_details"]:
                _add_reasoning(self._reasoning, detail)

    def _add_call_piece(self, piece: dict[str, Any]) -> None:
        index, function = piece.get("index"), as_dict(piece.get("function"))
        name, arguments = function.get("name"), arguments_text(function.get("arguments"))
        call = self._call_at.get(index)
        if call is None or call.is_followed_by(piece.get("id"), name, arguments):
            # A piece with no index continues the latest call.
            call = self._call_at[index] = self._call_at[None] = _Call(len(self._calls))
            self._calls.append(call)
        call.id = call.id or piece.get("id")
        call.name = name or call.name
        call.extra_content = piece.get("extra_content") or call.extra_content
        call.arguments.append(arguments)
        if arguments and self._on_arguments:
            self._on_arguments(call.position, str(call.name or ""), arguments)


def _add_reasoning(details: list[tuple[dict[str, Any], list[str]]], detail: dict[str, Any]) -> None:
    """Join a fragment of reasoning to the one before it, when both belong to one block."""
    text_field = _TEXT_FIELDS.get(detail.get("type", ""))
    last = details[-1][0] if details else {}
    if text_field and all(last.get(key) == detail.get(key) for key in ("type", "index")):
        last.update({key: value for key, value in detail.items() if value})
    else:
        details.append((dict(detail), []))
    if text_field and detail.get(text_field):
        details[-1][1].append(str(detail[text_field]))
