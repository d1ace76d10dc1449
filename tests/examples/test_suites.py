import shutil
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_shipped_suites_replay_and_match_their_baselines(project):
    for folder in ("evals", "cassettes/evals"):
        shutil.copytree(ROOT / folder, project.root / folder, ignore=shutil.ignore_patterns("__pycache__"))

    text = project.command("eval").expect(0).text

    assert "no regression" in text
    assert [word for word in ("fixed", "noise", "new ", "unplayed") if word in text] == []
