"""A large prompt or set of tools is stored once for the project."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from agentroute import Agent, tool
from agentroute_harness import ErrorCassette, use_cassette
from agentroute_harness.cassettes.files.bundles import files_of, tidy_shared
from tests.replay.sdks.apis import client
from tests.support.git import commit, git

PROMPT = "".join(f"Rule {number}: be kind to customer {number}.\n" for number in range(100))
TOOLS = [tool(lambda query: "", name=f"search_{n}", description=f"Search shelf {n}.") for n in range(20)]
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:" + "0" * 64 + "\nsize 9\n"


@pytest.fixture
def ask(project, server):
    def ask(name, record="none", instructions=PROMPT, **options):
        with use_cassette(project.root / name, record=record, **options):
            return Agent("clerk", model="m", instructions=instructions, tools=TOOLS).run("Hi").output

    return ask


def parts(project):
    return sorted(project.root.glob("**/_shared/*.yml"))


def contents(folder):
    return {
        file: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.rglob("*") if file.is_file()
    }


@pytest.mark.parametrize(
    ("folder", "home"),
    [("cassettes/deep", "cassettes"), ("tests/cassettes", "tests/cassettes"), ("recordings/x", "recordings")],
)
def test_concurrent_writers_store_each_part_once(project, ask, folder, home):
    names = [f"{folder}/{number}/a.yaml" for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: ask(name, "missing"), names))
    before = contents(project.root)

    assert [part.parent for part in parts(project)] == [project.root / home / "_shared"] * 2
    assert all(len(project.read(name)) < 500 and ask(name) == "echo: Hi" for name in names)
    assert files_of(project.root / names[0]) == [*parts(project), project.root / names[0]]
    assert contents(project.root) == before


def test_a_prompt_edit_shows_once_in_git(project, ask):
    for name in "abc":
        ask(f"cassettes/{name}.yaml", "missing")
    commit(project)
    for name in "abc":
        ask(f"cassettes/{name}.yaml", "missing", PROMPT.replace("customer 7.", "everyone."))
    tidy_shared(project.root / "cassettes")
    commit(project)

    changed = [
        line for line in git(project, "show", "-M").splitlines() if line[0:1] in "+-" and "Rule" in line
    ]
    assert changed == ["-  Rule 7: be kind to customer 7.", "+  Rule 7: be kind to everyone."]


@pytest.mark.parametrize("place", ["cassettes/other/b.yaml", "elsewhere/b.yaml", ".hidden/b.recording"])
def test_a_moved_cassette_replays_and_keeps_its_parts(project, ask, place):
    ask("cassettes/a.yaml", "missing")
    (project.root / "cassettes/a.yaml").replace(project.write(place, ""))
    project.command("cassette", "prune").expect(0)

    assert (ask(place), len(parts(project))) == ("echo: Hi", 2)


def test_a_copied_folder_replays_outside_the_project(project, ask, tmp_path_factory):
    ask("cassettes/deep/a.yaml", "missing")
    copy = shutil.move(project.root / "cassettes", tmp_path_factory.mktemp("other") / "copy")

    assert ask(copy / "deep/a.yaml") == "echo: Hi"


def test_a_cassette_restored_from_a_backup_finds_the_part_that_was_put_away(project, ask):
    ask("cassettes/a.yaml", "missing")
    backup, original = project.read("cassettes/a.yaml"), parts(project)
    ask("cassettes/a.yaml", "missing", PROMPT + "More.")
    tidy_shared(project.root / "cassettes")
    assert len(parts(project)) == 2
    project.write("cassettes/a.yaml", backup)

    assert ask("cassettes/a.yaml") == "echo: Hi"
    tidy_shared(project.root / "cassettes")
    assert parts(project) == original


def test_prune_deletes_a_part_along_with_its_last_cassette(project, ask):
    ask("cassettes/kept.yaml", "missing")
    kept = parts(project)
    ask("cassettes/gone.yaml", "missing", PROMPT + "More.")
    project.edit("cassettes/gone.yaml", "agents:", "owner: tests/test_gone.py::test_it\nagents:")
    project.write("cassettes/_shared/settings.yml", "mine: true")

    assert (
        "1 unused cassette and 1 shared part would" in project.command("cassette", "prune", "--dry-run").text
    )
    assert len(parts(project)) == 4
    project.command("cassette", "prune").expect(0)

    assert sorted(project.root.rglob("*.yml")) == sorted(
        [*kept, project.root / "cassettes/_shared/settings.yml"]
    )


def test_no_part_is_removed_while_a_cassette_is_an_lfs_pointer(project, ask):
    ask("cassettes/a.yaml", "missing")
    before = parts(project)
    project.write("cassettes/a.yaml", LFS_POINTER)

    tidy_shared(project.root / "cassettes")
    assert "shared part" not in project.command("cassette", "prune").expect(0).text

    assert parts(project) == before != []


def delete(part):
    part.unlink()


def enlarge(part):
    os.truncate(part, 3 * 2**30)


def edit(part):
    part.write_text(part.read_text().replace("Rule 7", "Rule seven").replace("shelf 7", "shelf seven"))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [(delete, "is missing"), (edit, "has been changed"), (enlarge, ".* larger than the limit")],
)
@pytest.mark.parametrize("kind", [0, 1], ids=["instructions", "tools"])
def test_a_lost_part_is_an_error_that_recording_mends_for_nothing(project, server, ask, damage, cause, kind):
    ask("cassettes/a.yaml", "missing")
    recorded, part = project.read("cassettes/a.yaml"), parts(project)[kind]
    damage(part)

    for options in ({}, {"record": "missing", "ignore": [r"\d+"]}):
        with pytest.raises(ErrorCassette, match=f"a.yaml cannot be read: .*_shared/{part.name} {cause}"):
            ask("cassettes/a.yaml", **options)
    ask("cassettes/a.yaml", "missing")

    assert (ask("cassettes/a.yaml"), len(server.requests)) == ("echo: Hi", 1)
    assert project.read("cassettes/a.yaml") == recorded


def test_a_cassette_whose_part_another_branch_replaced_is_recorded_again(project, server, ask):
    ask("cassettes/a.yaml", "missing")
    parts(project)[0].unlink()

    ask("cassettes/a.yaml", "missing", PROMPT + "More.")

    assert (ask("cassettes/a.yaml", instructions=PROMPT + "More."), len(server.requests)) == ("echo: Hi", 2)


@pytest.mark.parametrize("mode", ["none", "missing"])
@pytest.mark.parametrize("pattern", ["a.yaml", "tools-*.yml"])
def test_a_git_lfs_pointer_says_to_pull_and_is_not_paid_for(project, server, ask, mode, pattern):
    ask("cassettes/a.yaml", "missing")
    (file,) = project.root.rglob(pattern)
    file.write_text(LFS_POINTER)

    with pytest.raises(ErrorCassette, match="`git lfs pull`") as raised:
        ask("cassettes/a.yaml", mode)
    assert "record" not in str(raised.value).partition("cannot be read")[2].replace(str(project.root), "")
    assert (file.read_text(), len(server.requests)) == (LFS_POINTER, 1)


def test_a_part_survives_an_editor_and_holds_no_secret(project, ask, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", secret := "s3cr3tV4lue9876543210abc")
    instructions = f"{PROMPT}Trailing  \nUse {secret}."
    ask("cassettes/a.yaml", "missing", instructions)
    for part in parts(project):
        assert secret not in part.read_text()
        lines = (line.rstrip() for line in part.read_bytes().splitlines())
        part.write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(lines))

    assert ask("cassettes/a.yaml", instructions=instructions) == "echo: Hi"


def test_a_reference_cannot_name_another_file(project, ask):
    ask("cassettes/a.yaml", "missing")
    project.edit("cassettes/a.yaml", '"tools-', '"../tools-')

    with pytest.raises(ErrorCassette, match="is not the name of a shared part"):
        ask("cassettes/a.yaml")


def test_another_sdks_system_message_in_parts_is_shared_and_mended(project, server):
    system = {
        "role": "system",
        "content": [{"type": "text", "text": PROMPT, "cache_control": {"type": "ephemeral"}}],
    }

    def ask(name, record):
        with (
            use_cassette(project.root / "cassettes" / name, record=record),
            client(openai.OpenAI, server) as sdk,
        ):
            sdk.chat.completions.create(model="m", messages=[system, {"role": "user", "content": "Hi"}])

    for name in ("a.yaml", "b.yaml"):
        ask(name, "missing")
        assert "Rule 7" not in project.read(f"cassettes/{name}")
    (part,) = parts(project)
    part.unlink()
    ask("a.yaml", "missing")
    ask("b.yaml", "none")

    assert len(server.requests) == 2
