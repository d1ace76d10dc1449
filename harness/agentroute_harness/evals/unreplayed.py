"""Keeping checks from the parts of the deps that a replay does not bring up to date."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any, NoReturn

from ..cassettes.deps_watch import WHOLE
from .outcome import NoVerdict

__tracebackhide__ = True


class _Unreplayed:
    """Stands for a value that a recorded call changed. Any use of it leaves the check with no verdict."""

    def __init__(self, field: str, changed_by: str) -> None:
        what = "the deps" if field == WHOLE else f"deps.{field}"
        self._reason = (
            f"{what} changed while {changed_by} ran, which is recorded, so a replay does not make that "
            "change. Check the call in outcome.trace, or make the change in a tool that is not recorded"
        )

    def _refuse(self, *_: object) -> NoReturn:
        raise NoVerdict(self._reason)

    __getattr__ = __getitem__ = __iter__ = __len__ = __contains__ = __call__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = __bool__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __neg__ = __abs__ = _refuse
    __str__ = __format__ = __int__ = __float__ = __round__ = _refuse


def without_unreplayed(deps: Any, changed_by: Mapping[str, str]) -> Any:
    """`deps`, or a shallow copy in which the changed fields cannot be read. It is the same when recording."""
    if deps is None or not changed_by:
        return deps
    if WHOLE in changed_by:
        return _Unreplayed(WHOLE, changed_by[WHOLE])
    guarded = copy.copy(deps)
    for field, name in changed_by.items():
        if isinstance(guarded, dict):
            guarded[field] = _Unreplayed(field, name)
        else:
            object.__setattr__(guarded, field, _Unreplayed(field, name))
    return guarded
