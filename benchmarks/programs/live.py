"""The time for all the orders at once, against the server."""

import asyncio
import time

import side
from workload import ORDERS, answer, prompt


async def main() -> None:
    await side.arun(prompt(0, 3))
    began, cpu_began = time.perf_counter(), time.process_time()
    answers = await asyncio.gather(*(side.arun(prompt(order, 3, " of 0.2 s")) for order in ORDERS))
    print("seconds:", time.perf_counter() - began, time.process_time() - cpu_began)
    assert answers == list(map(answer, ORDERS))


asyncio.run(main())
