"""The command's side of a cluster's files, where a real cluster would only make the test slow."""

from contextlib import suppress
from types import SimpleNamespace

import pytest

from agentroute import Agent
from agentroute_harness import Cassette, ErrorCassette, use_cassette
from agentroute_harness.cassettes.policy import CassettePolicy
from agentroute_harness.config import Config
from agentroute_harness.evals.errors import ErrorSuite
from agentroute_harness.evals.executors import Workers
from agentroute_harness.evals.executors.cluster.lending import Borrower, Lender
from agentroute_harness.evals.executors.cluster.project import Project
from agentroute_harness.evals.executors.messages import Wrote
from tests.replay.test_crashes import fill_disk


@pytest.fixture
def config(tmp_path):
    (tmp_path / "project").mkdir()
    return Config(tmp_path / "project", tmp_path / "project/cassettes")


def test_a_cassette_outside_the_project_is_not_lent(config, tmp_path):
    assert "outside the project" in str(Lender(config).lend(tmp_path / "other.yaml"))
    assert [path.name for path in tmp_path.iterdir()] == ["project"]


def test_a_cassette_that_cannot_be_read_is_named_and_left_unlocked(config):
    (cassette := config.cassettes / "a.yaml").mkdir(parents=True)
    lender = Lender(config)

    with pytest.raises(ErrorCassette, match=r"a\.yaml cannot be read"):
        lender.files(cassette)
    for _ in range(2):
        assert "a.yaml cannot be read" in str(lender.lend(cassette))


@pytest.mark.parametrize("name", ["../other.txt", ".env", "server.key"])
def test_send_refuses_what_a_cluster_may_not_have(config, name):
    with pytest.raises(ErrorSuite, match="cannot go to the workers"):
        Project(config, Workers([config.root], send=[config.root / name]))


@pytest.mark.parametrize("whose", ["project", "copy"])
def test_a_reply_is_kept_whether_the_commands_disk_fills_or_the_workers(
    config, tmp_path, server, monkeypatch, whose
):
    lender, original = Lender(config), config.cassettes / "a.yaml"

    def send(message):
        with suppress(OSError):  # The pool stops the run at this.
            lender.keep(message) if isinstance(message, Wrote) else lender.release(message.cassette)

    channel = SimpleNamespace(send=send, ask=lambda borrow: lender.lend(borrow.cassette))
    copy = SimpleNamespace(
        write=lambda files: None, original_path=lambda path: config.root / path.relative_to(tmp_path / "copy")
    )
    borrower = Borrower(channel, copy)
    policy = CassettePolicy(around_recording=borrower.borrow, on_journal=borrower.report)
    cassette = Cassette(tmp_path / "copy/cassettes/a.yaml", record="missing", policy=policy)
    with monkeypatch.context() as patch:
        server.script(lambda request: fill_disk(patch, tmp_path / whose, 0) or "that " * 100_000)
        with cassette.in_use():
            Agent("a", model="m").run("Hello")
        cassette.close("stopped")

    with use_cassette(original, record="missing"):
        assert Agent("a", model="m").run("Hello").output == "that " * 100_000
    assert len(server.requests) == 1


def test_no_cassette_is_written_without_a_shared_part_that_an_earlier_one_brought(config, monkeypatch):
    lender, part = Lender(config), config.cassettes / "_shared/instructions-0123456789ab.yml"
    first, second = config.cassettes / "a.yaml", config.cassettes / "b.yaml"
    for cassette in (first, second):
        lender.lend(cassette)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left"):
        fill_disk(patch, config.root, 0)
        lender.keep(Wrote({part: b"the part", first: b"first"}, {}))

    lender.keep(Wrote({second: b"second"}, {}))
    lender.release_all()

    assert (part.read_text(), first.exists(), second.read_text()) == ("the part", False, "second")
