"""Recording mends a cassette that a merge has left with conflict markers."""

import pytest

from agentroute import Agent
from agentroute_harness import ErrorCassette, use_cassette
from tests.support.git import commit, git

RULES = "".join(f"Rule {number}: be kind to customer {number}.\n" for number in range(100))
BASE = {"instructions": "Be brief.", "prompt": "Hello"}


@pytest.fixture
def ask(project, server):
    server.answer = lambda request: f"reply {len(server.requests)}"

    def ask(instructions, prompt, record="missing"):
        with use_cassette(project.root / "cassettes/a.yaml", record=record):
            return Agent("a", model="m", instructions=instructions).run(prompt).output

    return ask


@pytest.fixture(params=["unfinished", "diff3", "committed"])
def merge(request, project, ask):
    """Record reply 1 on main, reply 2 on their branch and reply 3 on ours, and merge them."""

    def record(edit):
        ask(**BASE | edit)
        project.command("cassette", "prune").expect(0)
        commit(project)

    def merge(ours, theirs, base=None):
        record(base or {})
        git(project, "checkout", "-qb", "theirs")
        record(theirs)
        git(project, "checkout", "-q", "main")
        record(ours)
        style = "diff3" if request.param == "diff3" else "merge"
        git(project, "-c", f"merge.conflictStyle={style}", "merge", "theirs", check=False)
        if request.param != "unfinished":
            commit(project)
        assert "<<<<<<<" in project.read("cassettes/a.yaml")

    return merge


@pytest.mark.parametrize(("kept", "reply"), [("Ours", "reply 3"), ("Theirs", "reply 2"), ("New", "reply 4")])
def test_either_sides_replies_are_reused(project, ask, merge, kept, reply):
    merge({"prompt": "Ours"}, {"prompt": "Theirs"})
    with pytest.raises(ErrorCassette, match=r"conflict markers, from line \d+.\n  Mend it with --record"):
        ask("Be brief.", kept, "none")

    assert ask("Be brief.", kept) == ask("Be brief.", kept, "none") == reply
    assert project.read("cassettes/a.yaml").count("reply:") == 1


def test_one_sides_prompt_is_never_joined_to_the_others_reply(ask, merge):
    merge({"instructions": "Be thorough."}, {"prompt": "Theirs"})

    assert ask("Be thorough.", "Theirs") == "reply 4"


def test_both_sides_edited_a_shared_prompt(ask, merge):
    ours, theirs = (RULES.replace("customer 7.", f"{whom}.") for whom in ("us", "them"))
    merge({"instructions": ours}, {"instructions": theirs}, base={"instructions": RULES})

    assert ask(theirs, "Hello") == ask(theirs, "Hello", "none") == "reply 2"
