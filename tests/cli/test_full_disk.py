"""A command that meets a full disk names the file, leaves no part of one, and exits with 3."""

import json
import os

import pytest

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")

SMALL_FILES = "resource.setrlimit(resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))"
FULL_OUTPUT = "os.dup2(os.open('/dev/full', os.O_WRONLY), 1)"


def run_after(project, set_up, *args):
    program = f"""
import atexit, os, resource
from agentroute_harness.cli import main
# Coverage writes its data as the process ends.
atexit.register(resource.setrlimit, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
{set_up}
main()
"""
    return project.python("-B", "-c", program, *args, env={"PYTHONUNBUFFERED": ""})


def test_init_leaves_no_part_of_a_file_for_the_next_run_to_keep(project):
    assert "trip_agent.py was not written" in run_after(project, SMALL_FILES, "init").expect(3).stderr
    assert "wrote    trip_agent.py" in project.command("init").expect(0).stdout


def test_output_that_goes_to_a_full_disk_is_no_traceback(project):
    project.write("chat.json", json.dumps([{"role": "user", "content": "Hello"}]))
    finished = run_after(project, FULL_OUTPUT, "case", "add", "chat.json", "--to", "cases.csv").expect(3)

    assert finished.stderr == "Error: [Errno 28] No space left on device\n"
