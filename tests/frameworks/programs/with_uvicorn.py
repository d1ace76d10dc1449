import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx


@contextmanager
def service():
    """Run `service.py` under uvicorn, and give a function that asks it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/ask"
        app = [f"{__package__}.service:app", "--app-dir", str(Path(__file__).parents[3])]
        options = ["--fd", str(listener.fileno()), "--log-level", "error"]
        process = subprocess.Popen(
            [sys.executable, "-m", "uvicorn", *app, *options], pass_fds=[listener.fileno()]
        )

    def ask(instructions, question):
        response = httpx.post(url, json={"instructions": instructions, "question": question}, timeout=120)
        return response.raise_for_status().json()

    try:
        yield ask
    finally:
        process.terminate()
        process.wait()


def ask(instructions, question):
    with service() as ask_service:
        return ask_service(instructions, question)
