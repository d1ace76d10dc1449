"""Bodies that are not JSON: text, bytes and multipart forms."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator
from email.message import Message
from email.parser import HeaderParser
from typing import NamedTuple

from ..secrets import Scrubber
from .reading import Json


def as_text(content: bytes) -> str | None:
    """The text that `content` holds in UTF-8, or None if it is not text."""
    try:
        return None if b"\0" in content else content.decode()
    except UnicodeDecodeError:
        return None


def text_or_digest(content: bytes) -> Json:
    """What is stored of content that was sent. Bytes need only be recognised again."""
    text = as_text(content)
    return {"sha256": hashlib.sha256(content).hexdigest()} if text is None else {"text": text}


class FormPart(NamedTuple):
    name: str
    stored: Json
    """Its text or its digest, and any file name."""
    media_type: str
    """Empty if it states none."""


def form_parts(content: bytes, content_type: str) -> list[FormPart] | None:
    """The parts of a multipart form, or None for any other body."""
    if "boundary" not in content_type.lower():
        return None
    headers = Message()
    headers["content-type"] = content_type
    boundary = headers.get_boundary()
    return list(_parts(content, boundary)) if boundary and f"--{boundary}".encode() in content else None


def stored_bytes(content: bytes, scrubber: Scrubber) -> str:
    """Bytes that must be given back, as a data URL without the secrets that `scrubber` knows."""
    # Latin-1 stands for the bytes one to one, whatever they mean.
    clean = scrubber.without_known(content.decode("latin-1")).encode("latin-1", errors="replace")
    return f"data:application/octet-stream;base64,{base64.b64encode(clean).decode()}"


def restored_bytes(data_url: str) -> bytes:
    return base64.b64decode(data_url.partition(",")[2])


def _parts(content: bytes, boundary: str) -> Iterator[FormPart]:
    delimiter = b"--" + boundary.encode()
    # Python's `email` package, with which Google's clients write a body, ends its lines with LF alone.
    newline = b"\r\n" if delimiter + b"\r\n" in content.partition(delimiter + b"\n")[0] else b"\n"
    for part in (newline + content).split(newline + delimiter)[1:]:
        if part.startswith(b"--"):  # This closes the form.
            return
        head, blank_line, payload = part.partition(newline * 2)
        if not blank_line:
            head, payload = b"", part
        headers = HeaderParser().parsestr(head.decode(errors="replace").lstrip())
        name, filename = headers.get_param("name", "", "content-disposition"), headers.get_filename()
        stored = ({"filename": filename} if filename else {}) | text_or_digest(payload)
        yield FormPart(str(name), stored, headers.get_content_type() if "content-type" in headers else "")
