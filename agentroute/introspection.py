"""Reading a function's signature on every supported Python."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import Any

POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Like `inspect.signature`, but a name in an annotation need not be defined yet.

    From Python 3.14 on, `inspect.signature` evaluates annotations, and would raise `NameError` for a type
    that is imported only under `if TYPE_CHECKING`.
    """
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)
