"""Cassettes as a git commit has them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ...git import Repository
from ...transcript.model import Transcript
from .shared import PART_NAME, read_part, value_in
from .storage import parse_transcript


class CommittedCassettes:
    """The cassettes of one commit. It keeps the shared parts that it has read, since many use the same."""

    def __init__(self, repository: Repository, commit: str) -> None:
        self._repository = repository
        self._blobs = repository.blobs(commit)
        self._part_blobs = {
            path.name: blob for path, blob in self._blobs.items() if PART_NAME.fullmatch(path.name)
        }
        self._parts: dict[str, Any] = {}

    def read(self, files: Sequence[Path]) -> Iterator[Transcript | ValueError | None]:
        """Each of `files` as it was, or why it cannot be read, or None for one that was not there."""
        contents = self._repository.contents([self._blobs[file] for file in files if file in self._blobs])
        for file in files:
            if file not in self._blobs:
                yield None
                continue
            try:
                text = self._repository.text(self._blobs[file], next(contents))
                yield parse_transcript(text, partial(self._part, file))
            except ValueError as error:
                yield error

    def _part(self, cassette: Path, kind: str, name: str) -> Any:
        if name not in self._part_blobs or not name.startswith(kind):
            return read_part(cassette, kind, name)  # It was never committed, and may still be on disk.
        if name not in self._parts:
            self._parts[name] = value_in(self._repository.text(self._part_blobs[name]), name)
        return self._parts[name]
