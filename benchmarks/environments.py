"""The sides, and their virtual environments. PyPI's agentroute could not share one with ours."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent

_TIMED_PACKAGES = ("pytest==", "pydantic==", "openai==", "httpx==", "httpx2==")
_PEERS_TOOLS = ("cassetter==0.17.0", "pydantic-evals==2.85.0")


@dataclass(frozen=True)
class Environment:
    name: str
    requirements: tuple[str, ...]
    is_pinned: bool = True
    """False for a package that cannot be installed with the versions in constraints.txt."""

    def build(self, environments: Path) -> Path:
        """Install it, unless that is done already, and return its Python."""
        folder = environments.absolute() / self.name
        python, stamp = folder / "bin/python", folder / "installed.txt"
        requirements = list(self.requirements)
        if self.is_pinned:  # Every side gets the same pytest and pydantic.
            requirements += ["pytest", "--constraint", str(ROOT / "constraints.txt")]
        if not stamp.exists() or stamp.read_text() != self._stamp():
            print(f"Installing {self.name} in {folder}", file=sys.stderr)
            if uv := shutil.which("uv"):
                make = [uv, "venv", "--quiet", "--clear", "--python", sys.executable]
                install = [uv, "pip", "install", "--compile-bytecode", "--python", str(python)]
            else:
                make = [sys.executable, "-m", "venv", "--clear"]
                install = [str(python), "-m", "pip", "install"]
            subprocess.run([*make, str(folder)], check=True)
            subprocess.run([*install, "--quiet", *requirements], check=True)
            stamp.write_text(self._stamp())
        return python

    def _stamp(self) -> str:
        """What it was installed from. It is installed again when this changes."""
        pins = (ROOT / "constraints.txt").read_text().splitlines()
        wanted = [sys.version, *self.requirements, *(pin for pin in pins if pin.startswith(_TIMED_PACKAGES))]
        if self is _OURS:
            wanted += tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
        return "\n".join(wanted)


@dataclass(frozen=True)
class Side:
    """One way to run the agent and record it."""

    name: str
    module: str
    """Its file in sides/."""
    package: str
    """Where its Agent is imported from."""
    environment: Environment

    @property
    def is_ours(self) -> bool:
        return self.environment is _OURS


_OURS = Environment("ours", ("--editable", str(ROOT), "openai"))
_AGENTROUTE = Environment("agentroute-1.1.0", ("agentroute==1.1.0", *_PEERS_TOOLS))
_OPENAI_AGENTS = Environment("openai-agents", ("openai-agents==0.30.0", *_PEERS_TOOLS))
_PYDANTIC_AI = Environment("pydantic-ai", ("pydantic-ai-slim[openai]==2.85.0", *_PEERS_TOOLS))

OURS = Side("ours", "ours.py", "agentroute", _OURS)
AGENTS = (
    OURS,
    Side("agentroute-1.1.0", "with_agentroute.py", "agentroute", _AGENTROUTE),
    Side("openai-agents", "with_openai_agents.py", "agents", _OPENAI_AGENTS),
    Side("pydantic-ai", "with_pydantic_ai.py", "pydantic_ai", _PYDANTIC_AI),
)
SDK_LOOPS = (
    Side("sdk-ours", "sdk_with_ours.py", "openai", _OURS),
    Side("sdk-cassetter", "sdk_with_cassetter.py", "openai", _OPENAI_AGENTS),
)
