"""Taking the secrets out of text and data, and remembering them for the rest of a cassette."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from typing import Any, TypeVar

from .credentials import note_credential
from .environment import environment_secrets
from .forms import ACCOUNT_ID
from .found import Found
from .known import KnownSecrets
from .names import Kind, is_secret_header, kind_of
from .origins import Origins
from .placeholders import MARK, credential_placeholder, data_placeholder, parse_placeholder
from .replacing import with_placeholders
from .search import find_in_field, find_secrets, map_fields
from .values import is_plain_word, is_secret_cookie, is_secret_parameter

T = TypeVar("T")

_SHORTEST_HEADER = 8
# These go back to the provider as they came, and a signature may hold a key's shape by chance.
_OPAQUE_FROM_MODEL = {"id", "signature", "data", "encrypted_content", "thought_signature", "thoughtSignature"}
_CALLS_IT_A_PASSWORD = r"""(?i)(?:pass(?:word|phrase|code)|\bpin)\b[^=\n]{0,30} (?:is|was|to):? [*`"'\\]*$"""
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
        self._followed_words: set[str] = set()
        """Passwords that are plain words, and are replaced everywhere all the same."""
        self._keys: set[str] = set()
        self._environment: object = None

    @property
    def count(self) -> int:
        """A number that grows whenever there is more to replace."""
        return len(self._known.placeholders) + len(self._followed_words)

    def text(self, text: str, *, from_model: bool = False) -> str:
        """`text` without its secrets. In a model's own, a label alone does not make a value one."""
        self.learn_environment()
        return self._replace(text, find_secrets(text), _Source.MODEL if from_model else _Source.CONVERSATION)

    def data(self, value: Any, *, from_model: bool = False) -> Any:
        """The next part of a conversation without its secrets: text, messages or other JSON-like data."""
        if not value:
            return value
        self.learn_environment()
        return self._fields(value, _Source.MODEL) if from_model else self._conversation(value)

    def sent(self, value: Any) -> Any:
        """JSON-like data that the program sends, a request or its settings, without its credentials."""
        self.learn_environment()
        return self._fields(value, _Source.PROGRAM)

    def parameter(self, name: str, value: str, *, in_oauth: bool = False) -> str:
        """The value of a request's parameter or of a header, where more names may hold a credential."""
        self.learn_environment()
        is_grant = in_oauth and name == "code" and len(value) >= _SHORTEST_HEADER
        is_whole = is_grant or is_secret_parameter(name, value)
        found = [Found(0, len(value), name, value)] if is_whole else find_in_field(name, value)
        return self._replace(value, found, _Source.PROGRAM)

    def cookie(self, value: str) -> str:
        """A cookie's placeholder. One that may be a preference is not looked for elsewhere."""
        return self.learn(value, "cookie") if is_secret_cookie(value) else value and f"{MARK}cookie>"

    def without_known(self, text: str) -> str:
        """`text` with only the secrets that are already known replaced."""
        self.learn_environment()
        return self._replace(text, (), _Source.CONVERSATION)

    def until_stable(self, scrub: Callable[[T], T], value: T) -> T:
        """Apply `scrub` until it meets no new secret: one met late may also stand earlier, unlabelled."""
        self.learn_environment()
        known = -1
        while known != self.count:
            known = self.count
            value = scrub(value)
        return value

    def locate(self, text: str) -> list[Found]:
        """Every place in `text` that may hold a secret, labelled or known. Nothing is learnt from it."""
        self.learn_environment()
        return [*find_secrets(text), *self._known.find(text)]

    def learn(self, value: str, label: str) -> str:
        """Note a credential, and return its placeholder."""
        if not value or MARK in value:
            return value
        self.learn_environment()
        if known := self._known.placeholders.get(value):  # A client sends its key with every request.
            return str(known)
        return str(self._known.add(value, credential_placeholder(value, label)))

    def learn_recorded(self, value: str, placeholder: str) -> None:
        """Note the secret that this run has where its recording has `placeholder`."""
        if value:
            self.learn_environment()
            self._known.add(value, parse_placeholder(placeholder), is_exact=True)

    def expect_key(self, key: str) -> None:
        """Note an API key cheaply. It is learnt with the environment, before anything is scrubbed."""
        if key not in self._keys:
            note_credential(key)
            self._keys.add(key)
            self._environment = None

    def learn_environment(self) -> None:
        """Every method that scrubs begins with this."""
        if (secrets := environment_secrets()) is not self._environment:
            keys = self._keys.copy()
            for value, label in (*((key, "api_key") for key in keys), *secrets):
                self._known.add(value, credential_placeholder(value, label))
            self._environment = secrets if keys == self._keys else None  # Another thread may add a key.

    def learn_header(self, name: str, value: str) -> None:
        """Note the credentials in a request's header, whose name is in lower case."""
        if name == "cookie":
            for cookie in value.split(";"):
                self.cookie(cookie.partition("=")[2].strip())
        elif name.endswith("authorization") or (is_secret_header(name) and len(value) >= _SHORTEST_HEADER):
            scheme, _, credential = value.strip().rpartition(" ")
            note_credential(credential)
            self.learn(credential, name)
            if scheme.lower() == "basic":
                with suppress(ValueError):
                    user, _, password = base64.b64decode(credential).decode().partition(":")
                    self.learn(password or user, "password")

    def learn_accounts(self, said: str, asked: str = "") -> None:
        """Note the account ids in what a provider `said`. One that it was `asked` about is data."""
        for account in re.findall(ACCOUNT_ID, said):
            if account not in asked:
                self.learn(account, "account")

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
                    self._followed_words.add(found.value)
        # Replacing an everyday word all over would spoil the data, and show what the password is.
        for written in (text, *arguments):
            for word in {found.value for found in self._known.find(written)} - self._followed_words:
                is_echo = is_plain_word(word) and not self._origins.is_from_model(word)
                if (
                    is_echo
                    and self._known.placeholders[word].is_data
                    and not self._origins.is_everyday_word(word)
                ):
                    self._followed_words.add(word)

    def _conversation(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._conversation(item) for item in value]
        if isinstance(value, dict) and value.get("role") == "assistant":
            calls = value.get("tool_calls") or []
            arguments = [str(call.get("function", {}).get("arguments", "")) for call in calls]
            self.note_reply(_as_text(value.get("content") or ""), arguments)
            return self._fields(value, _Source.MODEL)
        if isinstance(value, dict) and "role" in value and isinstance(value.get("content"), list):
            # Part by part, an attachment is known for what it is, and its megabytes are not searched.
            self._origins.add_input(_as_text([part for part in value["content"] if not _is_attachment(part)]))
            return self._fields(value, _Source.CONVERSATION)
        text = _as_text(value)
        self._origins.add_input(text)
        # Searching it as one text is far less work than walking it, and most data holds no secret.
        if find_secrets(text) or MARK in text or any(self._known.find(text)):
            return self._fields(value, _Source.CONVERSATION)
        return value

    def _fields(self, value: Any, source: _Source) -> Any:
        return map_fields(value, partial(self._field, source))

    def _field(self, source: _Source, name: str, leaf: Any, is_item: bool) -> Any:
        is_opaque = source is _Source.MODEL and name in _OPAQUE_FROM_MODEL
        found = () if is_opaque else find_in_field(name, leaf, is_item)
        if isinstance(leaf, str):
            return self._replace(leaf, found, source)
        if not found and (str(leaf) not in self._known.placeholders or is_plain_word(str(leaf))):
            return leaf
        scrubbed = self._replace(
            str(leaf), found or [Found(0, len(str(leaf)), name, str(leaf), is_number=True)], source
        )
        return scrubbed if MARK in scrubbed else leaf

    def _replace(self, text: str, labelled: Sequence[Found], source: _Source) -> str:
        if MARK in text:
            self._known.reserve(text)
        if not labelled and not self._known.may_be_in(text):  # As with nearly every key and value.
            return text
        secrets = [found for found in labelled if self._admit(found, source)]
        secrets += (found for found in self._known.find(text) if self._counts_unlabelled(found, text))
        return with_placeholders(text, secrets, self._known.placeholders) if secrets else text

    def _admit(self, found: Found, source: _Source) -> bool:
        """Whether what a search found is a secret here. If so, it is known from now on."""
        value, name = found.value, found.name.lower()
        if MARK in value:
            return False
        if value in self._known.placeholders:
            return not (
                source is _Source.MODEL and is_plain_word(value) and self._origins.is_from_model(value)
            )
        if not found.is_issued and name != "account" and (source is _Source.MODEL or self._is_models(found)):
            return False
        if source is _Source.PROGRAM or name == "account":
            self._known.add(value, credential_placeholder(value, name))
        else:
            self._known.add(value, data_placeholder(value, name, is_issued=found.is_issued))
        return True

    def _is_models(self, found: Found) -> bool:
        """Whether a labelled value is the model's own: one that it made up, or an id that it passed on."""
        origins, value = self._origins, found.value
        if kind_of(found.name) < Kind.KEY and found.name != "cookie" and origins.was_passed_on(value):
            return True
        # That the model once used the word `admin` does not make the password `admin` its own.
        return origins.is_from_model(value) and (
            not is_plain_word(value) or origins.was_labelled_by_model(value)
        )

    def _counts_unlabelled(self, found: Found, text: str) -> bool:
        if not is_plain_word(found.value) or found.value in self._followed_words:
            return True
        is_labelled = re.search(_CALLS_IT_A_PASSWORD, text[max(found.start - 60, 0) : found.start])
        return bool(is_labelled) and not self._origins.is_from_model(found.value)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else _as_json(value)


def _is_attachment(part: Any) -> bool:
    return isinstance(part, dict) and part.get("type") in (
        "image_url",
        "input_image",
        "image",
        "file",
        "input_file",
    )
