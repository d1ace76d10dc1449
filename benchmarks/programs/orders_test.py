import pytest
import side
from workload import ORDERS, answer, prompt

pytestmark = getattr(side, "marks", [])


@pytest.mark.parametrize("order", ORDERS)
def test_order(order):
    with side.cassette_for_test(f"tests/{order}"):
        assert side.run(prompt(order)) == answer(order)
