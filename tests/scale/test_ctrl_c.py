"""Ctrl-C while calls are in flight."""

import sys

import pytest

from tests.support.server import call

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")


@pytest.mark.parametrize(("workers", "twice", "calls"), [(1, True, 2), (2, False, 2), (2, True, 1)])
def test_the_first_lets_them_land_and_a_second_does_not(shop, server, barrier, workers, twice, calls):
    shop.keep_cases(1 if calls == 1 else 4)
    with shop.begin("--rerecord", f"--workers={workers}", f"--concurrency={2 // workers}") as process:
        barrier.wait_for(calls)
        text = barrier.interrupt(process, twice=twice)
    assert (process.returncode, len(server.requests)) == (130, 2 * calls)
    assert "Interrupted. What was paid for is kept" in text
    barrier.lift()
    shop.command("eval", "--rerecord").expect(0)
    assert barrier.paid_twice() == ([2] * calls if twice else [])


@pytest.mark.parametrize(("flags", "calls"), [((), 1), (("-n", "2"), 2)])
def test_they_land_under_pytest_too(shop, server, barrier, flags, calls):
    shop.keep_cases(4)
    with shop.begin_pytest("evals", "--record", *flags) as process:
        barrier.wait_for(calls)
        text = barrier.interrupt(process)
    assert (process.returncode, len(server.requests)) == (2, 2 * calls), text
    shop.command("eval", "--record").expect(0)
    assert barrier.paid_twice() == []


def test_a_reply_lands_and_the_tool_that_it_asks_for_does_not_run(shop, server, barrier):
    held = server.answer
    server.answer = lambda request: held(request) and call("look_up", order="more")
    with shop.begin("--record", "-k", "order-5") as process:
        barrier.wait_for(1)
        text = barrier.interrupt(process)
    assert "noise from a tool" not in text
    assert (process.returncode, len(server.requests), len(shop.journals())) == (130, 2, 1)
    assert "more" in shop.journals()[0].read_text()
