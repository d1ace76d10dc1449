"""Taking the secrets out of text and data, and remembering them for the rest of a cassette."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from typing import Any, TypeVar

from .credentials import environment_secrets, note_credential, variable_for
from .encoded import INSIDE, has_files, with_files_changed, with_files_decoded
from .finding.found import MARK, Found, spliced
from .finding.names import Kind, kind_of
from .finding.search import find_in_field, find_secrets
from .finding.spellings import spellings
from .finding.structure import map_fields
from .finding.values import is_plain_word, is_secret_parameter
from .jwts import STAND_IN_SIGNATURE, is_jwt, unsigned
from .known import KnownSecrets
from .origins import Origins
from .placeholders import PLACEHOLDER, check_digits, data_placeholder, parse_placeholder
from .streams import without_split_secrets

T = TypeVar("T")

# These go back to the provider as they came, and a signature may hold a key's shape by chance.
_OPAQUE_FROM_MODEL = {"id", "signature", "data", "encrypted_content", "thought_signature", "thoughtSignature"}
_ATTACHMENTS = ("image_url", "input_image", "image", "file", "input_file")
_as_json = json.JSONEncoder(ensure_ascii=False, default=str, skipkeys=True).encode


class _Source(Enum):
    """Who a text comes from, which decides what a labelled value in it is."""

    CONVERSATION = auto()
    """A prompt, a tool or a server: the value is a secret, and a part of the data."""
    PROGRAM = auto()
    """A request or its settings: the value is a credential, which may differ between machines."""
    MODEL = auto()
    """A reply: the value is no secret unless it is known as one, or has the shape of a key."""


class Scrubber:
    """Replaces secrets with placeholders, and remembers each one to catch it wherever it recurs.

    Each use of a cassette has its own, which any thread may call. It keeps up with the environment by itself.

        >>> Scrubber().text("password = hunter2")
        'password = <redacted:password.data>'
    """

    def __init__(self) -> None:
        self._known = KnownSecrets()
        self._origins = Origins()
        self._keys: set[str] = set()
        self._others: dict[Scrubber, None] = {}
        self._environment: object = None
        self.server_tokens: set[str] = set()
        """The signed part of each JWT for which a replay will hand out a stand-in."""

    @property
    def count(self) -> int:
        """A number that grows whenever there is more to replace."""
        return len(self._known.placeholders) + len(self._origins.followed_words)

    def text(self, text: str, *, from_model: bool = False) -> str:
        """`text` without its secrets. In a model's own, a label alone does not make a value one."""
        self._learn_environment()
        return self._scrubbed(text, find_secrets(text), _Source.MODEL if from_model else _Source.CONVERSATION)

    def data(self, value: Any, *, from_model: bool = False) -> Any:
        """The next part of a conversation without its secrets: text, messages or other JSON-like data."""
        if not value:
            return value
        self._learn_environment()
        return self._fields(value, _Source.MODEL) if from_model else self._conversation(value)

    def sent(self, value: Any) -> Any:
        """JSON-like data that the program sends, a request or its settings, without its credentials."""
        self._learn_environment()
        return self._fields(value, _Source.PROGRAM)

    def parameter(self, name: str, value: str, *, in_oauth: bool = False) -> str:
        """The value of a request's parameter or of a header, where more names may hold a credential."""
        self._learn_environment()
        is_whole = is_secret_parameter(name, value) or (in_oauth and name == "code" and len(value) >= 8)
        found = [Found(0, len(value), name, value)] if is_whole else find_in_field(name, value)
        return self._scrubbed(value, found, _Source.PROGRAM)

    def body(self, text: str) -> str:
        """Like `text`, for the body of a response, which may be a stream that splits a secret."""

        def placeholders(joined: str, is_running_text: bool) -> list[Found]:
            # Separate records have no labels for each other's words.
            found = (found for found in find_secrets(joined) if is_running_text or found.is_issued)
            return self._placeholders(joined, found, _Source.CONVERSATION)

        self._learn_environment()
        return self.text(without_split_secrets(text, placeholders))

    def with_stand_ins(self, scrubbed: Any) -> Any:
        """Scrubbed data that a replay hands to the program, with a stand-in noted for each JWT in it."""

        def with_stand_in(place: re.Match[str]) -> str:
            placeholder = parse_placeholder(place[0])
            token = self._known.secret_of(placeholder)
            if not is_jwt(token) or placeholder.stand_in or variable_for(placeholder):
                return place[0]
            if placeholder.is_data:
                self.server_tokens.add(token.rpartition(".")[0])
            stand_in = unsigned(token, self.text) + STAND_IN_SIGNATURE + check_digits(token)
            return str(replace(placeholder, stand_in=stand_in)) if is_jwt(stand_in) else place[0]

        def field(name: str, leaf: Any, list_length: int) -> Any:
            return PLACEHOLDER.sub(with_stand_in, leaf) if isinstance(leaf, str) else leaf

        return map_fields(scrubbed, field) if self._known.has_jwt else scrubbed

    def without_known(self, text: str) -> str:
        """`text` with only the secrets that are already known replaced."""
        self._learn_environment()
        clean = spliced(text, self._placeholders(text, (), _Source.CONVERSATION))
        return with_files_changed(clean, self.without_known, INSIDE) if self.count else clean

    def may_hold_new_secret(self, text: str, since: int) -> bool:
        """Whether `text` may hold a secret that was learnt after `count` was `since`. It is a quick test."""
        new = self.count - since
        latest = (*list(self._known.placeholders)[-new:], *list(self._origins.followed_words)[-new:])
        if new <= 0:
            return False
        readable = with_files_decoded(text)
        return any(spelling in readable for value in latest for spelling in spellings(value))

    def until_stable(self, scrub: Callable[[T], T], value: T) -> T:
        """Apply `scrub` until it meets no new secret: one met late may also stand earlier, unlabelled."""
        self._learn_environment()
        known = -1
        while known != self.count:
            known = self.count
            value = scrub(value)
        return value

    def locate(self, text: str) -> list[Found]:
        """Every place in `text` that may hold a secret, labelled or known. Nothing is learnt from it."""
        self._learn_environment()
        return [*find_secrets(text), *self._known.find(text)]

    def learn(self, value: str, label: str) -> str:
        """Note a credential, and return its placeholder."""
        if not value or MARK in value:
            return value
        self._learn_environment()
        return str(self._known.placeholders.get(value) or self._known.add_credential(value, label))

    def learn_recorded(self, value: str, placeholder: str) -> None:
        """Note the secret that this run has where its recording has `placeholder`."""
        if value and value not in self._known.placeholders:
            self._learn_environment()
            self._known.add(value, parse_placeholder(placeholder), is_exact=True)

    def expect_secrets_of(self, other: Scrubber) -> None:
        """Like `expect_key`, for every secret that another scrubber knows."""
        self._others[other] = None
        self._environment = None

    def expect_key(self, key: str) -> None:
        """Note an API key cheaply. It is learnt with the environment, before anything is scrubbed."""
        if key not in self._keys:
            note_credential(key)
            self._keys.add(key)
            self._environment = None

    def note_model_arguments(self, arguments: str) -> None:
        """What a model passed to a tool is data, even where the tool sends it on as `?key=`."""
        self._origins.add_arguments(arguments)

    def note_reply(self, text: str, arguments: list[str]) -> None:
        """Note what a model wrote, once all that it had been told has been through `data`."""
        self._origins.add_reply(text, arguments)
        # A password that the model was told, with no label, gives itself away as a tool's argument.
        for written in arguments:
            for found in find_secrets(written):
                if kind_of(found.name) >= Kind.KEY and self._admit(found, _Source.CONVERSATION):
                    self._origins.followed_words[found.value] = None
        for written in (text, *arguments):
            for found in self._known.find(written):
                if self._known.placeholders[found.value].is_data:
                    self._origins.add_echo(found.value)

    def _learn_environment(self) -> None:
        """Every method that scrubs begins with this."""
        if (secrets := environment_secrets()) is not self._environment:
            keys = self._keys.copy()
            for value, label in (*((key, "api_key") for key in keys), *secrets):
                self._known.add_credential(value, label)
            for other in list(self._others):
                for value, placeholder in list(other._known.placeholders.items()):
                    self._known.add(value, placeholder)
            self._environment = secrets if keys == self._keys else None  # Another thread may add a key.

    def _conversation(self, value: Any) -> Any:
        if isinstance(value, list | tuple) and any(isinstance(item, dict) for item in value):  # Messages.
            return [self._conversation(item) for item in value]
        role = value.get("role") if isinstance(value, dict) else None
        if role == "assistant":
            calls = value.get("tool_calls") or []
            arguments = [str(call.get("function", {}).get("arguments", "")) for call in calls]
            self.note_reply(_as_text(value.get("content") or ""), arguments)
            return self._fields(value, _Source.MODEL)
        if role and isinstance(value.get("content"), list):
            # Part by part, an attachment is known for what it is, and its megabytes are not searched.
            self._origins.add_input(_as_text([part for part in value["content"] if not _is_attachment(part)]))
            return map_fields(value, partial(self._field, _Source.CONVERSATION))
        self._origins.add_input(text := _as_text(value))
        return self._fields(value, _Source.CONVERSATION, text)

    def _fields(self, value: Any, source: _Source, text: str = "") -> Any:
        text = text or _as_text(value)
        # Searching it as one text is far less work than walking it, and most data holds no secret.
        if find_secrets(text) or MARK in text or has_files(text) or self._known.find(text):
            return map_fields(value, partial(self._field, source))
        return value

    def _field(self, source: _Source, name: str, leaf: Any, list_length: int) -> Any:
        is_opaque = source is _Source.MODEL and name in _OPAQUE_FROM_MODEL
        return self._scrubbed(leaf, () if is_opaque else find_in_field(name, leaf, list_length), source, name)

    def _scrubbed(self, leaf: T, found: Iterable[Found], source: _Source, name: str = "") -> T | str:
        """The one path: a string or a number with what a search `found`, and what is known, replaced."""
        placeholders = self._placeholders(leaf, found, source, name)
        clean = spliced(str(leaf), placeholders) if placeholders else leaf
        if not isinstance(clean, str):
            return clean
        return with_files_changed(
            clean, lambda file: self._scrubbed(file, find_secrets(file), source), INSIDE
        )

    def _placeholders(
        self, leaf: Any, found: Iterable[Found], source: _Source, name: str = ""
    ) -> list[Found]:
        if isinstance(leaf, str) and MARK in leaf:
            self._known.reserve(leaf)
        secrets = [each for each in found if self._admit(each, source)] if found else []
        for each in self._known.find(leaf, name):
            if self._origins.is_secret_without_label(each, str(leaf)):
                secrets.append(each)
        return self._known.placed_for(str(leaf), secrets) if secrets else []

    def _admit(self, found: Found, source: _Source) -> bool:
        """Whether what a search found is a secret here. If so, it is known from now on."""
        value, name, is_reply = found.value, found.name.lower(), source is _Source.MODEL
        if MARK in value:
            return False
        if value in self._known.placeholders:
            return not (is_reply and is_plain_word(value) and self._origins.is_from_model(value))
        if not found.is_issued and name != "account" and (is_reply or self._origins.is_models_own(found)):
            return False
        if source is _Source.PROGRAM or name == "account":
            self._known.add_credential(value, name)
        else:
            self._known.add(value, data_placeholder(value, name, is_issued=found.is_issued))
        return True


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else _as_json(value)


def _is_attachment(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in _ATTACHMENTS
