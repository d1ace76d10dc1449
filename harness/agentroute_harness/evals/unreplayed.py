"""Keeping checks from the parts of the deps that a replay does not bring up to date."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NoReturn

from ..cassettes.deps_watch import WHOLE, fields_of
from .outcome import NoVerdict

__tracebackhide__ = True


class GuardedDeps:
    """Stands for deps that recorded calls have changed, when recording and replaying alike.

    A field that did not change can be read. Any other use leaves the check with no verdict, since even a
    method or `len` may rest on one that did.
    """

    __slots__ = ("__changed_by", "__readable")

    def __init__(self, deps: Any, changed_by: Mapping[str, str]) -> None:
        self.__changed_by = changed_by
        fields = {} if WHOLE in changed_by else fields_of(deps)
        self.__readable = {name: value for name, value in fields.items() if name not in changed_by}

    def __getitem__(self, name: Any) -> Any:
        if name not in self.__readable:
            self.__refuse(name)
        return self.__readable[name]

    def __getattr__(self, name: str) -> Any:
        return self[name]

    def get(self, name: Any, default: object = None) -> Any:
        return self[name]

    def __refuse(self, name: object = None) -> NoReturn:
        field = name if isinstance(name, str) and name in self.__changed_by else min(self.__changed_by)
        what = "the deps" if field == WHOLE else f"deps.{field}"
        raise NoVerdict(
            f"{what} changed while {self.__changed_by[field]} ran, which is recorded, so a replay does not "
            "make that change. Check the call in outcome.trace, or leave the change to a plain tool"
        )

    __iter__ = __len__ = __contains__ = __eq__ = __hash__ = __bool__ = __repr__ = __refuse
    # For `isinstance` and `dataclasses.asdict`.
    __class__ = __dataclass_fields__ = property(__refuse)
