"""A first Ctrl-C or SIGTERM lets paid calls land, whatever handles it and whichever process makes them."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from tests.support.server import last_text, say, streamed

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")

CHILD = """
import json, os, sys, urllib.request

body = {"model": "m", "messages": [{"role": "user", "content": sys.argv[1]}], "stream": "stream" in sys.argv}
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
urllib.request.urlopen(url, json.dumps(body).encode()).read()
"""
HEAD = """
import asyncio, signal, subprocess, sys
from agentroute import Agent
from agentroute_harness import Case, Suite, checks, use_cassette

agent = Agent("a", model="m")

async def ask(name, *prompts):
    with use_cassette(f"{name}.yaml", record="missing"):
        await asyncio.gather(*map(agent.arun, prompts))

async def together(*awaitables):
    await asyncio.gather(*awaitables)

def child(*words, check=True):
    subprocess.run([sys.executable, "child.py", *words], check=check)
    return "Done."
"""
PROXY = ["-m", "agentroute_harness.cli", "proxy", "--cassette", "c.yaml", "--record", "--", sys.executable]
PYTEST = ["-m", "pytest", "-p", "agentroute", "app.py"]


class SlowModel:
    """Answers once `release` is set. The answer to "b" comes later than the others."""

    def __init__(self):
        self.asked, self.release = threading.Semaphore(0), threading.Event()

    def __call__(self, request):
        self.asked.release()
        if not request.get("stream"):
            self.release.wait(60)
            time.sleep(0.3 if last_text(request) == "b" else 0)
            return "Landed."
        response = streamed(say("Landed, piece by piece."))
        response.body = self._slowly(response.body)
        return response

    def _slowly(self, events):
        for event in events:
            yield event
            self.release.wait(60)
            time.sleep(0.02)


@pytest.fixture
def model(server, project, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project.write("child.py", CHILD)
    server.answer = model = SlowModel()
    yield model
    model.release.set()


@contextmanager
def interrupted(project, model, command, calls, send=os.killpg, number=signal.SIGINT):
    """A process that has had one Ctrl-C. As in a terminal, that goes to its children too."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
    options = {"cwd": project.root, "text": True, "start_new_session": True}
    with subprocess.Popen([sys.executable, *command], **options, **pipes) as process:
        try:
            assert all(model.asked.acquire(timeout=60) for _ in range(calls))
            send(process.pid, number)
            shown = ""
            while "Waiting for the calls in flight" not in shown:
                line = process.stdout.readline()
                assert line, shown
                shown += line
            time.sleep(0.5)  # For a child to die, and for its parent to notice.
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def in_a_block(code):
    return f"with use_cassette('c.yaml', record='missing'): {code}"


SUITE = "suite = Suite('s', target=agent, cases=[*map(Case, 'ab', 'ab')])"
EVAL = ["-m", "agentroute_harness.cli", "eval", "app.py", "--record"]
PROGRAMS = {
    "asyncio.run": ("asyncio.run(ask('one', 'a', 'b'))", ["app.py"], 2),
    "blocks side by side": ("asyncio.run(together(ask('one', 'a'), ask('two', 'b')))", ["app.py"], 2),
    "nested blocks": (in_a_block("asyncio.run(ask('inner', 'a'))"), ["app.py"], 1),
    "a handler that exits": (
        "signal.signal(signal.SIGINT, lambda *_: sys.exit(9)); asyncio.run(ask('one', 'a'))",
        ["app.py"],
        1,
    ),
    "a block's child": (in_a_block("child('a')"), ["app.py"], 1),
    "the command": ("", [*PROXY, "child.py", "a"], 1),
    "the command's stream": ("", [*PROXY, "child.py", "stream"], 1),
    "a test's child": ("def test_it(cassette): child('a')", [*PYTEST, "--rerecord"], 1),
    "a test's stream": ("def test_it(cassette): child('stream', check=False)", [*PYTEST, "--record"], 1),
    "under xdist": ("def test_it(cassette): child('a')", [*PYTEST, "--record", "-p", "xdist", "-n", "1"], 1),
    "a case's child": (
        "suite = Suite('s', target=child, cases=[*map(Case, 'ab', 'ab')], checks=[checks.Contains('Done')])",
        EVAL,
        2,
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_first_lets_the_calls_land(project, server, model, name):
    code, command, calls = PROGRAMS[name]
    project.write("app.py", f"{HEAD}\n{code}\n")
    with interrupted(project, model, command, calls) as process:
        model.release.set()
        text = process.communicate(timeout=60)[0]
    assert process.returncode != 0 and "1 failed" not in text, text

    project.python(*command).expect(0)
    assert len(server.requests) == calls


@pytest.mark.parametrize("name", ["asyncio.run", "a block's child", "the command", "a test's child"])
def test_a_second_stops_at_once(project, model, name):
    code, command, calls = PROGRAMS[name]
    project.write("app.py", f"{HEAD}\n{code}\n")
    with interrupted(project, model, command, calls) as process:
        os.killpg(process.pid, signal.SIGINT)
        text = process.communicate(timeout=30)[0]
    assert process.returncode not in (0, 1), text


def test_a_second_that_comes_while_pytest_takes_the_first_ends_the_wait_too(project, model):
    code, command, calls = PROGRAMS["a test's child"]
    project.write("app.py", f"{HEAD}\n{code}\n")
    project.write("conftest.py", "import time\ndef pytest_keyboard_interrupt(): time.sleep(60)")
    with interrupted(project, model, command, calls) as process:
        os.killpg(process.pid, signal.SIGINT)
        text = process.communicate(timeout=30)[0]
    assert process.returncode not in (0, 1), text


def test_with_no_terminal_the_command_passes_it_on_once_they_have_landed(project, model):
    project.write("service.py", f"{CHILD}\nimport time\ntime.sleep(60)")
    with interrupted(project, model, [*PROXY, "service.py", "a"], 1, os.kill) as process:
        model.release.set()
        text = process.communicate(timeout=30)[0]

    assert process.returncode == 128 + signal.SIGINT
    assert "1 recorded for $0.001" in text and "Landed." in project.read("c.yaml")


def test_a_handler_that_lets_the_program_go_on_is_left_to_do_so(project, server):
    code = """
signal.signal(signal.SIGINT, handler := lambda *_: print("Noted."))
with use_cassette("c.yaml", record="missing"):
    signal.raise_signal(signal.SIGINT)
    print(agent.run("a").output)
assert signal.getsignal(signal.SIGINT) is handler
"""
    project.write("app.py", HEAD + code)

    assert project.python("app.py").expect(0).stdout == "Noted.\necho: a\n"


def test_one_that_a_worker_swallows_does_not_hang_xdist(project, model):
    code = """
def test_it(cassette):
    try:
        agent.run("a")
        time.sleep(600)
    except KeyboardInterrupt:
        time.sleep(600)
"""
    project.write("app.py", f"{HEAD}\nimport time\n{code}")
    with interrupted(project, model, [*PYTEST, "--record", "-p", "xdist", "-n", "1"], 1) as process:
        model.release.set()
        process.communicate(timeout=30)

    assert process.returncode == pytest.ExitCode.INTERRUPTED


TESTS = "def test_a(): agent.run('a')\ndef test_b(): agent.run('b')"
STOPPED = {name: PROGRAMS[name] for name in PROGRAMS if name != "a handler that exits"} | {
    "an eval": (SUITE, EVAL, 2),
    "an eval's workers": (SUITE, [*EVAL, "--workers", "2"], 2),
    "a test": ("def test_it(): agent.run('a')", [*PYTEST, "--record"], 1),
    "a test's own block": (f"def test_it():\n {in_a_block('agent.run(str(1))')}", [*PYTEST, "-s"], 1),
    "tests under xdist": (TESTS, [*PYTEST, "--record", "-p", "xdist", "-n", "2"], 2),
}


def check_sigterm(project, server, model, name, send):
    code, command, calls = STOPPED[name]
    project.write("app.py", f"{HEAD}\n{code}\n")
    with interrupted(project, model, command, calls, send, signal.SIGTERM) as process:
        send(process.pid, signal.SIGTERM)  # `timeout` sends two.
        time.sleep(0.1)
        model.release.set()
        text = process.communicate(timeout=60)[0]
    assert process.returncode == 128 + signal.SIGTERM and "1 failed" not in text, text

    project.python(*command).expect(0)
    assert len(server.requests) == calls


@pytest.mark.parametrize("name", STOPPED)
def test_sigterm_lets_the_calls_land(project, server, model, name):
    check_sigterm(project, server, model, name, os.killpg)


@pytest.mark.parametrize("name", ["an eval", "a test's child", "tests under xdist"])
def test_sigterm_does_so_for_a_background_job_which_ignores_ctrl_c(project, server, model, name):
    earlier = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        check_sigterm(project, server, model, name, os.kill)
    finally:
        signal.signal(signal.SIGINT, earlier)


def test_sigterm_after_ctrl_c_does_not_end_the_wait(project, server, model):
    project.write("app.py", f"{HEAD}\n{SUITE}")
    with interrupted(project, model, EVAL, 2) as process:
        process.terminate()
        time.sleep(0.3)
        model.release.set()
        process.communicate(timeout=60)

    project.python(*EVAL).expect(0)
    assert (process.returncode, len(server.requests)) == (130, 2)


def test_a_worker_that_gets_sigterm_lands_its_calls_and_another_carries_on(project, server, model):
    target = "def target(text):\n open(text, 'w').write(str(os.getpid()))\n return agent.run(text)"
    project.write("app.py", f"{HEAD}\nimport os\n{target}\n{SUITE.replace('=agent', '=target')}")
    with project.start(*EVAL, "--workers", "2") as process:
        assert all(model.asked.acquire(timeout=60) for _ in "ab")
        os.kill(int(project.read("a")), signal.SIGTERM)
        time.sleep(0.5)
        model.release.set()
        text = "".join(process.communicate(timeout=60))

    assert (process.returncode, len(server.requests)) == (0, 2), text
    assert "Traceback" not in text and "Fatal" not in text


def test_code_that_swallows_sigterm_pays_for_nothing_more(project, server):
    code = """
with use_cassette("c.yaml", record="missing"):
    try:
        signal.raise_signal(signal.SIGTERM)
    except BaseException:
        agent.run("a")
"""
    project.write("app.py", HEAD + code)

    assert "was interrupted" in project.python("app.py").expect(1).stderr and not server.requests


@pytest.mark.parametrize(
    "delay", ["time.sleep(90)", "threading.Thread(target=time.sleep, args=[90]).start()"]
)
def test_a_program_that_lingers_after_sigterm_is_ended(project, server, delay):
    code = f"""
import threading, time
with use_cassette("c.yaml", record="missing"):
    agent.run("a")
    try:
        if len(sys.argv) > 1:
            signal.raise_signal(signal.SIGTERM)
    except KeyboardInterrupt:
        {delay}
"""
    project.write("app.py", HEAD + code)

    project.python("app.py", "stop").expect(128 + signal.SIGTERM)
    project.python("app.py").expect(0)
    assert len(server.requests) == 1


def test_sigterm_still_ends_a_forked_process_at_once(project):
    code = """
import multiprocessing, time
with use_cassette("c.yaml", record="missing"):
    for _ in range(20):
        process = multiprocessing.get_context("fork").Process(target=time.sleep, args=[5])
        process.start()
        process.terminate()
        process.join()
        assert process.exitcode == -signal.SIGTERM
assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
"""
    project.write("app.py", HEAD + code)

    project.python("app.py").expect(0)
