import pytest


def test_workers_record_and_replay_as_one_process_does(shops, server):
    alone, together = shops("alone"), shops("together")
    for shop in (alone, together):
        shop.edit("evals/orders.py", "range(12)]", 'range(4)] + [Case("lost", "order 99", expected="lost")]')
        # Each worker has to find a model object among the suite's own.
        shop.edit("evals/orders.py", "import Agent", "import Agent, resolve_model")
        shop.edit("evals/orders.py", "target=agent", "target=agent, models=[resolve_model('vendor/other')]")
    expected = alone.evaluate("--record", "--repeats", "2").expect(1)
    finished = together.evaluate_apart("--record", "--repeats", "2", "--workers", "2").expect(1)
    assert "noise" in finished.stderr and "noise" not in finished.stdout + expected.stdout
    assert together.report() == alone.report()
    assert together.recordings() == alone.recordings()
    assert len(together.cassettes()) == 10 and len(server.requests) == 2 * 20

    together.edit("evals/orders.py", 'f"order {n}"', 'f"order {n or 100}"')
    expected = together.evaluate("-k", "order-0").expect(3)
    report = together.read("run.json")
    assert together.evaluate("-k", "order-0", "--workers", "2").expect(3).stdout == expected.stdout
    assert together.read("run.json") == report and '"stale"' in report
    assert len(server.requests) == 2 * 20


def test_a_case_that_crashes_its_worker_fails_alone_and_nothing_is_paid_twice(shop, server):
    shop.edit("evals/orders.py", 'print("noise from a tool")', 'order == "order 3" and os._exit(7)')
    shop.keep_cases(5)
    finished = shop.evaluate("--rerecord", "--workers", "2", "--concurrency", "1").expect(1)
    assert "A worker died (exit code 7)" in finished.stderr
    failed = {name: case["reason"] for name, case in shop.cases().items() if case["decision"] != "passed"}
    assert failed == {"order-3": "The case ended its worker's process, also when run alone (exit code 7)."}
    assert len(server.requests) == shop.report()["spent_calls"] == 9


def test_cases_that_differ_between_processes_are_refused(shop, server):
    shop.edit("evals/orders.py", 'f"order {n}"', 'f"order {os.getpid()}"')
    finished = shop.evaluate("--record", "--workers", "2", "-k", "order-5").expect(2)
    assert "case order-5 is not the same in every process" in finished.stderr
    assert not server.requests


def test_workers_that_cannot_start_give_no_verdict(shop):
    shop.edit(
        "evals/orders.py",
        "CASES = ",
        'os.path.exists("once") and os._exit(9)\nopen("once", "w").close()\nCASES = ',
    )
    finished = shop.evaluate("--workers", "2", "-k", "order-5").expect(3)
    assert "The workers keep dying as they import the suites (exit code 9)" in finished.stderr


@pytest.mark.parametrize("workers", [1, 2])
def test_all_workers_and_a_targets_own_cassettes_keep_to_one_cap_and_count_as_spent(shop, server, workers):
    shop.use_own_cassettes()
    shop.evaluate("--record", f"--workers={workers}", "--concurrency=1", "--max-spend=0.006").expect(3)
    # Each other worker may have had one call in flight.
    assert 6 <= shop.report()["spent_calls"] == len(server.requests) < 6 + workers

    shop.evaluate("--record").expect(0)
    assert len(server.requests) == 24
