"""`python -m benchmarks.tau2`: install inspect-evals in an environment of its own, and run `prove` there."""

import argparse
import subprocess
from pathlib import Path

from ..environments import HERE, ROOT, Environment

TAU2 = Environment("tau2", ("--editable", str(ROOT), "inspect-evals==0.26.0"), is_pinned=False)

parser = argparse.ArgumentParser(description="Run tau2-bench's retail tasks on two scripted models.")
parser.add_argument("--environments", type=Path, default=HERE / ".venv", metavar="FOLDER")
python = TAU2.build(parser.parse_args().environments)
raise SystemExit(subprocess.run([python, "-m", "benchmarks.tau2.prove"], cwd=ROOT).returncode)
