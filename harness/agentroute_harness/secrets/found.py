"""What a search for secrets gives."""

from __future__ import annotations

from typing import NamedTuple


class Found(NamedTuple):
    """A secret, and where it stands in a text."""

    start: int
    end: int
    name: str
    """The name that it stands under, or that of its shape."""
    value: str
    """The secret itself. The text may have it escaped."""
    is_issued: bool = False
    """Whether it has the shape of a service's key, so that no person chose it."""
    is_number: bool = False
    """Whether it is digits with no quotes around them."""
