"""Time a replay through `agentroute proxy` beside one by aimock, a mock server from npm.

Each records the same requests from the scripted model. They are then replayed with the model gone, as they
were and with one word of the system prompt changed. One Node client sends them, and times each.
"""

from __future__ import annotations

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
AIMOCK = "@copilotkit/aimock@1.44.0"
PROMPT_CHARACTERS = (100, 10_000)


def client(count: int, characters: int, tone: str) -> list[str]:
    return ["node", str(HERE / "proxy_client.mjs"), str(count), str(characters), tone]


def result_of(command: list[str], base_url: str, folder: Path, **variables: str) -> Any:
    environment = os.environ | variables | {"OPENAI_BASE_URL": f"{base_url}/v1"}
    done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
    if not done.stdout:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def ours(command: list[str], model: str, folder: Path, *, record: bool) -> Any:
    proxy = [sys.executable, "-m", "agentroute_harness.cli", "proxy", "--cassette", "orders.yaml"]
    return result_of([*proxy, *(["--record"] if record else []), "--", *command], model, folder)


def aimock(command: list[str], model: str, folder: Path, *, record: bool, packages: Path) -> Any:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--record", "--provider-openai", model] if record else ["--strict"]
    server = [str(packages / "node_modules/.bin/llmock"), "--port", str(port), "--fixtures", str(folder)]
    with subprocess.Popen([*server, "--log-level", "silent", *options], stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not is_listening(port):
                time.sleep(0.05)
            return result_of(command, f"http://127.0.0.1:{port}", folder, SERVER_PID=str(process.pid))
        finally:
            process.terminate()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def scripted_model() -> Iterator[str]:
    """The model's address. It ends when its input is closed."""
    command = [sys.executable, str(HERE / "server.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        yield f"http://127.0.0.1:{int(process.stdout.readline())}"


def measure(side: Any, count: int, characters: int, rounds: int, **options: Any) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with scripted_model() as model:
            side(client(count, characters, "brief"), model, folder, record=True, **options)
        replays = [
            side(client(count, characters, "brief"), model, folder, record=False, **options)
            for _ in range(rounds)
        ]
        changed = side(client(1, characters, "kind"), model, folder, record=False, **options)
    answered = min(replay["answered"] for replay in replays)
    median, cpu = (min(replay[name] for replay in replays) for name in ("median_ms", "cpu_ms"))
    fate = "gets a stale answer" if changed["answered"] else "is refused"
    return f"{median:.2f} ms, {cpu:.2f} ms of CPU, {answered} of {count} right, and a changed prompt {fate}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3, help="The fastest round is shown.")
    parser.add_argument("--packages", type=Path, default=Path(".venv/aimock"), help="Where aimock is kept.")
    given = parser.parse_args()
    packages = given.packages.absolute()
    if not (packages / "node_modules").exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", str(packages), AIMOCK], check=True)
    print("The median request's time, and the server's CPU time for each request after the first:")
    for characters in PROMPT_CHARACTERS:
        sizes = given.requests, characters, given.rounds
        print(f"A prompt of {characters:,} characters")
        print(f"  agentroute  {measure(ours, *sizes)}", flush=True)
        print(f"  aimock      {measure(aimock, *sizes, packages=packages)}", flush=True)


if __name__ == "__main__":
    main()
