"""Reading a tool's description, and its parameters', from a Google, NumPy or Sphinx docstring."""

from __future__ import annotations

import inspect
import re
from contextlib import suppress
from functools import lru_cache

_GOOGLE_TITLE = r"(?:Args|Arguments|Parameters|Params):"


@lru_cache(maxsize=1024)
def read_docstring(docstring: str | None, parameters: tuple[str, ...]) -> tuple[str, dict[str, str]]:
    """A tool's description, and that of each parameter, read in whichever style describes the most."""
    text = inspect.cleandoc(docstring or "")
    if "\n" not in text:
        return text, {}

    from docstring_parser import DocstringStyle, ParseError, parse

    if re.match(rf"{_GOOGLE_TITLE}\n\S", text):
        # With the title on the opening line, dedenting has flattened the entries under it.
        text = text.replace("\n", "\n    ")
    description, best = text, dict[str, str]()
    for style in (DocstringStyle.GOOGLE, DocstringStyle.NUMPYDOC, DocstringStyle.REST):
        with suppress(ParseError):
            # The parser dedents again; the leading newline keeps it from treating line one apart.
            parsed = parse("\n" + text, style)
            found = {
                name: " ".join(entry.description.split())
                for entry in parsed.params
                if entry.description and (name := entry.arg_name.lstrip("*")) in parameters
            }
            if len(found) > len(best):
                description, best = (parsed.description or "").strip(), found
    return description, best
