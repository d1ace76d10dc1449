"""The CPU time of the HTML report of a saved run, with its cases repeated until there are 5,000.

python -m tests.reports.measure RUN.json
"""

import shutil
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from agentroute_harness.evals.gate.decision import decide
from agentroute_harness.evals.saved_runs import read_run
from agentroute_harness.reports.html import render_html
from tests.reports.conftest import OFFLINE

CASES = 5000
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def enlarged(run):
    for suite in run.suites:
        suite.size = -(-CASES // len(run.suites))
        chosen = list(enumerate(islice(cycle(suite.cases), suite.size)))
        suite.cases = [replace(case, id=f"{case.id}-{at}") for at, case in chosen]
        suite.baseline = {case.id: case.baseline for case in suite.cases if case.baseline} or None
    return decide(run)


def seconds_to_open(browser, path):
    page = browser.new_page()
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.goto(path.as_uri(), timeout=0)
    page.wait_for_selector("#rows tr")
    page.evaluate(PAINTED)
    metrics = {each["name"]: each["value"] for each in session.send("Performance.getMetrics")["metrics"]}
    page.close()
    return metrics["TaskDuration"]


if __name__ == "__main__":
    run = enlarged(read_run(Path(sys.argv[1])))
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path, start = Path(folder, "report.html"), time.process_time()
        path.write_text(render_html(run), encoding="utf-8")
        print(f"written in {time.process_time() - start:.2f} s, {path.stat().st_size / 1e6:.1f} MB")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        times = [seconds_to_open(browser, path) for _ in range(3)]
        print(f"opened in {median(times):.2f} s (median of 3), {max(times):.2f} s at worst")
