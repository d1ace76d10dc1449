"""One virtual environment for each side. PyPI's agentroute could not share one with ours."""

from __future__ import annotations

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent

_PEERS_TOOLS = ("cassetter==0.17.0", "pydantic-evals==2.85.0")


@dataclass(frozen=True)
class Side:
    name: str
    module: str
    """Its file in sides/."""
    package: str
    """Where its Agent is imported from."""
    requirements: tuple[str, ...]

    def build(self, environments: Path) -> Path:
        """Install it, unless that is done already, and return its Python."""
        folder = environments.absolute() / self.name
        python, stamp = folder / "bin/python", folder / "installed.txt"
        # Every side gets the same pytest and pydantic.
        requirements = [*self.requirements, "pytest", "--constraint", str(ROOT / "constraints.txt")]
        wanted = [sys.version, *self.requirements, (ROOT / "constraints.txt").read_text()]
        if self is OURS:
            wanted.append((ROOT / "pyproject.toml").read_text())
        if not stamp.exists() or stamp.read_text() != "\n".join(wanted):
            print(f"Installing {self.name} in {folder}", file=sys.stderr)
            if uv := shutil.which("uv"):
                make = [uv, "venv", "--quiet", "--clear", "--python", sys.executable]
                install = [uv, "pip", "install", "--compile-bytecode", "--python", str(python)]
            else:
                make = [sys.executable, "-m", "venv", "--clear"]
                install = [str(python), "-m", "pip", "install"]
            subprocess.run([*make, str(folder)], check=True)
            subprocess.run([*install, "--quiet", *requirements], check=True)
            stamp.write_text("\n".join(wanted))
        return python


OURS = Side("ours", "ours.py", "agentroute", ("--editable", str(ROOT)))
PEERS = (
    Side("agentroute-1.1.0", "with_agentroute.py", "agentroute", ("agentroute==1.1.0", *_PEERS_TOOLS)),
    Side("openai-agents", "with_openai_agents.py", "agents", ("openai-agents==0.30.0", *_PEERS_TOOLS)),
    Side(
        "pydantic-ai",
        "with_pydantic_ai.py",
        "pydantic_ai",
        ("pydantic-ai-slim[openai]==2.85.0", *_PEERS_TOOLS),
    ),
)
