import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from agentroute_harness.cli import main
from agentroute_harness.evals.errors import ErrorSuite
from agentroute_harness.evals.merging import merge_runs
from agentroute_harness.evals.results import Shard
from agentroute_harness.evals.saved_runs import dump_run, read_run
from agentroute_harness.evals.suite import Gate
from tests.reports import runs
from tests.reports.runs import case, run, suite

# Written by the first release. Every later one must open it, so it is never made again.
FORMAT_1 = Path(__file__).with_name("format_1.json")


def keys_in(data, path=""):
    if isinstance(data, list):
        return {key for item in data for key in keys_in(item, path)}
    if not isinstance(data, dict):
        return {path}
    return {key for name, item in data.items() for key in keys_in(item, f"{path}.{name}")}


def test_format_1_opens_and_renders_in_every_format(tmp_path):
    names = [tmp_path / f"report.{suffix}" for suffix in ("html", "md", "xml", "json")]
    done = CliRunner().invoke(main, ["report", str(FORMAT_1), *(f"--report={name}" for name in names)])
    assert done.exit_code == 1, done.output
    for text in (done.output, *(name.read_text(encoding="utf-8") for name in names)):
        assert "cost rose 22%, from $0.01 to $0.0122" in text
    assert keys_in(json.loads(FORMAT_1.read_bytes())) <= keys_in(json.loads(names[-1].read_bytes()))


def test_json_is_pinned(snapshot):
    result = run(suite([case("late", runs.attempt(False, lookups=0))], {"late": runs.was()}))
    assert json.dumps(json.loads(dump_run(result)), indent=1) == snapshot


@pytest.mark.parametrize("scene", runs.SCENES)
def test_a_saved_run_reads_back_the_same(scene, render, tmp_path):
    saved = render(scene(), ".json")
    again = merge_runs([read_run(tmp_path / "report.json")])
    assert json.loads(dump_run(again)) == json.loads(saved)
    assert render(again) == render(scene())


def test_shards_merge_into_the_whole_run(render):
    def shard(index):
        result = runs.regression(shard=Shard(index, 2, "p"))
        del result.suites[0].cases[index - 1 :: 2]
        return result

    assert render(merge_runs([shard(2), shard(1)]), ".md") == render(runs.regression(), ".md")


def test_separate_runs_keep_their_own_commands(render):
    parts = [run(suite([case("a")], name=name)) for name in "xy"]
    for part, name in zip(parts, "xy", strict=True):
        part.record_command = f"agentroute eval {name}.py --record"
    assert "agentroute eval x.py --accept; agentroute eval y.py --accept" in render(merge_runs(parts))


def part(index=1, plan="p", **fields):
    return run(suite([case(f"case-{index}")], size=2, **fields), shard=Shard(index, 2, plan))


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ([part()], "Shard 2/2 is missing"),
        ([part(), part(), part(2)], "Shard 1/2 is given more than once"),
        ([part(), part(2, "other")], "not shards of one run"),
        ([part(), runs.passing()], "not shards of one run"),
        ([part(), part(2, gate=Gate(max_broken=3))], "different baselines or gates"),
        ([runs.passing(), runs.passing()], "orders is in two of the reports"),
    ],
)
def test_runs_that_do_not_belong_together_are_refused(parts, words):
    with pytest.raises(ErrorSuite, match=words):
        merge_runs(parts)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda text: text[:200], "cannot be read"),
        (lambda text: "[]", "not a report written by"),
        (lambda text: text.replace('"format":2', '"format":3'), "format 3, and this version reads up to 2"),
        (lambda text: text.replace('"status":"passed"', '"status":"fine"'), "status"),
        (lambda text: text.replace('"model":null,"repeats":1', '"model":null,"repeats":2'), "do not fit"),
        (lambda text: text.replace('"passes":1,"repeats":1', '"passes":1,"repeats":0'), "do not fit"),
        (lambda text: json.dumps(json.loads(text) | {"suites": []}), "no suites"),
    ],
)
def test_a_damaged_file_is_named_with_its_fault(edit, words, tmp_path):
    path = tmp_path / "run.json"
    path.write_text(edit(dump_run(runs.passing())))
    with pytest.raises(ErrorSuite, match=words) as raised:
        read_run(path)
    assert "run.json" in str(raised.value)
