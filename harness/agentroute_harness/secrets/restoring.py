"""The other half of scrubbing: seeing what a live text has for each placeholder, and putting that back."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import islice

from .credentials import variable_for
from .encoded import INSIDE, with_files_changed, with_files_decoded
from .finding.code import is_expression
from .finding.found import MARK, Found
from .finding.names import Kind, kind_of
from .finding.spellings import escape, spellings, unescape
from .finding.structure import parse_json
from .finding.values import is_secret, is_unguessable
from .jwts import STAND_IN
from .placeholders import KEY_CHARACTER, PLACEHOLDER, Placeholder, check_digits, parse_placeholder

# The quotes that keep JSON valid around a number's placeholder are a part of it.
_HOLE = re.compile(rf'("<redacted:[\w.-]+\.number>"|{PLACEHOLDER.pattern})')
_TEMPLATE = r"<[\w:.-]+>|\$?\{\w+\}"
_JSON_ESCAPED = r"""(?:[^"\\\n]|\\["\\/nrtu])*+"""
_LONGEST_SECRET = 20_000
_MOST_ENDS = 100
_STAND_IN_NUMBER = 10_000_000


def fill(
    recorded: str,
    live: str,
    values: dict[str, str],
    locate: Callable[[str], list[Found]],
    ignored: Collection[str] = (),
) -> bool:
    """Whether `live` is `recorded` with a fitting value for each placeholder.

    `values` has those known so far, and gains the new ones. `locate` finds the secrets in a text. A secret in
    `ignored` may differ from the recorded one.
    """
    in_json = parse_json(recorded) is not None
    if INSIDE in recorded:
        recorded = with_files_decoded(recorded)
        live = with_files_decoded(live, spared={found.value for found in locate(live)})
    first, *rest = _HOLE.split(recorded)
    if not live.startswith(first) or not live.endswith(rest[-1] if rest else live):
        return False
    secrets: dict[int, list[Found]] = {}
    for found in locate(live):
        secrets.setdefault(found.start, []).append(found)
    start = len(first)
    for index in range(0, len(rest), 2):
        hole, after = parse_placeholder(rest[index].strip('"')), rest[index + 1]
        how = hole.escape or ("json" if in_json else "")
        here = {found.end: found.value for found in secrets.get(start, [])}
        likely = [start + len(written) for written in spellings(values.get(hole.secret, hole.secret))]
        is_last = index + 2 == len(rest)
        for end in [len(live) - len(after)] if is_last else _ends(live, start, after, [*here, *likely]):
            written = live[start:end]
            value = here.get(end) or unescape(written, how)
            if end >= start and _is_itself(hole, written):
                break
            if end >= start and (value in ignored or _fits(hole, value, values, is_found=end in here)):
                # Format 1 did not note how a secret was escaped, so with no note it is kept as written.
                values[hole.secret] = value if hole.is_data or hole.escape else written
                if hole.escape:
                    values[str(hole)] = written
                break
        else:
            return False
        start = end + len(after)
    return start == len(live)


def restore(text: str, values: Mapping[str, str], *, in_json: bool = False) -> str:
    """`text` with the secret from `values`, or from the environment, in place of each placeholder.

    A secret that only a server knew stays a placeholder, in a form that leaves JSON, XML and numbers valid.
    """
    if INSIDE in text:
        text = with_files_changed(text, lambda file: restore(file, values))
    in_json = in_json or parse_json(text) is not None
    in_xml = bool(re.match(r"\s*<(?!redacted:)", text))

    def secret_for(place: re.Match[str]) -> str:
        hole = parse_placeholder(place[0].strip('"'))
        if hole.escape and str(hole) in values:
            return values[str(hole)]
        value = values.get(hole.secret, variable_for(hole))
        if hole.is_number:
            return value if value and value.isdecimal() else str(_STAND_IN_NUMBER + hole.serial)
        if value is None and hole.stand_in:
            return hole.stand_in
        if value is None:
            return escape(hole.secret, "xml" if in_xml else hole.escape)
        is_escaped = not hole.is_data and re.fullmatch(_JSON_ESCAPED, value)
        return escape(value, hole.escape or ("json" if in_json and not is_escaped else ""))

    return _HOLE.sub(secret_for, text)


def _ends(live: str, start: int, after: str, likely: list[int]) -> Iterator[int]:
    """Where a secret that begins at `start` may end, given the text that comes `after` it."""
    yield from (end for end in likely if live.startswith(after, end))
    yield from islice(_places(live, start, after), _MOST_ENDS)


def _places(live: str, start: int, after: str) -> Iterator[int]:
    limit = start + _LONGEST_SECRET + len(after)
    while (start := live.find(after, start, limit)) >= 0:
        yield start
        start += 1


def _is_itself(hole: Placeholder, written: str) -> bool:
    """Whether the program passed on a placeholder that a replayed response gave it."""
    if PLACEHOLDER.fullmatch(written.strip('"')):
        return not hole.is_data or parse_placeholder(written.strip('"')).check == hole.check
    return written in spellings(hole.secret)


def _fits(hole: Placeholder, value: str, values: Mapping[str, str], *, is_found: bool) -> bool:
    """Whether `value` may stand for `hole`. `is_found` says that a search took it for a secret."""
    if not hole.is_data:
        return is_found or _is_stand_in(hole, value)
    if hole.check:
        return check_digits(value) == hole.check
    if hole.secret in values:
        return value == values[hole.secret]
    # Nothing is stored of a value that might be guessed, so it can only be asked to be such a value too.
    is_alike = len(value.split()) == max(hole.words, 1) and not is_unguessable(hole.label, value)
    is_password = is_found or (is_secret("password", value) and not is_expression(value))
    return is_alike and is_password and (value.isdecimal() or not hole.is_number)


def _is_stand_in(hole: Placeholder, value: str) -> bool:
    """Whether `value` is what another machine may have for a credential: another, a dummy, or nothing."""
    if hole.words:  # An escaped line break is no space: format 1 took some for secrets of one word.
        return value.isspace() or len(re.split(r"\s", value)) <= hole.words
    return bool(re.fullmatch(f"{_TEMPLATE}|{KEY_CHARACTER}*", value))


def has_stand_in(text: str) -> bool:
    """Whether `text` holds what a replay handed out for a secret, which no real server would accept."""
    return MARK in text or bool(re.search(STAND_IN, text))


def is_any_password(recorded: str) -> bool:
    """Whether `recorded` is just the placeholder of a program's own password, which matches any other."""
    if not PLACEHOLDER.fullmatch(recorded):
        return False
    hole = parse_placeholder(recorded)
    return not hole.is_data and kind_of(hole.label) is Kind.PASSWORD
