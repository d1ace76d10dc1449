"""Running a program in a scratch project, timing it, and checking that it did the work."""

from __future__ import annotations

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from .environments import HERE, Side

_INHERITED = ("PATH", "HOME", "TMPDIR", "LANG", "LC_ALL")
_RECORDING_FOLDERS = ("cassettes", "recordings")
_SETTINGS = {
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
    "DO_NOT_TRACK": "1",
}


class Failure(Exception):
    """A program failed, or did not do the work that it was timed for."""


@dataclass(frozen=True)
class Sample:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str
    server_cpu: float

    def time(self, options: argparse.Namespace) -> float:
        return self.cpu_seconds if options.cpu else self.seconds


class Server:
    def __init__(self, port: int) -> None:
        self.url = f"http://127.0.0.1:{port}/v1"
        self._port = port

    def totals(self) -> tuple[int, float]:
        """The model calls that it has answered, and the processor time that it has used."""
        connection = HTTPConnection("127.0.0.1", self._port)
        connection.request("GET", "/")
        totals = json.load(connection.getresponse())
        connection.close()
        return totals["calls"], totals["cpu"]


class Project:
    """A scratch folder that holds the programs and one side's agent, run by that side's Python."""

    def __init__(self, side: Side, python: Path, folder: Path, server: Server) -> None:
        self.side, self.python, self.folder, self._server = side, python, folder, server
        self.command = str(python.with_name("agentroute"))
        shutil.copytree(HERE / "programs", folder)
        shutil.copy(HERE / "sides" / side.module, folder / "side.py")
        shutil.copy(HERE / "sides/peer.py", folder)
        (folder / "pyproject.toml").touch()

    def recordings(self) -> list[Path]:
        """The files that a user would commit."""
        files = (file for name in _RECORDING_FOLDERS for file in (self.folder / name).rglob("*"))
        return [file for file in files if file.is_file() and file.parent.name != ".journal"]

    def delete_recordings(self) -> None:
        for name in _RECORDING_FOLDERS:
            shutil.rmtree(self.folder / name, ignore_errors=True)

    def run(
        self,
        *command: object,
        agent: str = "small",
        result_chars: int = 1024,
        orders: int = 0,
        record: bool = False,
        calls: int | None = 0,
        tool_calls: int | None = None,
        says: str = "",
    ) -> Sample:
        """It must exit with 0, send `calls` to the server, run `tool_calls` and print `says`.

        The time is the whole process's, unless it reports its own on a last line, "seconds: WALL CPU".
        """
        # A short list keeps out keys and proxies, and settings that would stop Python caching bytecode.
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | _SETTINGS
        env |= {"AGENTROUTE_BASE_URL": self._server.url, "ORDERS": str(orders)}
        env |= {"AGENT": agent, "RESULT_CHARS": str(result_chars)}
        env["AGENTROUTE_RECORD"] = "missing" if record else "none"
        tally = self.folder / "tool_calls.txt"
        tally.write_text("")
        calls_before, cpu_before = self._server.totals()
        with TemporaryFile("w+", encoding="utf-8") as log:
            began = time.perf_counter()
            process = subprocess.Popen(
                list(map(str, command)), cwd=self.folder, env=env, stdout=log, stderr=log
            )
            _, status, resources = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            process.returncode = os.waitstatus_to_exitcode(status)
            # Only the end: a child's peak memory is never counted as less than this process's.
            output = os.pread(log.fileno(), 4000, max(0, log.seek(0, os.SEEK_END) - 4000)).decode(
                errors="replace"
            )
        calls_after, cpu_after = self._server.totals()
        for what, found, wanted in (
            ("exit code", process.returncode, 0),
            ("model calls", calls_after - calls_before, calls),
            ("tool calls", sum(map(int, tally.read_text().split())), tool_calls),
            (f"says {says!r}", says in output, True),
        ):
            if wanted is not None and found != wanted:
                words = " ".join(map(str, command[1:]))
                raise Failure(f"{self.side.name}, {words}: {what}: {found}, not {wanted}.\n{output}")
        cpu_seconds = resources.ru_utime + resources.ru_stime
        if (last := output.strip().rpartition("\n")[2]).startswith("seconds: "):
            seconds, cpu_seconds = map(float, last.split()[1:])
        megabytes = resources.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
        return Sample(seconds, cpu_seconds, megabytes, output, cpu_after - cpu_before)


@contextmanager
def scratch(keep: Path | None) -> Iterator[tuple[Path, Server]]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        TemporaryDirectory(prefix="agentroute-bench-") as folder,
        subprocess.Popen([sys.executable, "-I", HERE / "server.py"], **pipes) as server,
    ):
        yield (keep or Path(folder)).absolute(), Server(int(server.stdout.readline()))


def command_line(description: str | None, rows: Sequence[str], repeats: int) -> argparse.ArgumentParser:
    def row(name: str) -> str:
        if name not in rows:
            raise argparse.ArgumentTypeError(f"choose from {', '.join(rows)}")
        return name

    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("rows", nargs="*", type=row, metavar="ROW", help=f"by default all of: {', '.join(rows)}")
    add("--repeats", type=int, default=repeats, metavar="N", help=f"take the median of N ({repeats})")
    add("--scale", type=float, default=1.0, help="multiply the sizes, such as by 0.02 for a quick check")
    add("--environments", type=Path, default=HERE / ".venv", metavar="FOLDER", help="where to install")
    add("--keep", type=Path, metavar="FOLDER", help="make the projects in this new folder, for profiling")
    add("--cpu", action="store_true", help="give processor time, which a busy machine disturbs less")
    return parser


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if abs(seconds) >= 0.9995 else f"{seconds * 1000:.3g} ms"


def print_table(rows: Sequence[Sequence[str]], options: argparse.Namespace) -> None:
    """In Markdown as the manual has it, with the machine that the figures are from."""
    headings, *lines = (f"| {' | '.join(row)} |" for row in rows)
    print(headings, "|---" * len(rows[0]) + "|", *lines, sep="\n")
    print(
        f"\n{'Processor' if options.cpu else 'Wall'} time, medians of {options.repeats}. "
        f"Python {platform.python_version()}, {platform.system()}, "
        f"{os.cpu_count()} cores of {_processor()}, load {os.getloadavg()[0]:.1f}."
    )


def _processor() -> str:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())
