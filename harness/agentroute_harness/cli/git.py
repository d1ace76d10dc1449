"""Cassettes as they were at a git revision."""

from __future__ import annotations

import io
import os
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..cassettes.files.shared import PART_NAME, read_part, value_in
from ..cassettes.files.storage import parse_transcript, read_transcript
from ..files import MAX_FILE_BYTES, check_size, checked_bytes, is_lfs_pointer, shown
from ..text import visible
from ..transcript.model import Transcript
from .cassette_views import transcript_of
from .failures import BadInput


def changed_since(
    revision: str, paths: list[Path]
) -> Iterator[tuple[str, Transcript | None, Transcript | None]]:
    """The name, old content and new content of each cassette under `paths` that differs from `revision`."""
    gone: dict[str, Transcript] = {}
    added: dict[str, Transcript] = {}
    for name, old, new in _changed_files(revision, paths):
        if old and new:
            yield name, old, new
        elif old:
            gone[name] = old
        elif new:
            added[name] = new
    former = _former_names(gone, added)
    renamed = set(former.values())
    for name, new in added.items():
        yield (f"{former[name]} → {name}", gone[former[name]], new) if name in former else (name, None, new)
    yield from ((name, old, None) for name, old in gone.items() if name not in renamed)


def _former_names(gone: dict[str, Transcript], added: dict[str, Transcript]) -> dict[str, str]:
    """Git finds no rename to a file that is not staged, nor to one that was also recorded again."""
    former: dict[str, str] = {}
    for likeness in (transcript_of, _requests):
        alike: defaultdict[object, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        paired = {*former, *former.values()}
        for side, transcripts in enumerate((gone, added)):
            for name, transcript in transcripts.items():
                if name not in paired:
                    alike[_requests(transcript), likeness(transcript)][side].append(name)
        for olds, news in alike.values():
            if likeness is transcript_of or len(olds) == len(news) == 1:
                former.update(zip(news, olds, strict=False))
    return former


def _requests(transcript: Transcript) -> tuple[str, ...]:
    """What the test itself asked, which stays the same when the answers are recorded again."""
    runs = (f"{run.agent}: {run.prompt}" for run in transcript.runs[:1])
    return *runs, *(f"{exchange['method']} {exchange['url']}" for exchange in transcript.http)


def _changed_files(
    name: str, paths: list[Path]
) -> Iterator[tuple[str, Transcript | None, Transcript | None]]:
    revision = _Revision(name)
    files = revision.changed_cassettes(paths)
    for path in paths:
        if not path.exists() and not any(file.is_relative_to(path.resolve()) for file in files):
            raise BadInput(f"{shown(path)} does not exist, now or at {visible(name)}.")
    for file, old in zip(files, revision.cassettes(files), strict=True):
        yield shown(file), old, read_transcript(file)


class _Blob(NamedTuple):
    id: str
    size: int


class _Revision:
    """One commit of the repository that holds the current folder."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._top = Path(os.fsdecode(_git(Path.cwd(), "rev-parse", "--show-toplevel").rstrip(b"\r\n")))
        unknown = f"{name!r} is neither a file nor a revision of this repository."
        arguments = ("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        self._commit = _git(self._top, *arguments, failure=unknown).decode().strip()
        self._blobs = self._list_blobs()
        self._part_files = {file.name: file for file in self._blobs if PART_NAME.fullmatch(file.name)}
        self._parts: dict[str, Any] = {}

    def changed_cassettes(self, paths: list[Path]) -> list[Path]:
        """The cassettes under `paths` that differ from this commit, whether git tracks them or not."""
        scope = [str(path.resolve()) for path in paths]
        listed = _git(self._top, "diff", "--name-only", "--no-renames", "-z", self._commit, "--", *scope)
        listed += _git(self._top, "ls-files", "--others", "--exclude-standard", "-z", "--", *scope)
        names = sorted({name for name in listed.split(b"\0") if name.endswith(b".yaml")})
        return [self._top / os.fsdecode(name) for name in names]

    def cassettes(self, files: list[Path]) -> Iterator[Transcript | None]:
        """Each of `files` as it was, or None for one that was not there."""
        texts = self._texts([file for file in files if file in self._blobs])
        for file in files:
            try:
                yield (
                    parse_transcript(next(texts), partial(self._part, file)) if file in self._blobs else None
                )
            except ValueError as error:
                raise BadInput(visible(f"{shown(file)} at {self._name} cannot be read: {error}.")) from None

    def _list_blobs(self) -> dict[Path, _Blob]:
        blobs = {}
        for entry in _git(self._top, "ls-tree", "-r", "--long", "-z", self._commit).split(b"\0"):
            description, _, name = entry.partition(b"\t")
            if name.endswith((b".yaml", b".yml")) and b" blob " in description:
                _, _, blob_id, size = description.split()
                blobs[self._top / os.fsdecode(name)] = _Blob(blob_id.decode(), int(size))
        return blobs

    def _texts(self, files: list[Path]) -> Iterator[str]:
        # All at once and by object id: git would search a folder anew for each path.
        blobs = [self._blobs[file] for file in files]
        wanted = "".join(f"{blob.id}\n" for blob in blobs if blob.size <= MAX_FILE_BYTES)
        output = io.BytesIO(_git(self._top, "cat-file", "--batch", stdin=wanted.encode()))
        for file, blob in zip(files, blobs, strict=True):
            check_size(blob.size)
            output.readline()
            data = output.read(blob.size + 1)[:-1]
            if is_lfs_pointer(data):  # Git LFS, where it is installed, then gives the real content.
                name = file.relative_to(self._top).as_posix()
                data = _git(self._top, "cat-file", "--filters", f"{self._commit}:{name}")
            yield checked_bytes(data).decode("utf-8-sig")

    def _part(self, cassette: Path, kind: str, name: str) -> Any:
        if name not in self._part_files or not name.startswith(kind):
            return read_part(cassette, kind, name)  # It was never committed, and may still be on disk.
        if name not in self._parts:
            self._parts[name] = value_in(next(self._texts([self._part_files[name]])), name)
        return self._parts[name]


def _git(folder: Path, *args: str, stdin: bytes = b"", failure: str | None = None) -> bytes:
    done = subprocess.run(["git", "--literal-pathspecs", *args], cwd=folder, input=stdin, capture_output=True)
    if done.returncode:
        raise BadInput(visible(failure or f"git says: {done.stderr.decode(errors='replace').strip()}"))
    return done.stdout
