"""The command's side of a cluster's files, where a real cluster would only make the test slow."""

import pytest

from agentroute_harness import ErrorCassette
from agentroute_harness.config import Config
from agentroute_harness.evals.errors import ErrorSuite
from agentroute_harness.evals.executors import Workers
from agentroute_harness.evals.executors.cluster.lending import Lender
from agentroute_harness.evals.executors.cluster.project import Project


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
