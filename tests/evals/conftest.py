import json
from textwrap import dedent

import pytest

HEAD = """\
import asyncio, threading, time
from agentroute import *
from agentroute_harness import Case, Gate, Judge, Suite, checks

agent = Agent("helper", model="m", instructions="Be brief.")
def echoes(count):
    return [Case(f"c{n}", f"say {n}", expected=f"say {n}") for n in range(count)]
"""


class Evals:
    """One suite in a project, run through the command."""

    def __init__(self, project):
        self.project = project

    def suite(self, setup="", **options):
        options = {"target": "agent", "cases": "echoes(3)", "checks": "[checks.Contains()]"} | options
        arguments = ", ".join(f"{name}={value}" for name, value in options.items())
        self.project.write("evals/echo.py", f"{HEAD}{dedent(setup)}\nsuite = Suite('echo', {arguments})\n")

    def run(self, code, *args):
        """Run the command, check its exit code, and keep its JSON report."""
        report = self.project.root / "run.json"
        report.unlink(missing_ok=True)
        self.text = self.project.command("eval", "--report", "run.json", *args).expect(code).text
        if report.exists():
            self.report = json.loads(report.read_text())
            self.first = self.report["suites"][0]
            self.figures = self.first["figures"]
            self.cases = {case["id"]: case for case in self.first["cases"]}
            self.findings = {finding["rule"]: finding["cases"] for finding in self.first["findings"]}
        return self

    @property
    def baseline(self):
        return json.loads(self.project.read("evals/baselines/echo.json"))["models"]


@pytest.fixture
def evals(project, server):
    return Evals(project)
