"""Who wrote a value first. What a model made up is no secret, and a replay needs it as it was."""

from __future__ import annotations

from collections.abc import Iterable

from .known import is_whole_word, places_of
from .search import find_secrets
from .spellings import spellings


class Origins:
    """The texts of a cassette's conversations, in the order in which its scrubber met them.

    They are only kept here. They are searched when a secret turns up, so other runs pay nothing.
    """

    def __init__(self) -> None:
        self._is_from_model: dict[str, bool] = {}
        self._answers: set[str] = set()
        self._arguments: set[str] = set()
        self._unplaced_arguments: set[str] = set()

    def add_input(self, text: str) -> None:
        self._is_from_model.setdefault(text, False)

    def add_arguments(self, arguments: str) -> None:
        """Note a tool call whose place in the conversation is not known yet."""
        self._unplaced_arguments.add(arguments)

    def add_reply(self, text: str, arguments: list[str]) -> None:
        self._answers.add(text)
        self._arguments.update(arguments)
        for written in (text, *arguments):
            self._is_from_model.setdefault(written, True)

    def is_from_model(self, value: str) -> bool:
        """Whether the model wrote `value` before anything told it."""
        if not _first_with(value, (*self._answers, *self._arguments, *self._unplaced_arguments)):
            return False
        first = _first_with(value, self._is_from_model)
        return first is None or self._is_from_model[first]

    def was_passed_on(self, value: str) -> bool:
        """Whether the model gave `value` to a tool."""
        return _first_with(value, self._arguments) is not None

    def was_labelled_by_model(self, value: str) -> bool:
        """Whether the model gave `value` to a tool as a password or the like."""
        calls = (arguments for arguments in list(self._arguments) if value in arguments)
        return any(found.value == value for arguments in calls for found in find_secrets(arguments))

    def is_everyday_word(self, word: str) -> bool:
        """Whether the model was also told `word` with no label, as it is `postgres` or `admin`."""
        for text, is_from_model in list(self._is_from_model.items()):
            if not is_from_model and word in text:
                labelled = {found.start for found in find_secrets(text)}
                places = (start for start in places_of(word, text) if start not in labelled)
                if any(is_whole_word(text, start, start + len(word)) for start in places):
                    return True
        return False


def _first_with(value: str, texts: Iterable[str]) -> str | None:
    return next((text for text in list(texts) if any(form in text for form in spellings(value))), None)
