"""Whatever a server, a client or a file holds, only our own errors come out.

Each test runs a few seeded rounds. For a long run, give each test some seconds of processor time:

    AGENTROUTE_TEST_FUZZ_SECONDS=60 pytest tests/fuzz -s
"""

import os
import random
import re
import time
import traceback
from itertools import count

import pytest

SECONDS = float(os.environ.get("AGENTROUTE_TEST_FUZZ_SECONDS", 0))
FIRST_SEED = int(os.environ.get("AGENTROUTE_TEST_FUZZ_SEED", 0))


@pytest.fixture
def fuzz():
    """Call `one_round(chance)` with one seeded `Random` after another, and fail if any call raises."""

    def fuzz(one_round, rounds):
        deadline = time.process_time() + SECONDS
        failures, slowest = {}, (0.0, FIRST_SEED)
        for seed in count(FIRST_SEED):
            began = time.perf_counter()
            try:
                one_round(random.Random(seed))
            except Exception as error:
                if _kind_of(error) not in failures:
                    failures[_kind_of(error)] = description = _described(error, seed)
                    print(description, flush=True)  # A long run need not be waited out.
            slowest = max(slowest, (time.perf_counter() - began, seed))
            if seed - FIRST_SEED + 1 >= rounds and time.process_time() >= deadline:
                break
        print(f"{seed - FIRST_SEED + 1:,} rounds. The slowest took {slowest[0]:.2f} s, at seed {slowest[1]}.")
        if failures:
            pytest.fail("\n".join(failures.values()), pytrace=False)

    return fuzz


def _kind_of(error):
    """One fault is reported once, however many rounds meet it."""
    frames = _our_frames(error)
    if isinstance(error, RecursionError):
        return RecursionError, frames[-1].filename
    return type(error), frames[-1].filename, frames[-1].lineno


def _described(error, seed):
    places = dict.fromkeys(f"  {frame.filename}:{frame.lineno}: {frame.line}" for frame in _our_frames(error))
    return "\n".join([f"Seed {seed}: {error!a:.400}", *list(places)[-4:]])


def _our_frames(error):
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if re.search(r"/agentroute(_harness)?/", frame.filename)] or frames
