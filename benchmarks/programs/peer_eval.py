"""The cases of evals/orders.py under pydantic-evals, as many at once, with no progress bar or table."""

import side
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected
from workload import ORDERS, answer, prompt


async def task(order: int) -> str:
    with side.cassette(f"evals/{order}"):
        return await side.arun(prompt(order))


cases = [Case(name=f"order-{order}", inputs=order, expected_output=answer(order)) for order in ORDERS]
dataset = Dataset(name="orders", cases=cases, evaluators=[EqualsExpected()])
report = dataset.evaluate_sync(task, max_concurrency=8, progress=False)
print(f"{sum(case.assertions['EqualsExpected'].value for case in report.cases):,}/{len(cases):,}")
