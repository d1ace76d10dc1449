"""Damaged baselines through the gate, and damaged JSON reports through every renderer."""

import json
import shutil
from pathlib import Path

import pytest
import yaml12

from tests.fuzz.mutations import as_json, as_yaml, mutated, torn
from tests.reports.shop import Shop

TESTS = Path(__file__).parents[1]
FORMATS = ["html", "md", "json", "xml", "csv"]


@pytest.fixture
def shop(project, server):
    """A project with a baseline, in which one case has since broken."""
    shop = Shop(project, server)
    shop.record(50, "--accept")
    shop.record(5, "--report", "run.json", code=1)
    return shop


def test_baselines(fuzz, project, shop):
    path = project.root / "evals/baselines/shop.json"
    samples = [json.loads(file.read_bytes()) for file in (path, path, TESTS / "evals/baseline_format_1.json")]

    def one_round(chance):
        path.write_bytes(torn(as_json(mutated(chance.choice(samples), chance)).encode(), chance))
        flags = chance.choice([["--accept"], ["--report", f"report.{chance.choice(FORMATS)}"]])
        finished = project.command("eval", *flags)
        assert "Traceback" not in finished.text, finished.text
        if flags == ["--accept"] and finished.code == 0:
            project.command("eval").expect(0)

    fuzz(one_round, rounds=8)


def test_recordings_through_the_gate(fuzz, project, shop):
    path = next((project.root / "cassettes").rglob("lamp*.yaml"))
    sample = yaml12.parse_yaml(path.read_text(encoding="utf-8"))

    def one_round(chance):
        path.write_text(as_yaml(mutated(sample, chance)))
        finished = project.command("eval", "--report", f"report.{chance.choice(FORMATS)}")
        assert "Traceback" not in finished.text, finished.text

    fuzz(one_round, rounds=5)


def test_json_reports(fuzz, project, shop):
    shutil.copy(TESTS / "reports/format_1.json", project.root)
    project.command("compare", "--model", "n", "--record", "--report", "contest.json").expect(0)
    project.command("eval", "--shard", "1/1", "--report", "shard.json")
    samples = [json.loads(project.read(f"{name}.json")) for name in ("run", "format_1", "contest", "shard")]

    def one_round(chance):
        odd = as_json(mutated(chance.choice(samples), chance))
        (project.root / "odd.json").write_bytes(torn(odd.encode(), chance))
        finished = project.command("report", "odd.json", "--report", f"report.{chance.choice(FORMATS)}")
        assert "Traceback" not in finished.text, finished.text

    fuzz(one_round, rounds=20)
