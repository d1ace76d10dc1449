"""Naming a parameter that comes from a secret variable after the variable, as in `test_a[SHOP_PASSWORD]`.

The id itself changes, so it is the same in the terminal, in JUnit XML and in pytest's cache, and selects the
test on any machine.
"""

from __future__ import annotations

import os
from collections.abc import Generator
from pathlib import Path

import pytest

_SHORTEST_SECRET = 6


@pytest.hookimpl(wrapper=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> Generator[None]:
    """pytest's public hook for ids is not asked about those that `ids=` or `pytest.param` give."""
    yield
    calls = [call for call in getattr(metafunc, "_calls", ()) if getattr(call, "_idlist", None)]
    if calls and _may_hold_a_variable("\n".join(call.id for call in calls)):
        from .naming import without_variables

        for call in calls:
            ids = [without_variables(each, metafunc.definition.path) for each in call._idlist]
            object.__setattr__(call, "_idlist", ids)


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    """An id that is given with the value in it selects or deselects the same test."""
    config = session.config
    config.args = [_renamed(given, config.invocation_params.dir) for given in config.args]
    if deselected := config.option.deselect:
        config.option.deselect = [_renamed(given, config.rootpath) for given in deselected]


def _renamed(test_id: str, folder: Path) -> str:
    file, _, name = test_id.partition("::")
    function, _, parameters = name.partition("[")
    if not (parameters and _may_hold_a_variable(parameters) and os.path.isfile(folder / file)):
        return test_id

    from .naming import without_variables

    return f"{file}::{function}[{without_variables(parameters, folder / file)}"


def _may_hold_a_variable(text: str) -> bool:
    """A quick test, which spares nearly every run the import of the code that finds secrets."""
    return any(len(value) >= _SHORTEST_SECRET and value.strip() in text for value in os.environ.values())
