"""Text files in base64, which hides a secret from the search but not from a reader."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Collection

from .finding.found import MARK

INSIDE = f"{MARK}inside>"
"""Stands before base64 whose text has placeholders, which could not be seen otherwise."""

_BASE64 = r"[A-Za-z0-9+/_-]{16,}+=*+"
# In a data URL, or as a whole string, which is how a tool's bytes reach the model. A text is searched with
# a quote put before it, since a pattern that may also begin at the start is several times slower.
_FILE = rf"""([";])(?:{INSIDE})?(base64,|(?<!;)(?={_BASE64}(?:\\*"|\Z)))({_BASE64})"""
_NOT_IN_TEXT = rb"[\x00-\x08\x0e-\x1a]"


def is_text(content: bytes) -> bool:
    """Whether `content` may be text, in UTF-8 or in an encoding of one byte a character."""
    return bool(re.search(rb"[ -~]{8}", content)) and not re.search(_NOT_IN_TEXT, content)


def has_files(text: str) -> bool:
    """Whether `text` holds a text file in base64."""
    return any(_decoded(file[3]) for file in re.finditer(_FILE, f'"{text}'))


def with_files_changed(text: str, change: Callable[[str], str], mark: str = "") -> str:
    """`text` with `change` applied to each file in it. One that has changed gets `mark`."""

    def changed(file: re.Match[str]) -> str:
        if not (old := _decoded(file[3])) or (new := change(old)) == old:
            return file[0] if mark else file[0].replace(INSIDE, "")
        encode = base64.urlsafe_b64encode if re.search("[_-]", file[3]) else base64.b64encode
        return file[1] + mark + file[2] + encode(new.encode(errors="surrogateescape")).decode()

    return re.sub(_FILE, changed, f'"{text}')[1:]


def with_files_decoded(text: str, spared: Collection[str] = ()) -> str:
    """`text` with each file in it written out, for comparing it with another."""

    def decoded(file: re.Match[str]) -> str:
        content = "" if file[3] in spared else _decoded(file[3])
        return f"{file[1]}{file[2]}\n{content}\n" if content else file[0]

    return re.sub(_FILE, decoded, f'"{text}')[1:]


def _decoded(written: str) -> str:
    """The text that base64 holds, or nothing. The start of an image is enough to rule it out."""
    try:
        start = base64.urlsafe_b64decode(written[:400])
        content = base64.urlsafe_b64decode(written) if is_text(start) else b""
    except ValueError:
        return ""
    return content.decode(errors="surrogateescape") if is_text(content) else ""
