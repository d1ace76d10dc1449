"""The variables that a subprocess may load for itself. One that the proxy sets would hide them."""

from __future__ import annotations

import io
import os
from pathlib import Path

from ..files import LfsPointer, read_bytes

_MAX_BYTES = 2**20
_USUAL_NAMES = (".env", ".env.local")
_TEMPLATES = ("example", "sample", "template", "dist")


def in_usual_files(folder: Path) -> dict[str, str]:
    """From the nearest folder, at or above `folder`, that has such files. python-dotenv looks upwards too."""
    folder = folder.absolute()
    for each in (folder, *folder.parents):
        if files := [each / name for name in _USUAL_NAMES if os.path.isfile(each / name)]:
            return {name: value for file in files for name, value in _values(file).items()}
    return {}


def in_other_files(folder: Path) -> dict[Path, dict[str, str]]:
    """By file, such as `.env.production`. There is no telling which of them the child loads."""
    files = {*folder.glob(".env.*"), *folder.glob("?*.env")}
    return {
        file: _values(file)
        for file in sorted(files)
        if file.name not in _USUAL_NAMES and not any(word in file.name for word in _TEMPLATES)
    }


def _values(file: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        content = read_bytes(file, _MAX_BYTES) if file.is_file() else b""  # A pipe would wait for its writer.
    except (OSError, LfsPointer):  # The child gets nothing from it either.
        return {}
    except ValueError as error:
        from ..cassettes.errors import cannot_read

        advice = "A subprocess could pay unseen with a key in it, so none is started. Shorten or rename it."
        raise cannot_read(file.absolute(), error, advice) from None
    text = content.decode("utf-8-sig", errors="replace")
    return {name: value for name, value in dotenv_values(stream=io.StringIO(text)).items() if value}
