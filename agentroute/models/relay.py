"""Passing a reply on to a stream's reader while it arrives."""

from __future__ import annotations

from collections.abc import Callable

from ..events import Event, EventRestart, EventText
from .base import Reply
from .thinking import ThinkingFilter


class Relay:
    """Stands between one attempt at a model and the reader of a stream.

    It keeps think blocks from the reader, and notes what the reader has had, so that this can be taken back
    if the attempt fails.
    """

    def __init__(
        self, emit: Callable[[Event], None], on_arguments: Callable[[int, str, str], None] | None
    ) -> None:
        self._emit = emit
        self._on_arguments = on_arguments
        self._thinking = ThinkingFilter()
        self._shown: list[str] = []
        self._has_shown_arguments = False

    def text(self, piece: str) -> None:
        self._show(self._thinking.feed(piece))

    def arguments(self, position: int, name: str, piece: str) -> None:
        if self._on_arguments:
            self._has_shown_arguments = True
            self._on_arguments(position, name, piece)

    def take_back(self, reason: str) -> None:
        """Tell the reader that what it has had of this attempt is void."""
        if self._shown or self._has_shown_arguments:
            self._emit(EventRestart(reason))

    def finish(self, reply: Reply) -> None:
        """Bring the reader up to the whole answer, which a model that does not stream gives only now."""
        shown, answer = "".join(self._shown), reply.answer
        if not answer.startswith(shown):
            # A think block with no opening tag is known for one only at its end.
            self.take_back("That text was the model's reasoning, and not its answer.")
            shown = ""
        self._show(answer[len(shown) :])

    def _show(self, text: str) -> None:
        if text:
            self._shown.append(text)
            self._emit(EventText(text))
