"""Git in a test's project."""

import subprocess


def git(project, *args, check=True):
    identity = ["-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
    done = subprocess.run(
        ["git", *identity, *args], cwd=project.root, check=check, capture_output=True, encoding="utf-8"
    )
    return done.stdout


def commit(project):
    if not (project.root / ".git").exists():
        git(project, "init", "-q", "-b", "main")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Record")
