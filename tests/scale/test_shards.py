from tests.scale.conftest import clerk


def run_shards(shop, count, *args):
    names = [f"{index}.json" for index in range(1, count + 1)]
    for index, name in enumerate(names, 1):
        shop.command("eval", "--shard", f"{index}/{count}", "--report", name, *args).expect(0)
    return names


def cases_in(shop, name):
    return {case["id"] for case in shop.report(name)["suites"][0]["cases"]}


def test_merged_shards_are_the_whole_run_and_new_cases_move_no_others(shops):
    alone, sharded = shops("alone"), shops("sharded")
    alone.evaluate("--record").expect(0)
    first, second = run_shards(sharded, 2, "--record")
    sharded.command("report", second, first, "--report", "run.json").expect(0)
    assert sharded.report() == alone.report()
    assert sharded.recordings() == alone.recordings()

    assert "Shard 2/2 is missing" in sharded.command("report", first).expect(2).stderr
    repeated = sharded.command("report", first, second, first).expect(2)
    assert "Shard 1/2 is given more than once" in repeated.stderr

    before = cases_in(sharded, first)
    sharded.edit("evals/orders.py", "range(12)", "range(19, -1, -1)")
    sharded.command("eval", "--record", "--shard", "1/2", "--report", first).expect(0)
    assert cases_in(sharded, first) & alone.cases().keys() == before < cases_in(sharded, first)
    assert "not shards of one run" in sharded.command("report", first, second).expect(2).stderr


def test_totals_and_missing_cases_are_gated_once_the_shards_are_merged(shop, server):
    shop.evaluate("--record", "--accept").expect(0)
    shop.keep_cases(11)
    server.answer = lambda request: clerk(request) | {"usage": {"prompt_tokens": 9, "cost": 0.002}}
    shop.command("report", *run_shards(shop, 2, "--rerecord"), "--report", "run.json").expect(1)
    assert [finding["rule"] for finding in shop.report()["suites"][0]["findings"]] == ["missing", "cost"]


def test_an_empty_shard_passes_and_merges(shop):
    shop.keep_cases(1)
    names = run_shards(shop, 2, "--record", "--workers", "2")
    assert sorted(len(cases_in(shop, name)) for name in names) == [0, 1]
    shop.command("report", *names, "--report", "run.json").expect(0)
    assert list(shop.cases()) == ["order-0"]
