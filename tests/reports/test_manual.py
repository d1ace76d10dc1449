import json
import re
import shlex
from pathlib import Path

import yaml

from agentroute_harness.cli import main
from agentroute_harness.evals.results import AcceptedBreak, Against, BaselineDiff, CheckChange, Shard, Shift
from tests.reports import runs

DOCS = Path(__file__).parents[2] / "docs"


def test_the_terminal_example_is_real(render):
    assert render(runs.regression()) in (DOCS / "reports.md").read_text(encoding="utf-8")


def test_every_json_field_is_documented(render):
    result = runs.saying("x")
    result.shard = Shard(1, 2, "p")
    unchanged, broken = Shift(1, 1, 0), AcceptedBreak("x", CheckChange("", (5, 5), (0, 5)))
    result.against = Against(
        "main", [BaselineDiff("x", 1, unchanged, unchanged, unchanged, [broken], [], [])]
    )
    fields = set()
    json.loads(render(result, ".json"), object_hook=fields.update)
    documented = re.findall(r"`(\w+)`", (DOCS / "report-json.md").read_text(encoding="utf-8"))
    assert fields - set(documented) == {"x", "x4"}  # The baseline's case ids.


def test_the_workflows_parse_and_their_commands_are_valid():
    blocks = re.findall(r"```yaml\n(.*?)```", (DOCS / "ci.md").read_text(encoding="utf-8"), re.DOTALL)
    steps = [
        step for block in blocks for job in yaml.safe_load(block)["jobs"].values() for step in job["steps"]
    ]
    commands = [shlex.split(re.sub(r"\$\{\{.*?}}", "1", step.get("run", ""))) for step in steps]
    ours = [words[1:] for words in commands if words[:1] == ["agentroute"]]
    assert [main.commands[name].make_context(name, args).info_name for name, *args in ours] == [
        *["eval"] * 3,
        "report",
    ]
