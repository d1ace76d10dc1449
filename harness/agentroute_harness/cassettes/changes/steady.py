"""Telling a value that is the same in every run, such as a customer's name, from a port or a counter."""

from __future__ import annotations

import os
import re
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from uuid import UUID

from ...secrets.names import kind_of

_UNSTEADY_WORD = re.compile(
    "host|hostname|server|port|url|uri|endpoint|dsn|path|dir|directory|folder|root|home|cwd|pid|worker"
    "|key|token|secret|password|session|run|trace|request|seed|timeout|retries|attempts|calls|counter"
    "|time|timestamp|clock|now|at|started|created|updated|elapsed|seconds|duration|latency",
    re.IGNORECASE,
)
_PLACE = re.compile(r"^(/|~|[A-Za-z]:[\\/]|\\\\)|://|^(localhost|\d+(\.\d+){3})(:\d+)?$|^[\w.-]+:\d{2,5}$")
_YEAR_2001 = 1e9
"""A float from here on is most likely a reading of the clock."""


def is_scalar(value: object) -> bool:
    """Whether `value` is of a kind that names or measures something. A flag or a time of day is not."""
    is_kind = value is None or isinstance(value, str | int | float | Decimal | UUID | Enum | date)
    return is_kind and not isinstance(value, bool | datetime)


def is_steady(name: str, value: object) -> bool:
    """Whether nothing in a scalar or its name suggests that it belongs to one machine or one run."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
    if kind_of(name) or any(map(_UNSTEADY_WORD.fullmatch, words)):
        return False
    if isinstance(value, str):
        return not _PLACE.search(value) and value not in os.environ.values()
    return not (isinstance(value, float) and value >= _YEAR_2001)
