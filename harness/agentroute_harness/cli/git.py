"""Cassettes as they were at a git revision."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ..cassettes.files.committed import CommittedCassettes
from ..cassettes.files.storage import read_transcript
from ..files import shown
from ..git import ErrorGit, Repository, commit_named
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
    try:
        repository = Repository(Path.cwd())
        commit = commit_named(name, repository.top)
        if commit is None:
            raise BadInput(visible(f"{name!r} is neither a file nor a revision of this repository."))
        files = [file for file in repository.changed_files(commit, paths) if file.suffix == ".yaml"]
        for path in paths:
            if not path.exists() and not any(file.is_relative_to(path.resolve()) for file in files):
                raise BadInput(f"{shown(path)} does not exist, now or at {visible(name)}.")
        for file, old in zip(files, CommittedCassettes(repository, commit).read(files), strict=True):
            if isinstance(old, ValueError):
                raise BadInput(visible(f"{shown(file)} at {name} cannot be read: {old}."))
            yield shown(file), old, read_transcript(file)
    except ErrorGit as error:
        raise BadInput(visible(str(error))) from None
