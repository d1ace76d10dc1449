import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from agentroute_harness.evals.merging import merge_runs
from agentroute_harness.evals.results import Attempt, Shard
from agentroute_harness.evals.saved_runs import read_run
from agentroute_harness.text import visible
from tests.reports.runs import AWKWARD, attempt, case, run, saying, suite, was

awkward = pytest.mark.parametrize("text", AWKWARD, ids=range(len(AWKWARD)))
ACTED_ON = re.compile(r"^\s*::|##\w*\[|[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", re.MULTILINE)
KEYS = [f"sk-or-v1-{digit * 40}" for digit in "12"]


@awkward
def test_the_terminal_stays_inert_and_within_its_width(text, render):
    printed = render(saying(text))
    assert not ACTED_ON.search(printed)
    assert max(cell_len(line) for line in printed.splitlines() if "agentroute eval" not in line) <= 100


def test_wide_characters_keep_the_columns_straight(render):
    names = ["plain", "注文の確認", "cafe\u0301"]
    rows = render(run(*(suite([case("a")], name=name) for name in names))).splitlines()[4:7]
    assert [row.split()[0] for row in rows] == names
    assert len({cell_len(row.partition("1/1")[0]) for row in rows}) == 1


@awkward
def test_markdown_has_it_only_in_code_spans(text, render):
    def parsed(text):
        markdown = render(saying(text), ".md")
        assert not ACTED_ON.search(markdown)
        tokens = [
            each
            for token in MarkdownIt().enable("table").parse(markdown)
            for each in token.children or [token]
        ]
        code = [token.content for token in tokens if token.type == "code_inline"]
        return [(token.type, token.content) for token in tokens if token.type != "code_inline"], code

    outside, code = parsed(text)
    assert outside == parsed("plain")[0]
    if "|" in text and "##" not in text:
        assert code.count(text) == parsed("plain")[1].count("plain")


@awkward
def test_junit_stays_well_formed_and_inert(text, render):
    root, plain = (ElementTree.fromstring(render(saying(each), ".xml")) for each in (text, "plain"))
    assert [each.tag for each in root.iter()] == [each.tag for each in plain.iter()]
    said = "\n".join(value for each in root.iter() for value in (each.text or "", *each.attrib.values()))
    assert not ACTED_ON.search(said)
    assert "[[ATTACHMENT" not in said
    if not re.search("::|##|\n", text):
        assert root[0].find("testcase").get("name") == f"case[{visible(text)}]"


@awkward
def test_json_keeps_it_exactly(text, render, tmp_path):
    assert json.loads(render(saying(text), ".json"))["suites"][0]["cases"][0]["id"] == text
    assert read_run(tmp_path / "report.json").suites[0].cases[0].attempts[0].output == text


def table_of(text):
    assert text.startswith("\ufeff")
    return list(csv.DictReader(io.StringIO(text[1:])))


@awkward
def test_csv_keeps_it_in_its_own_cell(text, render):
    rows = table_of(render(saying(text), ".csv"))
    assert [row["input"].removeprefix("'") for row in rows] == [visible(text)] * 3


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", " =1+1", "\n=1+1", "\uff1d1+1"])
def test_text_that_begins_like_a_formula_stays_text_in_csv(text, render):
    row = table_of(render(saying(text), ".csv"))[0]
    ours = ("suite", "model", "id", "tags", "input", "expected", "output", "tools")
    assert {row[name] for name in ours} == {f"'{text}"}


def test_no_format_shows_a_secret_from_a_real_run(project, server, monkeypatch):
    project.write(
        "evals/leaky.py",
        """
        import os
        from agentroute import Agent
        from agentroute_harness import Case, Suite, checks

        secret = os.environ["SHOP_TOKEN"]
        agent = Agent(f"agent-{secret}", model=f"vendor/{secret}")

        def check(outcome):
            raise ValueError(outcome.output)

        check.__name__ = f"check-{secret}"
        cases = [Case(f"id-{secret}", f"in {secret}", expected=f"not {secret}", tags=[f"tag-{secret}"])]
        both = [check, checks.Equals()]
        suite = Suite(f"suite-{secret}", target=agent, cases=cases, checks=both, models=[f"m/{secret}"])
        """,
    )
    secret, names = "plain-looking-value-42", ["r.html", "r.md", "r.json", "r.xml", "r.csv"]
    variables = {"SHOP_TOKEN": secret, "AGENTROUTE_API_KEY": KEYS[0], "GITHUB_STEP_SUMMARY": "summary"}
    server.answer = lambda request: f"{secret} and {KEYS[0]}"
    reports = [f"--report={name}" for name in names]
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    done = project.command("eval", "--record", "-k", secret, *reports).expect(1)
    for text in (done.text, *map(project.read, [*names, "summary"])):
        assert "redacted" in text
        assert secret not in text
        assert KEYS[0] not in text


def test_shards_with_secrets_for_ids_still_merge(render, tmp_path):
    def shard(index):
        baseline = {key: was() for key in KEYS}
        part = suite([case(KEYS[index - 1], attempt(index == 1))], baseline, size=2)
        assert "sk-or" not in render(run(part, shard=Shard(index, 2, "p")), ".json")
        return read_run(tmp_path / "report.json")

    comparison = merge_runs([shard(1), shard(2)]).suites[0].comparison
    assert (comparison.common, len(comparison.broken), comparison.missing) == (2, 1, [])


def test_a_models_name_makes_no_mention_in_the_finding_that_no_call_was_seen(render):
    text = render(run(suite([case("a", Attempt("passed"))], model="@everyone")), ".md")

    assert "nothing was run on @everyone" in text
    assert "@everyone" not in re.sub("`.*?`", "", text)
