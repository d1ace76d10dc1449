"""What is written in a secret's place, and what may stand there in a replay."""

from __future__ import annotations

import re

MARK = "<redacted:"
PLACEHOLDER = re.compile(r"<redacted:[\w.-]+>")

_PARTS = r"<redacted:(?P<label>.+?)(?:-\d+)?(?:\.w(?P<words>\d{1,6}))?>"
_KEY_CHARACTER = r"[A-Za-z0-9_+/=.~%:@!#$*^|-]"
_TEMPLATE = r"<[\w:.-]+>|\$?\{\w+\}"


def placeholder_for(value: str, label: str, number: int | None = None) -> str:
    """Ends in `.w3` for a secret of three words, since only such a placeholder may match a phrase."""
    label = re.sub(r"[^\w.-]", "", label) or "password"
    words = "" if re.fullmatch(f"{_KEY_CHARACTER}+", value) else ".w" + str(len(re.split(r"\s", value)))
    return f"{MARK}{label}{f'-{number}' if number else ''}{words}>"


def label_of(placeholder: str) -> str:
    parts = re.fullmatch(_PARTS, placeholder)
    return parts["label"] if parts else ""


def wildcard_for(placeholder: str) -> str:
    """A pattern for another secret of the same form, a dummy, a placeholder or nothing."""
    parts = re.fullmatch(_PARTS, placeholder)
    if parts and parts["words"]:
        return rf"\S*?(?:\s\S*?){{0,{max(int(parts['words']) - 1, 0)}}}?"
    return f"{_TEMPLATE}|{_KEY_CHARACTER}*?"
