"""Cassettes as they were at a git revision."""

from __future__ import annotations

import io
import os
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ..cassettes.files.storage import parse_tape, read_tape
from ..files import shown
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
        for side, tapes in enumerate((gone, added)):
            for name, tape in tapes.items():
                if name not in paired:
                    alike[_requests(tape), likeness(tape)][side].append(name)
        for olds, news in alike.values():
            if likeness is transcript_of or len(olds) == len(news) == 1:
                former.update(zip(news, olds, strict=False))
    return former


def _requests(tape: Transcript) -> tuple[str, ...]:
    """What the test itself asked, which stays the same when the answers are recorded again."""
    runs = (f"{run.agent}: {run.prompt}" for run in tape.runs[:1])
    return *runs, *(f"{exchange['method']} {exchange['url']}" for exchange in tape.http)


def _changed_files(
    revision: str, paths: list[Path]
) -> Iterator[tuple[str, Transcript | None, Transcript | None]]:
    top = Path(os.fsdecode(_git(Path.cwd(), "rev-parse", "--show-toplevel").rstrip(b"\r\n")))
    unknown = f"{revision!r} is neither a file nor a revision of this repository."
    commit = _git(top, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}", failure=unknown)
    commit_id, scope = commit.decode().strip(), [str(path.resolve()) for path in paths]
    listed = _git(top, "diff", "--name-only", "--no-renames", "-z", commit_id, "--", *scope)
    listed += _git(top, "ls-files", "--others", "--exclude-standard", "-z", "--", *scope)
    names = sorted({name for name in listed.split(b"\0") if name.endswith(b".yaml")})
    for path in paths:
        if not path.exists() and not any(
            (top / os.fsdecode(name)).is_relative_to(path.resolve()) for name in names
        ):
            raise BadInput(f"{shown(path)} does not exist, now or at {visible(revision)}.")
    # By object id: git would search a folder anew for each path.
    entries = (
        entry.split(b"\t", 1)
        for entry in _git(top, "ls-tree", "-rz", commit_id, "--", *scope).split(b"\0")
        if entry
    )
    objects = {name: description.split()[2] for description, name in entries}
    wanted = b"".join(objects[name] + b"\n" for name in names if name in objects)
    blobs = io.BytesIO(_git(top, "cat-file", "--batch", stdin=wanted))
    for name in names:
        path, old = top / os.fsdecode(name), None
        if name in objects:
            header = blobs.readline().split()
            try:
                old = parse_tape(blobs.read(int(header[-1]) + 1)[:-1].decode("utf-8-sig"))
            except ValueError as error:
                raise BadInput(visible(f"{shown(path)} at {revision} cannot be read: {error}.")) from None
        yield shown(path), old, read_tape(path)


def _git(folder: Path, *args: str, stdin: bytes = b"", failure: str | None = None) -> bytes:
    done = subprocess.run(["git", "--literal-pathspecs", *args], cwd=folder, input=stdin, capture_output=True)
    if done.returncode:
        raise BadInput(visible(failure or f"git says: {done.stderr.decode(errors='replace').strip()}"))
    return done.stdout
