"""Applying the rules to text and data."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from . import labels
from .environment import environment_secrets
from .known import KnownSecrets
from .origins import Origins
from .placeholders import MARK
from .values import (
    SHORTEST_SECRET,
    account_ids,
    is_distinctive,
    is_secret_cookie,
    provider_errors,
    replace_key_shapes,
)

T = TypeVar("T")

_SMALLEST_SECRET_NUMBER = 10 ** (SHORTEST_SECRET - 1)
_OPAQUE_FIELDS = {"id", "tool_call_id", "role", "type"}
_OPAQUE_FROM_MODEL = {"signature", "data", "encrypted_content"}
_ATTACHMENT = re.compile(r"data:[\w.+/-]+;base64,[A-Za-z0-9+/=]*+")
_QUOTED = r"""(?P<quote>\\?["'])(?P<item>(?:(?!(?P=quote))(?:\\.|[^\\\n])){0,4000}+)(?P=quote)"""


class Scrubber:
    """Replaces secrets with `<redacted:label>`, and remembers each one to catch it wherever it recurs.

    It keeps up with the environment by itself.
    """

    def __init__(self) -> None:
        self._known = KnownSecrets()
        self._origins = Origins()
        self._keys: set[str] = set()
        self._short: set[str] = set()
        """Passwords like `1234` that a model had not written when they were met, and may repeat."""
        self._environment: object = None

    @property
    def count(self) -> int:
        """How many secrets are known."""
        return len(self._known.values)

    def learn(self, value: str, label: str) -> str:
        """Note a secret, and return its placeholder."""
        self.learn_environment()
        return self._known.add(value, label)

    def expect_key(self, key: str) -> None:
        """Note an API key cheaply. It is learnt with the environment, before anything is scrubbed."""
        if key not in self._keys:
            self._keys.add(key)
            self._environment = None

    def learn_environment(self) -> None:
        """Every method that scrubs begins with this."""
        if (secrets := environment_secrets()) is not self._environment:
            keys = self._keys.copy()
            for value, label in (*((key, "api_key") for key in keys), *secrets):
                self._known.add(value, label)
            self._environment = secrets if keys == self._keys else None  # Another thread may add a key.

    def learn_header(self, name: str, value: str) -> None:
        """Note the credentials in a request's header, whose name is in lower case."""
        if name == "cookie":
            for cookie in value.split(";"):
                self.cookie(cookie.partition("=")[2].strip())
        elif name.endswith("authorization"):
            scheme, _, value = value.strip().rpartition(" ")
            self.learn(value, name)
            if scheme.lower() == "basic":
                with suppress(ValueError):
                    user, _, password = base64.b64decode(value).decode().partition(":")
                    self.learn(password or user, "password")
        elif labels.is_secret_header(name, value):
            self.learn(value, name)

    def learn_accounts(self, said: str, asked: str = "") -> None:
        """Note the account ids in what a provider `said`. One that it was `asked` about is data."""
        for account in account_ids(said):
            if account not in asked:
                self.learn(account, "account")

    def cookie(self, value: str) -> str:
        """A cookie's placeholder. One that may be a preference is not looked for elsewhere."""
        return self.learn(value, "cookie") if is_secret_cookie(value) else value and f"{MARK}cookie>"

    def note_model_arguments(self, arguments: str) -> None:
        """What a model passed to a tool is data, even where the tool sends it on as `?key=`."""
        self._origins.unplaced_arguments.add(arguments)

    def note_reply(self, text: str, arguments: list[str]) -> None:
        """Note what a model wrote, once all that it had been told has been through `data`."""
        self._origins.add_reply(text, arguments)
        # A password that the model was told, with no label, gives itself away as a tool's argument.
        for written in filter(labels.patterns_for, arguments):
            with suppress(ValueError, RecursionError):
                for name, value in _strings(json.loads(written)):
                    if labels.is_certain_name(name) and is_distinctive(value):
                        self.field(name, value)

    def value_of(self, placeholder: str) -> str:
        return self._known.values.get(placeholder, placeholder)

    def field(self, name: str, value: str) -> str:
        """The value of a named field: a placeholder if it is a credential."""
        return self._named(name, value, labels.is_secret_field(name, value))

    def parameter(self, name: str, value: str, *, in_oauth: bool = False) -> str:
        """Like `field`, for a request's parameter or a header, where more names may hold a credential."""
        is_grant = in_oauth and name == "code" and len(value) >= SHORTEST_SECRET
        return self._named(name, value, is_grant or labels.is_secret_parameter(name, value))

    def text(self, text: str, *, from_model: bool = False) -> str:
        """Scrub text. A model's own is searched only for known secrets, since replay needs the rest of it."""
        if len(text) < SHORTEST_SECRET or _ATTACHMENT.fullmatch(text):
            return text
        text = self.without_known(text)
        known = self.count
        for error in provider_errors(text):
            self.learn_accounts(error)
        text = replace_key_shapes(text, self._learn_key)
        if not from_model or self._short:
            for pattern in labels.patterns_for(text):
                text = pattern.sub(partial(self._replace_labelled, from_model=from_model), text)
        return text if known == self.count else self.without_known(text)

    def data(self, value: Any, *, from_model: bool = False) -> Any:
        """A scrubbed copy of the next part of a conversation: text, messages or other JSON-like data."""
        if from_model or not value:
            return self.payload(value, from_model=True)
        if isinstance(value, str):
            self._origins.add_input(value)
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        if isinstance(value, dict) and value.get("role") == "assistant":
            arguments = [text for name, text in _strings(value) if name == "arguments"]
            self.note_reply("\n".join(text for _, text in _strings(value.get("content"))), arguments)
        else:
            for _, text in _strings(value):
                self._origins.add_input(text)
        return self.payload(value)

    def payload(self, value: Any, *, from_model: bool = False) -> Any:
        """A scrubbed copy of JSON-like data that has no place in a conversation, such as an HTTP body."""
        if isinstance(value, str):
            return self.text(value, from_model=from_model)
        if isinstance(value, list | tuple):
            return [self.payload(item, from_model=from_model) for item in value]
        if isinstance(value, dict):
            from_model = from_model or value.get("role") == "assistant"
            return {
                self.payload(key, from_model=True): self._entry(key, item, from_model)
                for key, item in value.items()
            }
        if type(value) is int and abs(value) >= _SMALLEST_SECRET_NUMBER:
            return _if_hidden(self.without_known(str(value)), value)
        return value

    def without_known(self, text: str) -> str:
        """`text` with only the secrets that are already known replaced."""
        self.learn_environment()
        return self._known.replace_in(text)

    def until_stable(self, scrub: Callable[[T], T], value: T) -> T:
        """Apply `scrub` until it meets no new secret: one met late may also stand earlier, unlabelled."""
        self.learn_environment()
        known = -1
        while known != self.count:
            known = self.count
            value = scrub(value)
        return value

    def _learn_key(self, key: str) -> str:
        return self._known.add(key, "key")

    def _named(self, name: str, value: str, looks_secret: bool) -> str:
        if looks_secret and MARK not in value and not self._is_data(name, value):
            return self.learn(value, name.lower())
        return self.text(value)

    def _is_data(self, name: str, value: str) -> bool:
        return self._origins.is_data(value, if_passed_on=not labels.is_certain_name(name))

    def _entry(self, key: Any, item: Any, from_model: bool) -> Any:
        if isinstance(item, str):
            if key in _OPAQUE_FIELDS or (from_model and key in _OPAQUE_FROM_MODEL):
                return self.without_known(item)  # These go back to the provider as they came.
            if not from_model and key not in labels.DATA_WHEN_NESTED:
                return self.field(str(key), item)
        elif not from_model and labels.is_secret_number(str(key), item):
            return _if_hidden(self.field(str(key), str(item)), item)
        elif isinstance(item, list | tuple) and not from_model:
            return [self._item(str(key), each) for each in item]
        elif isinstance(item, dict) and isinstance(item.get("value"), str) and not from_model:
            item = item | {"value": self._item(str(key), item["value"])}
        return self.payload(item, from_model=from_model)

    def _item(self, name: str, item: Any) -> Any:
        if isinstance(item, str):
            return self._named(name.removesuffix("s"), item, labels.is_secret_item(name, item))
        return self._entry(name, item, from_model=False)

    def _replace_labelled(self, found: re.Match[str], from_model: bool) -> str:
        name, value = found["name"].lower(), found["value"]
        if "plural" in found.re.groupindex:
            listed = labels.whole_name(found) + found["plural"].lower()
            value = re.sub(_QUOTED, partial(self._replace_listed, listed, from_model), value)
        elif labels.is_secret_in_text(found) and (hidden := self._hidden(name, value, from_model)):
            value = hidden
        elif "quote" in found.re.groupindex:  # The search goes on after the value, which may hold fields.
            value = self.text(value, from_model=from_model)
        start, end = (position - found.start() for position in found.span("value"))
        return found[0][:start] + value + found[0][end:]

    def _replace_listed(self, name: str, from_model: bool, found: re.Match[str]) -> str:
        item = found["item"]
        if labels.is_secret_item(name, item):
            item = self._hidden(name.removesuffix("s"), item, from_model) or item
        return found["quote"] + item + found["quote"]

    def _hidden(self, name: str, value: str, from_model: bool) -> str | None:
        """The placeholder for what a text labels as a secret, unless it is the model's data."""
        may_be_secret = value in self._short if from_model else MARK not in value
        if not may_be_secret or self._is_data(name, value):
            return None
        if not (is_distinctive(value) or self._origins.has_written(value)):
            self._short.add(value)
        return self._known.add(value, name)


def _if_hidden(scrubbed: str, number: int) -> str | int:
    return scrubbed if MARK in scrubbed else number


def _strings(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Each string in JSON-like data, with the name of its field."""
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item, name)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _strings(item, str(key))
