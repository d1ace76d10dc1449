import os
import subprocess
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "node" / "agent.mjs"


def command(instructions, question):
    # Node looks for packages from the working folder when it is given the program as text.
    return [
        "node",
        "--input-type=module",
        "--eval",
        SOURCE.read_text(),
        "--",
        SOURCE.name,
        instructions,
        question,
    ]


def ask(instructions, question):
    done = subprocess.run(
        command(instructions, question), cwd=os.environ["NODE_PACKAGES"], capture_output=True, text=True
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout
