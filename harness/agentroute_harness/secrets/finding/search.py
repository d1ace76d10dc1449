"""Finding the secrets in a text, by what the text alone shows. JSON is read as structure."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import tee

from .argument_lists import find_in_argument, find_in_argument_lists
from .found import Found, has_line_numbers, in_order, past_line_numbers, placed, spliced
from .headings import find_under_headings
from .labelled import find_cookies, find_labelled
from .names import Kind, find_names, is_cookie_name, kind_of, singular
from .shapes import find_by_place, find_by_shape
from .spellings import ENCODINGS
from .structure import AFTER_COMMAND, WEB_KEY_TYPE, find_in_json, parse_json
from .values import SHORTEST_PIN, is_random, is_secret, is_secret_item, unwrapped

_SHORTEST_TEXT = 7  # As in `pw=1234`.
_MOST_REMEMBERED = 10_000
_ATTACHMENT = r"data:[\w.+/-]+;base64,[A-Za-z0-9+/=]*+"

_searched: dict[tuple[int, int], tuple[Found, ...]] = {}


def find_secrets(text: str) -> tuple[Found, ...]:
    """The secrets in `text`, in order. A prompt that many tests share is searched once a process."""
    if len(text) < _SHORTEST_TEXT:
        return ()
    key = len(text), hash(text)  # Not the text itself, which may be megabytes that are needed no more.
    found = _searched.get(key)
    if found is None:
        if len(_searched) >= _MOST_REMEMBERED:
            _searched.clear()
        found = _searched[key] = _search(text)
    return found


def with_secrets_cut_out(text: str) -> str:
    """`text` with nothing in place of the secrets that it shows by itself, so the same on every machine."""
    return spliced(text, (found._replace(value="") for found in find_secrets(text)))


def find_in_field(name: str, value: str | float, list_length: int = 0) -> tuple[Found, ...]:
    """The secrets in the value of a field, or in an item of the list that is its value."""
    if not isinstance(value, str):
        digits = str(value)
        is_pin = kind_of(name) >= Kind.KEY and digits.isdecimal() and len(digits) >= SHORTEST_PIN
        is_found = is_pin and is_secret(name, digits)
        return (Found(0, len(digits), name, digits, is_number=True),) if is_found else ()
    if name.startswith(AFTER_COMMAND):
        return in_order([*find_in_argument(name.removeprefix(AFTER_COMMAND), value), *find_secrets(value)])
    if is_cookie_name(name):
        return tuple(find_cookies(value))
    label = singular(name) if list_length else name
    if kind_of(label) < Kind.MAYBE or _holds_fields(name, value):
        return find_secrets(value)
    start, inner = unwrapped(value)
    if list_length:
        is_found = is_secret_item(name, inner, is_alone=list_length == 1)
    else:
        is_found = is_secret(name, inner)
    if is_found:
        return (Found(start, start + len(inner), label, inner),)
    if kind_of(name) < Kind.PASSWORD and " " in inner and not list_length:  # Words about a credential.
        words = (word for word in re.finditer(r"[\w+/=-]{16,}", value) if _is_key_among_words(word[0]))
        return in_order([*(Found(*word.span(), name, word[0]) for word in words), *find_secrets(value)])
    return find_secrets(value)


def _is_key_among_words(word: str) -> bool:
    """A long word of German or Finnish is as random as a key, but has no digit and no capital inside."""
    return is_random(word) and not (word.isalpha() and word[1:].islower())


def _search(text: str) -> tuple[Found, ...]:
    if re.fullmatch(_ATTACHMENT, text):
        return ()
    unlabelled = [*_find_by_place(text), *find_by_shape(text)]
    names, any_names = tee(find_names(text))
    # Most text ends here, JSON included, without being parsed.
    if not (unlabelled or any(any_names) or WEB_KEY_TYPE in text or _hides_a_place(text)):
        return ()
    if (in_json := find_in_json(text, find_in_field)) is not None:
        return in_order(in_json)
    found = [*find_labelled(text, names), *unlabelled, *find_under_headings(text), *_find_encoded(text)]
    if has_line_numbers(text):
        found += past_line_numbers(_find_in_whole_file, text)
    return in_order(found)


def _find_by_place(text: str) -> list[Found]:
    return [*find_by_place(text), *find_in_argument_lists(text)]


def _find_encoded(text: str) -> Iterator[Found]:
    """The labelled secrets in text that was escaped for a string, a page or a URL, and then shown bare."""
    for encoding in ENCODINGS:
        if re.search(encoding.sign, text):
            plain = encoding.decode(text)
            yield from placed(in_order(find_labelled(plain, find_names(plain))), text, 0, encoding.escape)


def _find_in_whole_file(text: str) -> Iterable[Found]:
    """The secrets that only the layout of a file shows, which numbers before its lines would hide."""
    return find_in_json(text, find_in_field) or [*_find_by_place(text), *find_under_headings(text)]


def _hides_a_place(text: str) -> bool:
    """Whether JSON's escapes hide a URL or a command that has a password in it."""
    unescaped = text.replace('\\"', '"').replace("\\/", "/")
    return unescaped != text and bool(_find_by_place(unescaped))


def _holds_fields(name: str, value: str) -> bool:
    """Whether this is AWS's `SecretString` with a JSON object in it, which its reader will parse."""
    return name == "SecretString" and isinstance(parse_json(value), dict)
