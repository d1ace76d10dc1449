"""Finding the recording of a case that its baseline saw, after the case was recorded again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...cassettes.errors import ErrorCassette
from ...cassettes.files.committed import CommittedCassettes
from ...cassettes.files.storage import read_transcript
from ...git import Repository
from ...transcript.contents import every_run
from ...transcript.model import Transcript
from ...transcript.trace import Trace
from ..baseline.entry import BaselineCase, SeenRecording
from ..case_cassette import identify
from ..results import CaseResult
from ..results.history import EarlierSample

SHORT_ID = 10
_MOST_COMMITS = 200
_MOST_TRIES = 10
"""How many versions of one cassette are read before giving up."""
_SAME = "The baseline saw this very recording, so what changed is your code or checks."


@dataclass(eq=False)
class Search:
    """A changed case, its line in the baseline, and the cassette of each of its repeats."""

    case: CaseResult
    line: BaselineCase
    cassettes: list[Path]

    @property
    def repeat(self) -> int:
        """Which repeat to show, from 0: one that passed or, for a case that was fixed, one that failed."""
        seen = self.line.recordings[: len(self.cassettes)]
        wants_pass = (
            self.case.change != "fixed" and self.case.passes / len(self.case.attempts) <= self.line.rate
        )
        return next((at for at, each in enumerate(seen) if each.passed == wants_pass), 0)

    @property
    def file(self) -> Path:
        return self.cassettes[self.repeat]

    @property
    def seen(self) -> SeenRecording | None:
        """None for a line of format 1, which does not say what it saw."""
        return self.line.recordings[self.repeat] if self.line.recordings else None

    def offer(self, transcript: Transcript, commit: str | None) -> None:
        """Give the case this transcript as its earlier sample, unless the baseline saw another."""
        recording, seen, line = identify(transcript)[0], self.seen, self.line
        if seen and seen.id != recording:
            return
        if self.is_current(recording):
            self.case.earlier = EarlierSample(problem=_SAME)
            return
        trace = Trace.of(run for run in every_run(transcript) if run.role == "agent")
        sample = EarlierSample(trace.scrubbed().runs, commit=commit and commit[:SHORT_ID])
        if seen:
            sample.passed, sample.failed_checks = seen.passed, seen.failed_checks
        elif line.passes in (0, line.repeats):
            sample.passed = line.passed
        self.case.earlier = sample

    def is_current(self, recording: str) -> bool:
        return any(attempt.recording == recording for attempt in self.case.attempts)


def find_nearby(search: Search, *, is_fresh: bool) -> bool:
    """Look where git is not needed: in this run, and on disk, where --fresh leaves the old cassette."""
    if search.seen is None:
        return False
    if search.is_current(search.seen.id):
        search.case.earlier = EarlierSample(problem=_SAME)
    elif is_fresh:
        with suppress(ErrorCassette):
            if transcript := read_transcript(search.file):
                search.offer(transcript, None)
    return search.case.earlier is not None


def find_in_git(
    repository: Repository,
    searches: Sequence[Search],
    accepted_in: Callable[[str, BaselineCase], str | None],
    revision: str,
) -> None:
    """Read the committed versions of each cassette, newest first, until one is what the baseline saw.

    A line of format 1 names no recording, so its case takes the cassette of the commit that `accepted_in`
    gives for its id and line.
    """
    by_commit = _commits_to_try(repository, [search for search in searches if search.seen], revision)
    for search in searches:
        if not search.seen and (commit := accepted_in(search.case.id, search.line)):
            by_commit[commit].append(search)
    for commit, candidates in by_commit.items():
        if waiting := [search for search in candidates if search.case.earlier is None]:
            transcripts = CommittedCassettes(repository, commit).read([search.file for search in waiting])
            for search, transcript in zip(waiting, transcripts, strict=True):
                if isinstance(transcript, Transcript):
                    search.offer(transcript, commit)


def _commits_to_try(
    repository: Repository, searches: Sequence[Search], revision: str
) -> defaultdict[str, list[Search]]:
    by_commit: defaultdict[str, list[Search]] = defaultdict(list)
    by_file = {search.file: search for search in searches}
    if not by_file:
        return by_commit
    tried: defaultdict[Path, set[str]] = defaultdict(set)
    for commit in repository.log({file.parent for file in by_file}, _MOST_COMMITS, also_from=revision):
        for file, blob in commit.changed.items():
            if file in by_file and blob not in tried[file] and len(tried[file]) < _MOST_TRIES:
                tried[file].add(blob)
                by_commit[commit.id].append(by_file[file])
    return by_commit
