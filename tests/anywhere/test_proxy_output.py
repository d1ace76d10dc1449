"""What the child of `agentroute proxy` prints loses the machine's keys, and nothing else."""

import os
import signal
import subprocess
import sys

import pytest

KEY = "gw-" + "Zq81LmPx7TtVb3Nw5Hd2h4Kd9WmB2xRf7Tn0Lc6Y"
PROXY = [sys.executable, "-m", "agentroute_harness.cli", "proxy", "--cassette", "c.yaml", "--"]
HEAD = "import os, subprocess, sys, time; key = os.environ['SEARCH_API_KEY'].encode()\n"
needs_posix = pytest.mark.skipif(os.name != "posix", reason="uses signals or a pseudo-terminal")


@pytest.fixture(autouse=True)
def key(monkeypatch, project):
    monkeypatch.setenv("SEARCH_API_KEY", KEY)
    monkeypatch.chdir(project.root)


def command(code):
    return [*PROXY, sys.executable, "-c", HEAD + code]


def test_a_key_is_taken_out_even_if_it_comes_in_pieces():
    code = """
for stream in (1, 2):
    for at in range(0, len(key), 5):
        os.write(stream, key[at : at + 5]); time.sleep(0.005)
sys.exit(7)
"""
    done = subprocess.run(command(code), capture_output=True)

    assert done.returncode == 7 and done.stdout.startswith(b"<") and done.stdout.endswith(b">")
    assert b"SEARCH_API_KEY" in done.stdout and done.stderr.startswith(done.stdout)


def test_other_bytes_stay_as_they_are_and_in_order():
    data = "bytes(range(256)) * 9000 + 'password=hunter2 é'.encode() + b'x' * 200_000"
    code = f"""
sys.stdout.buffer.write({data}); sys.stdout.flush()
for n in range(200): os.write(1 + n % 2, b'%d' % n)
"""
    done = subprocess.run(command(code), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    assert done.stdout.startswith(eval(data) + b"".join(b"%d" % n for n in range(200)))


def test_a_prompt_with_no_line_end_arrives():
    with subprocess.Popen(command("print(input('Name:'))"), stdin=-1, stdout=-1, stderr=-3) as process:
        assert process.stdout.read(5) == b"Name:"
        assert process.communicate(b"Ada\n")[0].strip() == b"Ada"


def test_dots_that_show_progress_arrive_as_they_come():
    code = "for _ in range(100): os.write(1, b'.'); time.sleep(0.1)"
    with subprocess.Popen(command(code), stdout=-1, stderr=-3, bufsize=0) as process:
        assert len(process.stdout.read(100)) < 100
        process.terminate()


def test_the_child_ends_when_nobody_reads_its_output():
    with subprocess.Popen(command("while True: print('y')"), stdout=-1, stderr=-3) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(30) != 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_that_a_full_disk_refuses_is_not_lost_in_silence():
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command("print('The answer.')"), stdout=full, stderr=subprocess.PIPE)

    assert done.returncode == 3 and b"No space left" in done.stderr


@needs_posix
def test_a_process_that_the_child_leaves_behind_is_not_waited_for():
    done = subprocess.run(
        command("print(subprocess.Popen(['sleep', '60']).pid)"), capture_output=True, timeout=30
    )

    os.kill(int(done.stdout), signal.SIGKILL)


@needs_posix
@pytest.mark.parametrize(("ci", "expected"), [("", b"True"), ("true", b"False <")])
def test_the_child_keeps_a_terminal_except_in_ci(project, ci, expected):
    code = "print(os.isatty(1), key.decode())"
    with project.in_terminal(command(code), env={"CI": ci}) as (_, terminal):
        shown = b""
        while b"agentroute:" not in shown:
            shown += os.read(terminal, 4096)

    assert shown.startswith(expected)
