import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_shipped_suites_replay_and_match_their_baselines(project):
    for folder in ("evals", "cassettes/evals"):
        shutil.copytree(ROOT / folder, project.root / folder, ignore=shutil.ignore_patterns("__pycache__"))

    project.command("eval", "--accept").expect(0)

    for baseline in (ROOT / "evals/baselines").iterdir():
        assert project.read(f"evals/baselines/{baseline.name}") == baseline.read_text(encoding="utf-8")
