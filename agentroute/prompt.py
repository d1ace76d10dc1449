"""Prompts: text, or a list of text, images and PDFs."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .models.base import Message

Source = str | bytes | os.PathLike[str]

_MAX_FILE_BYTES = 64 * 2**20
_IMAGE_TYPES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"RIFF....WEBP",
}


class Image:
    """A PNG, JPEG, GIF or WebP image, from a path, bytes or a URL.

    Example:
        agent.run(["What is in this picture?", Image("cat.png")])
    """

    def __init__(self, source: Source) -> None:
        url = _as_url(source, _IMAGE_TYPES, "a PNG, JPEG, GIF or WebP image")
        self.part: dict[str, Any] = {"type": "image_url", "image_url": {"url": url}}


class PDF:
    """A PDF, from a path, bytes or a URL.

    Example:
        agent.run(["What is the total?", PDF("invoice.pdf")])
    """

    def __init__(self, source: Source, *, filename: str | None = None) -> None:
        url = _as_url(source, {"application/pdf": rb".{0,1024}%PDF"}, "a PDF")
        if filename is None:
            filename = "document.pdf" if isinstance(source, bytes) or source == url else Path(source).name
        self.part: dict[str, Any] = {"type": "file", "file": {"filename": filename, "file_data": url}}


Prompt = str | Sequence[str | Image | PDF]


def user_message(prompt: Prompt) -> Message:
    """`prompt` as the message that the model is sent."""
    if isinstance(prompt, str):
        return {"role": "user", "content": prompt}
    if not isinstance(prompt, list | tuple) or not all(isinstance(p, str | Image | PDF) for p in prompt):
        raise TypeError(f"A prompt is a str, or a list of str, Image and PDF. Got {prompt!r:.80}.")
    parts = [{"type": "text", "text": part} if isinstance(part, str) else part.part for part in prompt]
    return {"role": "user", "content": parts}


def _as_url(source: Source, signatures: dict[str, bytes], wanted: str) -> str:
    """A URL as it is, or else a `data:` URL whose media type is told from the first bytes."""
    if isinstance(source, str) and source.startswith(("http://", "https://", "data:")):
        return source
    data = source if isinstance(source, bytes) else _read(source)
    for media_type, signature in signatures.items():
        if re.match(signature, data, re.DOTALL):
            return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
    raise ValueError(f"{'The data' if isinstance(source, bytes) else source} is not {wanted}.")


def _read(path: str | os.PathLike[str]) -> bytes:
    with open(path, "rb") as file:
        data = file.read(_MAX_FILE_BYTES + 1)
    if len(data) > _MAX_FILE_BYTES:
        raise ValueError(f"{path} is larger than the limit of {_MAX_FILE_BYTES >> 20} MiB.")
    return data
