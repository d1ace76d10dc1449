"""Running pytest in a process of its own, without importing its libraries anew. See `fork_server.py`."""

import atexit
import json
import os
import signal
import subprocess
import sys
import threading
from functools import cache
from itertools import cycle
from pathlib import Path
from tempfile import NamedTemporaryFile

SERVER = Path(__file__).with_name("fork_server.py")

# Forks share their server's hash seed. A replay must not rely on that of the recording before it.
_turns = cycle(["first", "second"])


@cache
def _server(turn):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = subprocess.Popen([sys.executable, "-P", SERVER], **pipes, encoding="utf-8")
    atexit.register(server.communicate)
    return server


def run_pytest(args, cwd, env, timeout):
    """The exit code, stdout and stderr of `python -m pytest`."""
    server = _server(next(_turns))
    with NamedTemporaryFile("r", encoding="utf-8") as out, NamedTemporaryFile("r", encoding="utf-8") as err:
        request = {"args": args, "cwd": cwd, "env": env, "stdout": out.name, "stderr": err.name}
        print(json.dumps(request, default=os.fspath), file=server.stdin, flush=True)
        watchdog = threading.Timer(timeout, os.kill, [int(server.stdout.readline()), signal.SIGKILL])
        watchdog.start()
        try:
            code = int(server.stdout.readline())
        finally:
            watchdog.cancel()
        return code, out.read(), err.read()
