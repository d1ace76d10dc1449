"""A path or id that `ignore` covers reaches a tool as it is in this run."""

import httpx
import pytest

from agentroute import Agent, tool
from tests.replay.http.clients import TLS
from tests.support.server import call


@pytest.fixture
def passed_on(server, record, replay):
    """Record a prompt whose model calls a tool with `argument`. Return what it gets under another prompt."""

    def passed_on(recorded, argument, live, ignore):
        received = []
        agent = Agent("a", model="m", tools=[tool(lambda where: received.append(where), name="use")])
        server.script(call("use", where=argument), "done")
        record(lambda: agent.run(recorded), ignore=[ignore])
        replay(lambda: agent.run(live), ignore=[ignore])
        return received[1]

    return passed_on


@pytest.mark.parametrize(
    ("prompt", "argument", "old", "new", "ignore"),
    [
        ("Read {}/a.txt.", "{}/a.txt", "/tmp/tmpa1b2", "/tmp/tmpzz99x", r"/tmp/\S+"),
        ("Read {}/a.txt", "{}/b.txt", "/tmp/tmpa1b2", "/tmp/tmpzz99x", r"/tmp/\S+"),
        ("Read /tmp/{}", "{}", "tmpa1b2.csv", "tmpzz99x.csv", r"/tmp/\S+"),
        ("Work in {}/t0", "ls {}/t0/out", "/tmp/pytest-7", "/tmp/pytest-12", r"(?<=pytest-)\d+"),
        ("Folder: {}\nBe quick", "{}", "/var/x1/run", "/private/tmp/y2", r"Folder: .*"),
        ("Read {}", "{}\\a.txt", "C:\\Temp\\tmp1", "C:\\Temp\\new2", r"C:\\\S+"),
        ("Call http://{}/", "http://{}/v1", "localhost:50001", "localhost:6123", r"localhost:\d+"),
        ("Order {}", "{}", "6f1c2a9e-77b0", "0d3e41aa-91c2", r"[0-9a-f]{8}-\w{4}"),
        ("Read {}/a.txt now", "{}/a.txt", "/tmp/My Files/run 7", "/tmp/My Files/run 12", r"\d+"),
        ("Read {}/a.txt", "{}/a.txt", "/ci/job@2", "/ci/job@3", r"(?<=@)\d+"),
        ("Read {}/a.txt", "{}/a.txt", "/home/josé/tmpa1b2é", "/home/josé/tmpzz99xé", r"tmp\w+"),
        ("Beside {0}/{0[8]}file.csv", "{}", "/tmp/tmpa1b2", "/tmp/tmpzz99x", r"/tmp/\S+"),
    ],
)
def test_the_tool_gets_the_live_one(passed_on, prompt, argument, old, new, ignore):
    received = passed_on(prompt.format(old), argument.format(old), prompt.format(new), ignore)

    assert received == argument.format(new)


@pytest.mark.parametrize(
    ("old", "argument", "new", "ignore"),
    [
        ("2026-01-02", "2026-01-02 to 2026-01-05", "2027-06-01", r"\d{4}-\d\d-\d\d"),
        ("3", "3 rooms", "4", r"\d+"),
        ("/tmp/run1", "/tmp/run10", "/tmp/run2", r"/tmp/\S+"),
    ],
)
def test_a_date_a_number_or_another_path_stays_as_the_model_wrote_it(passed_on, old, argument, new, ignore):
    assert passed_on(f"Use {old}", argument, f"Use {new}", ignore) == argument


def test_a_turn_that_is_recorded_later_passes_on_the_live_path_too(server, record, replay):
    def run(folder, result):
        received = []
        use = tool(lambda where: received.append(where) or result, name="use")
        Agent("a", model="m", tools=[use]).run(f"Work in {folder}")
        return received

    ignore = [r"/tmp/\w+"]
    server.script(call("use", where="/tmp/first1"), "done", call("use", where="/tmp/second2"), "done")
    record(lambda: run("/tmp/first1", "ok"), ignore=ignore)
    record(lambda: run("/tmp/second2", "again"), ignore=ignore)

    assert replay(lambda: run("/tmp/third3", "again"), ignore=ignore) == ["/tmp/third3"] * 2


def test_a_number_in_a_requests_json_can_be_ignored(site, record, replay, miss):
    def post(**body):
        return lambda: httpx.post(site.url, json={"event": body}, verify=TLS)

    options = {"ignore": [r"\b1\d{9}\b"], "record_hosts": ["127.0.0.1"]}
    record(post(at=1700000001, qty=1), **options)

    replay(post(at=1800000002, qty=1), **options)
    miss(post(at=1800000002, qty=2), **options)
    miss(post(at="1800000002", qty=1), **options)
