import os

import pytest


@pytest.mark.parametrize("number", range(int(os.environ["ORDERS"])))
def test_without_an_agent(number):
    assert number >= 0
