"""Pairing each changed cassette with what it was at a git revision, under whichever name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path

from ...cassettes.files.committed import CommittedCassettes
from ...cassettes.files.storage import read_transcript
from ...files import shown
from ...git import ErrorGit, Repository, commit_named
from ...text import visible
from ...transcript.model import Transcript
from ..cassette_views import transcript_of
from ..failures import BadInput
from .report import Pair


def changed_since(revision: str, paths: list[Path]) -> Iterator[Pair]:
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
    for name, new in added.items():
        if name in former:
            yield f"{former[name]} → {name}", gone.pop(former[name]), new
        else:
            yield name, None, new
    for name, old in gone.items():
        yield name, old, None


def _former_names(gone: dict[str, Transcript], added: dict[str, Transcript]) -> dict[str, str]:
    """The old name of each added cassette that was only renamed.

    Git finds no rename to a file that is not staged, nor to one that was also recorded again.
    """
    former: dict[str, str] = {}
    # Cassettes with the same conversation can be paired in any order.
    for old_names, new_names in _alike(gone, added, _conversation):
        former.update(zip(new_names, old_names, strict=False))
    # Those with only the same requests are paired where there is no doubt.
    taken = set(former.values())
    gone = {name: old for name, old in gone.items() if name not in taken}
    added = {name: new for name, new in added.items() if name not in former}
    for old_names, new_names in _alike(gone, added, _requests):
        if len(old_names) == len(new_names) == 1:
            former[new_names[0]] = old_names[0]
    return former


def _alike(
    gone: dict[str, Transcript], added: dict[str, Transcript], key: Callable[[Transcript], Hashable]
) -> list[tuple[list[str], list[str]]]:
    """The names of the gone and of the added cassettes, in groups that have the same `key`."""
    groups: defaultdict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for name, old in gone.items():
        groups[key(old)][0].append(name)
    for name, new in added.items():
        groups[key(new)][1].append(name)
    return list(groups.values())


def _conversation(transcript: Transcript) -> tuple[str, ...]:
    return *_requests(transcript), transcript_of(transcript)


def _requests(transcript: Transcript) -> tuple[str, ...]:
    """What the test itself asked, which stays the same when the answers are recorded again."""
    runs = (f"{run.agent}: {run.prompt}" for run in transcript.runs[:1])
    return *runs, *(f"{exchange['method']} {exchange['url']}" for exchange in transcript.http)


def _changed_files(name: str, paths: list[Path]) -> Iterator[Pair]:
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
