"""Reading a git repository: its commits, and the files that they hold. Nothing here writes to one."""

from __future__ import annotations

import io
import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .files import MAX_FILE_BYTES, check_size, checked_bytes, is_lfs_pointer


class ErrorGit(Exception):
    """Git is not installed, or refused a command."""


class Blob(NamedTuple):
    """The content of one file in one commit."""

    commit: str
    path: Path
    id: str
    size: int


@dataclass(slots=True)
class Commit:
    """An entry of the log. `changed` has the id of each changed file's new content."""

    id: str
    date: str
    subject: str
    changed: dict[Path, str] = field(default_factory=dict)


class Repository:
    """The repository that holds a folder. Paths are absolute. Raises ErrorGit when there is none."""

    def __init__(self, folder: Path) -> None:
        self.top = Path(os.fsdecode(git(folder, "rev-parse", "--show-toplevel").rstrip(b"\r\n")))

    def is_shallow(self) -> bool:
        """Whether the clone lacks older commits, as a CI checkout usually does."""
        return git(self.top, "rev-parse", "--is-shallow-repository").strip() == b"true"

    def changed_files(self, commit: str, paths: Iterable[Path]) -> list[Path]:
        """The files under `paths` that differ from `commit`, whether git tracks them or not."""
        scope = _scope(paths)
        listed = git(self.top, "diff", "--name-only", "--no-renames", "-z", commit, "--", *scope)
        listed += git(self.top, "ls-files", "--others", "--exclude-standard", "-z", "--", *scope)
        return [self.top / os.fsdecode(name) for name in sorted(set(listed.split(b"\0"))) if name]

    def log(self, paths: Iterable[Path], most: int, *, also_from: str | None = None) -> list[Commit]:
        """The latest commits of this branch that changed something under `paths`, newest first.

        With `also_from`, it takes in the branches that were merged, and those behind that revision.
        """
        walk = ["--full-history"] if also_from else ["--first-parent"]
        # The user's own settings must not change what is printed.
        form = ["-z", "--raw", "--no-abbrev", "--no-renames", "--no-follow", "--no-show-signature", "--root"]
        starts = ["--ignore-missing", "--end-of-options", "HEAD", also_from or "HEAD"]
        options = [*walk, *form, "-m", f"--max-count={most}", "--format=%H %cs %s"]
        fields = iter(git(self.top, "log", *options, *starts, "--", *_scope(paths)).split(b"\0"))
        commits: list[Commit] = []
        for raw in fields:
            text = raw.decode(errors="replace").lstrip("\n")
            if text.startswith(":"):  # The modes, the old and new blob and a letter; the path follows.
                commits[-1].changed[self.top / os.fsdecode(next(fields))] = text.split()[3]
            elif text:
                commit_id, date, subject = text.split(" ", 2)
                commits.append(Commit(commit_id, date, subject))
        return commits

    def blobs(self, commit: str, paths: Iterable[Path] = ()) -> dict[Path, Blob]:
        """The files of a commit: those under `paths`, or all."""
        found = {}
        for entry in git(self.top, "ls-tree", "-r", "--long", "-z", commit, "--", *_scope(paths)).split(
            b"\0"
        ):
            description, _, name = entry.partition(b"\t")
            if b" blob " in description:
                _, _, blob_id, size = description.split()
                path = self.top / os.fsdecode(name)
                found[path] = Blob(commit, path, blob_id.decode(), int(size))
        return found

    def contents(self, blobs: Sequence[Blob]) -> Iterator[bytes]:
        """What git holds for each of `blobs`, for `text`. One that is too large is not read."""
        # All at once and by object id: git would search a folder anew for each path.
        wanted = "".join(f"{blob.id}\n" for blob in blobs if blob.size <= MAX_FILE_BYTES)
        output = io.BytesIO(git(self.top, "cat-file", "--batch", stdin=wanted.encode()))
        for blob in blobs:
            if blob.size <= MAX_FILE_BYTES:
                output.readline()
                yield output.read(blob.size + 1)[:-1]
            else:
                yield b""

    def text(self, blob: Blob, content: bytes | None = None) -> str:
        """A file's text, from its `content` if that was read already. Raises ValueError with the cause."""
        check_size(blob.size)
        if content is None:
            content = next(self.contents([blob]))
        if is_lfs_pointer(content):  # Git LFS, where it is installed, then gives the real content.
            name = blob.path.relative_to(self.top).as_posix()
            content = git(self.top, "cat-file", "--filters", f"{blob.commit}:{name}")
        return checked_bytes(content).decode("utf-8-sig")


def commit_named(name: str, folder: Path) -> str | None:
    """The id of the commit that a revision names, or None if there is none or no repository."""
    try:
        found = git(folder, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except ErrorGit:
        return None
    return found.decode().strip()


def git(folder: Path, *args: str, stdin: bytes = b"") -> bytes:
    """What a git command prints."""
    command = ["git", "--literal-pathspecs", *args]
    try:
        done = subprocess.run(command, cwd=folder, input=stdin, capture_output=True)
    except OSError as error:
        raise ErrorGit(f"git cannot be run: {error.strerror}") from None
    if done.returncode:
        raise ErrorGit(f"git says: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def _scope(paths: Iterable[Path]) -> list[str]:
    return [str(path.resolve()) for path in paths]
