"""Naming, reading and replacing the harness's files safely."""

from __future__ import annotations

import hashlib
import os
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentroute.limits import PastLimit

_PLAIN = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$))[a-z0-9_][a-z0-9_.\[\]-]{0,79}(?<!\.)")
_UNSAFE = re.compile(r"[^A-Za-z0-9_\[\]-]+")
_MAY_HOLD_A_SECRET = re.compile(r"[A-Za-z0-9]{16}|[=:]")
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"

MAX_FILE_BYTES = 256 * 2**20
"""The size of the largest file that is read, unless the caller states another limit."""


def read_bytes(path: str | Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """The content of a file of at most `limit` bytes.

    Raises OSError as `open` does. A larger file, or a Git LFS pointer in place of the file, raises ValueError
    with a cause that reads well after "PATH cannot be read: ".
    """
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        check_size(size, limit)
        data = file.read(size or limit + 1)  # A pipe or a device gives its size as 0.
    return checked_bytes(data, limit)


def read_text(path: str | Path, limit: int = MAX_FILE_BYTES) -> str:
    """Like `read_bytes`, for UTF-8 text with or without a byte order mark. Line ends stay as they are."""
    return read_bytes(path, limit).decode("utf-8-sig")


def check_size(size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise PastLimit(f"it is larger than the limit of {limit / 2**20:g} MiB")


class LfsPointer(ValueError):
    """A file holds a Git LFS pointer. Its real content is safe, so nothing should replace it."""


def is_lfs_pointer(data: bytes) -> bool:
    return data.startswith(_LFS_POINTER)


def checked_bytes(data: bytes, limit: int = MAX_FILE_BYTES) -> bytes:
    """`data`, unless `read_bytes` would refuse a file that holds it."""
    check_size(len(data), limit)
    if is_lfs_pointer(data):
        raise LfsPointer("it is a Git LFS pointer. Fetch the file itself with `git lfs pull`")
    return data


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:10]


def without_secret(name: str) -> str:
    """`name`, or if it holds a credential, a stand-in that is as unique."""
    if not _MAY_HOLD_A_SECRET.search(name):
        return name

    from .secrets import Scrubber

    scrubbed = Scrubber().text(name)
    return name if scrubbed == name else f"{scrubbed}~{digest(name)}"


def safe_name(name: str) -> str:
    """One path component that stands for `name` alone, on case-blind file systems too."""
    clean = without_secret(name)
    return name if _PLAIN.fullmatch(clean) else f"{_UNSAFE.sub('_', clean)[:60]}~{digest(name)}"


def shown(path: Path) -> str:
    """A path as the user would type it from here."""
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def ignored_folder(path: Path) -> Path:
    """Make a folder that git ignores with no help from the project's own .gitignore."""
    rules = path / ".gitignore"
    if not rules.exists() or not rules.stat().st_size:  # A kill or a full disk can leave it empty.
        path.mkdir(parents=True, exist_ok=True)
        rules.write_text("*\n", encoding="utf-8")
    return path


def private(path: str, flags: int) -> int:
    """An opener that makes a file which only its owner can read.

    Windows has no such mode, and gives the file its folder's permissions. So scrub whatever goes into it.
    """
    return os.open(path, flags, 0o600)


def delete_file(path: Path, *, up_to: Path) -> None:
    """Delete a file, and each folder below `up_to` that this leaves empty."""
    path.unlink(missing_ok=True)
    with suppress(OSError):
        for folder in path.parents[: len(path.relative_to(up_to).parts) - 1]:
            folder.rmdir()


def source_folders(top: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder under `top` with its files' names, outside hidden folders and virtual environments."""
    for parent, folders, names in os.walk(top):
        if "pyvenv.cfg" in names:
            folders.clear()
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__", "node_modules")))
        yield Path(parent), sorted(names)


def source_files(top: Path) -> Iterator[Path]:
    return (folder / name for folder, names in source_folders(top) for name in names if name.endswith(".py"))


def source_texts(top: Path) -> Iterator[bytes]:
    """The content of each of the `source_files` that can be read."""
    for file in source_files(top):
        try:
            source = read_bytes(file)
        except (OSError, ValueError):
            continue
        yield source


def replace_file(path: Path, text: str, *, scratch: Path | None = None, is_private: bool = False) -> None:
    """Replace a file in one step, so that a crash leaves the old text or the new.

    The draft is written in `scratch`, by default beside the file.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = (scratch or path.parent) / f".{path.name}.{os.getpid()}.{threading.get_ident():x}.tmp"
    try:
        with open(draft, "w", encoding="utf-8", newline="\n", opener=private if is_private else None) as file:
            file.write(text)
            if path.exists():  # Not even a power cut may leave less than there was. Waiting is slow.
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:  # It names the draft, or on a full disk no file at all.
        error.add_note(f"{shown(path)} was not written.")
        raise
    finally:
        draft.unlink(missing_ok=True)
