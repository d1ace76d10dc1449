"""Follow docs/tutorial.md as a reader does: save its files, make its edits, and type its commands."""

import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import httpx
import pytest
from markdown_it import MarkdownIt

from agentroute import Agent, ErrorModel
from agentroute_harness.fakes.tutorial_server import make_server

PAGE = (Path(__file__).parent.parent / "docs/tutorial.md").read_text(encoding="utf-8")
# `make test-wheel` names an environment that holds only what the tutorial installs.
VENV = Path(os.environ.get("AGENTROUTE_TEST_VENV", sys.prefix)).absolute()
ADDRESS = "http://127.0.0.1:8765/v1"


class Reader:
    """A folder and two terminals, one of which holds the stand-in. It takes any free port for 8765."""

    def __init__(self, folder):
        self.folder = folder
        self.stand_in = None
        self.address = ADDRESS
        self.exit_code = 0
        self.env = {
            "PATH": f"{VENV / 'bin'}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder.parent),
            "PYTHONUTF8": "1",
        }
        if "AGENTROUTE_TEST_VENV" not in os.environ:
            # A reader has none of the slow plugins that our other tests need.
            self.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "-p agentroute"}
        (folder.parent / ".gitconfig").write_text("[user]\nname = reader\nemail = reader@example.com\n")

    def save(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text.replace(ADDRESS, self.address), encoding="utf-8")

    def edit(self, name, diff):
        old, new = (line[1:] + "\n" for line in diff.splitlines())
        text = (self.folder / name).read_text(encoding="utf-8")
        assert text.count(old) == 1
        self.save(name, text.replace(old, new))

    def type(self, command):
        if command.endswith("agentroute stand-in"):
            return self.start_stand_in()
        finished = subprocess.run(
            ["sh", "-c", f"(exit {self.exit_code}); {command}"],  # The first part is for `echo $?`.
            cwd=self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=120,
        )
        self.exit_code = finished.returncode
        return finished.stdout

    def start_stand_in(self):
        command = [VENV / "bin/agentroute", "stand-in", "--port", "0"]
        self.stand_in = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, encoding="utf-8")
        line = self.stand_in.stdout.readline()
        self.address = re.search(r"http://\S+/v1", line)[0]
        return line.replace(self.address, ADDRESS)

    def stop_stand_in(self):
        if self.stand_in and self.stand_in.returncode is None:
            self.stand_in.terminate()
            self.stand_in.communicate()


@pytest.fixture
def reader(tmp_path):
    (tmp_path / "trips").mkdir()
    reader = Reader(tmp_path / "trips")
    yield reader
    reader.stop_stand_in()


def matches(shown, printed):
    """Whether the page shows what was printed, apart from timings, wrapping and the lines left out."""
    shown, printed = (re.sub(r" in [\d.]+s\b", "", text) for text in (shown, printed))
    parts = [" ".join(part.split()) for part in re.split(r"^\.\.\.$", shown, flags=re.MULTILINE)]
    return re.fullmatch(".*".join(map(re.escape, parts)), " ".join(printed.split()))


def test_the_commands_print_what_the_page_shows(reader):
    commands = []
    for block in MarkdownIt().parse(PAGE):
        language, _, title = block.info.partition(" title=")
        first_line, _, rest = block.content.partition("\n")
        if block.type == "inline" and "stop the stand-in" in block.content:
            reader.stop_stand_in()
        elif title:
            reader.save(title.strip('"'), block.content)
        elif language == "python":
            reader.save(first_line.removeprefix("# "), block.content)
        elif language == "diff":
            reader.edit(first_line.removeprefix("# "), rest)
        elif language == "console":
            for step in re.split(r"^\$ ", block.content, flags=re.MULTILINE)[1:]:
                command, _, shown = step.partition("\n")
                printed = reader.type(command)
                assert matches(shown, printed), f"$ {command}\n{printed}"
                commands.append(command)

    assert len(commands) == PAGE.count("\n$ ")
    assert reader.stand_in.returncode is not None, "The last commands are meant to need no server."


@pytest.fixture
def stand_in():
    with make_server(0) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def test_the_stand_in_will_not_be_recorded_as_a_real_model(stand_in):
    with pytest.raises(ErrorModel, match="no real model"):
        Agent("planner", model="claude-sonnet-5.5", base_url=stand_in).run("Day 1 to day 3?")


async def test_the_stand_in_says_what_it_is_when_asked_anything_else(stand_in):
    events = [event async for event in Agent("a", model="stand-in", base_url=stand_in).stream("Hello")]

    assert events[-1].result.output.startswith("I am only a stand-in.")


@pytest.mark.parametrize("body", [b"", b"not JSON", b"[]", b'{"model": "stand-in", "messages": []}'])
def test_the_stand_in_refuses_a_malformed_request(stand_in, body):
    assert httpx.post(f"{stand_in}/chat/completions", content=body, trust_env=False).status_code == 400


def test_a_port_in_use_is_named(stand_in, project):
    port = str(httpx.URL(stand_in).port)

    assert f"Cannot listen on port {port}" in project.command("stand-in", "--port", port).expect(2).text
