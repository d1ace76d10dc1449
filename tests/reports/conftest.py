import shutil

import pytest

from agentroute_harness.reports import publish

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Starting Chromium's helper processes costs more than drawing these pages does.
LEAN = ["--single-process", "--no-zygote", "--disable-software-rasterizer"]


@pytest.fixture
def render(tmp_path, capsys):
    """Publishes a run, and returns one file's text or, with no suffix, the terminal's."""

    def render(run, suffix=None):
        path = tmp_path / f"report{suffix}"
        publish(run, [path] if suffix else [])
        printed = capsys.readouterr().out
        return path.read_text(encoding="utf-8") if suffix else printed

    return render


# Playwright keeps an event loop running in this thread, so it must not outlive the module that uses it.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*OFFLINE, *LEAN])
