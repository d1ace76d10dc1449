"""The mean time to open a cassette that this process has not seen, and replay it."""

import sys
import time

import side
from workload import ORDERS, answer, prompt

turns, warm_ups = map(int, sys.argv[1:])
for order in ORDERS:
    if order == warm_ups:
        began = time.perf_counter()
    with side.cassette(f"turns-{turns}/{order}"):
        assert side.run(prompt(order, turns)) == answer(order)
print("seconds:", (time.perf_counter() - began) / (len(ORDERS) - warm_ups))
