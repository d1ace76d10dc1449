"""What is written in a secret's place."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, replace
from functools import lru_cache

from .finding.found import MARK
from .finding.spellings import ESCAPES
from .finding.values import is_unguessable
from .jwts import STAND_IN_SIGNATURE, is_jwt, unsigned

PLACEHOLDER = re.compile(r"<redacted:[\w.-]+>")
KEY_CHARACTER = r"[A-Za-z0-9_+/=.~%:@!#$*^|-]"

_PARTS = (
    r"<redacted:(?P<label>.+?)(?:-(?P<serial>\d{1,9}))?(?:\.w(?P<words>\d{1,6}))?"
    r"(?:(?P<data>\.data)(?:\.(?P<check>[0-9a-f]{4}))?)?"
    rf"(?:\.(?P<escape>{'|'.join(ESCAPES)}))?(?P<number>\.number)?"
    r"(?:\.(?P<stand_in>eyJ[\w.-]+))?>"
)


@dataclass(frozen=True, slots=True)
class Placeholder:
    """The parts of a text such as `<redacted:OPENAI_API_KEY>` or `<redacted:token-2.data.9f2c.url>`."""

    label: str
    serial: int = 0
    """Tells apart secrets that would otherwise read the same."""
    words: int = 0
    """How many words the secret has. 0 for one word of the characters that keys have."""
    is_data: bool = False
    """True for part of the conversation. False for a credential, which may differ between machines."""
    check: str = ""
    """Check digits, which only data that cannot be guessed has."""
    escape: str = ""
    """How the secret is escaped in this place."""
    is_number: bool = False
    """Whether the secret is a number, and not a string, in this place."""
    stand_in: str = ""
    """For a JWT that only a server knew: a token with its claims and no valid signature."""

    def __str__(self) -> str:
        parts = (
            f"{self.label}-{self.serial}" if self.serial else self.label,
            f"w{self.words}" if self.words else "",
            "data" if self.is_data else "",
            self.check,
            self.escape,
            "number" if self.is_number else "",
            self.stand_in,
        )
        return f"{MARK}{'.'.join(filter(None, parts))}>"

    @property
    def secret(self) -> str:
        """The placeholder of the secret itself, without what belongs to one place."""
        return str(replace(self, escape="", is_number=False, stand_in=""))


def credential_placeholder(value: str, name: str) -> Placeholder:
    words = 0 if re.fullmatch(f"{KEY_CHARACTER}+", value) else len(re.split(r"\s", value))
    return Placeholder(_label(name), words=words)


def data_placeholder(value: str, name: str, *, is_issued: bool = False) -> Placeholder:
    """Says nothing of a value that might be guessed, apart from how many words a phrase has."""
    label, words = _label(name), len(value.split())
    check = check_digits(value) if is_issued or is_unguessable(label, value) else ""
    return Placeholder(label, words=words if words > 1 and not check else 0, is_data=True, check=check)


def check_digits(value: str) -> str:
    """Sixteen bits of a digest: enough to notice a change, and far too few to single out a random value."""
    if is_jwt(value):  # Without the signature, from which a weak signing key could be worked out.
        if STAND_IN_SIGNATURE in value:
            return value[-4:]
        value = unsigned(value)
    return hashlib.sha256(value.encode(errors="replace")).hexdigest()[:4]


def hides_a_weak_secret(scrubbed: str) -> bool:
    """Whether `scrubbed` has lost a value that might be guessed, so that its length must not be stored."""
    return any(not parse_placeholder(written).check for written in PLACEHOLDER.findall(scrubbed))


def only_check_digits(scrubbed: str) -> str:
    """`scrubbed` without the rest of each placeholder, whose label depends on the machine's variables."""
    return PLACEHOLDER.sub(lambda place: f"<{parse_placeholder(place[0]).check}>", scrubbed)


@lru_cache(maxsize=1024)
def parse_placeholder(text: str) -> Placeholder:
    """The parts of a text that `PLACEHOLDER` matches."""
    parts = re.fullmatch(_PARTS, text)
    assert parts, text
    return Placeholder(
        parts["label"],
        serial=int(parts["serial"] or 0),
        words=int(parts["words"] or 0),
        is_data=bool(parts["data"]),
        check=parts["check"] or "",
        escape=parts["escape"] or "",
        is_number=bool(parts["number"]),
        stand_in=parts["stand_in"] or "",
    )


def _label(name: str) -> str:
    # With no dot and no final number, a label cannot be taken for the other parts.
    label = re.sub(r"\W+", "_", name) if re.search(r"\.|-\d+$", name) else re.sub(r"[^\w-]", "", name)
    return label.strip("_-")[-60:] or "secret"
