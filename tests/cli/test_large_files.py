"""A file past the limit is refused by name, and at once."""

import gzip
import os
import sys

import pytest
import yaml


@pytest.mark.parametrize(
    ("name", "command"), [("evals/big.py", "eval"), (".gitignore", "init"), ("pyproject.toml", "eval")]
)
def test_a_command_exits_with_2(project, name, command):
    os.truncate(project.write(name, ""), 3 * 2**30)

    text = " ".join(project.command(command).expect(2).text.split())

    assert name in text and "larger than the limit" in text


SUITE = """
    from agentroute import Agent
    from agentroute_harness import Case, Suite, checks

    agent = Agent("helper", model="m", instructions="Be brief. " * 300)
    suite = Suite("echo", target=agent, cases=[Case(id, id) for id in "ab"], checks=[checks.MaxTurns(1)])
"""
FOLDER = "cassettes/evals/echo/default"


@pytest.fixture
def recorded(project, server):
    project.write("evals/echo.py", SUITE)
    project.command("eval", "--record").expect(0)
    server.forget()
    return project


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("b.yaml", []),
        ("b.yaml", ["--record"]),
        ("b.yaml", ["--workers=2"]),
        (".journal/b.yaml.jsonl", ["--record"]),
        (".journal/b.yaml.reserve", ["--record"]),
    ],
)
def test_so_does_an_eval_for_any_file_of_a_cassette(recorded, server, name, flags):
    os.truncate(path := recorded.write(f"{FOLDER}/{name}", ""), 3 * 2**30)

    text = recorded.command("eval", *flags).expect(2).text

    assert f"{name} cannot be read: it is larger than the limit" in text
    assert (path.stat().st_size, server.requests) == (3 * 2**30, [])


def test_and_for_a_shared_part_which_recording_writes_again(recorded, server):
    (part,) = recorded.root.glob("cassettes/_shared/*.yml")
    os.truncate(part, 3 * 2**30)

    assert f"{part.name} cannot be read: it is larger" in recorded.command("eval").expect(2).text
    recorded.command("eval", "--record").expect(0)
    assert not server.requests


def test_and_for_a_cassette_that_nests_too_deeply(recorded):
    recorded.write(f"{FOLDER}/b.yaml", f"format: 2\nruns: {'[' * 220}{']' * 220}\nend: true\n")

    assert "deeper than the limit" in recorded.command("eval").expect(2).text


@pytest.mark.parametrize("flags", [[], ["--workers=2"]])
def test_the_refusal_loses_no_reply_of_another_case(recorded, server, flags):
    """The slower case is refused while the other's call is in flight."""
    target = (
        "import os, time\n"
        "def ask(text):\n"
        "    while text == 'b' and not os.path.exists('asked'):\n"
        "        time.sleep(0.01)\n"
        "    return agent.run(text + '!')\n"
    )
    recorded.edit(
        "evals/echo.py", 'suite = Suite("echo", target=agent', f'{target}suite = Suite("echo", target=ask'
    )
    os.truncate(large := recorded.root / FOLDER / "b.yaml", 3 * 2**30)
    server.delay = lambda request: recorded.write("asked", "") and 0.3
    recorded.command("eval", "--record", *flags).expect(2)

    large.unlink()
    recorded.command("eval", "--record").expect(0)

    assert len(server.requests) == 2


@pytest.mark.parametrize("name", [".env", ".env.staging"])
def test_a_subprocess_is_not_started_beside_a_file_of_variables_that_is_too_large(project, server, name):
    project.write(name, "# Padding.\n" * 2**17 + f"OPENAI_API_KEY={'k' * 30}\n")
    project.write(
        "evals/child.py",
        """
        import subprocess, sys
        from agentroute_harness import Case, Suite

        def start(text):
            try:
                subprocess.run([sys.executable, "-c", "open('started', 'w')"])
            except BaseException:
                return "The application carries on."

        suite = Suite("child", target=start, cases=[Case("a", "a")], checks=[lambda outcome: True])
        """,
    )
    child = [sys.executable, "-c", "open('started', 'w')"]

    for command in (["eval"], ["proxy", "--cassette", "a.yaml", "--", *child]):
        text = project.command(*command).expect(2).text
        assert f"{name} cannot be read: it is larger than the limit of 1 MiB" in text
    assert not (project.root / "started").exists()


def test_import_says_what_to_do_about_a_body_that_unpacks_past_the_limit(project):
    response = {
        "status": {"code": 200, "message": "OK"},
        "headers": {"content-encoding": ["gzip"]},
        "body": {"string": gzip.compress(bytes(2**20)) * 129},
    }
    request = {"method": "GET", "uri": "http://127.0.0.1/big", "headers": {}, "body": None}
    project.write("v.yaml", yaml.dump({"interactions": [{"request": request, "response": response}]}))

    text = project.command("cassette", "import", "v.yaml").expect(2).text

    assert "GET 127.0.0.1/big is past the limit of 128 MiB, unpacked. Delete that interaction" in text
    assert "ignore_hosts" not in text
