"""A dataset row's own columns, and which of them nothing has read."""

from __future__ import annotations

import copy
import re
from collections.abc import ItemsView, Iterable, Iterator, Mapping, ValuesView
from typing import Any

_WORDS_OF_A_CHECK = re.compile(
    r"must|should|expect|assert|check|never|forbid|prohibit|banned|require|contain|includ|exclud|match|regex"
    r"|tool|judge|rubric|criteri|grad(?:e|ing)|equal|avoid|^(?:max|min(?!ute)|not(?!e)|dont|donot)"
)


def heading_key(heading: str) -> str:
    """What is left of a heading without its case, spacing and punctuation: "Max cost" gives "maxcost"."""
    return re.sub(r"[\W_]+", "", heading).casefold()


class RowData(dict[str, Any]):
    """`Case.data` for a case from a dataset: a dict that notes in `read` each column that is looked at.

    A column is also found under another spelling of its heading, so `data["order_id"]` reads "Order ID".
    """

    def __init__(self, cells: Mapping[str, Any] | Iterable[tuple[str, Any]] = ()) -> None:
        super().__init__(cells)
        self.read: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        heading = self._heading(name)
        if heading is None:
            raise KeyError(f"{name!r} is not a column of this row. It has: {', '.join(self.keys()):.200}")
        self.read.add(heading)
        return super().__getitem__(heading)

    def __contains__(self, name: object) -> bool:
        return self._heading(name) is not None

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def __iter__(self) -> Iterator[str]:
        # With this defined, `**data` and `dict(data)` go through `__getitem__` as well.
        return super().__iter__()

    def items(self) -> ItemsView[str, Any]:  # type: ignore[override]
        return ItemsView(self)

    def values(self) -> ValuesView[Any]:  # type: ignore[override]
        return ValuesView(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> RowData:
        """A copy of the cells. What is read from it counts as read from this row."""
        twin = RowData((name, copy.deepcopy(cell, memo)) for name, cell in super().items())
        twin.read = self.read
        return twin

    def filled(self) -> list[str]:
        """The columns that hold something in this row. Asking does not count as reading them."""
        return [name for name, cell in super().items() if not is_empty(cell)]

    def _heading(self, name: object) -> str | None:
        if not isinstance(name, str):
            return None
        if super().__contains__(name):
            return name
        key = heading_key(name)
        return next((heading for heading in self if heading_key(heading) == key), None)


def is_empty(cell: Any) -> bool:
    return cell is None or cell == [] or (isinstance(cell, str) and not cell.strip())


def column_use(data: Mapping[str, Any]) -> dict[str, bool]:
    """For each column of a case's `data` that is filled or was read, whether this process read it."""
    if not isinstance(data, RowData):
        return {}
    return dict.fromkeys(data.filled(), False) | dict.fromkeys(sorted(data.read), True)


def looks_like_a_check(heading: str) -> bool:
    """Whether a column's name suggests that its author expects it to be enforced, as `must_not_say` does."""
    return _WORDS_OF_A_CHECK.search(heading_key(heading)) is not None
