"""The hooks that give the proxy's variables to the processes of `multiprocessing` and joblib.

Such a worker belongs to the test or case that started it, until that ends or its pool is given another's
work. From then on it is like a thread that is older than the cases.
"""

from __future__ import annotations

import os
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary, WeakSet

from ..calls import current
from .children import covering

if TYPE_CHECKING:
    from .server import Child

__tracebackhide__ = True

_workers: WeakKeyDictionary[current.OpenCassette, list[Child]] = WeakKeyDictionary()
"""By the cassette under which they were started."""
_users: WeakKeyDictionary[object, WeakSet[current.OpenCassette]] = WeakKeyDictionary()
"""By pool, the cassettes under which it has been made or given work."""


class _Variables(dict[str, str]):
    """Environment variables that set themselves in the process that unpickles them."""

    def __reduce__(self) -> tuple[Any, ...]:
        return set_variables, (dict(self),)


def set_variables(variables: dict[str, str]) -> None:
    os.environ.update(variables)


def prepare_process(original: Any, *args: Any, **options: Any) -> Any:
    """Stands in for `get_preparation_data`, whose result a new process unpickles before all else."""
    data = original(*args, **options)
    with covering(None, None, is_worker=True) as (environment, child):
        if child:
            data["agentroute"] = _Variables(environment.items() - os.environ.items())
            if child.cassette:
                _workers.setdefault(child.cassette, []).append(child)
    return data


def use_pool(original: Any, pool: object, *args: Any, **options: Any) -> Any:
    """Stands in for the methods that make a pool and that give it work."""
    users = _users.setdefault(pool, WeakSet())
    with suppress(current.NoActiveBlock):
        users.update(current.cassettes.here()[-1:])
    _disown_if_shared(users)
    try:
        return original(pool, *args, **options)
    finally:
        _disown_if_shared(users)  # The pool may have started a worker just now.


def _disown_if_shared(users: WeakSet[current.OpenCassette]) -> None:
    if len(users) > 1:
        for cassette in list(users):
            for child in _workers.pop(cassette, ()):
                child.disown()
