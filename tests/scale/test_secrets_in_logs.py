"""What an eval's own code prints, logs and raises reaches the terminal without its secrets."""

import pytest

KEY = "Zq81LmPx7TtVb3Nw5Hd2"
both_ways = pytest.mark.parametrize("workers", ["1", "2"])


@both_ways
def test_logs_warnings_and_prints_lose_their_secrets(shop, workers):
    shop.keep_cases(2)
    shop.edit("evals/orders.py", "import os", "import click, logging, os, warnings\nlogging.basicConfig()")
    noise = [
        'key = os.environ["SHOP_API_KEY"]',
        'print("printed", key)',
        'click.echo(f"echoed {key}")',
        'logging.warning("logged %s and postgres://app:%s@db/shop", key, "hunter" + "2")',
        'warnings.simplefilter("always", UserWarning)',
        'warnings.warn(f"warned {key}")',
    ]
    shop.edit("evals/orders.py", 'print("noise from a tool")', "; ".join(noise))
    finished = shop.evaluate_apart("--record", "--workers", workers, env={"SHOP_API_KEY": KEY}).expect(0)

    assert KEY not in finished.text and "hunter2" not in finished.text
    assert all(
        f"{verb} <redacted:SHOP_API_KEY>" in finished.stderr for verb in ("echoed", "logged", "warned")
    )
    assert "printed" in finished.stderr and "printed" not in finished.stdout


@both_ways
def test_an_error_loses_the_key_that_an_agent_was_given(shop, server, workers):
    shop.edit("evals/orders.py", '"Be brief."', f'"Be brief.", base_url="{server.url}", api_key="{KEY}"')
    deps = f'deps=lambda case: {{}}["{KEY}"] if case.id == "order-11" else None'
    shop.edit("evals/orders.py", "cases=CASES", f"cases=CASES, {deps}")
    finished = shop.evaluate_apart("--record", "--concurrency", "1", "--workers", workers).expect(2)

    assert "deps= failed on case order-11" in finished.text and KEY not in finished.text
