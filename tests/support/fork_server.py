"""A program that runs pytest many times over, each time in a fork of itself.

Most of a short pytest process goes on importing libraries, so this imports them once. It imports nothing of
this project's: each fork does that itself, as a user's process does. `forked_pytest.py` is the other end.

It reads a line of JSON for each run, and answers with two lines: the fork's id, and then its exit code.
"""

import gc
import importlib
import json
import os
import runpy
import sys

from _pytest.config import default_plugins

LIBRARIES = [
    *(f"_pytest.{name}" for name in default_plugins),
    "pytest",
    "asyncio",
    "filelock",
    "httpcore",
    "httpx",
    "pydantic.main",
    "pydantic.type_adapter",
    "pydantic.types",
    "yaml",
]


def wait_to_be_forked():
    """Serve requests. Returns only in a fork, with the request that it was made for."""
    for line in sys.stdin:
        fork = os.fork()
        if fork == 0:
            return json.loads(line)
        print(fork, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1]), flush=True)
    sys.exit()


def become_pytest(args, cwd, env, stdout, stderr):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, path in enumerate([os.devnull, stdout, stderr]):
        with open(path, "r+b") as file:
            os.dup2(file.fileno(), number)
    sys.path.insert(0, cwd)
    sys.argv[1:] = args
    runpy.run_module("pytest", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    for name in LIBRARIES:
        importlib.import_module(name)
    gc.freeze()  # Or else each fork's collections would go through the libraries, and copy their memory.
    become_pytest(**wait_to_be_forked())
