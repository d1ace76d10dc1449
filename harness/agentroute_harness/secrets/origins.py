"""Who wrote a value first. What a model made up is no secret, and a replay needs it as it was."""

from __future__ import annotations

from collections.abc import Iterable

from .known import spellings
from .values import is_distinctive


class Origins:
    """Learns the order of a conversation as that is scrubbed, so that a plain replay pays nothing."""

    def __init__(self) -> None:
        self.unplaced_arguments: set[str] = set()
        """Of tool calls that may not have been scrubbed yet, so that what came before them is unknown."""
        self._is_from_model: dict[str, bool] = {}
        self._answers: set[str] = set()
        self._arguments: set[str] = set()

    def add_input(self, text: str) -> None:
        self._is_from_model.setdefault(text, False)

    def add_reply(self, text: str, arguments: list[str]) -> None:
        self._answers.add(text)
        self._arguments.update(arguments)
        for written in (text, *arguments):
            self._is_from_model.setdefault(written, True)

    def has_written(self, value: str) -> bool:
        return any(value in text for text in (*self._answers, *self._arguments))

    def is_data(self, value: str, *, if_passed_on: bool) -> bool:
        """Whether the model wrote `value` first or, with `if_passed_on`, gave it to a tool at all."""
        if not is_distinctive(value):
            return False
        forms = spellings(value)

        def first_holder(texts: Iterable[str]) -> str | None:
            return next((text for text in list(texts) if any(form in text for form in forms)), None)

        if first_holder(self._arguments):
            if if_passed_on:
                return True
        elif not (first_holder(self.unplaced_arguments) or first_holder(self._answers)):
            return False
        first = first_holder(self._is_from_model)
        return first is None or self._is_from_model[first]
