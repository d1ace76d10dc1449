"""A user's project in a temporary folder, driven through real processes."""

import importlib
import os
import subprocess
import sys
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from textwrap import dedent

from click.testing import CliRunner

from agentroute_harness.cli import main
from tests.support.forked_pytest import run_pytest

TIMEOUT = 120


@dataclass
class Finished:
    code: int
    stdout: str
    stderr: str

    @property
    def text(self):
        return self.stdout + self.stderr

    def __repr__(self):
        return f"exit {self.code}"

    def expect(self, code):
        assert self.code == code, self.text
        return self


class Project:
    def __init__(self, root):
        self.root = root
        self.write("pyproject.toml", "")

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text), encoding="utf-8")
        return path

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def edit(self, name, old, new):
        text = self.read(name)
        assert old in text
        (self.root / name).write_text(text.replace(old, new), encoding="utf-8")

    def cassettes(self):
        folder = self.root / "cassettes"
        return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.yaml"))

    def _prepare(self, env):
        """Make ready for a new process, and return its environment."""
        # An edit within the same second must not be hidden by stale bytecode.
        for stale in self.root.rglob("*.pyc"):
            stale.unlink()
        # Loading every installed plugin would double the time of each pytest process.
        return os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "100"} | (env or {})

    def start(self, *args, env=None):
        return subprocess.Popen(
            [sys.executable, *args],
            cwd=self.root,
            env=self._prepare(env),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    @contextmanager
    def in_terminal(self, command, env=None):
        """A process whose three streams are a pseudo-terminal, and the descriptor of its other end."""
        ours, theirs = os.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        with subprocess.Popen(command, cwd=self.root, env=self._prepare(env), **streams) as process:
            os.close(theirs)
            try:
                yield process, ours
                process.wait(TIMEOUT)
            finally:
                process.kill()
                os.close(ours)

    def python(self, *args, env=None):
        with self.start(*args, env=env) as process:
            try:
                stdout, stderr = process.communicate(timeout=TIMEOUT)
            finally:
                process.kill()
        return Finished(process.returncode, stdout, stderr)

    def pytest(self, *args, plugins=(), env=None, is_forked=True):
        """pytest in its own process. A fork is quicker, but has libraries imported and prints to a file."""
        loaded = [word for name in ("agentroute", *plugins) for word in ("-p", name)]
        args = [*loaded, "-W", "error", *args]
        if is_forked:
            return Finished(*run_pytest(args, self.root, self._prepare(env), TIMEOUT))
        return self.python("-m", "pytest", *args, env=env)

    def command(self, *args, typed=None):
        """`agentroute` in this process, which is quicker. The project's modules are forgotten afterwards."""
        path, modules, writes_bytecode = sys.path[:], set(sys.modules), sys.dont_write_bytecode
        sys.dont_write_bytecode = True
        importlib.invalidate_caches()
        try:
            with chdir(self.root):
                result = CliRunner().invoke(main, args, typed, catch_exceptions=False)
        finally:
            for name in set(sys.modules) - modules:
                if str(self.root) in str(getattr(sys.modules[name], "__spec__", "")):
                    del sys.modules[name]
            sys.path[:], sys.dont_write_bytecode = path, writes_bytecode
        return Finished(result.exit_code, result.stdout, result.stderr)

    def agentroute(self, *args, env=None):
        return self.python("-W", "error", "-m", "agentroute_harness.cli", *args, env=env)
